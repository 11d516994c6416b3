//! Ending a run early, between its steps or in the middle of a long one.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, ThreadId};

use super::Options;
use crate::error::{Error, Result};

/// Tells whether a run is to end now.
pub(super) type StopTest<'a> = &'a (dyn Fn() -> bool + Sync);

/// The two ways in which a caller can end one run.
pub(super) struct Interrupt<'a> {
    options: &'a Options,
    should_stop: StopTest<'a>,
    /// The only thread on which kernels may call `should_stop`.
    caller: ThreadId,
    /// Stays set, since `should_stop` need not say so twice.
    was_noticed: AtomicBool,
}

impl<'a> Interrupt<'a> {
    pub fn new(options: &'a Options, should_stop: StopTest<'a>) -> Self {
        Self { options, should_stop, caller: thread::current().id(), was_noticed: false.into() }
    }

    /// For the thread that drives the run.
    pub fn check(&self) -> Result<()> {
        if self.poll_with(self.should_stop) { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// For a kernel, on any thread: whether to give up. What it then gives is not used.
    pub fn poll(&self) -> bool {
        self.poll_with(&|| thread::current().id() == self.caller && (self.should_stop)())
    }

    /// Whether a kernel may have given up.
    pub fn was_noticed(&self) -> bool {
        self.was_noticed.load(Relaxed)
    }

    fn poll_with(&self, should_stop: StopTest) -> bool {
        if !self.was_noticed() && (self.options.check_interrupt().is_err() || should_stop()) {
            self.was_noticed.store(true, Relaxed);
        }
        self.was_noticed()
    }
}
