//! The kernel for strided copies.

use std::sync::Arc;

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::chain::with_registers;
use super::context::{Kernel, KernelContext, Resources};
use super::memory::Disjoint;
use super::simd::{Isa, MAX_LANES, with_simd};
use super::transpose::{gather_vectorised, interleave, transpose};
use crate::exec::interrupt::Interrupt;
use crate::graph::{GraphNode, ValueId};
use crate::ops::spec::StridedCopy;
use crate::tensor::{DType, Tensor, by_width, element_count};

/// About how many bytes a task copies.
const TASK_BYTES: usize = 12 << 10;
/// A row of up to this many bytes is not worth a call of `memcpy`.
const FEW_BYTES: usize = 256;
/// A part of a tensor of up to this many bytes may share them, and so keep them all alive.
const MOST_SHARED: usize = 16 << 10;
/// Shorter rows than this are copied a column at a time.
const SHORT_ROW: usize = 8;
/// How many rows of the output a task writes, at least, if it reads down the input's columns.
const TRANSPOSED_ROWS: usize = 64;

/// An axis of a copy, with its strides in elements.
#[derive(Clone, Copy)]
struct MoveAxis {
    size: usize,
    from: isize,
    to: usize,
}

const SINGLE: MoveAxis = MoveAxis { size: 1, from: 0, to: 1 };

/// Copies a box of an input's elements to a box in the output.
struct Move {
    input: usize,
    from: usize,
    to: usize,
    outer: Vec<MoveAxis>,
    /// The plane that is copied in blocks. Columns are neighbours in the output.
    rows: MoveAxis,
    columns: MoveAxis,
}

struct CopyKernel {
    resources: Arc<Resources>,
    dtype: DType,
    shape: Vec<usize>,
    /// The copies, which must run in this order.
    moves: Vec<Move>,
}

pub(super) fn kernel(context: &KernelContext, node: &GraphNode) -> Option<Box<dyn Kernel>> {
    let (operator, operands) = (node.op.operator(), context.operands(node));
    let parameters =
        operator.inputs.iter().enumerate().filter(|(_, argument)| argument.is_constant);
    parameters.map(|(i, _)| operands.value(i).ok()).collect::<Option<Vec<_>>>()?;
    let moves = (operator.copies)(&operands).ok()?.iter().map(Move::new).collect::<Option<_>>()?;
    let shape = context.shape(node.outputs[0]);
    let (resources, dtype) = (Arc::clone(context.resources), context.dtype(node.outputs[0]));
    Some(Box::new(CopyKernel { resources, dtype, shape: shape.to_vec(), moves }))
}

/// The kernel of reshapes alone. It shares the input's bytes, and so keeps the payloads of NaNs.
struct Reshape {
    dtype: DType,
    shape: Vec<usize>,
}

pub(super) fn reshape(context: &KernelContext, output: ValueId) -> Box<dyn Kernel> {
    Box::new(Reshape { dtype: context.dtype(output), shape: context.shape(output).to_vec() })
}

impl Kernel for Reshape {
    fn run(&self, inputs: &[&Tensor], _: &Interrupt) -> Option<Vec<Tensor>> {
        // In precise mode, an input or a constant may not have been widened yet.
        (inputs[0].dtype() == self.dtype).then(|| vec![inputs[0].reshaped(&self.shape)])
    }
}

impl Kernel for CopyKernel {
    fn run(&self, inputs: &[&Tensor], interrupt: &Interrupt) -> Option<Vec<Tensor>> {
        if let Some(part) = self.shared_part(inputs) {
            return Some(vec![part]);
        }
        let mut output =
            self.resources.memory.block(element_count(&self.shape) * self.dtype.width());
        for part in &self.moves {
            // In precise mode, an input or a constant may not have been widened yet.
            let input = Some(inputs[part.input]).filter(|input| input.dtype() == self.dtype)?;
            by_width!(self.dtype, T => {
                part.run::<T>(&self.resources, interrupt, cast_slice(input.bytes()), &mut output);
            });
        }
        Some(vec![output.into_tensor(self.dtype, &self.shape)])
    }
}

impl CopyKernel {
    /// The output without any copy, if it is one run of a small input's elements.
    fn shared_part(&self, inputs: &[&Tensor]) -> Option<Tensor> {
        let [Move { input, from, to: 0, columns, .. }] = self.moves[..] else { return None };
        let input = inputs[input];
        let is_run = columns.from == 1 && columns.size == element_count(&self.shape);
        let is_small = input.bytes().len() <= MOST_SHARED;
        (is_run && is_small && input.dtype() == self.dtype).then(|| input.part(from, &self.shape))
    }
}

impl Move {
    /// `None` for a copy that fills the output backwards.
    fn new(&StridedCopy { input, from, to, ref axes }: &StridedCopy) -> Option<Self> {
        let forwards = axes.iter().map(|axis| {
            Some(MoveAxis { size: axis.size, from: axis.from, to: axis.to.try_into().ok()? })
        });
        let mut outer: Vec<MoveAxis> = forwards.collect::<Option<_>>()?;
        let columns = outer.pop_if(|axis| axis.to == 1).unwrap_or(SINGLE);
        // For a transpose, take as rows the axis that is contiguous in the input. But where that
        // leaves the plane tiny, take the longest axis.
        let contiguous = outer.iter().position(|axis| axis.from == 1 && columns.from > 1);
        let rows = contiguous
            .or(outer.len().checked_sub(1))
            .filter(|&rows| outer[rows].size * columns.size >= SHORT_ROW * SHORT_ROW)
            .or_else(|| (0..outer.len()).max_by_key(|&axis| outer[axis].size))
            .map_or(SINGLE, |rows| outer.remove(rows));
        Some(Self { input, from, to, outer, rows, columns })
    }

