//! Operators' attributes.

use crate::ops::custom::Binding;
use crate::tensor::DType;

/// What comparisons make of a NaN.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NanMode {
    /// Any NaN makes the result NaN.
    #[default]
    Propagate,
    /// The result is NaN only if every operand is.
    Ignore,
}

/// How RESIZE samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ResizeMode {
    /// The nearest input element.
    Nearest,
    /// A blend of the four nearest.
    Bilinear,
}

/// How RESCALE rounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RoundingMode {
    /// Once, with ties upwards.
    Single,
    /// In any way that stays within an error bound.
    Inexact,
    /// As two shifts, each rounded, would.
    Double,
}

macro_rules! attributes {
    ($($(#[$doc:meta])* $name:ident: $field:ty = $given:ty;)*) => {
        /// The attributes of every operator, under the specification's names. An operator reads
        /// its own and ignores the rest. Each has a setter of the same name:
        ///
        /// ```
        /// use tosa_oracle::{Attributes, DType};
        ///
        /// let pool = Attributes::new().kernel([2, 2]).stride([2, 2]).pad([0; 4]).acc_type(DType::Fp32);
        /// assert_eq!(pool.kernel, [2, 2]);
        /// ```
        #[derive(Clone, Debug, Default, PartialEq)]
        #[non_exhaustive]
        pub struct Attributes {
            $($(#[$doc])* pub $name: $field,)*
            pub(crate) binding: Binding,
        }

        impl Attributes {
            $($(#[$doc])*
            #[must_use]
            pub fn $name(mut self, value: $given) -> Self {
                self.$name = value.into();
                self
            })*
        }
    };
}

attributes! {
    /// The axis to work along, counted from the outermost.
    axis: i32 = i32;
    /// What comparisons make of a NaN.
    nan_mode: NanMode = NanMode;
    /// A pool's window size, for each spatial axis.
    kernel: Vec<i32> = impl Into<Vec<i32>>;
    /// The window's step, for each spatial axis.
    stride: Vec<i32> = impl Into<Vec<i32>>;
    /// The distance between a window's taps, for each spatial axis.
    dilation: Vec<i32> = impl Into<Vec<i32>>;
    /// The padding before and after each spatial axis.
    pad: Vec<i32> = impl Into<Vec<i32>>;
    /// TRANSPOSE_CONV2D: the output's padding before and after each spatial axis.
    out_pad: Vec<i32> = impl Into<Vec<i32>>;
    /// The type in which sums are kept.
    acc_type: Option<DType> = DType;
    /// Whether a dot product's error bound follows its own inputs, not the tensor's largest.
    local_bound: bool = bool;
    /// FFT2D: whether the transform is the inverse one.
    inverse: bool = bool;
    /// CLAMP: the lower bound, a value of the input's type.
    min_val: f64 = f64;
    /// CLAMP: the upper bound, a value of the input's type.
    max_val: f64 = f64;
    /// ARITHMETIC_RIGHT_SHIFT: whether to round instead of truncating.
    round: bool = bool;
    /// TRANSPOSE: the input axis for each output axis.
    perms: Vec<i32> = impl Into<Vec<i32>>;
    /// RESIZE: how to sample.
    mode: Option<ResizeMode> = ResizeMode;
    /// RESCALE: whether the multipliers are int32, not int16.
    scale32: bool = bool;
    /// RESCALE: how to round.
    rounding_mode: Option<RoundingMode> = RoundingMode;
    /// RESCALE: whether each channel has its own multiplier and shift.
    per_channel: bool = bool;
    /// RESCALE and CAST: whether the input's bits are read as unsigned.
    input_unsigned: bool = bool;
    /// RESCALE: whether the output's bits are written as unsigned.
    output_unsigned: bool = bool;
    /// The `*_BLOCK_SCALED` operators: the values that share a scale, 32 or 1.
    block_size: u32 = u32;
    /// ASSERT_EQUAL_SHAPE: whether a 1 matches any size.
    allow_broadcast: bool = bool;
    /// COND_IF: the name of the block for a true condition.
    then_graph: String = impl Into<String>;
    /// COND_IF: the name of the block for a false condition.
    else_graph: String = impl Into<String>;
    /// WHILE_LOOP: the name of the block that decides whether to go on.
    cond_graph: String = impl Into<String>;
    /// WHILE_LOOP: the name of the block that makes the next values.
    body_graph: String = impl Into<String>;
    /// CUSTOM: the operator's name within its domain.
    operator_name: String = impl Into<String>;
    /// CUSTOM: who defines the operator.
    domain_name: String = impl Into<String>;
    /// CUSTOM: attributes in a form of the operator's own.
    implementation_attrs: Vec<u8> = impl Into<Vec<u8>>;
}

impl Attributes {
    /// Attributes that are all zero, false, empty or absent.
    pub fn new() -> Self {
        Self::default()
    }
}
