//! Number formats, rounding, and the specification's arithmetic helpers.

mod float;
pub(crate) mod scale;

pub(crate) use float::{FloatFormat, exp2, ilog2};
