//! The scheduler of every executor.
//!
//! [`fusion`] groups a block's nodes, and the executor gives each group a kernel or none. A
//! [`Schedule`] has the resulting steps in order. The [`interpreter`] runs them on a [`Processor`],
//! and looks after frames, variables, control flow and freeing.

pub(super) mod fusion;
mod interpreter;

use self::fusion::{Fusion, Group};
pub(crate) use self::interpreter::{Frame, Processor, interpret};
pub(super) use self::interpreter::{Host, evaluate, unwritten};
use super::{Program, Run};
use crate::error::{Error, Result};
use crate::graph::{Block, ValueId};

/// Less working space than this is a part of the program's own memory, and is not counted.
const LEAST_COUNTED: u64 = 1 << 20;

/// Nodes that are run together.
pub(crate) struct Step<K> {
    /// Positions in the block, ascending. The last node's outputs are the step's.
    pub nodes: Vec<usize>,
    /// What the nodes read from outside the step. It starts with the inputs of the group's root.
    pub inputs: Vec<ValueId>,
    /// Without one, the nodes are evaluated one by one.
    pub kernel: Option<K>,
    /// The values that are not needed after it.
    pub freed: Vec<ValueId>,
    /// What the memory limit leaves for its working space.
    pub room: u64,
}

impl<K> Step<K> {
    /// The step of a group, as yet without a kernel.
    pub(super) fn of(block: &Block, group: &Group) -> Self {
        let nodes = group.nodes();
        let mut inputs = group.root.map_or(Vec::new(), |root| block.nodes[root].inputs.clone());
        for id in group.elementwise.iter().flat_map(|&position| &block.nodes[position].inputs) {
            let is_inner = nodes.iter().any(|&node| block.nodes[node].outputs.contains(id));
            if !is_inner && !inputs.contains(id) {
                inputs.push(*id);
            }
        }
        Self { nodes, inputs, kernel: None, freed: Vec::new(), room: 0 }
    }

    pub fn last(&self) -> usize {
        self.nodes[self.nodes.len() - 1]
    }

    pub fn outputs<'a>(&self, block: &'a Block) -> &'a [ValueId] {
        &block.nodes[self.last()].outputs
    }
}

/// For each block, its steps in order. `K` is the executor's kind of kernel.
pub(super) struct Schedule<K> {
    blocks: Vec<Vec<Step<K>>>,
    /// The most bytes that tensors other than constants take at one time.
    pub peak_bytes: u64,
}

impl<K> Schedule<K> {
    /// `blocks` has the steps of each block's computed nodes, in an order in which they can be run.
    /// `limit` is the memory for tensors and working space.
    pub fn new(program: &Program, limit: u64, mut blocks: Vec<Vec<Step<K>>>) -> Self {
        let mut live_bytes = Vec::new();
        for (block, steps) in program.graph().blocks().iter().zip(&mut blocks) {
            let touched = steps.iter().map(|step| step.inputs.iter().chain(step.outputs(block)));
            let freed = block.last_uses(touched.map(Iterator::copied));
            let written = steps.iter().map(|step| step.outputs(block));
            live_bytes.push(block.live_bytes(written, &freed, program.options().mode));
            steps.iter_mut().zip(freed).for_each(|(step, freed)| step.freed = freed);
        }
        let peak_of = |live: &Vec<u64>| live.iter().copied().max().unwrap_or(0);
        let peak_bytes = live_bytes.iter().map(peak_of).fold(0, u64::saturating_add);
        for (steps, live) in blocks.iter_mut().zip(&live_bytes) {
            // Any other block may be waiting for this one, with all its tensors.
            let limit = limit.saturating_sub(peak_bytes - peak_of(live));
            for (step, &live) in steps.iter_mut().zip(live) {
                step.room = limit.saturating_sub(live).max(LEAST_COUNTED);
            }
        }
        Self { blocks, peak_bytes }
    }

    /// Leaves out each kernel whose working space would pass the memory limit.
    pub fn drop_kernels_without_room(&mut self, working_bytes: impl Fn(&K) -> u64) {
        for step in self.blocks.iter_mut().flatten() {
            step.kernel.take_if(|kernel| working_bytes(kernel) > step.room);
        }
    }

    /// The most working space that one of its kernels takes.
    pub fn most_working_bytes(&self, working_bytes: impl Fn(&K) -> u64) -> u64 {
        let kernels = self.blocks.iter().flatten().filter_map(|step| step.kernel.as_ref());
        kernels.map(working_bytes).max().unwrap_or(0)
    }

    /// Whether every node is a step of its own.
    pub fn is_node_by_node(&self) -> bool {
        self.blocks.iter().flatten().all(|step| step.nodes.len() == 1)
    }

    /// Whether the nodes are run in the order in which their blocks list them.
    pub fn is_in_order(&self) -> bool {
        self.blocks.iter().all(|steps| steps.iter().flat_map(|step| &step.nodes).is_sorted())
    }
}

impl Schedule<()> {
    /// A step for each node. The processor is offered every one, and may decline it.
    pub fn node_by_node(program: &Program) -> Self {
        let steps_of = |block: &Block| {
            let step = |(position, _)| Step {
                kernel: Some(()),
                ..Step::of(block, &Group::single(position))
            };
            block.computed_nodes().map(step).collect()
        };
        let blocks = program.graph().blocks().iter().map(steps_of).collect();
        Self::new(program, program.options().limits.memory, blocks)
    }
}

/// Calls `attempt` with fusion and, if its error `needs_rerun`, from the same start without. Fusion
/// puts nodes off, so the fault that it meets may not be the one that the reference meets first.
pub(super) fn rerun_unfused<T>(
    run: &mut Run,
    needs_rerun: impl Fn(&Error) -> bool,
    mut attempt: impl FnMut(Fusion, &mut Run) -> Result<T>,
) -> Result<T> {
    let start = run.clone();
    match attempt(Fusion::On, run) {
        Err(error) if needs_rerun(&error) => {
            *run = start;
            attempt(Fusion::Off, run)
        }
        result => result,
    }
}
