//! Convolutions and matrix products.
//!
//! [`problem`] puts them all in one form, and [`pack`] lays out the weights. For each piece of the
//! output's rows and each panel of its columns, [`emit`] has the [`micro`]-kernel write the output
//! or fill a [`tile`]. The input is read in place: there is no im2col, and no padded copy.

mod arithmetic;
mod emit;
mod micro;
mod operands;
mod pack;
mod problem;
mod tile;
mod vector;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use self::arithmetic::Sum;
use self::emit::BYTES_PER_TAP;
use self::micro::BLOCK_ROWS;
use self::operands::Operand;
use self::problem::{Format, Layout, Problem};
use self::tile::TileInputs;
use super::chain::operation::{Operation, rounding};
use super::chain::{Producer, Sink, TILE_ROWS};
use super::context::{KernelContext, Resources};
use super::lanes::Reader;
use super::memory::AlignedBytes;
use super::regions::Pieces;
use super::simd::{Isa, MAX_LANES};
use crate::exec::Program;
use crate::exec::session::lock;
use crate::ops::{Mode, Op};
use crate::tensor::{DType, Tensor};

/// About how many bytes of weights are packed at a time when they are not kept.
const SLAB_BYTES: usize = 1 << 20;
/// No kernel is made for a larger panel. With few columns, it is many times the weights' own size.
const MOST_PANEL_BYTES: usize = 128 << 20;
/// The bytes of weights that a thread applies to each piece of rows: few enough to stay in cache.
const GROUP_BYTES: usize = 192 << 10;
/// About how many bytes of the input a piece's rows have, so that they stay in the first-level cache.
const PIECE_BYTES: usize = 8 << 10;
const LEAST_PIECE_ROWS: usize = 30;
/// With fewer tasks than this for each thread, one that is late holds up the rest.
const TASKS_PER_THREAD: usize = 8;
/// But a task with fewer vector instructions than this spends too much of its time on starting.
const LEAST_TASK_WORK: usize = 3000;

struct Product {
    resources: Arc<Resources>,
    program: Arc<Program>,
    /// The positions of the block and the node.
    block: usize,
    node: usize,
    problem: Problem,
    format: Format,
    /// Of the micro-kernel.
    isa: Isa,
    taps: usize,
    /// The steps of a sum at each tap.
    tap_steps: usize,
    /// The bytes at each position of the input, padded so that no step reads past them.
    position_bytes: usize,
    /// The columns in a vector, and the most vectors in a strip.
    vector_columns: usize,
    strip_vectors: usize,
    pieces: Pieces,
    /// The output's type in the graph, whatever the mode.
    declared_type: DType,
    /// What rounds a sum to the output's type, if that is narrower than its lanes.
    rounding: Option<Operation>,
    /// Whether the weights, the bias and the zero points are the same in every run.
    is_constant: bool,
    has_run: AtomicBool,
    kept: OnceLock<Option<PackedConstants>>,
}

/// Constant weights and biases, packed once and kept between runs.
struct PackedConstants {
    panels: Arc<AlignedBytes>,
    scales: Option<Tensor>,
    bias: Tensor,
}

/// Nodes that agree in all of this share their packed weights, as the steps of a recurrent network do.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Packing {
    /// The position of the block, and the index of the value.
    weights: [usize; 2],
    op: Op,
    layout: Layout,
    sum: Sum,
    sizes: [usize; 3],
    zero_points: [i32; 2],
}

