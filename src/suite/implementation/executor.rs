//! An executor under test.

use std::sync::Arc;

use super::Implementation;
use crate::backend::{Answer, Response};
use crate::error::{Error, FaultKind, Result};
use crate::exec::{Executor, Options, Session};
use crate::generate::TestGraph;
use crate::suite::TestCase;

impl Implementation for Arc<dyn Executor> {
    fn label(&self) -> String {
        format!("{} executor", self.name())
    }

    fn flags(&self) -> Option<Vec<&str>> {
        Some(vec!["--executor", self.name()])
    }

    fn as_executor(&self) -> Option<&dyn Executor> {
        Some(&**self)
    }

    fn run_graph(&self, test: &TestGraph, options: &Options) -> Result<Response> {
        let options = Options { executor: Arc::clone(self), ..options.clone() };
        let run = |session: Session| Ok((session.run(&test.inputs)?, session.fallback_nodes()));
        match Session::new(test.graph.clone(), options).and_then(run) {
            Ok((outputs, fallback_nodes)) => {
                Ok(Response { fallback_nodes, ..Response::valid(outputs) })
            }
            Err(error @ (Error::Interrupted | Error::Limit(_))) => Err(error),
            Err(error) => Ok(response_to(&error)),
        }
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

fn response_to(error: &Error) -> Response {
    let answer = match (error, error.fault().map(|fault| fault.kind)) {
        (_, Some(FaultKind::Illegal)) => Answer::Illegal,
        (_, Some(FaultKind::Unpredictable)) => Answer::Unpredictable,
        (Error::Unsupported(_), _) => Answer::Unsupported,
        _ => Answer::Misbehaved("the executor failed".into()),
    };
    Response::new(answer, error.to_string())
}
