//! Trying one test on an implementation, and judging what comes of it.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::illegal::unpredictable_fault;
use super::record::{Outcome, Status};
use super::{Cause, Implementation, TestCase, assess, confirmed};
use crate::backend::{Answer, FailureKind, Response};
use crate::error::{Fault, FaultKind, Result};
use crate::exec::{Options, Reference};
use crate::generate::TestGraph;
use crate::graph::Graph;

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
        Ok(self.assess(loaded, &response)?.with_details(&response, self.implementation))
    }

    /// Judges the response. Whether the graph is valid for its inputs is confirmed by the
    /// reference.
    fn assess(&self, loaded: Result<TestGraph>, response: &Response) -> Result<Outcome> {
        if response.answer == Answer::Unsupported {
            return Ok(Outcome::skipped());
        }
        let descriptor = &self.case.descriptor;
        let assessed = loaded.and_then(|test| match descriptor.expected_fault() {
            None => {
                assess(&test, response, self.implementation, descriptor.compliance(), self.options)
            }
            Some(_) => {
                confirmed(self.options, |_| true, |options| test.run(options))?;
                let reason = "broken test: it expects a fault, but the graph is valid";
                Ok(Outcome::new(Status::Failed, reason))
            }
        });
        assessed.or_else(|error| match error.fault() {
            Some(fault) => self.assess_faulty(fault, response),
            None => Err(error),
        })
    }

    /// The outcome for a graph that breaks a rule.
    fn assess_faulty(&self, fault: &Fault, response: &Response) -> Result<Outcome> {
        let (expected, answer) = (self.case.descriptor.expected_fault(), &response.answer);
        let is_expected_refusal = match (expected, answer) {
            (Some(FaultKind::Illegal), Answer::Illegal) => true,
            (Some(FaultKind::Unpredictable), Answer::Unpredictable) => true,
            // A compiler has one exit code for all that it refuses.
            (Some(_), Answer::Illegal | Answer::Unpredictable) => {
                self.implementation.is_compile_only()
            }
            _ => false,
        };
        if is_expected_refusal && expected == Some(fault.kind) {
            return Ok(Outcome::passed());
        }
        if fault.kind == FaultKind::Unpredictable {
            return Ok(Outcome::new(Status::Unpredictable, fault));
        }
        let other = unpredictable_fault(self.case, &self.options.clone().with_executor(Reference))?;
        Ok(match (other, expected) {
            (Some(_), _) if is_expected_refusal => Outcome::passed(),
            (Some(other), _) => Outcome::new(Status::Unpredictable, other),
            (None, Some(FaultKind::Illegal)) => Outcome::failed(
                self.cause_on_illegal_graph(fault, response),
                format!("{answer}, on an illegal graph\n{fault}"),
            ),
            (None, _) => {
                Outcome::new(Status::Failed, format!("broken test: it does not expect an {fault}"))
            }
        })
    }

    fn cause_on_illegal_graph(&self, fault: &Fault, response: &Response) -> Cause {
        if matches!(response.answer, Answer::Misbehaved(..)) {
            return Cause::of_response(self.case.read_graph().ok().as_ref(), response);
        }
        // A rule that many operators have is usually checked, or forgotten, in one place.
        let rule = fault.rule.rsplit('.').next().unwrap_or_default();
        Cause::of_all(FailureKind::Illegal, format!("the rule {rule} is not enforced"))
    }
}
