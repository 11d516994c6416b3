//! CONV2D_BLOCK_SCALED: a convolution that sums each block, scales it, and sums the blocks.

use super::conv::{BIAS_SIZE, CONVOLUTION, Convolution};
use super::dot_product::Source;
use super::window::{CONVOLUTION_RULES, Window};
use crate::ops::prelude::*;
use crate::ops::shared::{SCALED_RULES, check_scales};

pub(crate) static CONV2D_BLOCK_SCALED: Operator = Operator {
    kind: Kind::Convolution(Filter::BlockScaled),
    inputs: &[
        arg("input_data", "in_t").dims(&["N", "IH", "IW", "IC"]),
        arg("input_scale", "scale_t").min_rank(1),
        arg("weight_data", "weight_t").dims(&["OC", "KH", "KW", "IC"]),
        arg("weight_scale", "scale_t").min_rank(1),
        arg("bias", "out_t").dims(&["BC"]),
        shape_arg("pad").dims(&["4"]),
        shape_arg("stride").dims(&["2"]),
        shape_arg("dilation").dims(&["2"]),
    ],
    type_names: &["in_t", "scale_t", "weight_t", "out_t"],
    types: &[
        draft(&[FP4E2M1, UE8M0, FP4E2M1, FP32], EXT_MXFP_CONV),
        draft(&[FP6E2M3, UE8M0, FP6E2M3, FP32], EXT_MXFP_CONV),
        draft(&[FP6E3M2, UE8M0, FP6E3M2, FP32], EXT_MXFP_CONV),
        draft(&[FP8E4M3, UE8M0, FP8E4M3, FP32], EXT_MXFP_CONV),
        draft(&[FP8E5M2, UE8M0, FP8E5M2, FP32], EXT_MXFP_CONV),
    ],
    rules: &[SCALED_RULES, CONVOLUTION_RULES, &[BIAS_SIZE]],
    check: |node| {
        check_scales(node, 0)?;
        check_scales(node, 2)?;
        Convolution::block_scaled(node)?.check(node)
    },
    require: |node| Convolution::block_scaled(node)?.window.require_level(node.level),
    eval: |call| Convolution::block_scaled(call)?.eval(call),
    accuracy: |node| Ok(Convolution::block_scaled(node)?.accuracy()),
    bounds: Some(|call| Convolution::block_scaled(call)?.eval(call)),
    ..CONVOLUTION
};

impl Convolution {
    pub fn block_scaled(node: &Operands) -> Checked<Self> {
        let weight = node.shape(2)?;
        Ok(Self {
            input: Source::Scaled { values: 0 },
            weight: Source::Scaled { values: 2 },
            bias: 4,
            acc_type: node.outputs[0].dtype,
            local_bound: true,
            ..Self::new(node, Window::of_convolution(node, &weight[1..3])?, weight[0])?
        })
    }
}
