//! The sequences of operators that compilers fuse or fold. Each random graph starts with one.

use crate::ops::Feature::{self, ProFp, ProInt};
use crate::ops::Op::{self, *};

pub(super) struct Motif {
    /// Each reads the output of the one before.
    pub ops: &'static [Op],
    /// The rank of the first input.
    pub rank: usize,
    /// The profile that the motif needs, or `None` if it works in both.
    pub profile: Option<Feature>,
    /// Whether to test it mostly with special values, because a compiler's rewrite of it tends to
    /// go wrong at the ends of a range, or for infinities and NaNs.
    pub has_specials: bool,
}

const fn motif(ops: &'static [Op], rank: usize, profile: Option<Feature>) -> Motif {
    Motif { ops, rank, profile, has_specials: false }
}

const fn with_specials(ops: &'static [Op], profile: Option<Feature>) -> Motif {
    Motif { has_specials: true, ..motif(ops, 2, profile) }
}

pub(super) const MOTIFS: &[Motif] = &[
    motif(&[Conv2d, Rescale, Clamp], 4, Some(ProInt)),
    motif(&[DepthwiseConv2d, Rescale, Clamp], 4, Some(ProInt)),
    motif(&[MatMul, Rescale, Table], 3, Some(ProInt)),
    motif(&[Rescale, Add, Rescale], 4, Some(ProInt)),
    motif(&[Rescale, Rescale], 2, Some(ProInt)),
    motif(&[Mul, Rescale], 3, Some(ProInt)),
    motif(&[Table, Table], 2, Some(ProInt)),
    motif(&[Conv2d, Add, Clamp], 4, None),
    motif(&[MatMul, Add], 3, None),
    motif(&[Mul, Add], 2, None),
    motif(&[Pad, Conv2d], 4, None),
    motif(&[Pad, DepthwiseConv2d], 4, None),
    motif(&[Pad, AvgPool2d], 4, None),
    motif(&[Pad, MaxPool2d], 4, None),
    motif(&[Transpose, MatMul], 3, None),
    motif(&[Transpose, Transpose], 4, None),
    motif(&[Transpose, Reshape, Reshape], 3, None),
    motif(&[Transpose, ReduceMax], 3, None),
    motif(&[Concat, Slice, Slice], 3, None),
    motif(&[Concat, Concat], 2, None),
    motif(&[Pad, Pad, Slice], 2, None),
    motif(&[Reverse, Reverse], 3, None),
    motif(&[Tile, Slice], 2, None),
    motif(&[Clamp, Clamp], 2, None),
    motif(&[Cast, Cast], 2, None),
    motif(&[Greater, LogicalNot, Select], 2, None),
    motif(&[ReduceMax, Sub, Exp, ReduceSum, Reciprocal], 3, Some(ProFp)),
    motif(&[Sigmoid, Mul], 3, Some(ProFp)),
    with_specials(&[Cast, Cast], None),
    with_specials(&[Clamp, Clamp], Some(ProFp)),
    with_specials(&[Maximum, Minimum], Some(ProFp)),
    with_specials(&[Negate, Negate], None),
    with_specials(&[Exp, Log], Some(ProFp)),
    with_specials(&[Log, Exp], Some(ProFp)),
    with_specials(&[Reciprocal, Reciprocal], Some(ProFp)),
    with_specials(&[Abs, Sub, Mul, Sub, Equal], Some(ProFp)),
    with_specials(&[Reverse, Mul, Sub, Add, GreaterEqual], Some(ProFp)),
    with_specials(&[Greater, LogicalNot, Select], Some(ProFp)),
];
