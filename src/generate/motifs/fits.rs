//! Fitting a motif's nodes to each other, where a compiler rewrites them only if they match.

use crate::generate::maker::signed;
use crate::generate::rng::Random;
use crate::generate::test_node::{Binding, Input, TestNode};
use crate::generate::values::{Domain, Scalar, tensor};
use crate::ops::{Level, Op};
use crate::tensor::DType;

/// Changes a node, given the motif's earlier ones. With `None`, another node is drawn in its place.
pub(in crate::generate) type Fit = fn(&mut TestNode, &[TestNode], &mut Random) -> Option<()>;

pub(super) fn any(_: &mut TestNode, _: &[TestNode], _: &mut Random) -> Option<()> {
    Some(())
}

/// The last TRANSPOSE undoes the first. The nodes between have constants, which a compiler can transpose.
pub(super) fn undo_transpose(
    node: &mut TestNode,
    earlier: &[TestNode],
    _: &mut Random,
) -> Option<()> {
    node.inputs.iter_mut().skip(1).for_each(|input| input.binding = Binding::Constant);
    if let Some(first) = earlier.first().filter(|_| node.op == Op::Transpose) {
        let perms = &first.attributes.perms;
        node.attributes.perms = (0..perms.len() as i32).collect();
        node.attributes.perms.sort_by_key(|&axis| perms[axis as usize]);
    }
    Some(())
}

pub(super) fn same_axis(node: &mut TestNode, earlier: &[TestNode], _: &mut Random) -> Option<()> {
    earlier.last().is_none_or(|last| last.attributes.axis == node.attributes.axis).then_some(())
}

/// A SLICE takes one operand of the CONCAT before it, or all but the start of one.
pub(super) fn slice_of_one_operand(
    node: &mut TestNode,
    earlier: &[TestNode],
    rng: &mut Random,
) -> Option<()> {
    let Some(concat) = earlier.last() else { return Some(()) };
    let (axis, operand) = (concat.attributes.axis as usize, rng.below(concat.inputs.len()));
    let mut size = concat.inputs[operand].data.shape().to_vec();
    let mut start = vec![0; size.len()];
    let skipped = rng.below(size[axis].min(2));
    start[axis] = skipped
        + concat.inputs[..operand].iter().map(|input| input.data.shape()[axis]).sum::<usize>();
    size[axis] -= skipped;
    node.set("start", &signed(&start))?;
    node.set("size", &signed(&size))
}

/// A PAD adds what the window after it would take its own padding to be.
pub(super) fn neutral_padding(
    node: &mut TestNode,
    earlier: &[TestNode],
    rng: &mut Random,
) -> Option<()> {
    if let Some(pad) = earlier.last() {
        let value = &pad.inputs[2].data;
        let is_neutral = match node.position("input_zp") {
            Some(position) if value.dtype() == DType::Int8 => {
                node.inputs[position].replace(value.clone());
                true
            }
            Some(_) => value.at::<f64>(0) == 0.0,
            None => value.at::<f64>(0) < 0.0,
        };
        return is_neutral.then_some(());
    }
    let dtype = node.inputs[0].data.dtype();
    let lowest = match dtype.float_format() {
        Some(format) => -format.normal_max,
        None => Domain::ANY.limits(dtype).0 as f64,
    };
    let value = Scalar::Float(rng.pick(&[0.0, lowest]));
    node.inputs[2].replace(tensor(dtype, &[1], &mut |_| value));
    let spatial = [0; 4].map(|_| rng.int(0..=2));
    node.set("padding", &[&[0; 2][..], &spatial, &[0; 2]].concat())
}

/// A PAD adds as much as the level lets a window have, and the window after it has some more.
pub(super) fn most_padding(
    node: &mut TestNode,
    earlier: &[TestNode],
    rng: &mut Random,
) -> Option<()> {
    let dtype = node.inputs[0].data.dtype();
    if earlier.is_empty() {
        node.inputs[0]
            .replace(tensor(dtype, &[1, 1, 4, 1], &mut |_| rng.number(dtype, &Domain::ANY)));
    }
    neutral_padding(node, earlier, rng)?;
    match node.op {
        Op::Pad => node.set("padding", &[0, 0, 0, 0, Level::EightK.max().kernel as i64, 0, 0, 0]),
        _ => (node.attributes.pad.get(2) > Some(&0)).then_some(()),
    }
}

/// A CLAMP to all the values of its type, or to all the finite ones.
pub(super) fn whole_range(node: &mut TestNode, _: &[TestNode], rng: &mut Random) -> Option<()> {
    let dtype = node.inputs[0].data.dtype();
    (node.attributes.min_val, node.attributes.max_val) = match dtype.float_format() {
        Some(format) => {
            let most = rng.pick(&[format.normal_max, f64::INFINITY]);
            (-most, most)
        }
        None => {
            let (least, most) = Domain::ANY.limits(dtype);
            (least as f64, most as f64)
        }
    };
    Some(())
}

/// A SELECT always takes the same side. Either side may be the one that is broadcast.
pub(super) fn constant_condition(
    node: &mut TestNode,
    _: &[TestNode],
    rng: &mut Random,
) -> Option<()> {
    let (shape, side) = (node.inputs[0].data.shape().to_vec(), Scalar::Int(rng.int(0..=1)));
    node.inputs[0] = Input::new(tensor(DType::Bool, &shape, &mut |_| side), Binding::Constant);
    Some(())
}

/// A depthwise convolution of one tap and no stride is a multiplication.
pub(super) fn pointwise(node: &mut TestNode, _: &[TestNode], rng: &mut Random) -> Option<()> {
    node.inputs.get(1).filter(|weights| weights.data.shape()[..2] == [1, 1])?;
    node.set("stride", &[1, 1])?;
    node.set("pad", &[0; 4].map(|_| rng.int(0..=1)))
}

/// The two branches of an addition are widened to int32 first.
pub(super) fn widening(node: &mut TestNode, earlier: &[TestNode], _: &mut Random) -> Option<()> {
    let needed = match earlier.len() {
        0 => DType::Int8,
        1 | 2 => DType::Int32,
        _ => return Some(()),
    };
    (node.outputs[0].dtype == needed).then_some(())
}

pub(super) fn last_axes_swapped(node: &mut TestNode, _: &[TestNode], _: &mut Random) -> Option<()> {
    (node.op != Op::Transpose || node.attributes.perms == [0, 2, 1]).then_some(())
}

/// The nodes after the first have a small constant as their second operand.
pub(super) fn scalar_constant(
    node: &mut TestNode,
    earlier: &[TestNode],
    rng: &mut Random,
) -> Option<()> {
    if !earlier.is_empty() {
        let (like, value) = (&node.inputs[1].data, Scalar::Float(rng.pick(&[0.1, 0.01, 0.2])));
        let scalar = tensor(like.dtype(), &vec![1; like.shape().len()], &mut |_| value);
        node.inputs[1] = Input::new(scalar, Binding::Constant);
    }
    Some(())
}

pub(super) fn relu6(node: &mut TestNode, _: &[TestNode], _: &mut Random) -> Option<()> {
    if node.op == Op::Clamp {
        (node.attributes.min_val, node.attributes.max_val) = (0.0, 6.0);
    }
    Some(())
}
