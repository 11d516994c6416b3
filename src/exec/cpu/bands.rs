//! Attention, a band of rows at a time.
//!
//! In a MATMUL, a softmax and a second MATMUL, each row of each result comes from the same row of
//! the one before. The tensors between them are a network's largest. So such nodes are copied into
//! a small graph for some rows of one matrix, which a thread runs by itself and in its own cache.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::context::{Kernel, KernelContext, Resources};
use super::fuse;
use super::memory::Disjoint;
use crate::exec::interrupt::Interrupt;
use crate::exec::schedule::fusion::{self, Fusion, Group, Role};
use crate::exec::schedule::{Schedule, Step};
use crate::exec::{Program, Run};
use crate::graph::{GraphBuilder, GraphNode, ValueId};
use crate::ops::Mode;
use crate::ops::spec::Kind;
use crate::ops::tensor::matmul::source_matrix;
use crate::tensor::{DType, Tensor, element_count};

const MOST_NODES: usize = 96;
/// About how many elements a band's widest tensor has. Each band packs the MATMULs' second operands
/// anew, so smaller ones cost more than they save.
const BAND_ELEMENTS: usize = 1 << 18;
/// Bands with fewer rows or elements than these are not worth their steps.
const LEAST_ROWS: usize = 32;
const LEAST_ELEMENTS: usize = 1 << 12;
const BANDS_PER_THREAD: usize = 4;

/// A shape as its batch axes, and the rows and columns of each matrix.
fn matrices(shape: &[usize]) -> Option<(&[usize], [usize; 2])> {
    shape.split_last_chunk().map(|(batch, &matrix)| (batch, matrix))
}

/// The number of a value's matrices, and their rows and columns.
fn extent(context: &KernelContext, id: ValueId) -> Option<[usize; 3]> {
    matrices(context.shape(id))
        .map(|(batch, [rows, columns])| [element_count(batch), rows, columns])
}

fn is_product(node: &GraphNode) -> bool {
    matches!(node.op.kind(), Kind::MatMul { has_scales: false, .. })
}

/// Whether each row of a node's output comes from that row of its operands, other than a MATMUL's
/// second.
fn keeps_rows(context: &KernelContext, node: &GraphNode) -> bool {
    let (&[input, ..], &[output]) = (&node.inputs[..], &node.outputs[..]) else { return false };
    let has_lanes = context.lane(input).is_some() && context.lane(output).is_some();
    has_lanes
        && match node.op.kind() {
            Kind::Elementwise(_) => true,
            Kind::Reshape => extent(context, input) == extent(context, output),
            Kind::Reduction(_) => node.attributes.axis as usize + 1 == context.shape(input).len(),
            _ => is_product(node) && context.constant(node.inputs[1]).is_none(),
        }
}

/// The steps that are run in bands. `is_eligible` tells whether a node may be in one.
pub(super) fn steps(
    context: &KernelContext,
    is_eligible: impl Fn(usize) -> bool,
) -> Vec<Step<Box<dyn Kernel>>> {
    let block = context.block;
    if context.mode() != Mode::Native
        || context.resources.is_band
        || !block.nodes.iter().any(is_product)
    {
        return Vec::new();
    }
    let mut is_needed_whole = vec![false; block.values.len()];
    for node in block.nodes.iter().filter(|node| is_product(node)) {
        is_needed_whole[node.inputs[1].index()] = true;
    }
    let role_of = |position: usize| {
        let node = &block.nodes[position];
        let fits = is_eligible(position) && keeps_rows(context, node);
        if fits && !is_needed_whole[node.outputs[0].index()] {
            Role::Elementwise
        } else {
            Role::Alone
        }
    };
    let rows = |position: usize| {
        extent(context, block.nodes[position].outputs[0]).map(|[count, rows, _]| [count, rows])
    };
    let can_join = |position, last| rows(position).is_some() && rows(position) == rows(last);
    let is_attention = |group: &&Group| {
        let nodes = || group.elementwise.iter().map(|&position| &block.nodes[position]);
        nodes().any(is_product) && nodes().any(|node| matches!(node.op.kind(), Kind::Reduction(_)))
    };
    let with_kernel = |group: &Group| {
        let step = Step::of(block, group);
        let fits = |bands: &Bands| bands.working_bytes() <= context.resources.spare;
        Some(Step { kernel: Some(Box::new(Bands::new(context, &step).filter(fits)?) as _), ..step })
    };
    let groups = fusion::groups(block, MOST_NODES, role_of, can_join);
    groups.iter().filter(is_attention).filter_map(with_kernel).collect()
}

/// An input of the small graph: a part of one of the step's inputs.
struct Part {
    input: usize,
    /// The batch axes of that input, and those of the output of the node that reads it.
    batches: [Vec<usize>; 2],
    /// The rows and columns of each of its matrices.
    matrix: [usize; 2],
    /// Whether the part is a band's rows of a matrix, and not all of them.
    is_band: bool,
}

struct Bands {
    resources: Arc<Resources>,
    program: Arc<Program>,
    schedule: Schedule<Box<dyn Kernel>>,
    parts: Vec<Part>,
    /// The rows of a band. A matrix's last band overlaps the one before, so that it has as many.
    height: usize,
    extent: [usize; 3],
    dtype: DType,
    shape: Vec<usize>,
}

