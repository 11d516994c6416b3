//! A graph with the data of its inputs: all that it takes to run a test.

use std::borrow::Cow;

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

    /// The valid graph with the sizes that its inputs give to its unknown dimensions.
    pub fn graph_with_sizes(&self, options: &Options) -> Result<Cow<'_, Graph>> {
        if !self.has_unknown_sizes() {
            return Ok(Cow::Borrowed(&self.graph));
        }
        Ok(Cow::Owned(Self::resolved(self.graph.clone(), self.inputs.clone(), options)?.graph))
    }

    pub fn has_unknown_sizes(&self) -> bool {
        self.graph.main().values.iter().any(|value| value.shape.as_static().is_none())
    }

    pub fn run(&self, options: &Options) -> Result<Vec<Tensor>> {
        Session::new(self.graph.clone(), options.clone())?.run(&self.inputs)
    }

    pub fn requirements(&self) -> Result<Requirements> {
        Ok(self.graph.clone().validate(Level::EightK)?.requirements())
    }
}
