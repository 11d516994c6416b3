//! `diagnose`, on executors with planted faults and on back ends.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use tosa_oracle::DType::{Fp32, Int8, Int16, Int32, Int48};
use tosa_oracle::{
    Attributes, Block, Conclusion, Cpu, DType, Diagnosis, Error, Evidence, Executor, Graph,
    GraphBuilder, GraphNode, Op, Options, Plan, Program, Result, RoundingMode, Run, Session,
    Tensor, Verdict, diagnose, judge,
};

use crate::command::{DROP_IN, Sandbox};
use crate::common::{floats, ints, single, zero};

/// Given a node, its inputs and the reference's output, the output that a faulty executor has.
type Tamper = dyn Fn(&Block, &GraphNode, &[&Tensor], Tensor) -> Result<Tensor> + Send + Sync;

#[derive(Clone)]
pub struct Faulty(Arc<Tamper>);

pub fn faulty(
    tamper: impl Fn(&Block, &GraphNode, &[&Tensor], Tensor) -> Result<Tensor> + Send + Sync + 'static,
) -> Faulty {
    Faulty(Arc::new(tamper))
}

impl Executor for Faulty {
    fn name(&self) -> &str {
        "faulty"
    }

    fn prepare(&self, _: &Arc<Program>) -> Result<Box<dyn Plan>> {
        Ok(Box::new(self.clone()))
    }
}

impl Plan for Faulty {
    fn run(&self, inputs: &[Tensor], run: &mut Run) -> Result<Vec<Tensor>> {
        let main = run.program().graph().main();
        let mut values: Vec<_> = main.values.iter().map(|value| value.data.clone()).collect();
        main.inputs
            .iter()
            .zip(inputs)
            .for_each(|(id, input)| values[id.index()] = Some(input.clone()));
        for (position, node) in main.computed_nodes() {
            let inputs: Vec<_> = node.inputs.iter().flat_map(|id| &values[id.index()]).collect();
            let right = run.eval(0, position, &inputs)?.remove(0);
            values[node.outputs[0].index()] = Some(self.0(main, node, &inputs, right)?);
        }
        Ok(main.outputs.iter().flat_map(|id| values[id.index()].clone()).collect())
    }
}

fn pattern(dtype: DType, shape: &[usize], seed: usize) -> Tensor {
    let values = (0..shape.iter().product()).map(|i: usize| ((i + seed) * 7919 % 201) as i64 - 100);
    if dtype.is_float() {
        floats(dtype, shape, &values.map(|value| value as f64 / 777.0).collect::<Vec<_>>())
    } else {
        ints(dtype, shape, &values.collect::<Vec<_>>())
    }
}

/// Six layers of CONV2D `conv<i>`, RESCALE for integers, and CLAMP `relu<i>`. Only layer 3 has a stride.
pub fn network(dtype: DType) -> (Graph, Vec<Tensor>) {
    let (weight_type, acc_type) = match dtype {
        Int8 => (Int8, Int32),
        Int16 => (Int8, Int48),
        _ => (dtype, dtype),
    };
    let mut b = GraphBuilder::new();
    let input = pattern(dtype, &[1, 13, 13, 20], 0);
    let mut x = b.input("x", dtype, input.shape());
    for i in 0..6 {
        let mut constants = |stage: &str, first, tensors: Vec<Tensor>| -> Vec<_> {
            let ids = tensors
                .into_iter()
                .enumerate()
                .map(|(j, tensor)| b.constant(format!("{stage}{i}_{j}"), tensor));
            [first].into_iter().chain(ids).collect()
        };
        let weights = vec![
            pattern(weight_type, &[20, 3, 3, 20], i),
            pattern(acc_type, &[20], i),
            zero(dtype),
            zero(weight_type),
        ];
        let mut scales = vec![
            ints(Int16, &[20], &[1 << 14; 20]),
            ints(Int8, &[20], &[23; 20]),
            zero(acc_type),
            zero(dtype),
        ];
        scales.truncate(if dtype.is_float() { 0 } else { 4 });
        let (operands, mut scaling) = (constants("w", x, weights), constants("s", x, scales));
        let conv = Attributes::new()
            .pad([1; 4])
            .stride([1 + i32::from(i == 3); 2])
            .dilation([1; 2])
            .acc_type(acc_type);
        x = b.op(Op::Conv2d, conv, &operands, format!("conv{i}"), acc_type);
        b.locate(format!("model.py:{i}"));
        if !dtype.is_float() {
            scaling[0] = x;
            let rescale = Attributes::new().rounding_mode(RoundingMode::Single).per_channel(true);
            x = b.op(Op::Rescale, rescale, &scaling, format!("scaled{i}"), dtype);
        }
        x = b.op(
            Op::Clamp,
            Attributes::new().min_val(-60.0).max_val(120.0),
            &[x],
            format!("relu{i}"),
            dtype,
        );
    }
    b.output(x);
    (b.build().unwrap(), vec![input])
}

