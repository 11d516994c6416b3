//! How a call ends: its status and its message.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Once;

use oracle::{Error, FaultKind, Result, jobs};

use crate::float_mode::DefaultFloatMode;
use crate::pointers::c_string;

/// TOSA_ORACLE_OK, or why there is no result. Later releases may add reasons.
pub type Status = i32;

/// Status: the call did its job.
pub const TOSA_ORACLE_OK: Status = 0;
/// Status: a REQUIRE or a LEVEL_CHECK fails, so the specification allows any output.
pub const TOSA_ORACLE_UNPREDICTABLE: Status = 1;
/// Status: an ERROR_IF holds, so an implementation must refuse the graph.
pub const TOSA_ORACLE_ILLEGAL: Status = 2;
/// Status: a pointer is null, or a tensor, name or option does not fit.
pub const TOSA_ORACLE_BAD_ARGUMENT: Status = 3;
/// Status: a graph or a file is damaged, or in no format that we read.
pub const TOSA_ORACLE_BAD_FORMAT: Status = 4;
/// Status: a file could not be read or written.
pub const TOSA_ORACLE_IO_ERROR: Status = 5;
/// Status: the job needs more memory or iterations than it may have.
pub const TOSA_ORACLE_LIMIT: Status = 6;
/// Status: the graph needs something that is not available, such as a custom operator.
pub const TOSA_ORACLE_UNSUPPORTED: Status = 7;
/// Status: a device or a custom operator failed.
pub const TOSA_ORACLE_EXECUTOR_FAILED: Status = 8;
/// Status: a bug in the library.
pub const TOSA_ORACLE_INTERNAL_ERROR: Status = 9;

// These may be gone already when the destructor of a C++ static calls us. So `try_with` is used.
thread_local! {
    static MESSAGE: RefCell<Option<CString>> = const { RefCell::new(None) };
    /// The lines that the call under way has to say, if it succeeds.
    static NOTES: Cell<Vec<String>> = const { Cell::new(Vec::new()) };
}

/// What this thread's last call that returned a status had to say: why it failed, the account of a
/// verdict, or warnings. It is often empty but never null, and is valid until the next such call.
#[unsafe(no_mangle)]
pub extern "C" fn tosa_oracle_message() -> *const c_char {
    let kept = MESSAGE.try_with(|message| message.borrow().as_ref().map(|text| text.as_ptr()));
    kept.ok().flatten().unwrap_or(c"".as_ptr())
}

fn replace_notes(notes: Vec<String>) -> Vec<String> {
    NOTES.try_with(|kept| kept.replace(notes)).unwrap_or_default()
}

/// Adds a line to the message of the call under way.
pub(crate) fn note(line: String) {
    let mut notes = replace_notes(Vec::new());
    notes.push(line);
    replace_notes(notes);
}

pub(crate) fn warn(warning: String) {
    note(format!("warning: {warning}"));
}

/// Does the work of a call, so that nothing unwinds or prints, and leaves its message.
pub(crate) fn guard(work: impl FnOnce() -> Result<()>) -> Status {
    static SILENCE: Once = Once::new();
    let _mode = DefaultFloatMode::enter();
    SILENCE.call_once(|| {
        std::panic::set_hook(Box::new(|_| {}));
        jobs::handle_warnings(warn);
    });
    // A custom operator may call us in the middle of another call.
    let outer_notes = replace_notes(Vec::new());
    let ended = catch_unwind(AssertUnwindSafe(|| jobs::catch_out_of_memory(work)));
    let notes = replace_notes(outer_notes);
    let (status, text) = match ended {
        Ok(Ok(())) => (TOSA_ORACLE_OK, notes.join("\n")),
        Ok(Err(error)) => (status_of(&error), error.to_string()),
        Err(panic) => (TOSA_ORACLE_INTERNAL_ERROR, describe_panic(&*panic)),
    };
    let _ = MESSAGE.try_with(|kept| kept.replace((!text.is_empty()).then(|| c_string(&text))));
    status
}

/// Frees what [`Box::into_raw`] gave, or nothing for null. The last call's message stays.
pub(crate) unsafe fn free<T>(handle: *mut T) {
    if !handle.is_null() {
        // SAFETY: the caller gives up a handle that we made.
        let owned = unsafe { Box::from_raw(handle) };
        let _ = catch_unwind(AssertUnwindSafe(|| drop(owned)));
    }
}

fn status_of(error: &Error) -> Status {
    match error {
        Error::Fault(fault) if fault.kind == FaultKind::Unpredictable => TOSA_ORACLE_UNPREDICTABLE,
        Error::Fault(_) => TOSA_ORACLE_ILLEGAL,
        Error::Input(_) => TOSA_ORACLE_BAD_ARGUMENT,
        Error::Format(_) => TOSA_ORACLE_BAD_FORMAT,
        Error::Io { .. } => TOSA_ORACLE_IO_ERROR,
        Error::Limit(_) => TOSA_ORACLE_LIMIT,
        Error::Unsupported(_) => TOSA_ORACLE_UNSUPPORTED,
        _ => TOSA_ORACLE_EXECUTOR_FAILED,
    }
}

fn describe_panic(panic: &(dyn Any + Send)) -> String {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    let text = formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
    format!("a bug in tosa-oracle {}: {text}", env!("CARGO_PKG_VERSION"))
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;

    use super::*;

    /// The test starts itself again, to see what that process prints.
    #[test]
    fn a_panic_is_a_status_and_a_message_and_prints_nothing() {
        const IS_CHILD: &str = "TOSA_ORACLE_TEST_CHILD";
        if std::env::var_os(IS_CHILD).is_some() {
            let status = guard(|| panic!("row {} is missing", 7));
            // SAFETY: the message is a C string until the next call.
            let message = unsafe { CStr::from_ptr(tosa_oracle_message()) }.to_owned();
            println!("{status} {message:?}, then {}", guard(|| Ok(())));
            return;
        }
        let mut child = std::process::Command::new(std::env::current_exe().unwrap());
        let child = child.args(["a_panic_is", "--nocapture"]).env(IS_CHILD, "1").output().unwrap();
        let printed = String::from_utf8(child.stdout).unwrap();
        assert!(printed.contains("9 \"a bug in tosa-oracle"), "{printed}");
        assert!(printed.contains("row 7 is missing\", then 0"), "{printed}");
        assert_eq!(String::from_utf8(child.stderr).unwrap(), "");
    }
}
