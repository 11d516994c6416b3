//! Combining the values of a window, in order.

use std::mem::swap;

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::Pool;
use super::in_place::{InPlace, Stretch};
use crate::exec::cpu::chain::operation::{self, Operation, Real, rounding};
use crate::exec::cpu::chain::{TILE_LANES, Tile};
use crate::exec::cpu::context::KernelContext;
use crate::exec::cpu::half::round_to_fp16;
use crate::exec::cpu::lanes::{Lane, Reader};
use crate::exec::cpu::memory::AlignedBytes;
use crate::exec::cpu::regions::Piece;
use crate::exec::cpu::rows::{ROWS_AT_ONCE, Row};
use crate::exec::cpu::simd::{Isa, with_simd};
use crate::exec::interrupt::Interrupt;
use crate::graph::GraphNode;
use crate::numeric::scale::{apply_scale, reciprocal_scale};
use crate::ops::NanMode;
use crate::ops::reduction::sum_acc_type;
use crate::ops::shared::{apply_max, apply_min};
use crate::ops::spec::{Combiner, Kind};
use crate::tensor::{DType, Tensor};

/// One tile can have billions of taps, so it polls for an interrupt after every this many.
const TAPS_PER_POLL: usize = 1 << 12;

pub(super) struct Accumulator {
    /// `Sum`, `Product`, `Max` or `Min`. A sum starts from zero, and the others from the first value.
    combiner: Combiner,
    nan_mode: NanMode,
    acc_type: DType,
    lane: Lane,
    input_zp: i32,
    /// The pass that takes in a tap, and then any that rounds to the accumulator's type.
    step: Vec<Operation>,
    /// A faster way to take in taps, for the commonest types.
    in_place: Option<InPlace>,
    /// For an average: the output's type, and its zero point.
    average: Option<(DType, i64)>,
    /// The passes that round the accumulator to the output's type.
    finish: Vec<Operation>,
}

impl Accumulator {
    /// For windows of at most `taps` values.
    pub fn of(context: &KernelContext, node: &GraphNode, taps: usize) -> Option<Self> {
        let (operands, isa) = (context.operands(node), context.resources.isa);
        let (dtype, lane) = (context.dtype(node.outputs[0]), context.lane(node.outputs[0])?);
        let (mut input_zp, mut average, nan_mode) = (0, None, node.attributes.nan_mode);
        let (combiner, acc_type) = match node.op.kind() {
            Kind::AveragePool => {
                input_zp = operands.scalar::<i64>(1).ok()? as i32;
                average = Some((dtype, operands.scalar(2).ok()?));
                (Combiner::Sum, context.mode().dtype(node.attributes.acc_type?))
            }
            Kind::Reduction(Combiner::Sum) => (Combiner::Sum, sum_acc_type(dtype)),
            Kind::Reduction(Combiner::Product) => (Combiner::Product, dtype),
            Kind::MaxPool | Kind::Reduction(Combiner::Max | Combiner::Any) => {
                (Combiner::Max, dtype)
            }
            Kind::Reduction(Combiner::Min | Combiner::All) => (Combiner::Min, dtype),
            _ => return None,
        };
        let step = match combiner {
            Combiner::Sum => [Some(operation::add(isa, lane)), rounding(isa, acc_type)],
            Combiner::Product => {
                [Some(operation::multiply_floats(isa, lane)), rounding(isa, dtype)]
            }
            _ => [Some(operation::extremum(isa, lane, combiner == Combiner::Max, nan_mode)), None],
        };
        let finish = [acc_type, dtype].into_iter().filter(|_| combiner == Combiner::Sum);
        Some(Self {
            combiner,
            nan_mode,
            acc_type,
            lane,
            input_zp,
            step: step.into_iter().flatten().collect(),
            in_place: InPlace::of(dtype, combiner, nan_mode, taps),
            average,
            finish: finish.filter_map(|dtype| rounding(isa, dtype)).collect(),
        })
    }

