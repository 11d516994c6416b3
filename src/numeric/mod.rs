//! Number formats, rounding, and the specification's arithmetic helpers.

mod float;
pub(crate) mod scale;

pub(crate) use float::{FloatFormat, exp2, ilog2};

/// A ratio of two powers, in decibels.
pub(crate) fn to_decibels(ratio: f64) -> f64 {
    10.0 * pxfm::f_log10(ratio)
}
