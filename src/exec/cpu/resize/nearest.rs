//! NEAREST, which only copies pixels.

use std::sync::Arc;

use super::Geometry;
use crate::exec::cpu::context::{Kernel, KernelContext, Resources};
use crate::exec::cpu::gather::copy_rows;
use crate::exec::interrupt::Interrupt;
use crate::graph::GraphNode;
use crate::ops::image::Sample;
use crate::tensor::{DType, Tensor, element_count};

/// About how many bytes a task writes.
const TASK_BYTES: usize = 64 << 10;

struct Nearest {
    resources: Arc<Resources>,
    /// The input's row for each row of an output image, and its column for each column.
    rows: Vec<usize>,
    columns: Vec<usize>,
    dtype: DType,
    shape: Vec<usize>,
}

pub(super) fn kernel(
    context: &KernelContext,
    node: &GraphNode,
    geometry: &Geometry,
) -> Box<dyn Kernel> {
    Box::new(Nearest {
        resources: Arc::clone(context.resources),
        rows: geometry.rows.iter().map(Sample::nearest).collect(),
        columns: geometry.columns.iter().map(Sample::nearest).collect(),
        dtype: context.dtype(node.outputs[0]),
        shape: context.shape(node.outputs[0]).to_vec(),
    })
}

impl Kernel for Nearest {
    fn run(&self, inputs: &[&Tensor], _: &Interrupt) -> Option<Vec<Tensor>> {
        // In precise mode, an input or a constant may not have been widened yet.
        let input = Some(inputs[0]).filter(|input| input.dtype() == self.dtype)?;
        let &[_, height, width, channels] = input.shape() else { return None };
        let (pixel_bytes, len) = (channels * self.dtype.width(), element_count(&self.shape));
        let row_bytes = self.columns.len() * pixel_bytes;
        let per_task = TASK_BYTES.div_ceil(row_bytes).next_multiple_of(4);
        let mut output = self.resources.memory.block(len * self.dtype.width());
        let work = output.len() / 32 + len / channels;
        self.resources.threads.for_each_chunk(
            &mut output,
            per_task * row_bytes,
            work,
            &|task, to| {
                let mut previous = None;
                for (at, row) in (0..to.len()).step_by(row_bytes).zip(task * per_task..) {
                    let source = row / self.rows.len() * height + self.rows[row % self.rows.len()];
                    if previous.replace(source) == Some(source) {
                        to.copy_within(at - row_bytes..at, at);
                    } else {
                        let from = &input.bytes()[source * width * pixel_bytes..];
                        copy_rows(from, pixel_bytes, &self.columns, &mut to[at..at + row_bytes]);
                    }
                }
            },
        );
        Some(vec![output.into_tensor(self.dtype, &self.shape)])
    }
}
