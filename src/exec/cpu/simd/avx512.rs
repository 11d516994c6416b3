//! AVX-512 with VNNI.

use std::arch::x86_64::*;

use bytemuck::Pod;

use super::avx2::{NEAREST, ODD_LANES};
use super::{Simd, chosen_byte, intrinsics, look_up_each, write_each};
use crate::tensor::NAN_32;

#[derive(Clone, Copy, Debug)]
pub(in crate::exec::cpu) struct Avx512 {
    /// Whether bytes can be permuted. Of the processors with VNNI, only the first lack that.
    has_vbmi: bool,
}

impl Avx512 {
    pub(super) fn detect() -> Option<Self> {
        let has_all = is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512dq")
            && is_x86_feature_detected!("avx512vl")
            && is_x86_feature_detected!("avx512vnni");
        has_all.then(|| Self { has_vbmi: is_x86_feature_detected!("avx512vbmi") })
    }

    /// Saturates lanes to bytes, looks those up in any table, and writes the first `len`.
    ///
    /// # Safety
    /// They must be writable. A table needs VBMI.
    #[inline(always)]
    unsafe fn write_bytes<const V: usize>(
        self,
        to: *mut i8,
        len: usize,
        row: [__m512i; V],
        table: Option<&[i8; 256]>,
    ) {
        // Packing works within each quarter of a vector, which this order of lanes undoes.
        let order = self.load(&[0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15_i32]);
        for four in 0..V.div_ceil(4) {
            let (v, len) = (4 * four, len.saturating_sub(64 * four).min(16 * V.min(4)));
            let (to, mask) = (to.wrapping_add(64 * four), ((1_u128 << len) - 1) as u64);
            // SAFETY: see `enable`. The caller can write the bytes that the mask leaves.
            unsafe {
                let low = _mm512_packs_epi32(row[v], row[(v + 1) % V]);
                let high = _mm512_packs_epi32(row[(v + 2) % V], row[(v + 3) % V]);
                let mut bytes = _mm512_permutexvar_epi32(order, _mm512_packs_epi16(low, high));
                if let Some(table) = table {
                    let low = permute_bytes(bytes, self.load(table), self.load(&table[64..]));
                    let high =
                        permute_bytes(bytes, self.load(&table[128..]), self.load(&table[192..]));
                    bytes = _mm512_mask_blend_epi8(_mm512_movepi8_mask(bytes), low, high);
                }
                match V {
                    1 => _mm_mask_storeu_epi8(to, mask as u16, _mm512_castsi512_si128(bytes)),
                    2 => _mm256_mask_storeu_epi8(to, mask as u32, _mm512_castsi512_si256(bytes)),
                    _ => _mm512_mask_storeu_epi8(to, mask, bytes),
                }
            }
        }
    }
}

/// The bytes of `low` and `high` that the low seven bits of each of `indices` choose. As an
/// intrinsic, it could not be inlined into code that also runs without VBMI.
///
/// # Safety
/// The processor must have VBMI.
#[inline]
#[target_feature(enable = "avx512f")]
unsafe fn permute_bytes(mut indices: __m512i, low: __m512i, high: __m512i) -> __m512i {
    // SAFETY: the caller's promise. Without `pure`, it is not moved before the caller's test.
    unsafe {
        std::arch::asm!(
            "vpermi2b {}, {}, {}",
            inout(zmm_reg) indices, in(zmm_reg) low, in(zmm_reg) high,
            options(nomem, nostack, preserves_flags),
        );
    }
    indices
}

