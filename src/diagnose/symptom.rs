//! How a fault shows, so that it can be recognised in another graph.

use std::collections::HashMap;
use std::rc::Rc;

use super::estimate::{Baseline, SUSPICIOUS_ERROR_RATIO};
use super::{Runner, TestGraph};
use crate::backend::{Answer, CrashSignature, Response};
use crate::error::{Error, Result};
use crate::exec::Options;
use crate::ops::Mode;
use crate::suite::confirmed;

use crate::tensor::Tensor;
use crate::verify::{Judgement, OutputJudgement, Verdict, judge};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Symptom {
    /// An output breaks the specification's rule.
    Wrong,
    /// An output that no rule covers lies far from the fp64 result.
    Far,
    /// The implementation fails in this way, and gives no outputs.
    Refused(Rc<CrashSignature>),
}

/// A test that shows a fault.
#[derive(Clone, Debug)]
pub(super) struct FailingCase {
    pub test: TestGraph,
    pub symptom: Symptom,
    /// The verdict on the first output that shows it.
    pub output: Option<OutputJudgement>,
    /// For [`Symptom::Far`], that output's error as a multiple of the usual one.
    pub ratio: f64,
    /// The outputs that the implementation gave, by name.
    pub actual: HashMap<String, Tensor>,
}

impl FailingCase {
    /// The fault that these outputs show, if any. `usual` gives an output by name from a run that
    /// was right node by node, if there has been one.
    pub fn in_outputs(
        test: &TestGraph,
        outputs: &[Tensor],
        usual: &dyn Fn(&str) -> Option<Tensor>,
        options: &Options,
    ) -> Result<Option<Self>> {
        confirmed(options, Option::is_some, |options| {
            Self::judged_with(test, outputs, usual, options)
        })
    }

    fn judged_with(
        test: &TestGraph,
        outputs: &[Tensor],
        usual: &dyn Fn(&str) -> Option<Tensor>,
        options: &Options,
    ) -> Result<Option<Self>> {
        let Judgement { outputs: judged, .. } =
            judge(&test.graph, &test.inputs, outputs, None, options)?;
        let failing_case = |symptom, output: &OutputJudgement, ratio| {
            Some(Self {
                test: test.clone(),
                symptom,
                output: Some(output.clone()),
                ratio,
                actual: test.named(outputs).collect(),
            })
        };
        if let Some(output) = judged.iter().find(|output| output.verdict == Verdict::Fail) {
            return Ok(failing_case(Symptom::Wrong, output, f64::INFINITY));
        }
        if judged.iter().all(|output| output.verdict == Verdict::Pass) {
            return Ok(None);
        }
        let (precise, native) =
            (test.run_in(options, Mode::Precise)?, test.run_in(options, Mode::Native)?);
        let mut ratios =
            judged.iter().enumerate().filter(|(_, output)| output.verdict != Verdict::Pass).map(
                |(i, output)| {
                    let usual = usual(&output.name);
                    let right = [&native[i]].into_iter().chain(&usual).collect();
                    (output, Baseline { precise: &precise[i], right }.error_ratio(&outputs[i]))
                },
            );
        Ok(ratios
            .find(|(_, ratio)| *ratio >= SUSPICIOUS_ERROR_RATIO)
            .and_then(|(output, ratio)| failing_case(Symptom::Far, output, ratio)))
    }

    pub fn refusal(test: &TestGraph, signature: Rc<CrashSignature>) -> Self {
        Self {
            test: test.clone(),
            symptom: Symptom::Refused(signature),
            output: None,
            ratio: f64::INFINITY,
            actual: HashMap::new(),
        }
    }

    /// Runs `candidate`, and returns it as a failing case if it shows the same fault. If this case
    /// is only [`Symptom::Far`], a candidate that is [`Symptom::Wrong`] counts too, but not the
    /// reverse.
    pub fn again(
        &self,
        runner: &mut Runner,
        candidate: &TestGraph,
        purpose: &str,
    ) -> Result<Option<Self>> {
        // A graph that is not valid for its inputs proves nothing, and is not worth a run.
        match candidate.run_in(&runner.options, Mode::Native) {
            Ok(outputs) if !outputs.is_empty() => {}
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            _ => return Ok(None),
        }
        let response = runner.run(candidate, purpose)?;
        self.shown_by(candidate, &response, &runner.options)
    }

    /// The same, for a `response` to `candidate` that the caller already has.
    pub fn shown_by(
        &self,
        candidate: &TestGraph,
        response: &Response,
        options: &Options,
    ) -> Result<Option<Self>> {
        Ok(match (&self.symptom, &response.answer) {
            // Always compare with the first crash. Comparing with the latest could lead, in small
            // steps, to a different one.
            (Symptom::Refused(signature), _) => {
                signature.matches(response).then(|| Self::refusal(candidate, Rc::clone(signature)))
            }
            (_, Answer::Valid) => {
                match Self::in_outputs(candidate, &response.outputs, &|_| None, options) {
                    Err(Error::Fault(_)) => None,
                    seen => seen?.filter(|seen| {
                        seen.symptom == Symptom::Wrong || self.symptom == Symptom::Far
                    }),
                }
            }
            _ => None,
        })
    }
}
