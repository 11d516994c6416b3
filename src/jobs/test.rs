//! Running suites, and keeping their reports.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::{Choice, Rig};
use crate::error::{Error, Result};
use crate::exec::cores;
use crate::format::output::Transaction;
use crate::format::write_json;
use crate::report::{Report, terminal};
use crate::suite::{Filter, Found, Record, Runner, Shard, Status, find};

/// The memory budget for each job, unless one is given for all.
const MEMORY_PER_JOB: u64 = 768 << 20;

/// The tests to run, and how many at one time.
pub struct TestJob {
    /// Folders to search for descriptors.
    pub suites: Vec<PathBuf>,
    pub choice: Choice,
    /// Parts of a name, of which one must occur, unless there is none.
    pub names: Vec<String>,
    /// Whole names, such as those that failed before.
    pub only: Option<HashSet<String>>,
    /// The first number counts from 1 to the second.
    pub shard: Option<(u32, u32)>,
    /// By default, one for each core.
    pub jobs: Option<usize>,
    /// The bytes that the tests that run at one time should keep within.
    pub memory: Option<u64>,
}

impl TestJob {
    fn jobs(&self) -> usize {
        self.jobs.unwrap_or_else(cores).max(1)
    }

    /// Each job's share of the cores.
    pub fn threads(&self) -> usize {
        (cores() / self.jobs()).max(1)
    }

    fn shard(&self) -> Option<Shard> {
        self.shard.map(|(index, count)| Shard { index, count })
    }

    /// Runs the tests. If it is interrupted, the report says so, and has those that ended.
    pub fn run(&self, rig: &Rig) -> Result<SuiteReport> {
        self.run_tests(&self.find()?, rig, |_| ()).map(SuiteReport)
    }

    /// The chosen tests. Only a shard may be empty, if another is not.
    pub(crate) fn find(&self) -> Result<Vec<Found>> {
        let Choice { ops, profiles, extensions } = self.choice.clone();
        let (names, only) = (self.names.clone(), self.only.clone());
        let mut filter = Filter { names, only, shard: self.shard(), ops, profiles, extensions };
        let found = find(&self.suites)?;
        let chosen: Vec<_> = found.iter().filter(|test| filter.admits(test)).cloned().collect();
        filter.shard = None;
        if !chosen.is_empty() || found.iter().any(|test| filter.admits(test)) {
            return Ok(chosen);
        }
        Err(Error::Input(match found.len() {
            0 => "no tests were found: a test is a folder with a desc.json".into(),
            count => format!("none of the {count} tests was chosen"),
        }))
    }

    /// `on_record` sees each result as it comes, and again if it changes.
    pub(crate) fn run_tests(
        &self,
        tests: &[Found],
        rig: &Rig,
        mut on_record: impl FnMut(&Record),
    ) -> Result<Report> {
        let (start, jobs) = (Instant::now(), self.jobs());
        let runner = Runner {
            implementation: rig.implementation.clone(),
            options: rig.options.clone(),
            jobs,
            timeout: rig.timeout,
            memory: self.memory.unwrap_or(MEMORY_PER_JOB * jobs as u64),
        };
        let mut finish = |record: &mut Record| {
            if record.outcome.status != Status::Passed {
                record.repeat = rig.repeat_command(&record.path);
            }
            on_record(record);
        };
        let mut records = runner.run(tests, &mut finish)?;
        runner.confirm_refusals(&mut records, &mut finish)?;
        let (name, seconds) = (rig.implementation.name(), start.elapsed().as_secs_f64());
        Ok(Report::new(name, records, self.shard(), seconds, runner.is_interrupted()))
    }
}

/// Where to write each form of a report.
pub struct ReportFiles<'a> {
    pub json: Option<&'a Path>,
    pub junit: Option<&'a Path>,
    pub html: Option<&'a Path>,
}

impl ReportFiles<'_> {
    pub(crate) fn write(&self, report: &Report) -> Result<()> {
        let mut transaction = Transaction::default();
        if let Some(path) = self.json {
            transaction.stage(path, |writer| write_json(writer, report))?;
        }
        if let Some(path) = self.junit {
            transaction.stage(path, |writer| report.write_junit(writer))?;
        }
        if let Some(path) = self.html {
            transaction.stage(path, |writer| report.write_html(writer))?;
        }
        transaction.commit()
    }
}

/// The results of a suite. It is serialised as the JSON report.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
#[serde(transparent)]
pub struct SuiteReport(Report);

impl SuiteReport {
    pub fn read(path: &Path) -> Result<Self> {
        Report::read(path).map(Self)
    }

    /// Writes all the files, or none.
    pub fn write(&self, files: &ReportFiles) -> Result<()> {
        files.write(&self.0)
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
