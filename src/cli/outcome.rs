//! How a command ends: its exit code, and what it prints.

use std::ffi::OsString;
use std::fmt::Display;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use clap::Parser;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

use crate::error::{Error, Fault, FaultKind};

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
pub(super) fn parse_and_run<P: Parser>(
    args: impl IntoIterator<Item = OsString>,
    command: impl FnOnce(P) -> Exit,
) -> u8 {
    match P::try_parse_from(args) {
        Ok(parsed) => command(parsed).0,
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
///
/// Ctrl-C does end it if it is pressed again a second or more later. Sooner than that it is the
/// same request: `timeout` sends its signal twice.
#[allow(unsafe_code, reason = "signal handlers")]
pub(super) fn catch_interrupts() -> std::io::Result<Arc<AtomicBool>> {
    let (flag, start) = (Arc::<AtomicBool>::default(), Instant::now());
    let first_press = AtomicU64::new(u64::MAX);
    let on_press = move || {
        let milliseconds = start.elapsed().as_millis() as u64;
        if milliseconds.saturating_sub(first_press.fetch_min(milliseconds, Relaxed)) >= 1000 {
            signal_hook::low_level::exit(Exit::NOT_DONE.0.into());
        }
    };
    // SAFETY: the handler reads the clock, updates an atomic and calls `_exit`. All three are
    // async-signal-safe.
    unsafe { signal_hook::low_level::register(SIGINT, on_press) }?;
    // SAFETY: all zeros are a valid `sigaction`, and with a null action the call only reads.
    let is_under_nohup = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(SIGHUP, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    };
    for signal in [SIGINT, SIGTERM].into_iter().chain((!is_under_nohup).then_some(SIGHUP)) {
        signal_hook::flag::register(signal, Arc::clone(&flag))?;
    }
    // With a handler, going past `ulimit -f` is an error of the write, as a full disk is.
    signal_hook::flag::register(SIGXFSZ, Arc::default())?;
    Ok(flag)
}
