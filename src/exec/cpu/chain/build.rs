//! Turning a group of nodes into instructions.

use std::sync::Arc;

use super::load::Load;
use super::{Chain, ElementwiseNode, Instruction, Producer, rows_and_columns};
use crate::exec::cpu::context::KernelContext;
use crate::exec::cpu::simd::MAX_LANES;
use crate::graph::ValueId;
use crate::tensor::element_count;

impl Chain {
    /// The kernel for an optional producer and the elementwise nodes after it, each given with its
    /// position in the block. They read `inputs`, and other nodes read only `output`.
    pub fn new(
        context: &KernelContext,
        producer: Option<(usize, Box<dyn Producer>)>,
        nodes: Vec<(usize, ElementwiseNode)>,
        inputs: &[ValueId],
        output: ValueId,
    ) -> Self {
        let output_of = |position: usize| context.block.nodes[position].outputs[0];
        let mut needs_rows = false;
        // Short rows would be mostly padding, so they are ignored if nothing else needs them.
        let is_flat = producer.is_none()
            && rows_and_columns(context.shape(output)).1 < MAX_LANES
            && nodes.iter().all(|(_, node)| !node.is_per_channel);
        // Each value gets its own register for now: instruction `i` writes register `i + 1`.
        let mut instructions = Vec::new();
        let mut held: Vec<(ValueId, usize)> =
            producer.iter().map(|p| (output_of(p.0), 0)).collect();
        for (position, elementwise) in nodes {
            let shape = context.shape(output_of(position));
            needs_rows |= elementwise.is_per_channel;
            let mut register_of = |id: ValueId| {
                if let Some(&(_, register)) = held.iter().find(|held| held.0 == id) {
                    return register;
                }
                let input = inputs.iter().position(|&input| input == id).expect("it is an input");
                let lane = context.lane(id).expect("a chain reads only types that have lanes");
                // A reshape's operand has other dimensions than its result, but the same rows.
                let is_whole = element_count(context.shape(id)) == element_count(shape);
                let operand = if is_whole { shape } else { context.shape(id) };
                let is_broadcast = Load::is_broadcast(operand, shape);
                needs_rows |= is_broadcast && !is_flat;
                let new = if is_broadcast && is_flat { Load::flat } else { Load::new };
                let to = instructions.len() + 1;
                instructions.push(Instruction::Load { load: new(input, lane, operand, shape), to });
                held.extend(is_whole.then_some((id, to)));
                to
            };
            let mut operands: Vec<usize> =
                elementwise.operands.into_iter().map(&mut register_of).collect();
            for operation in elementwise.operations {
                let to = instructions.len() + 1;
                instructions.push(Instruction::Apply { operation, operands, to });
                operands = vec![to];
            }
            held.push((output_of(position), operands[0]));
        }
        let (registers, result) = share_registers(&mut instructions, held[held.len() - 1].1);
        let shape = context.shape(output);
        let columns = match &producer {
            Some((_, producer)) => producer.columns(),
            None if needs_rows => rows_and_columns(shape).1,
            None => element_count(shape),
        };
        Self {
            resources: Arc::clone(context.resources),
            producer: producer.map(|producer| producer.1),
            instructions,
            registers,
            result,
            dtype: context.dtype(output),
            shape: shape.to_vec(),
            columns,
        }
    }
}

/// Allocates registers: values that are never live at the same time share one. Returns the number
/// of registers, and the one that holds `result`.
fn share_registers(instructions: &mut [Instruction], result: usize) -> (usize, usize) {
    let mut last_read = vec![0; instructions.len() + 1];
    for (i, instruction) in instructions.iter().enumerate() {
        if let Instruction::Apply { operands, .. } = instruction {
            operands.iter().for_each(|&value| last_read[value] = i);
        }
    }
    last_read[result] = usize::MAX;
    // The value in each register, and the register of each value.
    let (mut contents, mut places) = (vec![0], vec![0]);
    for (i, instruction) in instructions.iter_mut().enumerate() {
        if let Instruction::Apply { operands, .. } = instruction {
            operands.iter_mut().for_each(|value| *value = places[*value]);
        }
        let (Instruction::Load { to, .. } | Instruction::Apply { to, .. }) = instruction;
        let register =
            contents.iter().position(|&value| last_read[value] < i).unwrap_or_else(|| {
                contents.push(0);
                contents.len() - 1
            });
        contents[register] = *to;
        places.push(register);
        *to = register;
    }
    (contents.len(), places[result])
}
