//! The reference has the last word, and `cpu` is never its own judge.

use std::sync::Arc;

use serde_json::json;
use tosa_oracle::DType::{Int8, Int32};
use tosa_oracle::jobs::verify;
use tosa_oracle::{
    Attributes, Backend, Conclusion, Executor, Graph, GraphBuilder, Judge, Op, Options, Plan,
    Program, Reference, Result, Tensor, TestJob, Verdict, diagnose,
};

use super::six_tests;
use crate::command::Sandbox;
use crate::common::{ints, run, single};
use crate::diagnose::{faulty, nudged};
use crate::test_command::{counts, test_with};

/// Stands for a `cpu` executor with a bug: every result is too large by one.
struct BuggyCpu;

impl Executor for BuggyCpu {
    fn name(&self) -> &str {
        "cpu"
    }

    fn prepare(&self, program: &Arc<Program>) -> Result<Box<dyn Plan>> {
        faulty(|_, _, _, right| Ok(nudged(&right, 1.0, |_| true))).prepare(program)
    }
}

fn sum_test() -> (Graph, [Tensor; 1], Options) {
    let x = [ints(Int32, &[2], &[-1, 2])];
    (
        single(Op::ReduceSum, Attributes::new().axis(0), &x, Int32),
        x,
        Options::default().with_executor(BuggyCpu),
    )
}

#[test]
fn a_bug_in_the_judge_fails_no_right_implementation() {
    let (graph, x, options) = sum_test();
    let right = run(&graph, &x).unwrap();
    let alone = tosa_oracle::judge(&graph, &x, &right, None, &options).unwrap();
    let confirmed = verify(&graph, &x, &[Ok(right[0].clone())], None, &options).unwrap();
    assert_eq!((alone.verdict, confirmed.verdict), (Verdict::Fail, Verdict::Pass));
    let found = diagnose(&graph, &x, Arc::new(Reference::new()), 20, &options).unwrap();
    assert_eq!(found.verdict, Conclusion::Pass);
}

#[test]
fn a_bug_in_cpu_is_found_though_cpu_was_to_judge() {
    let (graph, x, options) = sum_test();
    let found = diagnose(&graph, &x, Arc::new(BuggyCpu), 20, &options).unwrap();
    assert_eq!(found.verdict, Conclusion::Fail);

    let sandbox = six_tests();
    let mut job = TestJob::default();
    job.suites.push(sandbox.path("suite"));
    job.judge = Some(Judge::Cpu);
    let report = json!(job.run(&Backend::executor(Arc::new(BuggyCpu)), &options).unwrap());
    assert_eq!((&report["failed"], &report["settings"]["judge"]), (&json!(6), &json!("reference")));
}

#[test]
fn the_report_names_the_judge() {
    let sandbox = six_tests();
    for (flags, judge) in [
        ("", "reference"),
        ("--judge cpu", "reference"),
        ("--executor reference", "cpu"),
        ("--executor reference --judge reference", "reference"),
    ] {
        let report = sandbox.oracle(&format!("test suite --json {flags}")).exits(0).json();
        assert_eq!(report["settings"]["judge"], judge, "{flags}");
    }
    sandbox.oracle("test suite --judge cpu").says("cannot be its own judge");
    sandbox.oracle("test suite --judge opencl").exits(3).says("expected cpu or reference");
    test_with(&sandbox, "exit 9", "--judge reference").exits(1).says("--judge reference");
    sandbox.oracle("run suite/t1 -o out").exits(0);
    sandbox.oracle("verify suite/t1 --outputs out --judge reference").exits(0);
    sandbox.oracle("verify suite/t2 --outputs out --judge reference").exits(1);
    sandbox.oracle("diagnose suite/t1 -o out --judge reference").exits(0);
}

/// ABS of int8, which is illegal, beside `op` on the input.
fn illegal_beside(op: Op, attributes: Attributes, x: &Tensor) -> Graph {
    let mut b = GraphBuilder::new();
    let (input, constant) =
        (b.input("x", x.dtype(), x.shape()), b.constant("c", ints(Int8, &[1], &[1])));
    let illegal = b.op(Op::Abs, Attributes::new(), &[constant], "illegal", Int8);
    let other = b.op(op, attributes, &[input], "other", x.dtype());
    b.output(illegal);
    b.output(other);
    b.build().unwrap()
}

#[test]
fn an_illegal_graph_that_is_unpredictable_too_may_be_run() {
    let pool = |kernel| Attributes::new().kernel([kernel, 1]).stride([1, 1]).pad([0; 4]);
    let (column, least) =
        (ints(Int8, &[1, 8193, 1, 1], &[0; 8193]), ints(Int32, &[1], &[i32::MIN.into()]));
    let (small, rank_7) = (ints(Int32, &[1], &[-1]), ints(Int32, &[1; 7], &[1]));
    let mut b = GraphBuilder::new();
    let (x, y) = (b.input("x", Int8, column.shape()), b.tensor("y", Int8, [1, 5, 1, 1]));
    b.node(Op::MaxPool2d, pool(8193), &[x], &[y]);
    b.output(y);
    let wrong_shape = b.build().unwrap();

    for (graph, x, rule) in [
        (illegal_beside(Op::Abs, Attributes::new(), &least), &least, Some("abs.no_overflow")),
        (illegal_beside(Op::MaxPool2d, pool(8193), &column), &column, Some("max_pool2d.")),
        (wrong_shape, &column, Some("max_pool2d.")),
        // Too high a rank is only illegal: Arm's conformance tests expect a refusal.
        (single(Op::Abs, Attributes::new(), std::slice::from_ref(&rank_7), Int32), &rank_7, None),
        (illegal_beside(Op::Abs, Attributes::new(), &small), &small, None),
        (illegal_beside(Op::MaxPool2d, pool(8192), &column), &column, None),
    ] {
        let sandbox = Sandbox::new();
        sandbox.test("suite/t", &graph, std::slice::from_ref(x), json!({"expected_failure": true}));
        test_with(&sandbox, "model", "").exits(0);
        let ran = test_with(&sandbox, "exit 0", "");
        match rule {
            Some(rule) => assert_eq!(counts(&ran.exits(4).says(rule).json()), [0, 0, 0, 1, 0]),
            None => drop(ran.exits(1).says("on an illegal graph")),
        }
    }
}
