//! Handing a job to the workers. `tests/mailbox.rs` compiles this file with loom's atomics.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::{AtomicBool, AtomicPtr, AtomicUsize, thread, wait};

/// Where workers find the job.
#[derive(Default)]
pub struct Mailbox {
    job: AtomicPtr<Job<'static>>,
    /// Counts the jobs posted.
    epoch: AtomicUsize,
    /// The workers that may be looking at the job.
    busy: AtomicUsize,
    is_closed: AtomicBool,
}

pub struct Job<'a> {
    pub shares: Vec<Share>,
    pub task: &'a (dyn Fn(usize) + Sync),
    /// What a worker panicked with. It is the job's own, so that no other caller can take it.
    pub panic: Mutex<Option<Box<dyn Any + Send>>>,
}

/// The tasks that one thread starts with. They are neighbours, so their data stays in its cache
/// from step to step.
#[repr(align(128))]
pub struct Share {
    pub next: AtomicUsize,
    pub end: usize,
}

impl Job<'_> {
    /// Does the share of `thread`, then what is left of the others.
    fn work(&self, thread: usize) {
        let (before, after) = self.shares.split_at(thread);
        for share in after.iter().chain(before) {
            while share.next.load(Relaxed) < share.end {
                let task = share.next.fetch_add(1, Relaxed);
                if task < share.end {
                    (self.task)(task);
                }
            }
        }
    }
}

impl Mailbox {
    /// Posts `job`, calls `wake`, and works until all is done. Only one caller may be here at a time.
    pub fn run(&self, job: &Job, wake: impl FnOnce()) {
        let _posted = Posted(self);
        self.job.store((&raw const *job).cast_mut().cast(), SeqCst);
        self.epoch.fetch_add(1, SeqCst);
        wake();
        job.work(0);
    }

    /// Ends [`serve`](Self::serve), once its thread is unparked.
    pub fn close(&self) {
        self.is_closed.store(true, SeqCst);
    }

    pub fn serve(&self, thread: usize) {
        let mut seen = 0;
        while !self.is_closed.load(SeqCst) {
            seen = self.epoch.load(SeqCst).max(seen);
            self.busy.fetch_add(1, SeqCst);
            // SAFETY: a job outlives its `Posted`, which clears the pointer and then waits until
            // no worker is busy. A worker that became busy later reads null, or the next job.
            let job = unsafe { self.job.load(SeqCst).as_ref() };
            if let Some(job) = job.filter(|job| thread < job.shares.len())
                && let Err(panic) = catch_unwind(AssertUnwindSafe(|| job.work(thread)))
            {
                *job.panic.lock().expect("nothing panics with this lock") = Some(panic);
            }
            self.busy.fetch_sub(1, SeqCst);
            wait(|| self.epoch.load(SeqCst) != seen || self.is_closed.load(SeqCst), thread::park);
        }
    }
}

/// Takes the job out of the mailbox when dropped, even by a panic.
struct Posted<'a>(&'a Mailbox);

impl Drop for Posted<'_> {
    fn drop(&mut self) {
        self.0.job.store(null_mut(), SeqCst);
        wait(|| self.0.busy.load(SeqCst) == 0, thread::yield_now);
    }
}
