//! Goes on with a campaign, running tests on several threads until the budget is used.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::campaign::Sequence;
use super::causes::Cause;
use super::finding::Finding;
use super::investigator::{Failure, Investigator, Reproducer, Suspects};
use super::traits::NodeTraits;
use super::{CampaignReport, Folder};
use crate::backend::FailureKind;
use crate::error::{Error, Result};
use crate::format::mlir::MlirSyntax;
use crate::generate::TestSequence;
use crate::report::terminal::last_lines;
use crate::suite::{Harness, Outcome, Status, assess, digest_of};
use crate::tensor::memory;

/// How soon an interrupt is passed on.
const TICK: Duration = Duration::from_millis(20);
/// How often the state is saved and the progress shown, and how often the page is written.
const STATE_PERIOD: Duration = Duration::from_secs(1);
const PAGE_PERIOD: Duration = Duration::from_secs(30);
/// The longest that one failure is investigated, unless that is more than a tenth of the budget.
const LONGEST_INVESTIGATION: Duration = Duration::from_secs(600);
/// About how many runs it takes to find the node that hangs.
const RUNS_FOR_A_HANG: u32 = 12;
/// After so many failures in a row, we check that the back end still runs anything.
const SUSPICIOUS_STREAK: u64 = 32;
/// Fuzzing ends if the back end skips so many tests before it has run one, or if the filters refuse
/// so many in a row.
const MOST_SKIPPED: usize = 1000;
const MOST_REFUSED: u64 = 100_000;

/// When fuzzing ends. With neither limit, it goes on until it is interrupted.
#[derive(Clone, Copy, Default)]
pub(crate) struct Budget {
    /// The time from now.
    pub time: Option<Duration>,
    /// The number of tests of this sequence, with those that the campaign already has.
    pub tests: Option<u64>,
}

pub(crate) enum Event<'a> {
    Progress(&'a CampaignReport),
    /// With its title.
    NewCause(&'a str),
}

pub(crate) struct Fuzzer<'a> {
    /// Its options' `interrupt` must be `stop`.
    pub harness: &'a Harness,
    /// Ends the runs that are under way. The fuzzer sets it.
    pub stop: &'a AtomicBool,
    /// Set by the user.
    pub interrupt: &'a AtomicBool,
    pub tests: &'a TestSequence,
    pub budget: Budget,
    pub jobs: usize,
    /// The spelling of the reproducers' text.
    pub syntax: MlirSyntax,
    pub on_event: &'a (dyn Fn(Event) + Sync),
}

/// What the threads share.
struct State {
    folder: Folder,
    /// The key of the fuzzer's sequence.
    key: String,
    /// The numbers of the tests that were unfinished when the campaign last stopped.
    left_over: Vec<u64>,
    running: u64,
    /// The tests that this fuzzer has run, and the runs that it has spent on known causes.
    tests: usize,
    repeated_runs: usize,
    failures_in_a_row: u64,
    refused_in_a_row: u64,
    ended_early: Option<String>,
}

impl State {
    fn sequence(&mut self) -> &mut Sequence {
        self.folder.campaign.sequences.entry(self.key.clone()).or_default()
    }

    fn causes(&mut self) -> &mut Vec<Cause> {
        &mut self.folder.campaign.causes.0
    }

    fn finish(&mut self, number: u64) {
        self.sequence().unfinished.remove(&number);
        self.running -= 1;
    }

    fn count(&mut self, number: u64, outcome: &Outcome) {
        self.finish(number);
        self.tests += 1;
        self.refused_in_a_row = 0;
        let sequence = self.sequence();
        *sequence.tally.count_mut(outcome.status) += 1;
        sequence.changed = sequence.changed.map(|n| n + u64::from(outcome.changed == Some(true)));
        if sequence.tally.skipped == sequence.tally.total() && self.tests >= MOST_SKIPPED {
            self.ended_early = Some(format!("the back end skipped all of {MOST_SKIPPED} tests"));
        }
    }
}

impl Fuzzer<'_> {
    /// # Errors
    /// Trouble of our own, such as a full disk, or [`Error::Executor`] if the back end cannot be
    /// started. The folder has what was done until then.
    pub fn run(&self, folder: Folder) -> Result<CampaignReport> {
        let mut state = State {
            folder,
            key: digest_of([self.tests.description()].iter()),
            left_over: Vec::new(),
            running: 0,
            tests: 0,
            repeated_runs: 0,
            failures_in_a_row: 0,
            refused_in_a_row: 0,
            ended_early: None,
        };
        let sequence = state.sequence();
        sequence.seed = self.tests.seed;
        sequence.changed =
            sequence.changed.or(self.harness.implementation.is_transform().then_some(0));
        state.left_over = sequence.unfinished.iter().rev().copied().collect();
        state.folder.save()?;

        let shared = Shared { fuzzer: self, start: Instant::now(), state: Mutex::new(state) };
        let ended = std::thread::scope(|scope| {
            let work = || shared.work().inspect_err(|_| self.stop.store(true, Relaxed));
            let threads = (0..self.jobs)
                .map_while(|_| std::thread::Builder::new().spawn_scoped(scope, work).ok());
            let threads: Vec<_> = threads.collect();
            let watched = shared.watch(|| threads.iter().all(|thread| thread.is_finished()));
            self.stop.store(true, Relaxed);
            let mut endings = threads.into_iter().map(|thread| {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            });
            endings.try_fold((), |(), ending| ending).and(watched)
        });
        let mut state = shared.state();
        let saved = state.folder.save();
        ended?;
        let has_budget = self.budget.time.is_some() || self.budget.tests.is_some();
        let interrupted =
            (has_budget && self.interrupt.load(Relaxed)).then(|| "it was interrupted".into());
        let mut report = saved?;
        report.ended_early = interrupted.or(state.ended_early.take());
        Ok(report)
    }
}

