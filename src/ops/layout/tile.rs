//! TILE.

use super::{INPUT, LAYOUT, ONE_PER_AXIS, entries};
use crate::ops::prelude::*;

pub(crate) static TILE: Operator = Operator {
    inputs: &[INPUT, shape_arg("multiples")],
    rules: &[&[ONE_PER_AXIS]],
    check: |node| {
        let axes = dims(node.shape(0)?).into_iter().zip(entries(node, 1, "multiples", 1)?);
        Ok(vec![axes.map(|(size, multiple)| size * multiple).collect()])
    },
    // A new axis of size 1 before each axis, broadcast to the multiple, repeats that axis whole.
    eval: |call| {
        let (input, shape) = (call.value(0)?, call.output_shape(0)?);
        let axes = input.shape().iter().zip(shape);
        let single: Vec<_> = axes.clone().flat_map(|(&size, _)| [1, size]).collect();
        let repeated: Vec<_> = axes.flat_map(|(&size, &tiled)| [tiled / size, size]).collect();
        Ok(vec![input.reshaped(&single).broadcast(&repeated).reshaped(shape)])
    },
    copies: |node| {
        let (input, output) = (node.shape(0)?, node.output_shape(0)?);
        let axes = input.iter().zip(output);
        let shape: Vec<_> = axes.flat_map(|(&size, &tiled)| [tiled / size, size]).collect();
        let source: Vec<_> = strides(input).into_iter().flat_map(|stride| [0, stride]).collect();
        Ok(vec![StridedCopy::filling(&shape, &source)])
    },
    ..LAYOUT
};
