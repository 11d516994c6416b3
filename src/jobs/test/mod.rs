//! Running suites, and keeping their reports.

mod files;
mod plan;
mod progress;

use std::fmt;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::str::FromStr;

pub use self::files::ReportFiles;
use self::plan::RunPlan;
use self::progress::{OnResult, Progress};
use super::Backend;
use crate::error::{Error, Result};
use crate::exec::{Options, affordable_threads, cores};
use crate::format::output::{Transaction, follow_links};
use crate::ops::Selection;
use crate::report::{Baseline, Report, terminal};
use crate::suite::{FoundTest, Judge, Listed, NotRun, Record, Status, SuiteRunner, is_our_trouble};

/// The memory budget for each job, unless one is given for all.
const MEMORY_PER_JOB: u64 = 768 << 20;

/// A run of suites. The fields are the flags of `tosa-oracle test`, with their defaults.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TestJob {
    /// Folders to search for tests, at any depth.
    pub suites: Vec<PathBuf>,
    /// Which of their tests to run.
    pub selection: Selection,
    /// Parts of a name, of which one must occur, unless there is none.
    pub names: Vec<String>,
    /// Parts of a name, of which none may occur.
    pub excluded_names: Vec<String>,
    /// Whether to leave out the tests that expect a refusal.
    pub excludes_negative: bool,
    /// The file of the failures that are known. They do not keep the run from passing.
    pub baseline: Option<PathBuf>,
    /// Whether to bring that file up to date with this run's results, or make it.
    pub updates_baseline: bool,
    /// Only the tests that failed or were not run in this report.
    pub rerun: Option<SuiteReport>,
    /// The run to finish, whose results are kept. Without `suites`, it says where its tests are.
    pub resume: Option<SuiteReport>,
    /// Only one of several parts. The first number counts from 1 to the second.
    pub shard: Option<(u32, u32)>,
    /// How many tests run at one time; by default one for each core.
    pub jobs: Option<usize>,
    /// The bytes that the tests that run at one time should keep within.
    pub memory: Option<u64>,
    /// By default `cpu`. The `cpu` executor is always judged by the reference.
    pub judge: Option<Judge>,
    /// Those of the `cpu` judge; by default each job's share of the cores.
    pub threads: Option<usize>,
    /// The files that get the results as they come.
    pub reports: ReportFiles,
}

impl TestJob {
    fn jobs(&self) -> usize {
        self.jobs.map_or_else(cores, affordable_threads).max(1)
    }

    /// The threads for one test, which an executor under test should also keep to.
    #[doc(hidden)]
    pub fn threads_per_job(&self) -> usize {
        self.threads.unwrap_or((cores() / self.jobs()).max(1))
    }

    /// Runs the tests on `backend`, and judges each result. `options` give the level, the limits and
    /// the custom operators; their executor and mode are not used. If their `interrupt` is set, the
    /// report has what was done until then.
    ///
    /// # Errors
    /// [`Error::Input`] if no test is selected, [`Error::Io`] if a report cannot be written, and
    /// [`Error::Executor`] if the back end cannot be started. A test that fails is no error.
    pub fn run(&self, backend: &Backend, options: &Options) -> Result<SuiteReport> {
        self.run_plan(&self.plan(backend, options)?, &|_| ()).map(SuiteReport)
    }

    pub(crate) fn plan(&self, backend: &Backend, options: &Options) -> Result<RunPlan> {
        RunPlan::new(self, backend.harness(self.judge, self.threads_per_job(), options)?)
    }

