//! Collecting a run's results, and writing its reports while it goes on.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::{ReportFiles, RunPlan};
use crate::error::Result;
use crate::report::Report;
use crate::suite::{NotRun, Observer, Record, Status};

/// The reports are written after every test for as long as that has taken less than this time, and
/// a twentieth of the run's. So a large suite of quick tests has them written less often.
const TIME_FOR_SAVING: Duration = Duration::from_millis(250);

/// Sees each result as it comes, or why there is none, and again if it changes.
pub(crate) type OnResult<'a> = &'a (dyn Fn(Result<&Record, &NotRun>) + Sync);

pub(super) struct Progress<'a> {
    plan: &'a RunPlan,
    files: &'a ReportFiles,
    on_result: OnResult<'a>,
    start: Instant,
    state: Mutex<State>,
}

struct State {
    /// For each test of the plan, once it has been tried.
    results: Vec<Option<Result<Record, NotRun>>>,
    is_saved: bool,
    time_saving: Duration,
}

impl<'a> Progress<'a> {
    pub fn new(plan: &'a RunPlan, files: &'a ReportFiles, on_result: OnResult<'a>) -> Self {
        let results = vec![None; plan.tests.len()];
        let state = Mutex::new(State { results, is_saved: true, time_saving: Duration::ZERO });
        Self { plan, files, on_result, start: Instant::now(), state }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The report as it would be if the run ended now.
    pub fn report(&self) -> Report {
        self.report_of(&self.state())
    }

    fn report_of(&self, state: &State) -> Report {
        let mut report = self.plan.report.clone();
        for (test, result) in self.plan.tests.iter().zip(&state.results) {
            match result.clone() {
                Some(Ok(record)) => report.tests.push(record),
                Some(Err(refused)) => report.not_run.push(refused),
                None => report.not_run.push(NotRun::new(test.id(), NotRun::INTERRUPTED)),
            }
        }
        report.seconds += self.start.elapsed().as_secs_f64();
        report.updated()
    }

    /// Completes a record, and shows it.
    pub fn announce(&self, record: &mut Record) {
        if record.outcome.status != Status::Passed {
            record.repeat = self.plan.harness.repeat_command(&record.id.path);
        }
        record.baseline = self.plan.baseline.listed(record);
        (self.on_result)(Ok(record));
    }

    fn save_if_due(&self, state: &mut State) {
        let is_due = !state.is_saved
            && self.files.names_any()
            && state.time_saving < TIME_FOR_SAVING + self.start.elapsed() / 20;
        // A report with every result would look finished, though refusals are yet to be confirmed.
        if is_due && state.results.iter().any(Option::is_none) {
            let start = Instant::now();
            // The disk may have room again by the end. If not, that is when it is reported.
            state.is_saved = self.files.write_run(&self.report_of(state)).is_ok();
            state.time_saving += start.elapsed();
        }
    }
}

impl Observer for Progress<'_> {
    fn on_result(&self, position: usize, result: Result<Record>) {
        let mut result = result.map_err(|error| NotRun::new(self.plan.tests[position].id(), error));
        let mut state = self.state();
        match &mut result {
            Ok(record) => {
                let outcome = &mut record.outcome;
                if outcome.status == Status::Skipped
                    && self.plan.failed_before.contains(&record.id.name)
                {
                    outcome.status = Status::Inconclusive;
                    outcome.reason =
                        format!("it failed before, and is skipped now: {}", outcome.reason);
                }
                self.announce(record);
            }
            Err(refused) => (self.on_result)(Err(refused)),
        }
        state.results[position] = Some(result);
        state.is_saved = false;
        self.save_if_due(&mut state);
    }

    fn on_tick(&self) {
        self.save_if_due(&mut self.state());
    }
}
