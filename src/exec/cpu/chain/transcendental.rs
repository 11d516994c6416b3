//! Correctly rounded fp32 functions, a vector at a time.
//!
//! Each is estimated in fp64, to well within [`TOLERANCE`]. If both ends of that interval round to
//! the same fp32, that is the correctly rounded result. Otherwise (about once in 50,000, and for
//! NaNs) the scalar function that `eval` uses is called.

use std::f64::consts::{LN_2, LOG2_E};

use bytemuck::{cast_slice, cast_slice_mut};

use super::operation::{Operation, checked};
use crate::exec::cpu::simd::Isa;
use crate::numeric::exp2;

/// The relative error that an estimate is assumed to have. The real ones are below 2^-43.
const TOLERANCE: f64 = exp2(-40);

/// The pass that rounds `estimate`, and falls back on `exact`.
pub(super) fn rounded(
    isa: Isa,
    estimate: impl Fn(f64) -> f64 + Send + Sync + 'static,
    exact: fn(f32) -> f32,
) -> Operation {
    let quick = checked(
        isa,
        #[inline(always)]
        move |x: f32, _| {
            let y = estimate(x.into());
            let (low, high) = ((y * (1.0 - TOLERANCE)) as f32, (y * (1.0 + TOLERANCE)) as f32);
            (if low == high { low } else { f32::NAN }, low != high)
        },
    );
    Box::new(move |tile, operands, to| {
        if !quick(tile, operands, to) {
            let results = cast_slice_mut::<_, f32>(to)[..tile.lanes()].iter_mut();
            let doubtful = results.zip(cast_slice(operands[0])).filter(|(y, _)| y.is_nan());
            doubtful.for_each(|(y, &x)| *y = exact(x));
        }
        true
    })
}

/// Sums the even and the odd terms separately, which halves the chain of dependent steps.
#[inline(always)]
fn polynomial<const N: usize>(pairs: &[[f64; 2]; N], x: f64) -> f64 {
    let (square, [mut even, mut odd]) = (x * x, pairs[N - 1]);
    for i in (0..N - 1).rev() {
        (even, odd) = (even * square + pairs[i][0], odd * square + pairs[i][1]);
    }
    even + odd * x
}

/// `x` within `-limit..=limit`. A NaN stays one.
#[inline(always)]
fn limited(x: f64, limit: f64) -> f64 {
    let x = if x < -limit { -limit } else { x };
    if x > limit { limit } else { x }
}

/// `(scale, rest)` with `e^x = scale * (1 + rest)`. Past ±128, no fp32 result changes any more.
#[inline(always)]
fn split_exp(x: f64) -> (f64, f64) {
    /// Adding this leaves the nearest integer in the low bits.
    const SHIFTER: f64 = 1.5 * exp2(52);
    /// The Taylor series of `(e^r - 1) / r`.
    const SERIES: [[f64; 2]; 6] = [
        [1.0, 1.0 / 2.0],
        [1.0 / 6.0, 1.0 / 24.0],
        [1.0 / 120.0, 1.0 / 720.0],
        [1.0 / 5040.0, 1.0 / 40320.0],
        [1.0 / 362_880.0, 1.0 / 3_628_800.0],
        [1.0 / 39_916_800.0, 1.0 / 479_001_600.0],
    ];
    let x = limited(x, 128.0);
    let shifted = x * LOG2_E + SHIFTER;
    let r = x - (shifted - SHIFTER) * LN_2;
    (f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52), r * polynomial(&SERIES, r))
}

#[inline(always)]
pub(super) fn exp(x: f64) -> f64 {
    let (scale, rest) = split_exp(x);
    scale * (1.0 + rest)
}

#[inline(always)]
pub(super) fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + exp(-x))
}

#[inline(always)]
pub(super) fn tanh(x: f64) -> f64 {
    let (scale, rest) = split_exp(2.0 * x.abs());
    let exp_minus_one = scale * rest + (scale - 1.0);
    (exp_minus_one / (exp_minus_one + 2.0)).copysign(x)
}

#[inline(always)]
pub(super) fn erf(x: f64) -> f64 {
    /// Interpolates `erf(x) / x` at the 24 Chebyshev nodes of `x * x / 8 - 1`.
    const QUOTIENT: [[f64; 2]; 12] = [
        [0.3535309956433878, -0.17657623330136532],
        [0.13167511689964084, -0.10771044253014905],
        [0.09020899387698399, -0.07472786567162942],
        [0.059886909359934994, -0.04576511177349191],
        [0.03306059062184811, -0.022473555537373086],
        [0.014349836806032582, -0.00860629367904577],
        [0.0048527008914917595, -0.002577962875421378],
        [0.0012946046887796594, -0.0006135610536966054],
        [0.00027244442325580383, -0.0001167599543563377],
        [5.0995742764843516e-05, -1.947461422210748e-05],
        [4.867587784831906e-06, -1.847708223365211e-06],
        [1.5250786751581259e-06, -4.7677593373708635e-07],
    ];
    // erf(4) rounds to 1 already.
    let x = limited(x, 4.0);
    x * polynomial(&QUOTIENT, x * x * 0.125 - 1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn estimates_are_well_within_the_tolerance() {
        type Function = fn(f64) -> f64;
        let functions: [(Function, Function, f64); 4] = [
            (exp, pxfm::f_exp, 128.0),
            (sigmoid, pxfm::f_logistic, 128.0),
            (tanh, pxfm::f_tanh, 128.0),
            (erf, pxfm::f_erf, 4.0),
        ];
        for (estimate, exact, limit) in functions {
            let spread = (-20_000..=20_000).map(|i| f64::from(i) * limit / 20_000.0);
            for x in spread.chain((-149..0).map(|n| 1.3 * exp2(n))) {
                assert!((estimate(x) - exact(x)).abs() <= exact(x).abs() * TOLERANCE / 8.0, "{x}");
            }
        }
    }
}
