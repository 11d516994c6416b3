//! Activation functions.

pub(crate) mod clamp;
pub(crate) mod smooth;
