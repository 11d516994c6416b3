//! Instruction sets: the vector operations that kernels are written in, and the choice among them.
//!
//! A value of a type that implements [`Simd`] is proof that the host has its instructions. Code
//! inside [`with_simd!`] is compiled once for each set, so plain loops there are vectorised too.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod isa;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;

use bytemuck::Pod;

pub(super) use self::isa::{Isa, match_simd, with_simd};
use super::half::{decode_fp16, encode_fp16, round_to_fp16};
use crate::tensor::NAN_32;

/// The 32-bit lanes of the widest vector. Rows of lanes are padded to a multiple of it.
pub(super) const MAX_LANES: usize = 16;

/// Operations on a vector of bits, read as 32-bit integers unless the name says otherwise.
pub(super) trait Simd: Copy {
    /// `4 * LANES` bytes, for which every bit pattern is valid.
    type Vector: Copy;
    const LANES: usize;
    /// How many vectors of sums for each of six rows fit in the registers: 2 or 4.
    const STRIP_VECTORS: usize;
    /// Whether [`dot_i8`](Self::dot_i8) is faster than widening to 16 bits.
    const HAS_DOT_I8: bool = false;
    /// Whether `mul_add` is one instruction.
    const HAS_FMA: bool = false;
    /// Whether speed matters enough to compile a micro-kernel for every shape.
    const IS_TUNED: bool = true;

    /// Calls `f`, compiled with this set's instructions if it is inlined.
    fn enable<R>(self, f: impl FnOnce() -> R) -> R;

    #[inline(always)]
    fn has_fma(self) -> bool {
        Self::HAS_FMA
    }

    fn splat(self, x: i32) -> Self::Vector;
    fn splat_i64(self, x: i64) -> Self::Vector;
    /// Sign-extends the first `LANES` bytes.
    fn widen_i8(self, bytes: &[i8]) -> Self::Vector;

