//! What each test of an operator is meant to find, and how many tests there are for each purpose.

use super::layers;
use crate::ops::Op;
use crate::ops::spec::types::Combination;
use crate::ops::spec::{Elementwise, Kind};
use crate::tensor::DType;

/// The kind of back-end mistake that a test is meant to find.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Purpose {
    /// The lowest rank, sizes of 1, and a window that does nothing.
    Least,
    /// Small tensors. The variants go through the values of the attributes.
    Plain,
    /// An innermost size that leaves a remainder after whole vectors, or after whole tiles, or
    /// none.
    Tail,
    /// More than 65,536 elements.
    Large,
    /// One axis longer than 65,536, so that an index needs more than 16 bits.
    Long,
    /// A sum so long that it goes wrong in a narrower accumulator than the specification's.
    Sum,
    /// The level's highest rank.
    Deep,
    /// One of the level's other limits, which the variant chooses.
    Limit,
    /// Just past that limit, for the tests that break a rule.
    Beyond,
    /// The ends of ranges, ties, zeros, infinities and NaNs, with each attribute value.
    Special,
    /// Nothing but constants, for a compiler to fold: ordinary, special, or of one value each.
    Folded,
    /// Special values with a constant operand of 0, 1 or -1, which a compiler may wrongly fold
    /// away.
    Neutral,
    /// Inputs in place of compile-time constants, as EXT-DYNAMIC allows.
    Dynamic,
    /// One axis of one rank is broadcast, which the variant chooses.
    Broadcast,
    /// The specification's dot-product data set that the variant names.
    Set,
    /// A layer as real networks have it, for which a back end may have a special kernel.
    Layer,
    /// A spatial axis so long that it exceeds a GPU's limit on a dispatch.
    Tall,
    /// An input, and constants that have one value each or repeat a few.
    Splat,
    /// One graph with unknown dimensions, which each variant runs at other sizes.
    Unknown,
}

impl Purpose {
    /// The purposes of valid tests.
    pub const VALID: [Self; 18] = [
        Self::Least,
        Self::Plain,
        Self::Tail,
        Self::Large,
        Self::Long,
        Self::Sum,
        Self::Deep,
        Self::Limit,
        Self::Special,
        Self::Folded,
        Self::Neutral,
        Self::Dynamic,
        Self::Broadcast,
        Self::Set,
        Self::Layer,
        Self::Tall,
        Self::Splat,
        Self::Unknown,
    ];

    /// Whether its tests take many times as long as the others.
    pub fn is_heavy(self) -> bool {
        use Purpose::{Large, Limit, Long, Set, Sum, Tall};
        matches!(self, Large | Limit | Long | Set | Sum | Tall)
    }

    pub fn name(self) -> String {
        format!("{self:?}").to_ascii_lowercase()
    }

