//! MATMUL, and the draft's MATMUL_T and MATMUL_T_BLOCK_SCALED, whose B is already transposed.

use super::dot_product::{Arithmetic, DotProduct, Factor, Source};
use crate::ops::prelude::*;
use crate::ops::shared::{OVERFLOW, SCALED_RULES, check_scales, check_zero_point};

const A_ZP: Rule = Rule::error_if("a_zero_point");
const B_ZP: Rule = Rule::error_if("b_zero_point");
const BATCH: Rule = Rule::error_if("batch_broadcastable");

const A: Argument = arg("A", "A_t").dims(&["N", "H", "C"]);
const ZERO_POINTS: [Argument; 2] =
    [Argument::zero_point("A_zp", "A_t"), Argument::zero_point("B_zp", "B_t")];
const WITH_ZERO_POINTS: [Source; 2] = [
    Source::ZeroPoint { values: 0, zero_point: 2 },
    Source::ZeroPoint { values: 1, zero_point: 3 },
];
const WITH_SCALES: [Source; 2] = [Source::Scaled { values: 0 }, Source::Scaled { values: 2 }];

const PRODUCT: Operator = Operator {
    outputs: &[arg("output", "out_t")],
    type_names: &["A_t", "B_t", "out_t"],
    accuracy: |node| {
        let (ks, acc_type) = (node.shape(0)?[2], node.outputs[0].dtype);
        Ok(Accuracy::DotProduct { ks, acc_type, has_bias: false })
    },
    ..Operator::DEFAULT
};

pub(crate) static MATMUL: Operator = Operator {
    inputs: &[A, arg("B", "B_t").dims(&["N", "C", "W"]), ZERO_POINTS[0], ZERO_POINTS[1]],
    types: &[
        row(&[I8, I8, I32], PRO_INT),
        row(&[I16, I16, I48], EXT_INT16),
        row(&[FP8E4M3, FP8E4M3, FP16], PRO_FP),
        row(&[FP8E5M2, FP8E5M2, FP16], PRO_FP),
        row(&[FP16, FP16, FP16 | FP32], PRO_FP),
        row(&[BF16, BF16, FP32], PRO_FP),
        row(&[FP32, FP32, FP32], PRO_FP),
        draft(&[FP8, FP8, FP16 | FP32], PRO_FP),
    ],
    rules: &[&[A_ZP, B_ZP, OVERFLOW]],
    check: |node| {
        let ([n, h, _], [_, _, w]) = (node.dims(0)?, node.dims(1)?);
        check_zero_points(node)?;
        Ok(vec![vec![n, h, w]])
    },
    eval: |call| multiply(call, WITH_ZERO_POINTS, false),
    bounds: Some(|call| multiply(call, WITH_ZERO_POINTS, false)),
    ..PRODUCT
};

const NARROW: TypeSet = FP8 | BF16 | BS32;

pub(crate) static MATMUL_T: Operator = Operator {
    inputs: &[A, arg("B", "B_t").dims(&["D", "W", "C"]), ZERO_POINTS[0], ZERO_POINTS[1]],
    types: &[
        draft(&[I8, I8, I32], PRO_INT),
        draft(&[I16, I16, I48], EXT_INT16),
        draft(&[FP16, FP16, FP16], PRO_FP),
        draft(&[NARROW, NARROW | FP16, BF16], PRO_FP),
        draft(&[FP16, NARROW, BF16], PRO_FP),
        draft(&[NARROW | FP16 | FP32, NARROW | FP16 | FP32, FP32], PRO_FP),
    ],
    rules: &[&[BATCH, A_ZP, B_ZP, OVERFLOW]],
    check: |node| {
        let shape = transposed_shape(node, 1)?;
        check_zero_points(node)?;
        Ok(shape)
    },
    eval: |call| multiply(call, WITH_ZERO_POINTS, true),
    bounds: Some(|call| multiply(call, WITH_ZERO_POINTS, true)),
    ..PRODUCT
};

pub(crate) static MATMUL_T_BLOCK_SCALED: Operator = Operator {
    inputs: &[
        arg("A_data", "A_t").dims(&["N", "H", "C"]),
        arg("A_scale", "scale_t").min_rank(1),
        arg("B_data", "B_t").dims(&["D", "W", "C"]),
        arg("B_scale", "scale_t").min_rank(1),
    ],
    outputs: &[arg("output_data", "out_t")],
    type_names: &["A_t", "B_t", "scale_t", "out_t"],
    types: &[
        draft(&[FP4E2M1, FP4E2M1, UE8M0, FP32], PRO_FP),
        draft(&[FP6E2M3, FP6E2M3, UE8M0, FP32], PRO_FP),
        draft(&[FP6E3M2, FP6E3M2, UE8M0, FP32], PRO_FP),
        draft(&[FP8E4M3, FP8E4M3, UE8M0, FP32], PRO_FP),
        draft(&[FP8E5M2, FP8E5M2, UE8M0, FP32], PRO_FP),
        draft(&[MXINT8, MXINT8, UE8M0, FP32], PRO_FP),
    ],
    rules: &[SCALED_RULES, &[BATCH]],
    check: |node| {
        check_scales(node, 0)?;
        check_scales(node, 2)?;
        transposed_shape(node, 2)
    },
    eval: |call| multiply(call, WITH_SCALES, true),
    bounds: Some(|call| multiply(call, WITH_SCALES, true)),
    ..PRODUCT
};

/// TOSA 1.0.2 has this condition inverted, which the draft corrects.
fn check_zero_points(node: &Operands) -> Checked {
    check_zero_point(node, 2, A_ZP)?;
    check_zero_point(node, 3, B_ZP)
}

fn transposed_shape(node: &Operands, b: usize) -> Inferred {
    let ([n, h, _], [d, w, _]) = (node.dims(0)?, node.dims(b)?);
    ensure!(
        BATCH,
        d == n || d == 1,
        "A has {n} batches and B has {d}, which is neither that nor 1"
    );
    Ok(vec![vec![n, h, w]])
}

fn multiply(call: &Call, [a, b]: [Source; 2], b_is_transposed: bool) -> Evaluated {
    let (out_type, shape) = (call.outputs[0].dtype, call.output_shape(0)?);
    let (height, width, depth) = (shape[1], shape[2], call.shape(0)?[2]);
    let (b_batches, weight) = (call.shape(b.values())?[0], Factor::new(call, b, out_type, true)?);
    let dot = DotProduct {
        acc: Arithmetic::of(call, out_type),
        input: Factor::new(call, a, out_type, true)?,
        weight: if b_is_transposed { weight } else { weight.transposed(depth, width) },
    };
    let mut output = Vec::with_capacity(shape.iter().product());
    for n in 0..shape[0] {
        let d = if b_batches == 1 { 0 } else { n };
        for h in 0..height {
            for w in 0..width {
                let acc =
                    dot.add(0.0, Some((n * height + h) * depth), (d * width + w) * depth, depth);
                output.push(acc.map_err(|stop| stop.at(shape, output.len()))?);
            }
        }
    }
    Ok(vec![call.output(0, &output)?])
}
