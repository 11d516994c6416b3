//! ARGMAX and ARGMIN, and the greatest or least value of long lines.
//!
//! Each value is given an integer *rank*, so that every search is for the first greatest rank. That
//! can be found in any order, and so with vectors along the line.

use std::ops::{BitXor, Range};
use std::sync::Arc;

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::chain::{TILE_LANES, with_registers};
use super::context::{Kernel, KernelContext, Resources};
use super::lanes::{self, Lane, Reader, Rows};
use super::memory::Disjoint;
use super::scattered::{Runs, Scattered, by_rows};
use super::simd::{Isa, MAX_LANES, with_simd};
use super::transpose::gather_vectorised;
use crate::exec::interrupt::Interrupt;
use crate::graph::GraphNode;
use crate::ops::NanMode;
use crate::ops::spec::{Combiner, Extreme, Kind};
use crate::ops::tensor::window::Window;
use crate::tensor::{DType, Tensor, element_count};

/// Shorter lines are searched side by side, each in a lane.
const LONG_LINE: usize = 2 * MAX_LANES;
/// How many values of a line are ranked at a time, and how many lines are searched side by side.
const BLOCK: usize = 1024;
/// About how many values a task reads, if its lines are short enough.
const TASK_VALUES: usize = 1 << 14;

/// How the bits of an int32 or fp32 lane become a rank.
#[derive(Clone, Copy)]
struct Ranking {
    /// All ones if the least value is sought, and else zero.
    flip: i32,
    /// For floats: the rank of every NaN. Both zeros have rank 0.
    nan: Option<i32>,
}

impl Ranking {
    #[inline(always)]
    fn rank(self, bits: i32) -> i32 {
        let Some(nan) = self.nan else { return bits ^ self.flip };
        let magnitude = bits & i32::MAX;
        let rank = if bits ^ self.flip < 0 { magnitude.wrapping_neg() } else { magnitude };
        if magnitude > f32::INFINITY.to_bits() as i32 { nan } else { rank }
    }

    /// The bits of a value that has this rank.
    fn bits(self, rank: i32) -> i32 {
        match self.nan {
            None => rank ^ self.flip,
            Some(nan) if rank == nan => i32::MAX,
            Some(_) => rank.abs() | (rank ^ self.flip) & i32::MIN,
        }
    }

    fn greatest(self, isa: Isa, values: &[i32]) -> i32 {
        with_simd!(isa, _ => {
            let mut greatest = i32::MIN;
            // Two loops, so that neither tests for floats.
            if self.nan.is_some() {
                for &bits in values {
                    greatest = greatest.max(self.rank(bits));
                }
            } else {
                for &bits in values {
                    greatest = greatest.max(bits ^ self.flip);
                }
            }
            greatest
        })
    }

    /// [`greatest`](Self::greatest) for values that are not widened first.
    fn greatest_narrow<T>(self, isa: Isa, values: &[u8]) -> i32
    where
        T: Pod + Ord + BitXor<Output = T> + From<i8> + Into<i32>,
    {
        let (values, flip): (&[T], _) = (cast_slice(values), T::from(self.flip as i8));
        with_simd!(isa, _ => {
            let mut greatest = values[0] ^ flip;
            for &value in values {
                greatest = greatest.max(value ^ flip);
            }
            greatest.into()
        })
    }

    /// The position of the first value that has this rank.
    fn position(self, isa: Isa, values: &[i32], rank: i32) -> usize {
        with_simd!(isa, _ => {
            let mut first = u32::MAX;
            for (position, &bits) in values.iter().enumerate() {
                first = first.min(position as u32 | u32::from(self.rank(bits) != rank) << 31);
            }
            first as usize
        })
    }
}

struct Search {
    resources: Arc<Resources>,
    ranking: Ranking,
    /// No value has a greater rank, so a line's search ends when it finds this one.
    top_rank: i32,
    lane: Lane,
    /// Whether the outputs are positions, and not values.
    gives_positions: bool,
    /// The length of a line, and the step from one of its values to the next.
    len: usize,
    stride: usize,
    /// The offsets of a block's values from its first, if the stride is not 1.
    offsets: Vec<usize>,
    dtype: DType,
    shape: Vec<usize>,
}

