//! Single elementwise nodes on narrow integers and Booleans, in their own width.
//!
//! A chain would widen each element to 32 bits and narrow it again, which takes several times as
//! long as these operators do. So a node that is fused with no other runs here.

use std::sync::Arc;

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::context::{Kernel, KernelContext, Resources};
use super::simd::{Isa, with_simd};
use crate::exec::interrupt::Interrupt;
use crate::graph::{GraphNode, ValueId};
use crate::ops::Op;
use crate::tensor::DType::{self, Bool, Int8, Int16, Int32};
use crate::tensor::{Tensor, element_count};

const TASK_ELEMENTS: usize = 1 << 15;

/// Fills its last argument from the first two, which are the same if there is one operand.
type Pass = Box<dyn Fn(&[u8], &[u8], &mut [u8]) + Send + Sync>;

struct Bytewise {
    resources: Arc<Resources>,
    /// The operands' positions among the step's inputs.
    operands: [usize; 2],
    pass: Pass,
    dtype: DType,
    shape: Vec<usize>,
}

/// The kernel for a step that has only this node, which could be in a chain, and reads `inputs`.
pub(super) fn kernel(
    context: &KernelContext,
    node: &GraphNode,
    inputs: &[ValueId],
) -> Option<Box<dyn Kernel>> {
    let (isa, output) = (context.resources.isa, node.outputs[0]);
    let operands = [node.inputs[0], node.inputs[usize::from(node.op.kind().is_pairwise())]];
    let (dtype, shape) = (context.dtype(output), context.shape(output));
    if operands.iter().any(|&id| context.shape(id) != shape) {
        return None;
    }
    let (min, max) = (node.attributes.min_val, node.attributes.max_val);
    let pass = match (node.op, context.dtype(operands[0]), dtype) {
        (Op::BitwiseAnd | Op::LogicalAnd, ..) => pass(isa, |a: u8, b| a & b),
        (Op::BitwiseOr | Op::LogicalOr, ..) => pass(isa, |a: u8, b| a | b),
        (Op::BitwiseXor | Op::LogicalXor, ..) => pass(isa, |a: u8, b| a ^ b),
        (Op::BitwiseNot | Op::LogicalNot, ..) => {
            let flipped = if dtype == Bool { 1 } else { !0 };
            pass(isa, move |x: u8, _| x ^ flipped)
        }
        (Op::Clamp, Int8, _) => clamp(isa, min as i8, max as i8),
        (Op::Clamp, Int16, _) => clamp(isa, min as i16, max as i16),
        (Op::Negate, Int8, _) => {
            let zero_point = |i| context.operands(node).scalar::<i64>(i).ok();
            let both = (zero_point(1)? + zero_point(2)?) as i16;
            pass(isa, move |x: i8, _| both.wrapping_sub(x.into()).clamp(-128, 127) as i8)
        }
        (Op::Cast, Bool | Int8, Bool | Int8) => pass(isa, |x: u8, _| u8::from(x != 0)),
        (Op::Cast, Bool | Int8, Int32) => pass(isa, |x: i8, _| i32::from(x)),
        (Op::Cast, Int16, Int8) => pass(isa, |x: i16, _| x as i8),
        _ => return None,
    };
    let [a, b] = operands.map(|id| inputs.iter().position(|&input| input == id));
    let resources = Arc::clone(context.resources);
    Some(Box::new(Bytewise { resources, operands: [a?, b?], pass, dtype, shape: shape.to_vec() }))
}

fn pass<A: Pod, R: Pod>(isa: Isa, f: impl Fn(A, A) -> R + Copy + Send + Sync + 'static) -> Pass {
    Box::new(move |a, b, to| {
        let (a, b, to): (&[A], &[A], &mut [R]) = (cast_slice(a), cast_slice(b), cast_slice_mut(to));
        with_simd!(isa, _ => for ((to, &a), &b) in to.iter_mut().zip(a).zip(b) {
            *to = f(a, b);
        });
    })
}

fn clamp<T: Pod + Ord + Send + Sync>(isa: Isa, min: T, max: T) -> Pass {
    pass(isa, move |x: T, _| x.max(min).min(max))
}

impl Kernel for Bytewise {
    fn run(&self, inputs: &[&Tensor], _: &Interrupt) -> Option<Vec<Tensor>> {
        let ([a, b], width) = (self.operands.map(|i| inputs[i]), self.dtype.width());
        let mut output = self.resources.memory.block(element_count(&self.shape) * width);
        let (size, work) = (TASK_ELEMENTS * width, output.len() / 32);
        self.resources.threads.for_each_chunk(&mut output, size, work, &|task, to| {
            let start = task * TASK_ELEMENTS * a.dtype().width();
            (self.pass)(&a.bytes()[start..], &b.bytes()[start..], to);
        });
        Some(vec![output.into_tensor(self.dtype, &self.shape)])
    }
}
