//! Command lines, and a process with all that it starts.

use std::io::Result;
use std::path::Path;
use std::process::{Command, ExitStatus};

use process_wrap::std::{ChildWrapper, CommandWrap, CreationFlags, JobObject, KillOnDrop};
use windows_sys::Win32::System::Threading::CREATE_NEW_PROCESS_GROUP;

use crate::platform::Mark;

pub(crate) const PYTHON: &str = "python";

/// As in the arguments of any Windows program, only `"` quotes, and the `\` of a path stays.
pub(crate) fn split_command(command: &str) -> Option<Vec<String>> {
    Some(winsplit::split(command))
}

pub(crate) fn join_command(words: &[&str]) -> Option<String> {
    Some(words.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" "))
}

fn quoted(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || r"\/:._-".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.to_owned();
    }
    // Backslashes are doubled only where a quote follows them.
    let escaped = |part: &str| format!("{part}{}", &part[part.trim_end_matches('\\').len()..]);
    format!("\"{}\"", word.split('"').map(escaped).collect::<Vec<_>>().join("\\\""))
}

/// A process that crashed has the status of its exception, such as 0xC0000005.
pub(crate) fn exit_code(status: ExitStatus) -> Option<i32> {
    status.code().filter(|code| code.cast_unsigned() >> 28 != 0xC)
}

/// A job object, whose processes the system ends when our handle of it closes.
pub(crate) struct ProcessTree(Box<dyn ChildWrapper>);

impl ProcessTree {
    pub fn start(mut command: Command, mark: &Mark, _scratch: &Path) -> Result<Self> {
        command.env(mark.name, &mark.value);
        // In a group of its own it does not get our Ctrl-C, which would look like a crash.
        let flags = CreationFlags(CREATE_NEW_PROCESS_GROUP);
        CommandWrap::from(command).wrap(flags).wrap(KillOnDrop).wrap(JobObject).spawn().map(Self)
    }

    /// Nothing outlives us that could remove it.
    pub fn watch_folder(&mut self, _scratch: &Path) {}

    pub fn try_wait(&mut self) -> Result<Option<ExitStatus>> {
        self.0.inner_mut().try_wait()
    }

    pub fn seems_empty(&mut self) -> Result<bool> {
        self.is_empty()
    }

    pub fn is_empty(&mut self) -> Result<bool> {
        Ok(self.0.try_wait()?.is_some())
    }

    pub fn kill(&mut self) -> Result<()> {
        self.0.kill()
    }
}
