//! The executor's plans.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use super::check;
use super::driver::{Buffer, Device, Queue};
use super::runner::{Pace, Runner};
use super::steps::Steps;
use crate::error::{Error, Result};
use crate::exec::schedule::fusion::Fusion;
use crate::exec::schedule::rerun_unfused;
use crate::exec::session::lock;
use crate::exec::{Cpu, Executor, Plan, Program, Run};
use crate::tensor::Tensor;

/// The most runs of one graph that a device has under way. While one's kernels leave compute units
/// idle, or its tensors are in transit, the others go on.
pub(crate) const MOST_STREAMS: usize = 4;

/// A graph on a device.
pub(super) struct OnDevice {
    device: Arc<Device>,
    fused: Steps,
    /// A step for each node. Without the check, they are built when a run first breaks a rule.
    single: Mutex<Option<Arc<Steps>>>,
    /// All but the first are made when a run finds those before them busy.
    streams: Vec<Mutex<Option<Stream>>>,
    /// The number of runs that have had to wait for a stream.
    waits: AtomicUsize,
    is_checked: bool,
}

/// What a run has to itself.
struct Stream {
    queue: Queue,
    /// The word in which kernels report a broken `REQUIRE`, while it is known to be 0.
    status: Option<Arc<Buffer>>,
}

impl OnDevice {
    pub fn new(device: &Arc<Device>, program: &Program, is_checked: bool) -> Result<Self> {
        let queue = Queue::new(device)?;
        let fused = Steps::new(&queue, program, Fusion::On)?;
        let single = is_checked.then(|| Steps::new(&queue, program, Fusion::Off)).transpose()?;
        // Together, the streams' tensors take a small part of the device's memory.
        let affordable = device.info.memory / 16 / fused.schedule.peak_bytes.max(1);
        let count = affordable.clamp(1, MOST_STREAMS as u64) as usize;
        let mut first = Some(Stream { queue, status: None });
        Ok(Self {
            device: Arc::clone(device),
            fused,
            single: Mutex::new(single.map(Arc::new)),
            streams: (0..count).map(|_| Mutex::new(first.take())).collect(),
            waits: AtomicUsize::new(0),
            is_checked,
        })
    }

    /// The first stream that is free, or else each in its turn.
    fn stream(&self) -> MutexGuard<'_, Option<Stream>> {
        self.streams.iter().find_map(|stream| stream.try_lock().ok()).unwrap_or_else(|| {
            lock(&self.streams[self.waits.fetch_add(1, Ordering::Relaxed) % self.streams.len()])
        })
    }

    fn single_steps(&self, queue: &Queue, program: &Program) -> Result<Arc<Steps>> {
        match &mut *lock(&self.single) {
            Some(steps) => Ok(Arc::clone(steps)),
            none => Ok(Arc::clone(none.insert(Arc::new(Steps::new(queue, program, Fusion::Off)?)))),
        }
    }

    fn run_on(
        &self,
        Stream { queue, status }: &mut Stream,
        pace: Pace,
        inputs: &[Tensor],
        run: &mut Run,
    ) -> Result<Vec<Tensor>> {
        queue.set_timed(run.timings.is_some())?;
        let single = (pace != Pace::Fast).then(|| self.single_steps(queue, run.program()));
        let single = single.transpose()?;
        let word = match status.take() {
            Some(word) => word,
            None => Arc::new(queue.upload(&[0; 4])?),
        };
        let steps = single.as_deref().unwrap_or(&self.fused);
        let outputs = Runner::run(queue, steps, &word, pace, inputs, run)?;
        *status = Some(word);
        Ok(outputs)
    }
}

impl Plan for OnDevice {
    fn run(&self, inputs: &[Tensor], run: &mut Run) -> Result<Vec<Tensor>> {
        let mut stream = self.stream();
        let stream = match &mut *stream {
            Some(stream) => stream,
            none => none.insert(Stream { queue: Queue::new(&self.device)?, status: None }),
        };
        if self.is_checked {
            let single = self.run_on(stream, Pace::Checked, inputs, &mut run.clone())?;
            let fused = self.run_on(stream, Pace::Fast, inputs, run);
            return check::fused_run(run.program().graph(), fused, &single);
        }
        let is_fault = |error: &Error| matches!(error, Error::Fault(_));
        rerun_unfused(run, is_fault, |fusion, run| match fusion {
            Fusion::On => self.run_on(stream, Pace::Fast, inputs, run),
            Fusion::Off => self.run_on(stream, Pace::Careful, inputs, run),
        })
    }

    fn fallback_nodes(&self) -> Vec<String> {
        self.fused.fallbacks.clone()
    }
}

/// A graph in one of the precise modes, for which there are no kernels.
pub(super) struct OnHost {
    plan: Box<dyn Plan>,
    fallbacks: Vec<String>,
}

impl OnHost {
    pub fn new(program: &Arc<Program>) -> Result<Self> {
        let fallbacks = program.graph().blocks().iter().flat_map(|block| {
            let names = block.computed_nodes().map(|(_, node)| node.describe(block));
            names.map(|name| format!("{name}: precise mode has no kernels"))
        });
        Ok(Self { plan: Cpu::default().prepare(program)?, fallbacks: fallbacks.collect() })
    }
}

impl Plan for OnHost {
    fn run(&self, inputs: &[Tensor], run: &mut Run) -> Result<Vec<Tensor>> {
        self.plan.run(inputs, run)
    }

    fn fallback_nodes(&self) -> Vec<String> {
        self.fallbacks.clone()
    }
}
