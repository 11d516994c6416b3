//! The `reference` executor.

use std::sync::Arc;

use super::schedule::Schedule;
use super::{Executor, Plan, Program};
use crate::error::Result;

/// The definition of right: evaluates each node as the specification's pseudocode does, on one
/// thread, with no vector code and no fusion.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Reference;

impl Reference {
    /// The executor.
    pub fn new() -> Self {
        Self
    }
}

impl Executor for Reference {
    fn name(&self) -> &str {
        "reference"
    }

    fn prepare(&self, program: &Arc<Program>) -> Result<Box<dyn Plan>> {
        Ok(Box::new(Schedule::plain(program)))
    }
}
