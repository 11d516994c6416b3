//! REDUCE_SUM along a long last axis.
//!
//! A floating-point sum must be taken in order, so several lines are summed side by side to hide
//! the latency of each addition. Integers may be summed in any order, once it is certain that the
//! pseudocode's order does not overflow.

use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};

use super::chain::operation::Real;
use super::chain::{Fill, Producer, Sink, Tile};
use super::context::{KernelContext, Resources};
use super::half::round_to_bf16;
use super::lanes::{Lane, Reader, Rows};
use super::simd::{Isa, MAX_LANES, Simd, with_simd};
use super::transpose::transposed;
use crate::graph::GraphNode;
use crate::tensor::{DType, Tensor, element_count};

const SIDE_BY_SIDE: usize = 8;
/// How many integers share one proof that their sum does not overflow.
const BLOCK: usize = 2048;
/// How many 16-bit floats of each line are widened at a time.
const WIDENED: usize = 128;

struct Sum {
    resources: Arc<Resources>,
    dtype: DType,
    lines: usize,
    len: usize,
}

/// `None` for the sums that are better taken as pools.
pub(super) fn producer(context: &KernelContext, node: &GraphNode) -> Option<Box<dyn Producer>> {
    let (shape, axis) = (context.shape(node.inputs[0]), node.attributes.axis as usize);
    let dtype = context.dtype(node.outputs[0]);
    let (lines, len) = (element_count(&shape[..axis]), shape[axis]);
    let is_last = element_count(&shape[axis + 1..]) == 1;
    let is_suited = match dtype {
        DType::Int32 | DType::Fp16 => true,
        // Fewer lines are summed faster one at a time.
        DType::Bf16 | DType::Fp32 | DType::Fp64 => 2 * lines >= SIDE_BY_SIDE,
        _ => false,
    };
    (is_last && len >= MAX_LANES && is_suited)
        .then(|| Box::new(Sum { resources: Arc::clone(context.resources), dtype, lines, len }) as _)
}

impl Producer for Sum {
    fn run(&self, inputs: &[&Tensor], sink: &Sink) -> Option<()> {
        // In precise mode, an input or a constant may not have been widened yet.
        let input = Some(inputs[0]).filter(|input| input.dtype() == self.dtype)?;
        let (width, tasks) = (self.dtype.width(), self.lines.div_ceil(MAX_LANES));
        self.resources.threads.for_each_until(sink.interrupt, tasks, input.len() / 2, &|task| {
            let column = task * MAX_LANES;
            let tile = Tile { rows: &[0], column, columns: MAX_LANES.min(self.lines - column) };
            let values = &input.bytes()[column * self.len * width..];
            let values = &values[..tile.columns * self.len * width];
            let fill: &mut Fill = &mut |results, [spare, _]| {
                if width == 2 {
                    self.sum_halves(input, &tile, cast_slice_mut(results), spare);
                    return true;
                }
                self.sum(values, &mut results[..tile.columns * width])
            };
            // SAFETY: each task has columns of its own.
            unsafe { sink.emit(&tile, fill) };
        });
        Some(())
    }

    fn columns(&self) -> usize {
        self.lines
    }
}

impl Sum {
    /// Writes the sum of each line of `values`, and tells whether every rule held.
    fn sum(&self, values: &[u8], results: &mut [u8]) -> bool {
        let (isa, len) = (self.resources.isa, self.len);
        match self.dtype {
            DType::Fp32 => sum_floats::<f32>(values, len, results),
            DType::Fp64 => sum_floats::<f64>(values, len, results),
            _ => {
                let mut lines = cast_slice(values).chunks(len).zip(cast_slice_mut(results));
                return lines.all(|(line, to): (&[i32], _)| {
                    let sum =
                        line.chunks(BLOCK).try_fold(0, |sum, block| add_ints(isa, sum, block));
                    sum.map(|sum| *to = sum).is_some()
                });
            }
        }
        true
    }

    /// Writes the sums of a tile's lines of fp16 or bf16, each in a lane of its own.
    fn sum_halves(&self, input: &Tensor, tile: &Tile, sums: &mut [f32], spare: &mut [u8]) {
        let (isa, reader) = (self.resources.isa, Reader::new(input, Lane::F32, 0));
        let (sums, is_fp16) = (&mut sums[..MAX_LANES], self.dtype == DType::Fp16);
        sums.fill(0.0);
        spare[..4 * MAX_LANES * WIDENED].fill(0);
        for first in (0..self.len).step_by(WIDENED) {
            let starts: [_; MAX_LANES] =
                std::array::from_fn(|i| (tile.column + i) * self.len + first);
            let len = WIDENED.min(self.len - first);
            // The zeros that pad the last part change nothing, since no sum is -0.
            reader.read(isa, Rows { starts: &starts[..tile.columns], len, pitch: WIDENED }, spare);
            let (lines, sums) = (cast_slice(spare), &mut *sums);
            with_simd!(isa, simd => add_columns(simd, lines, len, is_fp16, sums));
        }
        if !is_fp16 {
            sums.iter_mut().for_each(|sum| *sum = round_to_bf16(*sum));
        }
    }
}

/// Adds to each of `sums` the first `len` values of its line. Lines are [`WIDENED`] apart.
#[inline(always)]
fn add_columns<S: Simd>(s: S, lines: &[f32], len: usize, rounds_to_fp16: bool, sums: &mut [f32]) {
    for line in (0..MAX_LANES).step_by(S::LANES) {
        let mut sum = s.load(&sums[line..]);
        for at in (0..len).step_by(S::LANES) {
            let mut square = [s.splat(0); MAX_LANES];
            for (i, vector) in square[..S::LANES].iter_mut().enumerate() {
                *vector = s.load(&lines[(line + i) * WIDENED + at..]);
            }
            for &column in &transposed(s, square)[..S::LANES] {
                sum = s.add_f32(sum, column);
                sum = if rounds_to_fp16 { s.round_fp16(sum) } else { sum };
            }
        }
        s.store(&mut sums[line..], sum);
    }
}

/// `start` plus all of `values`, unless that overflows on the way.
fn add_ints(isa: Isa, start: i32, values: &[i32]) -> Option<i32> {
    let (sum, bound) = with_simd!(isa, _ => {
        let (mut sum, mut bound) = (start, 0);
        for &x in values {
            (sum, bound) = (sum.wrapping_add(x), bound | x.unsigned_abs());
        }
        (sum, bound)
    });
    if u64::from(start.unsigned_abs()) + u64::from(bound) * values.len() as u64 <= i32::MAX as u64 {
        return Some(sum);
    }
    values.iter().try_fold(start, |sum, &x| sum.checked_add(x))
}

fn sum_floats<T: Real>(values: &[u8], len: usize, results: &mut [u8]) {
    let (values, results): (&[T], &mut [T]) = (cast_slice(values), cast_slice_mut(results));
    for (values, results) in values.chunks(SIDE_BY_SIDE * len).zip(results.chunks_mut(SIDE_BY_SIDE))
    {
        let lines: [&[T]; SIDE_BY_SIDE] =
            std::array::from_fn(|line| &values[line.min(results.len() - 1) * len..][..len]);
        let mut sums = [T::zeroed(); SIDE_BY_SIDE];
        for i in 0..len {
            for (sum, line) in sums.iter_mut().zip(lines) {
                *sum = *sum + line[i];
            }
        }
        results.copy_from_slice(&sums[..results.len()]);
    }
}
