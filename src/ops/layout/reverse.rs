//! REVERSE.

use ndarray::Axis;

use super::LAYOUT;
use crate::ops::prelude::*;
use crate::ops::shared::{AXIS, axis};
use crate::tensor::by_width;

pub(crate) static REVERSE: Operator = Operator {
    rules: &[&[AXIS]],
    check: |node| {
        axis(node)?;
        Ok(vec![dims(node.shape(0)?)])
    },
    eval: |call| {
        let (input, axis) = (call.value(0)?, Axis(axis(call)?));
        Ok(vec![by_width!(input.dtype(), T => {
            let mut view = input.array::<T>();
            view.invert_axis(axis);
            Tensor::from_view(input.dtype(), view)
        })])
    },
    copies: |node| {
        let (shape, axis) = (node.shape(0)?, axis(node)?);
        let mut source = strides(shape);
        let from = (shape[axis] - 1) * source[axis] as usize;
        source[axis] = -source[axis];
        Ok(vec![StridedCopy { from, ..StridedCopy::filling(shape, &source) }])
    },
    ..LAYOUT
};
