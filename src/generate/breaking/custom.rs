//! Breaking the rules of the built-in custom operators.

use serde_json::{Value, json};

use super::mutator::Mutator;
use super::signature;
use crate::generate::values::{Domain, Scalar::Int, tensor};
use crate::ops::spec::Rule;
use crate::tensor::{BLOCK_SIZE, DType};

macro_rules! rules {
    ($operator:literal: $($illegal:literal)* $(; $unpredictable:literal)?) => {
        ($operator, &[
            Rule::error_if(concat!($operator, ".attributes")),
            Rule::error_if(concat!($operator, ".input_count")),
            Rule::error_if(concat!($operator, ".output_count")),
            Rule::error_if(concat!($operator, ".supported_types")),
            $(Rule::error_if(concat!($operator, ".", $illegal)),)*
            $(Rule::require(concat!($operator, ".", $unpredictable)),)?
        ])
    };
}

/// Each custom operator with its rules, which are listed here because it has no operator table.
pub(in crate::generate) const OPERATORS: [(&str, &[Rule]); 5] = [
    rules!("gather_axis": "same_type" "input_rank" "axis_in_range"; "index_in_range"),
    rules!("range": "not_empty" "step_not_zero" "step_sign" "quantised_integer" "scale_positive"
        "unsigned_only_8_or_16_bits" "values_fit_type"),
    rules!("scatter_nd": "same_type" "index_depth" "updates_shape"; "no_overflow"),
    rules!("select_rows": "same_type" "same_shape" "condition_shape"),
    rules!("stack": "same_type" "same_shape" "axis_in_range"),
];

pub(super) fn change(mutator: &mut Mutator, rule: &str) -> Option<()> {
    let last = mutator.node.inputs.len().saturating_sub(1);
    let rule = match rule.split_once('.') {
        Some((_, own)) => own,
        None if rule == "whole_blocks" && !mutator.request.custom.is_empty() => {
            return split_block(mutator);
        }
        None => return None,
    };
    match rule {
        "attributes" => set(mutator, json!({ "unknown": 1 })),
        "axis_in_range" => set(mutator, json!({ "axis": 3 })),
        "not_empty" => set(mutator, json!({ "start": 1, "end": 1 })),
        "step_not_zero" => set(mutator, json!({ "step": 0 })),
        "step_sign" => set(mutator, json!({ "step": -1 })),
        "quantised_integer" => set(mutator, json!({ "scale": 1 })),
        "scale_positive" => set(mutator, json!({ "scale": -1 })),
        "unsigned_only_8_or_16_bits" => {
            set(mutator, json!({ "start": 0, "output_unsigned": true }))
        }
        "values_fit_type" => set(mutator, json!({ "start": 1e6, "end": 2e6, "step": 1e6 })),
        "same_type" => {
            mutator.node.outputs[0].dtype = DType::Bf16;
            Some(())
        }
        "supported_types" => {
            let dtype = mutator.node.outputs[0].dtype;
            let outputs = &mut mutator.node.outputs;
            outputs[0].dtype = DType::Int48;
            for input in mutator.node.inputs.iter_mut().filter(|input| input.data.dtype() == dtype)
            {
                input.replace(tensor(DType::Int48, input.data.shape(), &mut |_| Int(0)));
            }
            Some(())
        }
        "input_rank" => mutator.fill(0, &[], Int(0)),
        "same_shape" | "updates_shape" => mutator.stretch(last, 0, 2),
        "condition_shape" => mutator.stretch(0, 0, 2),
        "index_depth" => mutator.stretch(1, 1, 3),
        "index_in_range" => mutator.set_all(1, Int(1)),
        "no_overflow" => {
            let most = Int(Domain::ANY.limits(mutator.node.outputs[0].dtype).1);
            mutator
                .set_all(0, most)
                .and(mutator.set_all(2, most))
                .and(set(mutator, json!({ "function": "add" })))
        }
        _ => signature::change(mutator, rule),
    }
}

/// Replaces some of the attributes.
fn set(mutator: &mut Mutator, changes: Value) -> Option<()> {
    let text = &mut mutator.node.attributes.implementation_attrs;
    let mut attributes: Value = serde_json::from_slice(text).ok()?;
    attributes.as_object_mut()?.extend(changes.as_object()?.clone());
    *text = attributes.to_string().into();
    Some(())
}

fn split_block(mutator: &mut Mutator) -> Option<()> {
    let output = &mut mutator.node.outputs[0];
    (output.dtype, output.shape) = (DType::BlockFp8E4M3, vec![BLOCK_SIZE / 2]);
    mutator.request.version.includes(crate::ops::Version::V1_1).then_some(())
}
