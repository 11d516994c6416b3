//! A pool of threads for jobs that last microseconds.
//!
//! A network is hundreds of short steps, so waking a thread for each would cost more than it
//! gains. Workers spin for a moment before they sleep, and the caller works too and never waits
//! for one that has not started, so that a busy machine is no worse than a single thread.

mod mailbox;

use std::panic::resume_unwind;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, TryLockError};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use self::mailbox::{Job, Mailbox, Share};
use super::memory::Disjoint;
use crate::exec::host::{affordable_threads, cores};
use crate::exec::interrupt::Interrupt;
use crate::exec::session::lock;

/// How long a thread with nothing to do keeps its core.
const SPIN: Duration = Duration::from_micros(300);
/// The least work, in vector instructions, that is worth handing to a thread.
const WORK_PER_THREAD: usize = 6000;
/// Less work than this, a few hundredths of a second, is done without looking for an interrupt.
const LONG_WORK: usize = 1 << 26;

pub(super) struct Threads {
    /// Asking for the number of cores reads several files, so it waits until it is needed.
    count: OnceLock<usize>,
    mailbox: Arc<Mailbox>,
    /// Started when first needed, and locked while a job is posted.
    workers: Mutex<Vec<Thread>>,
}

/// Spins until `is_done`, calling `rest` between tries once that has taken too long.
fn wait(is_done: impl Fn() -> bool, rest: fn()) {
    let start = Instant::now();
    while !is_done() {
        if start.elapsed() < SPIN { std::hint::spin_loop() } else { rest() }
    }
}

/// Linux often leaves a new thread waiting behind its parent for milliseconds, while other cores of
/// a virtual machine sleep. Afterwards the thread may again run wherever it could before.
#[cfg(target_os = "linux")]
fn move_to_another_core(worker: &thread::JoinHandle<()>) {
    use std::os::unix::thread::JoinHandleExt;

    let (thread, size) = (worker.as_pthread_t() as libc::pthread_t, size_of::<libc::cpu_set_t>());
    // SAFETY: zeros are an empty set, the sets have that size, and the handle keeps the thread's
    // identifier valid. A call that fails changes nothing.
    unsafe {
        let (mut allowed, here) = (std::mem::zeroed(), libc::sched_getcpu());
        if (0..libc::CPU_SETSIZE).contains(&here)
            && libc::sched_getaffinity(0, size, &mut allowed) == 0
        {
            let mut others = allowed;
            libc::CPU_CLR(here as usize, &mut others);
            libc::pthread_setaffinity_np(thread, size, &others);
            libc::pthread_setaffinity_np(thread, size, &allowed);
        }
    }
}

impl Threads {
    /// A pool of `count` threads, the caller's included, or with 0 one for each core.
    pub fn new(count: usize) -> Self {
        let count = if count == 0 { OnceLock::new() } else { affordable_threads(count).into() };
        Self { count, mailbox: Arc::default(), workers: Mutex::default() }
    }

    pub fn count(&self) -> usize {
        *self.count.get_or_init(cores)
    }

    /// Calls `task` once with each number below `tasks`. All together take about `work` vector
    /// instructions. If another job has the pool, the caller does them alone.
    pub fn for_each(&self, tasks: usize, work: usize, task: &(dyn Fn(usize) + Sync)) {
        let threads = self.count().min(tasks).min(work / WORK_PER_THREAD);
        let Some(mut workers) = (threads > 1).then(|| self.idle_workers()).flatten() else {
            return (0..tasks).for_each(task);
        };
        let share =
            |i: usize| Share { next: (tasks * i / threads).into(), end: tasks * (i + 1) / threads };
        let job = Job { shares: (0..threads).map(share).collect(), task, panic: Mutex::default() };
        self.mailbox.run(&job, || self.wake(&mut workers, threads));
        drop(workers);
        if let Some(panic) = lock(&job.panic).take() {
            resume_unwind(panic);
        }
    }

