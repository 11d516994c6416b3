//! The arguments that choose what is tested, for `test` and `diagnose`.

use std::time::Duration;

use anyhow::Result;

use super::args::{ExecutorArgs, RuleArgs, parse_size};
use super::outcome::{catch_interrupts, warn};
use crate::exec::Options;
use crate::format::mlir::MlirSyntax;
use crate::jobs::{Backend, Judge, Rig};

#[derive(clap::Args)]
#[command(next_help_heading = "Back end")]
pub(super) struct ImplementationArgs {
    /// The command to test, in which {desc} stands for a descriptor and {mlir} for the graph as text
    /// [default: the executor]
    #[arg(long, value_name = "COMMAND")]
    backend: Option<String>,
    /// The spelling of the MLIR that is written
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub syntax: MlirSyntax,
    /// Fail a run that takes longer than this
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, default_value = "300")]
    timeout: Duration,
    /// Fail a run in which the back end prints more than this [default: 16M]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_output: Option<u64>,
    /// What computes the expected values. The reference confirms every failure either way
    /// [default: cpu, but reference for a run on the cpu executor]
    #[arg(long, value_name = "cpu|reference")]
    judge: Option<Judge>,
    #[command(flatten)]
    rules: RuleArgs,
    #[command(flatten)]
    executor: ExecutorArgs,
}

pub(super) fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a positive number of seconds")
}

impl ImplementationArgs {
    /// From now on, Ctrl-C interrupts the rig's job. `threads` serves if none is given.
    pub fn start(&self, threads: usize) -> Result<Rig> {
        let (options, threads) = self.options(threads)?;
        let max_output = self.max_output.unwrap_or(Backend::MAX_OUTPUT);
        let backend = self.backend.clone().map(|command| Backend::Command {
            command,
            max_output,
            syntax: self.syntax,
        });
        let rig = Rig::new(backend, self.judge, options, threads, self.timeout)?;
        if self.judge.is_some_and(|judge| judge != rig.judge) {
            warn(&["the cpu executor cannot be its own judge, so the reference judges".into()]);
        }
        Ok(rig)
    }

    /// The options of the judge alone, for outputs that were computed elsewhere.
    pub fn start_judge(&self) -> Result<Options> {
        let (options, threads) = self.options(0)?;
        Ok(Options { executor: self.judge.unwrap_or(Judge::Cpu).executor(threads), ..options })
    }

    fn options(&self, threads: usize) -> Result<(Options, usize)> {
        let threads = self.executor.threads.map_or(threads, usize::from);
        let options = self.rules.apply(self.executor.options_with_threads(threads)?);
        Ok((Options { interrupt: Some(catch_interrupts()?), ..options }, threads))
    }
}
