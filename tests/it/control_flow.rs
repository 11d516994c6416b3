//! Branches, loops and variables, and the limits on nesting and iterations.

use tosa_oracle::DType::{Bool, Fp32, Int32};
use tosa_oracle::{
    Attributes, Error, FaultKind, Graph, GraphBuilder, Level, Op, Options, Session, Tensor, ValueId,
};

use crate::common::{floats, ints, rule, run, run_with};

fn int(value: i64) -> Tensor {
    ints(Int32, &[], &[value])
}

fn float(value: f64) -> Tensor {
    floats(Fp32, &[], &[value])
}

/// A block that gives `op` of its input and a constant.
fn applying(op: Op, operand: Tensor) -> GraphBuilder {
    let mut block = GraphBuilder::new();
    let dtype = if op == Op::Add { operand.dtype() } else { Bool };
    let (x, operand) = (block.input("x", operand.dtype(), []), block.constant("c", operand));
    let y = block.op(op, Attributes::new(), &[operand, x], "y", dtype);
    block.output(y);
    block
}

/// A block that gives what `callee` makes of its input.
fn calling(callee: &str) -> GraphBuilder {
    let mut block = GraphBuilder::new();
    let (x, y) = (block.input("x", Int32, []), block.tensor("y", Int32, []));
    let flag = block.constant("flag", ints(Bool, &[], &[1]));
    block.node(
        Op::CondIf,
        Attributes::new().then_graph(callee).else_graph(callee),
        &[flag, x],
        &[y],
    );
    block.output(y);
    block
}

/// Adds 1 inside `depth` branches. With both arms the same, there are 2^depth paths.
fn nested(depth: usize) -> Graph {
    let mut main = calling("1");
    (1..depth).for_each(|level| main.block(level.to_string(), calling(&(level + 1).to_string())));
    main.block(depth.to_string(), applying(Op::Add, int(1)));
    Graph::from_bytes(main.build().unwrap().to_bytes().unwrap()).unwrap()
}

#[test]
fn each_level_limits_nesting_and_the_stack_holds() {
    for (level, most) in [(Level::EightK, 6), (Level::None, 256)] {
        let run =
            |depth| run_with(&nested(depth), &[int(4)], &Options::default().with_level(level));
        assert_eq!(run(most).unwrap(), [int(5)]);
        assert_eq!(rule(run(most + 1)), "cond_if.max_nesting");
        assert_eq!(rule(run(20_000)), "cond_if.max_nesting");
    }
}

#[test]
fn a_block_cannot_call_itself() {
    let mut main = calling("a");
    main.block("a", calling("b"));
    main.block("b", calling("a"));
    assert_eq!(rule(run(&main.build().unwrap(), &[int(0)])), "cond_if.max_nesting");
}

/// A loop on `x` with these blocks, whose names start with `name`.
fn looping(name: &str, cond: GraphBuilder, body: GraphBuilder, x: &Tensor) -> GraphBuilder {
    let mut block = GraphBuilder::new();
    let (x, y) = (block.input("x", x.dtype(), []), block.tensor("y", x.dtype(), []));
    let [cond_name, body_name] = ["cond", "body"].map(|part| format!("{name}_{part}"));
    let names = Attributes::new().cond_graph(&cond_name).body_graph(&body_name);
    block.node(Op::WhileLoop, names, &[x], &[y]);
    block.output(y);
    block.block(cond_name, cond);
    block.block(body_name, body);
    block
}

fn counting(limit: i64, step: i64) -> GraphBuilder {
    looping("count", applying(Op::Greater, int(limit)), applying(Op::Add, int(step)), &int(0))
}

#[test]
fn a_loop_runs_until_its_condition_fails_and_may_not_run_at_all() {
    let graph = counting(10, 3).build().unwrap();
    assert_eq!(run(&graph, &[int(0)]).unwrap(), [int(12)]);
    assert_eq!(run(&graph, &[int(10)]).unwrap(), [int(10)]);
    let overflowing = counting(i32::MAX.into(), 1 << 30).build().unwrap();
    assert_eq!(rule(run(&overflowing, &[int(0)])), "add.no_overflow");
}

