//! A graph made ready for a device: its schedule, with kernels built and constants uploaded.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use super::driver::{Buffer, Kernel, Queue};
use super::launch::Argument;
use super::lower::{self, Refusal};
use crate::error::Result;
use crate::exec::Program;
use crate::exec::schedule::fusion::{self, Fusion, Group};
use crate::exec::schedule::{Schedule, Step};
use crate::graph::{Block, ValueId};

/// Keeps programs quick to build, and their arguments few.
const MOST_ELEMENTWISE: usize = 12;

pub(super) enum Action {
    /// Each kernel comes with the buffers of its [`Argument::Table`]s.
    Launch(Vec<(Kernel, Vec<Arc<Buffer>>)>),
    /// Each output is the input at the same position, under another name or shape.
    Share,
}

/// The constants that are on the device, by their block's position and their value.
pub(super) type Constants = HashMap<(usize, ValueId), Arc<Buffer>>;

pub(super) struct Steps {
    pub schedule: Schedule<Action>,
    pub constants: Constants,
    /// The nodes that have no kernel on this device, each with the reason.
    pub fallbacks: Vec<String>,
}

impl Steps {
    pub fn new(queue: &Queue, program: &Program, fusion: Fusion) -> Result<Self> {
        let (constants, fallbacks) = Default::default();
        let mut builder = Builder { queue, program, position: 0, constants, fallbacks };
        let blocks = (0..program.graph().blocks().len()).map(|block| builder.steps(block, fusion));
        let schedule =
            Schedule::new(program, program.options().limits.memory, blocks.collect::<Result<_>>()?);
        Ok(Self { schedule, constants: builder.constants, fallbacks: builder.fallbacks })
    }
}

struct Builder<'a> {
    queue: &'a Queue,
    program: &'a Program,
    /// That of the block whose steps are being made.
    position: usize,
    constants: Constants,
    fallbacks: Vec<String>,
}

impl Builder<'_> {
    fn steps(&mut self, position: usize, fusion: Fusion) -> Result<Vec<Step<Action>>> {
        self.position = position;
        let block = &self.program.graph().blocks()[position];
        let role_of = |position: usize| lower::role(self.program, block, &block.nodes[position]);
        let shape = |position: usize| &block[block.nodes[position].outputs[0]].shape;
        let can_join = |position, last| fusion == Fusion::On && shape(position) == shape(last);
        let mut steps = Vec::new();
        for group in fusion::groups(block, MOST_ELEMENTWISE, role_of, can_join) {
            self.add(block, &group, &mut steps)?;
        }
        self.upload_constants(block, &block.outputs)?;
        Ok(steps)
    }

    /// Adds the group's step or, if the device has no kernel for it whole, one for each node.
    fn add(&mut self, block: &Block, group: &Group, steps: &mut Vec<Step<Action>>) -> Result<()> {
        let (mut step, abilities) = (Step::of(block, group), &self.queue.device().abilities);
        let node = &block.nodes[step.last()];
        if node.op.kind().is_control_flow() {
            self.upload_constants(block, &node.inputs)?;
        } else if node.op.kind().shares_bytes() {
            self.upload_constants(block, &node.inputs[..node.outputs.len()])?;
            step.kernel = Some(Action::Share);
        } else if !node.op.is_shape_operator() {
            let largest_group = |launch: &_| self.queue.largest_group(launch);
            match lower::fitted(self.program, block, &step.nodes, abilities, largest_group)? {
                Ok(launches) => {
                    let kernels = launches.into_iter().map(|launch| {
                        let kernel = self.queue.configure(launch)?;
                        let tables = self.upload_arguments(block, &kernel)?;
                        Ok((kernel, tables))
                    });
                    step.kernel = Some(Action::Launch(kernels.collect::<Result<_>>()?));
                }
                Err(_) if step.nodes.len() > 1 => {
                    let mut singles = step.nodes.into_iter().map(Group::single);
                    return singles.try_for_each(|single| self.add(block, &single, steps));
                }
                Err(Refusal(reason)) => {
                    self.fallbacks.push(format!("{}: {reason}", node.describe(block)))
                }
            }
        }
        steps.push(step);
        Ok(())
    }

    /// Uploads the constants that a kernel reads, and gives its tables.
    fn upload_arguments(&mut self, block: &Block, kernel: &Kernel) -> Result<Vec<Arc<Buffer>>> {
        let mut tables = Vec::new();
        for (_, argument) in &kernel.buffers {
            match argument {
                Argument::Input(id) | Argument::Updated { input: id, .. } => {
                    self.upload_constants(block, &[*id])?
                }
                Argument::Table(words) => {
                    tables.push(Arc::new(self.queue.upload(bytemuck::cast_slice(words))?));
                }
                _ => {}
            }
        }
        Ok(tables)
    }

    fn upload_constants(&mut self, block: &Block, ids: &[ValueId]) -> Result<()> {
        for &id in ids {
            if let Some(tensor) = block[id].constant()
                && let Entry::Vacant(entry) = self.constants.entry((self.position, id))
            {
                entry.insert(Arc::new(self.queue.upload(tensor.bytes())?));
            }
        }
        Ok(())
    }
}
