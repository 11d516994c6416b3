//! How a fault shows, so that it can be recognised in another graph.

use std::collections::HashMap;
use std::rc::Rc;

use super::complaint::Complaint;
use super::estimate::{Baseline, SUSPICIOUS};
use super::{Experiment, Lab};
use crate::backend::Answer;
use crate::error::{Error, Result};
use crate::exec::Options;
use crate::ops::Mode;
use crate::suite::{Attempt, confirmed};
use crate::tensor::Tensor;
use crate::verify::{Judgement, OutputJudgement, Verdict, judge};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Symptom {
    /// An output breaks the specification's rule.
    Wrong,
    /// An output that no rule covers lies far from the fp64 result.
    Far,
    /// The implementation fails in this way, and gives no outputs.
    Refused(Rc<Complaint>),
}

/// An experiment that shows a fault.
#[derive(Clone, Debug)]
pub(super) struct Sighting {
    pub experiment: Experiment,
    pub symptom: Symptom,
    /// The verdict on the first output that shows it.
    pub output: Option<OutputJudgement>,
    /// For [`Symptom::Far`], that output's error as a multiple of the usual one.
    pub ratio: f64,
    /// The outputs that the implementation gave, by name.
    pub actual: HashMap<String, Tensor>,
}

impl Sighting {
    /// The fault in these outputs, if they show one. `usual` are the outputs of a run that is known
    /// to be right node by node, where there has been one.
    pub fn in_outputs(
        experiment: &Experiment,
        outputs: &[Tensor],
        usual: &dyn Fn(&str) -> Option<Tensor>,
        options: &Options,
    ) -> Result<Option<Self>> {
        confirmed(options, Option::is_some, |options| {
            Self::judged_with(experiment, outputs, usual, options)
        })
    }

    fn judged_with(
        experiment: &Experiment,
        outputs: &[Tensor],
        usual: &dyn Fn(&str) -> Option<Tensor>,
        options: &Options,
    ) -> Result<Option<Self>> {
        let Judgement { outputs: judged, .. } =
            judge(&experiment.graph, &experiment.inputs, outputs, None, options)?;
        let sighting = |symptom, output: &OutputJudgement, ratio| {
            Some(Self {
                experiment: experiment.clone(),
                symptom,
                output: Some(output.clone()),
                ratio,
                actual: experiment.named(outputs).collect(),
            })
        };
        if let Some(output) = judged.iter().find(|output| output.verdict == Verdict::Fail) {
            return Ok(sighting(Symptom::Wrong, output, f64::INFINITY));
        }
        if judged.iter().all(|output| output.verdict == Verdict::Pass) {
            return Ok(None);
        }
        let (precise, native) =
            (experiment.run(options, Mode::Precise)?, experiment.run(options, Mode::Native)?);
        let mut ratios =
            judged.iter().enumerate().filter(|(_, output)| output.verdict != Verdict::Pass).map(
                |(i, output)| {
                    let usual = usual(&output.name);
                    let right = [&native[i]].into_iter().chain(&usual).collect();
                    (output, Baseline { precise: &precise[i], right }.error_ratio(&outputs[i]))
                },
            );
        Ok(ratios
            .find(|(_, ratio)| *ratio >= SUSPICIOUS)
            .and_then(|(output, ratio)| sighting(Symptom::Far, output, ratio)))
    }

    pub fn refusal(experiment: &Experiment, complaint: Rc<Complaint>) -> Self {
        Self {
            experiment: experiment.clone(),
            symptom: Symptom::Refused(complaint),
            output: None,
            ratio: f64::INFINITY,
            actual: HashMap::new(),
        }
    }

    /// The same fault in `candidate`, if it shows there. A proof may take an estimate's place.
    pub fn again(
        &self,
        lab: &mut Lab,
        candidate: &Experiment,
        purpose: &str,
    ) -> Result<Option<Self>> {
        // A graph that is not valid for its inputs proves nothing, and is not worth a run.
        match candidate.run(&lab.options, Mode::Native) {
            Ok(outputs) if !outputs.is_empty() => {}
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            _ => return Ok(None),
        }
        let attempt = lab.run(candidate, purpose)?;
        self.shown_by(candidate, &attempt, &lab.options)
    }

    /// The same fault in what the implementation made of `candidate`, if it shows there.
    pub fn shown_by(
        &self,
        candidate: &Experiment,
        attempt: &Attempt,
        options: &Options,
    ) -> Result<Option<Self>> {
        Ok(match (&self.symptom, &attempt.answer) {
            // The complaint stays the first one, so that it cannot drift a step at a time.
            (Symptom::Refused(complaint), _) => {
                complaint.matches(attempt).then(|| Self::refusal(candidate, Rc::clone(complaint)))
            }
            (_, Answer::Valid) => {
                match Self::in_outputs(candidate, &attempt.outputs, &|_| None, options) {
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
