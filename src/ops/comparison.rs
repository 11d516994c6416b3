//! EQUAL, GREATER and GREATER_EQUAL. Each is false if either operand is a NaN.

use super::elementwise::{BINARY, map};
use super::prelude::*;
use super::shared::by_class;

const COMPARISON: Operator = Operator {
    kind: Kind::Elementwise(Elementwise::Comparison),
    inputs: &[arg("input1", "in_t"), arg("input2", "in_t")],
    outputs: &[arg("output", "out_t")],
    type_names: &["in_t", "out_t"],
    types: &[
        row(&[I32, BOOL], PRO_INT),
        row(&[FP16 | BF16 | FP32, BOOL], PRO_FP),
        draft(&[I64, BOOL], PRO_ANY),
    ],
    accuracy: |_| Ok(Accuracy::ExactUnlessFlushed),
    ..BINARY
};

pub(crate) static EQUAL: Operator = Operator {
    eval: |call| by_class!(call, W => map(call, |[a, b]: [W; 2]| i64::from(a == b))),
    ..COMPARISON
};

pub(crate) static GREATER: Operator = Operator {
    eval: |call| by_class!(call, W => map(call, |[a, b]: [W; 2]| i64::from(a > b))),
    ..COMPARISON
};

pub(crate) static GREATER_EQUAL: Operator = Operator {
    eval: |call| by_class!(call, W => map(call, |[a, b]: [W; 2]| i64::from(a >= b))),
    ..COMPARISON
};
