//! GATHER.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::context::{Kernel, KernelContext, Resources};
use super::scattered::by_rows;
use crate::exec::interrupt::Interrupt;
use crate::graph::GraphNode;
use crate::tensor::{DType, Tensor, element_count};

/// The most rows that a task copies, and about the most bytes.
const TASK_ROWS: usize = 1024;
const TASK_BYTES: usize = 64 << 10;

struct Gather {
    resources: Arc<Resources>,
    dtype: DType,
    shape: Vec<usize>,
}

/// Only for int32 indices that each choose one row.
pub(super) fn kernel(context: &KernelContext, node: &GraphNode) -> Option<Box<dyn Kernel>> {
    let &[_, indices] = &node.inputs[..] else { return None };
    let (dtype, shape) = (context.dtype(node.outputs[0]), context.shape(node.outputs[0]).to_vec());
    (context.dtype(indices) == DType::Int32)
        .then(|| Box::new(Gather { resources: Arc::clone(context.resources), dtype, shape }) as _)
}

impl Kernel for Gather {
    fn run(&self, inputs: &[&Tensor], _: &Interrupt) -> Option<Vec<Tensor>> {
        // In precise mode, an input or a constant may not have been widened yet.
        let values = Some(inputs[0]).filter(|values| values.dtype() == self.dtype)?;
        let (indices, rows) = (inputs[1].as_slice::<i32>()?, values.shape()[1]);
        let (per_batch, row_bytes) = (self.shape[1], self.shape[2] * self.dtype.width());
        let mut output =
            self.resources.memory.block(element_count(&self.shape) * self.dtype.width());
        let per_task = TASK_BYTES.div_ceil(row_bytes).min(TASK_ROWS);
        let (work, is_broken) = (output.len() / 32 + 4 * indices.len(), AtomicBool::new(false));
        self.resources.threads.for_each_chunk(
            &mut output,
            per_task * row_bytes,
            work,
            &|task, to| {
                let (first, mut sources) = (task * per_task, Vec::with_capacity(per_task));
                for (batch, part) in by_rows(first..first + to.len() / row_bytes, per_batch) {
                    let indices = &indices[batch * per_batch..][part];
                    if indices.iter().fold(0, |last, &index| last.max(index as u32)) as usize
                        >= rows.min(1 << 31)
                    {
                        return is_broken.store(true, Ordering::Relaxed);
                    }
                    sources.extend(indices.iter().map(|&index| batch * rows + index as usize));
                }
                copy_rows(values.bytes(), row_bytes, &sources, to);
            },
        );
        (!is_broken.into_inner()).then(|| vec![output.into_tensor(self.dtype, &self.shape)])
    }
}

/// Fills `to` with the rows of `from` that have these numbers. Each has `size` bytes.
pub(super) fn copy_rows(from: &[u8], size: usize, numbers: &[usize], to: &mut [u8]) {
    fn short<const SIZE: usize>(from: &[u8], numbers: &[usize], to: &mut [u8]) {
        let (from, to) = (from.as_chunks::<SIZE>().0, to.as_chunks_mut::<SIZE>().0);
        to.iter_mut().zip(numbers).for_each(|(to, &number)| *to = from[number]);
    }
    match size {
        1 => short::<1>(from, numbers, to),
        2 => short::<2>(from, numbers, to),
        3 => short::<3>(from, numbers, to),
        4 => short::<4>(from, numbers, to),
        8 => short::<8>(from, numbers, to),
        12 => short::<12>(from, numbers, to),
        16 => short::<16>(from, numbers, to),
        _ => {
            for (to, &number) in to.chunks_exact_mut(size).zip(numbers) {
                to.copy_from_slice(&from[number * size..][..size]);
            }
        }
    }
}
