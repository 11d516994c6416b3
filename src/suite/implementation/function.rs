//! A function under test, such as a Python callable. It is given the bytes of a `.tosa` file.

use super::{Implementation, check_outputs, graph_not_written, in_process};
use crate::backend::{Answer, Response};
use crate::error::{Error, Result};
use crate::exec::Options;
use crate::generate::TestGraph;
use crate::graph::{Graph, Value};
use crate::suite::TestCase;
use crate::tensor::Tensor;

type Call = dyn Fn(&[u8], &[Tensor], &[Value]) -> Result<Response> + Send + Sync;

/// See [`Backend::function`](crate::Backend::function).
pub(crate) struct Function {
    pub name: String,
    pub call: Box<Call>,
}

impl Implementation for Function {
    fn label(&self) -> String {
        self.name.clone()
    }

    fn flags(&self) -> Option<Vec<&str>> {
        None
    }

    fn run_graph(&self, test: &TestGraph, _: &Options) -> Result<Response> {
        self.run_file(&test.graph.to_bytes()?, &test.inputs, Some(&test.graph))
    }

    /// A function gets no descriptor, so its graph must be complete. If the descriptor supplies
    /// constants or chooses other outputs, the graph is written anew. Otherwise the test's file is
    /// used.
    fn run_test(
        &self,
        case: &TestCase,
        loaded: Result<&TestGraph, &Error>,
        options: &Options,
    ) -> Result<Response> {
        let loaded = loaded.ok();
        let stored = case.read_graph().ok();
        let completed = stored.as_ref().and_then(|stored| match loaded {
            Some(loaded) => Some(loaded.graph.clone()),
            None => case.bind_constants(stored.clone(), options).ok(),
        });
        let interface = |graph: &Graph| {
            let names = graph.outputs().map(|value| value.name.clone());
            (graph.inputs().len(), names.collect::<Vec<_>>())
        };
        let changed = completed
            .as_ref()
            .filter(|graph| Some(interface(graph)) != stored.as_ref().map(interface));
        let file = match changed.and_then(|graph| graph.to_bytes().ok()) {
            Some(bytes) => bytes,
            None => match case.binary_graph() {
                Ok(file) => file.bytes().to_vec(),
                Err(error) => return graph_not_written(error),
            },
        };
        let inputs = match loaded {
            Some(loaded) => Some(loaded.inputs.clone()),
            // The data of an illegal graph need not fit it.
            None => completed.and_then(|graph| case.inputs(&graph, options).ok()),
        };
        self.run_file(&file, &inputs.unwrap_or_default(), loaded.map(|loaded| &loaded.graph))
    }
}

impl Function {
    /// `graph` is the one in `file`, if that is valid.
    fn run_file(&self, file: &[u8], inputs: &[Tensor], graph: Option<&Graph>) -> Result<Response> {
        let declared: Vec<Value> = graph.into_iter().flat_map(Graph::outputs).cloned().collect();
        let response = in_process(|| match (self.call)(file, inputs, &declared) {
            Err(error @ (Error::Input(_) | Error::Format(_))) => {
                Ok(Response::failed("could not run the graph", error.to_string()))
            }
            result => result,
        })?;
        if graph.is_some()
            && response.answer == Answer::Valid
            && let Err(error) = check_outputs(&declared, &response.outputs)
        {
            return Ok(Response::failed(&format!("gave wrong outputs: {error}"), ""));
        }
        Ok(response)
    }
}
