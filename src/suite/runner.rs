//! Running many tests at once.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::budget::Budget;
use super::find::Found;
use super::record::{Outcome, Record, Status};
use super::scratch::Scratch;
use super::subject::Subject;
use super::trial::Trial;
use super::{Implementation, TestCase, probes};
use crate::error::{Error, Result};
use crate::exec::Options;
use crate::graph::Graph;

/// How soon an interrupt or a timeout is passed on.
const TICK: Duration = Duration::from_millis(20);

pub(crate) struct Runner {
    pub implementation: Implementation,
    /// For the reference. Its `interrupt` ends the whole run.
    pub options: Options,
    pub jobs: usize,
    /// For one test on an executor, which notices between nodes. A back end has its own.
    pub timeout: Duration,
    /// The bytes that the tests that run at one time should keep within.
    pub memory: u64,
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
    /// The records of the tests that ended before any interrupt, in order of name. `on_record`
    /// sees each as it ends.
    ///
    /// # Errors
    /// [`Error::Executor`] if the back end cannot be started.
    pub fn run(
        &self,
        tests: &[Found],
        mut on_record: impl FnMut(&mut Record),
    ) -> Result<Vec<Record>> {
        let (budget, next) = (Budget::new(self.memory), AtomicUsize::new(0));
        let alarms: Vec<Alarm> =
            (0..self.jobs.min(tests.len())).map(|_| Alarm::default()).collect();
        let (mut records, mut failure) = (Vec::with_capacity(tests.len()), None);
        std::thread::scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            for alarm in &alarms {
                let (sender, budget, next) = (sender.clone(), &budget, &next);
                scope.spawn(move || {
                    while let Some(test) =
                        tests.get(next.fetch_add(1, Relaxed)).filter(|_| !self.is_interrupted())
                    {
                        let _ = sender.send(self.run_test(test, budget, alarm));
                    }
                });
            }
            drop(sender);
            loop {
                match receiver.recv_timeout(TICK) {
                    Ok(Ok(mut record)) => {
                        on_record(&mut record);
                        records.push(record);
                    }
                    Ok(Err(Error::Interrupted)) | Err(RecvTimeoutError::Timeout) => {}
                    Ok(Err(error)) => {
                        next.store(tests.len(), Relaxed);
                        failure = Some(error);
                    }
                    Err(RecvTimeoutError::Disconnected) => break,
                }
                alarms.iter().for_each(|alarm| alarm.tick(self.is_interrupted()));
            }
        });
        records.sort_by(|a, b| a.name.cmp(&b.name));
        failure.map_or(Ok(records), Err)
    }

    pub fn is_interrupted(&self) -> bool {
        self.options.interrupt.as_ref().is_some_and(|flag| flag.load(Relaxed))
    }

    fn run_test(&self, test: &Found, budget: &Budget, alarm: &Alarm) -> Result<Record> {
        let (start, mut subject, mut negative) = (Instant::now(), Subject::default(), false);
        let result = TestCase::from_descriptor(&test.descriptor).and_then(|case| {
            let graph = Graph::read(case.graph_path());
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
            Err(Error::Interrupted) if !self.is_interrupted() => Outcome::new(
                Status::Failed,
                format!("the executor timed out after {:?}", self.timeout),
            ),
            Err(error @ (Error::Interrupted | Error::Executor(_))) => return Err(error),
            Err(error @ (Error::Limit(_) | Error::Unsupported(_))) => Outcome::new(
                Status::Inconclusive,
                format!("the reference cannot run the test: {error}"),
            ),
            Err(error) => Outcome::new(Status::Failed, format!("broken test: {error}")),
        };
        let (name, path) = (test.name.clone(), test.descriptor.to_string_lossy().into_owned());
        Ok(Record {
            name,
            path,
            subject,
            negative,
            seconds: start.elapsed().as_secs_f64(),
            outcome,
            repeat: None,
        })
    }

    fn trial<'a>(&'a self, case: &'a TestCase, stop: Arc<AtomicBool>) -> Trial<'a> {
        Trial { case, implementation: &self.implementation, options: &self.options, stop }
    }

    /// Takes back the passes on negative tests if the back end cannot run a valid graph: a broken
    /// adapter also exits with 1 or 2. `on_record` sees each record that changes.
    pub fn confirm_refusals(
        &self,
        records: &mut [Record],
        mut on_record: impl FnMut(&mut Record),
    ) -> Result<()> {
        let has_passed = |negative| {
            records.iter().any(|r| r.negative == negative && r.outcome.status == Status::Passed)
        };
        if matches!(self.implementation, Implementation::Executor(_))
            || !has_passed(true)
            || has_passed(false)
        {
            return Ok(());
        }
        let outcome = match self.probe() {
            Ok(Outcome { status: Status::Passed, .. }) => return Ok(()),
            Ok(probed) => {
                let reason = format!(
                    "the refusal proves nothing, since the back end ran no valid graph: {}",
                    probed.reason
                );
                Outcome { status: Status::Failed, reason, ..probed }
            }
            Err(Error::Interrupted) => {
                Outcome::new(Status::Inconclusive, "the back end had not yet run a valid graph")
            }
            Err(error) => return Err(error),
        };
        for record in records.iter_mut().filter(|record| record.outcome.status == Status::Passed) {
            record.outcome = outcome.clone();
            on_record(record);
        }
        Ok(())
    }

    /// The outcome of the first probe that passes, or else of the last.
    fn probe(&self) -> Result<Outcome> {
        let mut outcome = Outcome::new(Status::Skipped, "");
        for (graph, inputs) in probes() {
            let scratch = Scratch::of_graph(&graph, &inputs)?;
            let case = TestCase::from_descriptor(&scratch.descriptor())?;
            let stop = self.options.interrupt.clone().unwrap_or_default();
            outcome = self.trial(&case, stop).run(Ok(graph), || ())?;
            if outcome.status == Status::Passed {
                break;
            }
        }
        Ok(outcome)
    }
}
