//! Choosing each node's kernel, and joining those that can share one.

use std::sync::Arc;

use super::chain::{Chain, ElementwiseNode, Producer, rows_and_columns};
use super::context::{Kernel, KernelContext, Resources};
use super::fold::{Folded, fold_constants};
use super::ranges::find_ranges;
use super::simd::MAX_LANES;
use super::sum::Widening;
use super::{
    bands, bytewise, copy, custom, fft, gather, pool, product, resize, scatter, search, sum,
};
use crate::exec::Program;
use crate::exec::schedule::fusion::{self, Fusion, Group, Role};
use crate::exec::schedule::{Schedule, Step};
use crate::graph::{Block, ValueId};
use crate::ops::spec::{Combiner, Kind};
use crate::ops::{Mode, Op};

/// A group keeps all its inputs alive until it runs, so it must not grow without bound.
const MOST_ELEMENTWISE: usize = 32;
/// With fewer rows, a step of its own costs a chain more than the padding of short rows does.
const MANY_ROWS: usize = 256;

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
    let block = context.block;
    let mut methods: Vec<Method> = block.nodes.iter().map(|_| Method::Eval).collect();
    for (position, _) in block.computed_nodes() {
        methods[position] = Method::of(context, position).unwrap_or_default();
    }
    let writers = sole_writers(block);
    // The node that computes a node's first input for it alone.
    let source_of = |position: usize| writers[block.nodes[position].inputs.first()?.index()];
    let mut banded = Vec::new();
    if fusion == Fusion::On && !context.resources.is_band {
        // What follows a convolution stays with that.
        let follows_convolution = |position: usize| {
            source_of(position).is_some_and(|source| block.nodes[source].op.kind().has_window())
        };
        banded = bands::steps(context, |position| {
            let is_folded = |id: &ValueId| context.folded[id.index()].is_some();
            !matches!(methods[position], Method::Eval)
                && !block.nodes[position].outputs.iter().any(is_folded)
                && !follows_convolution(position)
        });
    }
    banded.iter().flat_map(|step| &step.nodes).for_each(|&node| methods[node] = Method::Absorbed);
    // For each sum, the RESCALE before it whose work it does.
    let mut widened = vec![None; block.nodes.len()];
    for (position, _) in block.computed_nodes().filter(|_| fusion == Fusion::On) {
        if let Some(source) = source_of(position)
            && let (Method::Elementwise(_), Method::Producer(_)) =
                (&methods[source], &methods[position])
            && let Some(producer) = absorbing(context, source, position)
        {
            (methods[source], methods[position]) = (Method::Absorbed, Method::Producer(producer));
            widened[position] = Some(source);
        }
    }
    // A RESCALE makes its root's results smaller, and a CLAMP costs that root next to nothing.
    let root_of = |position: usize| {
        let is_after = matches!(block.nodes[position].op, Op::Rescale | Op::Clamp)
            && matches!(methods[position], Method::Elementwise(_));
        source_of(position).filter(|&root| is_after && matches!(methods[root], Method::Producer(_)))
    };
    let role_of = |position: usize| match methods[position] {
        Method::Elementwise(_) if root_of(position).is_some() => Role::AfterRoot,
        Method::Elementwise(_) => Role::Elementwise,
        Method::Producer(_) => Role::Root,
        Method::Alone(_) | Method::Absorbed | Method::Eval => Role::Alone,
    };
    let extent =
        |position: usize| rows_and_columns(context.shape(block.nodes[position].outputs[0]));
    // A product's tiles would be mostly padding, which a chain of its own does not have.
    let is_narrow = |root: usize| {
        let (rows, columns) = extent(root);
        block.nodes[root].op.kind().multiplies() && columns <= MAX_LANES / 2 && rows >= MANY_ROWS
    };
    let can_join = |position: usize, last: usize| {
        let fits = match &methods[position] {
            Method::Producer(producer) => {
                producer.columns() == extent(position).1
                    && (!is_narrow(position) || root_of(last) == Some(position))
            }
            _ => !root_of(position).is_some_and(is_narrow),
        };
        fusion == Fusion::On && fits && extent(position) == extent(last)
    };
    let groups = fusion::groups(block, MOST_ELEMENTWISE, role_of, can_join);
    let is_absorbed = |&position: &usize| matches!(methods[position], Method::Absorbed);
    let step_of = |group: &Group| {
        let mut step = Step::of(block, group);
        if let Some(source) = group.root.and_then(|root| widened[root]) {
            step.nodes.insert(step.nodes.partition_point(|&node| node < source), source);
            step.inputs[0] = block.nodes[source].inputs[0];
        }
        step
    };
    let own = groups.iter().filter(|group| group.root.filter(is_absorbed).is_none());
    let steps: Vec<_> = own.map(step_of).collect();
    let steps = steps.into_iter().map(|step| with_kernel(context, step, &mut methods));
    let mut steps: Vec<_> = steps.chain(banded).collect();
    steps.sort_by_key(Step::last);
    steps
}

/// For each value that is read once and is no output, the position of the node that computes it.
fn sole_writers(block: &Block) -> Vec<Option<usize>> {
    let mut reads = vec![0_usize; block.values.len()];
    let inputs = block.nodes.iter().flat_map(|node| &node.inputs);
    inputs.chain(&block.outputs).for_each(|id| reads[id.index()] += 1);
    let mut writers = vec![None; block.values.len()];
    for (position, node) in block.computed_nodes().filter(|(_, node)| !node.touches_variable(block))
    {
        for id in node.outputs.iter().filter(|id| reads[id.index()] == 1) {
            writers[id.index()] = Some(position);
        }
    }
    writers
}

/// A producer for the node at `position` that reads the input of the node at `source` instead of
/// its output. The other inputs of that node are constants.
fn absorbing(context: &KernelContext, source: usize, position: usize) -> Option<Box<dyn Producer>> {
    let [source, node] = [source, position].map(|position| &context.block.nodes[position]);
    (node.op.kind() == Kind::Reduction(Combiner::Sum)).then_some(())?;
    sum::producer(context, node, Some(Widening::of(context, source, node)?))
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