    /// Wakes or starts workers, until there are `threads` with the caller.
    fn wake(&self, workers: &mut Vec<Thread>, threads: usize) {
        workers.iter().take(threads - 1).for_each(Thread::unpark);
        for thread in workers.len() + 1..threads {
            let mailbox = Arc::clone(&self.mailbox);
            // The share of a thread that the system refuses is done by the others.
            let Ok(worker) = thread::Builder::new().spawn(move || mailbox.serve(thread)) else {
                break;
            };
            #[cfg(target_os = "linux")]
            move_to_another_core(&worker);
            workers.push(worker.thread().clone());
        }
    }

    /// [`for_each`](Self::for_each), which leaves out the rest of a long job after an interrupt.
    pub fn for_each_until(
        &self,
        interrupt: &Interrupt,
        tasks: usize,
        work: usize,
        task: &(dyn Fn(usize) + Sync),
    ) {
        if work < LONG_WORK {
            return self.for_each(tasks, work, task);
        }
        self.for_each(tasks, work, &|number| {
            if !interrupt.poll() {
                task(number);
            }
        });
    }

    /// The workers, unless another job has them.
    fn idle_workers(&self) -> Option<MutexGuard<'_, Vec<Thread>>> {
        match self.workers.try_lock() {
            Ok(workers) => Some(workers),
            // An earlier caller panicked in its own share, which does the workers no harm.
            Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
            Err(TryLockError::WouldBlock) => None,
        }
    }

    /// [`for_each`](Self::for_each) chunk of `size` bytes, with its number.
    pub fn for_each_chunk(
        &self,
        bytes: &mut [u8],
        size: usize,
        work: usize,
        task: &(dyn Fn(usize, &mut [u8]) + Sync),
    ) {
        let (len, bytes) = (bytes.len(), Disjoint::new(bytes));
        self.for_each(len.div_ceil(size), work, &|i| {
            // SAFETY: each number is given once, and the chunks do not overlap.
            task(i, unsafe { bytes.part(i * size, size.min(len - i * size)) });
        });
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        self.mailbox.close();
        lock(&self.workers).iter().for_each(Thread::unpark);
    }
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use super::*;

    #[test]
    fn every_task_is_done_once_when_callers_compete() {
        let threads = Threads::new(5);
        let caller = || {
            for len in 0..200 {
                let mut counts = vec![0; len];
                threads.for_each_chunk(&mut counts, 3, usize::MAX, &|i, chunk| {
                    chunk.iter_mut().for_each(|count| *count += 1 + i as u8);
                });
                assert!(counts.iter().enumerate().all(|(i, &count)| count == 1 + (i / 3) as u8));
            }
        };
        thread::scope(|scope| {
            scope.spawn(caller);
            caller();
        });
    }

    #[test]
    fn a_panic_reaches_its_own_caller_and_no_other() {
        let threads = Threads::new(3);
        let caller = |broken_task: usize| {
            for _ in 0..300 {
                let task = |task| {
                    if task == broken_task {
                        resume_unwind(Box::new(task))
                    }
                };
                let job =
                    catch_unwind(AssertUnwindSafe(|| threads.for_each(90, usize::MAX, &task)));
                let panic = job.err().map(|panic| *panic.downcast::<usize>().unwrap());
                assert_eq!(panic, (broken_task < 90).then_some(broken_task));
            }
        };
        thread::scope(|scope| {
            scope.spawn(|| caller(70));
            caller(usize::MAX);
        });
    }

    #[test]
    fn the_workers_outlast_a_panic_in_the_callers_share() {
        let (threads, caller) = (Threads::new(2), thread::current().id());
        // Neither task ends until both have begun, so each has a thread of its own.
        let both = std::sync::Barrier::new(2);
        let task = |_| {
            both.wait();
            assert_ne!(thread::current().id(), caller);
        };
        assert!(catch_unwind(AssertUnwindSafe(|| threads.for_each(2, usize::MAX, &task))).is_err());
        assert_eq!(threads.idle_workers().map(|workers| workers.len()), Some(1));
    }
}
