//! How a command ends: its exit code, and what it prints.

use std::ffi::OsString;
use std::fmt::Display;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clap::Parser;

use crate::error::{Error, Fault, FaultKind};
use crate::platform;

/// An exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Exit(pub u8);

impl Exit {
    pub const SUCCESS: Self = Self(0);
    /// Of the commands that run a graph.
    pub const UNPREDICTABLE: Self = Self(1);
    pub const ILLEGAL: Self = Self(2);
    /// Of the commands that judge.
    pub const FAILED: Self = Self(1);
    pub const NO_VERDICT: Self = Self(4);
    /// Of every command.
    pub const NOT_DONE: Self = Self(3);

    /// The code of a command that runs a graph, and ends with `error`.
    pub fn of(error: &anyhow::Error) -> Self {
        match fault_of(error).map(|fault| fault.kind) {
            Some(FaultKind::Unpredictable) => Self::UNPREDICTABLE,
            Some(FaultKind::Illegal) => Self::ILLEGAL,
            None => Self::NOT_DONE,
        }
    }

    /// Prints `error`, and gives [its code](Self::of).
    pub fn report(error: &anyhow::Error, json: bool) -> Self {
        note(describe(error));
        if json {
            // Standard output may be what failed.
            let _ = print_json(&failure_json(error));
        }
        Self::of(error)
    }
}

pub(super) fn fault_of(error: &anyhow::Error) -> Option<&Fault> {
    error.downcast_ref::<Error>().and_then(Error::fault)
}

pub(super) fn describe(error: &anyhow::Error) -> String {
    match error.downcast_ref::<Error>() {
        Some(Error::Fault(fault)) => fault.to_string(),
        Some(Error::Limit(_)) => {
            format!("error: {error:#} (see --max-memory and --max-iterations)")
        }
        _ => format!("error: {error:#}"),
    }
}

pub(super) fn failure_json(error: &anyhow::Error) -> serde_json::Value {
    crate::jobs::failure_json(&format!("{error:#}"), fault_of(error))
}

/// Parses arguments and runs `command`. Clap's own code for bad usage would read as "illegal graph".
pub(super) fn parse_and_run<P: Parser + Send>(
    args: impl IntoIterator<Item = OsString>,
    command: impl FnOnce(P) -> Exit + Send,
) -> u8 {
    match P::try_parse_from(args) {
        Ok(parsed) => platform::with_main_stack(|| command(parsed)).0,
        Err(error) => {
            let _ = error.print();
            if error.use_stderr() { Exit::NOT_DONE.0 } else { Exit::SUCCESS.0 }
        }
    }
}

/// Prints a line of results. A reader that has stopped reading is no error.
pub(super) fn print(text: impl Display) -> std::io::Result<()> {
    match writeln!(std::io::stdout().lock(), "{text}") {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

pub(super) fn print_json(value: &impl serde::Serialize) -> std::io::Result<()> {
    print(serde_json::to_string_pretty(value)?)
}

/// Prints a message on standard error, if that can be done.
pub(super) fn note(text: impl Display) {
    let _ = writeln!(std::io::stderr().lock(), "{text}");
}

pub(super) fn warn(warnings: &[String]) {
    warnings.iter().for_each(|warning| note(format_args!("warning: {warning}")));
}

/// A bar on standard error, which shows only on a terminal.
pub(super) fn progress_bar(steps: usize) -> indicatif::ProgressBar {
    let style =
        indicatif::ProgressStyle::with_template("{wide_bar} {pos}/{len} {msg} ({eta} left)");
    indicatif::ProgressBar::new(steps as u64).with_style(style.expect("the template is valid"))
}

/// From now on, SIGINT, SIGTERM and SIGHUP set the flag that this gives, and do not end the process.
pub(super) fn catch_interrupts() -> std::io::Result<Arc<AtomicBool>> {
    platform::catch_interrupts(Exit::NOT_DONE.0)
}
