//! The `reference` executor.

use std::sync::Arc;

use super::schedule::Host;
use super::{Executor, Plan, Program, Run};
use crate::error::Result;
use crate::tensor::Tensor;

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

    fn prepare(&self, _: &Arc<Program>) -> Result<Box<dyn Plan>> {
        Ok(Box::new(ReferencePlan))
    }
}

struct ReferencePlan;

impl Plan for ReferencePlan {
    fn run(&self, inputs: &[Tensor], run: &mut Run) -> Result<Vec<Tensor>> {
        run.program().node_by_node().run(&mut Host::without_kernels(), inputs, run)
    }
}