    pub fn reader<'a>(&self, input: &'a Tensor) -> Reader<'a> {
        Reader::new(input, self.lane, self.input_zp)
    }

    pub fn reads_in_place(&self) -> bool {
        self.in_place.is_some()
    }

    /// Combines `results`, which are one pixel's channels, with each pixel of `values` in turn.
    /// Tells whether every rule held.
    fn fold(&self, values: &[u8], results: &mut [u8]) -> bool {
        fn each<T: Pod>(values: &[u8], results: &mut [u8], mut f: impl FnMut(T, T) -> T) {
            let (values, results): (&[T], &mut [T]) = (cast_slice(values), cast_slice_mut(results));
            let channels = results.len();
            for (channel, result) in results.iter_mut().enumerate() {
                *result = values.chunks_exact(channels).fold(*result, |a, b| f(a, b[channel]));
            }
        }
        fn extremum<T: Pod + PartialOrd>(this: &Accumulator, values: &[u8], results: &mut [u8]) {
            match this.combiner {
                Combiner::Max => each(values, results, |a: T, b| apply_max(a, b, this.nan_mode)),
                _ => each(values, results, |a: T, b| apply_min(a, b, this.nan_mode)),
            }
        }
        let mut overflows = false;
        match (self.combiner, self.acc_type, self.acc_type.float_format()) {
            (Combiner::Sum, DType::Fp16, _) => {
                each(values, results, |a: f32, b| round_to_fp16(a + b))
            }
            (Combiner::Sum, DType::Fp32, _) => each(values, results, |a: f32, b| a + b),
            (Combiner::Sum, DType::Fp64, _) => each(values, results, |a: f64, b| a + b),
            (Combiner::Sum, ..) => each(values, results, |a: i32, b| {
                let (sum, wraps) = a.overflowing_add(b);
                overflows |= wraps;
                sum
            }),
            (Combiner::Product, DType::Fp32, _) => each(values, results, |a: f32, b| a * b),
            (Combiner::Product, DType::Fp64, _) => each(values, results, |a: f64, b| a * b),
            (Combiner::Product, _, Some(format)) => {
                each(values, results, |a: f32, b| format.round((a * b).into()) as f32);
            }
            (_, DType::Fp64, _) => extremum::<f64>(self, values, results),
            (_, _, Some(_)) => extremum::<f32>(self, values, results),
            (_, _, None) => extremum::<i32>(self, values, results),
        }
        !overflows
    }

    /// Makes outputs of `results`, each of which has taken in `count` values.
    fn finish(
        &self,
        isa: Isa,
        tile: &Tile,
        count: usize,
        results: &mut AlignedBytes,
        spare: &mut AlignedBytes,
    ) {
        self.divide(isa, &mut results[..tile.lanes() * self.lane.width()], count);
        for round in &self.finish {
            round(tile, &[results], spare);
            swap(results, spare);
        }
    }

    /// For an average pool, divides the sums by `count`. Otherwise does nothing.
    fn divide(&self, isa: Isa, sums: &mut [u8], count: usize) {
        fn floats<T: Real>(isa: Isa, sums: &mut [u8], count: f64) {
            let (sums, count): (&mut [T], _) = (cast_slice_mut(sums), T::nearest(count));
            with_simd!(isa, _ => for sum in sums { *sum = *sum / count });
        }
        let Some((out_type, output_zp)) = self.average else { return };
        match self.acc_type.float_format().map(|format| format.round(count as f64)) {
            Some(count) if self.lane == Lane::F32 => floats::<f32>(isa, sums, count),
            Some(count) => floats::<f64>(isa, sums, count),
            None => {
                let (multiplier, shift) = reciprocal_scale(count as u32);
                let (min, max) = out_type.int_range().into_inner();
                with_simd!(isa, _ => for sum in cast_slice_mut::<_, i32>(sums) {
                    let average = apply_scale((*sum).into(), multiplier, shift, false);
                    *sum = (average + output_zp).max(min).min(max) as i32;
                });
            }
        }
    }
}

