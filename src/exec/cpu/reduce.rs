//! Reductions along the last axis.
//!
//! A floating-point sum must be taken in order, so several lines are summed side by side to hide
//! the latency of each addition. Integer sums and extrema may be taken in any order.

use std::sync::Arc;

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::chain::operation::Real;
use super::chain::{Producer, Sink, TILE_BYTES, Tile};
use super::context::{KernelContext, Resources};
use super::lanes::{Lane, Reader};
use super::simd::{Isa, MAX_LANES, with_simd};
use crate::graph::GraphNode;
use crate::ops::NanMode;
use crate::ops::shared::{apply_max, apply_min};
use crate::ops::spec::Combiner::{self, Max, Min, Sum};
use crate::ops::spec::Kind;
use crate::tensor::{DType, Tensor, element_count};

const SIDE_BY_SIDE: usize = 8;

struct Reduce {
    resources: Arc<Resources>,
    combiner: Combiner,
    nan_mode: NanMode,
    lane: Lane,
    lines: usize,
    len: usize,
}

pub(super) fn producer(context: &KernelContext, node: &GraphNode) -> Option<Box<dyn Producer>> {
    let Kind::Reduction(combiner @ (Sum | Max | Min)) = node.op.kind() else { return None };
    let (shape, axis) = (context.shape(node.inputs[0]), node.attributes.axis as usize);
    let (dtype, lane) = (context.dtype(node.outputs[0]), context.lane(node.outputs[0])?);
    let rounds = combiner == Sum && [DType::Fp16, DType::Bf16].contains(&dtype);
    if element_count(&shape[axis + 1..]) != 1 || rounds {
        return None;
    }
    Some(Box::new(Reduce {
        resources: Arc::clone(context.resources),
        combiner,
        nan_mode: node.attributes.nan_mode,
        lane,
        lines: element_count(&shape[..axis]),
        len: shape[axis],
    }))
}

impl Producer for Reduce {
    fn run(&self, inputs: &[&Tensor], sink: &Sink) -> Option<()> {
        let (reader, width) = (Reader::new(inputs[0], self.lane, 0), self.lane.width());
        let (isa, line_bytes) = (self.resources.isa, self.len * width);
        // Lines that must be widened first go through a register, some at a time.
        let at_once = if reader.in_place().is_some() { MAX_LANES } else { TILE_BYTES / line_bytes };
        if at_once == 0 {
            return None;
        }
        self.resources.threads.for_each_until(
            sink.interrupt,
            self.lines.div_ceil(MAX_LANES),
            inputs[0].len() / 2,
            &|task| {
                let column = task * MAX_LANES;
                let tile = Tile { rows: &[0], column, columns: MAX_LANES.min(self.lines - column) };
                let fill: &mut super::chain::Fill = &mut |results, [spare, _]| {
                    let batches = results[..tile.columns * width].chunks_mut(at_once * width);
                    batches.zip((column..).step_by(at_once)).all(|(results, line)| {
                        let bytes = results.len() / width * line_bytes;
                        let values =
                            reader.in_place().map(|all| &all[line * line_bytes..][..bytes]);
                        let values = values.unwrap_or_else(|| {
                            reader.read_padded(isa, line * self.len, 1, 1, &mut spare[..bytes]);
                            &spare[..bytes]
                        });
                        self.reduce(values, results)
                    })
                };
                // SAFETY: each task has columns of its own.
                unsafe { sink.emit(&tile, fill) };
            },
        );
        Some(())
    }

    fn columns(&self) -> usize {
        self.lines
    }
}

impl Reduce {
    /// Writes a result for each line of `values`, and tells whether every rule held.
    fn reduce(&self, values: &[u8], results: &mut [u8]) -> bool {
        let (isa, len) = (self.resources.isa, self.len);
        match (self.combiner, self.lane) {
            (Sum, Lane::F32) => sum_floats::<f32>(values, len, results),
            (Sum, Lane::F64) => sum_floats::<f64>(values, len, results),
            (Sum, _) => {
                let mut lines = cast_slice(values).chunks(len).zip(cast_slice_mut(results));
                return lines.all(|(line, to)| sum_ints(isa, line).map(|sum| *to = sum).is_some());
            }
            (_, Lane::F32) => each_line(values, len, results, |line| self.extremum_f32(line)),
            (_, Lane::F64) => each_line(values, len, results, |line| self.in_order::<f64>(line)),
            _ => each_line(values, len, results, |line| self.pick(key_range(isa, line, |x| x))),
        }
        true
    }

    fn pick<T>(&self, (min, max): (T, T)) -> T {
        if self.combiner == Max { max } else { min }
    }

    fn extremum_f32(&self, line: &[f32]) -> f32 {
        // Flipping the magnitude of negative floats makes their bits sort as integers do.
        let key = |bits: i32| bits ^ ((bits >> 31) & i32::MAX);
        let (min, max) = key_range(self.resources.isa, cast_slice(line), key);
        let [min, max] = [min, max].map(|sorted| f32::from_bits(key(sorted) as u32));
        // Order matters only among NaNs, which sort beyond the infinities, and between the zeros.
        let result = self.pick((min, max));
        if min.is_nan() || max.is_nan() || result == 0.0 { self.in_order(line) } else { result }
    }

    fn in_order<T: Real>(&self, line: &[T]) -> T {
        let apply = if self.combiner == Max { apply_max } else { apply_min };
        line[1..].iter().fold(line[0], |acc, &value| apply(acc, value, self.nan_mode))
    }
}

fn each_line<T: Pod>(values: &[u8], len: usize, results: &mut [u8], f: impl Fn(&[T]) -> T) {
    for (line, result) in cast_slice(values).chunks(len).zip(cast_slice_mut(results)) {
        *result = f(line);
    }
}

fn key_range(isa: Isa, line: &[i32], key: impl Fn(i32) -> i32) -> (i32, i32) {
    with_simd!(isa, _ => {
        let (mut min, mut max) = (i32::MAX, i32::MIN);
        for &x in line {
            (min, max) = (min.min(key(x)), max.max(key(x)));
        }
        (min, max)
    })
}

/// The sum, unless it overflows on the way.
fn sum_ints(isa: Isa, line: &[i32]) -> Option<i32> {
    let (sum, bound) = with_simd!(isa, _ => {
        let (mut sum, mut bound) = (0_i32, 0);
        for &x in line {
            (sum, bound) = (sum.wrapping_add(x), bound | x.unsigned_abs());
        }
        (sum, bound)
    });
    if (bound as usize).saturating_mul(line.len()) <= i32::MAX as usize {
        return Some(sum);
    }
    line.iter().try_fold(0_i32, |sum, &x| sum.checked_add(x))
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
