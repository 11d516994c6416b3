//! How far an implementation's output may lie from the precise one.

use crate::tensor::DType;

/// An operator's precision requirement. The parameters are those of a test descriptor's
/// compliance metadata, and "bounds" is the tensor that the operator's `bounds` computes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Accuracy {
    /// The same values.
    Exact,
    /// The same values, but subnormal inputs may be flushed to zero.
    ExactUnlessFlushed,
    /// Like `ExactUnlessFlushed`, and a zero may have either sign: the result of comparisons.
    Extremum,
    /// `tosa_reference_check_fp` with this many units in the last place.
    Ulp(f64),
    /// A conversion between floats, rounded to the nearest or towards zero.
    Narrowing,
    /// `calcAbsErrorBound`.
    AbsError(AbsError),
    /// The bounds are the allowed errors themselves.
    Precomputed,
    /// `tosa_reference_check_dotproduct`, on sums of `ks` products.
    DotProduct { ks: usize, acc_type: DType, has_bias: bool },
    /// The error of `n` roundings.
    ReduceProduct { n: usize },
    /// A share of the input's largest magnitude, or as many units in its last place if larger.
    MaxRelative { scale: f64, ulp_bound: f64 },
    /// Any integer from the result in `Mode::Compliance` up to the bounds.
    RescaleInexact,
    /// `tosa_reference_check_scale`.
    ToBlock,
    /// `tosa_reference_check_from_block`.
    FromBlock,
    /// The specification has no rule for the operator as a whole.
    Unspecified,
}

/// The arguments of `calcAbsErrorBound`. Its `bounds_value` is `base_bound` plus the bounds, and
/// its magnitude the precise result; with `bound_as_magnitude` they are `base_bound` and the bounds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct AbsError {
    pub base_bound: f64,
    pub lower_bound: f64,
    pub normal_divisor: f64,
    pub bound_as_magnitude: bool,
    /// The least error that is allowed.
    pub max_compare: f64,
}

impl AbsError {
    pub const DEFAULT: Self = Self {
        base_bound: 0.0,
        lower_bound: 0.0,
        normal_divisor: 1.0,
        bound_as_magnitude: false,
        max_compare: 0.0,
    };
}