/// The tensor with `amount` added to the elements whose channel is chosen.
pub fn nudged(tensor: &Tensor, amount: f64, is_chosen: impl Fn(usize) -> bool) -> Tensor {
    let channels = *tensor.shape().last().unwrap();
    let values = tensor
        .to_f64()
        .into_iter()
        .enumerate()
        .map(|(i, x)| if is_chosen(i % channels) { x + amount } else { x });
    if tensor.dtype().is_float() {
        floats(tensor.dtype(), tensor.shape(), &values.collect::<Vec<_>>())
    } else {
        ints(
            tensor.dtype(),
            tensor.shape(),
            &values
                .map(|x| if tensor.dtype() == Int8 { x as i8 as i64 } else { x as i64 })
                .collect::<Vec<_>>(),
        )
    }
}

fn diagnosis(dtype: DType, executor: &Faulty, max_runs: usize) -> Diagnosis {
    let (graph, inputs) = network(dtype);
    diagnose(&graph, &inputs, Arc::new(executor.clone()), max_runs, &Options::default()).unwrap()
}

fn blamed(diagnosis: &Diagnosis) -> (&str, Vec<&str>) {
    let place = diagnosis.fault.as_ref().unwrap_or_else(|| panic!("{}", diagnosis.summary));
    (&place.node.output, place.nodes.iter().map(|node| &*node.output).collect())
}

/// Asserts that the reproducer fails on `executor` and is no larger than a small file, and gives it.
fn reproducer<'a>(diagnosis: &'a Diagnosis, executor: &Faulty) -> (&'a Graph, &'a [Tensor]) {
    let (graph, inputs) = diagnosis.reproducer().unwrap();
    let outputs = Session::new(graph.clone(), Options::default().with_executor(executor.clone()))
        .unwrap()
        .run(inputs)
        .unwrap();
    assert_eq!(
        judge(graph, inputs, &outputs, None, &Options::default()).unwrap().verdict,
        Verdict::Fail
    );
    assert!(
        graph.to_bytes().unwrap().len()
            + inputs.iter().map(|input| input.bytes().len()).sum::<usize>()
            < 4096
    );
    (graph, inputs)
}

fn strided_convolution_is_wrong(amount: f64) -> Faulty {
    faulty(move |_, node, _, right| {
        Ok(if node.attributes.stride == [2, 2] { nudged(&right, amount, |_| true) } else { right })
    })
}

#[test]
fn a_right_executor_passes_in_three_runs() {
    for dtype in [Int8, Fp32] {
        let (graph, inputs) = network(dtype);
        let found =
            diagnose(&graph, &inputs, Arc::new(Cpu::new(1)), 100, &Options::default()).unwrap();
        assert_eq!(
            (found.verdict, found.backend_runs, found.deterministic),
            (Conclusion::Pass, 3, Some(true))
        );
    }
}

