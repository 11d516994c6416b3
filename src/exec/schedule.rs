//! The scheduler for tensors in the host's memory: it runs steps in order, and frees each tensor
//! after its last use.

use std::time::Instant;

use indicatif::HumanBytes;

use super::interrupt::Interrupt;
use super::{Plan, Program, Run, Timing};
use crate::error::{Error, Result};
use crate::graph::{Block, GraphNode, ValueId};
use crate::ops::spec::Context;
use crate::tensor::{Tensor, memory};

/// Less working space than this is a part of the program's own memory, and is not counted.
const LEAST_COUNTED: u64 = 1 << 20;

/// A faster way to the outputs that `eval` gives for one node or several.
pub(super) trait Kernel: Send + Sync {
    /// The step's outputs, or `None` to have its nodes evaluated instead: for example when a rule
    /// is broken, since `eval` can name the element.
    fn run(&self, inputs: &[&Tensor], interrupt: &Interrupt) -> Option<Vec<Tensor>>;

    /// The most bytes that it takes besides the step's inputs and outputs.
    fn working_bytes(&self) -> u64 {
        0
    }
}

/// Nodes that are run together.
pub(super) struct Step {
    /// Positions in the block, ascending.
    pub nodes: Vec<usize>,
    /// Everything that the nodes read from outside the step.
    pub inputs: Vec<ValueId>,
    /// Everything that they write for others to read.
    pub outputs: Vec<ValueId>,
    pub kernel: Option<Box<dyn Kernel>>,
}

impl Step {
    /// The step of one node.
    pub fn single(position: usize, node: &GraphNode, kernel: Option<Box<dyn Kernel>>) -> Self {
        Self {
            nodes: vec![position],
            inputs: node.inputs.clone(),
            outputs: node.outputs.clone(),
            kernel,
        }
    }
}

/// A step in its place in a schedule.
struct Slot {
    step: Step,
    /// The values that are not needed after it.
    freed: Vec<ValueId>,
    /// What the memory limit leaves for its working space.
    room: u64,
}

pub(super) struct Schedule {
    blocks: Vec<Vec<Slot>>,
    /// The most bytes that tensors other than constants take at one time.
    pub peak_bytes: u64,
}

impl Schedule {
    /// `steps_of` covers a block's computed nodes, in an order in which they can be run. `limit` is
    /// for tensors and working space: a kernel that would pass it is left out.
    pub fn new(
        program: &Program,
        limit: u64,
        mut steps_of: impl FnMut(&Block) -> Vec<Step>,
    ) -> Self {
        let plan_block = |block: &Block| {
            let steps = steps_of(block);
            let touched = steps.iter().map(|step| step.inputs.iter().chain(&step.outputs).copied());
            let freed = block.last_uses(touched);
            let written = steps.iter().map(|step| &step.outputs[..]);
            let live = block.live_bytes(written, &freed, program.options().mode);
            (steps, freed, live)
        };
        let planned: Vec<_> = program.graph().blocks().iter().map(plan_block).collect();
        let peak_of = |live: &[u64]| live.iter().copied().max().unwrap_or(0);
        let peak_bytes =
            planned.iter().map(|(.., live)| peak_of(live)).fold(0, u64::saturating_add);
        let blocks = planned.into_iter().map(|(steps, freed, live)| {
            // Any other block may be waiting for this one, with all its tensors.
            let limit = limit.saturating_sub(peak_bytes - peak_of(&live));
            let slots = steps.into_iter().zip(freed).zip(live).map(|((mut step, freed), live)| {
                let room = limit.saturating_sub(live).max(LEAST_COUNTED);
                step.kernel.take_if(|kernel| kernel.working_bytes() > room);
                Slot { step, freed, room }
            });
            slots.collect()
        });
        Self { blocks: blocks.collect(), peak_bytes }
    }

    /// A step without a kernel for each node.
    pub fn plain(program: &Program) -> Self {
        Self::new(program, program.options().limits.memory, |block| {
            block
                .computed_nodes()
                .map(|(position, node)| Step::single(position, node, None))
                .collect()
        })
    }

    /// Whether the nodes are run in the order in which their blocks list them.
    pub fn is_in_order(&self) -> bool {
        self.blocks.iter().all(|slots| slots.iter().flat_map(|slot| &slot.step.nodes).is_sorted())
    }

    fn run_block(
        &self,
        position: usize,
        inputs: Vec<Tensor>,
        run: &mut Run,
    ) -> Result<Vec<Tensor>> {
        let block = &run.program().graph().blocks()[position];
        let mut frame = Frame { block, values: vec![None; block.values.len()] };
        frame.write(&block.inputs, inputs, run);
        for Slot { step, freed, room } in &self.blocks[position] {
            run.check_interrupt()?;
            let start = run.timings.is_some().then(Instant::now);
            self.run_step(step, *room, &mut frame, run)?;
            freed.iter().for_each(|id| frame.values[id.index()] = None);
            if let (Some(start), Some(timings)) = (start, &mut run.timings) {
                timings.push(Timing {
                    block: position,
                    nodes: step.nodes.clone(),
                    duration: start.elapsed(),
                });
            }
        }
        frame.load_variables(&block.outputs, run)?;
        Ok(frame.read(&block.outputs).into_iter().cloned().collect())
    }

