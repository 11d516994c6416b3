//! ABS and NEGATE.

use crate::ops::elementwise::{UNARY, map, try_map};
use crate::ops::prelude::*;
use crate::ops::shared::{INPUT_ZP, OUTPUT_ZP, OVERFLOW, check_zero_point, fitting};

pub(crate) static ABS: Operator = Operator {
    types: &[row(&[I32], PRO_INT), FLOATS, INT64],
    rules: &[&[OVERFLOW]],
    eval: |call| match call.dtype(0) {
        dtype if dtype.is_float() => map(call, |[x]: [f64; 1]| x.abs()),
        dtype => try_map(call, |[x]: [i64; 1]| {
            fitting(i128::from(x).abs(), dtype, format_args!("|{x}|"))
        }),
    },
    accuracy: |_| Ok(Accuracy::ExactUnlessFlushed),
    ..UNARY
};

pub(crate) static NEGATE: Operator = Operator {
    inputs: &[
        arg("input1", "in_out_t"),
        Argument::zero_point("input1_zp", "in_out_t"),
        Argument::zero_point("output_zp", "in_out_t"),
    ],
    type_names: &["in_out_t", "acc_t"],
    types: &[
        row(&[I8 | I16 | I32, I32], PRO_INT),
        row(&[FP16, FP16], PRO_FP),
        row(&[BF16, BF16], PRO_FP),
        row(&[FP32, FP32], PRO_FP),
        draft(&[I64, I64], PRO_ANY),
    ],
    rules: &[&[INPUT_ZP, OUTPUT_ZP, OVERFLOW]],
    check: |node| {
        check_zero_point(node, 1, INPUT_ZP)?;
        check_zero_point(node, 2, OUTPUT_ZP)?;
        Ok(vec![dims(node.shape(0)?)])
    },
    eval: negate,
    accuracy: |_| Ok(Accuracy::ExactUnlessFlushed),
    ..UNARY
};

fn negate(call: &mut Call) -> Evaluated {
    let dtype = call.dtype(0);
    if dtype.is_float() {
        // The table of special values makes +0 into -0, which the pseudocode's 0 - x would not.
        return map(call, |[x]: [f64; 1]| -x);
    }
    let (input_zp, output_zp): (i64, i64) = (call.scalar(1)?, call.scalar(2)?);
    let (acc_type, (min, max)) = (dtype.max(DType::Int32), dtype.int_range().into_inner());
    try_map(call, |[x]: [i64; 1]| {
        let negated = fitting(-i128::from(x - input_zp), acc_type, format_args!("-({x})"))?;
        Ok((negated + output_zp).clamp(min, max))
    })
}
