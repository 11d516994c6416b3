//! `tosa-oracle test`.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, bail};

use super::args::parse_size;
use super::choice::ChoiceArgs;
use super::implementation::ImplementationArgs;
use super::outcome::{Exit, note, progress_bar};
use super::reports::ReportArgs;
use crate::report::{Report, terminal};
use crate::suite::{Filter, Record, Runner, Shard, Status, find};

/// The memory budget for each job, unless one is given for all.
const MEMORY_PER_JOB: u64 = 768 << 20;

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

impl FilterArgs {
    fn filter(&self) -> Result<Filter> {
        let failed = |report: Report| {
            report
                .tests
                .into_iter()
                .filter(|test| test.outcome.status == Status::Failed)
                .map(|test| test.name)
                .collect()
        };
        Ok(Filter {
            names: self.names.clone(),
            only: self.rerun.as_deref().map(Report::read).transpose()?.map(failed),
            shard: self.shard,
            ops: self.choice.ops.clone(),
            profiles: self.choice.profiles.clone(),
            extensions: self.choice.extensions.clone(),
        })
    }
}

pub(super) fn run(args: &Args, json: bool) -> Result<Exit> {
    let start = Instant::now();
    let (filter, runner) = (args.filter.filter()?, args.runner()?);
    let mut tests = find(&args.suites)?;
    let found = tests.len();
    tests.retain(|test| filter.admits(test));
    match (found, tests.len()) {
        (0, _) => bail!("no tests were found: a test is a folder with a desc.json"),
        (_, 0) => bail!("none of the {found} tests was chosen"),
        _ => args.reports.check_writable()?,
    }

    let (progress, mut failed) = (progress_bar(tests.len()), 0);
    let mut show = |record: &mut Record| {
        if record.outcome.status != Status::Passed {
            record.repeat = Some(args.implementation.repeat_command(&record.path));
        }
        if record.outcome.status > Status::Skipped {
            progress.suspend(|| note(terminal::details(record)));
        }
        if record.outcome.status == Status::Failed {
            failed += 1;
            progress.set_message(format!("{failed} failed"));
        }
        progress.inc(1);
    };
    let mut records = runner.run(&tests, &mut show)?;
    runner.confirm_refusals(&mut records, &mut show)?;
    progress.finish_and_clear();

    let (seconds, is_interrupted) = (start.elapsed().as_secs_f64(), runner.is_interrupted());
    let report =
        Report::new(runner.implementation.name(), records, filter.shard, seconds, is_interrupted);
    args.reports.finish(&report, is_interrupted, json)
}

impl Args {
    fn runner(&self) -> Result<Runner> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let jobs = self.jobs.map_or(cores, usize::from);
        // The jobs share the cores, unless told otherwise.
        let (implementation, options) = self.implementation.start((cores / jobs).max(1))?;
        let memory = self.memory.unwrap_or(MEMORY_PER_JOB * jobs as u64);
        Ok(Runner { implementation, options, jobs, timeout: self.implementation.timeout, memory })
    }
}
