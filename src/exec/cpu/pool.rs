//! The pools, and reductions along any axis but the last, which are pools too.
//!
//! A tile adds one tap (kernel position) at a time, so each output keeps the pseudocode's order.

use std::mem::swap;
use std::sync::Arc;

use bytemuck::cast_slice_mut;

use super::chain::operation::{self, Operation, Real, rounding};
use super::chain::{Fill, Producer, Sink, TILE_LANES, TILE_ROWS, Tile};
use super::context::{KernelContext, Resources};
use super::lanes::{Lane, Reader, Rows};
use super::memory::AlignedBytes;
use super::regions::{Piece, Pieces, Regions};
use super::simd::MAX_LANES;
use crate::exec::interrupt::Interrupt;
use crate::graph::GraphNode;
use crate::numeric::scale::{apply_scale, reciprocal_scale};
use crate::ops::reduction::sum_acc_type;
use crate::ops::spec::{Combiner, Kind};
use crate::ops::tensor::window::Window;
use crate::tensor::{DType, Tensor, element_count};

/// The most columns in a tile, so that even a global pool has tasks for several threads.
const MOST_COLUMNS: usize = 256;
/// One tile can have billions of taps, so it polls for an interrupt after every this many.
const TAPS_PER_POLL: usize = 1 << 12;

struct Pool {
    resources: Arc<Resources>,
    regions: Regions,
    pieces: Pieces,
    channels: usize,
    lane: Lane,
    input_zp: i32,
    /// Whether the first value is added to zero, not taken as it is.
    is_sum: bool,
    /// The pass that accumulates a tap, and then any that rounds to the accumulator's type.
    step: Vec<Operation>,
    /// For an average: the accumulator's type, the output's, and its zero point.
    average: Option<(DType, DType, i64)>,
    /// The passes that round the accumulator to the output's type.
    finish: Vec<Operation>,
}

pub(super) fn producer(context: &KernelContext, node: &GraphNode) -> Option<Box<dyn Producer>> {
    let (kind, operands, isa) = (node.op.kind(), context.operands(node), context.resources.isa);
    let (regions, channels) = match kind {
        Kind::MaxPool | Kind::AveragePool => {
            (Regions::of_window(&Window::of_pool(&operands).ok()?)?, operands.shape(0).ok()?[3])
        }
        Kind::Reduction(Combiner::Sum | Combiner::Max | Combiner::Min) => {
            let (shape, axis) = (context.shape(node.inputs[0]), node.attributes.axis as usize);
            let lines = Regions::of_lines(element_count(&shape[..axis]), shape[axis]);
            (lines, element_count(&shape[axis + 1..]))
        }
        _ => return None,
    };
    let (dtype, lane) = (context.dtype(node.outputs[0]), context.lane(node.outputs[0])?);
    let (mut input_zp, mut average) = (0, None);
    let acc_type = match kind {
        Kind::AveragePool => {
            let acc_type = context.mode().dtype(node.attributes.acc_type?);
            input_zp = operands.scalar::<i64>(1).ok()? as i32;
            average = Some((acc_type, dtype, operands.scalar(2).ok()?));
            Some(acc_type)
        }
        Kind::Reduction(Combiner::Sum) => Some(sum_acc_type(dtype)),
        _ => None,
    };
    let step = match acc_type {
        Some(acc_type) => [Some(operation::add(isa, lane)), rounding(isa, acc_type)],
        None => {
            let (is_max, nan_mode) =
                (kind != Kind::Reduction(Combiner::Min), node.attributes.nan_mode);
            [Some(operation::extremum(isa, lane, is_max, nan_mode)), None]
        }
    };
    let finish = acc_type.iter().flat_map(|&acc_type| [acc_type, dtype]);
    let width = channels.next_multiple_of(MAX_LANES).min(MOST_COLUMNS);
    Some(Box::new(Pool {
        resources: Arc::clone(context.resources),
        pieces: regions.pieces(TILE_LANES / width, 1),
        regions,
        channels,
        lane,
        input_zp,
        is_sum: acc_type.is_some(),
        step: step.into_iter().flatten().collect(),
        average,
        finish: finish.filter_map(|dtype| rounding(isa, dtype)).collect(),
    }))
}

