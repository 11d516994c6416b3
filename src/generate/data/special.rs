//! SPECIAL: zeros, infinities, NaNs and the ends of a type's range, in a cycle.

use serde::Deserialize;

use super::special_values::{self, SpecialSet, Value};
use super::twister::Twister;
use super::{Operand, narrow};
use crate::error::{Error, Quoted, Result};
use crate::numeric::FloatFormat;
use crate::tensor::{DType, Tensor, element_count};

/// A descriptor's `special_info`.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub(crate) struct Special {
    /// Where in the list to start; for the `First…` sets, the offset of that one element.
    /// Only the low 8 bits count.
    pub start_idx: u64,
    pub rng_seed: u64,
    pub special_test_set: SpecialSet,
}

impl Special {
    /// The values and the scales of a block-scaled tensor are two operands to this generator.
    pub fn tensor(&self, operand: &Operand) -> Result<Tensor> {
        if operand.dtype.block_values().is_some() {
            return Err(operand.unsupported_type("SPECIAL"));
        }
        let mut sequence = self.sequence(operand)?;
        let mut next = || sequence.next().unwrap_or(Value::Scalar(0.0));
        let rng = &mut Twister::new(self.rng_seed);
        match operand.dtype.float_format() {
            Some(format) => {
                let tensor = operand.floats(|| float(next(), format, rng) as f32)?;
                Ok(with_odd_nans(tensor, format))
            }
            None => Ok(operand.ints(|| int(next(), operand, rng))),
        }
    }

    fn sequence(&self, operand: &Operand) -> Result<impl Iterator<Item = Value> + use<>> {
        let Operand { op, position, dtype, shape, .. } = *operand;
        let set = self.special_test_set;
        let start = usize::from(self.start_idx as u8) % element_count(shape).max(1);
        let (once, cycle) = match special_values::first_then(set) {
            Some((first, then)) if !dtype.is_float() => (Some(first), vec![then]),
            _ => (None, special_values::cycle(set, operand)),
        };
        if cycle.is_empty() {
            return Err(Error::Input(format!(
                "the set {set:?} has no {dtype} values for input {position} of {}",
                Quoted(op)
            )));
        }
        let values = cycle.into_iter().cycle().skip(start).enumerate();
        Ok(values.map(move |(i, value)| once.filter(|_| i == start).unwrap_or(value)))
    }
}

/// Arm's NaN is the canonical one with its last bit set, in the formats narrower than fp32.
fn with_odd_nans(tensor: Tensor, format: &FloatFormat) -> Tensor {
    let dtype = tensor.dtype();
    let shape = tensor.shape();
    let nan = format.encode(f64::NAN);
    match dtype {
        DType::Fp16 | DType::Bf16 => {
            let codes = tensor.elements::<u16>().iter().map(|&c| c | u16::from(c == nan as u16));
            Tensor::from_vec(dtype, shape, codes.collect())
        }
        DType::Fp8E5M2 => {
            let codes = tensor.bytes().iter().map(|&c| c | u8::from(c == nan as u8));
            Tensor::from_vec(dtype, shape, codes.collect())
        }
        _ => tensor,
    }
}

fn float(value: Value, format: &FloatFormat, rng: &mut Twister<32>) -> f64 {
    let is_fp8 = [FloatFormat::FP8E4M3, FloatFormat::FP8E5M2].contains(format);
    let max = format.normal_max;
    let mut even = |low: f64| (narrow(format, rng.real(low, 8.0)).round() / 2.0).round() * 2.0;
    let exact = match value {
        Value::Scalar(x) => x,
        Value::Max => max,
        Value::Lowest => -max,
        Value::NormalMin => format.normal_min(),
        // Only fp8 must keep subnormal inputs.
        Value::SubnormalMin if is_fp8 => format.ulp(0.0),
        Value::Infinity if format.has_infinity() => f64::INFINITY,
        Value::SubnormalMin | Value::Infinity => 0.0,
        Value::NaN if format.has_nan() => f64::NAN,
        Value::NaN => max,
        Value::UlpOfMax => format.ulp(max),
        Value::Twice(limit) if 2.0 * limit <= max => 2.0 * narrow(format, limit),
        Value::Twice(_) => max,
        Value::Minus(value) => -float(*value, format, rng),
        Value::SmallOdd => even(1.0) + 1.0,
        Value::SmallEven => even(2.0),
        Value::Between(low, high) => {
            let (low, high) = (float(*low, format, rng), float(*high, format, rng));
            rng.real(low, high - low)
        }
        // These are in the lists for integers only.
        Value::MaxShift | Value::Within(_) => 0.0,
    };
    narrow(format, exact)
}

fn int(value: Value, operand: &Operand, rng: &mut Twister<32>) -> i64 {
    let (lowest, max) = operand.int_limits();
    match value {
        Value::Scalar(x) => x as i64,
        Value::Max => max,
        Value::Lowest => lowest,
        Value::MaxShift => operand.dtype.width() as i64 * 8 - 1,
        Value::Minus(value @ Value::Between(..)) => int(*value, operand, rng).wrapping_neg(),
        Value::Minus(value) => (-int(*value, operand, rng)).max(lowest),
        Value::Between(low, high) => {
            let (low, high) = (int(*low, operand, rng), int(*high, operand, rng));
            rng.integer(low, high)
        }
        Value::Within(limit) => {
            let limit = int(*limit, operand, rng);
            let is_signed = lowest < 0 || operand.dtype == DType::Bool;
            // Arm negates in fp32, which turns the larger maxima into the lowest values.
            rng.integer(if is_signed { -(limit as f32) as i64 } else { 0 }, limit)
        }
        // The rest are in the lists for floats only.
        _ => 0,
    }
}