    fn run_step(&self, step: &Step, room: u64, frame: &mut Frame, run: &mut Run) -> Result<()> {
        if let Some(kernel) = &step.kernel
            && frame.load_variables(&step.inputs, run).is_ok()
        {
            let outputs = kernel.run(&frame.read(&step.inputs), run.interrupt);
            if run.interrupt.was_noticed() {
                return Err(Error::Interrupted);
            }
            if let Some(outputs) = outputs {
                frame.write(&step.outputs, outputs, run);
                return Ok(());
            }
        }
        let (block, mode) = (frame.block, run.program().options().mode);
        // The values between the nodes, which a kernel would not have stored.
        let mut inner: Vec<ValueId> = Vec::new();
        for (i, &position) in step.nodes.iter().enumerate() {
            let (node, later) = (&block.nodes[position], &step.nodes[i + 1..]);
            frame.load_variables(&node.inputs, run).map_err(|error| match error {
                Error::Fault(fault) => node.blame(block, *fault),
                other => other,
            })?;
            if !later.is_empty() {
                inner.extend(&node.outputs);
            }
            let room = room.saturating_sub(block.bytes_of(&inner, mode));
            let outputs = self.eval(run, block, node, &frame.read(&node.inputs), room)?;
            frame.write(&node.outputs, outputs, run);
            let is_spent =
                |id: &mut ValueId| later.iter().all(|&n| !block.nodes[n].inputs.contains(id));
            inner.extract_if(.., is_spent).for_each(|id| frame.values[id.index()] = None);
        }
        Ok(())
    }

    /// Evaluates a node, if its working space fits in `room`. The blocks that it calls are run by
    /// this schedule.
    pub fn eval(
        &self,
        run: &mut Run,
        block: &Block,
        node: &GraphNode,
        inputs: &[&Tensor],
        room: u64,
    ) -> Result<Vec<Tensor>> {
        let program = run.program();
        let (operands, options) = (program.operands(block, node), program.options());
        let working = node.working_bytes(&operands, inputs, options.mode);
        if working > room.max(LEAST_COUNTED) {
            let [working, limit, room] = [working, options.limits.memory, room].map(HumanBytes);
            return Err(Error::Limit(format!(
                "{} needs {working} of working space, but the memory limit of {limit} leaves {room}",
                node.describe(block)
            )));
        }
        let made =
            if node.shares_its_inputs() { 0 } else { block.bytes_of(&node.outputs, options.mode) };
        memory::require(working.saturating_add(made) as usize)?;
        let mut caller = Caller { schedule: self, run, block, node };
        let result = node.eval(operands, inputs, options.mode, &mut caller);
        result.map_err(|stop| node.error(block, stop))
    }
}

impl Plan for Schedule {
    fn run(&self, inputs: &[Tensor], run: &mut Run) -> Result<Vec<Tensor>> {
        self.run_block(0, inputs.to_vec(), run)
    }
}

/// The tensors of one call of a block.
struct Frame<'a> {
    block: &'a Block,
    values: Vec<Option<Tensor>>,
}

impl Frame<'_> {
    /// Brings the variables among `ids` up to date, since any block may have written them.
    fn load_variables(&mut self, ids: &[ValueId], run: &Run) -> Result<()> {
        for &id in ids.iter().filter(|&&id| self.block[id].variable.is_some()) {
            self.values[id.index()] = Some(run.read_variable(&self.block[id])?.clone());
        }
        Ok(())
    }

    fn read(&self, ids: &[ValueId]) -> Vec<&Tensor> {
        let read = |&id: &ValueId| self.values[id.index()].as_ref().or(self.block[id].constant());
        ids.iter().map(|id| read(id).expect("steps are in order")).collect()
    }

    fn write(&mut self, ids: &[ValueId], tensors: Vec<Tensor>, run: &mut Run) {
        for (&id, tensor) in ids.iter().zip(tensors) {
            if self.block[id].variable.is_some() {
                run.write_variable(&self.block[id], tensor);
            } else {
                self.values[id.index()] = Some(tensor);
            }
        }
    }
}

/// The context of a node that is being evaluated.
struct Caller<'a, 'program> {
    schedule: &'a Schedule,
    run: &'a mut Run<'program>,
    block: &'a Block,
    node: &'a GraphNode,
}

impl Context for Caller<'_, '_> {
    fn run_block(&mut self, name: &str, inputs: Vec<Tensor>) -> Result<Vec<Tensor>> {
        self.run.count_call(self.block, self.node, name)?;
        let position =
            self.run.program().graph().block_position(name).expect("the graph is linked");
        self.schedule.run_block(position, inputs, self.run)
    }

    fn check_interrupt(&self) -> Result<()> {
        self.run.check_interrupt()
    }
}
