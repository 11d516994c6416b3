//! Running suites, and keeping their reports.

mod files;
mod plan;
mod progress;

use std::path::{Path, PathBuf};

pub use self::files::ReportFiles;
pub(crate) use self::plan::Plan;
use self::progress::{OnResult, Progress};
use super::{Choice, Rig};
use crate::error::{Error, Result};
use crate::exec::{affordable_threads, cores};
use crate::report::{Report, terminal};
use crate::suite::{Found, NotRun, Record, Runner, Status, is_our_trouble};

/// The memory budget for each job, unless one is given for all.
const MEMORY_PER_JOB: u64 = 768 << 20;

/// The tests to run, and how many at one time.
pub struct TestJob {
    /// Folders to search for descriptors.
    pub suites: Vec<PathBuf>,
    pub choice: Choice,
    /// Parts of a name, of which one must occur, unless there is none.
    pub names: Vec<String>,
    /// Only the tests that failed or were not run in this report.
    pub rerun: Option<SuiteReport>,
    /// The run to finish, whose results are kept. Without `suites`, it says where its tests are.
    pub resume: Option<SuiteReport>,
    /// The first number counts from 1 to the second.
    pub shard: Option<(u32, u32)>,
    /// By default, one for each core.
    pub jobs: Option<usize>,
    /// The bytes that the tests that run at one time should keep within.
    pub memory: Option<u64>,
}

impl TestJob {
    fn jobs(&self) -> usize {
        self.jobs.map_or_else(cores, affordable_threads).max(1)
    }

    /// Each job's share of the cores.
    pub fn threads(&self) -> usize {
        (cores() / self.jobs()).max(1)
    }

    /// Runs the tests, and keeps `files` up to date. If it is interrupted, the report says so.
    pub fn run(&self, rig: &Rig, files: &ReportFiles) -> Result<SuiteReport> {
        self.run_plan(&Plan::new(self, rig)?, rig, files, &|_| ()).map(SuiteReport)
    }

    pub(crate) fn run_plan(
        &self,
        plan: &Plan,
        rig: &Rig,
        files: &ReportFiles,
        on_result: OnResult,
    ) -> Result<Report> {
        let memory = (MEMORY_PER_JOB * self.jobs() as u64).min(rig.options.limits.memory);
        let runner = Runner {
            implementation: rig.implementation.clone(),
            options: rig.options.clone(),
            jobs: self.jobs(),
            timeout: rig.timeout,
            memory: self.memory.unwrap_or(memory),
        };
        let progress = Progress::new(plan, rig, files, on_result);
        files.check(plan.found.iter().flat_map(Found::files))?;
        // From now on, an earlier run's reports cannot be taken for this one's.
        files.write_run(&progress.report())?;
        let ended = runner.run(&plan.tests, &progress);
        let mut report = progress.report();
        let confirmed = confirm_refusals(&mut report, &runner, &progress);
        let report = report.updated();
        files.write_run(&report)?;
        ended.and(confirmed).map(|()| report)
    }
}

/// Takes back the passes on negative tests, unless the back end has shown that it can run a graph.
fn confirm_refusals(report: &mut Report, runner: &Runner, progress: &Progress) -> Result<()> {
    if !report.has_only_refusals() {
        return Ok(());
    }
    let has_passed = |record: &mut Record| record.outcome.status == Status::Passed;
    match runner.objection_to_refusals() {
        Ok(None) => Ok(()),
        Ok(Some(objection)) => {
            for record in &mut report.tests {
                if has_passed(record) {
                    record.outcome = objection.clone();
                    progress.announce(record);
                }
            }
            Ok(())
        }
        // The run is incomplete anyway, and whatever completes it has to confirm them.
        Err(Error::Interrupted) if report.interrupted => Ok(()),
        Err(error) => {
            let is_interrupted = matches!(error, Error::Interrupted);
            let reason =
                if is_interrupted { NotRun::INTERRUPTED.into() } else { error.to_string() };
            let unproven = report.tests.extract_if(.., has_passed);
            report.not_run.extend(unproven.map(|record| NotRun::new(record.id, &reason)));
            if is_interrupted || is_our_trouble(&error) { Ok(()) } else { Err(error) }
        }
    }
}

/// The results of a suite. It is serialised as the JSON report.
#[derive(Clone, serde::Serialize)]
#[serde(transparent)]
pub struct SuiteReport(Report);

impl SuiteReport {
    pub fn read(path: &Path) -> Result<Self> {
        Report::read(path).map(Self)
    }

    /// [`read`](Self::read), from a file's text.
    pub fn parse(text: &str) -> Result<Self> {
        Report::parse(text).map(Self)
    }

    /// Writes all the files, or none.
    pub fn write(&self, files: &ReportFiles) -> Result<()> {
        files.write_run(&self.0)
    }

    /// This report and a later one. Of a test that both have, the later result counts.
    pub fn merged(self, later: Self) -> Result<Self> {
        self.0.merged(later.0).map(Self)
    }

    /// Why the report does not cover all the tests that were chosen, if it does not.
    pub fn gap(&self) -> Option<String> {
        self.0.gap()
    }

    /// A line for each profile and extension, and one for the whole.
    pub fn summary(&self) -> String {
        terminal::summary(&self.0)
    }

    /// What is to be said of each test that failed or has no verdict.
    pub fn problems(&self) -> impl Iterator<Item = String> {
        let tests = self.0.tests.iter();
        tests.filter(|test| test.outcome.status > Status::Skipped).map(terminal::details)
    }
}
