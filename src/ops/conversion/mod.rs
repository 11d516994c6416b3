//! Type conversion.

pub(crate) mod block_scaled;
pub(crate) mod cast;
pub(crate) mod rescale;