struct Shared<'a> {
    fuzzer: &'a Fuzzer<'a>,
    start: Instant,
    state: Mutex<State>,
}

impl Shared<'_> {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn time_for_investigation(&self) -> Duration {
        let tenth = self.fuzzer.budget.time.map_or(Duration::MAX, |time| time / 10);
        tenth.clamp(Duration::from_secs(10), LONGEST_INVESTIGATION)
    }

    /// Each run that shows a hang takes the whole timeout, so a hang gets what the budget can spare.
    fn time_for(&self, failure: &Failure) -> Duration {
        let (usual, Fuzzer { harness, budget, .. }) = (self.time_for_investigation(), self.fuzzer);
        if failure.cause.kind != FailureKind::Timeout {
            return usual;
        }
        let left =
            budget.time.map_or(Duration::MAX, |time| time.saturating_sub(self.start.elapsed()));
        harness.timeout.saturating_mul(RUNS_FOR_A_HANG).min(left).max(usual)
    }

    /// Saves the campaign and shows its progress until the threads are done.
    fn watch(&self, is_done: impl Fn() -> bool) -> Result<()> {
        let Fuzzer { budget, stop, interrupt, on_event, .. } = self.fuzzer;
        // An investigation that is under way may finish, with a little time for its last run.
        let end = budget.time.map(|time| time.saturating_add(self.time_for_investigation() * 2));
        let before = self.state().sequence().seconds;
        let (mut state_saved, mut page_saved) = (self.start, self.start);
        loop {
            let is_done = is_done();
            if interrupt.load(Relaxed) || end.is_some_and(|end| self.start.elapsed() > end) {
                stop.store(true, Relaxed);
            }
            if is_done || state_saved.elapsed() > STATE_PERIOD {
                let mut state = self.state();
                state.sequence().seconds = before + self.start.elapsed().as_secs_f64();
                if is_done {
                    return Ok(());
                }
                if page_saved.elapsed() > PAGE_PERIOD {
                    state.folder.save()?;
                    page_saved = Instant::now();
                } else {
                    state.folder.save_state()?;
                }
                on_event(Event::Progress(&state.folder.report()));
                state_saved = Instant::now();
            }
            std::thread::sleep(TICK);
        }
    }

    fn work(&self) -> Result<()> {
        while let Some(number) = self.next_test() {
            match memory::catch(|| self.run_test(number)) {
                // The test stays unfinished, until the campaign is resumed.
                Err(Error::Interrupted) if self.fuzzer.interrupt.load(Relaxed) => break,
                Err(Error::Interrupted) => {
                    let why = "a test was still running long after the time was up; a lower --timeout would fail it";
                    self.state().ended_early.get_or_insert(why.into());
                    break;
                }
                result => result?,
            }
        }
        Ok(())
    }

    fn next_test(&self) -> Option<u64> {
        let Fuzzer { budget, stop, .. } = self.fuzzer;
        let mut state = self.state();
        let begun = state.sequence().tally.total() as u64 + state.running;
        if stop.load(Relaxed)
            || state.ended_early.is_some()
            || budget.tests.is_some_and(|most| begun >= most)
            || budget.time.is_some_and(|time| self.start.elapsed() > time)
        {
            return None;
        }
        state.running += 1;
        state.left_over.pop().or_else(|| {
            let sequence = state.sequence();
            sequence.unfinished.insert(sequence.next);
            sequence.next += 1;
            Some(sequence.next - 1)
        })
    }

    fn run_test(&self, number: u64) -> Result<()> {
        let Harness { implementation, options, .. } = self.fuzzer.harness;
        let Some((test, compliance)) = self.fuzzer.tests.make(number, options)? else {
            let mut state = self.state();
            state.finish(number);
            state.refused_in_a_row += 1;
            if state.refused_in_a_row > MOST_REFUSED {
                state.ended_early = Some("no test passes the filters".into());
            }
            return Ok(());
        };
        let has_causes = !self.state().causes().is_empty();
        let nodes =
            if has_causes { NodeTraits::of_nodes(&test, &test.given()) } else { Vec::new() };
        if self.avoids(number, &nodes) {
            return Ok(());
        }
        let response = implementation.run_graph(&test, options)?;
        let assess_by =
            |compliance| assess(&test, &response, &**implementation, compliance, options);
        let outcome = assess_by(None)?;
        let compliance = compliance.filter(|_| outcome.status == Status::Passed);
        let outcome = if compliance.is_some() { assess_by(compliance.as_ref())? } else { outcome };
        // The signal that interrupts us may also have killed the back end.
        options.check_interrupt()?;
        let outcome = Outcome { changed: response.changed, ..outcome };

        let mut state = self.state();
        for cause in state.causes().iter_mut().filter(|cause| cause.is_in(&nodes)) {
            cause.tried += 1;
            cause.failed += u64::from(outcome.status == Status::Failed);
        }
        let Some(cause) = outcome.cause.clone() else {
            state.failures_in_a_row = 0;
            state.count(number, &outcome);
            return Ok(());
        };
        drop(state);
        self.handle_failure(number, Failure { test, compliance, outcome, response, cause })
            .inspect_err(|_| {
                let why =
                    "a test has failed, and its diagnosis waits until the campaign is resumed";
                self.state().ended_early.get_or_insert(why.into());
            })
    }

    /// Leaves out a test with the chance that a known cause would fail it. One in 16 is run even so,
    /// since another fault may hide behind that cause.
    fn avoids(&self, number: u64, nodes: &[(usize, NodeTraits)]) -> bool {
        let mut state = self.state();
        let causes = state.causes().iter().filter(|cause| cause.is_in(nodes));
        let sixteenths = causes.map(|cause| 16 * cause.failed / (cause.tried + 2)).max();
        // Multiplying by 2^64 / the golden ratio spreads the numbers evenly.
        let is_avoided = number.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 60 < sixteenths.unwrap_or(0);
        if is_avoided {
            state.finish(number);
            state.sequence().avoided += 1;
        }
        is_avoided
    }

    fn handle_failure(&self, number: u64, failure: Failure) -> Result<()> {
        let Fuzzer { harness, syntax, .. } = *self.fuzzer;
        let suspects = Suspects::of(&failure, harness)?;
        let mut state = self.state();
        state.failures_in_a_row += 1;
        let is_suspicious = state.failures_in_a_row.is_multiple_of(SUSPICIOUS_STREAK);
        let (key, tests, spent) = (state.key.clone(), state.tests, state.repeated_runs);
        let symptom = failure.symptom();
        let known = state
            .causes()
            .iter_mut()
            .find(|cause| cause.explains(&symptom, &suspects.nodes, &suspects.positions));
        let is_known = known.is_some();
        // A known cause is diagnosed again now and then, since that may give a smaller reproducer or
        // show that there is a second fault. A failure that looks new has the better claim on the runs.
        if let Some(cause) = known {
            let is_novel = !suspects.marks.is_subset(&cause.diagnosed);
            if !is_suspicious && spent >= tests / if is_novel { 4 } else { 64 } {
                *cause.counts.entry(key).or_default() += 1;
                state.count(number, &failure.outcome);
                return Ok(());
            }
        }
        drop(state);

        if let Some(probed) = harness.probe()?.filter(|probed| probed.status == Status::Failed) {
            let log: String =
                last_lines(&probed.backend_output).map(|line| format!("\n{line}")).collect();
            let why = format!("the back end fails even trivial graphs: {}{log}", probed.reason);
            self.state().ended_early = Some(why);
            return Err(Error::Interrupted);
        }
        let deadline = Instant::now() + self.time_for(&failure);
        let is_new =
            |finding: &Finding| self.state().folder.campaign.causes.related_to(finding).is_empty();
        let reproducer = Investigator { harness, syntax, deadline }
            .run(&failure, &|located| is_known || is_new(located) || spent < tests / 64)?;
        self.record(number, &failure.outcome, reproducer, suspects.marks)
    }

    fn record(
        &self,
        number: u64,
        outcome: &Outcome,
        Reproducer { mut finding, test, compliance, mlir, runs }: Reproducer,
        diagnosed: HashSet<String>,
    ) -> Result<()> {
        let mut state = self.state();
        let before = state.folder.campaign.causes.folders();
        state.folder.add_reproducer(&mut finding, (&test, compliance), mlir.as_deref())?;
        let (title, counts) = (finding.title(), [(state.key.clone(), 1)].into());
        let cause = Cause { counts, findings: vec![finding], diagnosed, ..Cause::default() };
        if state.folder.campaign.causes.add(cause) {
            (self.fuzzer.on_event)(Event::NewCause(&title));
        } else {
            state.repeated_runs += runs;
        }
        state.count(number, outcome);
        if state.folder.campaign.causes.is_full() {
            state.ended_early = Some("there are too many causes to keep".into());
        }
        if state.folder.campaign.causes.folders() != before {
            state.folder.save()?;
        }
        Ok(())
    }
}
