//! TRANSPOSE.

use super::{LAYOUT, ONE_PER_AXIS, check_length};
use crate::ops::prelude::*;
use crate::tensor::by_width;

const IN_RANGE: Rule = Rule::error_if("perms_in_range");
const DISTINCT: Rule = Rule::error_if("perms_distinct");
const BLOCKS_STAY_LAST: Rule = Rule::error_if("block_axis_stays_last");

pub(crate) static TRANSPOSE: Operator = Operator {
    rules: &[&[ONE_PER_AXIS, IN_RANGE, DISTINCT, BLOCKS_STAY_LAST]],
    check,
    eval: |call| {
        let input = call.value(0)?;
        let perms: Vec<usize> = call.attributes.perms.iter().map(|&axis| axis as usize).collect();
        Ok(vec![by_width!(input.dtype(), T => {
            Tensor::from_view(input.dtype(), input.array::<T>().permuted_axes(perms))
        })])
    },
    copies: |node| {
        let (source, perms) = (strides(node.shape(0)?), node.attributes.perms.iter());
        let source: Vec<_> = perms.map(|&axis| source[axis as usize]).collect();
        Ok(vec![StridedCopy::filling(node.output_shape(0)?, &source)])
    },
    ..LAYOUT
};

fn check(node: &Operands) -> Inferred {
    let perms = &node.attributes.perms;
    check_length(node, "perms", perms.len(), 1)?;
    let rank = perms.len() as i32;
    for (i, axis) in perms.iter().enumerate() {
        ensure!(
            IN_RANGE,
            (0..rank).contains(axis),
            "perms {perms:?} has {axis}, but the rank is {rank}"
        );
        ensure!(DISTINCT, !perms[..i].contains(axis), "perms {perms:?} has {axis} twice");
    }
    let moves_blocks = node.dtype(0).block_values().is_some() && perms.last() != Some(&(rank - 1));
    ensure!(BLOCKS_STAY_LAST, !moves_blocks, "perms {perms:?} moves the axis that has the blocks");
    let shape = dims(node.shape(0)?);
    Ok(vec![perms.iter().map(|&axis| shape[axis as usize]).collect()])
}
