//! PAD.

use super::{INPUT, LAYOUT, ONE_PER_AXIS, TYPES, entries, part};
use crate::ops::prelude::*;
use crate::tensor::by_width;

const NOT_NEGATIVE: Rule = Rule::error_if("padding_not_negative");

pub(crate) static PAD: Operator = Operator {
    inputs: &[INPUT, shape_arg("padding"), arg("pad_const", "in_out_t").dims(&["1"]).constant()],
    // All but the block-scaled types, which have no scalar to pad with.
    types: TYPES.split_at(TYPES.len() - 1).0,
    rules: &[&[ONE_PER_AXIS, NOT_NEGATIVE]],
    check: |node| {
        let padding = entries(node, 1, "padding", 2)?;
        ensure!(NOT_NEGATIVE, padding.iter().all(|&pad| pad >= 0), "padding is {padding:?}");
        let axes = dims(node.shape(0)?).into_iter().zip(padding.chunks(2));
        Ok(vec![axes.map(|(size, pad)| pad[0] + size + pad[1]).collect()])
    },
    eval,
    copies: |node| {
        let (input, output) = (node.shape(0)?, node.output_shape(0)?);
        let fill = StridedCopy { input: 2, ..StridedCopy::filling(output, &vec![0; output.len()]) };
        let to = offset_of(node.entries(1)?.into_iter().step_by(2), &strides(output));
        Ok(vec![
            fill,
            StridedCopy { to, ..StridedCopy::new(input, &strides(input), &strides(output)) },
        ])
    },
    ..LAYOUT
};

fn eval(call: &mut Call) -> Evaluated {
    let (input, padding, pad_const) = (call.value(0)?, call.entries(1)?, call.value(2)?);
    let (dtype, shape) = (input.dtype(), call.output_shape(0)?);
    Ok(vec![by_width!(dtype, T => Tensor::assembled::<T>(dtype, shape, |mut output| {
        output.fill(pad_const.elements()[0]);
        output
            .slice_each_axis_mut(|axis| part(padding[2 * axis.axis.0], input.shape()[axis.axis.0]))
            .assign(&input.array());
    }))])
}
