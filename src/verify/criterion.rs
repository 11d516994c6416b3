//! An accuracy rule with all its numbers, whether they come from an operator or a descriptor.

use std::fmt;

use super::allowed::{Allowed, reference_ulp, unit_roundoff};
use super::product::{in_any_order, rounding_error};
use crate::numeric::FloatFormat;
use crate::ops::spec::AbsError;

/// How one tensor is compared with its precise value and, where the rule has them, its bounds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Criterion {
    /// The same values, except that a subnormal result may be flushed.
    Exact,
    /// The same values, with no exception. This is the fallback where no rule applies.
    Equal,
    /// So many units in the last place towards zero, and so many away from it.
    Ulp {
        inward: f64,
        outward: f64,
    },
    /// [`Allowed::narrowed`].
    Narrowing,
    /// `calcAbsErrorBound`. Where the bound is a NaN, no error is allowed. With `truncates`,
    /// `frac_bits / normal_divisor` is rounded down, as in the specification. Arm's tools keep the
    /// fraction: for SIN in fp32 they use 11.5 where the specification has 11.
    AbsError {
        rule: AbsError,
        truncates: bool,
    },
    /// The bounds are the allowed errors.
    Precomputed,
    DotProduct(DotProductLimits),
    /// [`Allowed::same_class`].
    Special,
    /// The error of `n` roundings.
    ReduceProduct {
        n: f64,
    },
    /// [`in_any_order`]. With `widens`, it also allows the error that `ReduceProduct` does.
    PartialProducts {
        n: f64,
        widens: bool,
    },
    /// An error of `scale` times `max`, or of `ulp_bound` ulps of `max` if that is more. With
    /// `fp8_from_fp32`, an fp8 result is bounded as Arm's tools do: as an fp32 that is then
    /// rounded.
    MaxRelative {
        max: f64,
        scale: f64,
        ulp_bound: f64,
        fp8_from_fp32: bool,
    },
    /// An error of `scale` times `max`, or of `ulp_bound` ulps of the result if that is more.
    Relative {
        max: f64,
        scale: f64,
        ulp_bound: f64,
    },
    /// Any integer from the reference tensor's element up to the bounds tensor's.
    RescaleInexact {
        is_unsigned: bool,
    },
    /// The bounds are the scales of the input's blocks.
    FromBlock,
    /// The values of blocks, relative to the scales that the implementation chose. Each bound is
    /// the block's precise scale divided by the chosen one.
    BlockValues {
        ulps: f64,
    },
    /// The scales of blocks. Where the precise scale is a NaN, any scale is allowed.
    BlockScales {
        ulps: f64,
    },
}

/// The limits of `tosa_reference_check_dotproduct`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct DotProductLimits {
    /// `ABS_BOUND`, in [`unit`](Self::unit)s.
    pub abs_bound: f64,
    /// `VARIANCE_ERROR_BOUND`, which holds only for the specification's data sets.
    pub variance_bound: Option<f64>,
    /// Whether the data set is one whose errors must cancel.
    pub is_unbiased: bool,
}

impl DotProductLimits {
    /// The unit in which an element's error is measured, or `None` if that is not measured.
    #[inline]
    pub fn unit(&self, format: &FloatFormat, reference: f64, bound: f64) -> Option<f64> {
        let roundoff = unit_roundoff(format);
        let may_overflow = format.round(bound * (1.0 + self.abs_bound * roundoff)).is_infinite();
        let is_measured = !reference.is_nan() && bound > 0.0 && !may_overflow;
        is_measured.then(|| (bound * roundoff).max(format.normal_min()))
    }

    #[inline]
    fn allowed(&self, format: &FloatFormat, reference: f64, bound: f64) -> Allowed {
        match self.unit(format, reference, bound).map(|unit| unit * self.abs_bound) {
            Some(most) => Allowed::between(reference, reference - most, reference + most),
            None if reference.is_nan() || bound == 0.0 => Allowed::only(reference),
            None => Allowed::anything(reference),
        }
    }
}

impl Criterion {
    /// Whether the rule needs the tensor that the operator's `bounds` computes.
    pub fn needs_bounds(&self) -> bool {
        matches!(
            self,
            Self::AbsError { .. }
                | Self::Precomputed
                | Self::DotProduct(_)
                | Self::Special
                | Self::PartialProducts { .. }
                | Self::RescaleInexact { .. }
                | Self::FromBlock
        )
    }

    /// Whether the rule needs, in place of bounds, the ratios of the scales.
    pub fn needs_scales(&self) -> bool {
        matches!(self, Self::BlockValues { .. })
    }

    /// The rule that a descriptor's mode means in a test of the 1.1 draft.
    pub fn in_draft(self) -> Self {
        match self {
            Self::ReduceProduct { n } => Self::PartialProducts { n, widens: false },
            other => other,
        }
    }

