//! Command lines, and a process with all that it starts.

use std::io::Result;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};

use super::family::Family;
use super::watchdog::Watchdog;
use crate::platform::Mark;

/// The usual name of Python's interpreter.
pub(crate) const PYTHON: &str = "python3";

/// The words of a command line, by the system's rules for quotes. `None` if a quote is left open.
pub(crate) fn split_command(command: &str) -> Option<Vec<String>> {
    shlex::split(command)
}

/// The command line of these words, if there is one.
pub(crate) fn join_command(words: &[&str]) -> Option<String> {
    shlex::try_join(words.iter().copied()).ok()
}

/// The code that a process chose to exit with. There is none if it crashed.
pub(crate) fn exit_code(status: ExitStatus) -> Option<i32> {
    status.code()
}

/// A process with its descendants, which end with us even if we are killed.
pub(crate) struct ProcessTree {
    root: Child,
    family: Family,
    watchdog: Watchdog,
}

impl ProcessTree {
    /// `command` is consumed since it holds the writing ends of pipes, which would never close.
    /// If we are killed, the folder `scratch` is removed where the system allows that.
    pub fn start(mut command: Command, mark: &Mark, scratch: &Path) -> Result<Self> {
        let variable = format!("{}={}", mark.name, mark.value);
        let mut watchdog = Watchdog::start(&variable, scratch)?;
        // In a group of its own, it can be ended with all its children.
        let root = command.process_group(0).env(mark.name, &mark.value).spawn()?;
        watchdog.watch_group(root.id());
        Ok(Self { family: Family::new(root.id(), variable), root, watchdog })
    }

    /// Names a scratch folder, beside the first, to remove in its place.
    pub fn watch_folder(&mut self, scratch: &Path) {
        self.watchdog.watch_folder(scratch);
    }

    /// How the first process ended, if it has.
    pub fn try_wait(&mut self) -> Result<Option<ExitStatus>> {
        self.root.try_wait()
    }

    /// A quick test, once the first process has ended. It may count one that has just ended too,
    /// and miss one that has left the group.
    pub fn seems_empty(&mut self) -> Result<bool> {
        Ok(!self.family.has_group_members())
    }

    /// Whether none of the processes is running.
    pub fn is_empty(&mut self) -> Result<bool> {
        Ok(self.family.members().is_empty())
    }

    /// Ends them all.
    pub fn kill(&mut self) -> Result<()> {
        self.family.kill();
        self.root.wait().map(drop)
    }
}
