//! AVX2, with F16C and FMA.
//!
//! Every method whose default goes lane by lane is overridden. With those defaults the compiler
//! takes a sweep's vectors apart into scalars, which makes an ADD four times as slow.

use std::arch::x86_64::*;

use bytemuck::Pod;

use super::{Simd, chosen_byte, for_first, intrinsics, unrolled};
use crate::tensor::NAN_32;

pub(super) const NEAREST: i32 = _MM_FROUND_TO_NEAREST_INT;
/// The shuffle that copies each odd lane over the even one before it.
pub(super) const ODD_LANES: i32 = 0b11_11_01_01;

#[derive(Clone, Copy, Debug)]
pub(in crate::exec::cpu) struct Avx2(());

impl Avx2 {
    pub(super) fn detect() -> Option<Self> {
        let has_all = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("f16c")
            && is_x86_feature_detected!("fma");
        has_all.then_some(Self(()))
    }

    /// All ones in the first `len` lanes.
    #[inline(always)]
    fn first_lanes(self, len: usize) -> __m256i {
        // SAFETY: see `enable`.
        unsafe { _mm256_cmpgt_epi32(self.splat(len as i32), self.load(&[0, 1, 2, 3, 4, 5, 6, 7])) }
    }

    /// The lanes as neighbouring signed integers of 1 or 2 bytes, which saturate.
    #[inline(always)]
    fn packed(self, a: __m256i, width: usize) -> __m128i {
        // SAFETY: see `enable`.
        unsafe {
            let (low, high) = (_mm256_castsi256_si128(a), _mm256_extracti128_si256::<1>(a));
            let halves = _mm_packs_epi32(low, high);
            if width == 1 { _mm_packs_epi16(halves, halves) } else { halves }
        }
    }
}

/// The first `bytes` of a short vector, and then zeros. AVX2 has no masks for narrow lanes.
///
/// # Safety
/// They must be readable, and at most 16.
#[cold]
#[inline(never)]
unsafe fn read_part(from: *const u8, bytes: usize) -> __m128i {
    let mut all = [0; 16];
    // SAFETY: the caller's promise.
    unsafe { from.copy_to_nonoverlapping(all.as_mut_ptr(), bytes) };
    bytemuck::cast(all)
}

/// The reverse of [`read_part`].
///
/// # Safety
/// The bytes must be writable, and at most 16.
#[cold]
#[inline(never)]
unsafe fn write_part(to: *mut u8, bytes: usize, all: __m128i) {
    // SAFETY: the caller's promise.
    unsafe { to.copy_from_nonoverlapping((&raw const all).cast(), bytes) };
}

impl Simd for Avx2 {
    type Vector = __m256i;
    const LANES: usize = 8;
    const STRIP_VECTORS: usize = 2;
    const HAS_FMA: bool = true;

    #[inline(always)]
    fn enable<R>(self, f: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx2,f16c,fma")]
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

    #[inline(always)]
    fn encode_fp16(self, a: __m256i) -> __m256i {
        // SAFETY: see `enable`.
        unsafe { _mm256_cvtepi16_epi32(_mm256_cvtps_ph::<NEAREST>(_mm256_castsi256_ps(a))) }
    }

    #[inline(always)]
    fn decode_fp16(self, a: __m256i) -> __m256i {
        let codes = self.shift_right(self.shift_left(a, self.splat(16)), self.splat(16));
        // SAFETY: see `enable`.
        unsafe { _mm256_castps_si256(_mm256_cvtph_ps(self.packed(codes, 2))) }
    }

    #[inline(always)]
    fn canonical_f32(self, a: __m256i) -> __m256i {
        // SAFETY: see `enable`.
        unsafe {
            let (a, nan) = (_mm256_castsi256_ps(a), _mm256_set1_ps(f32::from_bits(NAN_32)));
            _mm256_castps_si256(_mm256_blendv_ps(a, nan, _mm256_cmp_ps::<_CMP_UNORD_Q>(a, a)))
        }
    }

    #[inline(always)]
    fn to_f32(self, a: __m256i) -> __m256i {
        // SAFETY: see `enable`.
        unsafe { _mm256_castps_si256(_mm256_cvtepi32_ps(a)) }
    }

    #[inline(always)]
    fn look_up(self, table: &[i8; 256], a: __m256i) -> __m256i {
        let offsets = self.and(a, self.splat(0xfc));
        // SAFETY: see `enable`. The mask keeps every word within the table.
        let words = unsafe { _mm256_i32gather_epi32::<1>(table.as_ptr().cast(), offsets) };
        chosen_byte(self, words, a)
    }

    #[inline(always)]
    fn neighbours(self, table: &[i16; 513], a: __m256i) -> __m256i {
        // SAFETY: see `enable`. The mask keeps both entries within the table.
        unsafe { _mm256_i32gather_epi32::<2>(table.as_ptr().cast(), self.and(a, self.splat(511))) }
    }

    #[inline(always)]
    fn gather<const N: usize>(self, table: &[i32; N], a: __m256i) -> __m256i {
        let indices = self.and(a, self.splat(const { (N - 1) as i32 }));
        // SAFETY: see `enable`. The mask keeps every index within the table.
        unsafe { _mm256_i32gather_epi32::<4>(table.as_ptr(), indices) }
    }

    #[inline(always)]
    unsafe fn read<T: Pod + Into<i32>>(self, from: *const T, len: usize) -> __m256i {
        // SAFETY: see `enable`. No more than the caller's `len` elements are read.
        unsafe {
            match (size_of::<T>(), len == Self::LANES) {
                (1, true) => _mm256_cvtepi8_epi32(_mm_loadl_epi64(from.cast())),
                (1, false) => _mm256_cvtepi8_epi32(read_part(from.cast(), len)),
                (2, true) => _mm256_cvtepi16_epi32(_mm_loadu_si128(from.cast())),
                (2, false) => _mm256_cvtepi16_epi32(read_part(from.cast(), 2 * len)),
                (_, true) => _mm256_loadu_si256(from.cast()),
                (_, false) => _mm256_maskload_epi32(from.cast(), self.first_lanes(len)),
            }
        }
    }

    #[inline(always)]
    unsafe fn write<T: Pod>(self, to: *mut T, len: usize, a: __m256i) {
        // SAFETY: see `enable`. No more than the caller's `len` elements are written.
        unsafe {
            match (size_of::<T>(), len == Self::LANES) {
                (1, true) => _mm_storel_epi64(to.cast(), self.packed(a, 1)),
                (2, true) => _mm_storeu_si128(to.cast(), self.packed(a, 2)),
                (width @ (1 | 2), _) => write_part(to.cast(), width * len, self.packed(a, width)),
                (_, true) => _mm256_storeu_si256(to.cast(), a),
                (_, false) => _mm256_maskstore_epi32(to.cast(), self.first_lanes(len), a),
            }
        }
    }

    #[inline(always)]
    unsafe fn write_looked_up<const V: usize>(
        self,
        to: *mut i8,
        len: usize,
        row: [__m256i; V],
        table: &[i8; 256],
    ) {
        unrolled!(for v in 0..V {
            // SAFETY: see `enable`.
            let bytes = unsafe { _mm_cvtsi128_si64(self.packed(row[v], 1)) };
            for_first::<Self>(
                len.saturating_sub(v * Self::LANES).min(Self::LANES),
                // SAFETY: the caller's promise.
                #[inline(always)]
                |i| unsafe {
                    *to.add(v * Self::LANES + i) = table[(bytes >> (8 * i)) as u8 as usize]
                },
            );
        });
    }
}
