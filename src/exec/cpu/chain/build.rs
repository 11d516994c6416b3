//! Turning a group of nodes into a chain.

use std::sync::Arc;

use super::code::Element;
use super::compile::compile;
use super::ending::Ending;
use super::load::Load;
use super::terms::{Term, Terms};
use super::{Chain, ElementwiseNode, Producer, rows_and_columns};
use crate::exec::cpu::context::KernelContext;
use crate::exec::cpu::lanes::Lane;
use crate::exec::cpu::simd::MAX_LANES;
use crate::graph::ValueId;
use crate::tensor::{DType, Tensor, element_count};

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
        let is_byte = |id: ValueId| context.dtype(id) == DType::Int8;
        let mut needs_rows = false;
        // Short rows would be mostly padding, so they are ignored if nothing else needs them.
        let is_flat = producer.is_none()
            && rows_and_columns(context.shape(output)).1 < MAX_LANES
            && nodes.iter().all(|(_, node)| !node.is_per_channel);
        let mut terms = Terms::new(context.resources.isa);
        // The term of each value that has as many elements as the output.
        let mut held: Vec<(ValueId, usize)> = Vec::new();
        if let Some(id) = producer.as_ref().map(|producer| output_of(producer.0)) {
            held.push((id, terms.add(Term::Produced, is_byte(id))));
        }
        for (position, elementwise) in nodes {
            let result = output_of(position);
            let shape = context.shape(result);
            needs_rows |= elementwise.is_per_channel;
            let mut term_of = |id: ValueId| {
                if let Some(&(_, term)) = held.iter().find(|held| held.0 == id) {
                    return term;
                }
                let lane = context.lane(id).expect("a chain reads only types that have lanes");
                if let Some(bits) = context.constant(id).and_then(|c| scalar_bits(c, lane)) {
                    return terms.add(Term::Constant(bits), false);
                }
                let input = inputs.iter().position(|&input| input == id).expect("it is an input");
                // A reshape's operand has other dimensions than its result, but the same rows.
                let is_whole = element_count(context.shape(id)) == element_count(shape);
                let operand = if is_whole { shape } else { context.shape(id) };
                let is_broadcast = Load::is_broadcast(operand, shape);
                needs_rows |= is_broadcast && !is_flat;
                let new = if is_broadcast && is_flat { Load::flat } else { Load::new };
                let (load, element) =
                    (new(input, lane, operand, shape), Element::of(context.dtype(id)));
                let term = terms.add(Term::Input(load, element), is_byte(id));
                held.extend(is_whole.then_some((id, term)));
                term
            };
            let mut operands: Vec<usize> =
                elementwise.operands.into_iter().map(&mut term_of).collect();
            let actions = elementwise.actions.len();
            for (i, action) in elementwise.actions.into_iter().enumerate() {
                let is_byte = i + 1 == actions && is_byte(result);
                operands = vec![terms.add(Term::Computed(action, operands), is_byte)];
            }
            held.push((result, operands[0]));
        }
        let (dtype, shape) = (context.dtype(output), context.shape(output));
        let columns = match &producer {
            Some((_, producer)) => producer.columns(),
            None if needs_rows => rows_and_columns(shape).1,
            None => element_count(shape),
        };
        let program = compile(terms.finish(), held[held.len() - 1].1, Element::of(dtype));
        Self {
            resources: Arc::clone(context.resources),
            ending: producer.as_ref().and_then(|_| Ending::of(&program)),
            producer: producer.map(|producer| producer.1),
            program,
            dtype,
            shape: shape.to_vec(),
            columns,
        }
    }
}

/// The bits of a 32-bit lane that holds the one element of `tensor`.
fn scalar_bits(tensor: &Tensor, lane: Lane) -> Option<i32> {
    match lane {
        _ if tensor.len() != 1 => None,
        Lane::I32 => Some(tensor.at::<i64>(0) as i32),
        // A NaN's payload would be lost on the way.
        Lane::F32 => Some(tensor.at::<f64>(0) as f32).filter(|x| !x.is_nan()).map(bytemuck::cast),
        _ => None,
    }
}
