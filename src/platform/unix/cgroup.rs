//! The memory limit of a container on Linux.

use std::fs;
use std::path::Path;

/// The memory limit of this process's control group, if it has one.
pub(super) fn memory_limit() -> Option<u64> {
    cgroup_limit(Path::new("/sys/fs/cgroup"), &fs::read_to_string("/proc/self/cgroup").ok()?)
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
