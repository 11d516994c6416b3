//! Makes test data.

pub(crate) mod data;
