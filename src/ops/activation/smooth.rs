//! ERF, SIGMOID and TANH.

use crate::ops::elementwise::{UNARY, exp_err_base, map, map_rounded};
use crate::ops::prelude::*;

const SMOOTH: Operator = Operator {
    kind: Kind::Elementwise(Elementwise::Activation),
    inputs: &[arg("input", "in_out_t")],
    types: &[FLOATS],
    ..UNARY
};

pub(crate) static ERF: Operator = Operator {
    eval: |call| map_rounded(call, pxfm::f_erff, pxfm::f_erf),
    accuracy: |_| Ok(Accuracy::Ulp(5.0)),
    ..SMOOTH
};

pub(crate) static SIGMOID: Operator = Operator {
    eval: |call| map_rounded(call, sigmoid_f32, sigmoid_f64),
    accuracy: |_| Ok(Accuracy::AbsError(AbsError::DEFAULT)),
    bounds: Some(|call| map(call, |[x]: [f64; 1]| 2.0 * (1.0 + x.abs()))),
    ..SMOOTH
};

/// pxfm gives zero from -102 down, though the last subnormals last until -104. So far out, the
/// function is `exp` to far more places than fp32 has.
pub(crate) fn sigmoid_f32(x: f32) -> f32 {
    if x < -100.0 { pxfm::f_expf(x) } else { pxfm::f_logisticf(x) }
}

/// pxfm gives 1 from -745.13 down, where the function underflows.
pub(crate) fn sigmoid_f64(x: f64) -> f64 {
    if x < -700.0 { pxfm::f_exp(x) } else { pxfm::f_logistic(x) }
}

pub(crate) static TANH: Operator = Operator {
    eval: |call| map_rounded(call, pxfm::f_tanhf, pxfm::f_tanh),
    accuracy: |node| {
        let base_bound = 4.0 * exp_err_base(node.dtype(0));
        Ok(Accuracy::AbsError(AbsError { base_bound, lower_bound: 0.5, ..AbsError::DEFAULT }))
    },
    bounds: Some(|call| map(call, |[x]: [f64; 1]| 4.0 * 2.0 * x.abs())),
    ..SMOOTH
};
