//! MATMUL, and the draft's MATMUL_T and MATMUL_T_BLOCK_SCALED, whose B is already transposed.
//!
//! TOSA 1.0 multiplies `[N, H, C]` by `[N, C, W]`. In the draft, as Arm's tools have it, any axes
//! may come before the last two, and they are broadcast as NumPy's are.

use std::ops::Range;

use super::dot_product::{Arithmetic, DotProduct, Factor, Part, Source};
use crate::ops::prelude::*;
use crate::ops::shared::{OVERFLOW, SCALED_RULES, check_scales, check_zero_point};
use crate::ops::signature::{INPUT_RANK, INPUT_SHAPE};
use crate::tensor::{BLOCK_SIZE, Wide};

const A_ZP: Rule = Rule::error_if("a_zero_point");
const B_ZP: Rule = Rule::error_if("b_zero_point");
const BATCH: Rule = Rule::error_if("batch_broadcastable");

const WITH_ZERO_POINTS: [Source; 2] = [
    Source::ZeroPoint { values: 0, zero_point: 2 },
    Source::ZeroPoint { values: 1, zero_point: 3 },
];
const WITH_SCALES: [Source; 2] = [Source::Scaled { values: 0 }, Source::Scaled { values: 2 }];

/// Where A and B are among a node's inputs.
pub(crate) fn sources(has_scales: bool) -> [Source; 2] {
    if has_scales { WITH_SCALES } else { WITH_ZERO_POINTS }
}

const PRODUCT: Operator = Operator {
    inputs: &[
        arg("A", "A_t").min_rank(2),
        arg("B", "B_t").min_rank(2),
        Argument::zero_point("A_zp", "A_t"),
        Argument::zero_point("B_zp", "B_t"),
    ],
    outputs: &[arg("output", "out_t")],
    type_names: &["A_t", "B_t", "out_t"],
    rules: &[&[BATCH, A_ZP, B_ZP, OVERFLOW]],
    accuracy: |node| {
        let (ks, acc_type) = (matrices(node.shape(0)?).1[1], node.outputs[0].dtype);
        Ok(Accuracy::DotProduct { ks, acc_type, has_bias: false })
    },
    ..Operator::DEFAULT
};

pub(crate) static MATMUL: Operator = Operator {
    kind: Kind::MatMul { is_transposed: false, has_scales: false },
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
    needs: |node| {
        let is_newer = matches!(check_one_batch_axis(node), Err(Stop::Broken(..)));
        (Features::default(), if is_newer { Version::V1_1 } else { Version::V1_0 })
    },
    check: |node| {
        if !node.version.includes(Version::V1_1) {
            check_one_batch_axis(node)?;
        }
        let shape = product_shape(node, 1, false)?;
        check_zero_points(node)?;
        Ok(shape)
    },
    eval: |call| multiply(call, WITH_ZERO_POINTS, false),
    bounds: Some(|call| multiply(call, WITH_ZERO_POINTS, false)),
    ..PRODUCT
};

const NARROW: TypeSet = FP8 | BF16 | BS32;

pub(crate) static MATMUL_T: Operator = Operator {
    kind: Kind::MatMul { is_transposed: true, has_scales: false },
    types: &[
        draft(&[I8, I8, I32], PRO_INT),
        draft(&[I16, I16, I48], EXT_INT16),
        draft(&[FP16, FP16, FP16], PRO_FP),
        draft(&[NARROW, NARROW | FP16, BF16], PRO_FP),
        draft(&[FP16, NARROW, BF16], PRO_FP),
        draft(&[NARROW | FP16 | FP32, NARROW | FP16 | FP32, FP32], PRO_FP),
    ],
    check: |node| {
        let shape = product_shape(node, 1, true)?;
        check_zero_points(node)?;
        Ok(shape)
    },
    eval: |call| multiply(call, WITH_ZERO_POINTS, true),
    bounds: Some(|call| multiply(call, WITH_ZERO_POINTS, true)),
    ..PRODUCT
};

