//! What the integers of a quantised tensor stand for.
//!
//! TOSA itself knows only ratios of scales. The scales come from what surrounds a graph: an
//! ExecuTorch program, or the `!quant.uniform` types of MLIR text.

use super::{DType, Tensor};

/// A code stands for `(code - zero_point) * scale`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quantization {
    /// The real value of one step.
    pub scale: f64,
    /// The code of zero.
    pub zero_point: i64,
    /// The least and the greatest code, which may be fewer than the type has.
    pub codes: (i64, i64),
}

impl Quantization {
    /// For all codes of the integer type `dtype`. `None` if the numbers make no sense for it.
    pub fn new(dtype: DType, scale: f64, zero_point: i64) -> Option<Self> {
        Self { scale, zero_point, codes: dtype.int_range().into_inner() }.checked(dtype)
    }

    pub(crate) fn checked(self, dtype: DType) -> Option<Self> {
        let (range, (least, greatest)) = (dtype.int_range(), self.codes);
        let fits = [least, self.zero_point, greatest].iter().all(|code| range.contains(code));
        let is_integer = matches!(dtype, DType::Int4 | DType::Int8 | DType::Int16 | DType::Int32);
        let is_scale = self.scale > 0.0 && (self.scale as f32).is_normal();
        (is_integer && fits && least < greatest && is_scale).then_some(self)
    }

    /// The codes of type `dtype` for `floats`, computed in fp32 as PyTorch does. A NaN becomes 0.
    pub fn quantize(self, floats: &Tensor, dtype: DType) -> Tensor {
        let (inverse, (least, greatest)) = (1.0 / self.scale as f32, self.codes);
        floats.mapped(dtype, |value| {
            let steps = (value as f32 * inverse).round_ties_even() as i64;
            steps.saturating_add(self.zero_point).clamp(least, greatest) as f64
        })
    }
}
