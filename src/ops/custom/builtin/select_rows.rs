//! `select_rows`: chooses from two tensors, element by element or slice by slice.

use super::runs::{OneThread, Words, assemble, sizes, source};
use super::{attributes, check_type, data_type, inputs, legal, output_shape};
use crate::ops::custom::{CustomNode, CustomOperator, CustomResult, OpenClKernel, Workers};
use crate::tensor::{DType, Tensor, element_count};

pub(super) struct SelectRows;

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct NoAttributes {}

/// The number of elements that each condition chooses.
fn row_len(node: &CustomNode) -> usize {
    element_count(output_shape(node)) / element_count(node.inputs()[0].1)
}

fn select(node: &CustomNode, inputs: &[&Tensor], workers: &dyn Workers) -> Vec<Tensor> {
    let condition = inputs[0].bytes();
    assemble(node, workers, row_len(node), |row| {
        (inputs[if condition[row] != 0 { 1 } else { 2 }], row)
    })
}

impl CustomOperator for SelectRows {
    fn check_tensor_attributes(&self, node: &CustomNode) -> CustomResult<Vec<Vec<usize>>> {
        let NoAttributes {} = attributes(node)?;
        let [(condition_type, condition), (x_type, x), (y_type, y)] = inputs(node)?;
        data_type(node, [x_type, y_type], true)?;
        check_type("condition", condition_type, DType::Bool)?;
        legal!("same_shape", x == y, "shapes {x:?} and {y:?} differ");
        let fits = condition == x || Some(condition) == x.get(..1);
        legal!(
            "condition_shape",
            fits,
            "condition has shape {condition:?}, which is neither {x:?} nor its first axis"
        );
        Ok(vec![x.to_vec()])
    }

    fn eval(&self, node: &CustomNode, inputs: &[&Tensor]) -> CustomResult<Vec<Tensor>> {
        Ok(select(node, inputs, &OneThread))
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
        Some(select(node, inputs, workers))
    }

    fn opencl_kernels(&self, node: &CustomNode) -> Option<Vec<OpenClKernel>> {
        let words = Words::of_runs(node.output_type(0), row_len(node));
        let count = element_count(node.inputs()[0].1) * words.per_run;
        let kernel = words.kernel(
            "select_rows",
            source!("select_rows.cl"),
            count.div_ceil(16 / words.bytes),
        );
        Some(vec![kernel.input(0).input(1).input(2).words(sizes([count, words.per_run])).output(0)])
    }
}
