//! Trying one test on an implementation, and judging what comes of it.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::illegal::unpredictable_fault;
use super::record::{Outcome, Status};
use super::{Implementation, TestCase, confirmed};
use crate::backend::{Answer, Response};
use crate::error::{Fault, FaultKind, Result};
use crate::exec::{Options, Reference, Session};
use crate::generate::TestGraph;
use crate::graph::Graph;
use crate::verify::{Verdict, judge};

pub(super) struct TestRun<'a> {
    pub case: &'a TestCase,
    pub implementation: &'a dyn Implementation,
    /// The options for computing expected values.
    pub options: &'a Options,
    /// Ends a run of the implementation, but not of the judge.
    pub stop: Arc<AtomicBool>,
}

impl TestRun<'_> {
    /// `graph` is the test's file as it was read. `on_response` is called when the implementation
    /// has finished, before its outputs are judged.
    ///
    /// # Errors
    /// [`Error::Interrupted`](crate::Error::Interrupted), or whatever keeps the test from being tried at all.
    pub fn run(&self, graph: Result<Graph>, on_response: impl FnOnce()) -> Result<Outcome> {
        let loaded = match graph.and_then(|graph| self.case.load(graph, self.options)) {
            Err(error) if error.fault().is_none() => return Err(error),
            loaded => loaded,
        };
        let options = Options { interrupt: Some(Arc::clone(&self.stop)), ..self.options.clone() };
        let response = self.implementation.run_test(self.case, loaded.as_ref(), &options);
        on_response();
        let response = response?;
        let mut outcome = self.assess(loaded, &response)?;
        outcome.fallback_nodes = response.fallback_nodes;
        match (outcome.status, self.implementation.as_executor()) {
            (Status::Passed, _) => {}
            (_, None) => outcome.backend_output = response.message,
            (_, Some(_)) if outcome.reason.contains(&response.message) => {}
            (_, Some(_)) => outcome.reason += &format!("\n{}", response.message),
        }
        Ok(outcome)
    }

    /// Judges the response. Whether the graph is valid for its inputs is confirmed by the
    /// reference.
    fn assess(&self, loaded: Result<TestGraph>, response: &Response) -> Result<Outcome> {
        let expected = self.case.descriptor.expected_fault();
        if response.answer == Answer::Unsupported {
            return Ok(Outcome::new(Status::Skipped, "not supported"));
        }
        let assessed = loaded.and_then(|loaded| {
            let is_failure =
                |outcome: &Outcome| outcome.status == Status::Failed || expected.is_some();
            confirmed(self.options, is_failure, |options| {
                self.assess_valid(&loaded, response, options)
            })
        });
        match assessed {
            Ok(_) if expected.is_some() => Ok(Outcome::new(
                Status::Failed,
                "broken test: it expects a fault, but the graph is valid",
            )),
            Err(error) => match error.fault() {
                Some(fault) => self.assess_faulty(fault, &response.answer),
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

    /// The outcome for a graph that passed validation. If it breaks a rule on these inputs, that
    /// fault is the error.
    fn assess_valid(
        &self,
        TestGraph { graph, inputs }: &TestGraph,
        response: &Response,
        options: &Options,
    ) -> Result<Outcome> {
        let reference = || Session::new(graph.clone(), options.clone())?.run(inputs);
        if response.answer != Answer::Valid {
            reference()?;
            return Ok(Outcome::new(
                Status::Failed,
                format!("{}, on a valid graph", response.answer),
            ));
        }
        let mut judgement =
            judge(graph, inputs, &response.outputs, self.case.descriptor.compliance(), options)?;
        let status = match judgement.verdict {
            Verdict::Pass if self.case.descriptor.expected_fault().is_none() => {
                return Ok(Outcome::new(Status::Passed, ""));
            }
            Verdict::Fail => Status::Failed,
            _ => Status::Inconclusive,
        };
        // Records are kept until the run ends, and no report shows the marks.
        judgement.outputs.iter_mut().for_each(|output| output.marks = Default::default());
        // The judge worked in the precise types, but a `REQUIRE` may break only in the graph's own.
        reference()?;
        Ok(Outcome {
            reason: judgement.to_string(),
            judgement: Some(Box::new(judgement)),
            ..Outcome::new(status, "")
        })
    }
}
