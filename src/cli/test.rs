//! `tosa-oracle test`.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::args::{ExecutorArgs, RuleArgs, parse_extension, parse_profile, parse_size};
use super::operators::parse_op;
use super::outcome::{Exit, note, progress_bar};
use super::reports::ReportArgs;
use crate::backend::Backend;
use crate::exec::{Cpu, Options};
use crate::ops::{Feature, Level, Op};
use crate::report::{Report, terminal};
use crate::suite::{Filter, Implementation, Record, Runner, Shard, Status, find};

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
    /// The command to test, in which {desc} stands for a descriptor [default: the executor]
    #[arg(long, value_name = "COMMAND")]
    backend: Option<String>,
    /// Tests to run at one time [default: all cores]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// Fail a test that takes the implementation longer than this
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, default_value = "300")]
    timeout: Duration,
    /// Fail a test for which the back end prints more than this
    #[arg(long, value_name = "SIZE", value_parser = parse_size, default_value = "16M")]
    max_output: u64,
    /// Hold tests back so that together they need about this much memory [default: 768M a job]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    memory: Option<u64>,
    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    reports: ReportArgs,
    #[command(flatten)]
    rules: RuleArgs,
    #[command(flatten)]
    executor: ExecutorArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Choosing tests")]
struct FilterArgs {
    /// Only the tests of this operator
    #[arg(long = "op", value_name = "NAME", value_parser = parse_op, value_delimiter = ',')]
    ops: Vec<Op>,
    /// Only those for this profile: PRO-INT or PRO-FP
    #[arg(long = "profile", value_name = "NAME", value_parser = parse_profile, value_delimiter = ',')]
    profiles: Vec<Feature>,
    /// Only those that need these extensions and no other; "none" adds those that need none
    #[arg(long = "extension", value_name = "NAME", value_parser = parse_extension_or_none, value_delimiter = ',')]
    extensions: Vec<ExtensionOrNone>,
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

/// An alias, since clap would take a spelled-out `Option` for an optional value.
pub(super) type ExtensionOrNone = Option<Feature>;

pub(super) fn parse_extension_or_none(text: &str) -> Result<ExtensionOrNone, String> {
    if text.eq_ignore_ascii_case("none") { Ok(None) } else { parse_extension(text).map(Some) }
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a positive number of seconds")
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
            ops: self.ops.clone(),
            profiles: self.profiles.clone(),
            extensions: self.extensions.clone(),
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

    if let Some(flag) = &runner.options.interrupt {
        catch_interrupts(flag)?;
    }
    let (progress, mut failed) = (progress_bar(tests.len()), 0);
    let mut show = |record: &mut Record| {
        if record.outcome.status != Status::Passed {
            record.repeat = Some(args.repeat_command(&record.path));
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

    let implementation = match &runner.implementation {
        Implementation::Executor(executor) => format!("{} executor", executor.name()),
        Implementation::Backend(_) => args.backend.clone().unwrap_or_default(),
    };
    let (seconds, is_interrupted) = (start.elapsed().as_secs_f64(), runner.is_interrupted());
    let report = Report::new(implementation, records, filter.shard, seconds, is_interrupted);
    args.reports.finish(&report, is_interrupted, json)
}

/// The first signal sets `flag`. A second Ctrl-C ends the process, should a node take long.
pub(super) fn catch_interrupts(flag: &Arc<AtomicBool>) -> std::io::Result<()> {
    let pressed = Arc::default();
    signal_hook::flag::register_conditional_shutdown(
        SIGINT,
        Exit::NOT_DONE.0.into(),
        Arc::clone(&pressed),
    )?;
    signal_hook::flag::register(SIGINT, pressed)?;
    [SIGINT, SIGTERM, SIGHUP]
        .into_iter()
        .try_for_each(|signal| signal_hook::flag::register(signal, Arc::clone(flag)).map(drop))
}

impl Args {
    fn runner(&self) -> Result<Runner> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let jobs = self.jobs.map_or(cores, usize::from);
        // The jobs share the cores, unless told otherwise.
        let threads = self.executor.threads.map_or((cores / jobs).max(1), usize::from);
        let chosen = self.rules.apply(self.executor.options_with_threads(threads)?);
        let implementation = match &self.backend {
            Some(command) => {
                Implementation::Backend(Backend::new(command, self.timeout, self.max_output)?)
            }
            None => Implementation::Executor(Arc::clone(&chosen.executor)),
        };
        let options =
            Options { interrupt: Some(Arc::default()), ..chosen.with_executor(Cpu::new(threads)) };
        let memory = self.memory.unwrap_or(MEMORY_PER_JOB * jobs as u64);
        Ok(Runner { implementation, options, jobs, timeout: self.timeout, memory })
    }

    /// A shell command that runs the test with this descriptor as this run did.
    fn repeat_command(&self, descriptor: &str) -> String {
        let mut words = vec!["tosa-oracle".to_owned(), "test".to_owned()];
        words.push(if descriptor.starts_with('-') {
            format!("./{descriptor}")
        } else {
            descriptor.to_owned()
        });
        match &self.backend {
            Some(command) => words.extend(["--backend".to_owned(), command.clone()]),
            None => words.extend(self.executor.choice()),
        }
        words.extend(["--timeout".to_owned(), self.timeout.as_secs_f64().to_string()]);
        if self.rules.level != Level::default() {
            words.extend(["--level".to_owned(), self.rules.level.to_string()]);
        }
        words.extend(self.rules.strict.then(|| "--strict".to_owned()));
        // Only a zero byte cannot be quoted, and no argument or path has one.
        shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
    }
}
