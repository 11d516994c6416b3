//! Watching a process that may hang, crash, flood its output or leave children.

use std::fs::File;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::output::{KEPT_LOG, Output, wait};
use super::{Answer, FailureKind};
use crate::error::{Error, Result};
use crate::platform::{Mark, ProcessTree, exit_code};

/// How long a child may outlive its parent, as one that is being shut down does.
pub(super) const GRACE: Duration = Duration::from_millis(500);
/// How soon an interrupt or a timeout is noticed.
pub(super) const TICK: Duration = Duration::from_millis(20);
/// The words for a back end that printed more than its limit.
pub(super) const FLOODED: &str = "flooded its output";

/// What a back end may use for one test.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ProcessLimits {
    pub timeout: Duration,
    /// The most bytes that it may print.
    pub max_output: u64,
}

#[derive(Clone, Copy)]
pub(super) enum Ending {
    Exited(ExitStatus),
    LeftChildren,
    TimedOut,
    Flooded,
    Interrupted,
}

impl Ending {
    /// The failure of a back end that ended so, and not with one of the protocol's answers.
    pub fn failure(self, ProcessLimits { timeout, max_output }: ProcessLimits) -> Result<Answer> {
        Ok(match self {
            Self::Interrupted => return Err(Error::Interrupted),
            Self::TimedOut => {
                let how = format!("the back end timed out after {timeout:?}");
                Answer::Misbehaved(FailureKind::Timeout, how)
            }
            Self::Flooded => Answer::crash(&format!("{FLOODED} with more than {max_output} bytes")),
            Self::LeftChildren => Answer::crash("left child processes running"),
            Self::Exited(status) => match exit_code(status) {
                Some(code) => Answer::crash(&format!("exited with code {code}")),
                None => Answer::crash(&format!("crashed with {status}")),
            },
        })
    }
}

/// Runs `command` to its end, and gives the end of what it printed. Its standard output goes to
/// `printed` instead, if that is given.
pub(super) fn run(
    mut command: Command,
    mark: &Mark,
    scratch: &Path,
    printed: Option<&File>,
    limits: ProcessLimits,
    interrupt: &AtomicBool,
) -> std::io::Result<(Ending, String)> {
    let (reader, writer) = std::io::pipe()?;
    let stdout: Stdio = match printed {
        Some(file) => file.try_clone()?.into(),
        None => writer.try_clone()?.into(),
    };
    command.stdin(Stdio::null()).stdout(stdout).stderr(writer);
    let mut process = ProcessTree::start(command, mark, scratch)?;
    let mut log = Output::new(reader, KEPT_LOG);
    let ending = watch(&mut process, &mut log, printed, limits, interrupt);
    if !matches!(ending, Ok(Ending::Exited(_))) {
        process.kill()?;
    }
    Ok((ending?, log.take()))
}

fn watch(
    process: &mut ProcessTree,
    log: &mut Output,
    printed: Option<&File>,
    limits: ProcessLimits,
    interrupt: &AtomicBool,
) -> std::io::Result<Ending> {
    let (start, mut exit) = (Instant::now(), None);
    loop {
        log.read(TICK)?;
        if interrupt.load(Ordering::Relaxed) {
            return Ok(Ending::Interrupted);
        }
        let in_file = printed.map(File::metadata).transpose()?.map_or(0, |file| file.len());
        if log.total + in_file > limits.max_output {
            return Ok(Ending::Flooded);
        }
        if exit.is_none() {
            exit = process.try_wait()?.map(|status| (status, Instant::now()));
        }
        match exit {
            Some((status, _)) if log.is_closed && process.seems_empty()? => {
                return Ok(Ending::Exited(status));
            }
            Some((_, time)) if time.elapsed() > GRACE && !process.is_empty()? => {
                return Ok(Ending::LeftChildren);
            }
            Some((status, time)) if time.elapsed() > GRACE && !wait(&[log], Duration::ZERO)? => {
                return Ok(Ending::Exited(status));
            }
            None if start.elapsed() > limits.timeout => return Ok(Ending::TimedOut),
            // A process closes its output a moment before it can be waited for.
            _ if log.is_closed => std::thread::sleep((start.elapsed() / 50).min(TICK)),
            _ => {}
        }
    }
}
