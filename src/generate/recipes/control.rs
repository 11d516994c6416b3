//! Control flow, variables and CONST.
//!
//! The blocks compute on int32, since the specification gives no error bound for a whole block.

use crate::generate::maker::NodeMaker;
use crate::generate::purpose::Purpose;
use crate::generate::test_node::{Binding, Output};
use crate::generate::values::{Domain, Scalar, tensor};
use crate::graph::{GraphBuilder, ValueId};
use crate::ops::{Attributes, Level, Op};
use crate::tensor::{DType, Tensor};

const INT32: DType = DType::Int32;

pub(super) fn constant(maker: &mut NodeMaker) -> Option<()> {
    let dtype = maker.dtype();
    let shape = maker.any_shape(0)?;
    let data = Some(maker.elements(dtype, &shape, &Domain::ANY));
    maker.node.outputs.push(Output { data, ..Output::new(dtype, &shape) });
    Some(())
}

pub(super) fn variable(maker: &mut NodeMaker) -> Option<()> {
    let dtype = maker.dtype();
    let shape = maker.any_shape(0)?;
    let mut output = Output::new(dtype, &shape);
    if maker.op != Op::Variable {
        maker.operand(&shape, &Domain::ANY);
    }
    if maker.op == Op::VariableRead {
        maker.node.inputs[0].binding = Binding::Variable;
    } else {
        (output.data, output.is_variable) =
            (Some(maker.elements(dtype, &shape, &Domain::ANY)), true);
    }
    maker.node.outputs.push(output);
    Some(())
}

fn scalar(dtype: DType, value: i64) -> Tensor {
    tensor(dtype, &[], &mut |_| Scalar::Int(value))
}

/// How deep the blocks nest, and how many tensors they take.
fn extent(maker: &NodeMaker) -> (usize, usize) {
    let max = Level::EightK.max();
    match (maker.variant % 2, maker.limit(max.nesting), maker.limit(max.tensor_list_size)) {
        (0, Some(depth), _) => (depth, 2),
        (_, _, Some(count)) => (1, count),
        _ => (1, 2),
    }
}

/// A block, and its inputs.
fn block(shapes: &[&[usize]]) -> (GraphBuilder, Vec<ValueId>) {
    let mut builder = GraphBuilder::new();
    let inputs = (shapes.iter().enumerate())
        .map(|(i, &shape)| builder.input(format!("argument-{i}"), INT32, shape))
        .collect();
    (builder, inputs)
}

/// `op` of two tensors, within `depth` further COND_IFs. The blocks' names start with `name`.
fn nested(
    builder: &mut GraphBuilder,
    name: &str,
    op: Op,
    operands: [ValueId; 2],
    depth: usize,
) -> ValueId {
    if depth == 0 {
        return builder.op(op, Attributes::new(), &operands, "computed", INT32);
    }
    let shape = builder.value(operands[0]).shape.as_static().unwrap_or_default().to_vec();
    let names = ["then", "else"].map(|branch| format!("{name}-{branch}"));
    for (name, (op, depth)) in names.iter().zip([(op, depth - 1), (Op::Sub, 0)]) {
        let (mut inner, inputs) = block(&[&shape, &shape]);
        let result = nested(&mut inner, name, op, [inputs[0], inputs[1]], depth);
        inner.output(result);
        builder.block(name, inner);
    }
    let condition = builder.constant("holds", scalar(DType::Bool, 1));
    let result = builder.tensor("chosen", INT32, shape);
    let attributes = Attributes::new().then_graph(&names[0]).else_graph(&names[1]);
    builder.node(Op::CondIf, attributes, &[condition, operands[0], operands[1]], &[result]);
    result
}

/// A name for a block that no other node of a random graph has.
fn block_name(maker: &mut NodeMaker, role: &str) -> String {
    format!("{role}-{:012x}", maker.rng.bits() >> 16)
}

/// One branch adds its first and last tensor, and the other subtracts them. Both pass on the first.
pub(super) fn cond_if(maker: &mut NodeMaker) -> Option<()> {
    let (shape, (depth, count)) = (maker.any_shape(0)?, extent(maker));
    let holds = maker.cycle(&[1, 0]) | i64::from(depth > 1);
    let condition = scalar(DType::Bool, holds);
    let condition = condition.reshaped(maker.cycle(&[&[][..], &[1]]));
    maker.push(condition);
    if maker.purpose == Purpose::Plain && maker.variant % 4 >= 2 {
        maker.node.inputs[0].binding = Binding::Constant;
    }
    (0..count).for_each(|_| maker.operand(&shape, &Domain::bits(20)));
    let names = ["then", "else"].map(|role| block_name(maker, role));
    for (name, (op, depth)) in names.iter().zip([(Op::Add, depth - 1), (Op::Sub, 0)]) {
        let (mut builder, inputs) = block(&vec![&shape[..]; count]);
        let result = nested(&mut builder, name, op, [inputs[0], inputs[count - 1]], depth);
        let copy = builder.op(Op::Identity, Attributes::new(), &inputs[..1], "copy", INT32);
        [result, copy].into_iter().for_each(|id| builder.output(id));
        maker.node.blocks.push((name.clone(), builder));
    }
    maker.node.attributes = Attributes::new().then_graph(&names[0]).else_graph(&names[1]);
    maker.node.outputs = vec![Output::new(INT32, &shape); 2];
    Some(())
}

/// Counts down its last tensor, and each time turns the first two, (a, b), into (a + b, a).
pub(super) fn while_loop(maker: &mut NodeMaker) -> Option<()> {
    let (shape, (depth, count)) = (maker.any_shape(0)?, extent(maker));
    let mut shapes = vec![&shape[..]; count.max(3) - 1];
    shapes.iter().for_each(|shape| maker.operand(shape, &Domain::bits(20)));
    let iterations = if maker.purpose == Purpose::Plain { maker.cycle(&[3, 0, 1, 11]) } else { 2 };
    maker.push(scalar(INT32, iterations));
    shapes.push(&[]);
    let names = ["cond", "body"].map(|role| block_name(maker, role));
    let last = shapes.len() - 1;

    let (mut cond, inputs) = block(&shapes);
    let zero = cond.constant("zero", scalar(INT32, 0));
    let goes_on =
        cond.op(Op::Greater, Attributes::new(), &[inputs[last], zero], "goes-on", DType::Bool);
    cond.output(goes_on);

    let (mut body, inputs) = block(&shapes);
    let sum = nested(&mut body, &names[1], Op::Add, [inputs[0], inputs[1]], depth - 1);
    body.output(sum);
    for i in 1..last {
        let copy =
            body.op(Op::Identity, Attributes::new(), &[inputs[i - 1]], format!("copy-{i}"), INT32);
        body.output(copy);
    }
    let one = body.constant("one", scalar(INT32, 1));
    let left = body.op(Op::Sub, Attributes::new(), &[inputs[last], one], "left", INT32);
    body.output(left);

    maker.node.attributes = Attributes::new().cond_graph(&names[0]).body_graph(&names[1]);
    maker.node.blocks = names.into_iter().zip([cond, body]).collect();
    maker.node.outputs = shapes.iter().map(|shape| Output::new(INT32, shape)).collect();
    Some(())
}
