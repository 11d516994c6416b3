//! What the machine, the container and the process's limits leave to us.

use std::fs;
use std::path::Path;
use std::sync::OnceLock;

use rustix::process::{Resource, getrlimit};

/// The address space of a thread: its stack, and the arena that glibc's allocator reserves for it.
const THREAD_BYTES: u64 = (2 + 64) << 20;

/// The most bytes that this process can have, if that is known.
pub(super) fn memory() -> Option<u64> {
    static SHARED: OnceLock<Option<u64>> = OnceLock::new();
    let shared = SHARED.get_or_init(|| {
        let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        cgroup_limit(Path::new("/sys/fs/cgroup"), &groups).into_iter().chain(installed()).min()
    });
    shared.iter().copied().chain(process_limit()).min()
}

/// The lower of `ulimit -v` and `ulimit -d`.
fn process_limit() -> Option<u64> {
    [Resource::As, Resource::Data].into_iter().filter_map(|limit| getrlimit(limit).current).min()
}

/// The machine's memory and swap.
fn installed() -> Option<u64> {
    #[cfg(target_os = "linux")]
    return Some(rustix::system::sysinfo())
        .map(|info| (info.totalram + info.totalswap) * u64::from(info.mem_unit));
    #[cfg(not(target_os = "linux"))]
    None
}

/// The lowest memory limit of a process's control group and its parents, in version 1 or 2.
/// `membership` is the text of `/proc/self/cgroup`, and `root` is where the groups are mounted.
fn cgroup_limit(root: &Path, membership: &str) -> Option<u64> {
    let of_line = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (mount, file) = match controllers {
            "" => (root.to_owned(), "memory.max"),
            _ if controllers.split(',').any(|name| name == "memory") => {
                (root.join("memory"), "memory.limit_in_bytes")
            }
            _ => return None,
        };
        // In a container the group's folder may be missing, and the mount is then the group itself.
        let groups = Path::new(group.trim_start_matches('/')).ancestors();
        let texts =
            groups.filter_map(|group| fs::read_to_string(mount.join(group).join(file)).ok());
        // A group without a limit says "max".
        texts.filter_map(|text| text.trim().parse::<u64>().ok()).min()
    };
    membership.lines().filter_map(of_line).min()
}

/// `wanted` threads, or as many as fit in a quarter of a limited address space.
pub(crate) fn affordable_threads(wanted: usize) -> usize {
    process_limit().map_or(wanted, |limit| wanted.min(1 + (limit / 4 / THREAD_BYTES) as usize))
}

/// How many cores this process may use.
pub(crate) fn cores() -> usize {
    affordable_threads(std::thread::available_parallelism().map_or(1, usize::from))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_limit_of_a_group_and_its_parents_counts() {
        let root = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("pods/memory.max", "3000\n"),
            ("pods/ours/memory.max", "max\n"),
            ("pods/small/memory.max", "1000\n"),
            ("memory/memory.limit_in_bytes", "5000\n"),
        ] {
            let path = root.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        for (membership, limit) in [
            ("0::/pods/ours\n", Some(3000)),
            ("0::/pods/small\n", Some(1000)),
            ("0::/\n", None),
            ("5:cpu:/pods/small\n4:blkio,memory:/docker/unseen\n0::/\n", Some(5000)),
            ("", None),
        ] {
            assert_eq!(cgroup_limit(root.path(), membership), limit, "{membership}");
        }
    }
}