/// `None` for the nodes that are better taken as pools.
pub(super) fn kernel(context: &KernelContext, node: &GraphNode) -> Option<Box<dyn Kernel>> {
    let (gives_positions, is_max) = match node.op.kind() {
        Kind::Search(extreme) => (true, extreme == Extreme::Max),
        Kind::Reduction(Combiner::Max | Combiner::Any) => (false, true),
        Kind::Reduction(Combiner::Min | Combiner::All) => (false, false),
        Kind::MaxPool => (false, true),
        _ => return None,
    };
    let (input, output) = (node.inputs[0], node.outputs[0]);
    let lane = context.lane(input).filter(|lane| lane.width() == 4)?;
    let (len, stride) = lines(context, node)?;
    let nan = if node.attributes.nan_mode == NanMode::Propagate { i32::MAX } else { i32::MIN };
    let ranking = Ranking { flip: -i32::from(!is_max), nan: (lane == Lane::F32).then_some(nan) };
    let is_boolean = context.dtype(input) == DType::Bool;
    let mut search = Search {
        resources: Arc::clone(context.resources),
        ranking,
        top_rank: if is_boolean { ranking.rank(is_max.into()) } else { i32::MAX },
        lane,
        gives_positions,
        len,
        stride,
        offsets: Vec::new(),
        dtype: context.dtype(output),
        shape: context.shape(output).to_vec(),
    };
    if search.goes_along_lines() && stride > 1 {
        search.offsets = (0..len.min(BLOCK)).map(|i| i * stride).collect();
    }
    let is_possible = gives_positions || search.goes_along_lines();
    (is_possible && i32::try_from(len).is_ok()).then(|| Box::new(search) as _)
}

/// The length of a node's lines, and the step from one of their values to the next. A pool has
/// lines only if its one window is the whole image.
fn lines(context: &KernelContext, node: &GraphNode) -> Option<(usize, usize)> {
    let shape = context.shape(node.inputs[0]);
    if node.op.kind() == Kind::MaxPool {
        Window::of_pool(&context.operands(node)).ok()?;
        let is_global = context.shape(node.outputs[0])[1..3] == [1, 1];
        return is_global.then(|| (shape[1] * shape[2], shape[3]));
    }
    let axis = node.attributes.axis as usize;
    Some((shape[axis], element_count(&shape[axis + 1..])))
}

impl Kernel for Search {
    fn run(&self, inputs: &[&Tensor], interrupt: &Interrupt) -> Option<Vec<Tensor>> {
        let (reader, isa) = (Reader::new(inputs[0], self.lane, 0), self.resources.isa);
        let lines = element_count(&self.shape);
        let mut block = self.resources.memory.block(lines * self.dtype.width());
        let output = Disjoint::new(&mut block);
        let least = if self.goes_along_lines() { 1 } else { BLOCK / 4 };
        let per_task = (TASK_VALUES / self.len).clamp(least, BLOCK);
        let (tasks, work) = (lines.div_ceil(per_task), inputs[0].len() / 4);
        self.resources.threads.for_each_until(interrupt, tasks, work, &|task| {
            let lines = task * per_task..lines.min((task + 1) * per_task);
            with_registers(3, |registers| {
                let [results, values, spare, ..] = registers else { unreachable!() };
                let found = &mut cast_slice_mut(results)[..lines.len()];
                if self.goes_along_lines() {
                    for (line, found) in lines.clone().zip(found.iter_mut()) {
                        *found = self.search_line(inputs[0], line, interrupt, values);
                    }
                } else {
                    let ranks = cast_slice_mut(spare);
                    self.search_lines(&reader, lines.clone(), interrupt, found, ranks, values);
                }
                let mut stored = &results[..];
                if self.dtype == DType::Int64 {
                    let positions = &cast_slice::<_, i32>(results)[..lines.len()];
                    let pairs = cast_slice_mut::<_, i64>(spare).iter_mut().zip(positions);
                    pairs.for_each(|(wide, &position)| *wide = position.into());
                    stored = spare;
                }
                let rows = Rows { starts: &[lines.start], len: lines.len(), pitch: TILE_LANES };
                // SAFETY: each task has lines of its own.
                unsafe { lanes::write(isa, self.dtype, stored, rows, &output) };
            });
        });
        Some(vec![block.into_tensor(self.dtype, &self.shape)])
    }
}

impl Search {
    fn goes_along_lines(&self) -> bool {
        self.len >= LONG_LINE && self.stride < MAX_LANES
    }

