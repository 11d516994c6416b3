//! The sequences of operators that compilers fuse, fold or rewrite. Each random graph starts with one.

mod fits;

use self::Pattern::*;
use self::fits::Fit;
use super::purpose::Purpose;
use crate::ops::Feature::{self, ProFp, ProInt};
use crate::ops::Op::{self, *};

/// The part of a compiler that a random graph is aimed at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Pattern {
    /// Nodes that a back end may run as one kernel
    Fusions,
    /// The same, with the shapes and the quantisation of real networks
    Layers,
    /// Nodes that cancel, merge or do nothing, for a canonicaliser
    Rewrites,
    /// Nodes on constants, for a folder
    Constants,
    /// Transposes that cancel around other nodes
    Transposes,
    /// Convolutions that can be written as simpler operators
    Decompositions,
    /// Unknown dimensions, for shape inference
    Shapes,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Motif {
    pub ops: &'static [Op],
    /// For each node after the first, the nodes whose outputs are its first operands. Without an entry,
    /// a node reads the one before it.
    pub sources: &'static [&'static [usize]],
    /// The rank of the first input.
    pub rank: usize,
    /// The profile that the motif needs, or `None` if it works in both.
    pub profile: Option<Feature>,
    /// The purposes of its first node and of the others.
    pub first: Purpose,
    pub rest: Purpose,
    pub fit: Fit,
}

const fn motif(ops: &'static [Op], rank: usize) -> Motif {
    Motif {
        ops,
        sources: &[],
        rank,
        profile: None,
        first: Purpose::Plain,
        rest: Purpose::Plain,
        fit: fits::any,
    }
}

/// A compiler's rewrite of these tends to go wrong at the ends of a range, or for infinities and NaNs.
const fn special(ops: &'static [Op]) -> Motif {
    motif(ops, 2).first(Purpose::Special)
}

const fn layers(ops: &'static [Op], rank: usize) -> Motif {
    Motif { first: Purpose::Layer, rest: Purpose::Layer, ..motif(ops, rank) }
}

/// The second node has attributes with which it changes nothing.
const fn then_nothing(ops: &'static [Op], rank: usize) -> Motif {
    Motif { rest: Purpose::Least, ..motif(ops, rank) }
}

const fn folded(ops: &'static [Op], rank: usize) -> Motif {
    motif(ops, rank).first(Purpose::Folded)
}

const fn transposed(ops: &'static [Op], rank: usize) -> Motif {
    motif(ops, rank).fit(fits::undo_transpose)
}

impl Motif {
    const fn int(self) -> Self {
        Self { profile: Some(ProInt), ..self }
    }

    const fn fp(self) -> Self {
        Self { profile: Some(ProFp), ..self }
    }

    const fn first(self, first: Purpose) -> Self {
        Self { first, ..self }
    }

    const fn reading(self, sources: &'static [&'static [usize]]) -> Self {
        Self { sources, ..self }
    }

    const fn fit(self, fit: Fit) -> Self {
        Self { fit, ..self }
    }
}

/// The motifs of these patterns, or of all if there is none. The patterns take turns, so that a few
/// graphs have some of each.
pub(super) fn motifs(patterns: &[Pattern]) -> Vec<(Pattern, Motif)> {
    let chosen =
        MOTIFS.iter().filter(|(pattern, _)| patterns.is_empty() || patterns.contains(pattern));
    let numbered = chosen.flat_map(|&(pattern, all)| {
        all.iter().enumerate().map(move |(turn, &motif)| (turn, pattern, motif))
    });
    let mut numbered: Vec<_> = numbered.collect();
    numbered.sort_by_key(|&(turn, ..)| turn);
    numbered.into_iter().map(|(_, pattern, motif)| (pattern, motif)).collect()
}

const MOTIFS: &[(Pattern, &[Motif])] = &[
    (Fusions, FUSIONS),
    (Rewrites, REWRITES),
    (Layers, LAYERS),
    (Constants, CONSTANTS),
    (Transposes, TRANSPOSES),
    (Decompositions, DECOMPOSITIONS),
    (Shapes, SHAPES),
];

