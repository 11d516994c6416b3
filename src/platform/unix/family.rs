//! Finding and ending all that a process has started.

use rustix::process::{Pid, Signal, kill_process, kill_process_group, test_kill_process_group};

/// A process that leads its own group, and its descendants. Those that leave the group are known,
/// where there is a `/proc`, by a variable in their environment.
pub(super) struct Family {
    leader: Option<Pid>,
    mark: Vec<u8>,
}

impl Family {
    /// `mark` is the variable as `/proc` shows it.
    pub fn new(leader: u32, mark: String) -> Self {
        Self { leader: Pid::from_raw(leader as i32), mark: mark.into() }
    }

    /// A quick test, which also counts processes that have ended but have not been waited for.
    pub fn has_group_members(&self) -> bool {
        self.leader.is_some_and(|leader| test_kill_process_group(leader).is_ok())
    }

    /// The members that are running.
    pub fn members(&self) -> Vec<Pid> {
        let Ok(processes) = std::fs::read_dir("/proc") else {
            return self.leader.filter(|_| self.has_group_members()).into_iter().collect();
        };
        let member = |entry: std::fs::DirEntry| {
            let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
            // After the command's name in brackets come the state, the parent and the group.
            let stat = std::fs::read_to_string(entry.path().join("stat")).ok()?;
            let fields: Vec<&str> = stat.rsplit_once(')')?.1.split_whitespace().take(3).collect();
            let [state, _, group] = fields[..] else { return None };
            let is_marked = || {
                let environment = std::fs::read(entry.path().join("environ")).unwrap_or_default();
                environment.split(|&byte| byte == 0).any(|variable| variable == self.mark)
            };
            (state != "Z" && (Pid::from_raw(group.parse().ok()?) == self.leader || is_marked()))
                .then_some(pid)
        };
        processes.flatten().filter_map(member).collect()
    }

    /// Ends every member. A failure means that the process has just ended by itself.
    pub fn kill(&self) {
        if let Some(leader) = self.leader {
            let _ = kill_process_group(leader, Signal::KILL);
        }
        for member in self.members() {
            let _ = kill_process(member, Signal::KILL);
        }
    }
}
