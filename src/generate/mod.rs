//! Makes test data, tests of every operator, type and rule, and random graphs.
//!
//! An [`aim`] says what a test is to find. The operator's [recipe](recipes) turns that into a
//! [`sketch`]: one node with its data. [`breaking`] changes a sketch so that it breaks a rule, and
//! [`random`] joins many into a graph. A [`case`] is any of these by name, and a [`suite`] is the
//! cases that pass the filters, on disk.

mod aim;
mod breaking;
mod case;
mod coverage;
pub(crate) mod data;
mod dice;
mod maker;
mod motifs;
mod random;
mod random_input;
mod recipes;
mod shape_outputs;
mod sketch;
mod suite;
#[cfg(test)]
mod tests;
mod values;
mod write;

pub(crate) use random_input::random_input;
pub(crate) use suite::{Contents, Request, Summary};
