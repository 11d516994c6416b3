//! Trying one test on an implementation, and judging what comes of it.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::illegal::unpredictable_fault;
use super::implementation::{Attempt, Implementation};
use super::record::{Outcome, Status};
use super::scratch::Scratch;
use super::{TestCase, confirmed};
use crate::backend::{Answer, Backend, Function};
use crate::error::{Fault, FaultKind, Result};
use crate::exec::{Options, Reference, Session};
use crate::graph::Graph;
use crate::ops::Mode;
use crate::tensor::Tensor;
use crate::verify::{Verdict, judge};

/// A test that is ready to run: its graph has every shape, and the outputs that are to be judged.
struct Loaded {
    graph: Graph,
    inputs: Vec<Tensor>,
}

pub(super) struct Trial<'a> {
    pub case: &'a TestCase,
    pub implementation: &'a Implementation,
    /// For the judge, whose results the implementation's are compared with.
    pub options: &'a Options,
    /// Ends a run of the implementation, but not of the judge.
    pub stop: Arc<AtomicBool>,
}

impl Trial<'_> {
    /// `graph` is the test's file as it was read. `on_attempted` is called once the implementation
    /// has had its turn.
    ///
    /// # Errors
    /// [`Error::Interrupted`](crate::Error::Interrupted), or whatever keeps the test from being tried at all.
    pub fn run(&self, graph: Result<Graph>, on_attempted: impl FnOnce()) -> Result<Outcome> {
        let loaded = match graph.and_then(|graph| self.load(graph)) {
            Err(error) if error.fault().is_none() => return Err(error),
            loaded => loaded,
        };
        let options = Options { interrupt: Some(Arc::clone(&self.stop)), ..self.options.clone() };
        let attempt = match (self.implementation, &loaded) {
            (Implementation::Backend(backend), loaded) => {
                self.try_backend(backend, loaded.as_ref().ok(), &options)
            }
            (Implementation::Function(function), loaded) => {
                self.try_function(&**function, loaded.as_ref().ok())
            }
            (executor, Ok(Loaded { graph, inputs })) => executor.try_graph(graph, inputs, &options),
            // Validation is a part of every executor.
            (_, Err(error)) => Ok(Attempt::refusal(error)),
        };
        on_attempted();
        let attempt = attempt?;
        let mut outcome = self.assess(loaded, &attempt)?;
        outcome.fallback_nodes = attempt.fallback_nodes;
        match (outcome.status, self.implementation) {
            (Status::Passed, _) => {}
            (_, Implementation::Executor(_)) if outcome.reason.contains(&attempt.message) => {}
            (_, Implementation::Executor(_)) => outcome.reason += &format!("\n{}", attempt.message),
            _ => outcome.backend_output = attempt.message,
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

    fn try_backend(
        &self,
        backend: &Backend,
        loaded: Option<&Loaded>,
        options: &Options,
    ) -> Result<Attempt> {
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
        let graph = match self.case.binary_graph() {
            Ok(graph) => graph,
            Err(error) => return Attempt::without_graph(error),
        };
        // Text has no descriptor's constants and outputs to go with it, so it has them itself.
        let as_text = || {
            let mut graph = self.case.graph(self.options)?;
            if loaded.is_some() {
                graph.set_outputs(outputs.iter().map(|(name, _)| name))?;
            }
            Ok(graph)
        };
        let scratch = Scratch::new(self.case, graph.bytes(), &outputs, tensor_of, self.options)?;
        Attempt::on_backend(backend, &scratch, as_text, loaded.map(|loaded| &loaded.graph), options)
    }

    /// A function has no descriptor to read, so the graph must say all: it is given the test's own
    /// file, unless the descriptor supplies constants or chooses other outputs.
    fn try_function(&self, function: &dyn Function, loaded: Option<&Loaded>) -> Result<Attempt> {
        let case = self.case;
        let filed = case.read_graph().ok();
        let completed = filed.as_ref().and_then(|filed| match loaded {
            Some(loaded) => Some(loaded.graph.clone()),
            None => case.bind_constants(filed.clone(), self.options).ok(),
        });
        let interface = |graph: &Graph| {
            let names = graph.outputs().map(|value| value.name.clone());
            (graph.inputs().len(), names.collect::<Vec<_>>())
        };
        let changed = completed
            .as_ref()
            .filter(|graph| Some(interface(graph)) != filed.as_ref().map(interface));
        let file = match changed.and_then(|graph| graph.to_bytes().ok()) {
            Some(bytes) => bytes,
            None => match case.binary_graph() {
                Ok(file) => file.bytes().to_vec(),
                Err(error) => return Attempt::without_graph(error),
            },
        };
        let inputs = match loaded {
            Some(loaded) => Some(loaded.inputs.clone()),
            // The data of an illegal graph need not fit it.
            None => completed.and_then(|graph| case.inputs(&graph, self.options).ok()),
        };
        let graph = loaded.map(|loaded| &loaded.graph);
        Attempt::on_function(function, &file, &inputs.unwrap_or_default(), graph)
    }

    /// The reference has the last word on whether the graph is valid for its inputs.
    fn assess(&self, loaded: Result<Loaded>, attempt: &Attempt) -> Result<Outcome> {
        let expected = self.case.descriptor.expected_fault();
        if attempt.answer == Answer::Unsupported {
            return Ok(Outcome::new(Status::Skipped, "not supported"));
        }
        let assessed = loaded.and_then(|loaded| {
            let is_failure =
                |outcome: &Outcome| outcome.status == Status::Failed || expected.is_some();
            confirmed(self.options, is_failure, |options| {
                self.assess_valid(&loaded, attempt, options)
            })
        });
        match assessed {
            Ok(_) if expected.is_some() => Ok(Outcome::new(
                Status::Failed,
                "broken test: it expects a fault, but the graph is valid",
            )),
            Err(error) => match error.fault() {
                Some(fault) => self.assess_faulty(fault, &attempt.answer),
                None => Err(error),
            },
            outcome => outcome,
        }
    }

    /// The outcome for a graph that breaks a rule.
    fn assess_faulty(&self, fault: &Fault, answer: &Answer) -> Result<Outcome> {
        let expected = self.case.descriptor.expected_fault();
        let is_expected_refusal = matches!(
            (expected, answer),
            (Some(FaultKind::Illegal), Answer::Illegal)
                | (Some(FaultKind::Unpredictable), Answer::Unpredictable)
        );
        if is_expected_refusal && expected == Some(fault.kind) {
            return Ok(Outcome::new(Status::Passed, ""));
        }
        if fault.kind == FaultKind::Unpredictable {
            return Ok(Outcome::new(Status::Unpredictable, fault));
        }
        let other = unpredictable_fault(self.case, &self.options.clone().with_executor(Reference))?;
        Ok(match (other, expected) {
            (Some(_), _) if is_expected_refusal => Outcome::new(Status::Passed, ""),
            (Some(other), _) => Outcome::new(Status::Unpredictable, other),
            (None, Some(FaultKind::Illegal)) => {
                Outcome::new(Status::Failed, format!("{answer}, on an illegal graph\n{fault}"))
            }
            (None, _) => {
                Outcome::new(Status::Failed, format!("broken test: it does not expect an {fault}"))
            }
        })
    }

    /// The outcome if the graph is valid for its inputs, and else the fault.
    fn assess_valid(
        &self,
        Loaded { graph, inputs }: &Loaded,
        attempt: &Attempt,
        options: &Options,
    ) -> Result<Outcome> {
        let reference = || Session::new(graph.clone(), options.clone())?.run(inputs);
        if attempt.answer != Answer::Valid {
            reference()?;
            return Ok(Outcome::new(
                Status::Failed,
                format!("{}, on a valid graph", attempt.answer),
            ));
        }
        let mut judgement =
            judge(graph, inputs, &attempt.outputs, self.case.descriptor.compliance(), options)?;
        let status = match judgement.verdict {
            Verdict::Pass if self.case.descriptor.expected_fault().is_none() => {
                return Ok(Outcome::new(Status::Passed, ""));
            }
            Verdict::Fail => Status::Failed,
            _ => Status::Inconclusive,
        };
        // Records are kept until the run ends, and no report shows the marks.
        judgement.outputs.iter_mut().for_each(|output| output.marks = Default::default());
        // A rule can be broken in the graph's own types and hold in the precise ones.
        reference()?;
        Ok(Outcome {
            reason: judgement.to_string(),
            judgement: Some(Box::new(judgement)),
            ..Outcome::new(status, "")
        })
    }
}