const FUSIONS: &[Motif] = &[
    motif(&[Conv2d, Rescale, Clamp], 4).int(),
    motif(&[DepthwiseConv2d, Rescale, Clamp], 4).int(),
    motif(&[MatMul, Rescale, Table], 3).int(),
    motif(&[Rescale, Add, Rescale], 4).int(),
    motif(&[Rescale, Rescale], 2).int(),
    motif(&[Mul, Rescale], 3).int(),
    motif(&[Table, Table], 2).int(),
    motif(&[Conv2d, Add, Clamp], 4),
    motif(&[MatMul, Add], 3),
    motif(&[Mul, Add], 2),
    motif(&[Transpose, MatMul], 3),
    motif(&[Transpose, ReduceMax], 3),
    motif(&[Tile, Slice], 2),
    motif(&[ReduceMax, Sub, Exp, ReduceSum, Reciprocal], 3).fp(),
    motif(&[Sigmoid, Mul], 3).fp(),
    special(&[Maximum, Minimum]).fp(),
    special(&[Abs, Sub, Mul, Sub, Equal]).fp(),
    special(&[Reverse, Mul, Sub, Add, GreaterEqual]).fp(),
];

const LAYERS: &[Motif] = &[
    layers(&[Conv2d, Rescale, Clamp], 4).int(),
    layers(&[Conv2d, Clamp], 4).fit(fits::relu6).fp(),
    layers(&[DepthwiseConv2d, Rescale, Clamp, Conv2d, Rescale], 4).int(),
    layers(&[DepthwiseConv2d, Clamp, Conv2d, Add], 4).fp(),
    layers(&[Rescale, Add, Rescale, Clamp], 4).int(),
    layers(&[Pad, Conv2d], 4),
    layers(&[Clamp, MaxPool2d], 4),
    layers(&[AvgPool2d, Conv2d], 4),
    layers(&[MatMul, Rescale, Table], 3).int(),
    layers(&[Transpose, MatMul, Mul, Add], 3).fp(),
    layers(&[Resize, Concat, Conv2d], 4),
    layers(&[Mul, Add, Clamp], 4).first(Purpose::Splat),
    // A quantised residual, attention's scores, a leaky ReLU in two forms, and swish.
    layers(&[Clamp, Rescale, Rescale, Add, Rescale], 4)
        .reading(&[&[0], &[0], &[1, 2]])
        .fit(fits::widening)
        .int(),
    layers(&[Clamp, Transpose, MatMul], 3).reading(&[&[0], &[0, 1]]).fit(fits::last_axes_swapped),
    layers(&[Add, Mul, Maximum], 4).reading(&[&[0], &[0, 1]]).fit(fits::scalar_constant).fp(),
    layers(&[Add, Mul, GreaterEqual, Select], 4)
        .reading(&[&[0], &[0], &[2, 0, 1]])
        .fit(fits::scalar_constant)
        .fp(),
    layers(&[Conv2d, Sigmoid, Mul], 4).reading(&[&[0], &[0, 1]]).fp(),
];

