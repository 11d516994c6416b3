//! `tosa-oracle test`.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::Result;

use super::implementation::ImplementationArgs;
use super::outcome::{Exit, note, progress_bar};
use super::reports::{ReportArgs, conclude};
use super::selection::SelectionArgs;
use crate::jobs::{SuiteReport, TestJob, parse_size};
use crate::report::terminal;
use crate::suite::{Shard, Status};

/// Run suites on a back end or an executor, and judge every result
///
/// Exits with 0 if every test that ran passed, 1 if any failed, 4 if any other has no verdict, and
/// 3 if none ran, or if some could not be run, as when the run is interrupted.
#[derive(clap::Args)]
pub(super) struct Args {
    /// Folders to search for desc.json files, at any depth
    #[arg(required_unless_present = "resume", value_name = "DIR")]
    suites: Vec<PathBuf>,
    /// Tests to run at one time [default: all cores]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// Hold tests back so that together they need about this much memory [default: 768M a
    /// job, within --max-memory]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    memory: Option<u64>,
    /// The file of known failures. Only other failures make the run fail, and fixed ones are reported
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Add this run's failures to the baseline, and remove the tests that pass
    #[arg(long, requires = "baseline")]
    update_baseline: bool,
    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    reports: ReportArgs,
    #[command(flatten)]
    implementation: ImplementationArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Choosing tests")]
struct FilterArgs {
    #[command(flatten)]
    selection: SelectionArgs,
    /// Only those whose path in the suite contains this text
    #[arg(long = "name", value_name = "TEXT")]
    names: Vec<String>,
    /// Not those whose path in the suite contains this text
    #[arg(long = "exclude", value_name = "TEXT")]
    excluded_names: Vec<String>,
    /// Not those that expect a refusal
    #[arg(long)]
    exclude_negative: bool,
    /// Only the Kth of N parts, counted from 1; `merge` joins their reports
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// Only those that failed or were not run in this JSON report
    #[arg(long, value_name = "REPORT")]
    rerun: Option<PathBuf>,
    /// Keep the results in this JSON report, run the rest, and write it back unless --report is given
    #[arg(long, value_name = "REPORT")]
    resume: Option<PathBuf>,
}

pub(super) fn run(args: &Args, json: bool) -> Result<Exit> {
    let job = args.job()?;
    let (backend, options) = args.implementation.start(job.threads_per_job())?;
    args.implementation.warn_if_own_judge();
    let FilterArgs { rerun, resume, .. } = &args.filter;
    job.reports.without_json().check(rerun.iter().chain(resume).cloned())?;
    let plan = job.plan(&backend, &options)?;
    if plan.is_partial_rerun {
        // The new report lacks some of the failures, so it may not take the old one's place.
        job.reports.check(rerun.clone())?;
    }

    let (progress, failed) = (progress_bar(plan.tests.len()), AtomicUsize::new(0));
    let report = job.run_plan(&plan, &|result| {
        match result {
            Ok(record) if !record.is_problem() => {}
            Ok(record) => progress.suspend(|| note(terminal::details(record))),
            Err(refused) => progress.suspend(|| note(terminal::not_run(refused))),
        }
        if result.is_ok_and(|record| record.outcome.status == Status::Failed && !record.is_known())
        {
            progress.set_message(format!("{} failed", failed.fetch_add(1, Relaxed) + 1));
        }
        progress.inc(1);
    });
    progress.finish_and_clear();
    let report = report?;
    conclude(&report, report.unfinished(), json)
}

impl Args {
    fn job(&self) -> Result<TestJob> {
        let FilterArgs { selection, names, excluded_names, exclude_negative, shard, rerun, resume } =
            &self.filter;
        let mut reports = self.reports.files();
        reports.json = reports.json.or(resume.clone());
        Ok(TestJob {
            suites: self.suites.clone(),
            selection: selection.selection(),
            names: names.clone(),
            excluded_names: excluded_names.clone(),
            excludes_negative: *exclude_negative,
            baseline: self.baseline.clone(),
            updates_baseline: self.update_baseline,
            rerun: rerun.as_deref().map(SuiteReport::read).transpose()?,
            resume: resume.as_deref().map(SuiteReport::read).transpose()?,
            shard: shard.map(|shard| (shard.index, shard.count)),
            jobs: self.jobs.map(usize::from),
            memory: self.memory,
            judge: self.implementation.judge,
            threads: self.implementation.run.execution.threads.map(usize::from),
            reports,
        })
    }
}
