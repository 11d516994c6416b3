//! REDUCE_SUM along a long last axis.
//!
//! A floating-point sum must be taken in order, so several lines are summed side by side to hide
//! the latency of each addition. Integers may be summed in any order, once it is certain that the
//! pseudocode's order does not overflow.

use std::sync::Arc;

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::chain::operation::Real;
use super::chain::{Fill, Producer, Sink, Tile, left_shift};
use super::context::{KernelContext, Resources};
use super::half::round_to_bf16;
use super::lanes::{Lane, Reader, Rows};
use super::simd::{Isa, MAX_LANES, Simd, with_simd};
use super::transpose::transposed;
use crate::graph::GraphNode;
use crate::ops::{Op, RoundingMode};
use crate::tensor::{DType, Tensor, element_count};

const SIDE_BY_SIDE: usize = 8;
/// About how many values a task reads, if its lines are short enough.
const TASK_VALUES: usize = 1 << 14;
/// How many integers share one proof that their sum does not overflow.
const BLOCK: usize = 2048;
/// How many 16-bit floats of each line are widened at a time.
const WIDENED: usize = 128;

struct Sum {
    resources: Arc<Resources>,
    dtype: DType,
    lines: usize,
    len: usize,
    widening: Option<Widening>,
}

/// A RESCALE to int32 that is only summed, so that its narrow input can be summed in its place.
#[derive(Clone, Copy)]
pub(super) struct Widening {
    from: DType,
    zero_point: i32,
    left: i32,
}

impl Widening {
    /// `None` unless neither the RESCALE nor the sum that reads it can break a rule.
    pub fn of(context: &KernelContext, rescale: &GraphNode, sum: &GraphNode) -> Option<Self> {
        let (operands, attributes) = (context.operands(rescale), &rescale.attributes);
        let is_exact = rescale.op == Op::Rescale
            && matches!(operands.dtype(0), DType::Int8 | DType::Int16)
            && attributes.scale32
            && attributes.rounding_mode != Some(RoundingMode::Inexact)
            && !(attributes.per_channel || attributes.input_unsigned);
        let scalar = |input| operands.scalar::<i64>(input).ok();
        is_exact.then_some(())?;
        let (shift, zero_point) = (scalar(2)?, scalar(3)? as i32);
        let left = left_shift(scalar(1)?, shift)?;
        let (_, len) = lines(context, sum)?;
        let range = context.range(rescale.outputs[0]);
        let cannot_overflow = len < 1 << 23 && range.map(|x| x * len as i64).fits(32);
        let fits_shift =
            context.range(rescale.inputs[0]).map(|x| x - i64::from(zero_point)).fits(shift);
        let from = operands.dtype(0);
        (scalar(4)? == 0 && fits_shift && cannot_overflow).then_some(Self {
            from,
            zero_point,
            left,
        })
    }
}

/// The number and the length of a node's lines, if they are long and lie along the last axis.
fn lines(context: &KernelContext, node: &GraphNode) -> Option<(usize, usize)> {
    let (shape, axis) = (context.shape(node.inputs[0]), node.attributes.axis as usize);
    let is_last = element_count(&shape[axis + 1..]) == 1;
    (is_last && shape[axis] >= MAX_LANES).then(|| (element_count(&shape[..axis]), shape[axis]))
}

/// `None` for the sums that are better taken as pools. With a `widening`, its input is that one's.
pub(super) fn producer(
    context: &KernelContext,
    node: &GraphNode,
    widening: Option<Widening>,
) -> Option<Box<dyn Producer>> {
    let (dtype, (lines, len)) = (context.dtype(node.outputs[0]), lines(context, node)?);
    let is_suited = match dtype {
        DType::Int32 | DType::Fp16 => true,
        // Fewer lines are summed faster one at a time.
        DType::Bf16 | DType::Fp32 | DType::Fp64 => 2 * lines >= SIDE_BY_SIDE,
        _ => false,
    };
    let resources = Arc::clone(context.resources);
    is_suited.then(|| Box::new(Sum { resources, dtype, lines, len, widening }) as _)
}

