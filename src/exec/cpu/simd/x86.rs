//! AVX2, and AVX-512 with VNNI.

use std::arch::x86_64::*;

use super::{Simd, intrinsics};

const NEAREST: i32 = _MM_FROUND_TO_NEAREST_INT;
/// The shuffle that copies each odd lane over the even one before it.
const ODD_LANES: i32 = 0b11_11_01_01;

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

#[derive(Clone, Copy, Debug)]
pub(in crate::exec::cpu) struct Avx512(());

impl Avx512 {
    pub(super) fn detect() -> Option<Self> {
        let has_all = is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512dq")
            && is_x86_feature_detected!("avx512vl")
            && is_x86_feature_detected!("avx512vnni");
        has_all.then_some(Self(()))
    }
}

/// Hides from the compiler that a vector is a splat. It would otherwise compute on the scalar and
/// broadcast the result, which is slower than broadcasting straight from memory.
#[inline]
#[target_feature(enable = "avx512f")]
fn opaque(mut a: __m512i) -> __m512i {
    // SAFETY: there is no instruction.
    unsafe {
        std::arch::asm!("/* {0} */", inout(zmm_reg) a, options(pure, nomem, nostack, preserves_flags))
    };
    a
}

impl Simd for Avx512 {
    type Vector = __m512i;
    const LANES: usize = 16;
    const STRIP_VECTORS: usize = 4;
    const HAS_DOT_I8: bool = true;
    const HAS_FMA: bool = true;

    #[inline(always)]
    fn enable<R>(self, f: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")]
        fn call<R>(f: impl FnOnce() -> R) -> R {
            f()
        }
        // SAFETY: here and below, `self` proves that the host has these instructions.
        unsafe { call(f) }
    }

    intrinsics! {
        add => _mm512_add_epi32,
        sub => _mm512_sub_epi32,
        mul_low => _mm512_mullo_epi32,
        min => _mm512_min_epi32,
        max => _mm512_max_epi32,
        and => _mm512_and_si512,
        or => _mm512_or_si512,
        xor => _mm512_xor_si512,
        shift_left => _mm512_sllv_epi32,
        shift_right => _mm512_srav_epi32,
        shift_right_unsigned => _mm512_srlv_epi32,
        add_f32 => _mm512_add_ps,
        mul_f32 => _mm512_mul_ps,
        add_f64 => _mm512_add_pd,
        mul_f64 => _mm512_mul_pd,
    }

    #[inline(always)]
    fn splat(self, x: i32) -> __m512i {
        // SAFETY: see `enable`.
        unsafe { _mm512_set1_epi32(x) }
    }

    #[inline(always)]
    fn splat_i64(self, x: i64) -> __m512i {
        // SAFETY: see `enable`.
        unsafe { _mm512_set1_epi64(x) }
    }

    #[inline(always)]
    fn widen_i8(self, bytes: &[i8]) -> __m512i {
        // SAFETY: see `enable`. The slice has the 16 bytes that are read.
        unsafe { _mm512_cvtepi8_epi32(_mm_loadu_si128(bytes[..16].as_ptr().cast())) }
    }

    #[inline(always)]
    fn zip(self, a: __m512i, b: __m512i) -> [__m512i; 2] {
        let first = self.load(&[0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23_i32]);
        let second = self.add(first, self.splat(8));
        // SAFETY: see `enable`.
        unsafe { [_mm512_permutex2var_epi32(a, first, b), _mm512_permutex2var_epi32(a, second, b)] }
    }

    #[inline(always)]
    fn mul_high(self, a: __m512i, b: __m512i) -> __m512i {
        // SAFETY: see `enable`.
        unsafe {
            let odd = _mm512_mul_epi32(_mm512_srli_epi64::<32>(a), _mm512_srli_epi64::<32>(b));
            _mm512_mask_shuffle_epi32::<ODD_LANES>(odd, 0x5555, _mm512_mul_epi32(a, b))
        }
    }

    #[inline(always)]
    fn dot_i16(self, sum: __m512i, a: __m512i, b: __m512i) -> __m512i {
        // SAFETY: see `enable`.
        unsafe { _mm512_dpwssd_epi32(sum, a, b) }
    }

    #[inline(always)]
    fn dot_i8(self, sum: __m512i, a: __m512i, b: __m512i) -> __m512i {
        // The instruction takes one side as unsigned, which `a` is once 128 has been added.
        let offset = self.splat(0x8080_8080_u32 as i32);
        // SAFETY: see `enable`.
        unsafe { _mm512_dpbusd_epi32(sum, self.xor(opaque(a), offset), b) }
    }

    // These instructions give their second operand for a tie or a NaN, so lanes with a NaN in the
    // first are masked out.
    #[inline(always)]
    fn max_f32(self, a: __m512i, b: __m512i) -> __m512i {
        // SAFETY: see `enable`.
        unsafe {
            let (a, b) = (_mm512_castsi512_ps(a), _mm512_castsi512_ps(b));
            _mm512_castps_si512(_mm512_mask_max_ps(b, _mm512_cmpord_ps_mask(b, b), b, a))
        }
    }

    #[inline(always)]
    fn min_f32(self, a: __m512i, b: __m512i) -> __m512i {
        // SAFETY: see `enable`.
        unsafe {
            let (a, b) = (_mm512_castsi512_ps(a), _mm512_castsi512_ps(b));
            _mm512_castps_si512(_mm512_mask_min_ps(a, _mm512_cmpord_ps_mask(a, a), a, b))
        }
    }

    #[inline(always)]
    fn round_fp16(self, a: __m512i) -> __m512i {
        // SAFETY: see `enable`.
        unsafe {
            _mm512_castps_si512(_mm512_cvtph_ps(_mm512_cvtps_ph::<NEAREST>(_mm512_castsi512_ps(a))))
        }
    }

    #[inline(always)]
    fn gather<const N: usize>(self, table: &[i32; N], a: __m512i) -> __m512i {
        let indices = self.and(a, self.splat(const { (N - 1) as i32 }));
        // SAFETY: see `enable`. The mask keeps every index within the table.
        unsafe { _mm512_i32gather_epi32::<4>(indices, table.as_ptr()) }
    }

    #[inline(always)]
    fn look_up(self, table: &[i8; 256], a: __m512i) -> __m512i {
        // Bits 2 to 7 choose a lane of the table's four vectors, and bits 0 and 1 its byte.
        let lane = self.shift_right(a, self.splat(2));
        // SAFETY: see `enable`.
        let word = unsafe {
            let low = _mm512_permutex2var_epi32(self.load(table), lane, self.load(&table[64..]));
            let high =
                _mm512_permutex2var_epi32(self.load(&table[128..]), lane, self.load(&table[192..]));
            _mm512_mask_blend_epi32(_mm512_test_epi32_mask(a, self.splat(128)), low, high)
        };
        let bytes_above = self.and(self.xor(a, self.splat(3)), self.splat(3));
        let topmost = self.shift_left(word, self.shift_left(bytes_above, self.splat(3)));
        self.shift_right(topmost, self.splat(24))
    }
}