    pub(crate) fn run_plan(&self, plan: &RunPlan, on_result: OnResult) -> Result<Report> {
        let (harness, files) = (&plan.harness, &self.reports);
        let memory = (MEMORY_PER_JOB * self.jobs() as u64).min(harness.options.limits.memory);
        let runner =
            SuiteRunner { harness, jobs: self.jobs(), memory: self.memory.unwrap_or(memory) };
        let progress = Progress::new(plan, files, on_result);
        let inputs = || plan.found.iter().flat_map(FoundTest::files);
        files.check(self.baseline.clone().into_iter().chain(inputs()))?;
        // From now on, an earlier run's reports cannot be taken for this one's.
        files.write_run(&progress.report())?;
        let ended = runner.run(&plan.tests, &progress);
        let mut report = progress.report();
        let confirmed = confirm_refusals(&mut report, &runner, &progress);
        report.tests.iter_mut().for_each(|test| test.baseline = plan.baseline.listed(test));
        let mut report = report.updated();
        let mut ended = ended.and(confirmed);
        if let Some(path) = self.baseline.as_ref().filter(|_| self.updates_baseline)
            && ended.is_ok()
            && !report.interrupted
        {
            ended = update_baseline(path, &plan.baseline, &mut report, inputs());
        }
        let report = report.updated();
        files.write_run(&report)?;
        ended.map(|()| report)
    }
}

/// Writes the baseline for this report, in which every failure is then known.
fn update_baseline(
    path: &Path,
    old: &Baseline,
    report: &mut Report,
    inputs: impl Iterator<Item = PathBuf>,
) -> Result<()> {
    let text = old.updated(report).text();
    let mut files = Transaction::protecting(inputs);
    files.stage(&follow_links(path)?, |writer| writer.write_all(text.as_bytes()))?;
    files.commit()?;
    let problems = report.tests.iter_mut().filter(|test| test.is_problem());
    problems.for_each(|test| test.baseline = Some(Listed::Known));
    Ok(())
}

/// Takes back the passes on negative tests, unless the back end has shown that it can run a graph.
fn confirm_refusals(report: &mut Report, runner: &SuiteRunner, progress: &Progress) -> Result<()> {
    if !report.has_only_refusals() {
        return Ok(());
    }
    let has_passed = |record: &mut Record| record.outcome.status == Status::Passed;
    match runner.probe_back_end() {
        Ok(None) => Ok(()),
        Ok(Some(failure)) => {
            for record in &mut report.tests {
                if has_passed(record) {
                    record.outcome = failure.clone();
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

/// The results of a suite. It is displayed as a summary, and serialised and parsed as the JSON
/// report, which has every test's record.
#[derive(Clone, Debug, serde::Serialize)]
#[serde(transparent)]
pub struct SuiteReport(Report);

impl SuiteReport {
    /// Reads a JSON report.
    ///
    /// # Errors
    /// [`Error::Io`], or [`Error::Format`] if it is damaged.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Report::read(path.as_ref()).map(Self)
    }

    /// Writes all the files or, with an error, none. A file of one of the tests is never replaced.
    pub fn write(&self, files: &ReportFiles) -> Result<()> {
        let is_partial = self.0.interrupted || self.0.lacks_unnamed_tests();
        files.write_stored(&self.0, self.gap().filter(|_| is_partial).as_deref())
    }

    /// This report and a later one. Of a test that both have, the later result counts.
    ///
    /// # Errors
    /// [`Error::Input`] if they are not of one implementation and its settings.
    pub fn merged(self, later: Self) -> Result<Self> {
        self.0.merged(later.0).map(Self)
    }

    /// Whether some tests passed, the rest were skipped or are known failures, and nothing is
    /// [missing](Self::gap).
    pub fn is_pass(&self) -> bool {
        self.gap().is_none()
            && self.0.tally.passed > 0
            && !self.0.tests.iter().any(Record::is_problem)
    }

    /// Why the report does not cover all the selected tests, if it does not: a shard may be missing,
    /// or the run was interrupted.
    pub fn gap(&self) -> Option<String> {
        self.0.gap()
    }

    /// For each test that failed or has no verdict, its name and the reason, as the command prints them.
    /// Known failures are left out.
    pub fn problems(&self) -> impl Iterator<Item = String> {
        let tests = self.0.tests.iter();
        tests.filter(|test| test.is_problem()).map(terminal::details)
    }
}

impl FromStr for SuiteReport {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Report::parse(text).map(Self)
    }
}

impl fmt::Display for SuiteReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&terminal::summary(&self.0))
    }
}
