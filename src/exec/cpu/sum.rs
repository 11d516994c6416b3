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
use super::lanes::Lane;
use super::simd::{Isa, MAX_LANES, with_simd};
use crate::graph::GraphNode;
use crate::tensor::{Tensor, element_count};

const SIDE_BY_SIDE: usize = 8;
/// How many integers share one proof that their sum does not overflow.
const BLOCK: usize = 2048;

struct Sum {
    resources: Arc<Resources>,
    lane: Lane,
    lines: usize,
    len: usize,
}

/// `None` for the sums that are better taken as pools.
pub(super) fn producer(context: &KernelContext, node: &GraphNode) -> Option<Box<dyn Producer>> {
    let (shape, axis) = (context.shape(node.inputs[0]), node.attributes.axis as usize);
    let (dtype, lane) = (context.dtype(node.outputs[0]), context.lane(node.outputs[0])?);
    let (lines, len) = (element_count(&shape[..axis]), shape[axis]);
    let is_last = element_count(&shape[axis + 1..]) == 1;
    // Floats of a few lines are summed faster one line at a time.
    let has_lines = lane == Lane::I32 || 2 * lines >= SIDE_BY_SIDE;
    (is_last && len >= MAX_LANES && dtype == lane.dtype() && has_lines)
        .then(|| Box::new(Sum { resources: Arc::clone(context.resources), lane, lines, len }) as _)
}

impl Producer for Sum {
    fn run(&self, inputs: &[&Tensor], sink: &Sink) -> Option<()> {
        // In precise mode, an input or a constant may not have been widened yet.
        let input = Some(inputs[0]).filter(|input| input.dtype() == self.lane.dtype())?;
        let (width, tasks) = (self.lane.width(), self.lines.div_ceil(MAX_LANES));
        self.resources.threads.for_each_until(sink.interrupt, tasks, input.len() / 2, &|task| {
            let column = task * MAX_LANES;
            let tile = Tile { rows: &[0], column, columns: MAX_LANES.min(self.lines - column) };
            let values = &input.bytes()[column * self.len * width..];
            let values = &values[..tile.columns * self.len * width];
            let fill: &mut Fill =
                &mut |results, _| self.sum(values, &mut results[..tile.columns * width]);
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
        match self.lane {
            Lane::F32 => sum_floats::<f32>(values, len, results),
            Lane::F64 => sum_floats::<f64>(values, len, results),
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