pub(super) fn producer(context: &KernelContext, position: usize) -> Option<Box<dyn Producer>> {
    let node = &context.block.nodes[position];
    let problem = Problem::of(node.op, &context.operands(node))?;
    let format = Format::of(context, node, &problem)?;
    let isa = match format.sum {
        Sum::Fp32 => context.resources.isa.for_lanes(problem.columns),
        _ => context.resources.isa,
    };
    // A product with a column takes its first operand as the weights.
    let [input, weights] = problem.sources.map(|source| source.values());
    let mut from_weights = (weights..node.inputs.len()).filter(|&i| i != input);
    let position_lanes = match problem.layout {
        Layout::Depthwise => problem.columns.next_multiple_of(MAX_LANES),
        _ => problem.channels.next_multiple_of(format.group()),
    };
    let position_bytes = position_lanes * format.lanes[0].width();
    let piece_rows = (PIECE_BYTES / position_bytes).clamp(LEAST_PIECE_ROWS, TILE_ROWS);
    let product = Product {
        resources: Arc::clone(context.resources),
        program: Arc::clone(context.program),
        block: context.position,
        node: position,
        taps: problem.taps(),
        tap_steps: problem.depth().div_ceil(format.group()),
        position_bytes,
        vector_columns: isa.facts().vector_bytes / format.unit(),
        strip_vectors: format.sum.strip_vectors(isa),
        pieces: problem.regions.pieces(piece_rows - piece_rows % BLOCK_ROWS, BLOCK_ROWS),
        declared_type: context.block[node.outputs[0]].dtype,
        rounding: rounding(isa, context.dtype(node.outputs[0])),
        is_constant: from_weights.all(|i| context.constant(node.inputs[i]).is_some()),
        has_run: AtomicBool::new(false),
        kept: OnceLock::new(),
        problem,
        format,
        isa,
    };
    (product.panel_bytes() <= MOST_PANEL_BYTES).then(|| Box::new(product) as _)
}

impl Producer for Product {
    fn run(&self, inputs: &[&Tensor], sink: &Sink) -> Option<()> {
        let zero_points = self.zero_points(inputs)?;
        let kept = self.kept(inputs, zero_points);
        let [input, weights] = self.problem.sources.map(|source| inputs[source.values()]);
        if kept.is_none() && self.is_vector_product(input, weights) {
            self.multiply_vectors([input, weights, &self.bias(inputs)?], zero_points, sink);
            return Some(());
        }
        let Operand { values, scales } = self.operand(inputs, 0)?;
        let (input, input_scales) = (self.input_lanes(values, zero_points[0]), scales.as_ref());
        let compute = |numbers, panels: &[u8], weight_scales: Option<&Tensor>, bias: &Tensor| {
            let (input, bias, scales) =
                (input.bytes(), bias.bytes(), input_scales.zip(weight_scales));
            self.compute(numbers, panels, &TileInputs { input, bias, scales, zero_points }, sink);
        };
        if let Some(kept) = kept {
            compute(0..self.panel_count(), &kept.panels, kept.scales.as_ref(), &kept.bias);
            return Some(());
        }
        let (weights, bias) = (self.operand(inputs, 1)?, self.bias(inputs)?);
        let (count, bytes, per_slab) =
            (self.panel_count(), self.panel_bytes(), self.panels_per_slab());
        let mut slab = self.resources.memory.block(per_slab * bytes);
        for first in (0..count).step_by(per_slab) {
            if first > 0 && sink.interrupt.poll() {
                return None;
            }
            let numbers = first..count.min(first + per_slab);
            let slab = &mut slab[..numbers.len() * bytes];
            self.pack_all(&weights.values, zero_points, first, slab);
            compute(numbers, slab, weights.scales.as_ref(), &bias);
        }
        Some(())
    }

    fn columns(&self) -> usize {
        self.problem.columns
    }

    fn working_bytes(&self) -> u64 {
        // Each thread lists the taps of its piece, and may pad a strip of the weights.
        let is_padded = !self.problem.depth().is_multiple_of(self.format.group());
        let padded = if is_padded { self.panel_bytes() } else { 0 };
        let per_slab = self.panels_per_slab();
        let threads = self.resources.threads.count().min(self.pieces.tasks * per_slab);
        let lists = threads * self.taps * BYTES_PER_TAP + self.pieces.bytes();
        let converted = self.converted_bytes().max(self.vector_bytes());
        (per_slab * (self.panel_bytes() + padded) + lists + converted) as u64
    }
}

impl Product {
    fn mode(&self) -> Mode {
        self.program.options().mode
    }

    fn steps(&self) -> usize {
        self.taps * self.tap_steps
    }

    /// How many panels are packed at a time when they are not kept.
    fn panels_per_slab(&self) -> usize {
        let bytes = self.panel_bytes();
        let wanted = (SLAB_BYTES / bytes).max(1).next_multiple_of(self.resources.threads.count());
        let most_bytes = (2 * MOST_PANEL_BYTES).min(self.resources.limit as usize / 4);
        wanted.min(self.panel_count()).min((most_bytes / bytes).max(1))
    }

