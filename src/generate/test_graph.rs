//! A graph with the data of its inputs: all that it takes to run a test.

use crate::error::Result;
use crate::exec::{Options, Session};
use crate::graph::{Graph, Requirements};
use crate::ops::{Level, Mode};
use crate::tensor::Tensor;

#[derive(Clone, Debug)]
pub(crate) struct TestGraph {
    pub graph: Graph,
    pub inputs: Vec<Tensor>,
}

impl TestGraph {
    /// Validates `graph`, and gives it the shapes that follow from these inputs.
    pub fn resolved(mut graph: Graph, inputs: Vec<Tensor>, options: &Options) -> Result<Self> {
        graph.bind_custom_operators(&options.custom_operators);
        Ok(Self { graph: graph.resolved_for(&inputs, Mode::Native, options.level)?, inputs })
    }

    pub fn run(&self, options: &Options) -> Result<Vec<Tensor>> {
        Session::new(self.graph.clone(), options.clone())?.run(&self.inputs)
    }

    pub fn requirements(&self) -> Result<Requirements> {
        Ok(self.graph.clone().validate(Level::EightK)?.requirements())
    }
}
