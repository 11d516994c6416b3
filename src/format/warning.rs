//! Warnings about files that can be read, but may not say what their writer meant.

use std::collections::BTreeSet;
use std::io::Write;
use std::sync::{Mutex, OnceLock, PoisonError};

static HANDLER: OnceLock<fn(String)> = OnceLock::new();

/// From now on, warnings go to `handler`, on the thread that read the file, and are not printed.
/// Only the first call counts.
pub fn handle_warnings(handler: fn(String)) {
    HANDLER.get_or_init(|| handler);
}

/// Prints a warning on standard error, unless this process has printed it before: a job may read
/// one file several times.
pub(crate) fn warn(message: String) {
    static PRINTED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if let Some(handler) = HANDLER.get() {
        return handler(message);
    }
    if PRINTED.lock().unwrap_or_else(PoisonError::into_inner).insert(message.clone()) {
        let _ = writeln!(std::io::stderr(), "warning: {message}");
    }
}
