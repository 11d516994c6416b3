//! The signals that ask a process to stop.

use std::io::Result;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

use crate::platform::SecondPress;

/// From now on, SIGINT, SIGTERM and SIGHUP set the flag that this gives, and do not end the process.
/// A [`SecondPress`] of Ctrl-C does end it, with `exit_code`.
pub(crate) fn catch_interrupts(exit_code: u8) -> Result<Arc<AtomicBool>> {
    let (flag, second_press) = (Arc::<AtomicBool>::default(), SecondPress::new());
    let on_press = move || {
        if second_press.is_now() {
            signal_hook::low_level::exit(exit_code.into());
        }
    };
    // SAFETY: the handler reads the clock, updates an atomic and calls `_exit`. All three are
    // async-signal-safe.
    unsafe { signal_hook::low_level::register(SIGINT, on_press) }?;
    // SAFETY: all zeros are a valid `sigaction`, and with a null action the call only reads.
    let is_under_nohup = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(SIGHUP, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    };
    for signal in [SIGINT, SIGTERM].into_iter().chain((!is_under_nohup).then_some(SIGHUP)) {
        signal_hook::flag::register(signal, Arc::clone(&flag))?;
    }
    // With a handler, going past `ulimit -f` is an error of the write, as a full disk is.
    signal_hook::flag::register(SIGXFSZ, Arc::default())?;
    Ok(flag)
}
