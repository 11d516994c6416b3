//! Deciding which tests to run, and what to take over from an earlier report.

use std::collections::HashSet;
use std::path::Path;

use super::TestJob;
use crate::error::{Error, Quoted, Result};
use crate::format::warning::warn;
use crate::report::{Baseline, Part, Report, Settings, TestSet};
use crate::suite::{
    FoundTest, Harness, NotRun, Shard, Status, TestFilter, TestId, digest, digest_of, find,
};

/// A run that is yet to begin.
pub(crate) struct RunPlan {
    pub(super) harness: Harness,
    /// The tests to run.
    pub tests: Vec<FoundTest>,
    /// All that were found, chosen or not. No report may replace their files.
    pub(super) found: Vec<FoundTest>,
    /// The report on every other test that belongs to the run.
    pub(super) report: Report,
    /// The names of the tests that failed in the run that this one repeats.
    pub(super) failed_before: HashSet<String>,
    /// Empty if the job has none.
    pub(super) baseline: Baseline,
    /// Whether a filter or a shard leaves out a test that failed or was not run there.
    pub is_partial_rerun: bool,
}

impl RunPlan {
    /// # Errors
    /// [`Error::Input`] if no test is chosen. Only a shard may be empty, if another is not.
    pub fn new(job: &TestJob, harness: Harness) -> Result<Self> {
        let rerun = job.rerun.as_ref().map(|report| with_digests(&report.0));
        let resumed = job.resume.as_ref().map(|report| with_digests(&report.0));
        let found = match &resumed {
            Some(resumed) if job.suites.is_empty() => named_in(resumed)?,
            _ => find(&job.suites)?,
        };
        let baseline = match &job.baseline {
            Some(path) if path.exists() || !job.updates_baseline => Baseline::read(path)?,
            None if job.updates_baseline => {
                return Err(Error::Input("updating the baseline needs its file".into()));
            }
            _ => Baseline::default(),
        };
        if !job.suites.is_empty() {
            let names = found.iter().map(|test| &*test.name).collect();
            baseline.unknown_lines(&names).into_iter().for_each(warn);
        }
        let wanted = rerun.as_ref().map(worth_rerunning).unwrap_or_default();
        // If the report cannot say what it lacks, only running everything can make up for it.
        let only = (rerun.as_ref().is_some_and(|report| !report.lacks_unnamed_tests()))
            .then(|| wanted.iter().map(|id| id.name.clone()).collect());
        let mut tests = choose(job, only, &found)?;

        let shard = job.shard.map(|(index, count)| Shard::new(index, count)).transpose();
        let shard = shard.map_err(|why| Error::Input(format!("shard: {why}")))?;
        let part = Part {
            choice: Some(digest_of(tests.iter().map(|test| &test.name))),
            // The rerun of one shard's report needs no other shards beside it.
            shard: shard.filter(|shard| rerun.as_ref().is_none_or(|r| r.shards != [*shard].into())),
        };
        tests.retain(|test| shard.is_none_or(|shard| shard.contains(&test.name)));
        for test in tests.iter_mut().take_while(|_| harness.options.check_interrupt().is_ok()) {
            test.digest = Some(digest(&test.descriptor));
        }

        let (level, strict) = (harness.options.level.to_string(), harness.options.strict);
        let settings = Settings { judge: harness.judge, level, strict };
        let mut report = Report::new(harness.implementation.label(), settings);
        report.parts.insert(part);
        report.changed = harness.implementation.is_transform().then_some(0);
        let failed = rerun.iter().flat_map(|report| &report.tests);
        let failed = failed.filter(|test| test.outcome.status == Status::Failed);
        let failed_before = failed.map(|test| test.id.name.clone()).collect();
        let mut plan = Self {
            harness,
            tests,
            found,
            report,
            failed_before,
            baseline,
            is_partial_rerun: false,
        };
        plan.note_lost(&wanted);
        if let Some(resumed) = resumed {
            if job.suites.is_empty() {
                plan.report.parts.clone_from(&resumed.parts);
            }
            plan.take_over(resumed)?;
        }
        Ok(plan)
    }