pub(crate) static MATMUL_T_BLOCK_SCALED: Operator = Operator {
    kind: Kind::MatMul { is_transposed: true, has_scales: true },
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
        let (n, d) = (node.shape(0)?[0], node.shape(2)?[0]);
        ensure!(
            BATCH,
            d == n || d == 1,
            "A has {n} batches and B has {d}, which is neither that nor 1"
        );
        product_shape(node, 2, true)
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

/// The shapes that TOSA 1.0 allows.
fn check_one_batch_axis(node: &Operands) -> Checked {
    for (name, input) in ["A", "B"].into_iter().zip(&node.inputs) {
        let (shape, rank) = (input.shape, input.shape.rank().unwrap_or(3));
        ensure!(INPUT_RANK, rank == 3, "{name} has shape {shape}, but TOSA 1.0 needs rank 3");
    }
    let (a, b) = (node.shape(0)?[0], node.shape(1)?[0]);
    ensure!(INPUT_SHAPE, a == b, "N is {a} in A but {b} in B, and TOSA 1.0 does not broadcast");
    Ok(())
}

/// A shape as its batch axes, and the rows and columns of each matrix.
pub(crate) fn matrices(shape: &[usize]) -> (&[usize], [usize; 2]) {
    let (batch, &matrix) = shape.split_last_chunk().expect("the rank was validated");
    (batch, matrix)
}

/// The output's shape, where `b` is the position of B among the inputs.
fn product_shape(node: &Operands, b: usize, b_is_transposed: bool) -> Inferred {
    let (a_shape, b_shape) = (node.shape(0)?, node.shape(b)?);
    let ((a_batch, [h, c]), (b_batch, [rows, columns])) = (matrices(a_shape), matrices(b_shape));
    let (b_c, w) = if b_is_transposed { (columns, rows) } else { (rows, columns) };
    ensure!(INPUT_SHAPE, c == b_c, "C is {c} in A {a_shape:?}, but {b_c} in B {b_shape:?}");
    let mut shape = vec![w, h];
    for from_end in 0..a_batch.len().max(b_batch.len()) {
        let [a, b] = [a_batch, b_batch].map(|batch| *batch.iter().nth_back(from_end).unwrap_or(&1));
        ensure!(
            BATCH,
            a == b || a == 1 || b == 1,
            "the batches {a_batch:?} of A and {b_batch:?} of B cannot be broadcast together"
        );
        shape.push(if a == 1 { b } else { a });
    }
    shape.reverse();
    Ok(vec![dims(&shape)])
}

/// Which of the matrices of an operand with the axes `batch` goes into matrix `n` of the output.
pub(crate) fn source_matrix(batch: &[usize], output_batch: &[usize], mut n: usize) -> usize {
    let (mut matrix, mut stride) = (0, 1);
    for (&size, &output_size) in batch.iter().rev().zip(output_batch.iter().rev()) {
        matrix += n % size * stride;
        stride *= size;
        n /= output_size;
    }
    matrix
}

/// The most rows, and columns, of the output whose sums are taken together.
const TILE: usize = 128;
/// The most values of an operand that are held as `f64` at a time, however long the sums are.
const MOST_WIDENED: usize = 8 * BLOCK_SIZE * TILE;

fn ranges(len: usize, most: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len).step_by(most).map(move |start| start..len.min(start + most))
}

fn multiply(call: &Call, sources: [Source; 2], b_is_transposed: bool) -> Evaluated {
    let (dtype, shape) = (call.output_type(0), call.output_shape(0)?);
    let (batch, [height, width]) = matrices(shape);
    let (a_batch, [_, depth]) = matrices(call.shape(sources[0].values())?);
    let (b_batch, _) = matrices(call.shape(sources[1].values())?);
    let product =
        Product { call, sources, b_is_transposed, height, width, depth, progress: call.progress() };
    let output = Tensor::try_filled(dtype, shape, |stored| {
        for n in 0..batch.iter().product() {
            let operands = [a_batch, b_batch].map(|operand| source_matrix(operand, batch, n));
            for rows in ranges(height, TILE) {
                // A tile further right may overflow in an earlier row, which is the one to report.
                let mut overflow = None;
                for columns in ranges(width, TILE) {
                    let sums = product.tile(operands, &rows, &columns, &mut overflow)?;
                    for (h, sums) in rows.clone().zip(sums.chunks(columns.len())) {
                        let offset = (n * height + h) * width + columns.start;
                        f64::encode(dtype, sums, &mut stored[offset * dtype.width()..]);
                    }
                }
                if let Some((offset, stop)) = overflow {
                    return Err(stop.at(shape, n * height * width + offset));
                }
            }
        }
        Ok(())
    })?;
    Ok(vec![output])
}

/// The operands of a node, as matrices of `[height, depth]` and `[depth, width]`.
struct Product<'a, 'node> {
    call: &'a Call<'node>,
    sources: [Source; 2],
    b_is_transposed: bool,
    height: usize,
    width: usize,
    depth: usize,
    progress: Progress<'a>,
}

impl Product<'_, '_> {
    /// Some sums of the product of matrix `n_a` of A and matrix `n_b` of B. `overflow` keeps the
    /// first sum in row-major order that breaks its rule, with its offset in the output's matrix.
    fn tile(
        &self,
        [n_a, n_b]: [usize; 2],
        rows: &Range<usize>,
        columns: &Range<usize>,
        overflow: &mut Option<(usize, Stop)>,
    ) -> Checked<Vec<f64>> {
        let &Self { call, sources: [a, b], height, width, depth, .. } = self;
        let acc_type = call.outputs[0].dtype;
        let factor = |source, part| Factor::of_part(call, source, part, acc_type, true);
        let mut sums = vec![0.0; rows.len() * columns.len()];
        for terms in ranges(depth, MOST_WIDENED / rows.len().max(columns.len()).next_power_of_two())
        {
            let len = terms.len();
            let lines = |first: usize, rows| Part {
                start: first * depth + terms.start,
                rows,
                len,
                pitch: depth,
            };
            let weight = if self.b_is_transposed {
                factor(b, lines(n_b * width + columns.start, columns.len()))?
            } else {
                let start = (n_b * depth + terms.start) * width + columns.start;
                let part = Part { start, rows: len, len: columns.len(), pitch: width };
                factor(b, part)?.transposed(len, columns.len())
            };
            let input = factor(a, lines(n_a * height + rows.start, rows.len()))?;
            let dot = DotProduct { acc: Arithmetic::of(call, acc_type), input, weight };
            self.progress.advance(sums.len() * len)?;
            for (row, sums) in sums.chunks_mut(columns.len()).enumerate() {
                for (column, sum) in sums.iter_mut().enumerate() {
                    let offset = (rows.start + row) * width + columns.start + column;
                    if overflow.as_ref().is_some_and(|(first, _)| *first <= offset) {
                        break;
                    }
                    match dot.add(*sum, Some(row * len), column * len, len) {
                        Ok(acc) => *sum = acc,
                        Err(stop @ Stop::Broken(_)) => *overflow = Some((offset, stop)),
                        Err(stop) => return Err(stop),
                    }
                }
            }
        }
        Ok(sums)
    }
}
