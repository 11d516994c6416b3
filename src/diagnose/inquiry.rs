//! The course of a diagnosis.

use std::rc::Rc;

use super::complaint::Complaint;
use super::estimate::{Baseline, SUSPICIOUS};
use super::findings::{Conclusion, Diagnosis, Evidence, Place};
use super::survey::Survey;
use super::symptom::{Sighting, Symptom};
use super::{Experiment, Lab, search, shrink};
use crate::backend::Answer;
use crate::error::{Error, Quoted, Result};
use crate::exec::{Options, Reference};
use crate::ops::Mode;
use crate::suite::{Attempt, is_our_trouble};
use crate::tensor::{Tensor, memory};
use crate::verify::{Verdict, judge};

/// An error this many times the usual one, in the few nodes that a search ends with, is a fault.
const DAMNING: f64 = 100.0;
/// How many nodes that pass only for more precise operands are run alone.
const MOST_EXCUSES_TRIED: usize = 8;

/// What the implementation in `lab` does wrong on `subject`, as far as its budget lets us find out.
/// `on_progress` is given the findings so far, without a reproducer, after each stage.
///
/// # Errors
/// [`Error::Fault`] if the graph is illegal or unpredictable, or a failure of our own that comes
/// before the implementation has been shown to be wrong.
pub(crate) fn inquire(
    subject: &Experiment,
    mut lab: Lab,
    on_progress: &dyn Fn(Diagnosis),
) -> Result<Diagnosis> {
    subject.check_valid(&lab.options)?;
    let mut inquiry = Inquiry { on_progress, ..Inquiry::new(subject) };
    let found = memory::catch(|| inquiry.find_fault(&mut lab));
    inquiry.diagnosis.search_runs = lab.runs;
    // The last run is kept for the reproducer.
    lab.reserved = 1;
    let shrunk = found.and_then(|()| memory::catch(|| inquiry.shrink(&mut lab)));
    if let Err(early) = shrunk {
        inquiry.end_early(early, &lab)?;
    }
    lab.reserved = 0;
    if let Err(early) = memory::catch(|| inquiry.run_reproducer(&mut lab)) {
        inquiry.end_early(early, &lab)?;
        inquiry.diagnosis.notes.push("The reproducer has not been run again.".into());
    }
    Ok(Diagnosis { backend_runs: lab.runs, ..inquiry.final_findings(&lab.options) })
}

/// The diagnosis from the `outputs` of `exposed`, a form of `subject` that was run elsewhere.
///
/// # Errors
/// As for [`inquire`].
pub(crate) fn judge_dump(
    subject: &Experiment,
    exposed: &Experiment,
    outputs: &[Tensor],
    options: &Options,
) -> Result<Diagnosis> {
    subject.check_valid(options)?;
    let mut inquiry = Inquiry::new(subject);
    inquiry.survey.add(exposed, outputs, options)?;
    inquiry.best = inquiry.suspect()?;
    inquiry.conclude_from_survey();
    inquiry.diagnosis.notes.push(match inquiry.best {
        Some(_) => {
            "The reproducer has the nodes' real inputs, but has been neither run nor shrunk.".into()
        }
        None => {
            "A fault that exposing the tensors undoes, such as a wrong fusion, would not show here."
                .into()
        }
    });
    Ok(inquiry.final_findings(options))
}

struct Inquiry<'a> {
    subject: &'a Experiment,
    survey: Survey,
    diagnosis: Diagnosis,
    /// The smallest experiment so far that shows the fault.
    best: Option<Sighting>,
    /// Whether the fault is more likely in the first of those nodes than in the last.
    blames_first: bool,
    on_progress: &'a dyn Fn(Diagnosis),
}

impl<'a> Inquiry<'a> {
    fn new(subject: &'a Experiment) -> Self {
        let diagnosis = Diagnosis::new(
            Conclusion::Inconclusive,
            "The diagnosis did not get as far as a verdict.",
        );
        Self {
            subject,
            survey: Survey::new(subject),
            diagnosis,
            best: None,
            blames_first: false,
            on_progress: &|_| (),
        }
    }

