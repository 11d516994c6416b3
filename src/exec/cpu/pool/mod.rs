//! The pools, and reductions as pools whose window is a line.
//!
//! Each lane is one output, and takes in one tap (kernel position) at a time. So each output keeps
//! the pseudocode's order. With many channels the lanes are the channels ([`wide`]), and with few
//! they are several pixels ([`narrow`]).

mod accumulator;
mod in_place;
mod narrow;
mod wide;

use std::sync::Arc;

use self::accumulator::Accumulator;
use super::context::{KernelContext, Resources};
use super::fuse::Method;
use super::regions::Regions;
use super::simd::MAX_LANES;
use crate::graph::GraphNode;
use crate::ops::spec::Kind;
use crate::ops::tensor::window::Window;
use crate::tensor::element_count;

struct Pool {
    resources: Arc<Resources>,
    regions: Regions,
    channels: usize,
    accumulator: Accumulator,
}

pub(super) fn method(context: &KernelContext, node: &GraphNode) -> Option<Method> {
    let shape = context.shape(node.inputs[0]);
    let (regions, channels) = if let Kind::Reduction(_) = node.op.kind() {
        let axis = node.attributes.axis as usize;
        let lines = Regions::of_lines(element_count(&shape[..axis]), shape[axis]);
        (lines, element_count(&shape[axis + 1..]))
    } else {
        (Regions::of_window(&Window::of_pool(&context.operands(node)).ok()?)?, shape[3])
    };
    let accumulator = Accumulator::of(context, node, regions.sizes()[2])?;
    let pool = Pool { resources: Arc::clone(context.resources), regions, channels, accumulator };
    Some(if channels < MAX_LANES {
        let output = node.outputs[0];
        Method::Alone(narrow::kernel(pool, context.dtype(output), context.shape(output)))
    } else {
        Method::Producer(wide::producer(pool))
    })
}