    /// The lanes of `a` and `b` in turn: their first halves, then their second.
    fn zip(self, a: Self::Vector, b: Self::Vector) -> [Self::Vector; 2];

    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn sub(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn mul_low(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// The upper halves of the signed 64-bit products.
    fn mul_high(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn min(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn max(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn and(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn or(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn xor(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// Like the other shifts, by a count below 32 for each lane.
    fn shift_left(self, a: Self::Vector, count: Self::Vector) -> Self::Vector;
    fn shift_right(self, a: Self::Vector, count: Self::Vector) -> Self::Vector;
    fn shift_right_unsigned(self, a: Self::Vector, count: Self::Vector) -> Self::Vector;

    fn add_f32(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn sub_f32(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn mul_f32(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn add_f64(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn mul_f64(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;

    /// Adds to each lane of `sum` the two products of the 16-bit halves of `a` and `b`.
    fn dot_i16(self, sum: Self::Vector, a: Self::Vector, b: Self::Vector) -> Self::Vector;

    /// The four signed bytes at `base + offset` in every lane, as [`dot_i8`](Self::dot_i8) takes
    /// them. An instruction set may add a constant to every byte, as AVX-512 adds 128.
    ///
    /// # Safety
    /// They must be readable.
    #[inline(always)]
    unsafe fn splat_bytes(self, base: *const u8, offset: usize) -> Self::Vector {
        // SAFETY: the caller's promise.
        self.splat(unsafe { base.add(offset).cast::<i32>().read_unaligned() })
    }

    /// Each fp32 lane of `a` times the fp32 at `base + offset`.
    ///
    /// # Safety
    /// That must be readable.
    #[inline(always)]
    unsafe fn mul_f32_by(self, a: Self::Vector, base: *const u8, offset: usize) -> Self::Vector {
        // SAFETY: the caller's promise.
        self.mul_f32(self.splat(unsafe { base.add(offset).cast::<i32>().read_unaligned() }), a)
    }

    /// Adds to each lane of `sum` the four products of the bytes of `a`, which come from
    /// [`splat_bytes`](Self::splat_bytes), and the signed bytes of `b`.
    fn dot_i8(self, _sum: Self::Vector, _a: Self::Vector, _b: Self::Vector) -> Self::Vector {
        unreachable!("HAS_DOT_I8 is not set")
    }

    /// The greater of two fp32 lanes, or `a` if they are equal, or a NaN if either is one.
    #[inline(always)]
    fn max_f32(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        each_f32(self, a, b, |a, b| if (a >= b) | a.is_nan() { a } else { b })
    }

    /// The lesser of two fp32 lanes, or `b` if they are equal, or a NaN if either is one.
    #[inline(always)]
    fn min_f32(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        each_f32(self, a, b, |a, b| if (a < b) | a.is_nan() { a } else { b })
    }

    /// CLAMP of fp32 lanes, in which a NaN stays one.
    #[inline(always)]
    fn clamp_f32(self, a: Self::Vector, min: f32, max: f32) -> Self::Vector {
        let (min, max) = (self.splat(min.to_bits() as i32), self.splat(max.to_bits() as i32));
        self.min_f32(self.max_f32(a, min), max)
    }

    /// fp32 lanes with each NaN replaced by the canonical one.
    #[inline(always)]
    fn canonical_f32(self, a: Self::Vector) -> Self::Vector {
        each_lane(self, a, |a: f32| if a.is_nan() { f32::from_bits(NAN_32) } else { a })
    }

    /// The fp32 values nearest to integers.
    #[inline(always)]
    fn to_f32(self, a: Self::Vector) -> Self::Vector {
        each_lane(self, a, |x: i32| (x as f32).to_bits() as i32)
    }

    /// Rounds fp32 lanes to the nearest values of fp16.
    #[inline(always)]
    fn round_fp16(self, a: Self::Vector) -> Self::Vector {
        each_lane(self, a, round_to_fp16)
    }

    /// The codes of the fp16 values nearest to fp32 lanes, sign-extended.
    #[inline(always)]
    fn encode_fp16(self, a: Self::Vector) -> Self::Vector {
        each_lane(self, self.round_fp16(a), |x: u32| encode_fp16(f32::from_bits(x)) as i16 as u32)
    }

    /// The fp32 values of the fp16 codes in the lanes' lower halves.
    #[inline(always)]
    fn decode_fp16(self, a: Self::Vector) -> Self::Vector {
        each_lane(self, a, |code: u32| decode_fp16(code as u16).to_bits())
    }

    /// The entries of `table` that the lanes' low bytes choose.
    #[inline(always)]
    fn look_up(self, table: &[i8; 256], a: Self::Vector) -> Self::Vector {
        each_lane(self, a, |x: i32| table[x as u8 as usize].into())
    }

    /// For each lane, modulo 512: that entry of `table` in its lower half, and the next in its upper.
    #[inline(always)]
    fn neighbours(self, table: &[i16; 513], a: Self::Vector) -> Self::Vector {
        each_lane(self, a, |x: i32| {
            let i = x as usize % 512;
            i32::from(table[i] as u16) | i32::from(table[i + 1]) << 16
        })
    }

    /// The entries of `table` that the lanes choose, modulo `N`, which is a power of two.
    #[inline(always)]
    fn gather<const N: usize>(self, table: &[i32; N], a: Self::Vector) -> Self::Vector {
        each_lane(self, a, |x: i32| table[x as usize % N])
    }

    /// The `len` integers at `from`, sign-extended, and then zeros.
    ///
    /// # Safety
    /// They must be readable, and no more than `LANES`.
    #[inline(always)]
    unsafe fn read<T: Pod + Into<i32>>(self, from: *const T, len: usize) -> Self::Vector {
        let mut lanes = [0; MAX_LANES];
        for_first::<Self>(
            len,
            #[inline(always)]
            |i| {
                // SAFETY: the caller's promise.
                lanes[i] = unsafe { from.add(i).read_unaligned() }.into();
            },
        );
        self.load(&lanes)
    }

    /// Writes the first `len` lanes as signed integers of the size of `T`, which saturate.
    ///
    /// # Safety
    /// They must be writable, and no more than `LANES`.
    #[inline(always)]
    unsafe fn write<T: Pod>(self, to: *mut T, len: usize, a: Self::Vector) {
        let mut lanes = [0_i32; MAX_LANES];
        self.store(&mut lanes, a);
        // SAFETY: the caller's promise.
        for_first::<Self>(
            len,
            #[inline(always)]
            |i| unsafe {
                match size_of::<T>() {
                    1 => to.add(i).cast::<i8>().write(lanes[i].clamp(-128, 127) as i8),
                    2 => to
                        .add(i)
                        .cast::<i16>()
                        .write_unaligned(lanes[i].clamp(-32768, 32767) as i16),
                    _ => to.add(i).cast::<i32>().write_unaligned(lanes[i]),
                }
            },
        );
    }

    /// [`write`](Self::write) for the first `len` lanes of several vectors.
    ///
    /// # Safety
    /// They must be writable.
    #[inline(always)]
    unsafe fn write_row<T: Pod, const V: usize>(
        self,
        to: *mut T,
        len: usize,
        row: [Self::Vector; V],
    ) {
        // SAFETY: the caller's promise.
        unsafe { write_each(self, to, len, row) }
    }

    /// [`write_row`](Self::write_row) for bytes, each of which is then looked up in `table`.
    ///
    /// # Safety
    /// They must be writable.
    #[inline(always)]
    unsafe fn write_looked_up<const V: usize>(
        self,
        to: *mut i8,
        len: usize,
        row: [Self::Vector; V],
        table: &[i8; 256],
    ) {
        // SAFETY: the caller's promise.
        unsafe { self.write_row(to, len, look_up_each(self, row, table)) }
    }

    /// Adds to each lane of `sum` the four signed bytes of `a`.
    #[inline(always)]
    fn add_bytes(self, sum: Self::Vector, a: Self::Vector) -> Self::Vector {
        // Each half is 256 times its upper byte, plus the lower one, which is made to be the upper.
        let (upper, ones) = (self.splat(0xff00_ff00_u32 as i32), self.splat(0x0001_0001));
        let odd = self.dot_i16(self.splat(0), self.and(a, upper), ones);
        let all = self.dot_i16(odd, self.and(self.shift_left(a, self.splat(8)), upper), ones);
        self.add(sum, self.shift_right(all, self.splat(8)))
    }

    /// The vector at the start of `from`.
    #[inline(always)]
    fn load<T: Pod>(self, from: &[T]) -> Self::Vector {
        assert!(size_of_val(from) >= size_of::<Self::Vector>());
        // SAFETY: the bytes are there, and any bits make a vector.
        unsafe { from.as_ptr().cast::<Self::Vector>().read_unaligned() }
    }

    /// Writes a vector to the start of `to`.
    #[inline(always)]
    fn store<T: Pod>(self, to: &mut [T], a: Self::Vector) {
        assert!(size_of_val(to) >= size_of::<Self::Vector>());
        // SAFETY: there is room, and any bits make a `Pod`.
        unsafe { to.as_mut_ptr().cast::<Self::Vector>().write_unaligned(a) }
    }
}

/// [`Simd::write_row`], a vector at a time.
///
/// # Safety
/// As for that.
#[inline(always)]
unsafe fn write_each<S: Simd, T: Pod, const V: usize>(
    s: S,
    to: *mut T,
    len: usize,
    row: [S::Vector; V],
) {
    unrolled!(for v in 0..V {
        let len = len.saturating_sub(v * S::LANES).min(S::LANES);
        // SAFETY: the caller's promise.
        unsafe { s.write(to.wrapping_add(v * S::LANES), len, row[v]) };
    });
}

/// The entries of `table` for lanes that are first saturated to bytes.
#[inline(always)]
fn look_up_each<S: Simd, const V: usize>(
    s: S,
    mut row: [S::Vector; V],
    table: &[i8; 256],
) -> [S::Vector; V] {
    for vector in &mut row {
        *vector = s.look_up(table, s.min(s.max(*vector, s.splat(-128)), s.splat(127)));
    }
    row
}

/// In each lane, the signed byte of `words` that the low two bits of `indices` choose.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn chosen_byte<S: Simd>(s: S, words: S::Vector, indices: S::Vector) -> S::Vector {
    let bytes_above = s.and(s.xor(indices, s.splat(3)), s.splat(3));
    let topmost = s.shift_left(words, s.shift_left(bytes_above, s.splat(3)));
    s.shift_right(topmost, s.splat(24))
}

/// Calls `f` with each of the first `len` lanes. A whole vector has a loop of its own, which the
/// compiler turns into vector instructions.
#[inline(always)]
fn for_first<S: Simd>(len: usize, mut f: impl FnMut(usize)) {
    if len == S::LANES {
        for i in 0..S::LANES {
            f(i);
        }
    } else {
        for i in 0..len.min(S::LANES) {
            f(i);
        }
    }
}

#[inline(always)]
fn each_lane<S: Simd, T: Pod>(s: S, a: S::Vector, f: impl Fn(T) -> T) -> S::Vector {
    let mut lanes = [T::zeroed(); MAX_LANES];
    s.store(&mut lanes, a);
    for lane in &mut lanes[..S::LANES] {
        *lane = f(*lane);
    }
    s.load(&lanes)
}

#[inline(always)]
fn each_f32<S: Simd>(s: S, a: S::Vector, b: S::Vector, f: impl Fn(f32, f32) -> f32) -> S::Vector {
    let (mut first, mut second) = ([0.0; MAX_LANES], [0.0; MAX_LANES]);
    s.store(&mut first, a);
    s.store(&mut second, b);
    first[..S::LANES].iter_mut().zip(second).for_each(|(a, b)| *a = f(*a, b));
    s.load(&first)
}

/// Defines methods of two vectors, each of which is one intrinsic.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! intrinsics {
    ($($method:ident => $intrinsic:ident,)*) => {$(
        #[inline(always)]
        #[allow(clippy::useless_transmute, clippy::missing_transmute_annotations)]
        fn $method(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
            use std::mem::transmute;
            // SAFETY: `self` proves that the host has the instruction, and any bits make a vector.
            unsafe { transmute($intrinsic(transmute(a), transmute(b))) }
        }
    )*};
}
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
use intrinsics;

/// `for $i in 0..$count`, up to 8, written out. The compiler does not unroll a loop with a long
/// body, and the vectors that such a loop indexes cannot stay in registers.
macro_rules! unrolled {
    (for $i:ident in 0..$count:ident $body:block) => {
        const { assert!($count <= 8) };
        unrolled!($i, $count, $body, 0 1 2 3 4 5 6 7);
    };
    ($i:ident, $count:ident, $body:block, $($number:literal)*) => {$(
        if const { $number < $count } {
            let $i = const { $number % $count };
            $body
        }
    )*};
}
pub(super) use unrolled;
