//! CAST_TO_BLOCK_SCALED and CAST_FROM_BLOCK_SCALED, whose scales are a tensor of their own.

use crate::ops::elementwise::try_map_at;
use crate::ops::prelude::*;
use crate::ops::shared::{
    BLOCK_SIZE_VALID, SCALED_RULES, check_block_size, check_scales, scale_shape,
};
use crate::ops::signature::WHOLE_BLOCKS;
use crate::tensor::BLOCK_SIZE;

const INPUT_DATA: Argument = arg("input_data", "in_t").min_rank(1);

pub(crate) static CAST_TO_BLOCK_SCALED: Operator = Operator {
    kind: Kind::ToBlocks,
    inputs: &[INPUT_DATA],
    outputs: &[arg("output_data", "out_t"), arg("output_scale", "scale_t")],
    type_names: &["in_t", "scale_t", "out_t"],
    types: &[draft(&[BF16 | FP32, UE8M0, MX], PRO_FP)],
    rules: &[&[BLOCK_SIZE_VALID, WHOLE_BLOCKS]],
    check: |node| {
        check_block_size(node, BLOCK_SIZE)?;
        Ok(vec![dims(node.shape(0)?), scale_shape(node.shape(0)?)?])
    },
    eval: |call| Ok(to_blocks(call, call.outputs[0].dtype)?.into()),
    accuracy: |_| Ok(Accuracy::ToBlock),
    ..Operator::DEFAULT
};

pub(crate) static CAST_FROM_BLOCK_SCALED: Operator = Operator {
    kind: Kind::Elementwise(Elementwise::FromBlocks),
    inputs: &[INPUT_DATA, arg("input_scale", "scale_t").min_rank(1)],
    outputs: &[arg("output_data", "out_t")],
    type_names: &["in_t", "scale_t", "out_t"],
    types: &[draft(&[MX, UE8M0, BF16 | FP32], PRO_FP)],
    rules: &[SCALED_RULES],
    check: |node| {
        check_scales(node, 0)?;
        Ok(vec![dims(node.shape(0)?)])
    },
    eval: |call| {
        let (scales, format) = (call.value(1)?.to_vec::<f64>(), call.mode.format(DType::Fp32));
        try_map_at(call, |i, [value]: [f64; 1]| Ok(format.round(value * scales[i / BLOCK_SIZE])))
    },
    accuracy: |_| Ok(Accuracy::FromBlock),
    bounds: Some(|call| scale_of_each(call, call.value(1)?)),
    ..Operator::DEFAULT
};

/// The first input as values of `value_type`, and their scales.
pub(super) fn to_blocks(call: &Call, value_type: DType) -> Checked<[Tensor; 2]> {
    let (values, scales) = call.value(0)?.split_into_blocks(value_type)?;
    Ok([
        values.converted(call.mode.dtype(value_type)),
        scales.converted(call.mode.dtype(DType::Fp8UE8M0)),
    ])
}

/// The bounds of a cast from blocks: for each element, the scale of its block.
pub(super) fn scale_of_each(call: &Call, scales: &Tensor) -> Evaluated {
    let scales = scales.to_vec::<f64>();
    try_map_at(call, |i, [_]: [f64; 1]| Ok(scales[i / BLOCK_SIZE]))
}
