//! How a fault shows, so that it can be recognised in another graph.

use std::collections::HashMap;
use std::rc::Rc;

use super::complaint::Complaint;
use super::{Experiment, Lab};
use crate::backend::Answer;
use crate::error::{Error, Result};
use crate::exec::Options;
use crate::ops::Mode;
use crate::suite::{Attempt, confirmed};
use crate::tensor::Tensor;
use crate::verify::{Judgement, OutputJudgement, Verdict, judge};

/// An error this many times the usual one is worth a search.
pub(super) const SUSPICIOUS: f64 = 16.0;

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
                    let right = [Some(native[i].clone()), usual(&output.name)];
                    let usual_error = right
                        .iter()
                        .flatten()
                        .map(|right| distance(right, &precise[i]))
                        .fold(resolution(&native[i]), f64::max);
                    (output, distance(&outputs[i], &precise[i]) / usual_error)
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

/// The largest difference of two elements. It is infinite where only one of them is finite.
fn distance(actual: &Tensor, precise: &Tensor) -> f64 {
    let difference = |(a, b): (f64, f64)| match (a - b).abs() {
        _ if a == b || (a.is_nan() && b.is_nan()) => 0.0,
        difference if difference.is_nan() => f64::INFINITY,
        difference => difference,
    };
    actual.to_vec().into_iter().zip(precise.to_vec()).map(difference).fold(0.0, f64::max)
}

/// The error that one rounding can add to a tensor's largest finite element.
fn resolution(tensor: &Tensor) -> f64 {
    let magnitudes = tensor.to_vec::<f64>().into_iter().filter(|x| x.is_finite()).map(f64::abs);
    tensor.dtype().float_format().map_or(1.0, |format| format.ulp(magnitudes.fold(0.0, f64::max)))
}
