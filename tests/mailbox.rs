//! The thread pool's hand-over under loom, which reorders its atomic operations.
#![allow(unsafe_code, reason = "the code under test, and loom's checked cells")]

#[path = "../src/exec/cpu/threads/mailbox.rs"]
mod mailbox;

use std::ops::Deref;
use std::sync::Mutex;

use loom::cell::UnsafeCell;
use loom::sync::Arc;
use loom::sync::atomic::{AtomicBool, AtomicPtr, Ordering::SeqCst};
use loom::thread;
use mailbox::{Job, Mailbox, Share};

/// Loom lets a `SeqCst` load read an atomic's initial value after a `SeqCst` store, which no machine
/// does. It keeps the order among stores, so here the initial value is stored too.
pub struct AtomicUsize(loom::sync::atomic::AtomicUsize);

impl AtomicUsize {
    fn new(value: usize) -> Self {
        let atomic = loom::sync::atomic::AtomicUsize::new(value);
        atomic.store(value, SeqCst);
        Self(atomic)
    }
}

impl Default for AtomicUsize {
    fn default() -> Self {
        Self::new(0)
    }
}

impl Deref for AtomicUsize {
    type Target = loom::sync::atomic::AtomicUsize;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

/// The pool's own spins for a while first, which adds no order that this lacks.
fn wait(is_done: impl Fn() -> bool, rest: fn()) {
    while !is_done() {
        rest();
    }
}

/// A count for each task. Loom fails the test if two threads reach one without synchronising.
struct Counts([UnsafeCell<u8>; 2]);

// SAFETY: loom checks each access.
unsafe impl Sync for Counts {}

impl Counts {
    fn add(&self, task: usize) -> u8 {
        // SAFETY: as above.
        self.0[task].with_mut(|count| unsafe {
            *count += 1;
            *count
        })
    }
}

/// Runs `jobs` jobs of two tasks on a caller and one worker.
fn run_jobs(jobs: usize) {
    let mailbox = Arc::new(Mailbox::default());
    let served = Arc::clone(&mailbox);
    let worker = thread::spawn(move || served.serve(1));
    for _ in 0..jobs {
        let counts = Counts([0, 0].map(UnsafeCell::new));
        let task = |task| assert_eq!(counts.add(task), 1, "a task was done twice");
        let shares = (0..2).map(|task| Share { next: AtomicUsize::new(task), end: task + 1 });
        let mut job = Job { shares: shares.collect(), task: &task, panic: Mutex::default() };
        mailbox.run(&job, || worker.thread().unpark());

        assert!(job.panic.lock().unwrap().is_none());
        assert_eq!([counts.add(0), counts.add(1)], [2, 2], "a task was left out");
        // This stands for freeing the job: it fails if a worker may still be looking at it.
        job.shares.iter_mut().for_each(|share| share.next.0.with_mut(|next| *next = 0));
    }
    mailbox.close();
    worker.thread().unpark();
    // Loom reports a deadlock if the worker has missed its wake-up.
    worker.join().unwrap();
}

/// Tries every order in which the threads interrupt each other at most `preemptions` times.
fn check(jobs: usize, preemptions: usize) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(preemptions);
    model.check(move || run_jobs(jobs));
}

#[test]
fn each_task_is_done_once_and_no_worker_outlasts_its_job() {
    check(1, 4);
}

#[test]
fn a_late_worker_does_not_disturb_the_next_job() {
    check(2, 2);
}
