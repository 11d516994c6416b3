//! Judging an implementation's response to a valid graph.

use serde_json::Value;

use super::{Cause, Implementation, Outcome, Status, confirmed};
use crate::backend::{Answer, FailureKind, Response};
use crate::error::Result;
use crate::exec::Options;
use crate::generate::TestGraph;
use crate::verify::{Verdict, judge};

/// The outcome for a graph that passed validation. The reference confirms a failure. `compliance` is
/// the descriptor's, if there is one.
///
/// # Errors
/// [`Error::Fault`](crate::Error::Fault) if the graph breaks a rule on its inputs.
pub(crate) fn assess(
    test: &TestGraph,
    response: &Response,
    implementation: &dyn Implementation,
    compliance: Option<&Value>,
    options: &Options,
) -> Result<Outcome> {
    let assess_with = |options: &Options| {
        let outcome = match &response.answer {
            Answer::Unsupported => return Ok(Outcome::skipped()),
            Answer::Valid if implementation.is_compile_only() => return Ok(Outcome::passed()),
            Answer::Valid => judge_outputs(test, response, compliance, options)?,
            answer => {
                let cause = Cause::of_response(Some(&test.graph), response);
                Outcome::failed(cause, format!("{answer}, on a valid graph"))
            }
        };
        if outcome.status != Status::Passed {
            // The judge worked in the precise types, but a `REQUIRE` may break only in the graph's own.
            test.run(options)?;
        }
        Ok(outcome)
    };
    confirmed(options, |outcome: &Outcome| outcome.status == Status::Failed, assess_with)
}

fn judge_outputs(
    TestGraph { graph, inputs }: &TestGraph,
    response: &Response,
    compliance: Option<&Value>,
    options: &Options,
) -> Result<Outcome> {
    let mut judgement = judge(graph, inputs, &response.outputs, compliance, options)?;
    let outcome = match judgement.verdict {
        Verdict::Pass => return Ok(Outcome::passed()),
        Verdict::Fail => {
            Outcome::failed(Cause::of_operator(FailureKind::Wrong, "wrong values"), &judgement)
        }
        _ => Outcome::new(Status::Inconclusive, &judgement),
    };
    // Records are kept until the run ends, and no report shows the marks.
    judgement.outputs.iter_mut().for_each(|output| output.marks = Default::default());
    Ok(Outcome { judgement: Some(Box::new(judgement)), ..outcome })
}
