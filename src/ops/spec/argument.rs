//! An operator's table of arguments.

use crate::tensor::DType;

/// An input or output, or a list of them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Argument {
    pub name: &'static str,
    pub dtype: ArgumentType,
    /// For inputs only: the shapes of outputs are what the operator's `check` returns.
    pub dims: Dims,
    pub is_list: bool,
    /// A compile-time constant, unless the implementation has EXT-DYNAMIC.
    pub is_constant: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ArgumentType {
    /// One of the operator's type names, such as `in_t`.
    Named(&'static str),
    /// The zero point of a tensor of the named type: that type, or fp32 if it is block-scaled.
    ZeroPoint(&'static str),
    /// A list of values of type `in_out_t` and, optionally, their scales of type `scale_t`.
    ValuesAndScales,
    Fixed(DType),
    /// Any tensor: the operator checks it itself.
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Dims {
    /// A name stands for the same size wherever it appears, and a number for itself.
    Named(&'static [&'static str]),
    MinRank(usize),
}

/// A tensor of any rank, whose type is one of the operator's type names.
pub(crate) const fn arg(name: &'static str, type_name: &'static str) -> Argument {
    typed(name, ArgumentType::Named(type_name))
}

pub(crate) const fn typed(name: &'static str, dtype: ArgumentType) -> Argument {
    Argument { name, dtype, dims: Dims::MinRank(0), is_list: false, is_constant: false }
}

/// A `shape_t`.
pub(crate) const fn shape_arg(name: &'static str) -> Argument {
    typed(name, ArgumentType::Fixed(DType::Shape)).constant()
}

/// Any number of tensors. An operator has at most one list of inputs and one of outputs.
pub(crate) const fn list(name: &'static str, dtype: ArgumentType) -> Argument {
    Argument { is_list: true, ..typed(name, dtype) }
}

impl Argument {
    /// The zero point for tensors of the named type.
    pub const fn zero_point(name: &'static str, type_name: &'static str) -> Self {
        typed(name, ArgumentType::ZeroPoint(type_name)).dims(&["1"]).constant()
    }

    pub const fn dims(self, names: &'static [&'static str]) -> Self {
        Self { dims: Dims::Named(names), ..self }
    }

    pub const fn min_rank(self, rank: usize) -> Self {
        Self { dims: Dims::MinRank(rank), ..self }
    }

    pub const fn constant(self) -> Self {
        Self { is_constant: true, ..self }
    }

    pub fn is_zero_point(&self) -> bool {
        matches!(self.dtype, ArgumentType::ZeroPoint(_))
    }

    /// The argument that each of `count` operands is for, with its position in its list, or
    /// `None` if there cannot be that many.
    pub fn assign(
        arguments: &'static [Self],
        count: usize,
    ) -> Option<impl Iterator<Item = (&'static Self, usize)> + Clone> {
        let single = arguments.iter().filter(|argument| !argument.is_list).count();
        let listed = count.checked_sub(single)?;
        (listed == 0 || single < arguments.len()).then(|| {
            arguments.iter().flat_map(move |argument| {
                (0..if argument.is_list { listed } else { 1 }).map(move |i| (argument, i))
            })
        })
    }
}
