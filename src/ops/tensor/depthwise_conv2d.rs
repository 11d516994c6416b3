//! DEPTHWISE_CONV2D.

use super::conv::{CONVOLUTION, Convolution, TYPES, arguments};
use super::window::Window;
use crate::ops::prelude::*;

/// The rows of TOSA 1.0, and wider sums for fp8 in place of the draft's mixed precision.
const DEPTHWISE_TYPES: [TypeRow; 10] = {
    let mut rows = *TYPES.first_chunk().unwrap();
    rows[8] = draft(&[FP8E4M3, FP8E4M3, FP32, FP32], PRO_FP);
    rows[9] = draft(&[FP8E5M2, FP8E5M2, FP32, FP32], PRO_FP);
    rows
};

pub(crate) static DEPTHWISE_CONV2D: Operator = Operator {
    kind: Kind::Convolution(Filter::Depthwise),
    inputs: &arguments(&["N", "IH", "IW", "C"], &["KH", "KW", "C", "M"]),
    types: &DEPTHWISE_TYPES,
    check: |node| Convolution::depthwise(node)?.check(node),
    require: |node| Convolution::depthwise(node)?.window.require_level(node.level),
    eval: |call| Convolution::depthwise(call)?.eval(call),
    accuracy: |node| Ok(Convolution::depthwise(node)?.accuracy()),
    bounds: Some(|call| Convolution::depthwise(call)?.eval(call)),
    ..CONVOLUTION
};

impl Convolution {
    pub fn depthwise(node: &Operands) -> Checked<Self> {
        let weight = node.shape(1)?;
        let window = Window::of_convolution(node, &weight[..2])?;
        let output_channels = weight[2].saturating_mul(weight[3]);
        Ok(Self { is_depthwise: true, ..Self::new(node, window, output_channels)? })
    }
}
