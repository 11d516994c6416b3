//! The one table of element types.

use std::fmt;
use std::ops::RangeInclusive;

use crate::numeric::FloatFormat;

/// How the stored bits of an element are read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Class {
    /// 0 or 1.
    Bool,
    /// A sign-extended integer.
    Int,
    /// A code of this format, in the low bits.
    Float(&'static FloatFormat),
    /// A value of this type, followed by the scale of its block.
    Block(DType),
}

macro_rules! dtypes {
    ($($(#[$doc:meta])* $variant:ident: $name:literal, $bits:literal, $width:literal, $class:expr;)*) => {
        /// The type of a tensor's elements.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum DType { $($(#[$doc])* $variant,)* }

        impl DType {
            /// Every type.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The type's name in messages and reports, such as `int8` or `fp8e4m3`.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// The significant bits of an element, without its share of a scale.
            pub const fn bits(self) -> u32 {
                match self { $(Self::$variant => $bits,)* }
            }

            /// The bytes that an element takes in a [`Tensor`](super::Tensor).
            pub const fn width(self) -> usize {
                match self { $(Self::$variant => $width,)* }
            }

            pub(crate) const fn class(self) -> Class {
                match self { $(Self::$variant => $class,)* }
            }
        }
    };
}

dtypes! {
    /// Boolean, stored as 0 or 1.
    Bool: "bool", 1, 1, Class::Bool;
    /// 4-bit integer, stored as `i8`.
    Int4: "int4", 4, 1, Class::Int;
    /// 8-bit integer.
    Int8: "int8", 8, 1, Class::Int;
    /// 16-bit integer.
    Int16: "int16", 16, 2, Class::Int;
    /// 32-bit integer.
    Int32: "int32", 32, 4, Class::Int;
    /// 48-bit integer, stored as `i64`.
    Int48: "int48", 48, 8, Class::Int;
    /// 64-bit integer.
    Int64: "int64", 64, 8, Class::Int;
    /// The entries of a `shape_t`, stored as `i64` in a tensor of rank 1.
    Shape: "shape", 64, 8, Class::Int;
    /// 4-bit float, stored as its code in a `u8`.
    Fp4E2M1: "fp4e2m1", 4, 1, Class::Float(&FloatFormat::FP4E2M1);
    /// 6-bit float with 3 fraction bits, stored as its code in a `u8`.
    Fp6E2M3: "fp6e2m3", 6, 1, Class::Float(&FloatFormat::FP6E2M3);
    /// 6-bit float with 2 fraction bits, stored as its code in a `u8`.
    Fp6E3M2: "fp6e3m2", 6, 1, Class::Float(&FloatFormat::FP6E3M2);
    /// 8-bit float without infinities, stored as its code.
    Fp8E4M3: "fp8e4m3", 8, 1, Class::Float(&FloatFormat::FP8E4M3);
    /// 8-bit float with infinities, stored as its code.
    Fp8E5M2: "fp8e5m2", 8, 1, Class::Float(&FloatFormat::FP8E5M2);
    /// 8-bit power of two, the scale of a block, stored as its code.
    Fp8UE8M0: "fp8ue8m0", 8, 1, Class::Float(&FloatFormat::FP8UE8M0);
    /// 8-bit integer in units of 1/64.
    MxInt8: "mxint8", 8, 1, Class::Float(&FloatFormat::MXINT8);
    /// IEEE half precision, stored as its code in a `u16`.
    Fp16: "fp16", 16, 2, Class::Float(&FloatFormat::FP16);
    /// The upper half of an fp32, stored as its code in a `u16`.
    Bf16: "bf16", 16, 2, Class::Float(&FloatFormat::BF16);
    /// IEEE single precision.
    Fp32: "fp32", 32, 4, Class::Float(&FloatFormat::FP32);
    /// IEEE double precision: what precise mode makes of every float. No graph declares it.
    Fp64: "fp64", 64, 8, Class::Float(&FloatFormat::FP64);
    /// Blocks of 32 fp4e2m1 values with one scale.
    BlockFp4E2M1: "bs32_fp4e2m1", 4, 2, Class::Block(DType::Fp4E2M1);
    /// Blocks of 32 fp6e2m3 values with one scale.
    BlockFp6E2M3: "bs32_fp6e2m3", 6, 2, Class::Block(DType::Fp6E2M3);
    /// Blocks of 32 fp6e3m2 values with one scale.
    BlockFp6E3M2: "bs32_fp6e3m2", 6, 2, Class::Block(DType::Fp6E3M2);
    /// Blocks of 32 fp8e4m3 values with one scale.
    BlockFp8E4M3: "bs32_fp8e4m3", 8, 2, Class::Block(DType::Fp8E4M3);
    /// Blocks of 32 fp8e5m2 values with one scale.
    BlockFp8E5M2: "bs32_fp8e5m2", 8, 2, Class::Block(DType::Fp8E5M2);
    /// Blocks of 32 mxint8 values with one scale.
    BlockMxInt8: "bs32_mxint8", 8, 2, Class::Block(DType::MxInt8);
    /// What precise mode makes of every block-scaled type. No graph declares it.
    BlockFp64: "bs32_fp64", 64, 16, Class::Block(DType::Fp64);
}

impl DType {
    /// The type of this [`name`](Self::name), in either case.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|dtype| dtype.name().eq_ignore_ascii_case(name))
    }

    /// Whether the elements are floating-point numbers, block-scaled ones included.
    pub const fn is_float(self) -> bool {
        matches!(self.class(), Class::Float(_) | Class::Block(_))
    }

    /// The type of a block's values, if this type is block-scaled.
    pub const fn block_values(self) -> Option<Self> {
        match self.class() {
            Class::Block(values) => Some(values),
            _ => None,
        }
    }

    /// The block-scaled type with values of this type, if there is one.
    pub fn block_scaled(self) -> Option<Self> {
        Self::ALL.iter().copied().find(|dtype| dtype.block_values() == Some(self))
    }

    /// The format of a float, or of a block's values.
    pub(crate) const fn float_format(self) -> Option<&'static FloatFormat> {
        match self.class() {
            Class::Float(format) => Some(format),
            Class::Block(values) => values.float_format(),
            Class::Bool | Class::Int => None,
        }
    }

    /// The values of a signed integer of this type's size.
    pub(crate) const fn int_range(self) -> RangeInclusive<i64> {
        let unused = 64 - self.bits();
        i64::MIN >> unused..=i64::MAX >> unused
    }

    /// An integer of this type, with its bits read as unsigned.
    pub(crate) const fn zero_extend(self, value: i64) -> i64 {
        (value as u64 & (u64::MAX >> (64 - self.bits()))) as i64
    }

    /// The type that stands for this one in precise mode.
    pub(crate) const fn precise(self) -> Self {
        match self.class() {
            Class::Float(_) => Self::Fp64,
            Class::Block(_) => Self::BlockFp64,
            Class::Bool | Class::Int => self,
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
