//! The scheduler for tensors in the host's memory: it runs steps in order, and frees each tensor
//! after its last use.

use std::time::Instant;

use super::{Plan, Run, Timing};
use crate::error::{Error, Result};
use crate::graph::{Block, Graph, GraphNode, ValueId};
use crate::ops::spec::Context;
use crate::tensor::Tensor;

/// A faster way to the outputs that `eval` gives for one node or several.
pub(super) trait Kernel: Send + Sync {
    /// The step's outputs, or `None` to have its nodes evaluated instead: for example when a rule
    /// is broken, since `eval` can name the element.
    fn run(&self, inputs: &[&Tensor]) -> Option<Vec<Tensor>>;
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

/// For each block, its steps, each with the values that are not needed after it.
pub(super) struct Schedule(Vec<Vec<(Step, Vec<ValueId>)>>);

impl Schedule {
    /// `steps_of` covers a block's computed nodes, in an order in which they can be run.
    pub fn new(graph: &Graph, mut steps_of: impl FnMut(&Block) -> Vec<Step>) -> Self {
        let schedule_block = |block: &Block| {
            let steps = steps_of(block);
            let touched = steps.iter().map(|step| {
                let written = step.nodes.iter().flat_map(|&node| &block.nodes[node].outputs);
                step.inputs.iter().chain(written).copied()
            });
            let freed = block.last_uses(touched);
            steps.into_iter().zip(freed).collect()
        };
        Self(graph.blocks().iter().map(schedule_block).collect())
    }

    /// A step without a kernel for each node.
    pub fn plain(graph: &Graph) -> Self {
        Self::new(graph, |block| {
            block
                .computed_nodes()
                .map(|(position, node)| Step::single(position, node, None))
                .collect()
        })
    }

    /// Whether the nodes are run in the order in which their blocks list them.
    pub fn is_in_order(&self) -> bool {
        self.0.iter().all(|steps| steps.iter().flat_map(|(step, _)| &step.nodes).is_sorted())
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
        for (step, freed) in &self.0[position] {
            run.check_interrupt()?;
            let start = run.timings.is_some().then(Instant::now);
            self.run_step(step, &mut frame, run)?;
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

    fn run_step(&self, step: &Step, frame: &mut Frame, run: &mut Run) -> Result<()> {
        if let Some(kernel) = &step.kernel
            && frame.load_variables(&step.inputs, run).is_ok()
            && let Some(outputs) = kernel.run(&frame.read(&step.inputs))
        {
            frame.write(&step.outputs, outputs, run);
            return Ok(());
        }
        let block = frame.block;
        for node in step.nodes.iter().map(|&position| &block.nodes[position]) {
            frame.load_variables(&node.inputs, run).map_err(|error| match error {
                Error::Fault(fault) => node.blame(block, *fault),
                other => other,
            })?;
            let outputs = self.eval(run, block, node, &frame.read(&node.inputs))?;
            frame.write(&node.outputs, outputs, run);
        }
        Ok(())
    }

    /// Evaluates a node. The blocks that it calls are run by this schedule.
    pub fn eval(
        &self,
        run: &mut Run,
        block: &Block,
        node: &GraphNode,
        inputs: &[&Tensor],
    ) -> Result<Vec<Tensor>> {
        let program = run.program();
        let mut caller = Caller { schedule: self, run, block, node };
        let result =
            node.eval(program.operands(block, node), inputs, program.options().mode, &mut caller);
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
}
