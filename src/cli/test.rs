//! `tosa-oracle test`.

use std::path::PathBuf;

use anyhow::Result;

use super::args::parse_size;
use super::choice::ChoiceArgs;
use super::implementation::ImplementationArgs;
use super::outcome::{Exit, note, progress_bar};
use super::reports::ReportArgs;
use crate::jobs::TestJob;
use crate::report::{Report, terminal};
use crate::suite::{Shard, Status};

/// Run suites on a back end or an executor, and judge every result
///
/// Exits with 0 if every test that ran passed, 1 if any failed, 4 if any other has no verdict, and
/// 3 if none ran or the run was interrupted.
#[derive(clap::Args)]
pub(super) struct Args {
    /// Folders to search for desc.json files, at any depth
    #[arg(required = true, value_name = "DIR")]
    suites: Vec<PathBuf>,
    /// Tests to run at one time [default: all cores]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// Hold tests back so that together they need about this much memory [default: 768M a job]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    memory: Option<u64>,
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
    choice: ChoiceArgs,
    /// Only those whose path in the suite contains this text
    #[arg(long = "name", value_name = "TEXT")]
    names: Vec<String>,
    /// Only the Kth of N parts, counted from 1; `merge` joins their reports
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// Only those that failed in this JSON report
    #[arg(long, value_name = "REPORT")]
    rerun: Option<PathBuf>,
}

pub(super) fn run(args: &Args, json: bool) -> Result<Exit> {
    let job = args.job()?;
    let rig = args.implementation.start(job.threads())?;
    let tests = job.find()?;
    args.reports.check_writable()?;

    let (progress, mut failed) = (progress_bar(tests.len()), 0);
    let report = job.run_tests(&tests, &rig, |record| {
        if record.outcome.status > Status::Skipped {
            progress.suspend(|| note(terminal::details(record)));
        }
        if record.outcome.status == Status::Failed {
            failed += 1;
            progress.set_message(format!("{failed} failed"));
        }
        progress.inc(1);
    })?;
    progress.finish_and_clear();
    args.reports.finish(&report, report.interrupted, json)
}

impl Args {
    fn job(&self) -> Result<TestJob> {
        let FilterArgs { choice, names, shard, rerun } = &self.filter;
        let failed = |report: Report| {
            let tests = report.tests.into_iter();
            tests
                .filter(|test| test.outcome.status == Status::Failed)
                .map(|test| test.name)
                .collect()
        };
        Ok(TestJob {
            suites: self.suites.clone(),
            choice: choice.choice(),
            names: names.clone(),
            only: rerun.as_deref().map(Report::read).transpose()?.map(failed),
            shard: shard.map(|shard| (shard.index, shard.count)),
            jobs: self.jobs.map(usize::from),
            memory: self.memory,
        })
    }
}