    fn find_fault(&mut self, lab: &mut Lab) -> Result<()> {
        let untouched = lab.run(self.subject, "the untouched graph")?;
        if untouched.answer != Answer::Valid {
            return self.trace_refusal(lab, &untouched);
        }
        let sighting = self.sighting_in(&untouched.outputs, &lab.options)?;
        let is_suspicious = sighting.is_some();
        self.best = sighting.filter(|seen| seen.symptom == Symptom::Wrong);
        if self.best.is_some() {
            self.fail("An output of the untouched graph breaks the specification's rule.");
            self.report_progress(lab);
        }
        self.survey.run(lab, self.subject)?;
        if self.survey.failed_run.is_some() {
            self.conclude_from_survey();
            self.best = self.suspect()?;
            self.report_progress(lab);
        }
        let again = lab.run_afresh(self.subject, "the untouched graph again")?;
        if !self.is_deterministic(&untouched, &again) {
            return Ok(());
        }
        if self.survey.failed_run.is_some() {
            return self.confirm_suspect(lab, is_suspicious);
        }
        if self.has_false_excuse(lab)? {
            return Ok(());
        }
        // An error that is large beside the reference's may be usual for this implementation.
        if is_suspicious && self.best.is_none() {
            self.best = self.sighting_in(&untouched.outputs, &lab.options)?;
        }
        if self.best.is_some() {
            return self.trace_hidden_fault(lab);
        }
        self.conclude_from_survey();
        if self.diagnosis.verdict == Conclusion::Pass {
            self.estimate_untouched(&untouched.outputs, &lab.options)?;
        }
        Ok(())
    }

    /// The exposed graph has passed, but users run the untouched one. If an output of that has other
    /// bits and no rule decides it, the pass is an estimate at best.
    fn estimate_untouched(&mut self, outputs: &[Tensor], options: &Options) -> Result<()> {
        let (subject, exposed) = (self.subject, &self.survey.known);
        if subject.named(outputs).all(|(name, output)| exposed.get(&name) == Some(&output)) {
            return Ok(());
        }
        let judgement = judge(&subject.graph, &subject.inputs, outputs, None, options)?;
        if judgement.verdict == Verdict::Pass {
            return Ok(());
        }
        let precise = subject.run(options, Mode::Precise)?;
        let native = subject.run(options, Mode::Native)?;
        let unusual = judgement.outputs.iter().enumerate().find(|&(i, judged)| {
            let right = [&native[i]].into_iter().chain(exposed.get(&judged.name)).collect();
            judged.verdict != Verdict::Pass
                && !Baseline { precise: &precise[i], right }.is_usual(&outputs[i])
        });
        if let Some((_, judged)) = unusual {
            let summary = format!(
                "Each node is right when its output is exposed, but the untouched graph gives another {}, with an unusual error. No rule of the specification covers that.",
                Quoted(&judged.name)
            );
            self.diagnosis.conclude(Conclusion::Inconclusive, None, summary);
        } else {
            self.diagnosis.evidence = Some(Evidence::Estimate);
            self.diagnosis.notes.push(format!(
                "The untouched graph gives other bits than the exposed one, but no element lies {SUSPICIOUS} times as far from the fp64 result as is usual."
            ));
        }
        Ok(())
    }

    fn fail(&mut self, summary: impl Into<String>) {
        self.diagnosis.conclude(Conclusion::Fail, Some(Evidence::Specification), summary);
    }

    fn sighting_in(&self, outputs: &[Tensor], options: &Options) -> Result<Option<Sighting>> {
        Sighting::in_outputs(
            self.subject,
            outputs,
            &|name| self.survey.known.get(name).cloned(),
            options,
        )
    }

    /// Compares two runs of the untouched graph. A search would be misled by results that change.
    fn is_deterministic(&mut self, first: &Attempt, again: &Attempt) -> bool {
        let is_same = std::mem::discriminant(&first.answer)
            == std::mem::discriminant(&again.answer)
            && again.outputs == first.outputs;
        self.diagnosis.deterministic = Some(is_same);
        const CHANGES: &str =
            "The implementation is not deterministic: it gave different results on the same input.";
        match (is_same, self.diagnosis.verdict) {
            (true, _) => {}
            (false, Conclusion::Fail) => self.diagnosis.summary += &format!(" {CHANGES}"),
            (false, _) => self.diagnosis.conclude(Conclusion::Inconclusive, None, CHANGES),
        }
        is_same
    }

    fn conclude_from_survey(&mut self) {
        let Survey { judged, unseen_nodes, .. } = &self.survey;
        let unjudged = judged
            .iter()
            .filter(|output| output.verdict == Verdict::Inconclusive)
            .collect::<Vec<_>>();
        if self.survey.failed_run.is_some() {
            self.fail("A node breaks the specification's rule, on the inputs that the implementation itself produced.");
        } else if let Some(first) = unjudged.first() {
            let (count, why) = (unjudged.len(), first.reason.as_deref().unwrap_or_default());
            let summary = format!(
                "No node is wrong, but no rule decides {count} of the tensors. For the first: {why}."
            );
            self.diagnosis.conclude(Conclusion::Inconclusive, None, summary);
        } else if *unseen_nodes > 0 {
            let summary = format!(
                "No node is wrong, but the implementation would not expose {unseen_nodes} of them."
            );
            self.diagnosis.conclude(Conclusion::Inconclusive, None, summary);
        } else {
            let summary = format!(
                "All {} tensors are within the specification's bounds, node by node.",
                judged.len()
            );
            self.diagnosis.conclude(Conclusion::Pass, Some(Evidence::Specification), summary);
        }
    }

