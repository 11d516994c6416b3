//! Using pipes without blocking.

use std::io::{PipeReader, PipeWriter, Result};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

/// Waits up to `timeout` until reading one of the pipes would not block, and tells if it is so.
pub(crate) fn wait_readable(pipes: &[&PipeReader], timeout: Duration) -> Result<bool> {
    let mut pipes: Vec<_> = pipes.iter().map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
    match poll(&mut pipes, Timespec::try_from(timeout).ok().as_ref()) {
        Err(Errno::INTR) => Ok(false),
        ready => Ok(ready? > 0),
    }
}

/// From now on, writing to the pipe fails if it is full.
pub(crate) fn set_nonblocking(pipe: &PipeWriter) -> Result<()> {
    Ok(rustix::io::ioctl_fionbio(pipe, true)?)
}
