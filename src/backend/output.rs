//! Reading what a process prints, without ever blocking for long.

use std::io::{PipeReader, Read, Result};
use std::time::Duration;

use crate::platform::wait_readable;

/// How much of the end of a log is kept: enough for the top of a long stack trace.
pub(super) const KEPT_LOG: usize = 64 << 10;

/// One of a process's pipes.
pub(super) struct Output {
    reader: PipeReader,
    /// The most bytes that `tail` keeps.
    kept: usize,
    pub tail: Vec<u8>,
    /// The number of bytes since the last [`take`](Self::take).
    pub total: u64,
    pub is_closed: bool,
}

impl Output {
    pub fn new(reader: PipeReader, kept: usize) -> Self {
        Self { reader, kept, tail: Vec::new(), total: 0, is_closed: false }
    }

    /// Reads what has arrived, after waiting up to `timeout` for some. Tells whether there was any.
    pub fn read(&mut self, timeout: Duration) -> Result<bool> {
        if self.is_closed || !wait(&[self], timeout)? {
            return Ok(false);
        }
        let mut chunk = [0; 1 << 16];
        let count = self.reader.read(&mut chunk)?;
        self.is_closed = count == 0;
        self.total += count as u64;
        self.tail.extend(&chunk[..count]);
        self.tail.drain(..self.tail.len().saturating_sub(self.kept));
        Ok(count > 0)
    }

    /// The end of what has been read, which is then forgotten.
    pub fn take(&mut self) -> String {
        self.total = 0;
        String::from_utf8_lossy(&std::mem::take(&mut self.tail)).into_owned()
    }
}

/// Waits up to `timeout` until reading one of the open pipes would not block, and tells if it is so.
pub(super) fn wait(outputs: &[&Output], timeout: Duration) -> Result<bool> {
    let open = outputs.iter().filter(|output| !output.is_closed);
    wait_readable(&open.map(|output| &output.reader).collect::<Vec<_>>(), timeout)
}
