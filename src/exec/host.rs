//! What the machine, the container and the process's limits leave to us.

use std::sync::OnceLock;

use crate::platform::{process_memory_limit, shared_memory_limit};

/// The address space of a thread: its stack, and the arena that glibc's allocator reserves for it.
const THREAD_BYTES: u64 = (2 + 64) << 20;

/// The most bytes that this process can have, if that is known.
pub(super) fn memory() -> Option<u64> {
    static SHARED: OnceLock<Option<u64>> = OnceLock::new();
    let shared = SHARED.get_or_init(shared_memory_limit);
    shared.iter().copied().chain(process_memory_limit()).min()
}

/// `wanted` threads, or as many as fit in a quarter of a limited address space.
pub(crate) fn affordable_threads(wanted: usize) -> usize {
    process_memory_limit()
        .map_or(wanted, |limit| wanted.min(1 + (limit / 4 / THREAD_BYTES) as usize))
}

/// How many cores this process may use.
pub(crate) fn cores() -> usize {
    affordable_threads(std::thread::available_parallelism().map_or(1, usize::from))
}