#[test]
fn sums_in_another_order_with_fused_steps_raise_no_alarm() {
    let backwards = faulty(|_, node, inputs, right| {
        if node.op != Op::Conv2d {
            return Ok(right);
        }
        let ([x, weight, bias], stride) =
            ([0, 1, 2].map(|i| inputs[i].to_f64()), node.attributes.stride[0] as usize);
        let values = ndarray::indices(right.shape()).into_iter().map(|o| {
            let terms: Vec<_> = ndarray::indices([3, 3, 20]).into_iter().collect();
            f64::from(terms.into_iter().rev().fold(bias[o[3]] as f32, |sum, (ky, kx, c)| {
                let value = x.get([
                    0,
                    (o[1] * stride + ky).wrapping_sub(1),
                    (o[2] * stride + kx).wrapping_sub(1),
                    c,
                ]);
                (value.copied().unwrap_or(0.0) as f32)
                    .mul_add(weight[[o[3], ky, kx, c]] as f32, sum)
            }))
        });
        Ok(floats(Fp32, right.shape(), &values.collect::<Vec<_>>()))
    });
    let found = diagnosis(Fp32, &backwards, 100);
    assert_eq!(found.verdict, Conclusion::Pass);
    assert!(found.tensors.iter().any(|tensor| tensor.share() > 0.0));
}

#[test]
fn computing_an_operand_twice_is_no_proven_fault() {
    // CLAMP reads a sum of its own, which here is one step from what was written.
    let executor = faulty(|block, node, _, right| {
        if node.op != Op::Clamp || block.inputs.contains(&node.inputs[0]) {
            return Ok(right);
        }
        let next = right.to_f64().into_iter().map(|x| f64::from((x as f32).next_up()));
        Ok(floats(Fp32, right.shape(), &next.collect::<Vec<_>>()))
    });
    let found = diagnosis(Fp32, &executor, 100);
    assert_eq!((found.verdict, found.evidence), (Conclusion::Inconclusive, None));
    assert!(found.summary.contains("an operand twice"), "{}", found.summary);
}

/// `x * x + x`, with the product as `square`. Near -1 the sum shows the last bits of its terms.
fn multiply_add() -> (Graph, Vec<Tensor>) {
    let values: Vec<_> = (0..200).map(|i| f64::from(i) / 777.0 - 1.1).collect();
    let (mut b, input) = (GraphBuilder::new(), floats(Fp32, &[200], &values));
    let (x, shift) = (b.input("x", Fp32, [200]), b.constant("shift", zero(Int8)));
    let square = b.op(Op::Mul, Attributes::new(), &[x, x, shift], "square", Fp32);
    let y = b.op(Op::Add, Attributes::new(), &[square, x], "y", Fp32);
    b.output(y);
    (b.build().unwrap(), vec![input])
}

#[test]
fn a_fused_multiply_add_passes_but_an_inexact_add_does_not() {
    let (graph, inputs) = multiply_add();
    let with_add = |add: fn(bool, f64, f64) -> f32| {
        let executor = faulty(move |block, node, inputs, right| {
            if node.op != Op::Add {
                return Ok(right);
            }
            let is_fused = !block.inputs.contains(&node.inputs[0]);
            let operands = inputs[0].to_f64().into_iter().zip(inputs[1].to_f64());
            let sums = operands.map(|(square, x)| add(is_fused, square, x).into());
            Ok(floats(Fp32, right.shape(), &sums.collect::<Vec<_>>()))
        });
        diagnose(&graph, &inputs, Arc::new(executor), 100, &Options::default()).unwrap()
    };

    let found = with_add(|is_fused, square, x| (if is_fused { x * x } else { square } + x) as f32);
    assert_eq!((found.verdict, found.backend_runs), (Conclusion::Pass, 4));
    assert!(found.notes[0].contains("more precise operands"), "{:?}", found.notes);

    // This error is less than half an ulp of the square, so only a run alone shows it.
    let found = with_add(|_, square, x| (square * (1.0 + 2e-8) + x) as f32);
    assert_eq!((found.verdict, found.evidence), (Conclusion::Fail, Some(Evidence::Specification)));
    assert_eq!(blamed(&found).0, "y");
    assert!(found.summary.contains("run alone"), "{}", found.summary);
}

