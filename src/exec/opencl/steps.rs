//! A graph made ready for a device: for each block its steps, with kernels built and constants
//! uploaded.

use std::sync::Arc;

use super::driver::{Buffer, Kernel, Queue};
use super::fusion;
use super::launch::Argument;
use super::lower::{self, Refusal};
use crate::error::Result;
use crate::exec::Program;
use crate::graph::{Block, ValueId};
use crate::ops::Op;

pub(super) enum Action {
    /// Each kernel comes with the buffers of its [`Argument::Table`]s.
    Launch(Vec<(Kernel, Vec<Arc<Buffer>>)>),
    /// Each output is the input at the same position, under another name or shape.
    Share,
    CondIf,
    WhileLoop,
    /// The reference evaluates the node.
    Host,
}

/// A node, or several that share a kernel.
pub(super) struct Step {
    /// Positions in the block, ascending.
    pub nodes: Vec<usize>,
    pub action: Action,
    /// The values that are not needed afterwards.
    pub freed: Vec<ValueId>,
}

impl Step {
    /// The node whose outputs are the step's.
    pub fn last(&self) -> usize {
        self.nodes[self.nodes.len() - 1]
    }
}

pub(super) struct BlockSteps {
    pub steps: Vec<Step>,
    /// For each value, its elements if it is a constant that is needed on the device.
    pub constants: Vec<Option<Arc<Buffer>>>,
}

pub(super) struct Steps {
    pub blocks: Vec<BlockSteps>,
    /// The nodes that have no kernel on this device, each with the reason.
    pub fallbacks: Vec<String>,
}

impl Steps {
    pub fn new(queue: &Queue, program: &Program, is_fused: bool) -> Result<Self> {
        let mut all = Self { blocks: Vec::new(), fallbacks: Vec::new() };
        for block in program.graph().blocks() {
            let groups = if is_fused {
                fusion::groups(block)
            } else {
                block.computed_nodes().map(|(position, _)| vec![position]).collect()
            };
            let mut builder = Builder {
                queue,
                program,
                block,
                steps: Vec::new(),
                constants: vec![None; block.values.len()],
                fallbacks: &mut all.fallbacks,
            };
            groups.into_iter().try_for_each(|group| builder.add(group))?;
            all.blocks.push(builder.finish()?);
        }
        Ok(all)
    }
}

struct Builder<'a> {
    queue: &'a Queue,
    program: &'a Program,
    block: &'a Block,
    steps: Vec<Step>,
    constants: Vec<Option<Arc<Buffer>>>,
    fallbacks: &'a mut Vec<String>,
}

impl Builder<'_> {
    fn add(&mut self, nodes: Vec<usize>) -> Result<()> {
        let (block, abilities) = (self.block, &self.queue.device().abilities);
        let node = &block.nodes[nodes[0]];
        let action = match node.op {
            Op::CondIf => self.passing(&node.inputs, Action::CondIf)?,
            Op::WhileLoop => self.passing(&node.inputs, Action::WhileLoop)?,
            Op::Identity
            | Op::Reshape
            | Op::ReshapeBlockScaled
            | Op::VariableRead
            | Op::VariableWrite => {
                self.passing(&node.inputs[..node.outputs.len()], Action::Share)?
            }
            op if op.is_shape_operator() => Action::Host,
            _ => match lower::fitted(self.program, block, &nodes, abilities, |launch| {
                self.queue.largest_group(launch)
            })? {
                Ok(launches) => {
                    let kernels = launches.into_iter().map(|launch| {
                        let kernel = self.queue.configure(launch)?;
                        let tables = self.upload_arguments(&kernel)?;
                        Ok((kernel, tables))
                    });
                    Action::Launch(kernels.collect::<Result<_>>()?)
                }
                Err(_) if nodes.len() > 1 => {
                    return nodes.into_iter().try_for_each(|node| self.add(vec![node]));
                }
                Err(Refusal(reason)) => {
                    self.fallbacks.push(format!("{}: {reason}", node.describe(block)));
                    Action::Host
                }
            },
        };
        self.steps.push(Step { nodes, action, freed: Vec::new() });
        Ok(())
    }

    /// An action that hands these values on as they are.
    fn passing(&mut self, ids: &[ValueId], action: Action) -> Result<Action> {
        ids.iter().try_for_each(|&id| self.upload_constant(id))?;
        Ok(action)
    }

    /// Uploads the constants that a kernel reads, and gives its tables.
    fn upload_arguments(&mut self, kernel: &Kernel) -> Result<Vec<Arc<Buffer>>> {
        let mut tables = Vec::new();
        for (_, argument) in &kernel.buffers {
            match argument {
                Argument::Input(id) | Argument::Updated { input: id, .. } => {
                    self.upload_constant(*id)?
                }
                Argument::Table(words) => {
                    tables.push(Arc::new(self.queue.upload(bytemuck::cast_slice(words))?));
                }
                _ => {}
            }
        }
        Ok(tables)
    }

    fn upload_constant(&mut self, id: ValueId) -> Result<()> {
        if let (Some(tensor), None) = (self.block[id].constant(), &self.constants[id.index()]) {
            self.constants[id.index()] = Some(Arc::new(self.queue.upload(tensor.bytes())?));
        }
        Ok(())
    }

    fn finish(mut self) -> Result<BlockSteps> {
        let block = self.block;
        block.outputs.iter().try_for_each(|&id| self.upload_constant(id))?;
        let touched = self.steps.iter().map(|step| {
            let nodes = step.nodes.iter().map(|&position| &block.nodes[position]);
            nodes.flat_map(|node| node.inputs.iter().chain(&node.outputs)).copied()
        });
        let freed = block.last_uses(touched);
        self.steps.iter_mut().zip(freed).for_each(|(step, freed)| step.freed = freed);
        Ok(BlockSteps { steps: self.steps, constants: self.constants })
    }
}