const REWRITES: &[Motif] = &[
    motif(&[Pad, Conv2d], 4),
    motif(&[Pad, DepthwiseConv2d], 4),
    motif(&[Pad, AvgPool2d], 4),
    motif(&[Pad, MaxPool2d], 4),
    motif(&[Transpose, Transpose], 4),
    motif(&[Transpose, Reshape, Reshape], 3),
    motif(&[Concat, Slice, Slice], 3),
    motif(&[Concat, Concat], 2),
    motif(&[Pad, Pad, Slice], 2),
    motif(&[Reverse, Reverse], 3),
    motif(&[Clamp, Clamp], 2),
    motif(&[Cast, Cast], 2),
    motif(&[Greater, LogicalNot, Select], 2),
    special(&[Cast, Cast]),
    special(&[Clamp, Clamp]).fp(),
    special(&[Negate, Negate]),
    special(&[Exp, Log]).fp(),
    special(&[Log, Exp]).fp(),
    special(&[Reciprocal, Reciprocal]).fp(),
    special(&[Greater, LogicalNot, Select]).fp(),
    special(&[Abs, Abs]),
    special(&[Clamp]).fit(fits::whole_range),
    motif(&[Pad, Conv2d], 4).fit(fits::neutral_padding),
    motif(&[Pad, DepthwiseConv2d], 4).fit(fits::neutral_padding),
    motif(&[Pad, MaxPool2d], 4).fit(fits::neutral_padding),
    motif(&[Concat, Slice], 3).fit(fits::slice_of_one_operand),
    motif(&[Concat, Concat], 3).fit(fits::same_axis),
    motif(&[Pad, Slice], 3),
    motif(&[Select], 2).fit(fits::constant_condition),
    motif(&[Mul], 1).first(Purpose::Neutral),
    motif(&[Add], 1).first(Purpose::Neutral),
    motif(&[Sub], 1).first(Purpose::Neutral),
    motif(&[IntDiv], 1).first(Purpose::Neutral),
    then_nothing(&[Clamp, AvgPool2d], 4),
    then_nothing(&[Clamp, MaxPool2d, Resize], 4),
    then_nothing(&[Reverse, Pad, Tile, Slice, Transpose, Reshape], 3),
    motif(&[ReduceMax, ReduceMin, ArgMax], 3).fit(fits::same_axis),
    motif(&[ReduceSum, Reverse, ReduceProduct], 3).fit(fits::same_axis),
    // Each node is within the level's limits, but the two merged would not be.
    motif(&[Concat, Concat], 1).first(Purpose::Limit).fit(fits::same_axis),
    motif(&[Pad, Conv2d], 4).first(Purpose::Limit).fit(fits::most_padding),
    motif(&[Pad, MaxPool2d], 4).first(Purpose::Limit).fit(fits::most_padding),
];

const CONSTANTS: &[Motif] = &[
    folded(&[Transpose], 3),
    folded(&[Mul], 2),
    folded(&[Reciprocal], 2).fp(),
    folded(&[Cast, Cast], 2),
    folded(&[ReduceSum], 3),
    folded(&[Add, Sub, IntDiv], 2),
    folded(&[ReduceMax, ReduceMin], 3),
    folded(&[Greater, ReduceAny, ReduceAll], 3),
    folded(&[GreaterEqual, Select], 2),
    folded(&[Equal, Cast], 2),
    folded(&[Reshape, Transpose, Slice], 3),
    folded(&[Reverse, Tile, Concat], 2),
];

const TRANSPOSES: &[Motif] = &[
    transposed(&[Transpose, Clamp, Transpose], 4),
    transposed(&[Transpose, Add, Transpose], 4),
    transposed(&[Transpose, Rescale, Transpose], 3).int(),
    transposed(&[Transpose, Mul, Sub, Transpose], 3),
    transposed(&[Transpose, Cast, Negate, Transpose], 3),
    transposed(&[Transpose, Table, Transpose], 3).int(),
    transposed(&[Transpose, Greater, Select, Transpose], 3),
    transposed(&[Transpose, Abs, Maximum, Transpose], 2),
    transposed(&[Transpose, Transpose], 3),
];

const DECOMPOSITIONS: &[Motif] = &[
    motif(&[TransposeConv2d], 4),
    motif(&[DepthwiseConv2d], 4).fit(fits::pointwise),
    layers(&[TransposeConv2d], 4),
    motif(&[DepthwiseConv2d], 4).first(Purpose::Least),
];

const SHAPES: &[Motif] = &[
    motif(&[Add, Mul, ReduceSum], 3),
    motif(&[Pad, Conv2d, Clamp], 4),
    motif(&[Transpose, MatMul, Sub], 3),
    motif(&[Pad, Slice, Concat], 2),
    motif(&[Rescale, MaxPool2d], 4).int(),
];
