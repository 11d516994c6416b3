//! One step of a sum of products, in each type. The multiply and the add are never fused, so each of
//! them rounds.

use crate::exec::cpu::lanes::Lane;
use crate::exec::cpu::simd::{Isa, Simd};

/// The arithmetic of a sum of products.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Sum {
    /// int32, from four int8 pairs at a time. In a depthwise sum, from one int8 input and an
    /// int16 weight.
    Int8,
    /// int32, from two int16 pairs at a time.
    Int16,
    Fp16,
    Bf16,
    Fp32,
    Fp64,
}

impl Sum {
    /// The lane type of the sums. One step reads a *unit* of each operand, as wide as this lane.
    pub fn lane(self) -> Lane {
        match self {
            Self::Int8 | Self::Int16 => Lane::I32,
            Self::Fp16 | Self::Bf16 | Self::Fp32 => Lane::F32,
            Self::Fp64 => Lane::F64,
        }
    }

    /// The most vectors in a strip: two for fp64, and where each step's rounding needs registers.
    pub fn strip_vectors(self, isa: Isa) -> usize {
        if matches!(self, Self::Fp16 | Self::Bf16 | Self::Fp64) {
            2
        } else {
            isa.facts().strip_vectors
        }
    }
}

/// A [`Sum`] as code.
pub(super) trait Arithmetic {
    const UNIT: usize = 4;
    /// The bytes of one column's input in a depthwise sum.
    const DEPTHWISE_INPUT: usize = Self::UNIT;
    /// Whether this type is common enough in networks to compile a kernel for every block shape.
    const IS_TUNED: bool = false;
    const HAS_INT32_SUMS: bool = false;

    fn step<S: Simd>(s: S, sum: S::Vector, input: S::Vector, weight: S::Vector) -> S::Vector;

    /// The sum of floats.
    #[inline(always)]
    fn add<S: Simd>(s: S, a: S::Vector, b: S::Vector) -> S::Vector {
        s.add_f32(a, b)
    }

    /// The unit at `input + at`, in every lane.
    ///
    /// # Safety
    /// The unit must be readable.
    #[inline(always)]
    unsafe fn splat<S: Simd>(s: S, input: *const u8, at: usize) -> S::Vector {
        // SAFETY: the caller's promise.
        unsafe {
            match Self::UNIT {
                4 => s.splat(input.add(at).cast::<i32>().read_unaligned()),
                _ => s.splat_i64(input.add(at).cast::<i64>().read_unaligned()),
            }
        }
    }

    /// One step of a row of sums, all of which read the unit at `input + at`.
    ///
    /// # Safety
    /// The unit must be readable.
    #[inline(always)]
    unsafe fn step_row<S: Simd, const V: usize>(
        s: S,
        sums: &mut [S::Vector; V],
        input: *const u8,
        at: usize,
        weights: &[S::Vector; V],
    ) {
        // SAFETY: the caller's promise.
        let x = unsafe { Self::splat(s, input, at) };
        for v in 0..V {
            sums[v] = Self::step(s, sums[v], x, weights[v]);
        }
    }

    /// The inputs of the columns in vector `v` of a depthwise strip.
    ///
    /// # Safety
    /// Those inputs must be readable.
    #[inline(always)]
    unsafe fn columns<S: Simd>(s: S, input: *const u8, v: usize) -> S::Vector {
        // SAFETY: the caller's promise; any bits make a vector.
        unsafe {
            match Self::DEPTHWISE_INPUT {
                1 => {
                    s.widen_i8(std::slice::from_raw_parts(input.add(v * S::LANES).cast(), S::LANES))
                }
                _ => input.cast::<S::Vector>().add(v).read_unaligned(),
            }
        }
    }
}

pub(super) struct Int8;

impl Arithmetic for Int8 {
    const HAS_INT32_SUMS: bool = true;
    const IS_TUNED: bool = true;

    #[inline(always)]
    fn step<S: Simd>(s: S, sum: S::Vector, input: S::Vector, weight: S::Vector) -> S::Vector {
        s.dot_i8(sum, input, weight)
    }

    #[inline(always)]
    unsafe fn splat<S: Simd>(s: S, input: *const u8, at: usize) -> S::Vector {
        // SAFETY: the caller's promise.
        unsafe { s.splat_bytes(input, at) }
    }
}

/// In a depthwise sum each weight's upper 16 bits are zero, so those of the input do not matter.
pub(super) struct Int16;

impl Arithmetic for Int16 {
    const HAS_INT32_SUMS: bool = true;
    const DEPTHWISE_INPUT: usize = 1;
    const IS_TUNED: bool = true;

    #[inline(always)]
    fn step<S: Simd>(s: S, sum: S::Vector, input: S::Vector, weight: S::Vector) -> S::Vector {
        s.dot_i16(sum, input, weight)
    }
}

pub(super) struct Fp16;

impl Arithmetic for Fp16 {
    #[inline(always)]
    fn step<S: Simd>(s: S, sum: S::Vector, input: S::Vector, weight: S::Vector) -> S::Vector {
        s.round_fp16(s.add_f32(sum, s.round_fp16(s.mul_f32(input, weight))))
    }
}

pub(super) struct Bf16;

impl Bf16 {
    /// Rounds to bf16. NaNs survive, since those computed from bf16 values have a zero lower half.
    #[inline(always)]
    fn round<S: Simd>(s: S, x: S::Vector) -> S::Vector {
        let odd = s.and(s.shift_right(x, s.splat(16)), s.splat(1));
        s.and(s.add(s.add(x, s.splat(0x7fff)), odd), s.splat(!0xffff))
    }
}

impl Arithmetic for Bf16 {
    #[inline(always)]
    fn step<S: Simd>(s: S, sum: S::Vector, input: S::Vector, weight: S::Vector) -> S::Vector {
        Self::round(s, s.add_f32(sum, Self::round(s, s.mul_f32(input, weight))))
    }
}

pub(super) struct Fp32;

impl Arithmetic for Fp32 {
    const IS_TUNED: bool = true;

    #[inline(always)]
    fn step<S: Simd>(s: S, sum: S::Vector, input: S::Vector, weight: S::Vector) -> S::Vector {
        s.add_f32(sum, s.mul_f32(input, weight))
    }

    #[inline(always)]
    unsafe fn step_row<S: Simd, const V: usize>(
        s: S,
        sums: &mut [S::Vector; V],
        input: *const u8,
        at: usize,
        weights: &[S::Vector; V],
    ) {
        for v in 0..V {
            // SAFETY: the caller's promise.
            sums[v] = s.add_f32(sums[v], unsafe { s.mul_f32_by(weights[v], input, at) });
        }
    }
}

pub(super) struct Fp64;

impl Arithmetic for Fp64 {
    const UNIT: usize = 8;

    #[inline(always)]
    fn step<S: Simd>(s: S, sum: S::Vector, input: S::Vector, weight: S::Vector) -> S::Vector {
        s.add_f64(sum, s.mul_f64(input, weight))
    }

    #[inline(always)]
    fn add<S: Simd>(s: S, a: S::Vector, b: S::Vector) -> S::Vector {
        s.add_f64(a, b)
    }
}
