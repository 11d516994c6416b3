//! CAST.

use super::block_scaled::{scale_of_each, to_blocks};
use crate::ops::elementwise::{map, try_map};
use crate::ops::prelude::*;

const UNSIGNED_IS_INTEGER: Rule = Rule::error_if("unsigned_input_is_integer");
const NOT_NAN: Rule = Rule::require("integer_from_nan");

const INTS: TypeSet = I8 | I16 | I32;
const WIDE_FLOATS: TypeSet = FP16 | BF16 | FP32;

pub(crate) static CAST: Operator = Operator {
    kind: Kind::Elementwise(Elementwise::Cast),
    inputs: &[arg("input", "in_t")],
    outputs: &[arg("output", "out_t")],
    type_names: &["in_t", "out_t"],
    types: &[
        row(&[BOOL, INTS], PRO_INT),
        row(&[I8, BOOL | I16 | I32], PRO_INT),
        row(&[I16, BOOL | I8 | I32], PRO_INT),
        row(&[I32, BOOL | I8 | I16], PRO_INT),
        row(&[INTS | FP8, WIDE_FLOATS], PRO_FP),
        row(&[WIDE_FLOATS, INTS | FP8], PRO_FP),
        row(&[FP16 | BF16, FP32], PRO_FP),
        row(&[FP32, FP16 | BF16], PRO_FP),
        draft(&[BOOL | I32, I64], PRO_ANY),
        draft(&[I64, BOOL | I32], PRO_ANY),
        draft(&[BOOL, FP32], PRO_FP),
        draft(&[FP32, BOOL], PRO_FP),
        draft(&[FP8 | WIDE_FLOATS, BS32], PRO_FP),
        draft(&[BS32, FP8 | WIDE_FLOATS], PRO_FP),
    ],
    rules: &[&[UNSIGNED_IS_INTEGER, NOT_NAN]],
    needs: |node| {
        (
            Features::default(),
            if node.attributes.input_unsigned { Version::V1_1 } else { Version::V1_0 },
        )
    },
    check: |node| {
        let dtype = node.dtype(0);
        let is_integer = !dtype.is_float() && dtype != DType::Bool;
        ensure!(
            UNSIGNED_IS_INTEGER,
            is_integer || !node.attributes.input_unsigned,
            "input_unsigned is set for {dtype}"
        );
        Ok(vec![dims(node.shape(0)?)])
    },
    eval,
    accuracy,
    bounds: Some(|call| match call.value(0)?.values_and_scales() {
        Some((_, scales)) => scale_of_each(call, &scales),
        None => eval(call),
    }),
    ..Operator::DEFAULT
};

fn eval(call: &mut Call) -> Evaluated {
    let (in_type, out_type) = (call.dtype(0), call.outputs[0].dtype);
    if let Some(value_type) = out_type.block_values() {
        let [values, scales] = to_blocks(call, value_type)?;
        return Ok(vec![Tensor::block_scaled(&values, &scales)?]);
    }
    if !in_type.is_float() {
        // Storing an integer keeps its low bits, tests it against zero, or rounds it to a float.
        let is_unsigned = call.attributes.input_unsigned;
        return map(call, |[x]| if is_unsigned { in_type.zero_extend(x) } else { x });
    }
    if out_type.is_float() {
        // This changes only block-scaled values, whose product with their scale is an fp32.
        let format = call.mode.format(DType::Fp32);
        return map(call, |[x]| format.round(x));
    }
    if out_type == DType::Bool {
        return map(call, |[x]: [f64; 1]| i64::from(x != 0.0));
    }
    let (min, max) = out_type.int_range().into_inner();
    try_map(call, |[x]: [f64; 1]| {
        ensure!(NOT_NAN, !x.is_nan(), "NaN has no {out_type} value");
        Ok((x.round_ties_even() as i64).clamp(min, max))
    })
}

fn accuracy(node: &Operands) -> Checked<Accuracy> {
    let (in_type, out_type) = (node.dtype(0), node.outputs[0].dtype);
    Ok(match (in_type.is_float(), out_type.is_float()) {
        _ if in_type.block_values().is_some() => Accuracy::FromBlock,
        _ if out_type.block_values().is_some() => Accuracy::ToBlock,
        _ if in_type == DType::Bool => Accuracy::Exact,
        (true, true) => Accuracy::Narrowing,
        (false, true) => Accuracy::Ulp(0.5),
        (_, false) if out_type == DType::Bool => Accuracy::ExactUnlessFlushed,
        // A subnormal rounds to zero whether it is flushed or not.
        (_, false) => Accuracy::Exact,
    })
}
