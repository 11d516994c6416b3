//! Trying one test on an implementation, and judging what comes of it.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::TestCase;
use super::record::{Outcome, Status};
use super::scratch::Scratch;
use crate::backend::{Answer, Backend};
use crate::error::{Error, FaultKind, Result};
use crate::exec::{Executor, Options, Session};
use crate::format::graph::read_as_binary;
use crate::graph::Graph;
use crate::ops::Mode;
use crate::tensor::Tensor;
use crate::verify::{Verdict, judge};

/// What is being tested.
#[derive(Clone)]
pub(crate) enum Implementation {
    Executor(Arc<dyn Executor>),
    Backend(Backend),
}

/// A test that is ready to run: its graph has every shape, and the outputs that are to be judged.
struct Loaded {
    graph: Graph,
    inputs: Vec<Tensor>,
}

/// What an implementation did.
struct Attempt {
    answer: Answer,
    outputs: Vec<Tensor>,
    /// What it said.
    message: String,
    /// The nodes that an executor for a device left to the CPU.
    fallback_nodes: Vec<String>,
}

impl Attempt {
    fn without_outputs(answer: Answer, message: String) -> Self {
        Self { answer, outputs: Vec::new(), message, fallback_nodes: Vec::new() }
    }
}

pub(super) struct Trial<'a> {
    pub case: &'a TestCase,
    pub implementation: &'a Implementation,
    /// For the reference, whose results the implementation's are judged against.
    pub options: &'a Options,
    /// Ends a run of the implementation, but not of the reference.
    pub stop: Arc<AtomicBool>,
}

