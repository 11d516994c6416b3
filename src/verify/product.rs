//! The error of REDUCE_PRODUCT.

use super::allowed::{Allowed, unit_roundoff};
use crate::numeric::FloatFormat;

/// The specification's bound: the error of `n` roundings.
pub(super) fn rounding_error(format: &FloatFormat, n: f64, reference: f64) -> f64 {
    reference.abs().max(format.normal_min()) * (pxfm::f_pow(1.0 + unit_roundoff(format), n) - 1.0)
}

/// The rule of Arm's tools for the draft, where the factors may be taken in any order, so that a
/// partial product may be subnormal or overflow. `largest` is the product of the magnitudes above
/// 1, and an error of `least_error` is allowed in any case.
pub(super) fn in_any_order(
    format: &FloatFormat,
    n: f64,
    reference: f64,
    largest: f64,
    least_error: f64,
) -> Allowed {
    if reference.is_nan() {
        // Where no factor is a NaN, this one came from a zero and an infinity.
        return if largest.is_nan() {
            Allowed::only(reference)
        } else {
            Allowed::anything(reference)
        };
    }
    let roundoff = unit_roundoff(format);
    let may_overflow = largest * pxfm::f_pow(1.0 + roundoff, n - 1.0) > format.normal_max;
    // `max` turns the quotient of two infinities into zero.
    let smallest = (reference.abs() / largest).max(0.0) * pxfm::f_pow(1.0 - roundoff, n - 1.0);
    let half_step = roundoff * format.normal_min();
    let step_error = (half_step / smallest).clamp(roundoff, 0.5);
    let growth = pxfm::f_pow(1.0 + step_error, n) - 1.0;
    let error = if reference == 0.0 { 0.0 } else { reference.abs() * growth };

    let allowed = Allowed::within(format, reference, error.max(least_error));
    let (low, high) = if reference.is_sign_negative() {
        (allowed.low, allowed.high.min(f64::MAX))
    } else {
        (allowed.low.max(f64::MIN), allowed.high)
    };
    let nan = may_overflow && smallest <= half_step;
    Allowed { low, high, nan, infinity: may_overflow, ..allowed }
}
