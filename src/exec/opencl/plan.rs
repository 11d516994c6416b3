//! The executor's plans.

use std::sync::{Arc, Mutex};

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

/// A graph on a device. Threads take turns with it.
pub(super) struct OnDevice {
    state: Mutex<State>,
    fallbacks: Vec<String>,
    is_checked: bool,
}

struct State {
    queue: Queue,
    /// The word in which kernels report a broken `REQUIRE`, while it is known to be 0.
    status: Option<Arc<Buffer>>,
    fused: Steps,
    /// A step for each node. Without the check, they are built when a run first breaks a rule.
    single: Option<Steps>,
}

impl OnDevice {
    pub fn new(device: &Arc<Device>, program: &Program, is_checked: bool) -> Result<Self> {
        let queue = Queue::new(device)?;
        let fused = Steps::new(&queue, program, Fusion::On)?;
        let fallbacks = fused.fallbacks.clone();
        let single = is_checked.then(|| Steps::new(&queue, program, Fusion::Off)).transpose()?;
        let state = Mutex::new(State { queue, status: None, fused, single });
        Ok(Self { state, fallbacks, is_checked })
    }
}

impl State {
    fn run(&mut self, pace: Pace, inputs: &[Tensor], run: &mut Run) -> Result<Vec<Tensor>> {
        self.queue.set_timed(run.timings.is_some())?;
        let steps = match (pace, &mut self.single) {
            (Pace::Fast, _) => &self.fused,
            (_, Some(single)) => single,
            (_, single) => single.insert(Steps::new(&self.queue, run.program(), Fusion::Off)?),
        };
        let status = match self.status.take() {
            Some(status) => status,
            None => Arc::new(self.queue.upload(&[0; 4])?),
        };
        let outputs = Runner::run(&self.queue, steps, &status, pace, inputs, run)?;
        self.status = Some(status);
        Ok(outputs)
    }
}

impl Plan for OnDevice {
    fn run(&self, inputs: &[Tensor], run: &mut Run) -> Result<Vec<Tensor>> {
        let mut state = lock(&self.state);
        if self.is_checked {
            let single = state.run(Pace::Checked, inputs, &mut run.clone())?;
            let fused = state.run(Pace::Fast, inputs, run);
            return check::fused_run(run.program().graph(), fused, &single);
        }
        let is_fault = |error: &Error| matches!(error, Error::Fault(_));
        rerun_unfused(run, is_fault, |fusion, run| match fusion {
            Fusion::On => state.run(Pace::Fast, inputs, run),
            Fusion::Off => state.run(Pace::Careful, inputs, run),
        })
    }

    fn fallback_nodes(&self) -> Vec<String> {
        self.fallbacks.clone()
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