impl Producer for Sum {
    fn run(&self, inputs: &[&Tensor], sink: &Sink) -> Option<()> {
        let dtype = self.widening.map_or(self.dtype, |widening| widening.from);
        // In precise mode, an input or a constant may not have been widened yet.
        let input = Some(inputs[0]).filter(|input| input.dtype() == dtype)?;
        let (width, per_task) = (dtype.width(), self.lines_per_task());
        let (tasks, work) = (self.lines.div_ceil(per_task), input.bytes().len() / 16);
        self.resources.threads.for_each_until(sink.interrupt, tasks, work, &|task| {
            let column = task * per_task;
            let tile = Tile { rows: &[0], column, columns: per_task.min(self.lines - column) };
            let values = &input.bytes()[column * self.len * width..];
            let values = &values[..tile.columns * self.len * width];
            let fill: &mut Fill = &mut |results, [spare, _]| {
                if self.dtype.width() == 2 {
                    self.sum_halves(input, &tile, cast_slice_mut(results), spare);
                    return true;
                }
                self.sum(values, &mut results[..tile.columns * self.dtype.width()])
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
    fn lines_per_task(&self) -> usize {
        let vectors = if self.dtype.width() == 2 { 1 } else { TASK_VALUES / MAX_LANES / self.len };
        MAX_LANES * vectors.clamp(1, 8)
    }

    /// Writes the sum of each line of `values`, and tells whether every rule held.
    fn sum(&self, values: &[u8], results: &mut [u8]) -> bool {
        let (isa, len) = (self.resources.isa, self.len);
        match (self.dtype, self.widening) {
            (_, Some(Widening { from, zero_point, left })) => {
                let lines =
                    values.chunks(len * from.width()).zip(cast_slice_mut::<_, i32>(results));
                with_simd!(isa, simd => for (line, to) in lines {
                    let sum = match from {
                        DType::Int8 => sum_narrow::<_, i8>(simd, cast_slice(line)),
                        _ => sum_narrow::<_, i16>(simd, cast_slice(line)),
                    };
                    *to = (sum - len as i32 * zero_point) << left;
                });
            }
            (DType::Fp32, _) => {
                let (values, results) = (cast_slice(values), cast_slice_mut(results));
                with_simd!(isa, simd => sum_singles(simd, values, len, results));
            }
            (DType::Fp64, _) => sum_floats::<f64>(values, len, results),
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

/// Writes the sum of each line of fp32 values. Squares are transposed, so that each lane has a line.
#[inline(always)]
fn sum_singles<S: Simd>(s: S, values: &[i32], len: usize, sums: &mut [i32]) {
    for (lines, sums) in values.chunks(S::LANES * len).zip(sums.chunks_mut(S::LANES)) {
        let (last, mut sum) = (lines.len() / len - 1, s.splat(0));
        for at in (0..len).step_by(S::LANES) {
            let mut square = [s.splat(0); MAX_LANES];
            for (i, vector) in square[..S::LANES].iter_mut().enumerate() {
                // SAFETY: they are values of a line. The zeros after them change nothing, since no
                // sum is -0.
                *vector = unsafe {
                    s.read(lines.as_ptr().add(i.min(last) * len + at), S::LANES.min(len - at))
                };
            }
            for &column in &transposed(s, square)[..S::LANES] {
                sum = s.add_f32(sum, column);
            }
        }
        // SAFETY: these are the lanes that `sums` has.
        unsafe { s.write(sums.as_mut_ptr(), sums.len(), sum) };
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

/// The sum of int8 or int16 values, which wraps.
#[inline(always)]
pub(super) fn sum_narrow<S: Simd, T: Pod + Into<i32>>(s: S, values: &[T]) -> i32 {
    #[inline(always)]
    fn add<S: Simd, T>(s: S, sum: S::Vector, values: S::Vector) -> S::Vector {
        match size_of::<T>() {
            1 => s.add_bytes(sum, values),
            _ => s.dot_i16(sum, values, s.splat(0x0001_0001)),
        }
    }
    let (per_lane, mut sums, mut rest) = (4 / size_of::<T>(), [s.splat(0); 2], values);
    while rest.len() >= per_lane * S::LANES {
        sums = [sums[1], add::<S, T>(s, sums[0], s.load(rest))];
        rest = &rest[per_lane * S::LANES..];
    }
    // SAFETY: these are fewer lanes than a vector has, and they are within `rest`.
    let end = unsafe { s.read(rest.as_ptr().cast::<i32>(), rest.len() / per_lane) };
    let mut lanes = [0_i32; MAX_LANES];
    s.store(&mut lanes, s.add(add::<S, T>(s, sums[0], end), sums[1]));
    let sum = lanes[..S::LANES].iter().fold(0_i32, |sum, &lane| sum.wrapping_add(lane));
    rest[rest.len() - rest.len() % per_lane..]
        .iter()
        .fold(sum, |sum, &x| sum.wrapping_add(x.into()))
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
