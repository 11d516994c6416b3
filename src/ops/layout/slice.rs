//! SLICE.

use super::{INPUT, LAYOUT, ONE_PER_AXIS, entries, part};
use crate::ops::prelude::*;
use crate::tensor::{BLOCK_SIZE, by_width};

const START: Rule = Rule::error_if("start_not_negative");
const SIZE: Rule = Rule::error_if("size_positive");
const WITHIN: Rule = Rule::error_if("within_input");
const START_ON_BLOCK: Rule = Rule::error_if("start_on_block");
pub(crate) const RANGE_RULES: &[Rule] = &[START, SIZE, WITHIN];

pub(crate) static SLICE: Operator = Operator {
    inputs: &[INPUT, shape_arg("start"), shape_arg("size")],
    rules: &[&[ONE_PER_AXIS], RANGE_RULES, &[START_ON_BLOCK]],
    spared: &[crate::ops::signature::DIMENSION_POSITIVE],
    check,
    eval: |call| {
        let (input, start, size) = (call.value(0)?, call.entries(1)?, call.output_shape(0)?);
        Ok(vec![by_width!(input.dtype(), T => {
            let mut view = input.array::<T>();
            view.slice_each_axis_inplace(|axis| part(start[axis.axis.0], size[axis.axis.0]));
            Tensor::from_view(input.dtype(), view)
        })])
    },
    copies: |node| {
        let source = strides(node.shape(0)?);
        let from = offset_of(node.entries(1)?, &source);
        Ok(vec![StridedCopy { from, ..StridedCopy::filling(node.output_shape(0)?, &source) }])
    },
    ..LAYOUT
};

/// Checks that `size` elements from `start` on lie within `shape`.
pub(crate) fn check_range(shape: &[usize], start: &[Dim], size: &[Dim]) -> Checked {
    ensure!(START, start.iter().all(|&start| start >= 0), "start is {start:?}");
    ensure!(SIZE, size.iter().all(|&size| size > 0), "size is {size:?}");
    let within = (0..shape.len()).all(|i| start[i] + size[i] <= shape[i] as Dim);
    ensure!(WITHIN, within, "start {start:?} and size {size:?} reach outside shape {shape:?}");
    Ok(())
}

fn check(node: &Operands) -> Inferred {
    let (start, size) = (entries(node, 1, "start", 1)?, entries(node, 2, "size", 1)?);
    check_range(node.shape(0)?, &start, &size)?;
    let splits_block =
        node.dtype(0).block_values().is_some() && start[start.len() - 1] % BLOCK_SIZE as Dim != 0;
    ensure!(START_ON_BLOCK, !splits_block, "start {start:?} is inside a block of {BLOCK_SIZE}");
    Ok(vec![size])
}