    /// The nodes between the first wrong tensor and the right ones before it, with their real inputs.
    fn suspect(&mut self) -> Result<Option<Sighting>> {
        let Some(wrong) = self.survey.first_failure() else { return Ok(None) };
        // An output that is an input or a constant has no nodes to cut out.
        let Some(suspect) = self.survey.suspect(self.subject, wrong)? else {
            return Ok(self.best.take());
        };
        // What a tensor that could not be written hides is more often at fault than what narrows it.
        self.blames_first = true;
        Ok(Some(suspect))
    }

    /// A node that is right only for more precise operands than were written may instead round
    /// wrongly. Alone it has no such operands, so one of each kind is run alone.
    fn has_false_excuse(&mut self, lab: &mut Lab) -> Result<bool> {
        let excused = self.survey.kinds_of_excused_nodes();
        for &position in excused.iter().take(MOST_EXCUSES_TRIED) {
            let Some(suspect) = self.survey.suspect(self.subject, &self.survey.judged[position])?
            else {
                continue;
            };
            if let Some(seen) = suspect.again(lab, &suspect.experiment, "a doubtful node alone")? {
                if let Some(judged) = &seen.output {
                    self.survey.judged[position] = judged.clone();
                }
                (self.best, self.blames_first) = (Some(seen), true);
                self.fail("A node breaks the specification's rule when it is run alone.");
                return Ok(true);
            }
        }
        if !excused.is_empty() {
            let count = self.survey.judged.iter().filter(|output| output.needs_unrounded).count();
            self.diagnosis.notes.push(format!(
                "{count} nodes are right only for more precise operands than were written, which the specification allows. Those that were run alone are right."
            ));
        }
        Ok(false)
    }

    /// Runs the suspect alone. If the fault needs more than that, searches the graph that showed it.
    fn confirm_suspect(&mut self, lab: &mut Lab, untouched_is_suspicious: bool) -> Result<()> {
        let (Some(best), Some(exposed)) = (&mut self.best, &self.survey.failed_run) else {
            return Ok(());
        };
        if let Some(seen) = best.again(lab, &best.experiment, "the suspect alone")? {
            *best = seen;
            return Ok(());
        }
        let given = self.subject.given();
        let reads_computed_floats = (best.experiment.graph.inputs())
            .any(|x| x.dtype.is_float() && !given.contains_key(&x.name));
        if reads_computed_floats && !untouched_is_suspicious {
            let summary = "A node is right by itself, but wrong for the exposed tensors before it, and the untouched graph shows no fault. The implementation may compute an operand twice, with different roundings.";
            self.diagnosis.conclude(Conclusion::Inconclusive, None, summary);
        }
        self.diagnosis
            .notes
            .push("The node is right by itself: the fault needs other nodes around it.".into());
        (best.experiment, self.blames_first) = (exposed.clone(), false);
        search::narrow(lab, best, &self.survey.known)
    }

    /// Every node is right when it is exposed, and yet the untouched graph is not.
    fn trace_hidden_fault(&mut self, lab: &mut Lab) -> Result<()> {
        let Some(best) = &mut self.best else { return Ok(()) };
        let searched = search::narrow(lab, best, &self.survey.known);
        let (ratio, is_proven) = (best.ratio, best.symptom == Symptom::Wrong);
        let hidden = "Each node is right when its output is exposed, but";
        if is_proven {
            self.fail(format!("{hidden} together they break the specification's rule, as in a wrong fusion or a reused buffer."));
            return searched;
        }
        let summary = format!(
            "{hidden} together they lie {ratio:.3e} times as far from the fp64 result as is usual. No rule of the specification covers that."
        );
        if ratio >= DAMNING && searched.is_ok() && self.survey.unseen_nodes == 0 {
            self.diagnosis.conclude(Conclusion::Fail, Some(Evidence::Estimate), summary);
        } else {
            self.diagnosis.conclude(Conclusion::Inconclusive, None, summary);
        }
        searched
    }

