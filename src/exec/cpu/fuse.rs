//! Choosing each node's kernel, and joining the kernels of a step.

use std::sync::Arc;

use super::chain::{Chain, ElementwiseNode, Producer};
use super::context::{Kernel, KernelContext, Resources};
use super::fold::{Folded, fold_constants};
use super::ranges::find_ranges;
use super::{
    bytewise, copy, custom, fft, gather, grouping, pool, product, resize, scatter, search, sum,
};
use crate::exec::Program;
use crate::exec::schedule::fusion::{Fusion, Group};
use crate::exec::schedule::{Schedule, Step};
use crate::graph::ValueId;
use crate::ops::Mode;
use crate::ops::spec::{Combiner, Kind};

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
            ranges: vec![None; block.values.len()],
        };
        fold_constants(&mut context);
        find_ranges(&mut context);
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
    /// The kernel of a later node does its work too.
    Absorbed,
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
            Kind::Reduction(Combiner::Sum) => sum::producer(context, node, None)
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
            Kind::Elementwise(_) => ElementwiseNode::of(context, node).map(Self::Elementwise),
            Kind::Reshape => {
                ElementwiseNode::of(context, node).map(Self::Elementwise).or_else(|| {
                    // Only `eval` checks a shape that is not known before the run.
                    let is_checked = context.operands(node).value(1).is_ok();
                    is_checked.then(|| Self::Alone(copy::reshape(context, output)))
                })
            }
            Kind::Copy => copy::kernel(context, node).map(Self::Alone),
            Kind::Custom => custom::kernel(context, node).map(Self::Alone),
            _ => None,
        }
    }
}

fn steps(context: &KernelContext, fusion: Fusion) -> Vec<Step<Box<dyn Kernel>>> {
    let mut methods: Vec<Method> = context.block.nodes.iter().map(|_| Method::Eval).collect();
    for (position, _) in context.block.computed_nodes() {
        methods[position] = Method::of(context, position).unwrap_or_default();
    }
    let steps = match fusion {
        Fusion::On => grouping::steps(context, &mut methods),
        Fusion::Off => {
            let single = |(position, _)| match methods[position] {
                Method::Elementwise(_) => Group { root: None, elementwise: vec![position] },
                _ => Group::single(position),
            };
            let groups = context.block.computed_nodes().map(single);
            groups.map(|group| Step::of(context.block, &group)).collect()
        }
    };
    let finish = |step: Step<_>| match step.kernel {
        Some(_) => step,
        None => with_kernel(context, step, &mut methods),
    };
    steps.into_iter().map(finish).collect()
}

/// Gives a step its kernel.
fn with_kernel(
    context: &KernelContext,
    mut step: Step<Box<dyn Kernel>>,
    methods: &mut [Method],
) -> Step<Box<dyn Kernel>> {
    let (mut producer, mut elementwise_nodes) = (None, Vec::new());
    for &position in &step.nodes {
        match std::mem::take(&mut methods[position]) {
            Method::Elementwise(elementwise) => elementwise_nodes.push((position, elementwise)),
            Method::Producer(root) => producer = Some((position, root)),
            Method::Alone(kernel) => return Step { kernel: Some(kernel), ..step },
            Method::Absorbed => {}
            Method::Eval => return step,
        }
    }
    if step.nodes.iter().all(|&node| context.block.nodes[node].op.kind() == Kind::Reshape) {
        return Step {
            kernel: Some(copy::reshape(context, step.outputs(context.block)[0])),
            ..step
        };
    }
    if let (None, &[(position, _)]) = (&producer, &elementwise_nodes[..])
        && let Some(kernel) =
            bytewise::kernel(context, &context.block.nodes[position], &step.inputs)
    {
        return Step { kernel: Some(kernel), ..step };
    }
    // Parameters are a part of the chain, and looking them up in every run would take time.
    let own = producer.as_ref().map_or(0, |(root, _)| context.block.nodes[*root].inputs.len());
    let is_parameter = |id: &mut ValueId| {
        context.block[*id].constant().is_some()
            && elementwise_nodes.iter().all(|(_, node)| !node.operands.contains(id))
    };
    step.inputs.extract_if(own.., is_parameter).for_each(drop);
    let chain = Chain::new(
        context,
        producer,
        elementwise_nodes,
        &step.inputs,
        step.outputs(context.block)[0],
    );
    Step { kernel: Some(Box::new(chain)), ..step }
}