    /// The number of tests with this purpose. Purposes that do not depend on the types are tested
    /// in full only for a `leading` type combination, of which each profile has one.
    pub fn variants(self, op: Op, types: &Combination, leading: bool) -> usize {
        let operator = op.operator();
        let kind = op.kind();
        let is_float = types.iter().flatten().any(|dtype| dtype.is_float());
        let is_fft = kind == Kind::Fft;
        let is_control = kind.is_control_flow();
        let is_window = kind.has_window();
        let sums = kind.is_dot_product();
        let is_search = matches!(kind, Kind::Search(_));
        let has_axis = is_search
            || matches!(kind, Kind::Reduction(_))
            || matches!(op, Op::Concat | Op::Reverse | Op::Dim);
        let choices = attribute_choices(op, types, is_float);
        let only_if = usize::from;
        let is_scale = |dtype: &DType| dtype.block_values().is_some() || *dtype == DType::Fp8UE8M0;
        let has_data = !operator.inputs.is_empty() && !is_control && !kind.is_access();
        match self {
            Self::Least => 1,
            Self::Plain if is_window || op == Op::Resize => WINDOW_VARIANTS,
            Self::Plain if sums && op != Op::ReduceSum => choices.max(3),
            Self::Plain => choices,
            _ if op.is_shape_operator() && op != Op::Dim => {
                only_if(self == Self::Limit && kind == Kind::Shape)
            }
            Self::Tail if is_fft || operator.inputs.is_empty() => 1,
            Self::Tail => 2 + only_if(is_window || sums || leading && !is_float),
            Self::Large => 1,
            Self::Long => only_if(
                leading && (has_axis || kind.is_indexed() || op == Op::Conv2d)
                    || is_search
                    || is_fft,
            ),
            Self::Sum => only_if(sums && !is_fft),
            Self::Deep => only_if(leading && !is_window || kind == Kind::Copy && !has_axis),
            Self::Limit if leading && (is_window || is_control) => 3,
            Self::Limit => only_if(
                is_fft || op == Op::Rescale || leading && matches!(op, Op::Concat | Op::Resize),
            ),
            Self::Special if is_fft || is_control || op == Op::Resize && is_float => 0,
            Self::Special if has_axis && !is_float => 1,
            Self::Special => choices,
            Self::Folded if is_control || operator.inputs.is_empty() => 0,
            Self::Folded if is_often_folded(kind) => {
                2 + only_if(leading || op == Op::Cast && !is_float)
            }
            Self::Folded => 1,
            Self::Neutral if leading && kind.is_pairwise() => {
                5 - only_if(types[0] == Some(DType::Bool))
            }
            Self::Dynamic => only_if(
                (leading || !is_float)
                    && operator.inputs.iter().any(|argument| {
                        argument.is_constant
                            && argument.dtype != crate::ops::spec::ArgumentType::Fixed(DType::Shape)
                    }),
            ),
            Self::Broadcast if leading && kind.broadcasts() => BROADCAST_AXES,
            Self::Set if sums && is_float => 6,
            Self::Layer | Self::Tall | Self::Splat | Self::Unknown
                if !has_data || op == Op::Dim || types.iter().flatten().any(is_scale) =>
            {
                0
            }
            Self::Layer => layers::variants(op, leading),
            Self::Tall if leading && is_window => layers::TALL.len(),
            Self::Tall => only_if(leading && op == Op::Resize),
            Self::Splat if leading && kind.multiplies() && !is_fft => 4,
            Self::Splat => {
                only_if(leading && (kind.broadcasts() || kind.is_indexed() || op == Op::Concat))
            }
            Self::Unknown if leading && !matches!(kind, Kind::Reshape | Kind::Identity) => 2,
            Self::Neutral | Self::Broadcast | Self::Set | Self::Beyond | Self::Unknown => 0,
        }
    }
}

/// The plain variants of a window operator: four random windows, and three that are common in
/// networks.
pub(super) const WINDOW_VARIANTS: usize = 7;
/// The axes of all the ranks from 1 to 6.
const BROADCAST_AXES: usize = 21;

/// Whether compilers have rules of their own for such a node on constants.
fn is_often_folded(kind: Kind) -> bool {
    use Elementwise::{Binary, Cast, Select, Shift, Table, Unary};
    matches!(kind, Kind::Elementwise(Unary | Binary | Shift | Select | Table | Cast))
}

/// How many variants it takes for a recipe to go through the values of its attributes.
fn attribute_choices(op: Op, types: &Combination, is_float: bool) -> usize {
    let is_narrow = |dtype: &Option<DType>| dtype.is_some_and(|dtype| dtype.bits() <= 16);
    match op {
        Op::Rescale if types.iter().all(is_narrow) => 15,
        Op::Rescale => 10,
        Op::Mul if types[0] == Some(DType::Int32) => 4,
        Op::Clamp | Op::Fft2d | Op::CondIf | Op::WhileLoop => 4,
        Op::Negate if types[0] == Some(DType::Int8) => 3,
        Op::Concat | Op::Transpose | Op::Slice | Op::Pad => 2,
        Op::ArithmeticRightShift | Op::AssertEqualShape | Op::Rfft2d => 2,
        Op::ReduceMax | Op::ReduceMin => 2,
        _ if matches!(op.kind(), Kind::Search(_)) => 2,
        Op::Maximum | Op::Minimum | Op::MaxPool2d | Op::MaxPool2dAdaptive if is_float => 2,
        _ => 1,
    }
}