#[test]
fn a_wrong_operator_is_named_and_keeps_what_its_fault_needs() {
    for (dtype, amount) in [(Int8, 1.0), (Fp32, 0.01)] {
        let executor = strided_convolution_is_wrong(amount);
        let found = diagnosis(dtype, &executor, 100);
        assert_eq!(
            (found.verdict, found.evidence, found.search_runs),
            (Conclusion::Fail, Some(Evidence::Specification), 4)
        );
        assert_eq!(blamed(&found), ("conv3", vec!["conv3"]));
        assert_eq!(found.fault.as_ref().unwrap().node.location.as_deref(), Some("model.py:3"));
        assert_eq!(reproducer(&found, &executor).1[0].len(), 1);
    }
}

#[test]
fn a_fault_in_a_vector_tail_keeps_enough_channels() {
    let executor = faulty(|_, node, _, right| {
        Ok(if node.op == Op::Conv2d { nudged(&right, 1.0, |c| c >= 16) } else { right })
    });
    let found = diagnosis(Int8, &executor, 100);
    let (graph, _) = reproducer(&found, &executor);
    assert!((17..=20).contains(&graph.outputs().next().unwrap().shape.as_static().unwrap()[3]));
}

/// Wrong in the node after the strided convolution, but only if that is no output.
fn wrong_fusion(amount: f64) -> Faulty {
    faulty(move |block, node, _, right| {
        let is_fused = |other: &GraphNode| {
            other.attributes.stride == [2, 2] && other.outputs[0] == node.inputs[0]
        };
        let is_wrong = block.nodes.iter().any(is_fused) && !block.outputs.contains(&node.inputs[0]);
        Ok(if is_wrong { nudged(&right, amount, |_| true) } else { right })
    })
}

#[test]
fn a_fault_that_exposure_hides_is_found_by_search() {
    let executor = wrong_fusion(-5.0);
    let found = diagnosis(Int8, &executor, 100);
    assert_eq!((found.verdict, found.evidence), (Conclusion::Fail, Some(Evidence::Specification)));
    assert_eq!(blamed(&found), ("scaled3", vec!["conv3", "scaled3"]));
    assert!(found.search_runs <= 13, "{}", found.search_runs);
    reproducer(&found, &executor);
}

#[test]
fn a_hidden_fault_in_floats_is_only_an_estimate() {
    let found = diagnosis(Fp32, &wrong_fusion(0.05), 100);
    assert_eq!((found.verdict, found.evidence), (Conclusion::Fail, Some(Evidence::Estimate)));
    assert_eq!(blamed(&found).1, ["conv3", "relu3"]);
}

/// The diagnosis of `last(EXP(x), x)` in fp32, where `change` is applied to the last node's elements
/// unless the first node is exposed.
fn hidden_change(x: &[f64], last: Op, change: fn(usize, f64) -> f64) -> Diagnosis {
    let mut b = GraphBuilder::new();
    let input = b.input("x", Fp32, [x.len()]);
    let exp = b.op(Op::Exp, Attributes::new(), &[input], "exp", Fp32);
    let dtype = if last == Op::Greater { DType::Bool } else { Fp32 };
    let y = b.op(last, Attributes::new(), &[exp, input], "y", dtype);
    b.output(y);
    let executor = faulty(move |block, node, _, right| {
        if node.op == Op::Exp || block.outputs.len() > 1 || block.computed_nodes().count() == 1 {
            return Ok(right);
        }
        let values = right.to_f64().into_iter().enumerate().map(|(i, x)| change(i, x));
        let changed = floats(Fp32, right.shape(), &values.collect::<Vec<_>>());
        let flags: Vec<_> = changed.to_f64().iter().map(|&x| x as i64).collect();
        Ok(if dtype == Fp32 { changed } else { ints(dtype, right.shape(), &flags) })
    });
    let inputs = [floats(Fp32, &[x.len()], x)];
    diagnose(&b.build().unwrap(), &inputs, Arc::new(executor), 100, &Options::default()).unwrap()
}