    /// Lists those of the tests to rerun that no longer exist as they were. Passing other tests
    /// says nothing about them.
    fn note_lost(&mut self, wanted: &[&TestId]) {
        let ids: Vec<TestId> = self.tests.iter().map(FoundTest::id).collect();
        let chosen = TestSet::new(&ids);
        let found: HashSet<&str> = self.found.iter().map(|test| &*test.name).collect();
        for &id in wanted {
            if !found.contains(&*id.name) {
                self.report.not_run.push(NotRun::new(id.clone(), "it is not in the suite"));
            } else if id.digest.is_some() && chosen.has_name(&id.name) && !chosen.contains(id) {
                let reason = "the test of this name in the suite has other files";
                self.report.not_run.push(NotRun::new(id.clone(), reason));
            } else if !chosen.has_name(&id.name) {
                self.is_partial_rerun = true;
            }
        }
    }

    /// Keeps the results of `resumed`, and runs only the tests that have none.
    fn take_over(&mut self, mut resumed: Report) -> Result<()> {
        let refuse = |why: String| Err(Error::Input(format!("the run cannot be resumed: {why}")));
        if resumed.implementation != self.report.implementation {
            let (old, new) = (Quoted(&resumed.implementation), Quoted(&self.report.implementation));
            return refuse(format!("it was of {old}, and this one is of {new}"));
        }
        if let Some(old) = &resumed.settings
            && Some(old) != self.report.settings.as_ref()
        {
            let Settings { judge, level, strict } = old;
            let strict = if *strict { " --strict" } else { ", without --strict" };
            return refuse(format!("it had --judge {} --level {level}{strict}", judge.name()));
        }
        let ids: Vec<TestId> = self.tests.iter().map(FoundTest::id).collect();
        let (chosen, lost) = (TestSet::new(&ids), TestSet::new(self.report.ids()));
        // A test that has changed is run again. A failure of its earlier form stays a failure.
        resumed.tests.retain(|test| {
            let has_changed = chosen.has_name(&test.id.name) && !chosen.contains(&test.id);
            !has_changed || test.outcome.status == Status::Failed
        });
        resumed.not_run.retain(|test| !chosen.has_name(&test.id.name) && !lost.contains(&test.id));
        let done = resumed.results();
        self.tests.retain(|test| !done.contains(&test.id()));

        resumed.tests.iter_mut().for_each(|test| test.baseline = self.baseline.listed(test));
        self.report.tests = resumed.tests;
        self.report.not_run.extend(resumed.not_run);
        self.report.seconds = resumed.seconds;
        Ok(())
    }
}

/// The tests that the job's filters choose, in all the shards.
fn choose(
    job: &TestJob,
    only: Option<HashSet<String>>,
    found: &[FoundTest],
) -> Result<Vec<FoundTest>> {
    let filter = TestFilter {
        names: job.names.clone(),
        only,
        selection: job.selection.clone(),
        excluded_names: job.excluded_names.clone(),
        excludes_negative: job.excludes_negative,
    };
    let chosen: Vec<_> = found.iter().filter(|test| filter.admits(test)).cloned().collect();
    match (found.len(), chosen.len()) {
        (0, _) => {
            Err(Error::Input("no tests were found: a test is a folder with a desc.json".into()))
        }
        (count, 0) => Err(Error::Input(format!("none of the {count} tests was chosen"))),
        _ => filter.check_all_match(found).map(|()| chosen),
    }
}

/// The tests that failed or were not run, and the refusals that an unfinished run did not confirm.
fn worth_rerunning(report: &Report) -> Vec<&TestId> {
    let doubts_passes = report.interrupted && report.has_only_refusals();
    let tests = report.tests.iter().filter(|test| match test.outcome.status {
        Status::Passed => doubts_passes,
        status => status == Status::Failed,
    });
    tests.map(|test| &test.id).chain(report.not_run.iter().map(|test| &test.id)).collect()
}

/// The report's tests that are still where it says.
fn named_in(report: &Report) -> Result<Vec<FoundTest>> {
    if report.lacks_unnamed_tests() {
        return Err(Error::Input(
            "the report does not name the tests that it lacks: give the suite's folder too".into(),
        ));
    }
    let mut seen = HashSet::new();
    let ids = report.ids().filter(|id| Path::new(&id.path).exists());
    let ids = ids.filter(|id| seen.insert((&id.name, &id.path)));
    Ok(ids.map(|id| FoundTest::new(id.name.clone(), id.path.clone().into())).collect())
}

/// Release 0.1.0 stored no digests. The files at a test's path are the best that there is.
fn with_digests(report: &Report) -> Report {
    let mut report = report.clone();
    for id in report.tests.iter_mut().map(|test| &mut test.id).filter(|id| id.digest.is_none()) {
        id.digest = Some(Path::new(&id.path)).filter(|path| path.exists()).map(digest);
    }
    report
}
