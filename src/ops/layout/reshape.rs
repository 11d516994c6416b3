//! RESHAPE and RESHAPE_BLOCK_SCALED.

use super::LAYOUT;
use crate::ops::prelude::*;
use crate::ops::shared::{LIST_LENGTH, SCALED_RULES, check_values_and_scales, scale_shape};
use crate::tensor::element_count;

const SAME_SIZE: Rule = Rule::error_if("same_size");

pub(crate) static RESHAPE: Operator = Operator {
    kind: Kind::Reshape,
    inputs: &[arg("input1", "in_out_t"), shape_arg("shape")],
    rules: &[&[SAME_SIZE]],
    check: |node| Ok(vec![dims(&new_shape(node)?)]),
    eval,
    ..LAYOUT
};

pub(crate) static RESHAPE_BLOCK_SCALED: Operator = Operator {
    kind: Kind::Reshape,
    inputs: &[list("input", ArgumentType::ValuesAndScales), shape_arg("new_value_shape")],
    outputs: &[list("output", ArgumentType::ValuesAndScales)],
    type_names: &["in_out_t", "scale_t"],
    types: &[
        draft(&[BOOL | I64, ABSENT], PRO_ANY),
        draft(&[I8 | I16 | I32, ABSENT], PRO_INT),
        draft(&[FP8 | FP16 | BF16 | FP32, ABSENT], PRO_FP),
        draft(&[MX, UE8M0], PRO_FP),
    ],
    rules: &[&[LIST_LENGTH, SAME_SIZE], SCALED_RULES],
    check: |node| {
        let has_scales = check_values_and_scales(node, 1)?;
        let shape = new_shape(node)?;
        let scales = has_scales.then(|| scale_shape(&shape)).transpose()?;
        Ok([dims(&shape)].into_iter().chain(scales).collect())
    },
    eval,
    ..Operator::DEFAULT
};

/// The last input's entries. As in MLIR, one of them may be -1 for "whatever is left".
fn new_shape(node: &Operands) -> Checked<Vec<usize>> {
    let (old, entries) = (node.shape(0)?, node.entries(node.inputs.len() - 1)?);
    let mut shape: Vec<usize> = entries.iter().map(|&dim| dim.try_into().unwrap_or(0)).collect();
    if let Some(open) = entries.iter().position(|&dim| dim == -1) {
        shape[open] = 1;
        shape[open] = element_count(old).checked_div(element_count(&shape)).unwrap_or(0);
    }
    let size = element_count(old);
    ensure!(
        SAME_SIZE,
        element_count(&shape) == size,
        "the {size} elements of shape {old:?} do not make shape {entries:?}"
    );
    Ok(shape)
}

fn eval(call: &mut Call) -> Evaluated {
    (0..call.outputs.len()).map(|i| Ok(call.value(i)?.reshaped(call.output_shape(i)?))).collect()
}
