//! Breaking the rules of control flow and of variables.

use super::mutator::Mutator;
use crate::generate::test_node::{Binding, Input, Output, TestNode};
use crate::generate::values::{Scalar, tensor};
use crate::graph::GraphBuilder;
use crate::ops::spec::{Access, Kind};
use crate::ops::{Attributes, Level, Op};
use crate::tensor::{BLOCK_SIZE, DType, Tensor};

pub(super) fn change(mutator: &mut Mutator, rule: &str) -> Option<()> {
    match mutator.node.op.kind() {
        Kind::Branch | Kind::Loop => control_flow(mutator, rule),
        Kind::Variable(_) => variable(mutator, rule),
        _ => None,
    }
}

fn control_flow(mutator: &mut Mutator, rule: &str) -> Option<()> {
    let node = &mut mutator.node;
    match (rule, node.op.kind()) {
        ("condition_is_one_bool", Kind::Branch) => mutator.fill(0, &[2], Scalar::Int(1))?,
        // The condition and the body take the same inputs, so one block can replace the other.
        ("condition_is_one_bool", _) => node.blocks[0].1 = node.blocks[1].1.clone(),
        ("block_outputs_match", Kind::Loop) => node.blocks[1].1 = node.blocks[0].1.clone(),
        ("block_outputs_match", _) => node.outputs[0].dtype = DType::Int16,
        ("block_inputs_match", _) => {
            node.blocks[0].1.input("surplus", DType::Int32, [1]);
        }
        ("outputs_match_inputs", _) => node.outputs[0].shape[0] += 1,
        ("dimension_positive", _) => pass_through(node, DType::Int32, &[0], 1),
        ("max_tensor_size", _) => pass_through(node, DType::Int32, &[1 << 30], 1),
        ("whole_blocks", _) if node.version.includes(crate::ops::Version::V1_1) => {
            pass_through(node, DType::BlockFp8E4M3, &[BLOCK_SIZE / 2], 1);
        }
        ("max_nesting", _) => {
            pass_through(node, DType::Int32, &[1], Level::EightK.max().nesting + 1)
        }
        _ => return None,
    }
    Some(())
}

fn never() -> Tensor {
    tensor(DType::Bool, &[], &mut |_| Scalar::Int(0))
}

/// Makes the node's blocks, nested `depth` deep, pass one tensor through unchanged. They must not
/// compute on it, or that operator would break the rule before this node does.
fn pass_through(node: &mut TestNode, dtype: DType, shape: &[usize], depth: usize) {
    let is_held = shape[0] <= 1;
    let data = tensor(dtype, if is_held { shape } else { &[BLOCK_SIZE] }, &mut |_| Scalar::Int(1));
    node.inputs.truncate(usize::from(node.op.kind() == Kind::Branch));
    node.inputs.push(Input { shape: shape.into(), ..Input::new(data, Binding::Input) });
    node.outputs = vec![Output::new(dtype, shape)];
    (node.attributes, node.blocks) = idle_blocks(node.op, dtype, shape, depth);
}

fn idle_blocks(
    op: Op,
    dtype: DType,
    shape: &[usize],
    depth: usize,
) -> (Attributes, Vec<(String, GraphBuilder)>) {
    let (mut first, mut second) = (GraphBuilder::new(), GraphBuilder::new());
    let argument = first.input("argument", dtype, shape);
    let result =
        if op.kind() == Kind::Branch { argument } else { first.constant("never", never()) };
    first.output(result);

    let mut result = second.input("argument", dtype, shape);
    if depth > 1 {
        let (attributes, blocks) = idle_blocks(op, dtype, shape, depth - 1);
        blocks.into_iter().for_each(|(name, block)| second.block(name, block));
        let condition = (op.kind() == Kind::Branch).then(|| second.constant("never", never()));
        let inputs: Vec<_> = condition.into_iter().chain([result]).collect();
        result = second.tensor("result", dtype, shape);
        second.node(op, attributes, &inputs, &[result]);
    }
    second.output(result);

    let names = ["first", "second"].map(|role| format!("{role}-{depth}"));
    let attributes = match op.kind() {
        Kind::Branch => Attributes::new().then_graph(&names[0]).else_graph(&names[1]),
        _ => Attributes::new().cond_graph(&names[0]).body_graph(&names[1]),
    };
    (attributes, names.into_iter().zip([first, second]).collect())
}

fn variable(mutator: &mut Mutator, rule: &str) -> Option<()> {
    let node = &mut mutator.node;
    let output = &mut node.outputs[0];
    match (rule, node.op.kind()) {
        ("operand_is_variable", Kind::Variable(Access::Read)) => {
            node.inputs[0].binding = Binding::Input
        }
        ("operand_is_variable", _) => *output = Output::new(output.dtype, &output.shape),
        ("same_type", _) => (output.dtype, output.data) = (DType::Fp32, None),
        ("same_shape", _) => mutator.stretch(0, 0, 2)?,
        ("declared_once", _) => node.copies = 2,
        ("max_tensor_size", Kind::Variable(Access::Declare | Access::Write)) => {
            (output.shape, output.data) = (vec![1 << 16, 1 << 15], None);
            node.inputs.iter_mut().for_each(|input| input.shape = [1 << 16, 1 << 15].into());
        }
        ("max_tensor_list_size", _) => {
            node.outputs = vec![output.clone(); Level::EightK.max().tensor_list_size + 1];
        }
        _ => return None,
    }
    Some(())
}
