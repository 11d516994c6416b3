//! CEIL, FLOOR, RECIPROCAL and RSQRT.

use crate::ops::elementwise::{UNARY, map};
use crate::ops::prelude::*;

const ROUNDING: Operator =
    Operator { types: &[FLOATS], accuracy: |_| Ok(Accuracy::Ulp(0.5)), ..UNARY };

pub(crate) static CEIL: Operator =
    Operator { eval: |call| map(call, |[x]: [f64; 1]| x.ceil()), ..ROUNDING };

pub(crate) static FLOOR: Operator =
    Operator { eval: |call| map(call, |[x]: [f64; 1]| x.floor()), ..ROUNDING };

pub(crate) static RECIPROCAL: Operator = Operator {
    types: &[FLOATS],
    eval: |call| map(call, |[x]: [f64; 1]| 1.0 / x),
    accuracy: |_| Ok(Accuracy::Ulp(1.0)),
    ..UNARY
};

pub(crate) static RSQRT: Operator = Operator {
    types: &[FLOATS],
    // Like Arm's model, the 16-bit types work in fp32 and are narrowed once.
    eval: |call| {
        let format = call.mode.format(DType::Fp32);
        map(call, |[x]: [f64; 1]| format.round(1.0 / format.round(x.sqrt())))
    },
    accuracy: |_| Ok(Accuracy::Ulp(2.0)),
    ..UNARY
};
