//! A vector times a matrix, without packing. Each weight is used once, so packing it would cost
//! more than the product does.

use bytemuck::{cast_slice, cast_slice_mut};

use super::Product;
use super::micro::Sum;
use super::problem::Layout;
use crate::exec::cpu::chain::{Fill, Sink, Tile};
use crate::exec::cpu::lanes::{Lane, Reader};
use crate::exec::cpu::simd::{Isa, MAX_LANES, Simd, with_simd};
use crate::exec::cpu::transpose::transposed;
use crate::ops::Mode;
use crate::tensor::{DType, Tensor};

/// The most columns in a task.
const TASK_COLUMNS: usize = 256;

/// What a task multiplies.
#[derive(Clone, Copy)]
struct Part<'a, X, W> {
    vector: &'a [X],
    /// From the first weight of the task's first column on.
    weights: &'a [W],
    /// The step from one column to the next in [`Layout::ByColumn`], and else from row to row.
    stride: usize,
}

impl Product {
    /// Whether [`multiply_vectors`](Self::multiply_vectors) takes these operands.
    pub(super) fn is_vector_product(&self, input: &Tensor, weights: &Tensor) -> bool {
        let (problem, dtypes) = (&self.problem, [input.dtype(), weights.dtype()]);
        let has_types = dtypes == [DType::Int8; 2] && self.format.total() == Lane::I32
            || dtypes == [DType::Fp32; 2]
                && self.format.sum == Sum::Fp32
                && self.rounding.is_none();
        has_types
            && self.mode() != Mode::Bounds
            && problem.layout != Layout::Depthwise
            && problem.regions.sizes() == [1; 3]
            && !problem.regions.has_padding()
    }

    /// Emits the whole output, whose matrices have one row.
    pub(super) fn multiply_vectors(
        &self,
        [input, weights, bias]: [&Tensor; 3],
        [input_zp, weight_zp]: [i32; 2],
        sink: &Sink,
    ) {
        let (problem, isa) = (&self.problem, self.resources.isa);
        let (depth, across) = (problem.channels, problem.columns.div_ceil(TASK_COLUMNS));
        let is_by_column = problem.layout == Layout::ByColumn;
        let (stride, column_step) =
            if is_by_column { (depth, depth) } else { (problem.columns, 1) };
        let is_float = input.dtype() == DType::Fp32;
        let mut centred = self.resources.memory.block(if is_float { 0 } else { 2 * input.len() });
        if !is_float {
            Reader::new(input, Lane::I16, input_zp).read_run(isa, 0, input.len(), &mut centred);
        }
        let tasks = problem.matrices.count * across;
        let work = problem.matrices.count * problem.columns.div_ceil(MAX_LANES) * depth * 2;
        self.resources.threads.for_each_until(sink.interrupt, tasks, work, &|task| {
            let (matrix, column) = (task / across, task % across * TASK_COLUMNS);
            let columns = TASK_COLUMNS.min(problem.columns - column);
            let tile = Tile { rows: &[matrix], column, columns };
            let vector = problem.matrices.source(0, matrix) * depth;
            let first =
                problem.matrices.source(1, matrix) * depth * problem.columns + column * column_step;
            let bias = &bias.bytes()[4 * column..];
            let fill: &mut Fill = &mut |sums, _| {
                sums[..4 * tile.lanes()].fill(0);
                let sums = &mut sums[..4 * columns];
                if is_float {
                    let vector = &cast_slice(input.bytes())[vector..][..depth];
                    let part =
                        Part { vector, weights: &cast_slice(weights.bytes())[first..], stride };
                    self.sum_floats(part, cast_slice(bias), cast_slice_mut(sums));
                } else {
                    let vector = &cast_slice(&centred)[vector..][..depth];
                    let part =
                        Part { vector, weights: &cast_slice(weights.bytes())[first..], stride };
                    self.sum_integers(part, weight_zp, cast_slice(bias), cast_slice_mut(sums));
                }
                true
            };
            // SAFETY: each task has a matrix or columns of its own.
            unsafe { sink.emit(&tile, fill) };
        });
    }

