//! `gather_axis`: NumPy's `take`, in which the indices' shape takes the place of one axis.

use super::runs::{OneThread, Words, assemble, sizes, source};
use super::{axis, check_type, data_type, inputs, legal};
use crate::ops::custom::{
    CustomFault, CustomNode, CustomOperator, CustomResult, OpenClKernel, Workers,
};
use crate::tensor::{DType, Tensor, element_count, index_of};

pub(super) struct GatherAxis;

/// The values as `[outer, size, inner]`, where `size` is that of the axis.
fn split(node: &CustomNode) -> CustomResult<[usize; 3]> {
    let shape = node.inputs()[0].1;
    let axis = axis(node, shape.len())?;
    Ok([element_count(&shape[..axis]), shape[axis], element_count(&shape[axis + 1..])])
}

fn gather(
    node: &CustomNode,
    inputs: &[&Tensor],
    workers: &dyn Workers,
) -> CustomResult<Vec<Tensor>> {
    let ([_, size, inner], indices) = (split(node)?, inputs[1].elements::<i32>());
    if let Some(offset) =
        indices.iter().position(|&index| !(0..size as i64).contains(&index.into()))
    {
        let (position, index) = (index_of(inputs[1].shape(), offset), indices[offset]);
        let message = format!("indices{position:?} = {index}, but the axis has size {size}");
        return Err(CustomFault::unpredictable("index_in_range", message));
    }
    let count = indices.len();
    Ok(assemble(node, workers, inner, |run| {
        (inputs[0], run / count * size + indices[run % count] as usize)
    }))
}

impl CustomOperator for GatherAxis {
    fn check_tensor_attributes(&self, node: &CustomNode) -> CustomResult<Vec<Vec<usize>>> {
        let [(dtype, values), (index_type, indices)] = inputs(node)?;
        data_type(node, [dtype], true)?;
        check_type("indices", index_type, DType::Int32)?;
        legal!(
            "input_rank",
            (1..=6).contains(&values.len()),
            "values has rank {}, not 1 to 6",
            values.len()
        );
        let axis = axis(node, values.len())?;
        Ok(vec![[&values[..axis], indices, &values[axis + 1..]].concat()])
    }

    fn eval(&self, node: &CustomNode, inputs: &[&Tensor]) -> CustomResult<Vec<Tensor>> {
        gather(node, inputs, &OneThread)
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
        gather(node, inputs, workers).ok()
    }

    fn opencl_kernels(&self, node: &CustomNode) -> Option<Vec<OpenClKernel>> {
        let ([outer, size, inner], indices) =
            (split(node).ok()?, element_count(node.inputs()[1].1));
        let words = Words::of_runs(node.output_type(0), inner);
        let count = outer * indices * words.per_run;
        let kernel =
            words.kernel("gather_axis", source!("gather_axis.cl"), count).input(0).input(1);
        Some(vec![kernel.words(sizes([count, words.per_run, indices, size])).output(0).status()])
    }
}
