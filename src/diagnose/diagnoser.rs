//! The steps of a diagnosis, in order, and the verdict that each leads to.

use std::rc::Rc;

use super::estimate::{Baseline, SUSPICIOUS_ERROR_RATIO};
use super::findings::{Conclusion, Diagnosis, Evidence, Place};
use super::node_checks::NodeChecks;
use super::symptom::{FailingCase, Symptom};
use super::{Runner, TestGraph, search, shrink};
use crate::backend::{Answer, CrashSignature, Response};
use crate::error::{Error, Quoted, Result};
use crate::exec::{Options, Reference};
use crate::ops::Mode;
use crate::suite::is_our_trouble;
use crate::tensor::{Tensor, memory};
use crate::verify::{Verdict, judge};

/// Where no rule applies, an error this many times the usual one still counts as a fault, once the
/// search has narrowed it to a few nodes.
const FAULTY_ERROR_RATIO: f64 = 100.0;
/// The most nodes that `has_node_that_fails_alone` runs.
const MOST_NODES_RUN_ALONE: usize = 8;

/// Finds what the implementation in `runner` does wrong on `original`, within the runner's budget.
/// After each stage, `on_progress` is given the findings so far, without a reproducer.
///
/// # Errors
/// [`Error::Fault`] if the graph is illegal or unpredictable. A failure on our side, such as a lack
/// of memory, is an error too, unless the implementation has already been shown to be wrong.
pub(crate) fn diagnose_with(
    original: &TestGraph,
    runner: Runner,
    on_progress: &dyn Fn(Diagnosis),
) -> Result<Diagnosis> {
    Diagnoser { on_progress, ..Diagnoser::new(original) }.run(runner, &|_| true)
}

/// [`diagnose_with`], for a campaign. Once the faulty nodes are found, `is_worth_shrinking` decides
/// whether to go on.
pub(crate) fn diagnose_for_grouping(
    original: &TestGraph,
    mut runner: Runner,
    is_worth_shrinking: &dyn Fn(&Diagnosis) -> bool,
) -> Result<Diagnosis> {
    runner.is_for_grouping = true;
    Diagnoser::new(original).run(runner, is_worth_shrinking)
}

/// Diagnoses a run that was made elsewhere. `exposed` is `original` with intermediate tensors as
/// extra outputs, and `outputs` is what the implementation gave for it.
///
/// # Errors
/// As for [`diagnose_with`].
pub(crate) fn judge_dump(
    original: &TestGraph,
    exposed: &TestGraph,
    outputs: &[Tensor],
    options: &Options,
) -> Result<Diagnosis> {
    original.check_valid(options)?;
    let mut diagnoser = Diagnoser::new(original);
    diagnoser.node_checks.add(exposed, outputs, options)?;
    diagnoser.best = diagnoser.suspect()?;
    diagnoser.conclude_from_node_checks();
    diagnoser.diagnosis.notes.push(match diagnoser.best {
        Some(_) => {
            "The reproducer has the nodes' real inputs, but has been neither run nor shrunk.".into()
        }
        None => {
            "A fault that exposing the tensors undoes, such as a wrong fusion, would not show here."
                .into()
        }
    });
    Ok(diagnoser.final_findings(options))
}

struct Diagnoser<'a> {
    original: &'a TestGraph,
    node_checks: NodeChecks,
    diagnosis: Diagnosis,
    /// The smallest test so far that shows the fault.
    best: Option<FailingCase>,
    /// Whether to blame the first node of `best`, instead of the one whose output is wrong.
    blames_first: bool,
    on_progress: &'a dyn Fn(Diagnosis),
}

impl<'a> Diagnoser<'a> {
    fn new(original: &'a TestGraph) -> Self {
        let diagnosis = Diagnosis::new(
            Conclusion::Inconclusive,
            "The diagnosis did not get as far as a verdict.",
        );
        Self {
            original,
            node_checks: NodeChecks::new(original),
            diagnosis,
            best: None,
            blames_first: false,
            on_progress: &|_| (),
        }
    }

