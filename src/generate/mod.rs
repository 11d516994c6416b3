//! Makes test data.

pub(crate) mod data;
mod random_input;

pub(crate) use random_input::random_input;
