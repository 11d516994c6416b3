//! Using pipes without blocking.

use std::io::{Error, PipeReader, PipeWriter, Result};
use std::os::windows::io::AsRawHandle;
use std::ptr::{null, null_mut};
use std::time::{Duration, Instant};

use windows_sys::Win32::System::Pipes::{PIPE_NOWAIT, PeekNamedPipe, SetNamedPipeHandleState};

/// An anonymous pipe cannot be waited for, so it is asked again and again.
pub(crate) fn wait_readable(pipes: &[&PipeReader], timeout: Duration) -> Result<bool> {
    let start = Instant::now();
    while !pipes.iter().any(|pipe| is_readable(pipe)) {
        if start.elapsed() >= timeout {
            return Ok(false);
        }
        std::thread::sleep(Duration::from_micros(500));
    }
    Ok(true)
}

fn is_readable(pipe: &PipeReader) -> bool {
    let (handle, mut waiting) = (pipe.as_raw_handle(), 0);
    // SAFETY: the handle is open, and the call writes only through the pointer that is not null.
    let is_open =
        unsafe { PeekNamedPipe(handle, null_mut(), 0, null_mut(), &mut waiting, null_mut()) } != 0;
    // Reading a closed pipe tells at once that it has ended.
    !is_open || waiting > 0
}

pub(crate) fn set_nonblocking(pipe: &PipeWriter) -> Result<()> {
    // SAFETY: the handle is open, and the call only reads the mode.
    match unsafe { SetNamedPipeHandleState(pipe.as_raw_handle(), &PIPE_NOWAIT, null(), null()) } {
        0 => Err(Error::last_os_error()),
        _ => Ok(()),
    }
}
