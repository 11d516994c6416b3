//! The commonest pools, which read their input in place and keep their results in registers.

use std::ops::Range;

use bytemuck::cast_slice;

use crate::exec::cpu::rows::{Row, fold_rows};
use crate::exec::cpu::simd::{Isa, Simd, with_simd};
use crate::ops::NanMode;
use crate::ops::spec::Combiner;
use crate::tensor::DType;

/// Neighbouring lanes of a tile, and the offset of the first one's origin in the input.
pub(super) struct Stretch {
    pub lanes: Range<usize>,
    pub origin: usize,
}

/// A way to combine fp32 values, or bytes: int8 or Booleans.
#[derive(Clone, Copy)]
pub(super) enum InPlace {
    FloatSum,
    FloatMax,
    FloatMin,
    ByteSum,
    ByteMax,
    ByteMin,
}

impl InPlace {
    /// For a window of at most `taps` values of `dtype`.
    pub fn of(dtype: DType, combiner: Combiner, nan_mode: NanMode, taps: usize) -> Option<Self> {
        let propagates = nan_mode == NanMode::Propagate;
        Some(match (dtype, combiner) {
            (DType::Fp32, Combiner::Sum) => Self::FloatSum,
            (DType::Fp32, Combiner::Max) if propagates => Self::FloatMax,
            (DType::Fp32, Combiner::Min) if propagates => Self::FloatMin,
            // So few values cannot overflow.
            (DType::Int8, Combiner::Sum) if taps < 1 << 23 => Self::ByteSum,
            (DType::Bool | DType::Int8, Combiner::Max) => Self::ByteMax,
            (DType::Bool | DType::Int8, Combiner::Min) => Self::ByteMin,
            _ => return None,
        })
    }

    /// The bits of a lane before it has taken in any value.
    pub fn start(self) -> i32 {
        match self {
            Self::FloatSum | Self::ByteSum => 0,
            Self::FloatMax => f32::NEG_INFINITY.to_bits() as i32,
            Self::FloatMin => f32::INFINITY.to_bits() as i32,
            Self::ByteMax => i32::MIN,
            Self::ByteMin => i32::MAX,
        }
    }

    /// Takes taps into the stretches' lanes. Each is its offset from the origin, with the input's
    /// zero point as its value.
    pub fn take(
        self,
        isa: Isa,
        input: &[u8],
        stretches: &[Stretch],
        taps: &[Row],
        results: &mut [i32],
    ) {
        macro_rules! fold {
            ($element:ty, |$s:ident, $a:ident, $b:ident, $zero_point:pat_param| $step:expr) => {{
                let input: &[$element] = cast_slice(input);
                with_simd!(isa, $s => for Stretch { lanes, origin } in stretches {
                    let (results, input) = (&mut results[lanes.start..], &input[*origin..]);
                    fold_rows($s, results, lanes.len(), input, taps, #[inline(always)] |$a, $b, $zero_point| $step);
                })
            }};
        }
        match self {
            Self::FloatSum => fold!(f32, |s, a, b, _| s.add_f32(a, b)),
            Self::FloatMax => fold!(f32, |s, a, b, _| s.max_f32(a, b)),
            Self::FloatMin => fold!(f32, |s, a, b, _| s.min_f32(a, b)),
            Self::ByteSum => fold!(i8, |s, a, b, zero_point| s.add(a, s.sub(b, zero_point))),
            Self::ByteMax => fold!(i8, |s, a, b, _| s.max(a, b)),
            Self::ByteMin => fold!(i8, |s, a, b, _| s.min(a, b)),
        }
    }
}