    fn sum_floats(&self, part: Part<f32, f32>, bias: &[f32], sums: &mut [f32]) {
        let (isa, results) = (self.resources.isa, &mut *sums);
        if self.problem.layout == Layout::ByColumn {
            with_simd!(isa, simd => floats_by_column(simd, part, results));
        } else {
            with_simd!(isa, _ => by_channel(part, results, |sum, x, weight| sum + x * weight));
        }
        sums.iter_mut().zip(bias).for_each(|(sum, bias)| *sum += bias);
    }

    /// The whole sums are known to fit, so their parts may wrap and be added in any order.
    fn sum_integers(&self, part: Part<i16, i8>, weight_zp: i32, bias: &[i32], sums: &mut [i32]) {
        #[inline(always)]
        fn step(sum: i32, x: i16, weight: i8) -> i32 {
            sum.wrapping_add(i32::from(x).wrapping_mul(weight.into()))
        }
        let (isa, results) = (self.resources.isa, &mut *sums);
        if self.problem.layout == Layout::ByColumn {
            with_simd!(isa, _ => for (sum, weights) in results.iter_mut().zip(part.weights.chunks(part.stride)) {
                let mut total = 0;
                for (&x, &weight) in part.vector.iter().zip(weights) {
                    total = step(total, x, weight);
                }
                *sum = total;
            });
        } else {
            with_simd!(isa, _ => by_channel(part, results, step));
        }
        let total = part.vector.iter().fold(0_i32, |total, &x| total.wrapping_add(x.into()));
        for (sum, &bias) in sums.iter_mut().zip(bias) {
            *sum = sum.wrapping_sub(total.wrapping_mul(weight_zp)).wrapping_add(bias);
        }
    }
}

/// Takes each row of weights into all the sums, four rows in a pass.
#[inline(always)]
fn by_channel<X: Copy, W: Copy, T: Copy>(
    Part { vector, weights, stride }: Part<X, W>,
    sums: &mut [T],
    step: impl Fn(T, X, W) -> T,
) {
    let (fours, rest) = vector.as_chunks::<4>();
    let row = |row: usize| &weights[row * stride..];
    for (i, &x) in fours.iter().enumerate() {
        let rows =
            row(4 * i).iter().zip(row(4 * i + 1)).zip(row(4 * i + 2).iter().zip(row(4 * i + 3)));
        for (sum, ((&a, &b), (&c, &d))) in sums.iter_mut().zip(rows) {
            *sum = step(step(step(step(*sum, x[0], a), x[1], b), x[2], c), x[3], d);
        }
    }
    for (i, &x) in (4 * fours.len()..).zip(rest) {
        for (sum, &weight) in sums.iter_mut().zip(row(i)) {
            *sum = step(*sum, x, weight);
        }
    }
}

/// Multiplies a square of weights along its rows, and transposes the products so that each lane
/// can add those of one column in order.
#[inline(always)]
fn floats_by_column<S: Simd>(
    s: S,
    Part { vector, weights, stride }: Part<f32, f32>,
    sums: &mut [f32],
) {
    let whole = vector.len() - vector.len() % S::LANES;
    for (square, sums) in sums.chunks_mut(S::LANES).enumerate() {
        // Lanes past the last column repeat it.
        let columns: [&[f32]; MAX_LANES] = std::array::from_fn(|i| {
            &weights[(square * S::LANES + i.min(sums.len() - 1)) * stride..][..vector.len()]
        });
        let mut total = s.splat(0);
        for at in (0..whole).step_by(S::LANES) {
            let (x, mut products) = (s.load(&vector[at..]), [s.splat(0); MAX_LANES]);
            for i in 0..S::LANES {
                products[i] = s.mul_f32(x, s.load(&columns[i][at..]));
            }
            for &product in &transposed(s, products)[..S::LANES] {
                total = s.add_f32(total, product);
            }
        }
        let mut totals = [0.0; MAX_LANES];
        s.store(&mut totals, total);
        for ((sum, total), column) in sums.iter_mut().zip(totals).zip(columns) {
            let rest = vector[whole..].iter().zip(&column[whole..]);
            *sum = rest.fold(total, |sum, (x, weight)| sum + x * weight);
        }
    }
}
