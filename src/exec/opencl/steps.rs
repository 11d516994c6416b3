//! A graph made ready for a device: its schedule, with kernels built and constants uploaded.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use super::driver::{Buffer, Kernel, Queue};
use super::launch::{Argument, Launch};
use super::lower::{self, Refusal};
use crate::error::Result;
use crate::exec::Program;
use crate::exec::schedule::fusion::{self, Fusion, Group};
use crate::exec::schedule::{Schedule, Step};
use crate::graph::{Block, ValueId};

/// Keeps programs quick to build, and their arguments few.
const MOST_ELEMENTWISE: usize = 12;

pub(super) enum Action {
    /// These kernels, in order.
    Launch(Vec<Kernel>),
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
        // Other queues may run the steps.
        queue.finish()?;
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
        let groups = fusion::groups(block, MOST_ELEMENTWISE, role_of, can_join);
        self.build_ahead(block, &groups);
        let mut steps = Vec::new();
        for group in groups {
            self.add(block, &group, &mut steps)?;
        }
        self.upload_constants(block, &block.outputs)?;
        Ok(steps)
    }

    /// Builds the groups' programs side by side. Drivers for CPUs are left to their own threads.
    fn build_ahead(&self, block: &Block, groups: &[Group]) {
        let device = self.queue.device();
        if !device.abilities.is_cpu {
            let lowered = |group: &Group| {
                lower::group(self.program, block, &group.nodes(), &device.abilities).ok()
            };
            let launches = groups.iter().filter_map(lowered).flatten();
            device.build_ahead(launches.map(|launch| launch.source()).collect());
        }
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
            let footprint = |launch: &_| self.queue.footprint(launch);
            match lower::fitted(self.program, block, &step.nodes, abilities, footprint)? {
                Ok(launches) => {
                    step.kernel = Some(Action::Launch(self.configure(block, launches)?))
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

    fn configure(&mut self, block: &Block, launches: Vec<Launch>) -> Result<Vec<Kernel>> {
        // The scratch buffers that were made from constants, by their ids.
        let (mut kernels, mut prepared) = (Vec::new(), HashMap::new());
        for launch in launches {
            let runs_once = launch.runs_once;
            let kernel = self.queue.configure(launch)?;
            if runs_once
                && let [(_, Argument::Input(input)), (_, Argument::Scratch { id, bytes })] =
                    kernel.buffers[..]
                && let Some(constant) = block[input].constant()
            {
                let buffers = [self.queue.upload(constant.bytes())?, self.queue.allocate(bytes)?];
                let buffers = buffers.map(Arc::new);
                self.queue.launch(&kernel, &buffers)?;
                prepared.insert(id, Arc::clone(&buffers[1]));
                continue;
            }
            kernels.push(kernel.bind(|argument| match argument {
                Argument::Input(id) => self.upload_constant(block, *id),
                // Each run changes a copy of its own, so this is uploaded but not bound.
                Argument::Updated { input, .. } => {
                    self.upload_constant(block, *input).and(Ok(None))
                }
                Argument::Scratch { id, .. } => Ok(prepared.get(id).cloned()),
                Argument::Table(words) => {
                    Ok(Some(Arc::new(self.queue.upload(bytemuck::cast_slice(words))?)))
                }
                _ => Ok(None),
            })?);
        }
        Ok(kernels)
    }

    /// The buffer of a value, if that is a constant.
    fn upload_constant(&mut self, block: &Block, id: ValueId) -> Result<Option<Arc<Buffer>>> {
        let Some(tensor) = block[id].constant() else { return Ok(None) };
        Ok(Some(Arc::clone(match self.constants.entry((self.position, id)) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(Arc::new(self.queue.upload(tensor.bytes())?)),
        })))
    }

    fn upload_constants(&mut self, block: &Block, ids: &[ValueId]) -> Result<()> {
        ids.iter().try_for_each(|&id| self.upload_constant(block, id).map(drop))
    }
}
