//! Choosing each node's kernel, and joining those that can share one.

use std::sync::Arc;

use super::chain::{Chain, ElementwiseNode, Producer, rows_and_columns};
use super::context::{Kernel, KernelContext, Resources};
use super::fold::{Folded, fold_constants};
use super::{bytewise, copy, custom, fft, gather, pool, product, resize, scatter, search, sum};
use crate::exec::Program;
use crate::exec::schedule::fusion::{self, Fusion, Group, Role};
use crate::exec::schedule::{Schedule, Step};
use crate::ops::Mode;
use crate::ops::spec::{Combiner, Kind};

/// A group keeps all its inputs alive until it runs, so it must not grow without bound.
const MOST_ELEMENTWISE: usize = 32;

pub(super) fn schedule(
    program: &Arc<Program>,
    resources: &Arc<Resources>,
    fusion: Fusion,
) -> Schedule<Box<dyn Kernel>> {
    let steps_of = |(position, block): (usize, _)| {
        let mut context = KernelContext {
            program,
            resources,
            position,
            block,
            folded: vec![None; block.values.len()],
        };
        fold_constants(&mut context);
        steps(&context, fusion)
    };
    let blocks = program.graph().blocks().iter().enumerate().map(steps_of).collect();
    let mut schedule = Schedule::new(program, resources.limit, blocks);
    schedule.drop_kernels_without_room(|kernel| kernel.working_bytes());
    schedule
}

/// How one node is computed.
#[derive(Default)]
pub(super) enum Method {
    Elementwise(ElementwiseNode),
    Producer(Box<dyn Producer>),
    Alone(Box<dyn Kernel>),
    #[default]
    Eval,
}

impl Method {
    fn of(context: &KernelContext, position: usize) -> Option<Self> {
        let node = &context.block.nodes[position];
        if node.op.kind() == Kind::Fft {
            return fft::kernel(context, node).map(Self::Alone);
        }
        let &[output] = &node.outputs[..] else { return None };
        if let Some(tensor) = &context.folded[output.index()] {
            return Some(Self::Alone(Box::new(Folded(tensor.clone()))));
        }
        match node.op.kind() {
            _ if context.shape(output).contains(&0) => None,
            Kind::Convolution(_) | Kind::MatMul { .. } => {
                product::producer(context, position).map(Self::Producer)
            }
            _ if context.mode() == Mode::Bounds => None,
            Kind::Reduction(Combiner::Sum) => sum::producer(context, node)
                .map(Self::Producer)
                .or_else(|| pool::method(context, node)),
            Kind::Reduction(_) | Kind::MaxPool => search::kernel(context, node)
                .map(Self::Alone)
                .or_else(|| pool::method(context, node)),
            Kind::Search(_) => search::kernel(context, node).map(Self::Alone),
            Kind::AveragePool => pool::method(context, node),
            Kind::Resize => resize::method(context, node),
            Kind::Scatter => scatter::kernel(context, node).map(Self::Alone),
            Kind::Gather => gather::kernel(context, node).map(Self::Alone),
            Kind::Elementwise(_) | Kind::Reshape => {
                ElementwiseNode::of(context, node).map(Self::Elementwise)
            }
            Kind::Copy => copy::kernel(context, node).map(Self::Alone),
            Kind::Custom => custom::kernel(context, node).map(Self::Alone),
            _ => None,
        }
    }
}

fn steps(context: &KernelContext, fusion: Fusion) -> Vec<Step<Box<dyn Kernel>>> {
    let block = context.block;
    let mut methods: Vec<Method> = block.nodes.iter().map(|_| Method::Eval).collect();
    for (position, _) in block.computed_nodes() {
        methods[position] = Method::of(context, position).unwrap_or_default();
    }
    let role_of = |position: usize| match methods[position] {
        Method::Elementwise(_) => Role::Elementwise,
        Method::Producer(_) => Role::Root,
        Method::Alone(_) | Method::Eval => Role::Alone,
    };
    let extent =
        |position: usize| rows_and_columns(context.shape(block.nodes[position].outputs[0]));
    let can_join = |position: usize, last: usize| {
        let has_other_rows = matches!(&methods[position], Method::Producer(producer) if producer.columns() != extent(position).1);
        fusion == Fusion::On && !has_other_rows && extent(position) == extent(last)
    };
    let groups = fusion::groups(block, MOST_ELEMENTWISE, role_of, can_join);
    groups.iter().map(|group| step(context, group, &mut methods)).collect()
}

fn step(context: &KernelContext, group: &Group, methods: &mut [Method]) -> Step<Box<dyn Kernel>> {
    let step = Step::of(context.block, group);
    let (mut producer, mut elementwise_nodes) = (None, Vec::new());
    for &position in &step.nodes {
        match std::mem::take(&mut methods[position]) {
            Method::Elementwise(elementwise) => elementwise_nodes.push((position, elementwise)),
            Method::Producer(root) => producer = Some((position, root)),
            Method::Alone(kernel) => return Step { kernel: Some(kernel), ..step },
            Method::Eval => return step,
        }
    }
    // A group of only reshapes needs no kernel: `eval` shares the buffer, and keeps NaN payloads.
    if step.nodes.iter().all(|&node| context.block.nodes[node].op.kind() == Kind::Reshape) {
        return step;
    }
    if let (None, &[(position, _)]) = (&producer, &elementwise_nodes[..])
        && let Some(kernel) =
            bytewise::kernel(context, &context.block.nodes[position], &step.inputs)
    {
        return Step { kernel: Some(kernel), ..step };
    }
    let chain = Chain::new(
        context,
        producer,
        elementwise_nodes,
        &step.inputs,
        step.outputs(context.block)[0],
    );
    Step { kernel: Some(Box::new(chain)), ..step }
}
