//! NEON with the dot product extension.

use std::arch::aarch64::*;
use std::arch::{asm, is_aarch64_feature_detected};

use super::{Simd, intrinsics};

#[derive(Clone, Copy, Debug)]
pub(in crate::exec::cpu) struct Neon(());

impl Neon {
    pub(super) fn detect() -> Option<Self> {
        is_aarch64_feature_detected!("dotprod").then_some(Self(()))
    }
}

/// `vdotq_s32`, which is not yet stable.
#[inline]
#[target_feature(enable = "dotprod")]
fn sdot(mut sum: int32x4_t, a: int32x4_t, b: int32x4_t) -> int32x4_t {
    // SAFETY: the instruction is enabled, and touches only these registers.
    unsafe {
        asm!(
            "sdot {0:v}.4s, {1:v}.16b, {2:v}.16b",
            inout(vreg) sum, in(vreg) a, in(vreg) b,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sum
}

impl Simd for Neon {
    type Vector = int32x4_t;
    const LANES: usize = 4;
    const STRIP_VECTORS: usize = 4;
    const HAS_DOT_I8: bool = true;

    #[inline(always)]
    fn enable<R>(self, f: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "neon,dotprod")]
        fn call<R>(f: impl FnOnce() -> R) -> R {
            f()
        }
        // SAFETY: here and below, `self` proves that the host has these instructions.
        unsafe { call(f) }
    }

    intrinsics! {
        add => vaddq_s32,
        sub => vsubq_s32,
        mul_low => vmulq_s32,
        min => vminq_s32,
        max => vmaxq_s32,
        and => vandq_s32,
        or => vorrq_s32,
        xor => veorq_s32,
        shift_left => vshlq_s32,
        add_f32 => vaddq_f32,
        sub_f32 => vsubq_f32,
        mul_f32 => vmulq_f32,
        add_f64 => vaddq_f64,
        mul_f64 => vmulq_f64,
    }

    #[inline(always)]
    fn splat(self, x: i32) -> int32x4_t {
        // SAFETY: see `enable`.
        unsafe { vdupq_n_s32(x) }
    }

    #[inline(always)]
    fn splat_i64(self, x: i64) -> int32x4_t {
        // SAFETY: see `enable`.
        unsafe { vreinterpretq_s32_s64(vdupq_n_s64(x)) }
    }

    #[inline(always)]
    fn widen_i8(self, bytes: &[i8]) -> int32x4_t {
        let word: u32 = bytemuck::pod_read_unaligned(bytemuck::cast_slice(&bytes[..4]));
        // SAFETY: see `enable`.
        unsafe { vmovl_s16(vget_low_s16(vmovl_s8(vcreate_s8(word.into())))) }
    }

    #[inline(always)]
    fn zip(self, a: int32x4_t, b: int32x4_t) -> [int32x4_t; 2] {
        // SAFETY: see `enable`.
        unsafe { [vzip1q_s32(a, b), vzip2q_s32(a, b)] }
    }

    #[inline(always)]
    fn mul_high(self, a: int32x4_t, b: int32x4_t) -> int32x4_t {
        // SAFETY: see `enable`.
        unsafe {
            let (low, high) = (vmull_s32(vget_low_s32(a), vget_low_s32(b)), vmull_high_s32(a, b));
            vuzp2q_s32(vreinterpretq_s32_s64(low), vreinterpretq_s32_s64(high))
        }
    }

    #[inline(always)]
    fn shift_right(self, a: int32x4_t, count: int32x4_t) -> int32x4_t {
        // SAFETY: see `enable`.
        unsafe { vshlq_s32(a, vnegq_s32(count)) }
    }

    #[inline(always)]
    fn shift_right_unsigned(self, a: int32x4_t, count: int32x4_t) -> int32x4_t {
        // SAFETY: see `enable`.
        unsafe { vreinterpretq_s32_u32(vshlq_u32(vreinterpretq_u32_s32(a), vnegq_s32(count))) }
    }

    #[inline(always)]
    fn dot_i16(self, sum: int32x4_t, a: int32x4_t, b: int32x4_t) -> int32x4_t {
        // SAFETY: see `enable`.
        unsafe {
            let (a, b) = (vreinterpretq_s16_s32(a), vreinterpretq_s16_s32(b));
            let low = vmull_s16(vget_low_s16(a), vget_low_s16(b));
            vaddq_s32(sum, vpaddq_s32(low, vmull_high_s16(a, b)))
        }
    }

    #[inline(always)]
    fn dot_i8(self, sum: int32x4_t, a: int32x4_t, b: int32x4_t) -> int32x4_t {
        // SAFETY: see `enable`.
        unsafe { sdot(sum, a, b) }
    }

    #[inline(always)]
    fn round_fp16(self, mut a: int32x4_t) -> int32x4_t {
        // SAFETY: every aarch64 processor has these, and they touch only this register.
        unsafe {
            asm!(
                "fcvtn {0:v}.4h, {0:v}.4s",
                "fcvtl {0:v}.4s, {0:v}.4h",
                inout(vreg) a,
                options(pure, nomem, nostack),
            );
        }
        a
    }
}
