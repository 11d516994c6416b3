//! The instructions of a [sweep](super::sweep).

use std::sync::Arc;

use super::scaling::Scaling;
use crate::tensor::DType;

/// An instruction of a machine that has one value, the accumulator. Each works on every lane by
/// itself.
#[derive(Clone)]
pub(super) enum Code {
    Read(Source),
    /// Copies the value to this register.
    Keep(usize),
    /// Writes the value to the chain's output. An integer saturates, and an fp16 is rounded.
    Store(Element),
    /// Saturates the value to a byte, and writes the entry that this chooses.
    StoreLookedUp(Arc<[i8; 256]>),
    /// With the value as the first operand, and the source as the second.
    Combine(Arithmetic, Source),
    /// A value that needs more than this many bits, fewer than 32, breaks a rule.
    RequireBits(i32),
    /// `(value + offset) << left`, which wraps.
    Shift {
        offset: i32,
        left: i32,
    },
    Clamp {
        min: i32,
        max: i32,
    },
    /// The upper half of the product with a multiplier, rounded and shifted right.
    Scale(Scaling),
    /// The same, where the value is first shifted left or the lower half takes part in rounding.
    /// A bit that the shift loses breaks a rule.
    ScaleFully(Scaling),
    /// The entry that the low byte chooses.
    LookUp(Arc<[i8; 256]>),
    /// `value & keep ^ flip`.
    Bits {
        keep: i32,
        flip: i32,
    },
    /// From int32 to fp32.
    ToFloat,
    RoundToFp16,
    /// A NaN stays one.
    ClampFloats {
        min: f32,
        max: f32,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Arithmetic {
    /// These three wrap.
    Add,
    Subtract,
    Multiply,
    /// An overflow in these two breaks a rule.
    CheckedAdd,
    CheckedSubtract,
    AddFloats,
    SubtractFloats,
    MultiplyFloats,
}

/// What a sweep can read.
#[derive(Clone, Copy)]
pub(super) enum Source {
    /// These bits in every lane.
    Constant(i32),
    Register(usize),
    /// A register whose lane `r` fills row `r` of the tile.
    RowValues(usize),
    /// One of the step's inputs, with the output's rows.
    Whole {
        input: usize,
        element: Element,
    },
    /// One of the step's inputs, with a single row that stands for all.
    Row {
        input: usize,
        element: Element,
    },
}

/// How a tensor stores the values of 32-bit lanes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Element {
    I8,
    I16,
    I32,
    F16,
    F32,
}

impl Element {
    pub fn of(dtype: DType) -> Option<Self> {
        use DType::{Bool, Fp16, Fp32, Int8, Int16, Int32};
        match dtype {
            Bool | Int8 => Some(Self::I8),
            Int16 => Some(Self::I16),
            Int32 => Some(Self::I32),
            Fp16 => Some(Self::F16),
            Fp32 => Some(Self::F32),
            _ => None,
        }
    }
}

impl Arithmetic {
    pub fn is_commutative(self) -> bool {
        !matches!(self, Self::Subtract | Self::CheckedSubtract | Self::SubtractFloats)
    }
}

impl Code {
    /// Whether its result depends on the column, as well as on its operands.
    pub fn is_per_channel(&self) -> bool {
        matches!(self, Self::Scale(scaling) | Self::ScaleFully(scaling) if scaling.is_per_channel())
    }

    /// About how many vector instructions it takes.
    pub fn cost(&self) -> usize {
        match self {
            Self::ScaleFully(_) => 18,
            Self::LookUp(_) => 9,
            Self::Scale(_) => 6,
            _ => 2,
        }
    }

    /// The register that it reads or writes.
    pub fn register(&mut self) -> Option<&mut usize> {
        match self {
            Self::Keep(register) => Some(register),
            Self::Read(source) | Self::Combine(_, source) => match source {
                Source::Register(register) | Source::RowValues(register) => Some(register),
                _ => None,
            },
            _ => None,
        }
    }

    /// Appends this to `codes`, joined with the last of them where one code can do both.
    pub fn append_to(self, codes: &mut Vec<Self>) {
        match (codes.last_mut(), &self) {
            (_, Self::Shift { offset: 0, left: 0 }) => {}
            (Some(&mut Self::Shift { offset: first, left: 0 }), &Self::Shift { offset, left }) => {
                codes.pop();
                Self::Shift { offset: first.wrapping_add(offset), left }.append_to(codes);
            }
            (Some(Self::Clamp { min: low, max: high }), &Self::Clamp { min, max }) => {
                (*low, *high) = ((*low).clamp(min, max), (*high).clamp(min, max));
            }
            (Some(Self::LookUp(table)), Self::Store(Element::I8)) => {
                let joined = Self::StoreLookedUp(Arc::clone(table));
                codes.pop();
                joined.append_to(codes);
            }
            (
                Some(Self::Clamp { min: -128, max: 127 }),
                Self::Store(Element::I8) | Self::StoreLookedUp(_),
            )
            | (Some(Self::Clamp { min: -32768, max: 32767 }), Self::Store(Element::I16))
            | (Some(Self::RoundToFp16), Self::Store(Element::F16)) => {
                codes.pop();
                codes.push(self);
            }
            _ => codes.push(self),
        }
    }
}
