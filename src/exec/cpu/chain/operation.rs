//! Passes over a tile, made from functions of single values.

use std::ops::{Add, Div, Mul, Neg, Range, Sub};

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::Tile;
use crate::exec::cpu::half::{round_to_bf16, round_to_fp16};
use crate::exec::cpu::lanes::Lane;
use crate::exec::cpu::simd::{Isa, Simd, with_simd};
use crate::ops::NanMode;
use crate::ops::shared::{apply_max, apply_min};
use crate::tensor::DType;

/// Writes a register from up to three others, and tells whether every rule held.
///
/// It may also run on padding lanes, which can hold any bits.
pub(in crate::exec::cpu) type Operation =
    Box<dyn Fn(&Tile, &[&[u8]], &mut [u8]) -> bool + Send + Sync>;

/// `f32` or `f64`.
pub(in crate::exec::cpu) trait Real:
    Pod
    + Send
    + Sync
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    fn nearest(x: f64) -> Self;
    fn abs(self) -> Self;
    fn sqrt(self) -> Self;
    fn floor(self) -> Self;
}

macro_rules! reals {
    ($($real:ty),*) => {$(
        impl Real for $real {
            fn nearest(x: f64) -> Self {
                x as Self
            }

            #[inline(always)]
            fn abs(self) -> Self {
                self.abs()
            }

            #[inline(always)]
            fn sqrt(self) -> Self {
                self.sqrt()
            }

            #[inline(always)]
            fn floor(self) -> Self {
                self.floor()
            }
        }
    )*};
}
reals!(f32, f64);

/// The pass for a function that gives its result, and whether that breaks a rule.
pub(super) fn checked<A: Pod, R: Pod>(
    isa: Isa,
    f: impl Fn(A, A) -> (R, bool) + Send + Sync + 'static,
) -> Operation {
    checked_with_fma(
        isa,
        #[inline(always)]
        move |a, b, _| f(a, b),
    )
}

/// [`checked`] for a function that is also told whether the instruction set has `mul_add`.
pub(super) fn checked_with_fma<A: Pod, R: Pod>(
    isa: Isa,
    f: impl Fn(A, A, bool) -> (R, bool) + Send + Sync + 'static,
) -> Operation {
    Box::new(move |tile, operands, to| {
        let (a, b): (&[A], &[A]) =
            (cast_slice(operands[0]), cast_slice(operands[operands.len() - 1]));
        holds_outside_padding(tile, &mut |lanes| {
            let (a, b, f) = (&a[lanes.start..], &b[lanes.start..], &f);
            let to: &mut [R] = &mut cast_slice_mut(to)[lanes];
            with_simd!(isa, simd => pass(a, b, to, simd.has_fma(), f))
        })
    })
}

#[inline(always)]
fn pass<A: Pod, R: Pod>(
    a: &[A],
    b: &[A],
    to: &mut [R],
    has_fma: bool,
    f: &impl Fn(A, A, bool) -> (R, bool),
) -> bool {
    let mut is_broken = false;
    for ((to, &a), &b) in to.iter_mut().zip(a).zip(b) {
        let (result, breaks) = f(a, b, has_fma);
        *to = result;
        is_broken |= breaks;
    }
    !is_broken
}

/// Runs `pass` on the whole tile. If a rule breaks, as a division does on the zeros that pad a row,
/// runs it again on each row without its padding.
pub(super) fn holds_outside_padding(
    tile: &Tile,
    pass: &mut dyn FnMut(Range<usize>) -> bool,
) -> bool {
    pass(0..tile.lanes()) || tile.columns < tile.pitch() && tile.row_lanes().all(pass)
}

/// The pass that calls a function for each lane but the padding, without vectors.
pub(super) fn scalar<T: Pod>(f: impl Fn(T, T) -> T + Send + Sync + 'static) -> Operation {
    Box::new(move |tile, operands, to| {
        let (a, b) = (cast_slice(operands[0]), cast_slice(operands[operands.len() - 1]));
        let to = &mut cast_slice_mut(to)[..tile.lanes()];
        to.fill(T::zeroed());
        tile.row_lanes().flatten().for_each(|lane| to[lane] = f(a[lane], b[lane]));
        true
    })
}

pub(in crate::exec::cpu) fn binary<A: Pod, R: Pod>(
    isa: Isa,
    f: impl Fn(A, A) -> R + Send + Sync + 'static,
) -> Operation {
    checked(
        isa,
        #[inline(always)]
        move |a, b| (f(a, b), false),
    )
}

pub(in crate::exec::cpu) fn unary<A: Pod, R: Pod>(
    isa: Isa,
    f: impl Fn(A) -> R + Send + Sync + 'static,
) -> Operation {
    checked(
        isa,
        #[inline(always)]
        move |a, _| (f(a), false),
    )
}

/// The pass that rounds lanes to `dtype`, or `None` if they need no rounding.
pub(in crate::exec::cpu) fn rounding(isa: Isa, dtype: DType) -> Option<Operation> {
    match dtype {
        DType::Fp32 | DType::Fp64 => None,
        DType::Fp16 => Some(unary(isa, round_to_fp16)),
        DType::Bf16 => Some(unary(isa, round_to_bf16)),
        _ => dtype.float_format().map(|f| unary(isa, |x: f32| f.round(x.into()) as f32)),
    }
}

/// The sum, not yet rounded to a narrow type. An int32 must not overflow.
pub(in crate::exec::cpu) fn add(isa: Isa, lane: Lane) -> Operation {
    match lane {
        Lane::F32 => binary(isa, |a: f32, b| a + b),
        Lane::F64 => binary(isa, |a: f64, b| a + b),
        _ => checked(isa, |a: i32, b| {
            let sum = a.wrapping_add(b);
            (sum, (a ^ sum) & (b ^ sum) < 0)
        }),
    }
}

/// The product of two floats, not yet rounded to a narrow type.
pub(in crate::exec::cpu) fn multiply_floats(isa: Isa, lane: Lane) -> Operation {
    match lane {
        Lane::F32 => binary(isa, |a: f32, b| a * b),
        _ => binary(isa, |a: f64, b| a * b),
    }
}

/// `apply_max` or `apply_min`.
pub(in crate::exec::cpu) fn extremum(
    isa: Isa,
    lane: Lane,
    is_max: bool,
    nan_mode: NanMode,
) -> Operation {
    fn of<T: Pod + PartialOrd>(isa: Isa, is_max: bool, nan_mode: NanMode) -> Operation {
        if is_max {
            binary(isa, move |a: T, b| apply_max(a, b, nan_mode))
        } else {
            binary(isa, move |a: T, b| apply_min(a, b, nan_mode))
        }
    }
    match lane {
        Lane::F32 => of::<f32>(isa, is_max, nan_mode),
        Lane::F64 => of::<f64>(isa, is_max, nan_mode),
        _ => of::<i32>(isa, is_max, nan_mode),
    }
}
