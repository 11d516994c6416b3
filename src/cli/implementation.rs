//! The arguments that choose what is tested, for `test` and `diagnose`.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::args::{ExecutorArgs, RuleArgs, parse_size};
use super::outcome::catch_interrupts;
use crate::backend::Backend;
use crate::exec::{Cpu, Options};
use crate::ops::Level;
use crate::suite::Implementation;

#[derive(clap::Args)]
#[command(next_help_heading = "Back end")]
pub(super) struct ImplementationArgs {
    /// The command to test, in which {desc} stands for a descriptor [default: the executor]
    #[arg(long, value_name = "COMMAND")]
    backend: Option<String>,
    /// Fail a run that takes longer than this
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, default_value = "300")]
    pub timeout: Duration,
    /// Fail a run in which the back end prints more than this
    #[arg(long, value_name = "SIZE", value_parser = parse_size, default_value = "16M")]
    max_output: u64,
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
    /// What is tested, and the options of the reference that judges it. From now on, Ctrl-C sets
    /// their `interrupt`. `threads` serves if none is given.
    pub fn start(&self, threads: usize) -> Result<(Implementation, Options)> {
        let threads = self.executor.threads.map_or(threads, usize::from);
        let chosen = self.rules.apply(self.executor.options_with_threads(threads)?);
        let implementation = match &self.backend {
            Some(command) => {
                Implementation::Backend(Backend::new(command, self.timeout, self.max_output)?)
            }
            None => Implementation::Executor(Arc::clone(&chosen.executor)),
        };
        let interrupt = Arc::default();
        catch_interrupts(&interrupt)?;
        Ok((
            implementation,
            Options { interrupt: Some(interrupt), ..chosen.with_executor(Cpu::new(threads)) },
        ))
    }

    /// A shell command that runs the test at `path` on this implementation.
    pub fn repeat_command(&self, path: &str) -> String {
        let mut words = vec!["tosa-oracle".to_owned(), "test".to_owned()];
        words.push(if path.starts_with('-') { format!("./{path}") } else { path.to_owned() });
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
