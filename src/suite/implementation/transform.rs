//! A TOSA-to-TOSA transform under test.
//!
//! The reference runs the graph that the transform made. Those outputs are then judged as a back end's
//! outputs for the original graph would be.

use std::fs::File;

use super::{check_outputs, graph_not_written};
use crate::backend::{Answer, BackendCommand, FailureKind, Placeholder, Response};
use crate::error::{Error, FaultKind, Result};
use crate::exec::{Options, Reference};
use crate::format::GraphFile;
use crate::format::mlir::MlirSyntax;
use crate::generate::TestGraph;
use crate::graph::{Graph, Value};
use crate::suite::scratch::{Scratch, is_our_trouble};

/// A transform may print this many times as much as the graph's file has, beyond the usual limit.
const MOST_GROWTH: u64 = 16;

/// Runs the transform on `test`, which is in `scratch`. `resolved` is its graph with every size known.
pub(super) fn run(
    command: &BackendCommand,
    syntax: MlirSyntax,
    scratch: &Scratch,
    test: &TestGraph,
    resolved: &Graph,
    options: &Options,
) -> Result<Response> {
    let path = |placeholder: Placeholder| scratch.folder().join(placeholder.file());
    let mut given = path(Placeholder::Tosa);
    if command.has(Placeholder::Mlir) {
        match test.graph.to_mlir(syntax) {
            Ok(text) => scratch.add_mlir(&text)?,
            Err(error) => return graph_not_written(error),
        }
        given = path(Placeholder::Mlir);
    }
    // Writing and reading a graph can change its nodes too, so the comparison is with the file.
    let original = Graph::read(&given)?;

    let mut command = command.clone();
    let size = given.metadata().map_err(Error::io(&given))?.len();
    command.limits.max_output = command.limits.max_output.saturating_add(MOST_GROWTH * size);
    let result = path(Placeholder::Out);
    let printed = (!command.has(Placeholder::Out)).then(|| File::create(&result));
    let printed = printed.transpose().map_err(Error::io(&result))?;
    let interrupt = options.interrupt.clone().unwrap_or_default();
    let mut response = command.run(scratch.folder(), printed.as_ref(), &interrupt)?;
    if response.answer != Answer::Valid {
        if response.answer != Answer::Unsupported {
            scratch.check_room(Some(resolved), &response.message)?;
        }
        if matches!(response.answer, Answer::Illegal | Answer::Unpredictable) {
            let how = "the transform ended with an error".into();
            response.answer = Answer::Misbehaved(FailureKind::Refused, how);
        }
        return Ok(response);
    }

    if !result.metadata().is_ok_and(|file| file.is_file() && file.len() > 0) {
        return Ok(bad_result("gave nothing", String::new()));
    }
    let bytes = std::fs::read(&result).map_err(Error::io(&result))?;
    let graph = match GraphFile::of_bytes(bytes).graph(None) {
        Ok(graph) => graph,
        Err(error) => return response_to(error, "gave something that is not a graph"),
    };
    let changed = Some(!graph.has_same_nodes(&original));
    let transformed = TestGraph { graph, inputs: test.inputs.clone() };
    let declared: Vec<Value> = resolved.outputs().cloned().collect();
    let outputs = transformed.run(&options.clone().with_executor(Reference));
    let response = match outputs.and_then(|all| check_outputs(&declared, &all).map(|()| all)) {
        Ok(outputs) => Response::valid(outputs),
        Err(error) => response_to(error, "changed the graph's inputs or outputs")?,
    };
    Ok(Response { changed, ..response })
}

/// The response for a result that could not be read or run. `otherwise` is what the transform did, if
/// the result breaks no rule.
fn response_to(error: Error, otherwise: &str) -> Result<Response> {
    let how = match &error {
        Error::Interrupted => return Err(error),
        _ if is_our_trouble(&error) => return Err(error),
        Error::Unsupported(_) => {
            return Ok(Response::unsupported(format!("its result cannot be run: {error}")));
        }
        Error::Fault(fault) if fault.kind == FaultKind::Illegal => {
            format!("made an illegal graph [{}]", fault.rule)
        }
        Error::Fault(fault) => format!("made an unpredictable graph [{}]", fault.rule),
        _ => otherwise.to_owned(),
    };
    Ok(bad_result(&how, error.to_string()))
}

fn bad_result(how: &str, details: String) -> Response {
    Response::new(Answer::Misbehaved(FailureKind::Illegal, format!("the transform {how}")), details)
}
