//! SCATTER.

use std::sync::Arc;

use super::context::{Kernel, KernelContext, Resources};
use crate::exec::interrupt::Interrupt;
use crate::graph::GraphNode;
use crate::tensor::{DType, Tensor, by_width};

/// The bytes of the old values that a task copies.
const TASK_BYTES: usize = 256 << 10;

struct Scatter {
    resources: Arc<Resources>,
    dtype: DType,
    /// In each batch of the output.
    rows: usize,
}

/// Only for int32 indices.
pub(super) fn kernel(context: &KernelContext, node: &GraphNode) -> Option<Box<dyn Kernel>> {
    let (dtype, rows) = (context.dtype(node.outputs[0]), context.shape(node.outputs[0])[1]);
    (context.dtype(node.inputs[1]) == DType::Int32)
        .then(|| Box::new(Scatter { resources: Arc::clone(context.resources), dtype, rows }) as _)
}

impl Kernel for Scatter {
    fn run(&self, inputs: &[&Tensor], _: &Interrupt) -> Option<Vec<Tensor>> {
        let &[values, indices, updates] = inputs else { return None };
        // In precise mode, an input or a constant may not have been widened yet.
        if [values.dtype(), updates.dtype()] != [self.dtype; 2] || indices.is_empty() {
            return None;
        }
        let (bytes, shape) = (values.bytes(), values.shape());
        let mut output = self.resources.memory.block(bytes.len());
        self.resources.threads.for_each_chunk(
            &mut output,
            TASK_BYTES,
            bytes.len() / 32,
            &|i, to| {
                to.copy_from_slice(&bytes[i * TASK_BYTES..][..to.len()]);
            },
        );
        let (count, indices) = (indices.shape()[1], indices.as_slice()?);
        by_width!(self.dtype, T => {
            let output = bytemuck::cast_slice_mut(&mut output);
            self.update::<T>(indices, count, updates.elements(), shape[2], output)?;
        });
        Some(vec![output.into_tensor(self.dtype, shape)])
    }

    fn working_bytes(&self) -> u64 {
        self.rows as u64
    }
}

impl Scatter {
    /// Writes `count` rows of `len` in each batch. `None` if an index is out of range or repeats.
    fn update<T: Copy>(
        &self,
        indices: &[i32],
        count: usize,
        updates: &[T],
        len: usize,
        output: &mut [T],
    ) -> Option<()> {
        let mut is_written = vec![false; self.rows];
        let batches = indices.chunks(count).zip(updates.chunks(count * len));
        for ((indices, updates), output) in batches.zip(output.chunks_mut(self.rows * len)) {
            is_written.fill(false);
            for (&index, update) in indices.iter().zip(updates.chunks_exact(len)) {
                let row = usize::try_from(index).ok()?;
                if std::mem::replace(is_written.get_mut(row)?, true) {
                    return None;
                }
                match update {
                    &[value] => output[row] = value,
                    _ => output[row * len..][..len].copy_from_slice(update),
                }
            }
        }
        Some(())
    }
}
