//! How alike the nodes are that lead to two tensors.

use std::collections::HashSet;

use super::network::{Network, Span};
use crate::graph::ValueId;
use crate::ops::Op;
use crate::ops::spec::{Elementwise, Kind};

/// No lowering makes one step of the subject from more of the reference's nodes.
pub(super) const MOST_NODES: usize = 48;

// What a difference weighs against the data, in decibels.
const MISSING: f64 = 6.0;
const EXTRA_ELEMENTWISE: f64 = 1.0;
const IN_TABLE: f64 = 0.1;

/// How much speaks against two spans being the same computation.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Mismatch {
    /// Whether they start from the same pairs.
    pub has_same_inputs: bool,
    pub decibels: f64,
}

impl Mismatch {
    /// For spans that could not be compared.
    pub const MOST: Self = Self { has_same_inputs: false, decibels: 3.0 * MISSING };
    /// For the array that the order suggests.
    pub const OF_NEXT_ARRAY: Self = Self { decibels: Self::MOST.decibels - 1.0, ..Self::MOST };

    /// It allows for a factor that one graph has folded into its scales.
    pub fn is_slight(self) -> bool {
        self.decibels <= 1.5 * EXTRA_ELEMENTWISE
    }
}

/// The operators of a span that a lowering to other types would keep.
pub(super) fn arithmetic(network: &Network, span: &Span) -> Vec<Op> {
    let nodes = span.nodes.iter().map(|&position| &network.main().nodes[position]);
    let varying = nodes.filter(|node| node.outputs.iter().any(|id| network.varies[id.index()]));
    let is_kept = |op: &Op| {
        !(op.kind().only_moves() && op.kind() != Kind::Gather
            || matches!(op, Op::Clamp | Op::Rescale | Op::Cast))
    };
    varying.map(|node| node.op).filter(is_kept).collect()
}

/// How much speaks against `span` of the reference being the subject's `ops` on `partners`.
pub(super) fn mismatch(
    ops: &[Op],
    partners: &HashSet<ValueId>,
    reference: &Network,
    span: &Span,
) -> Mismatch {
    let mut extra = arithmetic(reference, span);
    let mut take = |is_like: &dyn Fn(Op) -> bool| {
        extra.iter().position(|&op| is_like(op)).map(|at| extra.remove(at)).is_some()
    };
    let is_elementwise = |op: Op| matches!(op.kind(), Kind::Elementwise(_));
    let is_table = |op: &Op| op.kind() == Kind::Elementwise(Elementwise::Table);
    let (tables, others): (Vec<Op>, Vec<Op>) = ops.iter().copied().partition(is_table);
    // Lowerings differ in which product they use, and in whether a mean is a pool or sums.
    let sums = |op: Op| op.kind().is_dot_product() && !op.kind().multiplies();
    let is_like = |own: Op, op: Op| {
        op == own || op.kind().multiplies() && own.kind().multiplies() || sums(op) && sums(own)
    };
    let missing = others.iter().filter(|&&own| !take(&|op| is_like(own, op))).count()
        + tables.iter().filter(|_| !take(&is_elementwise)).count();
    let inputs: HashSet<ValueId> = span.inputs.iter().copied().collect();
    let weight = |&op: &Op| match (is_elementwise(op), tables.is_empty()) {
        (true, true) => EXTRA_ELEMENTWISE,
        (true, false) => IN_TABLE,
        (false, _) => MISSING,
    };
    let other_inputs = inputs.symmetric_difference(partners).count();
    let decibels =
        (missing + other_inputs) as f64 * MISSING + extra.iter().map(weight).sum::<f64>();
    Mismatch { has_same_inputs: other_inputs == 0, decibels: decibels.min(Mismatch::MOST.decibels) }
}

/// The tensors that the next few nodes after `starts` compute, and those themselves.
pub(super) fn shortly_after(network: &Network, starts: &HashSet<ValueId>) -> HashSet<ValueId> {
    let (mut reached, mut last) = (starts.clone(), Vec::from_iter(starts.iter().copied()));
    for _ in 0..MOST_NODES / 4 {
        let readers = last.iter().flat_map(|id| &network.readers[id.index()]);
        let written = readers.flat_map(|&position| &network.main().nodes[position].outputs);
        last = written.copied().filter(|&id| reached.insert(id)).collect();
        if reached.len() > MOST_NODES {
            break;
        }
    }
    reached
}