    /// The values that an element of a floating-point tensor may have.
    #[inline]
    pub fn allowed(&self, format: &FloatFormat, reference: f64, bound: f64) -> Allowed {
        let within = |most| Allowed::within(format, reference, most);
        match *self {
            Self::Exact | Self::RescaleInexact { .. } => within(0.0),
            Self::Equal => Allowed::only(reference),
            Self::Ulp { inward, outward } => Allowed::ulps(format, reference, inward, outward),
            Self::Narrowing => Allowed::narrowed(format, reference),
            Self::AbsError { .. } if bound.is_nan() => within(0.0),
            Self::AbsError { rule, truncates } => {
                within(abs_error(&rule, truncates, format, reference, bound))
            }
            Self::Precomputed => within(bound),
            Self::DotProduct(rule) => rule.allowed(format, reference, bound),
            Self::Special => Allowed::same_class(reference, bound),
            Self::ReduceProduct { n } => within(rounding_error(format, n, reference)),
            Self::PartialProducts { n, widens } => {
                let least_error = if widens { rounding_error(format, n, reference) } else { 0.0 };
                in_any_order(format, n, reference, bound, least_error)
            }
            Self::MaxRelative { max, scale, ulp_bound, fp8_from_fp32 } => {
                let error_in = |format: &FloatFormat| {
                    format.abs_error_bound(max, ulp_bound, 0.0, 1.0).max(max * scale)
                };
                if !fp8_from_fp32 || format.frac_bits > FloatFormat::FP8E4M3.frac_bits {
                    return within(error_in(format));
                }
                let error = error_in(&FloatFormat::FP32);
                within(error + format.abs_error_bound(reference.abs() + error, 1.0, 0.0, 1.0))
            }
            Self::Relative { max, scale, ulp_bound } => {
                within((ulp_bound * reference_ulp(format, reference)).max(max * scale))
            }
            Self::FromBlock => Allowed::from_block(format, reference, bound),
            Self::BlockValues { .. } if bound.is_nan() => Allowed::anything(reference),
            Self::BlockValues { ulps } => Allowed::ulps(format, reference * bound, ulps, ulps),
            Self::BlockScales { .. } if reference.is_nan() => Allowed::anything(reference),
            Self::BlockScales { ulps } => {
                Allowed { nan: false, ..Allowed::ulps(format, reference, ulps, ulps) }
            }
        }
    }

    /// An element's error, and its share of the bound: more than 1 if it is not allowed.
    #[inline]
    pub fn measure(&self, allowed: &Allowed, actual: f64) -> (f64, f64) {
        let (error, share) = allowed.error_and_share(actual);
        // Two rules look at the sign of a zero, which no interval can express.
        let is_other_zero =
            actual == 0.0 && actual.is_sign_negative() != allowed.reference.is_sign_negative();
        match self {
            Self::Narrowing if is_other_zero => (error, f64::INFINITY),
            Self::Special if is_other_zero && allowed.reference != 0.0 => (error, f64::INFINITY),
            Self::Special if share <= 1.0 => (error, 0.0),
            _ => (error, share),
        }
    }
}

#[inline]
fn abs_error(
    rule: &AbsError,
    truncates: bool,
    format: &FloatFormat,
    reference: f64,
    bound: f64,
) -> f64 {
    let (magnitude, value) = if rule.bound_as_magnitude {
        (bound, rule.base_bound)
    } else {
        (reference, rule.base_bound + bound)
    };
    let error = format.abs_error_bound(magnitude, value, rule.lower_bound, rule.normal_divisor);
    let dropped =
        if truncates { 0.0 } else { (f64::from(format.frac_bits) / rule.normal_divisor).fract() };
    (error * pxfm::f_exp2(-dropped)).max(rule.max_compare)
}

impl fmt::Display for Criterion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Exact => write!(f, "exact"),
            Self::Equal => write!(f, "equal to the reference"),
            Self::Ulp { inward, outward } if inward == outward => write!(f, "{outward} ulp"),
            Self::Ulp { inward, outward } => write!(f, "{outward} ulp, {inward} towards zero"),
            Self::Narrowing => write!(f, "rounded to the nearest or towards zero"),
            Self::AbsError { .. } => write!(f, "absolute error"),
            Self::Precomputed => write!(f, "precomputed error"),
            Self::DotProduct(DotProductLimits { variance_bound: None, .. }) => {
                write!(f, "dot product")
            }
            Self::DotProduct(_) => write!(f, "dot product, with statistics"),
            Self::Special => write!(f, "special values"),
            Self::ReduceProduct { n } => write!(f, "product of {n}"),
            Self::PartialProducts { n, .. } => write!(f, "product of {n}, in any order"),
            Self::MaxRelative { .. } | Self::Relative { .. } => {
                write!(f, "relative to the largest input")
            }
            Self::RescaleInexact { .. } => write!(f, "inexact rescale"),
            Self::FromBlock => write!(f, "from block-scaled"),
            Self::BlockValues { ulps } => write!(f, "{ulps} ulp of the block's scale"),
            Self::BlockScales { ulps } => write!(f, "scale within {ulps} ulp"),
        }
    }
}
