//! Operands that an implementation may have held more precisely than it wrote them.
//!
//! The specification's rule for sequences of operators lets one hand a more precise value to the
//! next, as a fused multiply-add does, or an fp16 kernel that works in fp32. What was written then
//! tells only that the operand was some value that rounds to it.

use super::case::{Case, Claim, Expected};
use crate::error::{Error, Result};
use crate::exec::Options;
use crate::numeric::FloatFormat;
use crate::tensor::{DType, Tensor};

impl Case {
    /// For each element, of all the precise results that such operands can give, the nearest to
    /// the claimed one. Within half an ulp the operators are monotonic, so the ends of the
    /// operands' ranges give those of the result's.
    pub(super) fn nearest_expected(
        &self,
        claims: &[Claim],
        written: &Expected,
        options: &Options,
    ) -> Result<Expected> {
        let mut corners = Vec::new();
        for corner in 0..1 << self.unrounded.len() {
            let mut case = self.clone();
            for (bit, &position) in self.unrounded.iter().enumerate() {
                case.inputs[position] =
                    end_of_range(&self.inputs[position], corner >> bit & 1 == 1);
            }
            match case.expected(claims, options) {
                Err(Error::Fault(_)) => {}
                expected => corners.push(expected?),
            }
        }
        let mut nearest = written.clone();
        for &Claim { output, actual, .. } in claims {
            let reached = corners.iter().map(|corner| &corner.references[output]);
            if actual.dtype().is_float() {
                let (least, most) = span(&written.references[output], reached);
                let clamp = |((x, least), most): ((f64, f64), f64)| match x {
                    _ if least.is_nan() => least,
                    x => x.max(least).min(most),
                };
                let values = actual.to_vec().into_iter().zip(least).zip(most).map(clamp);
                nearest.references[output] =
                    Tensor::from_vec(DType::Fp64, actual.shape(), values.collect());
            } else {
                let mut values: Vec<i64> = actual.to_vec();
                let all: Vec<Vec<i64>> =
                    reached.chain([&written.references[output]]).map(Tensor::to_vec).collect();
                for (i, value) in values.iter_mut().enumerate() {
                    let (least, most) =
                        all.iter().fold((i64::MAX, i64::MIN), |(least, most), x| {
                            (least.min(x[i]), most.max(x[i]))
                        });
                    *value = (*value).clamp(least, most);
                }
                nearest.references[output] =
                    Tensor::narrowed(actual.dtype(), actual.shape(), &values);
            }
            if let Some(bounds) = &mut nearest.bounds[output] {
                let (_, most) =
                    span(bounds, corners.iter().flat_map(|corner| &corner.bounds[output]));
                *bounds = Tensor::from_vec(DType::Fp64, bounds.shape(), most);
            }
        }
        Ok(nearest)
    }
}

/// The least and the greatest of each element. A NaN counts only where all have one.
fn span<'a>(first: &Tensor, others: impl Iterator<Item = &'a Tensor>) -> (Vec<f64>, Vec<f64>) {
    let (mut least, mut most) = (first.to_vec::<f64>(), first.to_vec::<f64>());
    for other in others {
        for ((least, most), x) in least.iter_mut().zip(&mut most).zip(other.to_vec::<f64>()) {
            (*least, *most) = (least.min(x), most.max(x));
        }
    }
    (least, most)
}

/// The values that round to these and lie furthest from zero, or nearest to it.
fn end_of_range(tensor: &Tensor, is_outer: bool) -> Tensor {
    let format = tensor.dtype().float_format().expect("only floats are rounded");
    let values = tensor.to_vec().into_iter().map(|x: f64| {
        let magnitude = if is_outer { outer(format, x.abs()) } else { inner(format, x.abs()) };
        magnitude.copysign(x)
    });
    Tensor::from_vec(DType::Fp64, tensor.shape(), values.collect())
}

fn outer(format: &FloatFormat, magnitude: f64) -> f64 {
    if !magnitude.is_finite() {
        return magnitude;
    }
    let tie = magnitude + format.ulp(magnitude) / 2.0;
    if is_even(format, magnitude) { tie } else { tie.next_down() }
}

fn inner(format: &FloatFormat, magnitude: f64) -> f64 {
    match magnitude {
        f64::INFINITY => outer(format, format.normal_max).next_up(),
        _ if magnitude > 0.0 => {
            // Below a power of two, the values lie twice as close.
            let tie = magnitude - format.ulp(magnitude.next_down()) / 2.0;
            if is_even(format, magnitude) { tie } else { tie.next_up() }
        }
        _ => magnitude,
    }
}

/// Whether ties round to this value.
fn is_even(format: &FloatFormat, magnitude: f64) -> bool {
    magnitude / format.ulp(magnitude) % 2.0 == 0.0
}
