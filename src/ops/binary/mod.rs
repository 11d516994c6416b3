//! Elementwise binary operators.

pub(crate) mod arithmetic;
pub(crate) mod bitwise;
pub(crate) mod extremum;
pub(crate) mod pow;
pub(crate) mod shift;
pub(crate) mod table;
