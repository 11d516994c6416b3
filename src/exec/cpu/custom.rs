//! Custom operators' own kernels.

use std::sync::Arc;

use super::context::{Kernel, KernelContext, Resources};
use crate::exec::Program;
use crate::exec::interrupt::Interrupt;
use crate::graph::GraphNode;
use crate::ops::{CustomNode, Mode, Workers};
use crate::tensor::{DType, Tensor, element_count};

/// The bytes of a part that one thread fills: a multiple of every element's width.
const PART_BYTES: usize = 1 << 18;

struct Custom {
    program: Arc<Program>,
    resources: Arc<Resources>,
    block: usize,
    node: GraphNode,
}

/// A kernel only for native mode. The others are left to `eval`, which widens the operands.
pub(super) fn kernel(context: &KernelContext, node: &GraphNode) -> Option<Box<dyn Kernel>> {
    (context.mode() == Mode::Native).then(|| {
        let (program, resources) = (Arc::clone(context.program), Arc::clone(context.resources));
        Box::new(Custom { program, resources, block: context.position, node: node.clone() })
            as Box<dyn Kernel>
    })
}

impl Kernel for Custom {
    fn run(&self, inputs: &[&Tensor], _: &Interrupt) -> Option<Vec<Tensor>> {
        let operands =
            self.program.operands(&self.program.graph().blocks()[self.block], &self.node);
        let node = CustomNode::new(&operands, Mode::Native).ok()?;
        let outputs =
            self.node.attributes.custom_operator()?.eval_cpu(&node, inputs, &*self.resources)?;
        node.takes_outputs(&outputs).then_some(outputs)
    }
}

impl Workers for Resources {
    fn fill(
        &self,
        dtype: DType,
        shape: &[usize],
        fill: &(dyn Fn(usize, &mut [u8]) + Sync),
    ) -> Tensor {
        let len = element_count(shape) * dtype.width();
        let mut block = self.memory.block(len);
        let per_part = PART_BYTES / dtype.width();
        self.threads.for_each_chunk(&mut block, PART_BYTES, len / 32, &|part, bytes| {
            fill(part * per_part, bytes)
        });
        block.into_tensor(dtype, shape)
    }
}
