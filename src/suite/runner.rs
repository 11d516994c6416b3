//! Running many tests at once.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::budget::Budget;
use super::find::FoundTest;
use super::info::TestInfo;
use super::record::{Outcome, Record, Status};
use super::scratch::is_our_trouble;
use super::test_run::TestRun;
use super::{Cause, Harness, TestCase};
use crate::backend::FailureKind;
use crate::error::{Error, Result};
use crate::tensor::memory;

/// How soon an interrupt or a timeout is passed on.
const TICK: Duration = Duration::from_millis(20);

pub(crate) struct SuiteRunner<'a> {
    pub harness: &'a Harness,
    pub jobs: usize,
    /// The memory budget, in bytes, that the tests running at one time share.
    pub memory: u64,
}

/// Receives the progress of a run, from any of its threads.
pub(crate) trait Observer: Sync {
    /// Called with the result of the test at this position, or with an error if we lacked the
    /// memory or the disk space to run it.
    fn on_result(&self, position: usize, result: Result<Record>);

    /// Called about once each `TICK` while tests run.
    fn on_tick(&self);
}

/// Stops one worker's implementation when its time is up, or the whole run is interrupted.
#[derive(Default)]
struct Stopwatch {
    deadline: Mutex<Option<Instant>>,
    stop: Arc<AtomicBool>,
}

impl Stopwatch {
    fn set(&self, deadline: Option<Instant>) {
        let mut current = self.deadline.lock().unwrap_or_else(PoisonError::into_inner);
        *current = deadline;
        self.stop.store(false, Relaxed);
    }

    fn tick(&self, is_interrupted: bool) {
        let deadline = self.deadline.lock().unwrap_or_else(PoisonError::into_inner);
        if is_interrupted || deadline.is_some_and(|deadline| Instant::now() > deadline) {
            self.stop.store(true, Relaxed);
        }
    }
}

impl SuiteRunner<'_> {
    /// Runs the tests, or as many as end before an interrupt.
    ///
    /// # Errors
    /// [`Error::Executor`] if the back end cannot be started, and [`Error::Limit`] if no thread can.
    pub fn run(&self, tests: &[FoundTest], observer: &dyn Observer) -> Result<()> {
        let budget = Budget::new(self.memory);
        let next = AtomicUsize::new(0);
        let stopwatches: Vec<Stopwatch> =
            (0..self.jobs.min(tests.len())).map(|_| Stopwatch::default()).collect();
        let work = |stopwatch: &Stopwatch| loop {
            let position = next.fetch_add(1, Relaxed);
            let Some(test) = tests.get(position).filter(|_| !self.is_interrupted()) else {
                return Ok(());
            };
            match memory::catch(|| self.run_test(test, &budget, stopwatch)) {
                // The signal that interrupts us may also have killed the back end.
                _ if self.is_interrupted() => {}
                Err(Error::Interrupted) => {}
                Err(error @ Error::Executor(_)) => {
                    next.store(tests.len(), Relaxed);
                    return Err(error);
                }
                result => observer.on_result(position, result),
            }
        };
        std::thread::scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            for (started, stopwatch) in stopwatches.iter().enumerate() {
                let sender = sender.clone();
                let work = &work;
                let worker = move || drop(sender.send(work(stopwatch)));
                match std::thread::Builder::new().spawn_scoped(scope, worker) {
                    Ok(_) => {}
                    Err(_) if started > 0 => break,
                    Err(error) => {
                        return Err(Error::Limit(format!("no thread can be started: {error}")));
                    }
                }
            }
            drop(sender);
            let mut ending = Ok(());
            loop {
                match receiver.recv_timeout(TICK) {
                    Ok(ended) => ending = ending.and(ended),
                    Err(RecvTimeoutError::Timeout) => observer.on_tick(),
                    Err(RecvTimeoutError::Disconnected) => return ending,
                }
                stopwatches.iter().for_each(|stopwatch| stopwatch.tick(self.is_interrupted()));
            }
        })
    }

    /// Only an executor is timed here. A command has its own timeout, and a function cannot be
    /// stopped.
    fn is_executor(&self) -> bool {
        self.harness.implementation.as_executor().is_some()
    }

    fn is_interrupted(&self) -> bool {
        self.harness.options.check_interrupt().is_err()
    }

    fn run_test(&self, test: &FoundTest, budget: &Budget, stopwatch: &Stopwatch) -> Result<Record> {
        let start = Instant::now();
        let mut info = TestInfo::default();
        let mut negative = false;
        let result = TestCase::from_descriptor(&test.descriptor).and_then(|case| {
            let graph = case.read_graph();
            negative = case.descriptor.expected_fault().is_some();
            info = TestInfo::described(&case.descriptor);
            info.complete(graph.as_ref().ok());
            let _share = graph.as_ref().map(|graph| budget.reserve(graph)).ok();
            let is_timed = self.is_executor();
            stopwatch.set(Instant::now().checked_add(self.harness.timeout).filter(|_| is_timed));
            let Harness { implementation, options, .. } = self.harness;
            let stop = Arc::clone(&stopwatch.stop);
            let run = TestRun { case: &case, implementation: &**implementation, options, stop };
            run.run(graph, || stopwatch.set(None))
        });
        let outcome = match result {
            Ok(outcome) => outcome,
            Err(Error::Interrupted) if self.is_executor() => Outcome::failed(
                Cause::of_operator(FailureKind::Timeout, "the executor timed out"),
                format!("the executor timed out after {:?}", self.harness.timeout),
            ),
            Err(error @ (Error::Interrupted | Error::Executor(_))) => return Err(error),
            Err(error) if is_our_trouble(&error) => return Err(error),
            Err(error @ Error::Unsupported(_)) => Outcome::new(
                Status::Inconclusive,
                format!("the reference cannot run the test: {error}"),
            ),
            Err(error) => Outcome::new(Status::Failed, format!("broken test: {error}")),
        };
        let seconds = start.elapsed().as_secs_f64();
        Ok(Record { id: test.id(), info, negative, seconds, outcome, repeat: None, baseline: None })
    }

    /// A broken adapter that always exits with 1 or 2 would pass the negative tests. So this runs a
    /// few tiny valid graphs. If none passes, it returns the failure that replaces those tests'
    /// passes.
    pub fn probe_back_end(&self) -> Result<Option<Outcome>> {
        let Some(probed) = self.harness.probe()? else { return Ok(None) };
        let reason = format!(
            "the refusal proves nothing, since the back end ran no valid graph: {}",
            probed.reason
        );
        let cause = Cause::of_all(FailureKind::Refused, "the back end ran no valid graph");
        Ok(Some(Outcome { status: Status::Failed, reason, cause: Some(cause), ..probed }))
    }
}
