//! EXP and SIGMOID of fp32 with AVX-512, on which a softmax and a gate spend most of their time.
//!
//! `e^x` is `2^(k / 32) * e^r`, for the integer `k` that leaves `r` smallest. The first factor comes
//! from a table, and the product is carried as the sum of two fp32 values. That takes a third of
//! the instructions of an [estimate in fp64](super::estimates), but leaves more results in doubt.

use std::arch::x86_64::{_mm512_add_ps as add, _mm512_fmadd_ps as mul_add, _mm512_mul_ps as mul};
use std::arch::x86_64::{
    _mm512_loadu_ps as load, _mm512_set1_ps as splat, _mm512_sub_ps as sub, *,
};
use std::f64::consts::LN_2;

use bytemuck::{cast_slice, cast_slice_mut};

use super::operation::Operation;
use crate::exec::cpu::simd::{Isa, Simd};
use crate::numeric::exp2;
use crate::ops::Op;
use crate::ops::activation::smooth::sigmoid_f32;

/// More than the error of the sum of two, which lies between 1/2 and 2. About one result in 1,000
/// is this near a tie.
const TOLERANCE: f32 = exp2(-34) as f32;
/// Adding this rounds to the nearest integer, and leaves that in the low bits.
const SHIFTER: f32 = 1.5 * exp2(23) as f32;
/// Below this, both functions round to zero.
const VANISHING: f32 = -104.0;

/// `2^(j / 32)` for `j` below 32: the nearest fp32 values, and what they leave over.
type Powers = [[f32; 32]; 2];

pub(super) fn operation(isa: Isa, op: Op) -> Option<Operation> {
    let (Isa::Avx512(simd), Op::Exp | Op::Sigmoid) = (isa, op) else { return None };
    let exact: [f64; 32] = std::array::from_fn(|j| pxfm::f_exp(j as f64 * (LN_2 / 32.0)));
    let powers = [exact.map(|x| x as f32), exact.map(|x| (x - f64::from(x as f32)) as f32)];
    Some(Box::new(move |tile, operands, to| {
        let (from, powers) = (cast_slice(operands[0]).as_chunks::<16>().0, &powers);
        let to = cast_slice_mut(to)[..tile.lanes()].as_chunks_mut::<16>().0;
        simd.enable(
            #[inline(always)]
            move || {
                for (xs, ys) in from.iter().zip(to) {
                    // SAFETY: `simd` proves that the host has AVX-512, and each array is one vector.
                    let doubts = unsafe {
                        let x = load(xs.as_ptr());
                        let (y, is_sure) =
                            if op == Op::Exp { exp(x, powers) } else { sigmoid(x, powers) };
                        _mm512_storeu_ps(ys.as_mut_ptr(), _mm512_maskz_mov_ps(is_sure, y));
                        !(is_sure | _mm512_cmp_ps_mask::<_CMP_LT_OQ>(x, splat(VANISHING)))
                    };
                    if doubts != 0 {
                        settle(
                            if op == Op::Exp { pxfm::f_expf } else { sigmoid_f32 },
                            xs,
                            doubts,
                            ys,
                        );
                    }
                }
            },
        );
        true
    }))
}

#[cold]
#[inline(never)]
fn settle(exact: fn(f32) -> f32, xs: &[f32; 16], doubts: u16, ys: &mut [f32; 16]) {
    for lane in (0..16).filter(|lane| doubts >> lane & 1 == 1) {
        ys[lane] = exact(xs[lane]);
    }
}

/// `e^x` as `(large + small) * 2^floor(exponent)`.
#[inline]
#[target_feature(enable = "avx512f")]
fn exp_in_parts(x: __m512, [high, low]: &Powers) -> [__m512; 3] {
    const STEP: f64 = LN_2 / 32.0;
    const STEP_REST: f64 = STEP - STEP as f32 as f64;
    let shifted = mul_add(x, splat((1.0 / STEP) as f32), splat(SHIFTER));
    let (k, bits) = (sub(shifted, splat(SHIFTER)), _mm512_castps_si512(shifted));
    // `r` is exact. With `rest` it makes the reduced argument, and e to that is `1 + r + tail`.
    let (r, rest) = (mul_add(k, splat(-STEP as f32), x), mul(k, splat(-STEP_REST as f32)));
    let t = add(r, rest);
    let series = mul_add(mul_add(t, splat(1.0 / 24.0), splat(1.0 / 6.0)), t, splat(0.5));
    let tail = mul_add(mul(t, t), series, rest);

    // SAFETY: each array is two vectors.
    let (high, low) = unsafe {
        (
            _mm512_permutex2var_ps(load(high.as_ptr()), bits, load(high[16..].as_ptr())),
            _mm512_permutex2var_ps(load(low.as_ptr()), bits, load(low[16..].as_ptr())),
        )
    };
    let large = mul_add(high, r, high);
    let lost = mul_add(high, r, sub(high, large));
    [large, mul_add(high, tail, add(mul_add(low, r, low), lost)), mul(k, splat(1.0 / 32.0))]
}

/// The results, and a bit for each that is sure.
#[inline]
#[target_feature(enable = "avx512f")]
fn exp(x: __m512, powers: &Powers) -> (__m512, u16) {
    let [large, small, exponent] = exp_in_parts(x, powers);
    let least = add(large, sub(small, splat(TOLERANCE)));
    let most = add(large, add(small, splat(TOLERANCE)));
    let is_normal = _mm512_cmp_ps_mask::<_CMP_LE_OQ>(_mm512_abs_ps(x), splat(87.0));
    let is_sure = _mm512_mask_cmp_ps_mask::<_CMP_EQ_OQ>(is_normal, least, most);
    (_mm512_maskz_scalef_ps(is_sure, least, exponent), is_sure)
}

/// Like [`exp`], for `1 / (1 + e^-x)`.
#[inline]
#[target_feature(enable = "avx512f")]
fn sigmoid(x: __m512, powers: &Powers) -> (__m512, u16) {
    // From 20 on the result is 1. Down to -60, no value below is too small to be a normal number.
    let limited = _mm512_max_ps(_mm512_min_ps(x, splat(20.0)), splat(-60.0));
    let [large, small, exponent] = exp_in_parts(sub(splat(0.0), limited), powers);
    let (one, rounded) = (splat(1.0), add(large, small));
    let power = _mm512_scalef_ps(rounded, exponent);
    let power_rest = _mm512_scalef_ps(add(sub(large, rounded), small), exponent);
    let divisor = add(one, power);
    let lost = add(sub(_mm512_max_ps(one, power), divisor), _mm512_min_ps(one, power));
    // One step of Newton's method gives the quotient's error, as a share of it.
    let quotient = _mm512_div_ps(one, divisor);
    let error = _mm512_fnmadd_ps(quotient, divisor, one);
    let error = _mm512_fnmadd_ps(quotient, add(lost, power_rest), error);
    let least = mul_add(quotient, sub(error, splat(TOLERANCE)), quotient);
    let most = mul_add(quotient, add(error, splat(TOLERANCE)), quotient);
    let is_within = _mm512_cmp_ps_mask::<_CMP_GE_OQ>(x, splat(-60.0));
    (least, _mm512_mask_cmp_ps_mask::<_CMP_EQ_OQ>(is_within, least, most))
}
