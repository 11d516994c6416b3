//! A vector times a matrix, without packing. Where each weight is used only once or a few times,
//! packing it would cost more than the product does.

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::Product;
use super::arithmetic::Sum;
use super::problem::{Layout, Problem};
use crate::exec::cpu::chain::{Fill, Sink, TILE_LANES, TILE_ROWS, Tile};
use crate::exec::cpu::lanes::{Lane, Reader};
use crate::exec::cpu::rows::{ROWS_AT_ONCE, Row, fold_rows};
use crate::exec::cpu::simd::{Isa, MAX_LANES, Simd, with_simd};
use crate::exec::cpu::transpose::transposed;
use crate::ops::Mode;
use crate::tensor::{DType, Tensor};

/// The most columns in a task.
const TASK_COLUMNS: usize = 256;
/// About how many products a task has, if its rows are short enough.
const TASK_PRODUCTS: usize = 1 << 14;
/// A matrix product with no more products than this for each matrix is also taken row by row.
const TINY: usize = 512;

/// With no more weights than this in a matrix, setting up vectors takes longer than the sums do.
const FEW_WEIGHTS: usize = 32;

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
        let dtypes = [input.dtype(), weights.dtype()];
        let has_types = dtypes == [DType::Int8; 2] && self.format.total() == Lane::I32
            || dtypes == [DType::Fp32; 2]
                && self.format.sum == Sum::Fp32
                && self.rounding.is_none();
        let has_types = has_types || dtypes == [DType::Int16; 2] && self.is_summed_plainly();
        has_types && self.mode() != Mode::Bounds && self.has_vector_shape()
    }

    /// Whether each sum is a loop of its own: where vectors of columns would be mostly padding, or
    /// where int48 sums run along the weights.
    fn is_summed_plainly(&self) -> bool {
        match self.problem.layout {
            Layout::ByColumn => self.format.total() == Lane::I64,
            _ => self.problem.columns * self.problem.channels <= FEW_WEIGHTS,
        }
    }

    fn has_vector_shape(&self) -> bool {
        let (problem, sizes) = (&self.problem, self.problem.regions.sizes());
        let products = (sizes[1] * problem.columns).saturating_mul(problem.channels);
        match problem.layout {
            Layout::ByChannel => sizes[1] == 1 || products <= TINY,
            Layout::ByColumn => sizes == [1; 3] && !problem.regions.has_padding(),
            Layout::Depthwise => false,
        }
    }

    /// The most bytes that [`multiply_vectors`](Self::multiply_vectors) takes: int8 vectors are
    /// widened to 16 bits.
    pub(super) fn vector_bytes(&self) -> usize {
        let Problem { ref matrices, ref regions, channels, .. } = self.problem;
        let is_widened = self.has_vector_shape() && self.format.total() == Lane::I32;
        if is_widened { 2 * matrices.count * regions.sizes()[1] * channels } else { 0 }
    }

    /// Emits the whole output, each row as a vector times its matrix.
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
        let (dtype, width) = (input.dtype(), self.format.total().width());
        let is_centred = dtype == DType::Int8;
        let mut centred = self.resources.memory.block(if is_centred { 2 * input.len() } else { 0 });
        if is_centred {
            Reader::new(input, Lane::I16, input_zp).read_run(isa, 0, input.len(), &mut centred);
        }
        let (vectors, weights) =
            (if is_centred { &centred } else { input.bytes() }, weights.bytes());
        let height = problem.regions.sizes()[1];
        let (rows, pitch) =
            (problem.matrices.count * height, problem.columns.next_multiple_of(MAX_LANES));
        let per_task =
            (TASK_PRODUCTS / (depth * pitch)).clamp(1, TILE_LANES / pitch.min(TASK_COLUMNS));
        let (tasks, work) =
            (rows.div_ceil(per_task) * across, rows * (pitch / MAX_LANES * depth * 2 + 32));
        self.resources.threads.for_each_until(sink.interrupt, tasks, work, &|task| {
            let (first, column) = (task / across * per_task, task % across * TASK_COLUMNS);
            let columns = TASK_COLUMNS.min(problem.columns - column);
            let numbers: [usize; TILE_ROWS] = std::array::from_fn(|i| first + i);
            let tile = Tile { rows: &numbers[..per_task.min(rows - first)], column, columns };
            let bias = &bias.bytes()[width * column..][..width * columns];
            let fill: &mut Fill = &mut |sums, _| {
                sums[..width * tile.lanes()].fill(0);
                for (row, lanes) in tile.rows.iter().zip(tile.row_lanes()) {
                    let [a, b] = [0, 1].map(|side| problem.matrices.source(side, row / height));
                    let vector = (a * height + row % height) * depth;
                    let first = b * depth * problem.columns + column * column_step;
                    let sums = &mut sums[width * lanes.start..];
                    macro_rules! sum {
                        ($method:ident $(, $zero_point:expr)?) => {{
                            let vector = &cast_slice(vectors)[vector..][..depth];
                            let part = Part { vector, weights: &cast_slice(weights)[first..], stride };
                            self.$method(part, $($zero_point,)? cast_slice(bias), cast_slice_mut(sums))
                        }};
                    }
                    match dtype {
                        DType::Int8 => sum!(sum_integers, weight_zp),
                        DType::Int16 => sum!(sum_wide_integers),
                        _ => sum!(sum_floats),
                    }
                }
                true
            };
            // SAFETY: each task has rows or columns of its own.
            unsafe { sink.emit(&tile, fill) };
        });
    }

    /// Writes a sum for each value of `bias` to the start of `sums`, which must be zeros.
    fn sum_floats(&self, part: Part<f32, f32>, bias: &[f32], sums: &mut [f32]) {
        let (isa, results) = (self.resources.isa, &mut *sums);
        if self.problem.layout == Layout::ByColumn {
            with_simd!(isa, simd => floats_by_column(simd, part, &mut results[..bias.len()]));
        } else if self.is_summed_plainly() {
            plainly(part, &mut results[..bias.len()], |sum, x, weight| sum + x * weight);
        } else {
            let (results, bits) = (cast_slice_mut(results), |x: f32| x.to_bits() as i32);
            with_simd!(isa, s => by_channel(s, part, results, bias.len(), bits,
                #[inline(always)] |sum, weights, x| s.add_f32(sum, s.mul_f32(x, weights))));
        }
        sums.iter_mut().zip(bias).for_each(|(sum, bias)| *sum += bias);
    }

    /// Like [`sum_floats`](Self::sum_floats), for int48 sums, which are known to fit.
    fn sum_wide_integers(&self, part: Part<i16, i16>, bias: &[i64], sums: &mut [i64]) {
        let sums = &mut sums[..bias.len()];
        sums.copy_from_slice(bias);
        let step =
            |sum: i64, x: i16, w: i16| sum.wrapping_add((i32::from(x) * i32::from(w)).into());
        if self.problem.layout != Layout::ByColumn {
            return plainly(part, sums, step);
        }
        with_simd!(self.resources.isa, _ => for (sum, weights) in sums.iter_mut().zip(part.weights.chunks(part.stride)) {
            let mut total = *sum;
            for (&x, &weight) in part.vector.iter().zip(weights) {
                total = step(total, x, weight);
            }
            *sum = total;
        });
    }

    /// Like [`sum_floats`](Self::sum_floats).
    ///
    /// The whole sums are known to fit, so their parts may wrap and be added in any order.
    fn sum_integers(&self, part: Part<i16, i8>, weight_zp: i32, bias: &[i32], sums: &mut [i32]) {
        let (isa, results) = (self.resources.isa, &mut *sums);
        if self.problem.layout == Layout::ByColumn {
            with_simd!(isa, _ => for (sum, weights) in results[..bias.len()].iter_mut().zip(part.weights.chunks(part.stride)) {
                let mut total = 0_i32;
                for (&x, &weight) in part.vector.iter().zip(weights) {
                    total = total.wrapping_add(i32::from(x) * i32::from(weight));
                }
                *sum = total;
            });
        } else if self.is_summed_plainly() {
            plainly(part, &mut results[..bias.len()], |sum, x, w| {
                sum + i32::from(x) * i32::from(w)
            });
        } else {
            // With zeros in the upper half of each `x`, that half of a weight does not count.
            let bits = |x: i16| i32::from(x as u16);
            with_simd!(isa, s => by_channel(s, part, results, bias.len(), bits,
                #[inline(always)] |sum, weights, x| s.dot_i16(sum, x, weights)));
        }
        let total = part.vector.iter().fold(0_i32, |total, &x| total.wrapping_add(x.into()));
        for (sum, &bias) in sums.iter_mut().zip(bias) {
            *sum = sum.wrapping_sub(total.wrapping_mul(weight_zp)).wrapping_add(bias);
        }
    }
}

/// Takes each column of weights into its sum, without vectors.
#[inline(always)]
fn plainly<X: Copy, W: Copy, T: Copy>(
    part: Part<X, W>,
    sums: &mut [T],
    step: impl Fn(T, X, W) -> T,
) {
    for (column, sum) in sums.iter_mut().enumerate() {
        let weight = |row: usize| part.weights[row * part.stride + column];
        *sum =
            part.vector.iter().enumerate().fold(*sum, |sum, (row, &x)| step(sum, x, weight(row)));
    }
}

/// Takes each row of weights into the first `columns` sums, with the `bits` of its factor.
#[inline(always)]
fn by_channel<S: Simd, X: Copy, W: Pod>(
    s: S,
    Part { vector, weights, stride }: Part<X, W>,
    sums: &mut [i32],
    columns: usize,
    bits: impl Fn(X) -> i32,
    step: impl Fn(S::Vector, S::Vector, S::Vector) -> S::Vector + Copy,
) {
    let mut rows = [Row::default(); ROWS_AT_ONCE];
    for (batch, xs) in vector.chunks(ROWS_AT_ONCE).enumerate() {
        for (i, &x) in xs.iter().enumerate() {
            rows[i] = Row { offset: (batch * ROWS_AT_ONCE + i) * stride, value: bits(x) };
        }
        fold_rows(s, sums, columns, weights, &rows[..xs.len()], step);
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
