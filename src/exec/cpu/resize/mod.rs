//! RESIZE.

mod bilinear;
mod nearest;

use super::context::KernelContext;
use super::fuse::Method;
use crate::graph::GraphNode;
use crate::ops::ResizeMode;
use crate::ops::image::{Sample, samples};

/// Where the output's pixels lie in the input.
struct Geometry {
    /// The input's batches, height, width and channels.
    input: [usize; 4],
    rows: Vec<Sample>,
    columns: Vec<Sample>,
}

pub(super) fn method(context: &KernelContext, node: &GraphNode) -> Option<Method> {
    let operands = context.operands(node);
    (1..node.inputs.len()).try_for_each(|i| operands.value(i).ok().map(drop))?;
    let [rows, columns] = [0, 1].map(|axis| samples(&operands, context.mode(), axis).ok());
    let input = context.shape(node.inputs[0]).try_into().ok()?;
    let geometry = Geometry { input, rows: rows?, columns: columns? };
    Some(match node.attributes.mode? {
        ResizeMode::Nearest => Method::Alone(nearest::kernel(context, node, &geometry)),
        ResizeMode::Bilinear => Method::Producer(bilinear::producer(context, node, geometry)?),
    })
}
