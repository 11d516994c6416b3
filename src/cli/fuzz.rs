//! `tosa-oracle fuzz`.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use super::generate::GeneratorArgs;
use super::implementation::{ImplementationArgs, parse_seconds};
use super::outcome::{Exit, note, print, print_json};
use super::reports::exit_code;
use crate::fuzz::Event;
use crate::jobs::{FuzzJob, FuzzReport};

/// Generate and run tests for as long as is asked, and keep a reproducer for each cause of failure
///
/// Run it again to go on with the campaign in the folder. Exits as `test` does, for the whole campaign.
#[derive(clap::Args)]
pub(super) struct Args {
    /// The campaign's folder
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Stop after this long, such as 90s, 10m or 8h [default: at Ctrl-C]
    #[arg(long = "for", value_name = "TIME", value_parser = parse_time)]
    time: Option<Duration>,
    /// Stop once the campaign has run this many tests with this seed and these filters
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    tests: Option<u64>,
    /// Tests to run at one time [default: all cores]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    #[command(flatten)]
    generator: GeneratorArgs,
    #[command(flatten)]
    implementation: ImplementationArgs,
}

fn parse_time(text: &str) -> Result<Duration, &'static str> {
    let time = parse_seconds(text).ok().or(humantime::parse_duration(text).ok());
    time.filter(|time| !time.is_zero()).ok_or("expected a time such as 90s, 10m or 8h")
}

pub(super) fn run(args: &Args, json: bool) -> Result<Exit> {
    let job = FuzzJob {
        tests: args.generator.job(),
        time: args.time,
        count: args.tests,
        jobs: args.jobs.map(usize::from),
        judge: args.implementation.judge,
    };
    let (backend, options) = args.implementation.start(1)?;
    args.implementation.warn_if_own_judge();
    let (spinner, start, minutes) =
        (indicatif::ProgressBar::new_spinner(), Instant::now(), AtomicU64::new(0));
    let report = job.run_showing(&args.output, &backend, &options, &|event| match event {
        Event::NewCause(title) => spinner.suspend(|| note(format_args!("new cause: {title}"))),
        Event::Progress(report) if !spinner.is_hidden() => spinner.set_message(report.counts()),
        // A log gets a line each minute.
        Event::Progress(report) => {
            let now = start.elapsed().as_secs() / 60;
            if minutes.swap(now, Relaxed) != now {
                note(format_args!("after {now} min, {}", report.counts()));
            }
        }
    });
    spinner.finish_and_clear();
    // Whatever stopped it, the job was not done: no graph of the user's is at fault.
    conclude(&report.map_err(|error| anyhow!("{error}"))?, json)
}

/// Prints a campaign, and gives its exit code.
pub(super) fn conclude(report: &FuzzReport, json: bool) -> Result<Exit> {
    if json { print_json(report) } else { print(report.summary()) }?;
    let (tally, ended_early) = (report.0.tally, &report.0.ended_early);
    match ended_early {
        Some(why) => note(format_args!("error: the campaign ended early: {why}")),
        None if tally.skipped == tally.total() => note("error: no test was run"),
        None => return Ok(exit_code(tally)),
    }
    Ok(Exit::NOT_DONE)
}
