//! BILINEAR.
//!
//! A task takes a strip of the output's columns down a band of its rows. Each input row is first
//! spread out to the strip's lanes, twice: as every output's left neighbour, and as its right one.
//! An output row is then a lane-by-lane blend of two such pairs, whatever the number of channels.

use std::mem::swap;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::Geometry;
use crate::exec::cpu::chain::operation::{Operation, Real, rounding};
use crate::exec::cpu::chain::{Fill, Producer, Sink, TILE_ROWS, Tile};
use crate::exec::cpu::context::{KernelContext, Resources};
use crate::exec::cpu::half::{round_to_bf16, round_to_fp16};
use crate::exec::cpu::lanes::{Lane, Reader};
use crate::exec::cpu::scattered::{Runs, Scattered, by_rows};
use crate::exec::cpu::simd::{Isa, MAX_LANES, with_simd};
use crate::graph::GraphNode;
use crate::ops::image::{Sample, resize_type};
use crate::tensor::{DType, Tensor, Wide};

/// The most lanes in a strip: few enough that six rows of them stay in the first-level cache.
const STRIP_LANES: usize = 768;
/// The most rows in a band.
const BAND_ROWS: usize = 64;

/// What a row of a strip is blended from, all in lanes.
struct Neighbours<'a> {
    /// Upper left, upper right, lower left and lower right.
    values: [&'a [u8]; 4],
    /// The weights of the upper and the lower row: two lanes.
    vertical: &'a [u8],
    /// For each lane, the weights of the left and the right column.
    horizontal: [&'a [u8]; 2],
}

type Blend = fn(Isa, &Neighbours, &mut [u8]);

struct Bilinear {
    resources: Arc<Resources>,
    geometry: Geometry,
    /// The lanes of the values and the weights, and the two weights of each row and each column.
    lane: Lane,
    row_weights: Tensor,
    column_weights: Tensor,
    blend: Blend,
    /// What rounds a result to the output's type, if that is narrower than the blend's.
    rounding: Option<Operation>,
    /// Whether the channels fill whole vectors, so that each pixel can be a row of a tile.
    has_pixel_rows: bool,
}

pub(super) fn producer(
    context: &KernelContext,
    node: &GraphNode,
    geometry: Geometry,
) -> Option<Box<dyn Producer>> {
    let (dtype, lane) = (context.dtype(node.outputs[0]), context.lane(node.inputs[0])?);
    let acc_type = context.mode().dtype(resize_type(context.block[node.inputs[0]].dtype));
    // The weights of an integer add up to at most 2^11 along each axis, so nothing can overflow.
    let blend: Blend = match acc_type {
        DType::Fp16 => |isa, from, to| floats(isa, from, to, round_to_fp16),
        DType::Bf16 => |isa, from, to| floats(isa, from, to, round_to_bf16),
        DType::Fp32 => |isa, from, to| floats(isa, from, to, |x: f32| x),
        DType::Fp64 => |isa, from, to| floats(isa, from, to, |x: f64| x),
        _ if dtype == DType::Int32 => |isa, from, to| integers(isa, from, to, |x| x as i32),
        _ => |isa, from, to| integers(isa, from, to, |x| x),
    };
    let round = |x: f64| acc_type.float_format().map_or(x, |format| format.round(x));
    let weights = |samples: &[Sample]| {
        let pairs = samples.iter().flat_map(|s| [round(s.unit - s.distance), s.distance]);
        Tensor::filled(lane.dtype(), &[samples.len(), 2], |stored| {
            f64::encode(lane.dtype(), &pairs.collect::<Vec<_>>(), stored);
        })
    };
    let channels = geometry.input[3];
    Some(Box::new(Bilinear {
        resources: Arc::clone(context.resources),
        lane,
        row_weights: weights(&geometry.rows),
        column_weights: weights(&geometry.columns),
        blend,
        rounding: rounding(context.resources.isa, dtype).filter(|_| dtype != acc_type),
        has_pixel_rows: channels.is_multiple_of(MAX_LANES) && channels <= STRIP_LANES,
        geometry,
    }))
}

impl Producer for Bilinear {
    fn run(&self, inputs: &[&Tensor], sink: &Sink) -> Option<()> {
        let [batches, .., channels] = self.geometry.input;
        let (rows, row_len) = (batches * self.geometry.rows.len(), self.row_len());
        let strip_len = match self.has_pixel_rows {
            true => TILE_ROWS.min(STRIP_LANES / channels) * channels,
            false => STRIP_LANES,
        };
        let (reader, strips) = (Reader::new(inputs[0], self.lane, 0), row_len.div_ceil(strip_len));
        let lanes = rows * row_len.next_multiple_of(MAX_LANES);
        let (tasks, work) = (rows.div_ceil(BAND_ROWS) * strips, lanes + sink.work(lanes));
        self.resources.threads.for_each_until(sink.interrupt, tasks, work, &|task| {
            let (row, lane) = (task / strips * BAND_ROWS, task % strips * strip_len);
            let (band, strip) =
                (row..rows.min(row + BAND_ROWS), lane..row_len.min(lane + strip_len));
            // SAFETY: each task has a band or a strip of its own.
            unsafe { self.emit(&reader, band, strip, sink) };
        });
        Some(())
    }

    fn columns(&self) -> usize {
        if self.has_pixel_rows { self.geometry.input[3] } else { self.row_len() }
    }
}

impl Bilinear {
    /// The elements in a row of an output image.
    fn row_len(&self) -> usize {
        self.geometry.columns.len() * self.geometry.input[3]
    }

    /// Emits a `strip` of the elements of each row in `band`, which counts through all the batches.
    ///
    /// # Safety
    /// No other thread may be emitting those elements.
    unsafe fn emit(&self, reader: &Reader, band: Range<usize>, strip: Range<usize>, sink: &Sink) {
        let Geometry { input: [_, height, width, channels], ref rows, ref columns } = self.geometry;
        let (isa, lane_bytes) = (self.resources.isa, self.lane.width());
        let pixels: Vec<_> = by_rows(strip.clone(), channels).collect();
        let sides = [0, 1].map(|side| {
            let run = |(x, part): &(usize, Range<usize>)| {
                Runs::one(columns[*x].inputs[side] * channels + part.start, part.len())
            };
            Scattered::new(&pixels.iter().map(run).collect::<Vec<_>>())
        });
        let bytes = strip.len().next_multiple_of(MAX_LANES) * lane_bytes;
        let mut space = self.resources.memory.block(6 * bytes);
        space.fill(0);
        let mut buffers = space.chunks_exact_mut(bytes);
        let [left, right, a, b, c, d] = [(); 6].map(|()| buffers.next().expect("there are six"));
        let mut offsets = Vec::with_capacity(strip.len());
        pixels.iter().for_each(|(x, part)| offsets.extend(part.clone().map(|_| 2 * x)));
        let weights = Reader::new(&self.column_weights, self.lane, 0);
        weights.gather(isa, 0, &offsets, left);
        weights.gather(isa, 1, &offsets, right);

        // The upper and the lower input row: its number, and its two spread-out copies.
        let mut held = [(None, [a, b]), (None, [c, d])];
        for row in band {
            let y = row % rows.len();
            let wanted = rows[y].inputs.map(|input| row / rows.len() * height + input);
            if held[0].0 != Some(wanted[0]) && held[1].0 == Some(wanted[0]) {
                held.swap(0, 1);
            }
            for ((number, copies), wanted) in held.iter_mut().zip(wanted) {
                if number.replace(wanted) != Some(wanted) {
                    for (side, copy) in sides.iter().zip(copies) {
                        side.read(isa, reader, wanted * width * channels, copy);
                    }
                }
            }
            let [(_, [a, b]), (_, [c, d])] = &held;
            let vertical = &self.row_weights.bytes()[2 * y * lane_bytes..][..2 * lane_bytes];
            let neighbours =
                Neighbours { values: [a, b, c, d], vertical, horizontal: [left, right] };
            let first_pixel = row * columns.len() + pixels[0].0;
            let numbers: [usize; TILE_ROWS] = std::array::from_fn(|i| first_pixel + i);
            let tile = match self.has_pixel_rows {
                true => Tile { rows: &numbers[..pixels.len()], column: 0, columns: channels },
                false => Tile { rows: &[row], column: strip.start, columns: strip.len() },
            };
            let fill: &mut Fill = &mut |results, [spare, _]| {
                (self.blend)(isa, &neighbours, results);
                if let Some(round) = &self.rounding {
                    round(&tile, &[results], spare);
                    swap(results, spare);
                }
                true
            };
            // SAFETY: the caller has exclusive access to these elements.
            unsafe { sink.emit(&tile, fill) };
        }
    }
}

/// Writes `f` of each lane's four values, vertical weights and horizontal weights.
#[inline(always)]
fn each_lane<T: Pod, R: Pod>(
    isa: Isa,
    from: &Neighbours,
    to: &mut [u8],
    f: impl Fn([T; 4], [T; 2], [T; 2]) -> R,
) {
    let ([a, b, c, d], [left, right]) =
        (from.values.map(cast_slice::<_, T>), from.horizontal.map(cast_slice::<_, T>));
    let vertical: [T; 2] = bytemuck::pod_read_unaligned(from.vertical);
    let to: &mut [R] = cast_slice_mut(to);
    with_simd!(isa, _ => {
        let values = a.iter().zip(b).zip(c.iter().zip(d));
        let weights = left.iter().zip(right);
        for ((to, ((&a, &b), (&c, &d))), (&left, &right)) in to.iter_mut().zip(values).zip(weights) {
            *to = f([a, b, c, d], vertical, [left, right]);
        }
    });
}

/// The pseudocode's order, with `round` after each step.
fn floats<T: Real>(isa: Isa, from: &Neighbours, to: &mut [u8], round: impl Fn(T) -> T) {
    each_lane(
        isa,
        from,
        to,
        #[inline(always)]
        |[a, b, c, d]: [T; 4], [upper, lower], [left, right]| {
            let sum = round(round(round(a * upper) * left) + round(round(b * upper) * right));
            let sum = round(sum + round(round(c * lower) * left));
            round(sum + round(round(d * lower) * right))
        },
    );
}

fn integers<R: Pod>(isa: Isa, from: &Neighbours, to: &mut [u8], narrow: impl Fn(i64) -> R) {
    each_lane(
        isa,
        from,
        to,
        #[inline(always)]
        |[a, b, c, d]: [i32; 4], [upper, lower], [left, right]| {
            let column = |above: i32, below: i32, weight: i32| {
                let sum = above.wrapping_mul(upper).wrapping_add(below.wrapping_mul(lower));
                i64::from(sum).wrapping_mul(weight.into())
            };
            narrow(column(a, c, left).wrapping_add(column(b, d, right)))
        },
    );
}