impl Pool {
    /// Computes a piece's outputs in the lanes of `tile`, and tells whether every rule held. `read`
    /// fills those lanes with the values at a tap, which is given as its distance from the origin.
    pub(super) fn accumulate(
        &self,
        piece: &Piece,
        tile: &Tile,
        interrupt: &Interrupt,
        read: &dyn Fn(usize, &mut [u8]),
        results: &mut AlignedBytes,
        [values, next]: [&mut AlignedBytes; 2],
    ) -> bool {
        let (accumulator, mut count, mut holds) = (&self.accumulator, 0, true);
        let is_sum = accumulator.combiner == Combiner::Sum;
        if is_sum {
            results[..tile.lanes() * accumulator.lane.width()].fill(0);
        }
        self.regions.taps(piece, |taps| {
            for tap in taps.input..taps.input + taps.count {
                // After an interrupt `count` stops growing, so every later call returns here too.
                if (count + 1) % TAPS_PER_POLL == 0 && interrupt.poll() {
                    return;
                }
                read(tap, values);
                if count > 0 || is_sum {
                    for (i, operation) in accumulator.step.iter().enumerate() {
                        // A pass that rounds has only the first operand.
                        holds &= operation(tile, &[&results[..], values][..2 - i], next);
                        swap(results, next);
                    }
                } else {
                    swap(results, values);
                }
                count += 1;
            }
        });
        accumulator.finish(self.resources.isa, tile, count, results, next);
        holds
    }

    /// [`accumulate`](Self::accumulate) for an accumulator that [reads in
    /// place](Accumulator::reads_in_place). No rule can break.
    pub(super) fn accumulate_in_place(
        &self,
        piece: &Piece,
        tile: &Tile,
        interrupt: &Interrupt,
        (input, stretches): (&Tensor, &[Stretch]),
        results: &mut AlignedBytes,
        spare: &mut AlignedBytes,
    ) {
        let (accumulator, isa) = (&self.accumulator, self.resources.isa);
        let in_place = accumulator.in_place.expect("it reads in place");
        let lanes: &mut [i32] = cast_slice_mut(results);
        lanes[..tile.lanes()].fill(in_place.start());
        tile.row_lanes().for_each(|row| lanes[row.end..row.start + tile.pitch()].fill(0));
        let (mut batch, mut count) = ([Row::default(); ROWS_AT_ONCE], 0);
        self.regions.taps(piece, |taps| {
            for tap in taps.input..taps.input + taps.count {
                // After an interrupt `count` stops growing, so every later call returns here too.
                if (count + 1) % TAPS_PER_POLL == 0 && interrupt.poll() {
                    return;
                }
                batch[count % ROWS_AT_ONCE] =
                    Row { offset: tap * self.channels, value: accumulator.input_zp };
                count += 1;
                if count % ROWS_AT_ONCE == 0 {
                    in_place.take(isa, input.bytes(), stretches, &batch, lanes);
                }
            }
        });
        if count % ROWS_AT_ONCE > 0 {
            in_place.take(isa, input.bytes(), stretches, &batch[..count % ROWS_AT_ONCE], lanes);
        }
        accumulator.finish(isa, tile, count, results, spare);
    }

    /// [`accumulate`](Self::accumulate) one output at a time, for too few to fill a vector. `starts`
    /// has the offset of each pixel's origin in the input.
    pub(super) fn accumulate_singly(
        &self,
        piece: &Piece,
        starts: &[usize],
        interrupt: &Interrupt,
        reader: &Reader,
        results: &mut AlignedBytes,
        [values, spare]: [&mut AlignedBytes; 2],
    ) -> bool {
        let (accumulator, channels, isa) = (&self.accumulator, self.channels, self.resources.isa);
        let (pixel_bytes, at_once) = (channels * accumulator.lane.width(), TILE_LANES / channels);
        let tile = Tile { rows: &[0], column: 0, columns: starts.len() * channels };
        results[..tile.lanes() * accumulator.lane.width()].fill(0);
        let (mut count, mut next_poll, mut holds) = (0, TAPS_PER_POLL, true);
        self.regions.taps(piece, |taps| {
            for first in (0..taps.count).step_by(at_once) {
                if count >= next_poll {
                    if interrupt.poll() {
                        return;
                    }
                    next_poll = count + TAPS_PER_POLL;
                }
                let pixels = at_once.min(taps.count - first);
                for (start, results) in starts.iter().zip(results.chunks_mut(pixel_bytes)) {
                    let start = start + (taps.input + first) * channels;
                    reader.read_run(isa, start, pixels * channels, values);
                    let mut values = &values[..pixels * pixel_bytes];
                    if count == 0 && accumulator.combiner != Combiner::Sum {
                        results.copy_from_slice(&values[..pixel_bytes]);
                        values = &values[pixel_bytes..];
                    }
                    holds &= accumulator.fold(values, results);
                }
                count += pixels;
            }
        });
        accumulator.finish(isa, &tile, count, results, spare);
        holds
    }
}