impl Bands {
    fn new(context: &KernelContext, step: &Step<Box<dyn Kernel>>) -> Option<Self> {
        let output = step.outputs(context.block)[0];
        let [count, rows, _] = extent(context, output)?;
        let results = step.nodes.iter().map(|&position| context.block.nodes[position].outputs[0]);
        let widest = results.filter_map(|id| context.shape(id).last().copied()).max()?;
        let for_threads = (BANDS_PER_THREAD * context.resources.threads.count()).div_ceil(count);
        let bands = (rows * widest).div_ceil(BAND_ELEMENTS).max(for_threads);
        let height = rows.div_ceil(bands).max(LEAST_ROWS);
        if height > rows || height * widest < LEAST_ELEMENTS {
            return None;
        }
        let (builder, parts) = small_graph(context, step, height)?;
        let program =
            Arc::new(Program::new(builder.build().ok()?, context.program.options().clone()));
        let schedule = fuse::schedule(&program, &context.resources.for_bands(), Fusion::On);
        Some(Self {
            resources: Arc::clone(context.resources),
            program,
            schedule,
            parts,
            height,
            extent: extent(context, output)?,
            dtype: context.dtype(output),
            shape: context.shape(output).to_vec(),
        })
    }

    /// The output's rows from `first` on, in one matrix.
    fn band(
        &self,
        inputs: &[&Tensor],
        matrix: usize,
        first: usize,
        interrupt: &Interrupt,
    ) -> Option<Tensor> {
        let cut = |&Part { input, ref batches, matrix: [rows, columns], is_band }: &Part| {
            let (input, (first, height)) =
                (inputs[input], if is_band { (first, self.height) } else { (0, rows) });
            let start = source_matrix(&batches[0], &batches[1], matrix) * rows + first;
            input.part(start * columns, &[1, height, columns])
        };
        let parts: Vec<Tensor> = self.parts.iter().map(cut).collect();
        let should_stop = || interrupt.poll();
        let interrupt = Interrupt::new(self.program.options(), &should_stop);
        let mut run = Run::new(&self.program, Default::default(), false, &interrupt);
        self.schedule.run(&mut super::host(), &parts, &mut run).ok()?.pop()
    }
}

/// The graph of a step's nodes for `height` rows of one matrix, and what its inputs are.
fn small_graph(
    context: &KernelContext,
    step: &Step<Box<dyn Kernel>>,
    height: usize,
) -> Option<(GraphBuilder, Vec<Part>)> {
    let (mut builder, mut parts) = (GraphBuilder::new(), Vec::new());
    builder.set_version(context.program.graph().version());
    // Each result so far, and its counterpart in the small graph.
    let mut results: Vec<(ValueId, ValueId)> = Vec::new();
    for &position in &step.nodes {
        let node = &context.block.nodes[position];
        let (output, is_reshape) = (node.outputs[0], node.op.kind() == Kind::Reshape);
        let (output_batch, [_, output_columns]) = matrices(context.shape(output))?;
        let mut operand = |(i, &id): (usize, &ValueId)| {
            if let Some(&(_, small)) = results.iter().find(|result| result.0 == id) {
                return Some(small);
            }
            let name = format!("{position}.{i}");
            if node.op.operator().inputs[i].is_constant {
                return Some(builder.constant(name, context.constant(id)?.clone()));
            }
            let (batch, [rows, columns]) = matrices(context.shape(id))?;
            if let Some(row) = context.constant(id).filter(|constant| constant.len() == columns) {
                return Some(builder.constant(name, row.reshaped(&[1, 1, columns])));
            }
            let is_band = rows > 1 && !(is_product(node) && i == 1);
            let batches = [batch, if is_reshape { batch } else { output_batch }].map(<[_]>::to_vec);
            let input = step.inputs.iter().position(|&input| input == id)?;
            parts.push(Part { input, batches, matrix: [rows, columns], is_band });
            let shape = [1, if is_band { height } else { rows }, columns];
            Some(builder.input(name, context.dtype(id), &shape[..]))
        };
        let read = if is_reshape { &node.inputs[..1] } else { &node.inputs };
        let operands: Vec<_> = read.iter().enumerate().map(&mut operand).collect::<Option<_>>()?;
        let small = if is_reshape {
            operands[0]
        } else {
            let attributes = node.attributes.clone().axis(2);
            builder.op(node.op, attributes, &operands, position.to_string(), context.dtype(output))
        };
        (builder.value(small).shape.as_static()? == [1, height, output_columns]).then_some(())?;
        results.push((output, small));
    }
    builder.output(results.last()?.1);
    Some((builder, parts))
}

impl Kernel for Bands {
    fn run(&self, inputs: &[&Tensor], interrupt: &Interrupt) -> Option<Vec<Tensor>> {
        let [count, rows, columns] = self.extent;
        let (row_bytes, down) = (columns * self.dtype.width(), rows.div_ceil(self.height));
        let mut block = self.resources.memory.block(count * rows * row_bytes);
        let (output, is_broken) = (Disjoint::new(&mut block), AtomicBool::new(false));
        self.resources.threads.for_each_until(interrupt, count * down, usize::MAX, &|task| {
            let (matrix, own) = (task / down, task % down * self.height);
            let first = own.min(rows - self.height);
            let is_needed = !is_broken.load(Ordering::Relaxed);
            let Some(band) =
                is_needed.then(|| self.band(inputs, matrix, first, interrupt)).flatten()
            else {
                return is_broken.store(true, Ordering::Relaxed);
            };
            let bytes = &band.bytes()[(own - first) * row_bytes..];
            // SAFETY: each task has rows of its own.
            unsafe { output.part((matrix * rows + own) * row_bytes, bytes.len()) }
                .copy_from_slice(bytes);
        });
        // A band may have ended at an interrupt, which the whole run must notice too.
        (!interrupt.poll() && !is_broken.into_inner())
            .then(|| vec![block.into_tensor(self.dtype, &self.shape)])
    }

    fn working_bytes(&self) -> u64 {
        let each =
            self.schedule.peak_bytes + self.schedule.most_working_bytes(|k| k.working_bytes());
        each.saturating_mul(self.resources.threads.count() as u64)
    }
}