impl Trial<'_> {
    /// `graph` is the test's file as it was read. `on_attempted` is called once the implementation
    /// has had its turn.
    ///
    /// # Errors
    /// [`Error::Interrupted`], or whatever keeps the test from being tried at all.
    pub fn run(&self, graph: Result<Graph>, on_attempted: impl FnOnce()) -> Result<Outcome> {
        let loaded = match graph.and_then(|graph| self.load(graph)) {
            Err(error) if error.fault().is_none() => return Err(error),
            loaded => loaded,
        };
        let attempt = match self.implementation {
            Implementation::Executor(executor) => self.try_executor(executor, &loaded),
            Implementation::Backend(backend) => self.try_backend(backend, loaded.as_ref().ok()),
        };
        on_attempted();
        let attempt = attempt?;
        let mut outcome = self.assess(loaded, &attempt)?;
        outcome.fallback_nodes = attempt.fallback_nodes;
        match (outcome.status, self.implementation) {
            (Status::Passed, _) => {}
            (_, Implementation::Backend(_)) => outcome.backend_output = attempt.message,
            (_, Implementation::Executor(_)) if outcome.reason.contains(&attempt.message) => {}
            (_, Implementation::Executor(_)) => outcome.reason += &format!("\n{}", attempt.message),
        }
        Ok(outcome)
    }

    fn load(&self, graph: Graph) -> Result<Loaded> {
        let (case, level) = (self.case, self.options.level);
        let mut graph = case.bind_constants(graph, self.options)?.validate(level)?;
        graph.version_warnings(self.options.strict)?;
        graph.check_memory(self.options.mode, self.options.limits.memory)?;
        graph.set_outputs(case.output_files(&graph, &[]).iter().map(|(name, _)| name))?;
        let inputs = case.inputs(&graph, self.options)?;
        if graph.inputs().any(|value| value.shape.as_static().is_none()) {
            graph = graph.resolved_for(&inputs, Mode::Native, level)?;
        }
        Ok(Loaded { graph, inputs })
    }

    fn try_executor(
        &self,
        executor: &Arc<dyn Executor>,
        loaded: &Result<Loaded>,
    ) -> Result<Attempt> {
        let refusal = |error: &Error| {
            let answer = match (error, error.fault().map(|fault| fault.kind)) {
                (_, Some(FaultKind::Illegal)) => Answer::Illegal,
                (_, Some(FaultKind::Unpredictable)) => Answer::Unpredictable,
                (Error::Unsupported(_), _) => Answer::Unsupported,
                _ => Answer::Misbehaved(format!("the {} executor failed", executor.name())),
            };
            Attempt::without_outputs(answer, error.to_string())
        };
        let Loaded { graph, inputs } = match loaded {
            Ok(loaded) => loaded,
            // Validation is a part of every executor.
            Err(error) => return Ok(refusal(error)),
        };
        let options = Options {
            executor: Arc::clone(executor),
            interrupt: Some(Arc::clone(&self.stop)),
            ..self.options.clone()
        };
        let run = |session: Session| Ok((session.run(inputs)?, session.fallback_nodes()));
        match Session::new(graph.clone(), options).and_then(run) {
            Ok((outputs, fallback_nodes)) => Ok(Attempt {
                answer: Answer::Valid,
                outputs,
                message: String::new(),
                fallback_nodes,
            }),
            Err(error @ (Error::Interrupted | Error::Limit(_))) => Err(error),
            Err(error) => Ok(refusal(&error)),
        }
    }

    fn try_backend(&self, backend: &Backend, loaded: Option<&Loaded>) -> Result<Attempt> {
        let descriptor = &self.case.descriptor;
        let outputs = match loaded {
            Some(loaded) => self.case.output_files(&loaded.graph, &[]),
            None => descriptor
                .ofm_name
                .iter()
                .cloned()
                .zip(descriptor.ofm_file.iter().cloned())
                .collect(),
        };
        let tensor_of = |name: &str| {
            let Loaded { graph, inputs } = loaded?;
            let given = graph
                .inputs()
                .position(|value| value.name == name)
                .map(|position| &inputs[position]);
            given.or_else(|| graph.main()[graph.main().find(name)?].constant())
        };
        let graph = read_as_binary(&self.case.graph_path())?;
        let scratch = Scratch::new(self.case, graph.bytes(), &outputs, tensor_of, self.options)?;
        let reply =
            backend.run(&scratch.descriptor(), &self.stop).map_err(|error| match error {
                Error::Io { .. } => {
                    Error::Executor(format!("the back end cannot be started: {error}"))
                }
                other => other,
            })?;
        let mut attempt = Attempt::without_outputs(reply.answer, reply.output);
        if let (Answer::Valid, Some(loaded)) = (&attempt.answer, loaded) {
            match scratch.read_outputs(&loaded.graph) {
                Ok(outputs) => attempt.outputs = outputs,
                Err(error) => {
                    attempt.answer = Answer::Misbehaved(format!(
                        "the back end exited with 0, but {}",
                        describe(&error)
                    ))
                }
            }
        }
        Ok(attempt)
    }

    /// The reference has the last word on whether the graph is valid for its inputs.
    fn assess(&self, loaded: Result<Loaded>, attempt: &Attempt) -> Result<Outcome> {
        let expected = self.case.descriptor.expected_fault();
        if attempt.answer == Answer::Unsupported {
            return Ok(Outcome::new(Status::Skipped, "not supported"));
        }
        let error = match loaded.and_then(|loaded| self.assess_valid(&loaded, attempt)) {
            Ok(_) if expected.is_some() => {
                return Ok(Outcome::new(
                    Status::Failed,
                    "broken test: it expects a fault, but the graph is valid",
                ));
            }
            Ok(outcome) => return Ok(outcome),
            Err(error) => error,
        };
        let Some(fault) = error.fault() else { return Err(error) };
        Ok(match (fault.kind, expected, &attempt.answer) {
            (FaultKind::Illegal, Some(FaultKind::Illegal), Answer::Illegal)
            | (FaultKind::Unpredictable, Some(FaultKind::Unpredictable), Answer::Unpredictable) => {
                Outcome::new(Status::Passed, "")
            }
            (FaultKind::Illegal, Some(FaultKind::Illegal), answer) => Outcome::new(
                Status::Failed,
                format!("{} an illegal graph\n{fault}", complaint(answer)),
            ),
            (FaultKind::Illegal, ..) => {
                Outcome::new(Status::Failed, format!("broken test: it does not expect an {fault}"))
            }
            (FaultKind::Unpredictable, ..) => Outcome::new(Status::Unpredictable, fault),
        })
    }

    /// The outcome if the graph is valid for its inputs, and else the fault.
    fn assess_valid(
        &self,
        Loaded { graph, inputs }: &Loaded,
        attempt: &Attempt,
    ) -> Result<Outcome> {
        let reference = || Session::new(graph.clone(), self.options.clone())?.run(inputs);
        if attempt.answer != Answer::Valid {
            reference()?;
            return Ok(Outcome::new(
                Status::Failed,
                format!("{} a valid graph", complaint(&attempt.answer)),
            ));
        }
        let judgement = judge(
            graph,
            inputs,
            &attempt.outputs,
            self.case.descriptor.compliance(),
            self.options,
        )?;
        let status = match judgement.verdict {
            Verdict::Pass if self.case.descriptor.expected_fault().is_none() => {
                return Ok(Outcome::new(Status::Passed, ""));
            }
            Verdict::Fail => Status::Failed,
            _ => Status::Inconclusive,
        };
        // A rule can be broken in the graph's own types and hold in the precise ones.
        reference()?;
        Ok(Outcome {
            reason: judgement.to_string(),
            judgement: Some(Box::new(judgement)),
            ..Outcome::new(status, "")
        })
    }
}

/// The start of a sentence that ends with the kind of graph.
fn complaint(answer: &Answer) -> String {
    match answer {
        Answer::Misbehaved(how) => format!("{how}, on"),
        Answer::Illegal => "\"illegal\" (exit code 2) was the answer for".into(),
        Answer::Unpredictable => "\"unpredictable\" (exit code 1) was the answer for".into(),
        Answer::Valid | Answer::Unsupported => "\"valid\" (exit code 0) was the answer for".into(),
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
