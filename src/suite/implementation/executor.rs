//! An executor under test.

use std::sync::Arc;

use super::{Implementation, in_process, response_to};
use crate::backend::Response;
use crate::error::{Error, Result};
use crate::exec::{Executor, Options, Session};
use crate::generate::TestGraph;
use crate::suite::TestCase;

impl Implementation for Arc<dyn Executor> {
    fn label(&self) -> String {
        format!("{} executor", self.name())
    }

    fn flags(&self) -> Option<Vec<&str>> {
        let is_built_in = ["reference", "cpu", "opencl"].contains(&self.name());
        is_built_in.then(|| vec!["--executor", self.name()])
    }

    fn as_executor(&self) -> Option<&dyn Executor> {
        Some(&**self)
    }

    fn run_graph(&self, test: &TestGraph, options: &Options) -> Result<Response> {
        let options = Options { executor: Arc::clone(self), ..options.clone() };
        let run = |session: Session| Ok((session.run(&test.inputs)?, session.fallback_nodes()));
        in_process(|| match Session::new(test.graph.clone(), options).and_then(run) {
            Ok((outputs, fallback_nodes)) => {
                Ok(Response { fallback_nodes, ..Response::valid(outputs) })
            }
            Err(error @ (Error::Interrupted | Error::Limit(_))) => Err(error),
            Err(error) => Ok(response_to(&error)),
        })
    }

    /// All executors share our validation, so a fault found on loading is the executor's own
    /// answer.
    fn run_test(
        &self,
        _: &TestCase,
        loaded: Result<&TestGraph, &Error>,
        options: &Options,
    ) -> Result<Response> {
        loaded.map_or_else(|error| Ok(response_to(error)), |test| self.run_graph(test, options))
    }
}
