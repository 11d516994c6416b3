//! What the shrinker takes away, beside nodes and elements.

use std::sync::Arc;

use tosa_oracle::{Graph, GraphNode, Op, Options, Tensor, diagnose};

use crate::common::ints;
use crate::diagnose::{faulty, nudged};

/// The reproducer for an executor that gets wrong each node for which `is_faulty` holds.
fn shrunk(text: &str, is_faulty: fn(&GraphNode) -> bool) -> Graph {
    let graph = Graph::from_mlir(text, None).unwrap();
    let input = |value: &tosa_oracle::Value| {
        let shape = value.shape.as_static().unwrap();
        ints(value.dtype, shape, &(0..shape.iter().product::<usize>() as i64).collect::<Vec<_>>())
    };
    let inputs: Vec<Tensor> = graph.inputs().map(input).collect();
    let executor =
        faulty(move |_, node, _, right| Ok(nudged(&right, f64::from(is_faulty(node)), |_| true)));
    let found = diagnose(&graph, &inputs, Arc::new(executor), 200, &Options::default()).unwrap();
    found.reproducer().unwrap().0.clone()
}

#[test]
fn ranks_are_lowered_with_the_entries_that_belong_to_them() {
    let text = r#"func.func @main(%x: tensor<2x3x2x4xi8>) -> tensor<3x5x4x5xi8> {
      %padding = tosa.const_shape {values = dense<[1, 0, 1, 1, 0, 2, 1, 0]> : tensor<8xindex>} : () -> !tosa.shape<8>
      %zero = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
      %y = tosa.pad %x, %padding, %zero : (tensor<2x3x2x4xi8>, !tosa.shape<8>, tensor<1xi8>) -> tensor<3x5x4x5xi8>
      return %y : tensor<3x5x4x5xi8>
    }"#;
    let graph = shrunk(text, |node| node.op == Op::Pad);
    assert_eq!(graph.inputs().next().unwrap().shape, [1].into());
    assert_eq!(graph.outputs().next().unwrap().shape, [1].into());

    let text = r#"func.func @main(%x: tensor<2x3x2x4xi8>) -> tensor<4x2x2x3xi8> {
      %y = tosa.transpose %x {perms = array<i32: 3, 0, 2, 1>} : (tensor<2x3x2x4xi8>) -> tensor<4x2x2x3xi8>
      return %y : tensor<4x2x2x3xi8>
    }"#;
    let graph = shrunk(text, |node| !node.attributes.perms.is_sorted());
    assert_eq!(graph.main().nodes[0].attributes.perms, [1, 0]);
}

#[test]
fn padding_is_dropped_but_for_the_side_that_the_fault_needs_and_equal_constants_merge() {
    let text = r#"func.func @main(%x: tensor<1x4x4x1xi8>, %w: tensor<1x3x3x1xi8>) -> tensor<1x4x4x1xi32> {
      %bias = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
      %a = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
      %b = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
      %y = tosa.conv2d %x, %w, %bias, %a, %b {acc_type = i32, dilation = array<i64: 1, 1>, pad = array<i64: 1, 1, 1, 1>, stride = array<i64: 1, 1>}
        : (tensor<1x4x4x1xi8>, tensor<1x3x3x1xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x4x4x1xi32>
      return %y : tensor<1x4x4x1xi32>
    }"#;
    let graph = shrunk(text, |node| node.attributes.pad[2] > 0);
    let (_, conv) = graph.main().computed_nodes().next().unwrap();
    assert_eq!(conv.attributes.pad, [0, 0, 1, 0]);
    assert_eq!((conv.inputs[3], graph.main().nodes.len()), (conv.inputs[4], 3));
}
