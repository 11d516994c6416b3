//! Warnings about files that can be read, but may not say what their writer meant.

use std::collections::BTreeSet;
use std::io::Write;
use std::sync::{Mutex, PoisonError};

/// Prints a warning on standard error, unless this process has printed it before: a job may read
/// one file several times.
pub(crate) fn warn(message: String) {
    static PRINTED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if PRINTED.lock().unwrap_or_else(PoisonError::into_inner).insert(message.clone()) {
        let _ = writeln!(std::io::stderr(), "warning: {message}");
    }
}