    fn run<T: Pod + Sync>(
        &self,
        resources: &Resources,
        interrupt: &Interrupt,
        input: &[T],
        output: &mut [u8],
    ) {
        let (Self { rows, columns, .. }, output) = (self, Disjoint::new(output));
        let least_rows = if columns.from > 1 { TRANSPOSED_ROWS.min(rows.size) } else { 1 };
        let width = columns.size.min(TASK_BYTES / size_of::<T>() / least_rows);
        let height = rows.size.min(TASK_BYTES / size_of::<T>() / width);
        let (across, down) = (columns.size.div_ceil(width), rows.size.div_ceil(height));
        let tasks = self.outer.iter().fold(across * down, |tasks, axis| tasks * axis.size);
        let per_row = if columns.from == 1 { width * size_of::<T>() / 32 } else { width / 4 } + 8;
        resources.threads.for_each_until(interrupt, tasks, tasks * height * per_row, &|task| {
            let (column, row) = (task % across * width, task / across % down * height);
            let mut from = columns.advance(rows.advance(self.from, row), column);
            let (mut to, mut rest) = (self.to + row * rows.to + column, task / across / down);
            for axis in self.outer.iter().rev() {
                let position = rest % axis.size;
                (from, to) = (axis.advance(from, position), to + position * axis.to);
                rest /= axis.size;
            }
            let size = [height.min(rows.size - row), width.min(columns.size - column)];
            // SAFETY: each task has positions of its own, which share no output element.
            unsafe { self.copy_block(resources, (input, from), (&output, to), size) };
        });
    }

    /// Copies a block of the plane, given the offsets of its first element.
    ///
    /// # Safety
    /// No other thread may be using the block's elements of the output.
    unsafe fn copy_block<T: Pod>(
        &self,
        resources: &Resources,
        (input, from): (&[T], usize),
        (output, to): (&Disjoint, usize),
        [height, width]: [usize; 2],
    ) {
        let Self { rows, columns, .. } = *self;
        // SAFETY: the caller has exclusive access to the block, and uses one part at a time.
        let part =
            |row: usize, column, len| unsafe { output.part(to + row * rows.to + column, len) };
        let is_transpose = rows.from == 1 && columns.from > 1 && height.min(width) >= MAX_LANES;
        let isa = resources.isa;
        if rows.from == 1 && columns.from > 1 && rows.to == width && (2..=4).contains(&width) {
            // A few planes become channels.
            let (from, stride) = (&input[from..], columns.from as usize);
            let to = part(0, 0, height * width);
            with_simd!(isa, _ => match width {
                2 => interleave::<T, 2>(from, stride, to),
                3 => interleave::<T, 3>(from, stride, to),
                _ => interleave::<T, 4>(from, stride, to),
            });
        } else if width < SHORT_ROW {
            for column in 0..width {
                let from = columns.advance(from, column);
                (0..height)
                    .for_each(|row| part(row, column, 1)[0] = input[rows.advance(from, row)]);
            }
        } else if is_transpose && size_of::<T>() <= 4 {
            with_registers(1, |registers| {
                let block = &mut cast_slice_mut(&mut registers[0])[..height * width];
                transpose(isa, &input[from..], columns.from as usize, width, block, width);
                for (row, block) in block.chunks(width).enumerate() {
                    part(row, 0, width).copy_from_slice(block);
                }
            });
        } else {
            for row in 0..height {
                let (from, to) = (rows.advance(from, row), part(row, 0, width));
                match usize::try_from(columns.from) {
                    Ok(1) if size_of_val(to) <= FEW_BYTES => copy_few(&input[from..][..width], to),
                    Ok(stride) => gather_vectorised(isa, &input[from..], stride, to),
                    Err(_) => (0..width).for_each(|i| to[i] = input[columns.advance(from, i)]),
                }
            }
        }
    }
}

#[inline(always)]
fn copy_few<T: Pod>(from: &[T], to: &mut [T]) {
    let (from, to): (&[u8], &mut [u8]) = (cast_slice(from), cast_slice_mut(to));
    let Some(last) = from.last_chunk::<16>() else { return to.copy_from_slice(from) };
    for (to, from) in to.as_chunks_mut::<16>().0.iter_mut().zip(from.as_chunks().0) {
        *to = *from;
        // Keeps the compiler from turning the loop into a call.
        std::hint::black_box(());
    }
    *to.last_chunk_mut().expect("it is as long") = *last;
}

impl MoveAxis {
    /// The offset in the input that lies `steps` along this axis from `offset`.
    #[inline]
    fn advance(&self, offset: usize, steps: usize) -> usize {
        offset.wrapping_add_signed(steps as isize * self.from)
    }
}
