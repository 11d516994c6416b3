//! Elementwise unary operators.

pub(crate) mod algebraic;
pub(crate) mod bitwise;
pub(crate) mod sign;
pub(crate) mod transcendental;