    fn run(
        mut self,
        mut runner: Runner,
        is_worth_shrinking: &dyn Fn(&Diagnosis) -> bool,
    ) -> Result<Diagnosis> {
        self.original.check_valid(&runner.options)?;
        let found = memory::catch(|| self.find_fault(&mut runner));
        self.diagnosis.search_runs = runner.runs;
        // The last run is kept for the reproducer.
        runner.reserved = 1;
        let shrunk =
            found.and_then(|()| memory::catch(|| self.shrink(&mut runner, is_worth_shrinking)));
        if let Err(early) = shrunk {
            self.end_early(early, &runner)?;
        }
        runner.reserved = 0;
        if let Err(early) = memory::catch(|| self.run_reproducer(&mut runner)) {
            self.end_early(early, &runner)?;
            self.diagnosis.notes.push("The reproducer has not been run again.".into());
        }
        Ok(Diagnosis { backend_runs: runner.runs, ..self.final_findings(&runner.options) })
    }

    fn find_fault(&mut self, runner: &mut Runner) -> Result<()> {
        let untouched = runner.run(self.original, "the untouched graph")?;
        if untouched.answer != Answer::Valid {
            return self.trace_refusal(runner, &untouched);
        }
        if runner.is_compile_only() {
            let summary = "The graph is valid, and is accepted.";
            self.diagnosis.conclude(Conclusion::Pass, Some(Evidence::Specification), summary);
            return Ok(());
        }
        let failing_case = self.failing_case_in(&untouched.outputs, &runner.options)?;
        let is_suspicious = failing_case.is_some();
        self.best = failing_case.filter(|seen| seen.symptom == Symptom::Wrong);
        if self.best.is_some() {
            self.fail("An output of the untouched graph breaks the specification's rule.");
            self.report_progress(runner);
        }
        self.node_checks.run(runner, self.original)?;
        if self.node_checks.failed_run.is_some() {
            self.conclude_from_node_checks();
            self.best = self.suspect()?;
            self.report_progress(runner);
        }
        let again = runner.run_afresh(self.original, "the untouched graph again")?;
        if !self.is_deterministic(&untouched, &again) {
            return Ok(());
        }
        if self.node_checks.failed_run.is_some() {
            return self.confirm_suspect(runner, is_suspicious);
        }
        if self.has_node_that_fails_alone(runner)? {
            return Ok(());
        }
        // The error was large compared with the reference's alone. Measure it again against the
        // implementation's own exposed run, for which it may be normal.
        if is_suspicious && self.best.is_none() {
            self.best = self.failing_case_in(&untouched.outputs, &runner.options)?;
        }
        if self.best.is_some() {
            return self.trace_hidden_fault(runner);
        }
        self.conclude_from_node_checks();
        if self.diagnosis.verdict == Conclusion::Pass {
            self.estimate_untouched(&untouched.outputs, &runner.options)?;
        }
        Ok(())
    }

