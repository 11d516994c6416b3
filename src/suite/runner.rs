//! Running many tests at once.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::budget::Budget;
use super::find::Found;
use super::record::{Outcome, Record, Status};
use super::scratch::{Scratch, is_our_trouble};
use super::subject::Subject;
use super::trial::Trial;
use super::{Implementation, TestCase, probes};
use crate::error::{Error, Result};
use crate::exec::Options;
use crate::tensor::memory;

/// How soon an interrupt or a timeout is passed on.
const TICK: Duration = Duration::from_millis(20);

pub(crate) struct Runner {
    pub implementation: Implementation,
    /// For the judge. Its `interrupt` ends the whole run.
    pub options: Options,
    pub jobs: usize,
    /// For one test on an executor. A back end has its own.
    pub timeout: Duration,
    /// The bytes that the tests that run at one time should keep within.
    pub memory: u64,
}

/// Is told how a run goes, on any of its threads.
pub(crate) trait Observer: Sync {
    /// The test at this position has a result, or we lack the memory or the disk to get one.
    fn on_result(&self, position: usize, result: Result<Record>);

    /// A moment has passed.
    fn on_tick(&self);
}

/// How one worker's implementation is stopped.
#[derive(Default)]
struct Alarm {
    deadline: Mutex<Option<Instant>>,
    stop: Arc<AtomicBool>,
}

impl Alarm {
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

impl Runner {
    /// Runs the tests, or as many as end before an interrupt.
    ///
    /// # Errors
    /// [`Error::Executor`] if the back end cannot be started, and [`Error::Limit`] if no thread can.
    pub fn run(&self, tests: &[Found], observer: &dyn Observer) -> Result<()> {
        let (budget, next) = (Budget::new(self.memory), AtomicUsize::new(0));
        let alarms: Vec<Alarm> =
            (0..self.jobs.min(tests.len())).map(|_| Alarm::default()).collect();
        let work = |alarm: &Alarm| loop {
            let position = next.fetch_add(1, Relaxed);
            let Some(test) = tests.get(position).filter(|_| !self.is_interrupted()) else {
                return Ok(());
            };
            match memory::catch(|| self.run_test(test, &budget, alarm)) {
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
            for (started, alarm) in alarms.iter().enumerate() {
                let (sender, work) = (sender.clone(), &work);
                let worker = move || drop(sender.send(work(alarm)));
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
                alarms.iter().for_each(|alarm| alarm.tick(self.is_interrupted()));
            }
        })
    }

    fn is_interrupted(&self) -> bool {
        self.options.check_interrupt().is_err()
    }

    fn run_test(&self, test: &Found, budget: &Budget, alarm: &Alarm) -> Result<Record> {
        let (start, mut subject, mut negative) = (Instant::now(), Subject::default(), false);
        let result = TestCase::from_descriptor(&test.descriptor).and_then(|case| {
            let graph = case.read_graph();
            negative = case.descriptor.expected_fault().is_some();
            subject = Subject::described(&case.descriptor);
            subject.complete(graph.as_ref().ok());
            let _share = graph.as_ref().map(|graph| budget.reserve(graph)).ok();
            let is_timed = matches!(self.implementation, Implementation::Executor(_));
            alarm.set(Instant::now().checked_add(self.timeout).filter(|_| is_timed));
            self.trial(&case, Arc::clone(&alarm.stop)).run(graph, || alarm.set(None))
        });
        let outcome = match result {
            Ok(outcome) => outcome,
            Err(Error::Interrupted)
                if matches!(self.implementation, Implementation::Executor(_)) =>
            {
                Outcome::new(
                    Status::Failed,
                    format!("the executor timed out after {:?}", self.timeout),
                )
            }
            Err(error @ (Error::Interrupted | Error::Executor(_))) => return Err(error),
            Err(error) if is_our_trouble(&error) => return Err(error),
            Err(error @ Error::Unsupported(_)) => Outcome::new(
                Status::Inconclusive,
                format!("the reference cannot run the test: {error}"),
            ),
            Err(error) => Outcome::new(Status::Failed, format!("broken test: {error}")),
        };
        let seconds = start.elapsed().as_secs_f64();
        Ok(Record { id: test.id(), subject, negative, seconds, outcome, repeat: None })
    }

    fn trial<'a>(&'a self, case: &'a TestCase, stop: Arc<AtomicBool>) -> Trial<'a> {
        Trial { case, implementation: &self.implementation, options: &self.options, stop }
    }

    /// Tries tiny valid graphs, since a broken adapter also passes negative tests by exiting with 1
    /// or 2. If it passes none, this gives the outcome that those tests have instead.
    pub fn objection_to_refusals(&self) -> Result<Option<Outcome>> {
        if matches!(self.implementation, Implementation::Executor(_)) {
            return Ok(None);
        }
        let mut probed = Outcome::new(Status::Skipped, "");
        for (graph, inputs) in probes() {
            self.options.check_interrupt()?;
            let scratch = Scratch::of_graph(&graph, &inputs)?;
            let case = TestCase::open(scratch.folder())?;
            let stop = self.options.interrupt.clone().unwrap_or_default();
            probed = self.trial(&case, stop).run(Ok(graph), || ())?;
            if probed.status == Status::Passed {
                return Ok(None);
            }
        }
        self.options.check_interrupt()?;
        let reason = format!(
            "the refusal proves nothing, since the back end ran no valid graph: {}",
            probed.reason
        );
        Ok(Some(Outcome { status: Status::Failed, reason, ..probed }))
    }
}
