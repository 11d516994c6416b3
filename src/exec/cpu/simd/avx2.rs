//! AVX2.

use std::arch::x86_64::*;

use super::{Simd, intrinsics};

pub(super) const NEAREST: i32 = _MM_FROUND_TO_NEAREST_INT;
/// The shuffle that copies each odd lane over the even one before it.
pub(super) const ODD_LANES: i32 = 0b11_11_01_01;

#[derive(Clone, Copy, Debug)]
pub(in crate::exec::cpu) struct Avx2(());

impl Avx2 {
    pub(super) fn detect() -> Option<Self> {
        (is_x86_feature_detected!("avx2") && is_x86_feature_detected!("f16c")).then_some(Self(()))
    }
}

impl Simd for Avx2 {
    type Vector = __m256i;
    const LANES: usize = 8;
    const STRIP_VECTORS: usize = 2;

    #[inline(always)]
    fn enable<R>(self, f: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx2,f16c")]
        fn call<R>(f: impl FnOnce() -> R) -> R {
            f()
        }
        // SAFETY: here and below, `self` proves that the host has these instructions.
        unsafe { call(f) }
    }

    intrinsics! {
        add => _mm256_add_epi32,
        sub => _mm256_sub_epi32,
        mul_low => _mm256_mullo_epi32,
        min => _mm256_min_epi32,
        max => _mm256_max_epi32,
        and => _mm256_and_si256,
        or => _mm256_or_si256,
        xor => _mm256_xor_si256,
        shift_left => _mm256_sllv_epi32,
        shift_right => _mm256_srav_epi32,
        shift_right_unsigned => _mm256_srlv_epi32,
        add_f32 => _mm256_add_ps,
        sub_f32 => _mm256_sub_ps,
        mul_f32 => _mm256_mul_ps,
        add_f64 => _mm256_add_pd,
        mul_f64 => _mm256_mul_pd,
    }

    #[inline(always)]
    fn splat(self, x: i32) -> __m256i {
        // SAFETY: see `enable`.
        unsafe { _mm256_set1_epi32(x) }
    }

    #[inline(always)]
    fn splat_i64(self, x: i64) -> __m256i {
        // SAFETY: see `enable`.
        unsafe { _mm256_set1_epi64x(x) }
    }

    #[inline(always)]
    fn widen_i8(self, bytes: &[i8]) -> __m256i {
        // SAFETY: see `enable`. The slice has the 8 bytes that are read.
        unsafe { _mm256_cvtepi8_epi32(_mm_loadl_epi64(bytes[..8].as_ptr().cast())) }
    }

    #[inline(always)]
    fn zip(self, a: __m256i, b: __m256i) -> [__m256i; 2] {
        // SAFETY: see `enable`.
        unsafe {
            let (low, high) = (_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
            [
                _mm256_permute2x128_si256::<0x20>(low, high),
                _mm256_permute2x128_si256::<0x31>(low, high),
            ]
        }
    }

    #[inline(always)]
    fn mul_high(self, a: __m256i, b: __m256i) -> __m256i {
        // SAFETY: see `enable`.
        unsafe {
            let even = _mm256_shuffle_epi32::<ODD_LANES>(_mm256_mul_epi32(a, b));
            let odd = _mm256_mul_epi32(_mm256_srli_epi64::<32>(a), _mm256_srli_epi64::<32>(b));
            _mm256_blend_epi32::<0xaa>(even, odd)
        }
    }

    #[inline(always)]
    fn dot_i16(self, sum: __m256i, a: __m256i, b: __m256i) -> __m256i {
        // SAFETY: see `enable`.
        self.add(sum, unsafe { _mm256_madd_epi16(a, b) })
    }

    // These instructions give their second operand for a tie or a NaN, so a NaN in the first is
    // put back afterwards.
    #[inline(always)]
    fn max_f32(self, a: __m256i, b: __m256i) -> __m256i {
        // SAFETY: see `enable`.
        unsafe {
            let (a, b) = (_mm256_castsi256_ps(a), _mm256_castsi256_ps(b));
            _mm256_castps_si256(_mm256_or_ps(
                _mm256_max_ps(b, a),
                _mm256_cmp_ps::<_CMP_UNORD_Q>(b, b),
            ))
        }
    }

    #[inline(always)]
    fn min_f32(self, a: __m256i, b: __m256i) -> __m256i {
        // SAFETY: see `enable`.
        unsafe {
            let (a, b) = (_mm256_castsi256_ps(a), _mm256_castsi256_ps(b));
            _mm256_castps_si256(_mm256_or_ps(
                _mm256_min_ps(a, b),
                _mm256_cmp_ps::<_CMP_UNORD_Q>(a, a),
            ))
        }
    }

    #[inline(always)]
    fn round_fp16(self, a: __m256i) -> __m256i {
        // SAFETY: see `enable`.
        unsafe {
            _mm256_castps_si256(_mm256_cvtph_ps(_mm256_cvtps_ph::<NEAREST>(_mm256_castsi256_ps(a))))
        }
    }
}