    /// The graph passed with its tensors exposed, but users run the untouched graph, which may be
    /// compiled differently. If that gives other bits and no rule decides them, the pass is only an
    /// estimate, and an unusually large error makes it inconclusive.
    fn estimate_untouched(&mut self, outputs: &[Tensor], options: &Options) -> Result<()> {
        let original = self.original;
        let exposed = &self.node_checks.known;
        if original.named(outputs).all(|(name, output)| exposed.get(&name) == Some(&output)) {
            return Ok(());
        }
        let judgement = judge(&original.graph, &original.inputs, outputs, None, options)?;
        if judgement.verdict == Verdict::Pass {
            return Ok(());
        }
        let precise = original.run_in(options, Mode::Precise)?;
        let native = original.run_in(options, Mode::Native)?;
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
                "The untouched graph gives other bits than the exposed one, but no element lies {SUSPICIOUS_ERROR_RATIO} times as far from the fp64 result as is usual."
            ));
        }
        Ok(())
    }

    fn fail(&mut self, summary: impl Into<String>) {
        self.diagnosis.conclude(Conclusion::Fail, Some(Evidence::Specification), summary);
    }

    fn failing_case_in(
        &self,
        outputs: &[Tensor],
        options: &Options,
    ) -> Result<Option<FailingCase>> {
        FailingCase::in_outputs(
            self.original,
            outputs,
            &|name| self.node_checks.known.get(name).cloned(),
            options,
        )
    }

    /// Compares two runs of the untouched graph. A search would be misled by results that change.
    fn is_deterministic(&mut self, first: &Response, again: &Response) -> bool {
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

    fn conclude_from_node_checks(&mut self) {
        let NodeChecks { judged, unseen_nodes, .. } = &self.node_checks;
        let unjudged = judged
            .iter()
            .filter(|output| output.verdict == Verdict::Inconclusive)
            .collect::<Vec<_>>();
        if self.node_checks.failed_run.is_some() {
            self.fail("A node breaks the specification's rule, on the inputs that the implementation itself produced.");
        } else if let Some(first) = unjudged.first() {
            let count = unjudged.len();
            let why = first.reason.as_deref().unwrap_or_default();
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

    /// The subgraph that computes the first wrong tensor from the nearest tensors that were seen,
    /// with the inputs that it had in the implementation's run.
    fn suspect(&mut self) -> Result<Option<FailingCase>> {
        let Some(wrong) = self.node_checks.first_failure() else { return Ok(None) };
        // An output that is an input or a constant has no nodes to cut out.
        let Some(suspect) = self.node_checks.suspect(self.original, wrong)? else {
            return Ok(self.best.take());
        };
        // Say the back end cannot output int48, so CONV2D and its RESCALE were judged together. Blame
        // the first of them, the CONV2D: it is the likelier of the two.
        self.blames_first = true;
        Ok(Some(suspect))
    }

    /// Some nodes passed only on the assumption that the back end gave them more precise operands than
    /// it wrote out. They may instead round wrongly. A node that is run alone has only the written
    /// operands, so one of each kind is run alone to tell the two apart.
    fn has_node_that_fails_alone(&mut self, runner: &mut Runner) -> Result<bool> {
        let doubtful = self.node_checks.nodes_that_need_precise_operands();
        for &position in doubtful.iter().take(MOST_NODES_RUN_ALONE) {
            let Some(suspect) =
                self.node_checks.suspect(self.original, &self.node_checks.judged[position])?
            else {
                continue;
            };
            if let Some(seen) = suspect.again(runner, &suspect.test, "a doubtful node alone")? {
                if let Some(judged) = &seen.output {
                    self.node_checks.judged[position] = judged.clone();
                }
                (self.best, self.blames_first) = (Some(seen), true);
                self.fail("A node breaks the specification's rule when it is run alone.");
                return Ok(true);
            }
        }
        if !doubtful.is_empty() {
            let count =
                self.node_checks.judged.iter().filter(|output| output.needs_unrounded).count();
            self.diagnosis.notes.push(format!(
                "{count} nodes are right only for more precise operands than were written, which the specification allows. Those that were run alone are right."
            ));
        }
        Ok(false)
    }

    /// Runs the suspect subgraph alone. If it is right by itself, the fault needs other nodes too,
    /// so this searches the whole exposed graph in which it failed.
    fn confirm_suspect(
        &mut self,
        runner: &mut Runner,
        untouched_is_suspicious: bool,
    ) -> Result<()> {
        let (Some(best), Some(exposed)) = (&mut self.best, &self.node_checks.failed_run) else {
            return Ok(());
        };
        if let Some(seen) = best.again(runner, &best.test, "the suspect alone")? {
            *best = seen;
            return Ok(());
        }
        let given = self.original.given();
        let reads_computed_floats =
            (best.test.graph.inputs()).any(|x| x.dtype.is_float() && !given.contains_key(&x.name));
        if reads_computed_floats && !untouched_is_suspicious {
            let summary = "A node is right by itself, but wrong for the exposed tensors before it, and the untouched graph shows no fault. The implementation may compute an operand twice, with different roundings.";
            self.diagnosis.conclude(Conclusion::Inconclusive, None, summary);
        }
        self.diagnosis
            .notes
            .push("The node is right by itself: the fault needs other nodes around it.".into());
        (best.test, self.blames_first) = (exposed.clone(), false);
        search::narrow(runner, best, &self.node_checks.known)
    }

    /// Searches for a fault that only the untouched graph shows, such as a wrong fusion. Every node
    /// was right when its output was exposed.
    fn trace_hidden_fault(&mut self, runner: &mut Runner) -> Result<()> {
        let Some(best) = &mut self.best else { return Ok(()) };
        let searched = search::narrow(runner, best, &self.node_checks.known);
        let ratio = best.ratio;
        let is_proven = best.symptom == Symptom::Wrong;
        let hidden = "Each node is right when its output is exposed, but";
        if is_proven {
            self.fail(format!("{hidden} together they break the specification's rule, as in a wrong fusion or a reused buffer."));
            return searched;
        }
        let summary = format!(
            "{hidden} together they lie {ratio:.3e} times as far from the fp64 result as is usual. No rule of the specification covers that."
        );
        if ratio >= FAULTY_ERROR_RATIO && searched.is_ok() && self.node_checks.unseen_nodes == 0 {
            self.diagnosis.conclude(Conclusion::Fail, Some(Evidence::Estimate), summary);
        } else {
            self.diagnosis.conclude(Conclusion::Inconclusive, None, summary);
        }
        searched
    }

    /// Handles a crash or a refusal on the untouched graph. One crash may be an accident of the
    /// machine, so the verdict is a failure only if a second run fails too.
    fn trace_refusal(&mut self, runner: &mut Runner, first: &Response) -> Result<()> {
        let what = match &first.answer {
            Answer::Unsupported => "The implementation does not support the graph.".to_owned(),
            answer => format!("The graph is valid, but {answer}."),
        };
        self.diagnosis.summary.clone_from(&what);
        self.diagnosis.backend_output = first.log();
        if !runner.runs_anything()? {
            self.diagnosis.summary +=
                " It runs no trivial graph either, so its adapter may be broken.";
            return Ok(());
        }
        let again = runner.run_afresh(self.original, "the untouched graph again")?;
        let is_wrong = |run: &Response| !matches!(run.answer, Answer::Valid | Answer::Unsupported);
        if is_wrong(first) && is_wrong(&again) {
            self.original.check_valid(&runner.options.clone().with_executor(Reference))?;
            self.fail(what);
            self.report_progress(runner);
        }
        if !self.is_deterministic(first, &again) {
            let (first, again) = (&first.answer, &again.answer);
            self.diagnosis
                .notes
                .push(format!("In the first run {first}, and in the second {again}."));
            return Ok(());
        }
        let mut signature = CrashSignature::new(Some(&self.original.graph), first);
        signature.allow_for(&again);
        let best = self.best.insert(FailingCase::refusal(self.original, Rc::new(signature)));
        search::narrow(runner, best, &self.original.reference_tensors(&runner.options)?)
    }

    /// The fault's place is recorded after dropping nodes but before cutting shapes, so that the report
    /// shows the network's own sizes.
    fn shrink(
        &mut self,
        runner: &mut Runner,
        is_worth_it: &dyn Fn(&Diagnosis) -> bool,
    ) -> Result<()> {
        if self.diagnosis.deterministic != Some(true) {
            return Ok(());
        }
        self.report_progress(runner);
        let Some(best) = &mut self.best else { return Ok(()) };
        shrink::drop_nodes(runner, best)?;
        self.diagnosis.fault =
            Place::of(self.original, &best.test, self.blames_first, best.output.clone());
        match (is_worth_it(&self.findings()), &mut self.best) {
            (true, Some(best)) => shrink::simplify(runner, best),
            _ => Ok(()),
        }
    }

    /// Runs the reproducer afresh, as it will be written, and withdraws it if it shows no fault.
    fn run_reproducer(&mut self, runner: &mut Runner) -> Result<()> {
        let Some(best) = &self.best else { return Ok(()) };
        let graph = best.test.graph.clone().without_locations();
        let reproducer = TestGraph { graph, inputs: best.test.inputs.clone() };
        let response = runner.run_afresh(&reproducer, "the reproducer again")?;
        let is_refusal = matches!(best.symptom, Symptom::Refused(_));
        if best.shown_by(&reproducer, &response, &runner.options)?.is_some() {
            if is_refusal {
                reproducer.check_valid(&runner.options.clone().with_executor(Reference))?;
                self.diagnosis.backend_output = response.log();
            }
            return Ok(());
        }
        // A wrong output that we saw once still shows where the fault is. But a crash that comes and
        // goes may have led the search anywhere, so its place is withdrawn too.
        self.diagnosis.fault = self.findings().fault.filter(|_| best.symptom == Symptom::Wrong);
        self.best = None;
        if self.diagnosis.evidence == Some(Evidence::Estimate) {
            (self.diagnosis.verdict, self.diagnosis.evidence) = (Conclusion::Inconclusive, None);
        }
        let note = "There is no reproducer: the fault did not show when it was run again.";
        self.diagnosis.notes.push(note.into());
        Ok(())
    }

    /// Ends the diagnosis with a note if the budget ran out or the user interrupted, or if we ran
    /// out of memory or disk after proving a fault. Any other `error` is returned.
    fn end_early(&mut self, error: Error, runner: &Runner) -> Result<()> {
        let is_proven = self.diagnosis.verdict == Conclusion::Fail;
        let was_asked_for = runner.is_out_of_budget || matches!(error, Error::Interrupted);
        if !(was_asked_for || (is_proven && is_our_trouble(&error))) {
            return Err(error);
        }
        let note = format!("The diagnosis ended early: {error}.");
        if !self.diagnosis.notes.contains(&note) {
            self.diagnosis.notes.push(note);
        }
        Ok(())
    }

    fn report_progress(&self, runner: &Runner) {
        (self.on_progress)(Diagnosis {
            smallest: None,
            backend_runs: runner.runs,
            ..self.findings()
        });
    }

    fn findings(&self) -> Diagnosis {
        let node_checks = &self.node_checks;
        let mut diagnosis = self.diagnosis.clone();
        if let Some(FailingCase { test, output, actual, .. }) = self.best.clone() {
            diagnosis.wrong_output.clone_from(&output);
            let place = || Place::of(self.original, &test, self.blames_first, output);
            diagnosis.fault = diagnosis.fault.or_else(place);
            diagnosis.smallest = Some(test);
            diagnosis.actual = actual;
        }
        if node_checks.hides_unusual_types {
            diagnosis.notes.push("The implementation cannot write every type, so some nodes were judged with the next.".into());
        }
        if node_checks.too_many_nodes.is_some() {
            diagnosis.notes.push("The implementation cannot expose every tensor at once, so the graph was run in parts.".into());
        }
        Diagnosis { tensors: node_checks.judged.clone(), ..diagnosis }
    }

    /// The findings, with the reference's outputs for the reproducer. Those are left empty if the
    /// reference's run fails, as after an interrupt.
    fn final_findings(&self, options: &Options) -> Diagnosis {
        let run =
            |best: &FailingCase| memory::catch(|| best.test.run_in(options, Mode::Native)).ok();
        Diagnosis {
            expected: self.best.as_ref().and_then(run).unwrap_or_default(),
            ..self.findings()
        }
    }
}
