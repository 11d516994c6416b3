//! Loading a stored test: its graph is validated, and its constants and inputs are read.

use super::TestCase;
use crate::error::Result;
use crate::exec::Options;
use crate::generate::TestGraph;
use crate::graph::Graph;
use crate::ops::Level;

impl TestCase {
    /// Validates the test's [`graph`](Self::graph), and makes its outputs the tensors that the test
    /// writes, followed by the `extra` ones. Also returns warnings about the graph's version.
    pub(crate) fn validate(
        &self,
        graph: Graph,
        extra: &[String],
        options: &Options,
    ) -> Result<(Graph, Vec<String>)> {
        let mut graph = graph.validate(options.level)?;
        let warnings = graph.version_warnings(options.strict)?;
        graph.check_memory(options.mode, options.limits.memory)?;
        graph.set_outputs(self.output_files(&graph, extra).iter().map(|(name, _)| name))?;
        Ok((graph, warnings))
    }

    /// The valid graph with its constants and inputs, and every shape known. `graph` is the test's
    /// file as it was read.
    pub(crate) fn load(&self, graph: Graph, options: &Options) -> Result<TestGraph> {
        let (graph, _) = self.validate(self.bind_constants(graph, options)?, &[], options)?;
        let inputs = self.inputs(&graph, options)?;
        if graph.inputs().any(|value| value.shape.as_static().is_none()) {
            return TestGraph::resolved(graph, inputs, options);
        }
        Ok(TestGraph { graph, inputs })
    }
}

impl Graph {
    /// [`set_outputs`](Self::set_outputs), for a graph that is not yet validated. An illegal graph
    /// may lack the outputs that its descriptor lists. Then the error is the broken rule, not the
    /// name.
    pub(crate) fn with_listed_outputs<'a>(
        mut self,
        names: impl IntoIterator<Item = &'a String>,
        level: Level,
    ) -> Result<Self> {
        match self.set_outputs(names) {
            Ok(()) => Ok(self),
            Err(error) => self.validate(level).and(Err(error)),
        }
    }
}
