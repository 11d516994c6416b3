//! AVG_POOL2D and AVG_POOL2D_ADAPTIVE.

use super::dot_product::{Arithmetic, magnitudes};
use super::max_pool2d::{INPUT, KERNEL, PAD, POOL, STRIDE, pool, pooled_shape};
use super::window::{ATTRIBUTE_RULES, POOL_RULES, Window};
use crate::numeric::scale::{apply_scale, reciprocal_scale};
use crate::ops::prelude::*;
use crate::ops::shared::{INPUT_ZP, OUTPUT_ZP, OVERFLOW, check_zero_point};

const RULES: &[Rule] = &[INPUT_ZP, OUTPUT_ZP, OVERFLOW];
const ZERO_POINTS: [Argument; 2] =
    [Argument::zero_point("input_zp", "in_out_t"), Argument::zero_point("output_zp", "in_out_t")];

const AVG_POOL: Operator = Operator {
    kind: Kind::AveragePool,
    type_names: &["in_out_t", "acc_type"],
    check: |node| {
        let shape = pooled_shape(node)?;
        check_zero_point(node, 1, INPUT_ZP)?;
        check_zero_point(node, 2, OUTPUT_ZP)?;
        Ok(shape)
    },
    eval,
    accuracy: |node| {
        let ks = Window::of_pool(node)?.kernel_size();
        Ok(Accuracy::DotProduct { ks, acc_type: acc_type(node), has_bias: false })
    },
    bounds: Some(eval),
    ..POOL
};

pub(crate) static AVG_POOL2D: Operator = Operator {
    inputs: &[INPUT, ZERO_POINTS[0], ZERO_POINTS[1]],
    types: &[
        row(&[I8, I32], PRO_INT),
        row(&[I16, I32], EXT_INT16),
        row(&[FP8 | FP16, FP16], PRO_FP),
        row(&[FP16 | BF16 | FP32, FP32], PRO_FP),
    ],
    rules: &[ATTRIBUTE_RULES, POOL_RULES, RULES],
    ..AVG_POOL
};

pub(crate) static AVG_POOL2D_ADAPTIVE: Operator = Operator {
    inputs: &[INPUT, ZERO_POINTS[0], ZERO_POINTS[1], KERNEL, STRIDE, PAD],
    types: &[
        draft(&[I8, I32], PRO_INT),
        draft(&[I16, I32], EXT_INT16),
        draft(&[FP8 | FP16, FP16], PRO_FP),
        draft(&[FP16 | BF16 | FP32, FP32], PRO_FP),
    ],
    rules: &[POOL_RULES, RULES],
    ..AVG_POOL
};

fn acc_type(node: &Operands) -> DType {
    node.attributes.acc_type.unwrap_or(DType::Int32)
}

fn eval(call: &mut Call) -> Evaluated {
    let (dtype, acc) = (call.dtype(0), Arithmetic::of(call, acc_type(call)));
    let (input_zp, output_zp): (f64, i64) = (call.scalar(1)?, call.scalar(2)?);
    let mut input = call.value(0)?.to_vec();
    if call.mode == Mode::Bounds {
        magnitudes(&mut input, dtype, true);
    }
    pool(call, &input, |values| {
        let sum = values.iter().try_fold(0.0, |sum, value| acc.cast(sum + (value - input_zp)))?;
        if dtype.is_float() {
            // TOSA 1.0.2 casts the count to the input's type, which the draft corrects.
            return acc.cast(sum / acc.cast(values.len() as f64)?);
        }
        // The sum is at most 2^15 for each value, so `apply_scale_32`'s REQUIREs always hold.
        let (multiplier, shift) = reciprocal_scale(values.len() as u32);
        let (min, max) = dtype.int_range().into_inner();
        Ok((apply_scale(sum as i64, multiplier, shift, false) + output_zp).clamp(min, max) as f64)
    })
}
