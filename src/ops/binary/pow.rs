//! POW.

use crate::ops::elementwise::{BINARY, BROADCAST_RULES, exp_err_base, map, try_map};
use crate::ops::prelude::*;

const NOT_NAN: Rule = Rule::require("operands_not_nan");
const FINITE: Rule = Rule::require("operands_finite");
const BASE_NOT_NEGATIVE: Rule = Rule::require("base_not_negative");
const ZERO_BASE: Rule = Rule::require("zero_base_positive_exponent");

pub(crate) static POW: Operator = Operator {
    types: &[FLOATS],
    rules: &[BROADCAST_RULES, &[NOT_NAN, FINITE, BASE_NOT_NEGATIVE, ZERO_BASE]],
    eval,
    accuracy: |_| Ok(Accuracy::Precomputed),
    bounds: Some(bounds),
    ..BINARY
};

fn eval(call: &mut Call) -> Evaluated {
    let single = call.output_type(0) == DType::Fp32;
    try_map(call, |[x, y]: [f64; 2]| {
        ensure!(NOT_NAN, !x.is_nan() && !y.is_nan(), "{x} ^ {y} has a NaN");
        ensure!(FINITE, x.is_finite() && y.is_finite(), "{x} ^ {y} has an infinity");
        ensure!(BASE_NOT_NEGATIVE, x >= 0.0, "{x} ^ {y} has a negative base");
        ensure!(ZERO_BASE, x > 0.0 || y > 0.0, "{x} ^ {y} is undefined");
        Ok(if single { pxfm::f_powf(x as f32, y as f32).into() } else { pxfm::f_pow(x, y) })
    })
}

/// The error of computing `exp(y * log(x))`, with each step as inexact as it may be.
fn bounds(call: &mut Call) -> Evaluated {
    let (format, err_base) = (Mode::Native.format(call.dtype(0)), exp_err_base(call.dtype(0)));
    map(call, |[x, y]: [f64; 2]| {
        if x == 0.0 || y == 0.0 {
            return 0.0;
        }
        let (result, exponent) = (pxfm::f_pow(x, y), y * pxfm::f_log(x));
        let mul_err = format.abs_error_bound(exponent, 5.5, (0.55 * y).abs(), 1.0);
        let exp_value = err_base + 2.0 * (exponent + mul_err).abs();
        result * pxfm::f_expm1(mul_err) + format.abs_error_bound(result, exp_value, 0.0, 1.0)
    })
}