impl Producer for Pool {
    fn run(&self, inputs: &[&Tensor], sink: &Sink) -> Option<()> {
        let reader = Reader::new(inputs[0], self.lane, self.input_zp);
        let (across, [_, outputs, taps]) =
            (self.channels.div_ceil(MOST_COLUMNS), self.regions.sizes());
        let lanes = outputs * self.channels.next_multiple_of(MAX_LANES);
        let work = (lanes / MAX_LANES).saturating_mul(taps).saturating_mul(4);
        let interrupt = sink.interrupt;
        self.resources.threads.for_each_until(
            interrupt,
            self.pieces.tasks * across,
            work,
            &|task| {
                let column = task % across * MOST_COLUMNS;
                let columns = MOST_COLUMNS.min(self.channels - column);
                let (mut rows, mut origins) = ([0; TILE_ROWS], [0; TILE_ROWS]);
                self.regions.visit(&self.pieces, task / across, interrupt, |piece| {
                    self.regions.rows(piece, &mut rows, &mut origins);
                    let tile = Tile { rows: &rows[..piece.rows], column, columns };
                    let origins = Tile { rows: &origins[..piece.rows], ..tile };
                    let fill: &mut Fill = &mut |acc, spare| {
                        self.fill(&reader, piece, &origins, interrupt, acc, spare)
                    };
                    // SAFETY: the pieces cover each row once, and each task has columns of its own.
                    unsafe { sink.emit(&tile, fill) };
                });
            },
        );
        Some(())
    }

    fn columns(&self) -> usize {
        self.channels
    }

    fn working_bytes(&self) -> u64 {
        self.pieces.bytes() as u64
    }
}

impl Pool {
    /// Computes the tile of outputs that have these `origins` as their rows in the input.
    fn fill(
        &self,
        reader: &Reader,
        piece: &Piece,
        origins: &Tile,
        interrupt: &Interrupt,
        acc: &mut AlignedBytes,
        [values, next]: [&mut AlignedBytes; 2],
    ) -> bool {
        let (mut count, mut holds) = (0, true);
        let mut apply =
            |operations: &[Operation], acc: &mut AlignedBytes, values: &AlignedBytes| {
                for operation in operations {
                    holds &= operation(origins, [acc, values], next);
                    swap(acc, next);
                }
            };
        if self.is_sum {
            acc[..origins.lanes() * self.lane.width()].fill(0);
        }
        self.regions.taps(piece, |taps| {
            for tap in taps.input..taps.input + taps.count {
                // After an interrupt `count` stops growing, so every later call returns here too.
                if (count + 1) % TAPS_PER_POLL == 0 && interrupt.poll() {
                    return;
                }
                let start = |origin| (origin + tap) * self.channels + origins.column;
                origins
                    .in_tensor(start, |rows: Rows| reader.read(self.resources.isa, rows, values));
                if count > 0 || self.is_sum {
                    apply(&self.step, acc, values);
                } else {
                    swap(acc, values);
                }
                count += 1;
            }
        });
        self.divide(&mut acc[..origins.lanes() * self.lane.width()], count);
        apply(&self.finish, acc, values);
        holds
    }

    /// For an average pool, divides the sums by `count`. Otherwise does nothing.
    fn divide(&self, sums: &mut [u8], count: usize) {
        fn floats<T: Real>(sums: &mut [u8], count: f64) {
            cast_slice_mut(sums).iter_mut().for_each(|sum: &mut T| *sum = *sum / T::nearest(count));
        }
        let Some((acc_type, out_type, output_zp)) = self.average else { return };
        match acc_type.float_format().map(|format| format.round(count as f64)) {
            Some(count) if self.lane == Lane::F32 => floats::<f32>(sums, count),
            Some(count) => floats::<f64>(sums, count),
            None => {
                let (multiplier, shift) = reciprocal_scale(count as u32);
                let (min, max) = out_type.int_range().into_inner();
                for sum in cast_slice_mut::<_, i32>(sums) {
                    let average = apply_scale((*sum).into(), multiplier, shift, false);
                    *sum = (average + output_zp).clamp(min, max) as i32;
                }
            }
        }
    }
}
