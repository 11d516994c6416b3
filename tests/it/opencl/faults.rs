//! Broken rules, control flow and state, and the executor's check of itself.

use std::sync::{Arc, Mutex};

use tosa_oracle::DType::{Bool, Int8, Int32};
use tosa_oracle::{
    Attributes, Error, Executor, Graph, GraphBuilder, Mode, Op, OpenCl, Options, Plan, Program,
    Result, RoundingMode, Session,
};

use super::{Case, opencl};
use crate::common::{ints, rule, single};

#[test]
fn the_first_fault_is_named_even_if_fusion_runs_it_last() {
    let mut case = Case::default();
    let x = case.input(ints(Int32, &[2], &[1, i32::MAX.into()]));
    let zeros = case.input(ints(Int32, &[2], &[0, 0]));
    let doubled = case.op(Op::Add, &[x, x]);
    let divided = case.op(Op::IntDiv, &[x, zeros]);
    let y = case.op(Op::Add, &[doubled, x]);
    case.assert_breaks(&[divided, y], "add.no_overflow");
}

#[test]
fn a_sum_that_overflows_is_noticed() {
    let mut case = Case::default();
    // 255 * 255 * 33,026 is just over 2^31. With one product fewer, the tiled kernel would do.
    let depth = 33_026;
    let a = case.input(ints(Int8, &[1, 8, depth], &vec![127; 8 * depth]));
    let b = case.input(ints(Int8, &[1, depth, 1], &vec![127; depth]));
    let zero_point = case.scalar(Int8, -128);
    let y = case.op_with(Op::MatMul, Attributes::new(), &[a, b, zero_point, zero_point], Int32);
    case.assert_breaks(&[y], "matmul.no_overflow");
}

#[test]
fn a_repeated_scatter_index_is_noticed() {
    let mut case = Case::default();
    let [values, rows] = [3, 2].map(|rows| case.random_input(Int8, &[1, rows, 1], 0..9));
    let indices = case.input(ints(Int32, &[1, 2], &[1, 1]));
    let y = case.op(Op::Scatter, &[values, indices, rows]);
    case.assert_breaks(&[y], "scatter.index_unique");
}

#[test]
fn operands_that_come_at_run_time_follow_their_rules() {
    let Some(opencl) = opencl() else { return };
    for (shift, broken) in
        [(32, None), (63, Some("rescale.shift_in_range")), (4, Some("rescale.value_fits_shift"))]
    {
        let mut case = Case::default();
        let operands = [(Int32, 100), (Int32, 1 << 30), (Int8, shift), (Int32, 0), (Int8, -4)];
        let operands = operands.map(|(dtype, value)| case.input(ints(dtype, &[1], &[value])));
        let attributes = Attributes::new().scale32(true).rounding_mode(RoundingMode::Single);
        let y = case.builder.tensor("y", Int8, [1]);
        case.builder.node(Op::Rescale, attributes, &operands, &[y]);
        assert_eq!(case.compare(&opencl, &[y]).as_deref(), broken);
    }
}

/// Doubles `x` while it is below `limit`, and adds what it ends as to the variable `total`.
fn doubling_loop() -> Graph {
    let block = |body: bool| {
        let mut block = GraphBuilder::new();
        let [x, limit] = ["x", "limit"].map(|name| block.input(name, Int32, [1]));
        if body {
            let doubled = block.op(Op::Add, Attributes::new(), &[x, x], "doubled", Int32);
            [doubled, limit].into_iter().for_each(|id| block.output(id));
        } else {
            let goes_on = block.op(Op::Greater, Attributes::new(), &[limit, x], "goes_on", Bool);
            block.output(goes_on);
        }
        block
    };
    let mut main = GraphBuilder::new();
    main.block("cond", block(false));
    main.block("body", block(true));
    let inputs = ["x", "limit"].map(|name| main.input(name, Int32, [1]));
    let outputs = ["y", "same_limit"].map(|name| main.tensor(name, Int32, [1]));
    let calls = Attributes::new().cond_graph("cond").body_graph("body");
    main.node(Op::WhileLoop, calls, &inputs, &outputs);
    let total = main.variable("total", Int32, [1], Some(ints(Int32, &[1], &[0])));
    let sum = main.op(Op::Add, Attributes::new(), &[total, outputs[0]], "sum", Int32);
    main.node(Op::Identity, Attributes::new(), &[sum], &[total]);
    main.output(sum);
    main.build().unwrap()
}

#[test]
fn loops_and_variables_survive_a_run_that_breaks_a_rule() {
    let Some(opencl) = opencl() else { return };
    for is_checked in [false, true] {
        let options = Options::default().with_executor(opencl.clone().with_check(is_checked));
        let session = Session::new(doubling_loop(), options).unwrap();
        let run = |x, limit| session.run(&[x, limit].map(|value| ints(Int32, &[1], &[value])));
        assert_eq!(run(3, 100).unwrap(), [ints(Int32, &[1], &[192])]);
        // Wrapped, the value would come to 0 and stay there.
        assert_eq!(rule(run(1, i32::MAX.into())), "add.no_overflow");
        assert_eq!(run(1, 5).unwrap(), [ints(Int32, &[1], &[200])]);
        assert_eq!(session.variable("total"), Some(ints(Int32, &[1], &[200])));
    }
}

/// A faulty executor: whatever graph it is given, it builds the kernels of the first one.
struct Stale(OpenCl, Mutex<Option<Arc<Program>>>);

impl Executor for Stale {
    fn name(&self) -> &str {
        "stale"
    }

    fn prepare(&self, program: &Arc<Program>) -> Result<Box<dyn Plan>> {
        self.0.prepare(self.1.lock().unwrap().get_or_insert_with(|| Arc::clone(program)))
    }
}

#[test]
fn the_check_names_what_a_wrong_kernel_computes() {
    let Some(opencl) = opencl() else { return };
    let operands = [ints(Int32, &[3], &[1, 2, 3]), ints(Int32, &[3], &[0, 5, 5])];
    let adding = |last| {
        let constant = ints(Int32, &[3], &[0, 5, last]);
        single(Op::Add, Attributes::new(), &[operands[0].clone(), constant], Int32)
    };
    let options =
        Options::default().with_executor(Stale(opencl.with_check(true), Mutex::default()));
    Session::new(adding(5), options.clone()).unwrap().run(&operands[..1]).unwrap();
    let error = Session::new(adding(6), options).unwrap().run(&operands[..1]).unwrap_err();
    assert!(matches!(error, Error::Executor(_)));
    assert_eq!(
        error.to_string(),
        "ADD 'y' differs from the reference: output[2] is 8, not 9; 1 of 3 elements differ"
    );
}

#[test]
fn precise_mode_is_left_to_the_cpu_and_says_so() {
    let Some(opencl) = opencl() else { return };
    let x = ints(Int32, &[1], &[-4]);
    let graph = single(Op::Abs, Attributes::new(), std::slice::from_ref(&x), Int32);
    let options = Options::default().with_executor(opencl).with_mode(Mode::Precise);
    let session = Session::new(graph, options).unwrap();
    assert_eq!(session.fallback_nodes(), ["ABS 'y': precise mode has no kernels"]);
    assert_eq!(session.run(&[x]).unwrap(), [ints(Int32, &[1], &[4])]);
}
