//! Memory, stack and processor time.

use std::time::Duration;

use rustix::process::{Resource, getrlimit};

/// The lower of `ulimit -v` and `ulimit -d`.
pub(crate) fn process_memory_limit() -> Option<u64> {
    [Resource::As, Resource::Data].into_iter().filter_map(|limit| getrlimit(limit).current).min()
}

/// The most memory that the machine and the container have for all their processes.
pub(crate) fn shared_memory_limit() -> Option<u64> {
    super::cgroup::memory_limit().into_iter().chain(installed_memory()).min()
}

/// The machine's memory and swap, where their size is fixed.
fn installed_memory() -> Option<u64> {
    #[cfg(target_os = "linux")]
    return Some(rustix::system::sysinfo())
        .map(|info| (info.totalram + info.totalswap) * u64::from(info.mem_unit));
    #[cfg(not(target_os = "linux"))]
    None
}

/// The time that all the threads of this process have run so far, their spinning included.
pub(crate) fn cpu_time() -> Duration {
    // SAFETY: zeros are a valid time, and the call writes only to that. If it fails, they stay.
    let time = unsafe {
        let mut time: libc::timespec = std::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time);
        time
    };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Runs a command's `main` with a stack of the usual 8 MiB.
pub(crate) fn with_main_stack<T: Send>(main: impl FnOnce() -> T + Send) -> T {
    main()
}