    /// One crash may be an accident of the machine, so only a second is a verdict.
    fn trace_refusal(&mut self, lab: &mut Lab, first: &Attempt) -> Result<()> {
        let what = match &first.answer {
            Answer::Unsupported => "The implementation does not support the graph.".to_owned(),
            answer => format!("The graph is valid, but {answer}."),
        };
        self.diagnosis.summary.clone_from(&what);
        self.diagnosis.backend_output.clone_from(&first.message);
        if !lab.runs_anything()? {
            self.diagnosis.summary +=
                " It runs no trivial graph either, so its adapter may be broken.";
            return Ok(());
        }
        let again = lab.run_afresh(self.subject, "the untouched graph again")?;
        let is_wrong = |run: &Attempt| !matches!(run.answer, Answer::Valid | Answer::Unsupported);
        if is_wrong(first) && is_wrong(&again) {
            self.subject.check_valid(&lab.options.clone().with_executor(Reference))?;
            self.fail(what);
            self.report_progress(lab);
        }
        if !self.is_deterministic(first, &again) {
            let (first, again) = (&first.answer, &again.answer);
            self.diagnosis
                .notes
                .push(format!("In the first run {first}, and in the second {again}."));
            return Ok(());
        }
        let mut complaint = Complaint::new(&self.subject.graph, first);
        complaint.allow_for(&again);
        let best = self.best.insert(Sighting::refusal(self.subject, Rc::new(complaint)));
        search::narrow(lab, best, &self.subject.reference_tensors(&lab.options)?)
    }

    /// The place of the fault is fixed once no more nodes can be dropped, at the network's sizes.
    fn shrink(&mut self, lab: &mut Lab) -> Result<()> {
        if self.diagnosis.deterministic != Some(true) {
            return Ok(());
        }
        self.report_progress(lab);
        let Some(best) = &mut self.best else { return Ok(()) };
        shrink::drop_nodes(lab, best)?;
        self.diagnosis.fault =
            Place::of(self.subject, &best.experiment, self.blames_first, best.output.clone());
        shrink::simplify(lab, best)
    }

    /// Runs the reproducer afresh, as it will be written, and withdraws it if it shows no fault.
    fn run_reproducer(&mut self, lab: &mut Lab) -> Result<()> {
        let Some(best) = &self.best else { return Ok(()) };
        let graph = best.experiment.graph.clone().without_locations();
        let reproducer = Experiment { graph, inputs: best.experiment.inputs.clone() };
        let attempt = lab.run_afresh(&reproducer, "the reproducer again")?;
        let is_refusal = matches!(best.symptom, Symptom::Refused(_));
        if best.shown_by(&reproducer, &attempt, &lab.options)?.is_some() {
            if is_refusal {
                reproducer.check_valid(&lab.options.clone().with_executor(Reference))?;
            }
            return Ok(());
        }
        // Wrong outputs were wrong, even if only once. A crash that comes and goes misleads a search.
        self.diagnosis.fault = self.findings().fault.filter(|_| best.symptom == Symptom::Wrong);
        self.best = None;
        if self.diagnosis.evidence == Some(Evidence::Estimate) {
            (self.diagnosis.verdict, self.diagnosis.evidence) = (Conclusion::Inconclusive, None);
        }
        let note = "There is no reproducer: the fault did not show when it was run again.";
        self.diagnosis.notes.push(note.into());
        Ok(())
    }

    /// Notes why the work stops here, or gives `error` back if it leaves us with nothing to report.
    fn end_early(&mut self, error: Error, lab: &Lab) -> Result<()> {
        let is_proven = self.diagnosis.verdict == Conclusion::Fail;
        let was_asked_for = lab.is_spent || matches!(error, Error::Interrupted);
        if !(was_asked_for || (is_proven && is_our_trouble(&error))) {
            return Err(error);
        }
        let note = format!("The diagnosis ended early: {error}.");
        if !self.diagnosis.notes.contains(&note) {
            self.diagnosis.notes.push(note);
        }
        Ok(())
    }

    fn report_progress(&self, lab: &Lab) {
        (self.on_progress)(Diagnosis { smallest: None, backend_runs: lab.runs, ..self.findings() });
    }

    fn findings(&self) -> Diagnosis {
        let (survey, mut diagnosis) = (&self.survey, self.diagnosis.clone());
        if let Some(Sighting { experiment, output, actual, .. }) = self.best.clone() {
            let place = || Place::of(self.subject, &experiment, self.blames_first, output);
            diagnosis.fault = diagnosis.fault.or_else(place);
            diagnosis.smallest = Some(experiment);
            diagnosis.actual = actual;
        }
        if survey.hides_unusual_types {
            diagnosis.notes.push("The implementation cannot write every type, so some nodes were judged with the next.".into());
        }
        if survey.too_many_nodes.is_some() {
            diagnosis.notes.push("The implementation cannot expose every tensor at once, so the graph was run in parts.".into());
        }
        Diagnosis { tensors: survey.judged.clone(), ..diagnosis }
    }

    /// The findings, with the reproducer's right outputs unless those cannot be had any more.
    fn final_findings(&self, options: &Options) -> Diagnosis {
        let run =
            |best: &Sighting| memory::catch(|| best.experiment.run(options, Mode::Native)).ok();
        Diagnosis {
            expected: self.best.as_ref().and_then(run).unwrap_or_default(),
            ..self.findings()
        }
    }
}