/// `_mm512_mul_epi32`. Where an operand is computed far from it, the compiler may turn that into a
/// full 64-bit multiplication, which is several times slower.
#[inline]
#[target_feature(enable = "avx512f")]
fn mul_even_lanes(a: __m512i, b: __m512i) -> __m512i {
    let products;
    // SAFETY: the instruction is enabled, and touches only these registers.
    unsafe {
        std::arch::asm!(
            "vpmuldq {}, {}, {}",
            lateout(zmm_reg) products, in(zmm_reg) a, in(zmm_reg) b,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    products
}

#[inline(always)]
fn first_lanes(len: usize) -> __mmask16 {
    ((1_u32 << len) - 1) as __mmask16
}

/// Defines a function for an instruction whose second operand is the 32 bits at `base + offset`, in
/// every lane. The compiler would broadcast them with an instruction of its own, which on Zen 4
/// takes a fifth of an fp32 product's time.
macro_rules! with_broadcast {
    ($($function:ident => $instruction:literal,)*) => {$(
        /// # Safety
        /// Those bits must be readable.
        #[inline]
        #[target_feature(enable = "avx512f")]
        unsafe fn $function(a: __m512i, base: *const u8, offset: usize) -> __m512i {
            let result;
            // SAFETY: the caller's promise.
            unsafe {
                std::arch::asm!(
                    concat!($instruction, " {}, {}, dword ptr [{} + {}]{{1to16}}"),
                    lateout(zmm_reg) result, in(zmm_reg) a, in(reg) base, in(reg) offset,
                    options(pure, readonly, nostack, preserves_flags),
                );
            }
            result
        }
    )*};
}
with_broadcast! {
    mul_by_broadcast => "vmulps",
    xor_with_broadcast => "vpxord",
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
        sub_f32 => _mm512_sub_ps,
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
            let odd = mul_even_lanes(_mm512_srli_epi64::<32>(a), _mm512_srli_epi64::<32>(b));
            _mm512_mask_shuffle_epi32::<ODD_LANES>(odd, 0x5555, mul_even_lanes(a, b))
        }
    }

    #[inline(always)]
    fn dot_i16(self, sum: __m512i, a: __m512i, b: __m512i) -> __m512i {
        // SAFETY: see `enable`.
        unsafe { _mm512_dpwssd_epi32(sum, a, b) }
    }

    #[inline(always)]
    unsafe fn splat_bytes(self, base: *const u8, offset: usize) -> __m512i {
        // The dot product takes one side as unsigned, which these are once 128 has been added.
        // SAFETY: see `enable`, and the caller's promise.
        unsafe { xor_with_broadcast(self.splat(0x8080_8080_u32 as i32), base, offset) }
    }

    #[inline(always)]
    unsafe fn mul_f32_by(self, a: __m512i, base: *const u8, offset: usize) -> __m512i {
        // SAFETY: see `enable`, and the caller's promise.
        unsafe { mul_by_broadcast(a, base, offset) }
    }

    #[inline(always)]
    fn dot_i8(self, sum: __m512i, a: __m512i, b: __m512i) -> __m512i {
        // SAFETY: see `enable`.
        unsafe { _mm512_dpbusd_epi32(sum, a, b) }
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
    fn encode_fp16(self, a: __m512i) -> __m512i {
        // SAFETY: see `enable`.
        unsafe { _mm512_cvtepi16_epi32(_mm512_cvtps_ph::<NEAREST>(_mm512_castsi512_ps(a))) }
    }

    #[inline(always)]
    fn decode_fp16(self, a: __m512i) -> __m512i {
        // SAFETY: see `enable`.
        unsafe { _mm512_castps_si512(_mm512_cvtph_ps(_mm512_cvtepi32_epi16(a))) }
    }

    #[inline(always)]
    fn canonical_f32(self, a: __m512i) -> __m512i {
        // SAFETY: see `enable`.
        unsafe {
            let is_nan = _mm512_cmpunord_ps_mask(_mm512_castsi512_ps(a), _mm512_castsi512_ps(a));
            _mm512_mask_mov_epi32(a, is_nan, self.splat(NAN_32 as i32))
        }
    }

    #[inline(always)]
    unsafe fn read<T: Pod + Into<i32>>(self, from: *const T, len: usize) -> __m512i {
        let mask = first_lanes(len);
        // SAFETY: see `enable`. The caller can read the elements that the mask leaves.
        unsafe {
            match size_of::<T>() {
                1 => _mm512_cvtepi8_epi32(_mm_maskz_loadu_epi8(mask, from.cast())),
                2 => _mm512_cvtepi16_epi32(_mm256_maskz_loadu_epi16(mask, from.cast())),
                _ => _mm512_maskz_loadu_epi32(mask, from.cast()),
            }
        }
    }

    #[inline(always)]
    unsafe fn write<T: Pod>(self, to: *mut T, len: usize, a: __m512i) {
        let mask = first_lanes(len);
        // SAFETY: see `enable`. The caller can write the elements that the mask leaves.
        unsafe {
            match size_of::<T>() {
                1 => _mm_mask_storeu_epi8(to.cast(), mask, _mm512_cvtsepi32_epi8(a)),
                2 => _mm256_mask_storeu_epi16(to.cast(), mask, _mm512_cvtsepi32_epi16(a)),
                _ => _mm512_mask_storeu_epi32(to.cast(), mask, a),
            }
        }
    }

    #[inline(always)]
    unsafe fn write_row<T: Pod, const V: usize>(self, to: *mut T, len: usize, row: [__m512i; V]) {
        if size_of::<T>() > 1 || V == 1 {
            // SAFETY: the caller's promise.
            return unsafe { write_each(self, to, len, row) };
        }
        // SAFETY: the caller's promise.
        unsafe { self.write_bytes(to.cast(), len, row, None) }
    }

    #[inline(always)]
    unsafe fn write_looked_up<const V: usize>(
        self,
        to: *mut i8,
        len: usize,
        row: [__m512i; V],
        table: &[i8; 256],
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            if self.has_vbmi {
                self.write_bytes(to, len, row, Some(table));
            } else {
                self.write_row(to, len, look_up_each(self, row, table));
            }
        }
    }

    #[inline(always)]
    fn add_bytes(self, sum: __m512i, a: __m512i) -> __m512i {
        // SAFETY: see `enable`.
        unsafe { _mm512_dpbusd_epi32(sum, self.splat(0x0101_0101), a) }
    }

    #[inline(always)]
    fn neighbours(self, table: &[i16; 513], a: __m512i) -> __m512i {
        let first = self.and(a, self.splat(511));
        let indices =
            self.add(self.or(first, self.shift_left(first, self.splat(16))), self.splat(1 << 16));
        // SAFETY: see `enable`.
        unsafe {
            // Bits 0 to 5 choose within each 64 entries, and each further bit one of two results.
            let mut found = [indices; 8];
            for (i, found) in found.iter_mut().enumerate() {
                let (low, high) = (self.load(&table[64 * i..]), self.load(&table[64 * i + 32..]));
                *found = _mm512_permutex2var_epi16(low, indices, high);
            }
            for bit in 0..3 {
                let is_set = _mm512_test_epi16_mask(indices, _mm512_set1_epi16(64 << bit));
                for i in 0..4 >> bit {
                    found[i] = _mm512_mask_blend_epi16(is_set, found[2 * i], found[2 * i + 1]);
                }
            }
            let is_last = _mm512_test_epi16_mask(indices, _mm512_set1_epi16(512));
            _mm512_mask_set1_epi16(found[0], is_last, table[512])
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
        chosen_byte(self, word, a)
    }
}
