//! The sequences of operators that compilers fuse or fold. Each random graph starts with one.

use crate::ops::Feature::{self, ProFp, ProInt};
use crate::ops::Op::{self, *};

pub(super) struct Motif {
    /// Each reads the output of the one before.
    pub ops: &'static [Op],
    /// The rank of the first input.
    pub rank: usize,
    /// The profile that the motif needs, if either will not do.
    pub profile: Option<Feature>,
    /// Whether the rewrite goes wrong at the ends of a range, or with infinities and NaNs.
    pub has_specials: bool,
}

const fn motif(ops: &'static [Op], rank: usize, profile: Option<Feature>) -> Motif {
    Motif { ops, rank, profile, has_specials: false }
}

const fn fragile(ops: &'static [Op], profile: Option<Feature>) -> Motif {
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
    fragile(&[Cast, Cast], None),
    fragile(&[Clamp, Clamp], Some(ProFp)),
    fragile(&[Maximum, Minimum], Some(ProFp)),
    fragile(&[Negate, Negate], None),
    fragile(&[Exp, Log], Some(ProFp)),
    fragile(&[Log, Exp], Some(ProFp)),
    fragile(&[Reciprocal, Reciprocal], Some(ProFp)),
    fragile(&[Abs, Sub, Mul, Sub, Equal], Some(ProFp)),
    fragile(&[Reverse, Mul, Sub, Add, GreaterEqual], Some(ProFp)),
    fragile(&[Greater, LogicalNot, Select], Some(ProFp)),
];