#[test]
fn the_iteration_limit_counts_all_loops_of_a_run_together() {
    let limited = |builder: GraphBuilder, iterations| {
        let mut options = Options::default();
        options.limits.iterations = iterations;
        run_with(&builder.build().unwrap(), &[int(0)], &options)
    };
    assert_eq!(limited(counting(100, 1), 100).unwrap(), [int(100)]);
    let error = limited(counting(100, 1), 99).unwrap_err();
    assert!(error.to_string().contains("WHILE_LOOP 'y' goes past the limit of 99"), "{error}");
    assert!(matches!(limited(counting(1, 0), 1000), Err(Error::Limit(_))));
    let outer = || looping("outer", applying(Op::Greater, int(100)), counting(100, 1), &int(0));
    assert_eq!(limited(outer(), 101).unwrap(), [int(100)]);
    assert!(matches!(limited(outer(), 100), Err(Error::Limit(_))));
}

/// Adds `amount` to the variable `total`, and gives what that was before.
fn accumulate(block: &mut GraphBuilder, amount: ValueId, initial: Option<Tensor>) -> ValueId {
    let total = block.variable("total", Fp32, [], initial);
    let old = block.op(Op::VariableRead, Attributes::new(), &[total], "old", Fp32);
    let new = block.op(Op::Add, Attributes::new(), &[old, amount], "new", Fp32);
    block.node(Op::VariableWrite, Attributes::new(), &[new], &[total]);
    old
}

fn accumulator(initial: Option<Tensor>) -> Session {
    let mut builder = GraphBuilder::new();
    let x = builder.input("x", Fp32, []);
    let old = accumulate(&mut builder, x, initial);
    // Unpredictable for a NaN, after the variable has been written.
    builder.op(Op::Cast, Attributes::new(), &[x], "checked", Int32);
    builder.output(old);
    let graph = Graph::from_bytes(builder.build().unwrap().to_bytes().unwrap()).unwrap();
    Session::new(graph, Options::default()).unwrap()
}

#[test]
fn a_variable_keeps_its_value_between_runs_that_succeed() {
    let session = accumulator(Some(float(10.0)));
    assert_eq!(session.run(&[float(1.0)]).unwrap(), [float(10.0)]);
    assert!(session.run(&[float(f64::NAN)]).unwrap_err().fault().is_some());
    assert_eq!(session.run(&[float(2.0)]).unwrap(), [float(11.0)]);
    assert_eq!(session.variable("total"), Some(float(13.0)));
    session.reset_variables();
    assert_eq!(session.variable("total"), Some(float(10.0)));
}

#[test]
fn a_variable_without_a_value_is_unpredictable_until_it_is_set() {
    let session = accumulator(None);
    let error = session.run(&[float(1.0)]).unwrap_err();
    let fault = error.fault().unwrap();
    assert_eq!((fault.kind, &*fault.rule), (FaultKind::Unpredictable, "graph.variable_written"));
    assert_eq!(fault.op, Some("VARIABLE_READ"));
    assert!(matches!(session.set_variable("total", int(1)), Err(Error::Input(_))));
    assert!(matches!(session.set_variable("other", float(1.0)), Err(Error::Input(_))));
    session.set_variable("total", float(5.0)).unwrap();
    assert_eq!(session.run(&[float(1.0)]).unwrap(), [float(5.0)]);
}

#[test]
fn blocks_share_a_variable() {
    let mut body = applying(Op::Add, float(1.0));
    let two = body.constant("two", float(2.0));
    accumulate(&mut body, two, None);
    let mut main = looping("loop", applying(Op::Greater, float(3.0)), body, &float(0.0));
    let total = main.variable("total", Fp32, [], Some(float(0.5)));
    let after = main.op(Op::VariableRead, Attributes::new(), &[total], "after", Fp32);
    main.output(after);
    assert_eq!(run(&main.build().unwrap(), &[float(0.0)]).unwrap(), [float(3.0), float(6.5)]);
}
