//! What is being tested, and how it is given a graph.

use std::sync::Arc;

use super::scratch::{Scratch, is_our_trouble};
use super::{Judge, TestCase};
use crate::backend::{Answer, Backend, Function, Returned};
use crate::error::{Error, FaultKind, Result};
use crate::exec::{Executor, Options, Session};
use crate::graph::{Graph, Value};
use crate::tensor::Tensor;

#[derive(Clone)]
pub(crate) enum Implementation {
    Executor(Arc<dyn Executor>),
    Backend(Backend),
    Function(Arc<dyn Function>),
}

/// What an implementation did.
#[derive(Clone)]
pub(crate) struct Attempt {
    pub answer: Answer,
    pub outputs: Vec<Tensor>,
    /// What it said.
    pub message: String,
    /// The nodes that an executor for a device left to the CPU.
    pub fallback_nodes: Vec<String>,
}

impl Implementation {
    /// The back end's command, or the executor's or function's name.
    pub fn name(&self) -> String {
        match self {
            Self::Executor(executor) => format!("{} executor", executor.name()),
            Self::Backend(backend) => backend.command.clone(),
            Self::Function(function) => function.name().to_owned(),
        }
    }

    /// Whether this is our `cpu` executor, which must not be its own judge.
    pub fn is_cpu(&self) -> bool {
        matches!(self, Self::Executor(executor) if executor.name() == Judge::Cpu.name())
    }

    /// Tries a valid graph that is in memory. `options.interrupt` stops the implementation.
    ///
    /// # Errors
    /// [`Error::Interrupted`], or whatever keeps it from being tried at all.
    pub fn try_graph(
        &self,
        graph: &Graph,
        inputs: &[Tensor],
        options: &Options,
    ) -> Result<Attempt> {
        match self {
            Self::Executor(executor) => Attempt::on_executor(executor, graph, inputs, options),
            Self::Backend(backend) => {
                let scratch = Scratch::of_graph(graph, inputs)?;
                Attempt::on_backend(backend, &scratch, || Ok(graph.clone()), Some(graph), options)
            }
            Self::Function(function) => {
                Attempt::on_function(&**function, &graph.to_bytes()?, inputs, Some(graph))
            }
        }
    }
}

impl Attempt {
    fn new(answer: Answer, message: String) -> Self {
        Self { answer, outputs: Vec::new(), message, fallback_nodes: Vec::new() }
    }

    fn on_executor(
        executor: &Arc<dyn Executor>,
        graph: &Graph,
        inputs: &[Tensor],
        options: &Options,
    ) -> Result<Self> {
        let options = Options { executor: Arc::clone(executor), ..options.clone() };
        let run = |session: Session| Ok((session.run(inputs)?, session.fallback_nodes()));
        match Session::new(graph.clone(), options).and_then(run) {
            Ok((outputs, fallback_nodes)) => {
                Ok(Self { outputs, fallback_nodes, ..Self::new(Answer::Valid, String::new()) })
            }
            Err(error @ (Error::Interrupted | Error::Limit(_))) => Err(error),
            Err(error) => Ok(Self::refusal(&error)),
        }
    }

    /// What an executor's error amounts to.
    pub(super) fn refusal(error: &Error) -> Self {
        let answer = match (error, error.fault().map(|fault| fault.kind)) {
            (_, Some(FaultKind::Illegal)) => Answer::Illegal,
            (_, Some(FaultKind::Unpredictable)) => Answer::Unpredictable,
            (Error::Unsupported(_), _) => Answer::Unsupported,
            _ => Answer::Misbehaved("the executor failed".into()),
        };
        Self::new(answer, error.to_string())
    }

    /// The test is skipped, since the back end cannot be given its graph.
    pub(super) fn without_graph(error: Error) -> Result<Self> {
        match error {
            Error::Fault(_) | Error::Input(_) => Ok(Self::new(
                Answer::Unsupported,
                format!("the graph cannot be written for it: {error}"),
            )),
            error => Err(error),
        }
    }

    /// `graph` is the one in the scratch folder, if that is valid. `as_text` gives the one that is
    /// written for a back end that takes MLIR.
    pub(super) fn on_backend(
        backend: &Backend,
        scratch: &Scratch,
        as_text: impl FnOnce() -> Result<Graph>,
        graph: Option<&Graph>,
        options: &Options,
    ) -> Result<Self> {
        match backend.mlir.map(|syntax| as_text()?.to_mlir(syntax)) {
            Some(Ok(text)) => scratch.add_mlir(&text)?,
            Some(Err(error)) => return Self::without_graph(error),
            None => {}
        }
        let reply = backend.run(scratch.folder(), &options.interrupt.clone().unwrap_or_default());
        let reply = reply.map_err(|error| match error {
            Error::Io { .. } => Error::Executor(format!("the back end cannot be started: {error}")),
            other => other,
        })?;
        let mut attempt = Self::new(reply.answer, reply.output);
        if let (Answer::Valid, Some(graph)) = (&attempt.answer, graph) {
            match TestCase::read_outputs(graph, &scratch.outputs, scratch.folder()) {
                Ok(outputs) => attempt.outputs = outputs,
                Err(error) if is_our_trouble(&error) => return Err(error),
                Err(error) => {
                    attempt.answer = Answer::Misbehaved(format!(
                        "the back end exited with 0, but {}",
                        describe(&error)
                    ))
                }
            }
        }
        let has_failed = match attempt.answer {
            Answer::Valid | Answer::Unsupported => false,
            Answer::Illegal => graph.is_some(),
            Answer::Unpredictable | Answer::Misbehaved(_) => true,
        };
        if has_failed {
            scratch.check_room(graph, &attempt.message)?;
        }
        Ok(attempt)
    }

    /// `graph` is the one in `file`, if that is valid.
    pub(super) fn on_function(
        function: &dyn Function,
        file: &[u8],
        inputs: &[Tensor],
        graph: Option<&Graph>,
    ) -> Result<Self> {
        let declared: Vec<Value> = graph.into_iter().flat_map(Graph::outputs).cloned().collect();
        let failure =
            |how, details| Self::new(Answer::Misbehaved(format!("the back end {how}")), details);
        Ok(match function.call(file, inputs, &declared)? {
            Returned::Outputs(outputs) => match check_outputs(&declared, &outputs) {
                Err(error) if graph.is_some() => {
                    failure(format!("gave wrong outputs: {error}"), String::new())
                }
                _ => Self { outputs, ..Self::new(Answer::Valid, String::new()) },
            },
            Returned::Unpredictable(message) => Self::new(Answer::Unpredictable, message),
            Returned::Illegal(message) => Self::new(Answer::Illegal, message),
            Returned::Unsupported(message) => Self::new(Answer::Unsupported, message),
            Returned::Failed { how, details } => failure(how, details),
        })
    }
}

fn check_outputs(declared: &[Value], outputs: &[Tensor]) -> Result<()> {
    let (needed, given) = (declared.len(), outputs.len());
    if needed != given {
        return Err(Error::Input(format!("the graph has {needed}, but {given} were given")));
    }
    let mut pairs = declared.iter().zip(outputs);
    pairs.try_for_each(|(value, output)| value.check_fits("output", output, value.dtype))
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
