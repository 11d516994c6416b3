//! The arguments that choose what is tested, for `test` and `diagnose`.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::args::{ExecutorArgs, RuleArgs, parse_size};
use super::outcome::catch_interrupts;
use crate::exec::Options;
use crate::jobs::{Backend, Rig};

#[derive(clap::Args)]
#[command(next_help_heading = "Back end")]
pub(super) struct ImplementationArgs {
    /// The command to test, in which {desc} stands for a descriptor [default: the executor]
    #[arg(long, value_name = "COMMAND")]
    backend: Option<String>,
    /// Fail a run that takes longer than this
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, default_value = "300")]
    timeout: Duration,
    /// Fail a run in which the back end prints more than this [default: 16M]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_output: Option<u64>,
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
        let threads = self.executor.threads.map_or(threads, usize::from);
        let options = self.rules.apply(self.executor.options_with_threads(threads)?);
        let (interrupt, max_output) =
            (Arc::default(), self.max_output.unwrap_or(Backend::MAX_OUTPUT));
        catch_interrupts(&interrupt)?;
        let backend = self.backend.clone().map(|command| Backend::Command { command, max_output });
        Ok(Rig::new(
            backend,
            Options { interrupt: Some(interrupt), ..options },
            threads,
            self.timeout,
        )?)
    }
}
