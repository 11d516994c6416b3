//! ADD, SUB, MUL and INTDIV.

use crate::ops::elementwise::{BINARY, BROADCAST_RULES, map, try_map};
use crate::ops::prelude::*;
use crate::ops::shared::{OVERFLOW, fitting};

const SHIFT_IN_RANGE: Rule = Rule::require("shift_in_range");
const SHIFT_ONLY_INT32: Rule = Rule::require("shift_only_for_int32");
const DIVISOR_NOT_ZERO: Rule = Rule::require("divisor_not_zero");

const ADDITIVE: Operator = Operator {
    types: &[row(&[I32], PRO_ANY), FLOATS, INT64],
    rules: &[BROADCAST_RULES, &[OVERFLOW]],
    accuracy: one_rounding,
    ..BINARY
};

/// The draft lets bf16 be truncated.
fn one_rounding(node: &Operands) -> Checked<Accuracy> {
    let may_truncate = node.dtype(0) == DType::Bf16 && node.version.includes(Version::V1_1);
    Ok(Accuracy::Ulp(if may_truncate { 1.0 } else { 0.5 }))
}

pub(crate) static ADD: Operator = Operator {
    eval: |call| match call.dtype(0) {
        dtype if dtype.is_float() => map(call, |[a, b]: [f64; 2]| a + b),
        dtype => try_map(call, |[a, b]: [i64; 2]| {
            fitting(i128::from(a) + i128::from(b), dtype, format_args!("{a} + {b}"))
        }),
    },
    ..ADDITIVE
};

pub(crate) static SUB: Operator = Operator {
    eval: |call| match call.dtype(0) {
        dtype if dtype.is_float() => map(call, |[a, b]: [f64; 2]| a - b),
        dtype => try_map(call, |[a, b]: [i64; 2]| {
            fitting(i128::from(a) - i128::from(b), dtype, format_args!("{a} - {b}"))
        }),
    },
    ..ADDITIVE
};

pub(crate) static MUL: Operator = Operator {
    inputs: &[
        arg("input1", "in_t"),
        arg("input2", "in_t"),
        typed("shift", ArgumentType::Fixed(DType::Int8)).dims(&["1"]).constant(),
    ],
    outputs: &[arg("output", "out_t")],
    type_names: &["in_t", "out_t"],
    types: &[
        row(&[I8 | I16, I32], PRO_INT),
        row(&[I32, I32], PRO_ANY),
        row(&[FP16, FP16], PRO_FP),
        row(&[BF16, BF16], PRO_FP),
        row(&[FP32, FP32], PRO_FP),
        draft(&[I64, I64], PRO_ANY),
    ],
    rules: &[BROADCAST_RULES, &[SHIFT_IN_RANGE, SHIFT_ONLY_INT32, OVERFLOW]],
    require: |node| {
        let (dtype, shift) = (node.dtype(0), node.scalar::<i64>(2)?);
        ensure!(SHIFT_IN_RANGE, (0..=63).contains(&shift), "shift is {shift}, not from 0 to 63");
        ensure!(
            SHIFT_ONLY_INT32,
            shift == 0 || dtype == DType::Int32,
            "shift is {shift}, but for {dtype} it must be 0"
        );
        Ok(())
    },
    eval: mul,
    accuracy: one_rounding,
    ..BINARY
};

fn mul(call: &mut Call) -> Evaluated {
    match call.scalar::<i64>(2)? {
        _ if call.dtype(0).is_float() => map(call, |[a, b]: [f64; 2]| a * b),
        // Without a shift, the result is the product's low bits.
        0 => map(call, |[a, b]: [i64; 2]| a.wrapping_mul(b)),
        shift => try_map(call, |[a, b]: [i64; 2]| {
            let rounded = (i128::from(a * b) + (1 << (shift - 1))) >> shift;
            fitting(rounded, DType::Int32, format_args!("({a} * {b}) >> {shift}"))
        }),
    }
}

pub(crate) static INTDIV: Operator = Operator {
    types: &[row(&[I32], PRO_ANY), INT64],
    rules: &[BROADCAST_RULES, &[DIVISOR_NOT_ZERO, OVERFLOW]],
    eval: |call| {
        let dtype = call.dtype(0);
        try_map(call, |[a, b]: [i64; 2]| {
            ensure!(DIVISOR_NOT_ZERO, b != 0, "{a} is divided by 0");
            fitting(i128::from(a) / i128::from(b), dtype, format_args!("{a} / {b}"))
        })
    },
    ..BINARY
};
