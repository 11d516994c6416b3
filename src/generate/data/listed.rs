//! FIXED_DATA and FULL_RANGE: the generators that draw nothing at random.

use serde::Deserialize;

use super::Operand;
use crate::error::{Error, Result};
use crate::tensor::{DType, Tensor, element_count};

/// A descriptor's `fixed_data_info`: every element, or one value for all.
#[derive(Clone, Debug, Deserialize, PartialEq)]
pub(crate) struct FixedData {
    pub data: Vec<f64>,
}

impl FixedData {
    pub fn tensor(&self, operand: &Operand) -> Result<Tensor> {
        let given = self.data.len();
        let shape = operand.shape;
        if given != 1 && given != element_count(shape) {
            return Err(Error::Input(format!("{given} values do not fill the shape {shape:?}")));
        }
        let mut values = self.data.iter().copied().cycle();
        let mut next = || values.next().unwrap_or_default();
        if operand.dtype.is_float() {
            operand.floats(|| next() as f32)
        } else {
            Ok(operand.ints(|| next().round() as i64))
        }
    }
}

/// A descriptor's `full_range_info`: the type's bit patterns in order, over and over.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub(crate) struct FullRange {
    pub start_val: u32,
}

impl FullRange {
    pub fn tensor(&self, operand: &Operand) -> Result<Tensor> {
        let Operand { dtype, shape, .. } = *operand;
        let codes = (0..=u16::MAX).cycle().skip(usize::from(self.start_val as u16));
        let codes = codes.take(element_count(shape));
        match (dtype, dtype.float_format()) {
            (DType::Int8, _) => {
                Ok(Tensor::from_vec(dtype, shape, codes.map(|c| c as u8).collect()))
            }
            (DType::Int16, _) => Ok(Tensor::from_vec(dtype, shape, codes.collect())),
            (DType::Fp16 | DType::Bf16, Some(format)) => {
                // An implementation may flush subnormal inputs, so +0 takes their place.
                let subnormal = |code: u16| (1..1 << format.frac_bits).contains(&(code & 0x7fff));
                let codes = codes.map(|code| if subnormal(code) { 0 } else { code });
                Ok(Tensor::from_vec(dtype, shape, codes.collect()))
            }
            _ => Err(operand.unsupported_type("FULL_RANGE")),
        }
    }
}
