//! Transcendental functions of fp32 values, estimated in fp64 without branches or tables.
//!
//! An estimate is NaN where it does not know the result. It may use fused multiply-adds, which `fma`
//! says the processor has: they change its last bits, but not the fp32 that it is rounded to.

use std::f64::consts::{FRAC_1_PI, FRAC_1_SQRT_2, LN_2, LOG2_E, PI};

use crate::numeric::exp2;

/// The relative error that an estimate is assumed to have. The real ones are below 2^-43.
pub(super) const TOLERANCE: f64 = exp2(-40);

/// Adding this rounds a value below 2^51 to the nearest integer, and leaves that in the low bits.
pub(super) const SHIFTER: f64 = 1.5 * exp2(52);

#[inline(always)]
fn mul_add(a: f64, b: f64, c: f64, fma: bool) -> f64 {
    if fma { a.mul_add(b, c) } else { a * b + c }
}

/// Sums the even and the odd terms separately, which halves the chain of dependent steps.
#[inline(always)]
fn polynomial<const N: usize>(pairs: &[[f64; 2]; N], x: f64, fma: bool) -> f64 {
    let (square, [mut even, mut odd]) = (x * x, pairs[N - 1]);
    for i in (0..N - 1).rev() {
        (even, odd) =
            (mul_add(even, square, pairs[i][0], fma), mul_add(odd, square, pairs[i][1], fma));
    }
    mul_add(odd, x, even, fma)
}

/// `x` within `-limit..=limit`. A NaN stays one.
#[inline(always)]
fn limited(x: f64, limit: f64) -> f64 {
    let x = if x < -limit { -limit } else { x };
    if x > limit { limit } else { x }
}

/// `(scale, rest)` with `e^x = scale * (1 + rest)`. Past ±128, no fp32 result changes any more.
#[inline(always)]
fn split_exp(x: f64, fma: bool) -> (f64, f64) {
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
    let shifted = mul_add(x, LOG2_E, SHIFTER, fma);
    let r = mul_add(shifted - SHIFTER, -LN_2, x, fma);
    (f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52), r * polynomial(&SERIES, r, fma))
}

#[inline(always)]
pub(super) fn exp(x: f64, fma: bool) -> f64 {
    let (scale, rest) = split_exp(x, fma);
    mul_add(scale, rest, scale, fma)
}

#[inline(always)]
pub(super) fn sigmoid(x: f64, fma: bool) -> f64 {
    1.0 / (1.0 + exp(-x, fma))
}

#[inline(always)]
pub(super) fn tanh(x: f64, fma: bool) -> f64 {
    let (scale, rest) = split_exp(2.0 * x.abs(), fma);
    let exp_minus_one = mul_add(scale, rest, scale - 1.0, fma);
    (exp_minus_one / (exp_minus_one + 2.0)).copysign(x)
}

#[inline(always)]
pub(super) fn erf(x: f64, fma: bool) -> f64 {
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
    x * polynomial(&QUOTIENT, x * x * 0.125 - 1.0, fma)
}

#[inline(always)]
pub(super) fn log(x: f64, fma: bool) -> f64 {
    /// The Taylor series of `atanh(s) / s`, in `s * s`.
    const SERIES: [[f64; 2]; 5] = [
        [1.0, 1.0 / 3.0],
        [1.0 / 5.0, 1.0 / 7.0],
        [1.0 / 9.0, 1.0 / 11.0],
        [1.0 / 13.0, 1.0 / 15.0],
        [1.0 / 17.0, 1.0 / 19.0],
    ];
    // x = 2^exponent * m, with m between the square roots of 1/2 and 2.
    let exponent = x.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) as i64 >> 52;
    let m = f64::from_bits(x.to_bits().wrapping_sub((exponent as u64) << 52));
    let s = (m - 1.0) / (m + 1.0);
    let y = f64::from(exponent as i32) * LN_2 + 2.0 * s * polynomial(&SERIES, s * s, fma);
    let otherwise = if x == 0.0 { f64::NEG_INFINITY } else { f64::NAN };
    if (x > 0.0) & (x < f64::INFINITY) { y } else { otherwise }
}

#[inline(always)]
pub(super) fn power(x: f64, y: f64, fma: bool) -> f64 {
    // The sign of a power of -0 depends on whether the exponent is odd.
    if x.is_sign_negative() { f64::NAN } else { exp(y * log(x, fma), fma) }
}

/// `sin(x + phase * π)`, for a phase of 0 or 1/2.
#[inline(always)]
fn sine(x: f64, phase: f64, fma: bool) -> f64 {
    /// π in three parts. The first two are so short that their multiples are exact.
    const HIGH: f64 = f64::from_bits(PI.to_bits() >> 24 << 24);
    const PARTS: [f64; 3] = [HIGH, PI - HIGH, 1.2246467991473532e-16];
    /// The Taylor series of `sin(r) / r`, in `r * r`.
    const SERIES: [[f64; 2]; 5] = [
        [1.0, -1.0 / 6.0],
        [1.0 / 120.0, -1.0 / 5040.0],
        [1.0 / 362_880.0, -1.0 / 39_916_800.0],
        [1.0 / 6_227_020_800.0, -1.0 / 1_307_674_368_000.0],
        [1.0 / 355_687_428_096_000.0, -1.0 / 121_645_100_408_832_000.0],
    ];
    let shifted = (x * FRAC_1_PI + phase) + SHIFTER;
    let half_turns = (shifted - SHIFTER) - phase;
    let r = x - half_turns * PARTS[0] - half_turns * PARTS[1] - half_turns * PARTS[2];
    let y =
        f64::from_bits((r * polynomial(&SERIES, r * r, fma)).to_bits() ^ shifted.to_bits() << 63);
    if x.abs() < exp2(22) { y } else { f64::NAN }
}

#[inline(always)]
pub(super) fn sin(x: f64, fma: bool) -> f64 {
    sine(x, 0.0, fma)
}

#[inline(always)]
pub(super) fn cos(x: f64, fma: bool) -> f64 {
    sine(x, 0.5, fma)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn estimates_are_well_within_the_tolerance() {
        type Function = fn(f64) -> f64;
        type Estimate = fn(f64, bool) -> f64;
        let functions: [(Estimate, Function, f64); 7] = [
            (exp, pxfm::f_exp, 128.0),
            (sigmoid, pxfm::f_logistic, 128.0),
            (tanh, pxfm::f_tanh, 128.0),
            (erf, pxfm::f_erf, 4.0),
            (sin, pxfm::f_sin, 4e6),
            (cos, pxfm::f_cos, 4e6),
            (|x, fma| log(x.abs() + 1e-45, fma), |x| pxfm::f_log(x.abs() + 1e-45), 4.0),
        ];
        for (estimate, exact, limit) in functions {
            let spread = (-20_000..=20_000).map(|i| f64::from(i) * limit / 20_000.0);
            for x in spread.chain((-149..0).map(|n| 1.3 * exp2(n))) {
                let most = exact(x).abs() * TOLERANCE / 8.0;
                for fma in [false, true] {
                    assert!((estimate(x, fma) - exact(x)).abs() <= most, "{x}");
                }
            }
        }
    }
}
