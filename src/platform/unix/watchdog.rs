//! Ending a back end when we are killed, and cannot do it ourselves.
//!
//! Linux can signal a child when its parent dies, but not that child's own children, and a back end
//! is usually a script that starts a simulator. So a shell waits beside each run, on a pipe that
//! closes when we die.

use std::fmt::Display;
use std::io::{ErrorKind, Result, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

/// `$1` is the variable that marks the back end's processes, and `$2/$3` its scratch folder. The first
/// line on the pipe is its process group, and each later one names a new scratch folder in `$2`. The
/// search is repeated for a process that was just starting.
const SCRIPT: &str = r#"
read -r group
folder=$3
while read -r next; do folder=$next; done
[ "$group" ] && kill -s KILL -- "-$group"
for pause in 0.1 0; do
    for file in $(grep -lszxF -- "$1" /proc/[0-9]*/environ); do
        process=${file#/proc/}
        kill -s KILL "${process%/*}"
    done
    sleep $pause
done
[ "$folder" ] && rm -rf -- "$2/$folder"
"#;

/// Dropping this ends the shell before it has done anything. There is none on a system without one.
pub(super) struct Watchdog(Option<Child>);

impl Watchdog {
    pub fn start(mark: &str, scratch: &Path) -> Result<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", SCRIPT, "tosa-oracle-watchdog", mark]);
        shell.args(scratch.parent()).args(scratch.file_name());
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        // In a group of its own, it outlives a signal to ours.
        match shell.process_group(0).spawn() {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self(None)),
            started => Ok(Self(Some(started?))),
        }
    }

    pub fn watch_group(&mut self, leader: u32) {
        self.tell(leader);
    }

    /// `scratch` lies beside the first scratch folder, and has a name of our making.
    pub fn watch_folder(&mut self, scratch: &Path) {
        self.tell(scratch.file_name().unwrap_or_default().display());
    }

    fn tell(&mut self, line: impl Display) {
        if let Some(pipe) = self.0.as_mut().and_then(|shell| shell.stdin.as_mut()) {
            // This fails only if someone has killed the shell.
            let _ = pipe.write_all(format!("{line}\n").as_bytes());
        }
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        if let Some(shell) = &mut self.0 {
            let _ = shell.kill().and_then(|()| shell.wait());
        }
    }
}
