//! A command under test, which is given a copy of each test in a scratch folder.

use super::{Implementation, graph_not_written};
use crate::backend::{Answer, BackendCommand, Response};
use crate::error::{Error, Result};
use crate::exec::Options;
use crate::generate::TestGraph;
use crate::graph::Graph;
use crate::suite::TestCase;
use crate::suite::scratch::{Scratch, is_our_trouble};

impl Implementation for BackendCommand {
    fn label(&self) -> String {
        self.command.clone()
    }

    fn flags(&self) -> Option<Vec<&str>> {
        let syntax = self.mlir.into_iter().flat_map(|syntax| ["--syntax", syntax.name()]);
        Some(["--backend", &self.command].into_iter().chain(syntax).collect())
    }

    fn run_graph(&self, test: &TestGraph, options: &Options) -> Result<Response> {
        let scratch = Scratch::of_graph(&test.graph, &test.inputs)?;
        run_in(self, &scratch, || Ok(test.graph.clone()), Some(&test.graph), options)
    }

    fn run_test(
        &self,
        case: &TestCase,
        loaded: Result<&TestGraph, &Error>,
        options: &Options,
    ) -> Result<Response> {
        let loaded = loaded.ok();
        let descriptor = &case.descriptor;
        let outputs = match loaded {
            Some(loaded) => case.output_files(&loaded.graph, &[]),
            None => descriptor
                .ofm_name
                .iter()
                .cloned()
                .zip(descriptor.ofm_file.iter().cloned())
                .collect(),
        };
        let tensor_of = |name: &str| {
            let TestGraph { graph, inputs } = loaded?;
            let given = graph
                .inputs()
                .position(|value| value.name == name)
                .map(|position| &inputs[position]);
            given.or_else(|| graph.main()[graph.main().find(name)?].constant())
        };
        let file = match case.binary_graph() {
            Ok(file) => file,
            Err(error) => return graph_not_written(error),
        };
        // MLIR text comes without a descriptor, so it must hold the constants and name the outputs.
        let as_text = || {
            let mut graph = case.graph(options)?;
            if loaded.is_some() {
                graph.set_outputs(outputs.iter().map(|(name, _)| name))?;
            }
            Ok(graph)
        };
        let scratch = Scratch::new(case, file.bytes(), &outputs, tensor_of, options)?;
        run_in(self, &scratch, as_text, loaded.map(|loaded| &loaded.graph), options)
    }
}

/// `graph` is the one in the scratch folder, if that is valid. `as_text` gives the one that is
/// written for a back end that takes MLIR.
fn run_in(
    command: &BackendCommand,
    scratch: &Scratch,
    as_text: impl FnOnce() -> Result<Graph>,
    graph: Option<&Graph>,
    options: &Options,
) -> Result<Response> {
    match command.mlir.map(|syntax| as_text()?.to_mlir(syntax)) {
        Some(Ok(text)) => scratch.add_mlir(&text)?,
        Some(Err(error)) => return graph_not_written(error),
        None => {}
    }
    let response = command.run(scratch.folder(), &options.interrupt.clone().unwrap_or_default());
    let mut response = response.map_err(|error| match error {
        Error::Io { .. } => Error::Executor(format!("the back end cannot be started: {error}")),
        other => other,
    })?;
    if let (Answer::Valid, Some(graph)) = (&response.answer, graph) {
        match TestCase::read_outputs(graph, &scratch.outputs, scratch.folder()) {
            Ok(outputs) => response.outputs = outputs,
            Err(error) if is_our_trouble(&error) => return Err(error),
            Err(error) => {
                response.answer = Answer::Misbehaved(format!(
                    "the back end exited with 0, but {}",
                    describe(&error)
                ))
            }
        }
    }
    let has_failed = match response.answer {
        Answer::Valid | Answer::Unsupported => false,
        Answer::Illegal => graph.is_some(),
        Answer::Unpredictable | Answer::Misbehaved(_) => true,
    };
    if has_failed {
        scratch.check_room(graph, &response.message)?;
    }
    Ok(response)
}

/// What is wrong with a back end's output file.
fn describe(error: &Error) -> String {
    match error {
        Error::Io { path, cause } if cause.kind() == std::io::ErrorKind::NotFound => {
            format!("did not write {}", path.file_name().unwrap_or_default().display())
        }
        other => format!("wrote a wrong file: {other}"),
    }
}