    /// The packed constant weights, which are kept only from the second run on. A process that runs
    /// its graph once is faster, and far smaller, if every layer packs into the same few pages.
    fn kept(&self, inputs: &[&Tensor], zero_points: [i32; 2]) -> Option<&PackedConstants> {
        if !self.is_constant || !self.has_run.swap(true, Ordering::Relaxed) {
            return None;
        }
        let keep = || {
            let (key, bias) = (self.packing(inputs, zero_points), self.bias(inputs)?);
            let shared = &self.resources.packed_weights;
            if let Some(panels) = key.as_ref().and_then(|key| lock(shared).get(key).cloned()) {
                return Some(PackedConstants { panels, scales: None, bias });
            }
            let bytes = self.panel_count() * self.panel_bytes();
            self.resources.may_keep(bytes).then_some(())?;
            let Operand { values, scales } = self.operand(inputs, 1)?;
            let mut panels = self.resources.memory.lasting_block(bytes);
            self.pack_all(&values, zero_points, 0, &mut panels);
            let panels = Arc::new(panels);
            lock(shared).extend(key.map(|key| (key, Arc::clone(&panels))));
            Some(PackedConstants { panels, scales, bias })
        };
        self.kept.get_or_init(keep).as_ref()
    }

    /// What decides the panels, if they are packed from the weights as they are.
    fn packing(&self, inputs: &[&Tensor], zero_points: [i32; 2]) -> Option<Packing> {
        let node = &self.program.graph().blocks()[self.block].nodes[self.node];
        let (position, problem) = (self.problem.sources[1].values(), &self.problem);
        let is_plain = self.is_exact(1, inputs[position].dtype()) && problem.matrices.count == 1;
        is_plain.then(|| Packing {
            weights: [self.block, node.inputs[position].index()],
            op: node.op,
            layout: problem.layout,
            sum: self.format.sum,
            sizes: [problem.columns, self.taps, self.panel_bytes()],
            zero_points,
        })
    }

    /// Fills `to` with the panels from number `first` on.
    fn pack_all(
        &self,
        weights: &Tensor,
        [input_zp, weight_zp]: [i32; 2],
        first: usize,
        to: &mut [u8],
    ) {
        let weight_zp = if self.format.has_late_weight_zero_point { 0 } else { weight_zp };
        let reader = Reader::new(weights, self.format.lanes[1], weight_zp);
        self.resources.threads.for_each_chunk(to, self.panel_bytes(), to.len() / 4, &|i, to| {
            self.pack(&reader, input_zp, self.panel(first + i), to);
        });
    }

    /// Emits every row of the panels with these numbers, which `panels` holds.
    fn compute(&self, numbers: Range<usize>, panels: &[u8], operands: &TileInputs, sink: &Sink) {
        let (bytes, pieces, threads) =
            (self.panel_bytes(), self.pieces.tasks, &self.resources.threads);
        let lanes = self.problem.regions.sizes()[1] * numbers.len() * self.panel(0).pitch();
        let work = (lanes / self.vector_columns).saturating_mul(self.steps());
        let work = work.saturating_add(sink.work(lanes));
        let tasks = (TASKS_PER_THREAD * threads.count()).min(work / LEAST_TASK_WORK).max(1);
        let groups = (panels.len() / GROUP_BYTES).max(tasks.div_ceil(pieces));
        // With one piece, each thread then has the same weights in its cache in every run.
        let multiple = if pieces == 1 && groups > 1 { threads.count() } else { 1 };
        let groups = groups.next_multiple_of(multiple).min(numbers.len());
        // With small weights, split by rows: a thread then reads the rows that it wrote itself.
        let shares_rows = panels.len() < 2 * GROUP_BYTES;
        threads.for_each_until(sink.interrupt, groups * pieces, work, &|task| {
            let (group, piece) = if shares_rows {
                (task % groups, task / groups)
            } else {
                (task / pieces, task % pieces)
            };
            let members = numbers.len() * group / groups..numbers.len() * (group + 1) / groups;
            let members = members.map(|i| (self.panel(numbers.start + i), &panels[i * bytes..]));
            self.problem.regions.visit(&self.pieces, piece, sink.interrupt, |piece| {
                // SAFETY: the pieces cover each row once, and each group has panels of its own.
                unsafe { self.emit(piece, members.clone(), operands, sink) };
            });
        });
    }
}
