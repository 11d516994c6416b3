//! What the specification forbids, but Arm's tools run.

use serde_json::json;
use tosa_oracle::DType::{Int4, Int8, Int32, Shape};
use tosa_oracle::{Attributes, Op, Options, Session};

use super::Node;
use crate::command::Sandbox;
use crate::common::{ints, rule, shape, zero};

#[track_caller]
fn assert_only_strict_refuses(node: &Node, warning: &str, broken: &str) {
    let sandbox = Sandbox::new();
    sandbox.test("t", &node.graph, &node.inputs, json!({}));
    sandbox.oracle("run t").exits(0).says(&format!("warning: {warning}"));
    sandbox.oracle("run t --strict").exits(2).says(broken);
    let mut strict = Options::default();
    strict.strict = true;
    let result =
        Session::new(node.graph.clone(), strict).and_then(|session| session.run(&node.inputs));
    assert_eq!(rule(result), broken);
}

#[test]
fn a_shape_is_no_input_or_output_of_a_graph() {
    let (two, broken) = (shape(&[2]), "graph.interface_is_tensors");
    let sum = Node::new(Op::AddShape, Attributes::new(), &[], &[two.clone(), two.clone()], Shape);
    assert_only_strict_refuses(&sum, "output 'y' is a shape_t", broken);
    let sum = Node::new(Op::AddShape, Attributes::new(), &[two.clone(), two], &[], Shape);
    assert_only_strict_refuses(&sum, "input 'x0' is a shape_t", broken);
}

#[test]
fn int4_has_no_minus_eight() {
    let convolution = |least, inputs| {
        let (x, weight) =
            (ints(Int8, &[1, 1, 1, 2], &[1, 1]), ints(Int4, &[1, 1, 1, 2], &[7, least]));
        let operands = [x, weight, zero(Int32), zero(Int8), zero(Int4)];
        let window = Attributes::new().pad([0; 4]).stride([1; 2]).dilation([1; 2]).acc_type(Int32);
        Node::new(Op::Conv2d, window, &operands[..inputs], &operands[inputs..], Int32)
    };
    for (inputs, name) in [(1, "c0"), (2, "x1")] {
        let warning = format!("'{name}' has -8 at [0, 0, 0, 1]");
        assert_only_strict_refuses(&convolution(-8, inputs), &warning, "graph.int4_in_range");
        let (sandbox, node) = (Sandbox::new(), convolution(-7, inputs));
        sandbox.test("t", &node.graph, &node.inputs, json!({}));
        assert_eq!(sandbox.oracle("run t --strict").exits(0).stderr, "");
    }
}

#[test]
fn generated_tests_are_strictly_legal() {
    let shape_ops = Op::ALL.iter().map(|op| op.name()).filter(|name| name.ends_with("_SHAPE"));
    let draft = format!("--tosa-version 1.1 --op dim,{}", shape_ops.collect::<Vec<_>>().join(","));
    for arguments in [&draft, "--op const_shape", "--extension int4", "--graphs 30"] {
        let sandbox = Sandbox::new();
        let made = sandbox.oracle(&format!("generate -o suite --json {arguments}")).exits(0).json();
        let report = sandbox.oracle("test suite --strict --json").exits(0).json();
        assert_eq!(report["passed"], made["tests"]);
    }
}
