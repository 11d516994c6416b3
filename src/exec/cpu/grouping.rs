//! Which of a block's nodes share a step.

use super::bands;
use super::chain::rows_and_columns;
use super::context::{Kernel, KernelContext};
use super::fuse::Method;
use super::simd::MAX_LANES;
use super::sum::{self, Widening};
use crate::exec::schedule::Step;
use crate::exec::schedule::fusion::{self, Role};
use crate::graph::{Block, ValueId};
use crate::ops::Op;
use crate::ops::spec::{Combiner, Kind};

/// A group keeps all its inputs alive until it runs, so it must not grow without bound.
const MOST_ELEMENTWISE: usize = 32;
/// With fewer rows, a step of its own costs a chain more than the padding of short rows does.
const MANY_ROWS: usize = 256;

struct Grouper<'a> {
    context: &'a KernelContext<'a>,
    methods: &'a mut [Method],
    /// For each node, the one that computes its first input, if nothing else needs that.
    sources: Vec<Option<usize>>,
}

/// The block's steps, in order. Only those that are run in bands have a kernel yet.
pub(super) fn steps(context: &KernelContext, methods: &mut [Method]) -> Vec<Step<Box<dyn Kernel>>> {
    let block = context.block;
    let mut grouper = Grouper { context, methods, sources: sources(block) };
    let mut steps = grouper.take_bands();
    let widenings: Vec<_> = (0..block.nodes.len()).map(|sum| grouper.take_widening(sum)).collect();
    let (role_of, can_join) =
        (|node| grouper.role(node), |node, last| grouper.can_join(node, last));
    for group in fusion::groups(block, MOST_ELEMENTWISE, role_of, can_join) {
        let root = group.root;
        if root.is_some_and(|root| matches!(grouper.methods[root], Method::Absorbed)) {
            continue;
        }
        let mut step = Step::of(block, &group);
        if let Some(rescale) = root.and_then(|root| widenings[root]) {
            step.nodes.insert(step.nodes.partition_point(|&node| node < rescale), rescale);
            step.inputs[0] = block.nodes[rescale].inputs[0];
        }
        steps.push(step);
    }
    steps.sort_by_key(Step::last);
    steps
}

fn sources(block: &Block) -> Vec<Option<usize>> {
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
    block.nodes.iter().map(|node| writers[node.inputs.first()?.index()]).collect()
}

impl Grouper<'_> {
    /// The steps that are run in bands. Their nodes join no other.
    fn take_bands(&mut self) -> Vec<Step<Box<dyn Kernel>>> {
        let (context, nodes) = (self.context, &self.context.block.nodes);
        let is_folded = |id: &ValueId| context.folded[id.index()].is_some();
        let steps = bands::steps(context, |position| {
            // What follows a convolution stays with that.
            let source = self.sources[position];
            !matches!(self.methods[position], Method::Eval)
                && !nodes[position].outputs.iter().any(is_folded)
                && !source.is_some_and(|source| nodes[source].op.kind().has_window())
        });
        for &position in steps.iter().flat_map(|step| &step.nodes) {
            self.methods[position] = Method::Absorbed;
        }
        steps
    }

    /// If this node is a sum that can read the input of the RESCALE before it, makes it do so, and
    /// returns that RESCALE. Its other inputs are constants.
    fn take_widening(&mut self, position: usize) -> Option<usize> {
        let (source, nodes) = (self.sources[position]?, &self.context.block.nodes);
        let is_suited = nodes[position].op.kind() == Kind::Reduction(Combiner::Sum)
            && matches!(self.methods[position], Method::Producer(_))
            && matches!(self.methods[source], Method::Elementwise(_));
        is_suited.then_some(())?;
        let widening = Widening::of(self.context, &nodes[source], &nodes[position])?;
        let producer = sum::producer(self.context, &nodes[position], Some(widening))?;
        self.methods[position] = Method::Producer(producer);
        self.methods[source] = Method::Absorbed;
        Some(source)
    }

    /// The producer that a node belongs with. A RESCALE makes that one's results smaller, and a
    /// CLAMP costs it next to nothing.
    fn root_of(&self, position: usize) -> Option<usize> {
        let belongs = matches!(self.context.block.nodes[position].op, Op::Rescale | Op::Clamp)
            && matches!(self.methods[position], Method::Elementwise(_));
        let is_producer = |&root: &usize| matches!(self.methods[root], Method::Producer(_));
        self.sources[position].filter(is_producer).filter(|_| belongs)
    }

    fn role(&self, position: usize) -> Role {
        match self.methods[position] {
            Method::Elementwise(_) if self.root_of(position).is_some() => Role::AfterRoot,
            Method::Elementwise(_) => Role::Elementwise,
            Method::Producer(_) => Role::Root,
            Method::Alone(_) | Method::Absorbed | Method::Eval => Role::Alone,
        }
    }

    /// Whether a node fits the group that ends with `last`.
    fn can_join(&self, position: usize, last: usize) -> bool {
        let fits = match &self.methods[position] {
            Method::Producer(producer) => {
                producer.columns() == self.extent(position).1
                    && (!self.is_narrow(position) || self.root_of(last) == Some(position))
            }
            _ => !self.root_of(position).is_some_and(|root| self.is_narrow(root)),
        };
        fits && self.extent(position) == self.extent(last)
    }

    /// Whether a product's tiles would be mostly padding, which a chain of its own does not have.
    fn is_narrow(&self, root: usize) -> bool {
        let (rows, columns) = self.extent(root);
        let is_product = self.context.block.nodes[root].op.kind().multiplies();
        is_product && columns <= MAX_LANES / 2 && rows >= MANY_ROWS
    }

    fn extent(&self, position: usize) -> (usize, usize) {
        rows_and_columns(self.context.shape(self.context.block.nodes[position].outputs[0]))
    }
}
