//! All that Linux, macOS and Windows do differently. `unix` and `windows` have the same items, which
//! are documented in `unix`, and elsewhere only the `cpu` executor's hints to Linux depend on it.
#![allow(unsafe_code, reason = "system calls that the standard library lacks")]

#[cfg(target_endian = "big")]
compile_error!("tosa-oracle needs a little-endian host");

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

#[cfg(unix)]
pub(crate) use self::unix::*;
#[cfg(windows)]
pub(crate) use self::windows::*;

/// A variable in the environment of a [`ProcessTree`], whose value no other process has.
pub(crate) struct Mark {
    pub name: &'static str,
    pub value: String,
}

/// Ctrl-C, pressed again a second or more after the first time. Sooner than that it is the same
/// request: `timeout` sends its signal twice.
struct SecondPress {
    start: Instant,
    /// In milliseconds since `start`.
    first_press: AtomicU64,
}

impl SecondPress {
    fn new() -> Self {
        Self { start: Instant::now(), first_press: AtomicU64::new(u64::MAX) }
    }

    /// To be called for each press.
    fn is_now(&self) -> bool {
        let milliseconds = self.start.elapsed().as_millis() as u64;
        milliseconds.saturating_sub(self.first_press.fetch_min(milliseconds, Relaxed)) >= 1000
    }
}
