//! CONCAT.

use ndarray::Axis;

use super::{ANY_FLOAT, INPUT, LAYOUT, part};
use crate::ops::prelude::*;
use crate::ops::shared::{AXIS, axis};
use crate::tensor::by_width;

pub(crate) const NOT_EMPTY: Rule = Rule::error_if("list_not_empty");
const SAME_RANK: Rule = Rule::error_if("same_rank");
const SAME_OTHER_DIMS: Rule = Rule::error_if("same_other_dimensions");

pub(crate) static CONCAT: Operator = Operator {
    inputs: &[Argument { is_list: true, ..INPUT }],
    types: &[
        row(&[BOOL], PRO_ANY),
        row(&[I8 | I32], PRO_INT),
        row(&[I16], EXT_INT16),
        ANY_FLOAT,
        INT64,
        draft(&[BS32], PRO_FP),
    ],
    rules: &[&[NOT_EMPTY, AXIS, SAME_RANK, SAME_OTHER_DIMS]],
    check,
    eval,
    copies,
    ..LAYOUT
};

fn check(node: &Operands) -> Inferred {
    ensure!(NOT_EMPTY, !node.inputs.is_empty(), "there is nothing to join");
    let (axis, first) = (axis(node)?, node.shape(0)?);
    let mut joined = dims(first);
    for input in 1..node.inputs.len() {
        let shape = node.shape(input)?;
        ensure!(
            SAME_RANK,
            shape.len() == first.len(),
            "shapes {first:?} and {shape:?} differ in rank"
        );
        let same = (0..shape.len()).all(|i| i == axis || shape[i] == first[i]);
        ensure!(SAME_OTHER_DIMS, same, "shapes {first:?} and {shape:?} differ outside axis {axis}");
        joined[axis] += shape[axis] as Dim;
    }
    Ok(vec![joined])
}

fn eval(call: &mut Call) -> Evaluated {
    let (dtype, shape, axis) = (call.output_type(0), call.output_shape(0)?, axis(call)?);
    let inputs: Vec<_> = (0..call.inputs.len()).map(|i| call.value(i)).collect::<Checked<_>>()?;
    Ok(vec![by_width!(dtype, T => Tensor::assembled::<T>(dtype, shape, |mut output| {
        let mut start = 0;
        for input in inputs {
            let size = input.shape()[axis];
            output.slice_axis_mut(Axis(axis), part(start, size)).assign(&input.array());
            start += size as Dim;
        }
    }))])
}

fn copies(node: &Operands) -> Checked<Vec<StridedCopy>> {
    let (axis, target) = (axis(node)?, strides(node.output_shape(0)?));
    let (mut copies, mut to) = (Vec::new(), 0);
    for input in 0..node.inputs.len() {
        let shape = node.shape(input)?;
        copies.push(StridedCopy { input, to, ..StridedCopy::new(shape, &strides(shape), &target) });
        to += shape[axis] * target[axis] as usize;
    }
    Ok(copies)
}
