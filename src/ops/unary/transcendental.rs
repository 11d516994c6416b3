//! COS, EXP, LOG and SIN.

use std::f64::consts::PI;

use crate::ops::elementwise::{UNARY, exp_err_base, map, map_rounded};
use crate::ops::prelude::*;

/// The error of sine and cosine grows with the angle, and may reach half of the fraction's bits.
const PERIODIC: AbsError =
    AbsError { bound_as_magnitude: true, normal_divisor: 2.0, ..AbsError::DEFAULT };

pub(crate) static COS: Operator = Operator {
    types: &[FLOATS],
    eval: |call| map_rounded(call, pxfm::f_cosf, pxfm::f_cos),
    accuracy: |_| Ok(Accuracy::AbsError(AbsError { base_bound: 1.0, ..PERIODIC })),
    bounds: Some(|call| map(call, |[x]: [f64; 1]| 1.0 + x.abs())),
    ..UNARY
};

pub(crate) static SIN: Operator = Operator {
    types: &[FLOATS],
    eval: |call| map_rounded(call, pxfm::f_sinf, pxfm::f_sin),
    accuracy: |node| {
        let max_compare = PI * Mode::Native.format(node.dtype(0)).normal_min();
        Ok(Accuracy::AbsError(AbsError { base_bound: 2.0, max_compare, ..PERIODIC }))
    },
    bounds: Some(|call| map(call, |[x]: [f64; 1]| x)),
    ..UNARY
};

pub(crate) static EXP: Operator = Operator {
    types: &[FLOATS],
    eval: |call| map_rounded(call, pxfm::f_expf, pxfm::f_exp),
    accuracy: |node| {
        let base_bound = exp_err_base(node.dtype(0));
        Ok(Accuracy::AbsError(AbsError { base_bound, ..AbsError::DEFAULT }))
    },
    bounds: Some(|call| map(call, |[x]: [f64; 1]| 2.0 * x.abs())),
    ..UNARY
};

pub(crate) static LOG: Operator = Operator {
    types: &[FLOATS],
    eval: |call| map_rounded(call, pxfm::f_logf, pxfm::f_log),
    accuracy: |_| Ok(Accuracy::AbsError(AbsError { lower_bound: 0.5, ..AbsError::DEFAULT })),
    bounds: Some(|call| map(call, |[_]: [f64; 1]| 5.0)),
    ..UNARY
};
