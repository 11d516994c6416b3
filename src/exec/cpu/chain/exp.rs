//! EXP of fp32 with AVX-512. A softmax spends most of its time on this.
//!
//! It is `2^(k / 32) * e^r`, for the integer `k` that leaves `r` smallest. The first factor comes
//! from a table, and the product is carried as the sum of two fp32 values. That takes a third of
//! the instructions of an [estimate in fp64](super::estimates), but leaves more results in doubt.

use std::arch::x86_64::*;
use std::f64::consts::LN_2;

use bytemuck::{cast_slice, cast_slice_mut};

use super::operation::Operation;
use crate::exec::cpu::simd::{Isa, Simd};
use crate::numeric::exp2;

/// More than the error of the sum of two, which lies between 1/2 and 2. About one result in 1,000
/// is this near a tie.
const TOLERANCE: f32 = exp2(-34) as f32;
/// Adding this rounds to the nearest integer, and leaves that in the low bits.
const SHIFTER: f32 = 1.5 * exp2(23) as f32;
/// Within this, a result is a normal number.
const NORMAL: f32 = 87.0;
/// Below this, it rounds to zero.
const VANISHING: f32 = -104.0;

/// `2^(j / 32)` for `j` below 32: the nearest fp32 values, and what they leave over.
type Powers = [[f32; 32]; 2];

pub(super) fn operation(isa: Isa) -> Option<Operation> {
    let Isa::Avx512(simd) = isa else { return None };
    let exact: [f64; 32] = std::array::from_fn(|j| pxfm::f_exp(j as f64 * (LN_2 / 32.0)));
    let powers = [exact.map(|x| x as f32), exact.map(|x| (x - f64::from(x as f32)) as f32)];
    Some(Box::new(move |tile, operands, to| {
        let (from, powers) = (cast_slice(operands[0]).as_chunks::<16>().0, &powers);
        let to = cast_slice_mut(to)[..tile.lanes()].as_chunks_mut().0;
        simd.enable(#[inline(always)] move || for (x, y) in from.iter().zip(to) {
            // SAFETY: `simd` proves that the host has AVX-512.
            let (estimate, doubts) = unsafe { estimate(x, powers) };
            simd.store(y, estimate);
            if doubts != 0 {
                settle(x, doubts, y);
            }
        });
        true
    }))
}

#[cold]
#[inline(never)]
fn settle(x: &[f32; 16], doubts: u16, y: &mut [f32; 16]) {
    for lane in (0..16).filter(|lane| doubts >> lane & 1 == 1) {
        y[lane] = pxfm::f_expf(x[lane]);
    }
}

/// The results, and a bit for each that is in doubt.
///
/// # Safety
/// The host must have AVX-512.
#[inline(always)]
unsafe fn estimate(x: &[f32; 16], powers: &Powers) -> (__m512i, u16) {
    const STEP: f64 = LN_2 / 32.0;
    const STEP_REST: f64 = STEP - STEP as f32 as f64;
    // SAFETY: the caller's promise. Each array has the lanes that are loaded from it.
    unsafe {
        use {_mm512_add_ps as add, _mm512_fmadd_ps as mul_add, _mm512_mul_ps as mul};
        use {_mm512_loadu_ps as load, _mm512_set1_ps as splat, _mm512_sub_ps as sub};
        let x = load(x.as_ptr());
        let shifted = mul_add(x, splat((1.0 / STEP) as f32), splat(SHIFTER));
        let (k, bits) = (sub(shifted, splat(SHIFTER)), _mm512_castps_si512(shifted));
        // `r` is exact. With `rest` it makes the reduced argument, and e to that is `1 + r + tail`.
        let (r, rest) = (mul_add(k, splat(-STEP as f32), x), mul(k, splat(-STEP_REST as f32)));
        let t = add(r, rest);
        let series = mul_add(mul_add(t, splat(1.0 / 24.0), splat(1.0 / 6.0)), t, splat(0.5));
        let tail = mul_add(mul(t, t), series, rest);

        let [high, low] = [powers[0].as_ptr(), powers[1].as_ptr()];
        let high = _mm512_permutex2var_ps(load(high), bits, load(high.add(16)));
        let low = _mm512_permutex2var_ps(load(low), bits, load(low.add(16)));
        let large = mul_add(high, r, high);
        let lost = mul_add(high, r, sub(high, large));
        let small = mul_add(high, tail, add(mul_add(low, r, low), lost));
        let least = add(large, sub(small, splat(TOLERANCE)));
        let most = add(large, add(small, splat(TOLERANCE)));

        let is_normal = _mm512_cmp_ps_mask::<_CMP_LE_OQ>(_mm512_abs_ps(x), splat(NORMAL));
        let is_sure = _mm512_mask_cmp_ps_mask::<_CMP_EQ_OQ>(is_normal, least, most);
        let vanishes = _mm512_cmp_ps_mask::<_CMP_LT_OQ>(x, splat(VANISHING));
        let exponent = _mm512_slli_epi32::<23>(_mm512_srli_epi32::<5>(bits));
        let result = _mm512_maskz_add_epi32(is_sure, _mm512_castps_si512(least), exponent);
        (result, !(is_sure | vanishes))
    }
}
