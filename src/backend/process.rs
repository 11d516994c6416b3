//! Watching a process that may hang, crash, flood its output or leave children.

use std::io::Read;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

use super::BackendCommand;
use super::strays::Family;
use super::watchdog::Watchdog;

/// How much of the end of a process's output is kept.
pub(crate) const KEPT_OUTPUT: usize = 4096;
/// How long a child may outlive its parent, as one that is being shut down does.
const GRACE: Duration = Duration::from_millis(500);
/// How soon an interrupt or a timeout is noticed.
const TICK: Duration = Duration::from_millis(20);

pub(super) enum Ending {
    Exited(ExitStatus),
    LeftChildren,
    TimedOut,
    Flooded,
    Interrupted,
}

pub(super) struct Finished {
    pub ending: Ending,
    pub output: Vec<u8>,
}

/// Runs `command` within the back end's limits. `mark` is unique to this call.
pub(super) fn run(
    mut command: Command,
    mark: &str,
    scratch: &Path,
    limits: &BackendCommand,
    interrupt: &AtomicBool,
) -> std::io::Result<Finished> {
    let mut watchdog = Watchdog::start(mark, scratch)?;
    let (reader, writer) = std::io::pipe()?;
    command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
    // In a group of its own, it can be ended with all its children.
    let mut child = command.process_group(0).env(Family::MARK, mark).spawn()?;
    watchdog.watch_group(child.id());
    // The command holds the pipe's writing end, which would keep it from ever closing.
    drop(command);

    let family = Family::new(child.id(), mark);
    let mut output = Output { reader, tail: Vec::new(), total: 0, is_closed: false };
    let ending = watch(&mut child, &family, &mut output, limits, interrupt);
    if !matches!(ending, Ok(Ending::Exited(_))) {
        family.kill();
        child.wait()?;
    }
    Ok(Finished { ending: ending?, output: output.tail })
}

fn watch(
    child: &mut Child,
    family: &Family,
    output: &mut Output,
    limits: &BackendCommand,
    interrupt: &AtomicBool,
) -> std::io::Result<Ending> {
    let (start, mut exit) = (Instant::now(), None);
    loop {
        output.read(TICK)?;
        if interrupt.load(Ordering::Relaxed) {
            return Ok(Ending::Interrupted);
        }
        if output.total > limits.max_output {
            return Ok(Ending::Flooded);
        }
        if exit.is_none() {
            exit = child.try_wait()?.map(|status| (status, Instant::now()));
        }
        match exit {
            Some((status, _)) if output.is_closed && !family.has_group_members() => {
                return Ok(Ending::Exited(status));
            }
            Some((_, time)) if time.elapsed() > GRACE && !family.members().is_empty() => {
                return Ok(Ending::LeftChildren);
            }
            Some((status, time))
                if time.elapsed() > GRACE && !output.has_more(Duration::ZERO)? =>
            {
                return Ok(Ending::Exited(status));
            }
            None if start.elapsed() > limits.timeout => return Ok(Ending::TimedOut),
            // A process closes its output a moment before it can be waited for.
            _ if output.is_closed => std::thread::sleep((start.elapsed() / 50).min(TICK)),
            _ => {}
        }
    }
}

/// What a process prints, on both streams.
struct Output {
    reader: std::io::PipeReader,
    tail: Vec<u8>,
    total: u64,
    is_closed: bool,
}

impl Output {
    /// Whether reading would not block, after waiting up to `timeout` for that.
    fn has_more(&self, timeout: Duration) -> std::io::Result<bool> {
        let mut pipe = [PollFd::new(&self.reader, PollFlags::IN)];
        match poll(&mut pipe, Timespec::try_from(timeout).ok().as_ref()) {
            Err(Errno::INTR) => Ok(false),
            ready => Ok(ready? > 0 && !self.is_closed),
        }
    }

    fn read(&mut self, timeout: Duration) -> std::io::Result<()> {
        if self.is_closed || !self.has_more(timeout)? {
            return Ok(());
        }
        let mut chunk = [0; 1 << 16];
        let count = self.reader.read(&mut chunk)?;
        self.is_closed = count == 0;
        self.total += count as u64;
        self.tail.extend(&chunk[count.saturating_sub(KEPT_OUTPUT)..count]);
        self.tail.drain(..self.tail.len().saturating_sub(KEPT_OUTPUT));
        Ok(())
    }
}