#[test]
fn an_untouched_graph_passes_by_an_estimate_only_if_each_element_is_near() {
    let near = hidden_change(&[1.0, 2.0, 3.0], Op::Add, |_, x| (x as f32).next_up().into());
    assert_eq!((near.verdict, near.evidence), (Conclusion::Pass, Some(Evidence::Estimate)));

    // Neither a large element nor an overflow hides the error of another, nor a Boolean's range.
    let first_is_zero = |i, x| if i == 0 { 0.0 } else { x };
    for (largest, last, verdict) in [
        (30.0, Op::Add, Conclusion::Inconclusive),
        (100.0, Op::Add, Conclusion::Fail),
        (3.0, Op::Greater, Conclusion::Inconclusive),
    ] {
        let found = hidden_change(&[1.0, 2.0, largest], last, first_is_zero);
        assert_eq!(found.verdict, verdict, "{largest}: {}", found.summary);
    }
}

#[test]
fn a_node_on_the_graphs_inputs_has_no_operand_to_compute_twice() {
    let (graph, inputs) = multiply_add();
    let executor = faulty(|block, node, _, right| {
        let is_wrong = node.op == Op::Mul && block.outputs.len() > 1;
        Ok(if is_wrong { nudged(&right, 1.0, |_| true) } else { right })
    });
    let found = diagnose(&graph, &inputs, Arc::new(executor), 100, &Options::default()).unwrap();
    assert_eq!((found.verdict, blamed(&found).0), (Conclusion::Fail, "square"));
}

#[test]
fn a_type_that_cannot_be_written_is_judged_with_the_next_node() {
    let wrong = strided_convolution_is_wrong(4096.0);
    let executor = faulty(move |block, node, inputs, right| {
        match block.outputs.iter().any(|&id| block[id].dtype == Int48) {
            true => Err(Error::Unsupported("int48".into())),
            false => wrong.0(block, node, inputs, right),
        }
    });
    let found = diagnosis(Int16, &executor, 100);
    assert_eq!(blamed(&found), ("conv3", vec!["conv3", "scaled3"]));
    reproducer(&found, &executor);
}

#[test]
fn an_executor_with_few_outputs_is_run_in_parts() {
    let wrong = strided_convolution_is_wrong(0.01);
    let executor = faulty(move |block, node, inputs, right| match block.outputs.len() {
        ..=2 => wrong.0(block, node, inputs, right),
        _ => Err(Error::Executor("too many outputs".into())),
    });
    assert_eq!(blamed(&diagnosis(Fp32, &executor, 100)), ("conv3", vec!["conv3"]));
}

#[test]
fn a_refusal_is_reduced_like_a_wrong_result() {
    let executor = faulty(|_, node, _, right| match node.attributes.stride[..] {
        [2, 2] => Err(Error::Executor("assertion failed".into())),
        _ => Ok(right),
    });
    let found = diagnosis(Int8, &executor, 100);
    assert_eq!(
        (found.verdict, blamed(&found).0, &*found.backend_output),
        (Conclusion::Fail, "conv3", "assertion failed")
    );
    assert_eq!(found.reproducer().unwrap().1[0].len(), 1);
}

#[test]
fn results_that_change_are_reported_as_such() {
    let calls = AtomicUsize::new(0);
    let executor = faulty(move |block, node, _, right| {
        let is_wrong =
            block[node.outputs[0]].name == "relu5" && calls.fetch_add(1, Ordering::Relaxed) == 2;
        Ok(if is_wrong { nudged(&right, 1.0, |c| c == 0) } else { right })
    });
    let found = diagnosis(Int8, &executor, 100);
    assert_eq!((found.verdict, found.deterministic), (Conclusion::Inconclusive, Some(false)));
    assert!(found.summary.contains("different results on the same input"));
}