    /// A block of the line that starts at offset `start`.
    fn block<'a>(
        &self,
        reader: &Reader<'a>,
        start: usize,
        block: usize,
        spare: &'a mut [u8],
    ) -> &'a [i32] {
        let (first, len) =
            (start + block * BLOCK * self.stride, BLOCK.min(self.len - block * BLOCK));
        let isa = self.resources.isa;
        match reader.in_place() {
            Some(bytes) if self.stride == 1 => return &cast_slice(bytes)[first..][..len],
            Some(bytes) => {
                let to: &mut [u32] = &mut cast_slice_mut(spare)[..len];
                gather_vectorised(isa, &cast_slice(bytes)[first..], self.stride, to);
            }
            None if self.stride > 1 => reader.gather(isa, first, &self.offsets[..len], spare),
            None => reader.read_run(isa, first, len, spare),
        }
        &cast_slice(spare)[..len]
    }

    /// The position of a line's best value, or that value's bits.
    fn search_line(
        &self,
        input: &Tensor,
        line: usize,
        interrupt: &Interrupt,
        spare: &mut [u8],
    ) -> i32 {
        let (ranking, isa, blocks) = (self.ranking, self.resources.isa, self.len.div_ceil(BLOCK));
        let start = line / self.stride * self.len * self.stride + line % self.stride;
        let (bytes, width) = (input.bytes(), input.dtype().width());
        let is_narrow = self.stride == 1 && self.lane == Lane::I32 && width < 4;
        let reader = &Reader::new(input, self.lane, 0);
        // Of two equal values, REDUCE_MIN takes the later. That shows only between the zeros.
        let takes_last = !self.gives_positions && ranking.flip != 0;
        let (mut best, mut best_block) = (i32::MIN, 0);
        for block in 0..blocks {
            let rank = if is_narrow {
                let rest = &bytes[start * width..][block * BLOCK * width..self.len * width];
                let greatest = if width == 1 {
                    Ranking::greatest_narrow::<i8>
                } else {
                    Ranking::greatest_narrow::<i16>
                };
                greatest(ranking, isa, &rest[..rest.len().min(BLOCK * width)])
            } else {
                ranking.greatest(isa, self.block(reader, start, block, spare))
            };
            if rank > best || rank == best && takes_last {
                (best, best_block) = (rank, block);
            }
            if best == self.top_rank || block % BLOCK == BLOCK - 1 && interrupt.poll() {
                break;
            }
        }
        let is_either_zero = best == 0 && ranking.nan.is_some();
        if !self.gives_positions && !is_either_zero {
            return ranking.bits(best);
        }
        let values = self.block(reader, start, best_block, spare);
        if self.gives_positions {
            return (best_block * BLOCK + ranking.position(isa, values, best)) as i32;
        }
        let mut zeros = values.iter().copied().filter(|&bits| ranking.rank(bits) == 0);
        (if takes_last { zeros.next_back() } else { zeros.next() }).unwrap_or(0)
    }

    /// Writes the position of the best value in each of these lines.
    fn search_lines(
        &self,
        reader: &Reader,
        lines: Range<usize>,
        interrupt: &Interrupt,
        positions: &mut [i32],
        ranks: &mut [i32],
        values: &mut [u8],
    ) {
        let (ranking, isa, step) = (self.ranking, self.resources.isa, self.len * self.stride);
        let firsts: Vec<Runs> = if self.stride == 1 {
            vec![Runs { start: lines.start * step, count: lines.len(), step, len: 1 }]
        } else {
            let parts = by_rows(lines, self.stride);
            parts.map(|(row, part)| Runs::one(row * step + part.start, part.len())).collect()
        };
        let firsts = Scattered::new(&firsts);
        positions.fill(0);
        ranks[..positions.len()].fill(i32::MIN);
        for position in (0..self.len).take_while(|i| i % BLOCK != BLOCK - 1 || !interrupt.poll()) {
            firsts.read(isa, reader, position * self.stride, values);
            let lanes = positions.iter_mut().zip(&mut *ranks).zip(cast_slice(values));
            with_simd!(isa, _ => for ((found, best), &bits) in lanes {
                let rank = ranking.rank(bits);
                *found = std::hint::select_unpredictable(rank > *best, position as i32, *found);
                *best = rank.max(*best);
            });
        }
    }
}
