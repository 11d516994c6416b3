//! `stack`: joins tensors of one shape along a new axis.

use super::runs::{OneThread, Words, assemble, sizes, source};
use super::{axis, data_type, legal};
use crate::ops::custom::{CustomNode, CustomOperator, CustomResult, OpenClKernel, Workers};
use crate::tensor::{Tensor, element_count};

pub(super) struct Stack;

/// The number of runs that each input gives, and their length.
fn runs(node: &CustomNode) -> CustomResult<(usize, usize)> {
    let shape = node.inputs()[0].1;
    let (outer, inner) = shape.split_at(axis(node, shape.len() + 1)?);
    Ok((element_count(outer), element_count(inner)))
}

fn stack(
    node: &CustomNode,
    inputs: &[&Tensor],
    workers: &dyn Workers,
) -> CustomResult<Vec<Tensor>> {
    Ok(assemble(node, workers, runs(node)?.1, |run| {
        (inputs[run % inputs.len()], run / inputs.len())
    }))
}

impl CustomOperator for Stack {
    fn check_tensor_attributes(&self, node: &CustomNode) -> CustomResult<Vec<Vec<usize>>> {
        let inputs = node.inputs();
        legal!("input_count", !inputs.is_empty(), "there is nothing to stack");
        data_type(node, inputs.iter().map(|input| input.0), true)?;
        let mut shape = inputs[0].1.to_vec();
        for (_, other) in inputs {
            legal!("same_shape", *other == shape, "shapes {shape:?} and {other:?} differ");
        }
        shape.insert(axis(node, shape.len() + 1)?, inputs.len());
        Ok(vec![shape])
    }

    fn eval(&self, node: &CustomNode, inputs: &[&Tensor]) -> CustomResult<Vec<Tensor>> {
        stack(node, inputs, &OneThread)
    }

    fn is_exact(&self) -> bool {
        true
    }

    fn eval_cpu(
        &self,
        node: &CustomNode,
        inputs: &[&Tensor],
        workers: &dyn Workers,
    ) -> Option<Vec<Tensor>> {
        stack(node, inputs, workers).ok()
    }

    fn opencl_kernels(&self, node: &CustomNode) -> Option<Vec<OpenClKernel>> {
        let ((runs, len), inputs) = (runs(node).ok()?, node.inputs().len());
        let words = Words::of_runs(node.output_type(0), len);
        let (count, run) = (runs * words.per_run, words.per_run);
        let kernel = |i| {
            words
                .kernel("stack", source!("stack.cl"), count)
                .input(i)
                .words(sizes([count, run, inputs, i]))
                .output(0)
        };
        Some((0..inputs).map(kernel).collect())
    }
}