#[test]
fn a_spent_budget_keeps_the_best_so_far() {
    let found = diagnosis(Int8, &strided_convolution_is_wrong(1.0), 2);
    assert_eq!(
        (found.verdict, found.backend_runs, blamed(&found).0),
        (Conclusion::Fail, 2, "conv3")
    );
    assert!(found.reproducer().is_some() && found.notes[0].contains("budget of 2 runs"));
}

pub fn with_network() -> Sandbox {
    let (sandbox, (graph, inputs)) = (Sandbox::new(), network(Int8));
    sandbox.test("net", &graph, &inputs, Value::Null);
    sandbox
}

#[test]
fn the_command_passes_a_right_back_end_and_blames_a_graph_that_is_unpredictable() {
    let sandbox = with_network();
    let backend = format!("--backend \"'{DROP_IN}' --test_desc {{desc}}\"");
    let report = sandbox.oracle(&format!("diagnose net -o out --json {backend}")).exits(0).json();
    assert_eq!(
        [&report["verdict"], &report["backend_runs"], &report["reproducer"]],
        [&json!("pass"), &json!(3), &Value::Null]
    );
    assert_eq!(sandbox.files("out"), ["report.html", "report.json"]);

    let x = [ints(Int32, &[1], &[i32::MIN.into()])];
    sandbox.test("bad", &single(Op::Abs, Attributes::new(), &x, Int32), &x, Value::Null);
    assert_eq!(
        sandbox.oracle(&format!("diagnose bad -o out --json {backend}")).exits(4).json()["verdict"],
        "unpredictable"
    );
    let broken =
        sandbox.oracle("diagnose net -o out --json --backend 'false {desc}'").exits(4).json();
    assert!(broken["summary"].as_str().unwrap().contains("adapter may be broken"));
}

#[test]
fn an_interrupt_leaves_a_reproducer_that_the_reported_command_runs() {
    let sandbox = with_network();
    // It crashes on any graph with the weights of `conv4`, and presses Ctrl-C in its 14th run.
    let script = format!(
        "echo >> runs; [ $(wc -l < runs) = 14 ] && kill -INT $PPID && sleep 60\n\
         grep -q w4_0 \"${{1%/*}}/test.tosa\" && kill -SEGV $$\nexec '{DROP_IN}' --test_desc \"$1\""
    );
    sandbox.write("backend.sh", script);
    let report = sandbox
        .oracle("diagnose net -o out --json --backend 'sh backend.sh {desc}'")
        .exits(1)
        .json();
    assert_eq!(
        (&report["fault"]["op"], &report["fault"]["output"]),
        (&json!("CONV2D"), &json!("conv4"))
    );
    assert_eq!(
        (&report["backend_runs"], &report["notes"][0]),
        (&json!(14), &json!("The diagnosis ended early: interrupted."))
    );
    sandbox
        .oracle(report["repeat"].as_str().unwrap().strip_prefix("tosa-oracle ").unwrap())
        .exits(1)
        .says("SIGSEGV");
    sandbox.oracle("test out/reproducer").exits(0);
}

#[test]
fn tensors_that_were_dumped_elsewhere_can_be_judged() {
    let sandbox = with_network();
    sandbox.oracle("diagnose net -o out --expose").exits(0);
    sandbox.oracle("run out/exposed -o dump").exits(0);
    sandbox.oracle("diagnose net -o out --outputs dump").exits(0);

    nudged(&sandbox.tensor("dump/output-6.npy", Int32), 1.0, |c| c == 3)
        .write_npy(sandbox.path("dump/output-6.npy"))
        .unwrap();
    std::fs::remove_file(sandbox.path("dump/output-0.npy")).unwrap();
    let report = sandbox.oracle("diagnose net -o out --outputs dump --json").exits(1).json();
    assert_eq!(
        (&report["fault"]["output"], &report["fault"]["judgement"]["outside"]),
        (&json!("conv2"), &json!(169))
    );
    assert!(sandbox.text("out/report.html").contains("model.py:2"));
    sandbox.oracle("run out/reproducer").exits(0);
}
