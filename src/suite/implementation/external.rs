//! Another program under test, which is given a copy of each test in a scratch folder.

use super::{Implementation, graph_not_written, transform};
use crate::backend::{Answer, BackendCommand, FailureKind, Placeholder, Response, WorkerPool};
use crate::error::{Error, Result};
use crate::exec::Options;
use crate::format::mlir::MlirSyntax;
use crate::generate::TestGraph;
use crate::graph::Graph;
use crate::suite::TestCase;
use crate::suite::scratch::{Scratch, is_our_trouble};

pub(crate) struct External {
    pub protocol: Protocol,
    pub label: String,
    /// The flag that chooses it, and that flag's value.
    pub flag: (&'static str, String),
    pub syntax: MlirSyntax,
    pub compile_only: bool,
}

pub(crate) enum Protocol {
    Command(BackendCommand),
    Worker(WorkerPool),
    Transform(BackendCommand),
}

impl Implementation for External {
    fn label(&self) -> String {
        format!("{}{}", self.label, if self.compile_only { " (compile only)" } else { "" })
    }

    fn flags(&self) -> Option<Vec<&str>> {
        let mut flags = vec![self.flag.0, &self.flag.1];
        // An adapter chooses its own syntax.
        if self.takes_mlir() && self.flag.0 != "--adapter" {
            flags.extend(["--syntax", self.syntax.name()]);
        }
        flags.extend(self.compile_only.then_some("--compile-only"));
        Some(flags)
    }

    fn syntax(&self) -> Option<MlirSyntax> {
        self.takes_mlir().then_some(self.syntax)
    }

    fn is_compile_only(&self) -> bool {
        self.compile_only
    }

    fn is_transform(&self) -> bool {
        matches!(self.protocol, Protocol::Transform(_))
    }

    fn run_graph(&self, test: &TestGraph, options: &Options) -> Result<Response> {
        let resolved = test.graph_with_sizes(options)?;
        let scratch = Scratch::of_graph(test, &resolved)?;
        if let Protocol::Transform(command) = &self.protocol {
            return transform::run(command, self.syntax, &scratch, test, &resolved, options);
        }
        self.run_in(&scratch, || Ok(test.graph.clone()), Some(&resolved), options)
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
        // Text comes without a descriptor, so it must hold the constants and name the outputs.
        let whole = || {
            let mut graph = case.graph(options)?;
            if loaded.is_some() {
                graph.set_outputs(outputs.iter().map(|(name, _)| name))?;
            }
            Ok(graph)
        };
        if self.is_transform() {
            let Some(TestGraph { inputs, .. }) = loaded else {
                return Ok(Response::unsupported("an illegal graph has no meaning to keep"));
            };
            return self.run_graph(&TestGraph { graph: whole()?, inputs: inputs.clone() }, options);
        }
        let file = match case.binary_graph() {
            Ok(file) => file,
            Err(error) => return graph_not_written(error),
        };
        let resolved = loaded.map(|loaded| &loaded.graph);
        let scratch = Scratch::new(case, file.bytes(), resolved, &outputs, tensor_of, options)?;
        self.run_in(&scratch, whole, resolved, options)
    }
}

impl External {
    fn takes_mlir(&self) -> bool {
        match &self.protocol {
            Protocol::Command(command) | Protocol::Transform(command) => {
                command.has(Placeholder::Mlir)
            }
            Protocol::Worker(_) => true,
        }
    }

    /// `graph` is the one in the scratch folder with every size known, if that is valid. `whole` gives
    /// the one that is written for a back end that takes MLIR.
    fn run_in(
        &self,
        scratch: &Scratch,
        whole: impl FnOnce() -> Result<Graph>,
        graph: Option<&Graph>,
        options: &Options,
    ) -> Result<Response> {
        match (self.takes_mlir().then(|| whole()?.to_mlir(self.syntax)), &self.protocol) {
            (Some(Ok(text)), _) => scratch.add_mlir(&text)?,
            (Some(Err(error)), Protocol::Command(_)) => return graph_not_written(error),
            // A worker may not need the text.
            _ => {}
        }
        let (folder, interrupt) = (scratch.folder(), options.interrupt.clone().unwrap_or_default());
        let mut response = match &self.protocol {
            Protocol::Command(command) | Protocol::Transform(command) => {
                command.run(folder, None, &interrupt)
            }
            Protocol::Worker(workers) => workers.run(folder, self.compile_only, &interrupt),
        }?;
        if let (Answer::Valid, Some(graph), false) = (&response.answer, graph, self.compile_only) {
            match TestCase::read_outputs(graph, &scratch.outputs, folder) {
                Ok(outputs) => response.outputs = outputs,
                Err(error) if is_our_trouble(&error) => return Err(error),
                Err(error) => {
                    let said = match self.protocol {
                        Protocol::Worker(_) => "answered \"valid\"",
                        _ => "exited with 0",
                    };
                    response.answer = Answer::crash(&format!("{said}, but {}", describe(&error)));
                }
            }
        }
        // A report should not speak of a command's exit codes for a worker or a compiler.
        let is_refusal = match response.answer {
            Answer::Illegal => self.compile_only || matches!(self.protocol, Protocol::Worker(_)),
            Answer::Unpredictable => self.compile_only,
            _ => false,
        };
        if is_refusal && graph.is_some() {
            response.answer =
                Answer::Misbehaved(FailureKind::Refused, "the answer was a refusal".into());
        }
        let has_failed = match response.answer {
            Answer::Valid | Answer::Unsupported => false,
            Answer::Illegal => graph.is_some(),
            Answer::Unpredictable | Answer::Misbehaved(..) => true,
        };
        if has_failed {
            scratch.check_room(graph, &response.message)?;
        }
        Ok(response)
    }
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
