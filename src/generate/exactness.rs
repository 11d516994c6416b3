//! Keeping a random graph valid on a back end that rounds in another way than we do.

use super::test_node::TestNode;
use crate::ops::Op;
use crate::ops::spec::RuleKind;
use crate::tensor::Tensor;

/// How closely a conforming implementation's values for a tensor must match ours.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Exactness {
    Exact,
    /// They come after an inexact operator, so they are close to ours but may differ.
    Close,
    /// They may be huge, infinite or NaN.
    Unbounded,
}

pub(super) fn trust_in(data: &Tensor) -> Exactness {
    let is_tame = !data.dtype().is_float() || data.to_vec::<f64>().iter().all(|x| x.abs() < 1000.0);
    if is_tame { Exactness::Exact } else { Exactness::Unbounded }
}

/// Whether the node stays valid, and its accuracy rule still applies, when the implementation's
/// inputs differ from ours as much as `exactness` allows.
pub(super) fn can_take(node: &TestNode, exactness: Exactness) -> bool {
    let op = node.op;
    let own_rules = || op.operator().rules.iter().copied().flatten();
    let has_integers = !node.inputs[0].data.dtype().is_float();
    let makes_integers = op == Op::Cast && !node.outputs[0].dtype.is_float();
    let has_blocks =
        node.outputs[0].dtype.block_values().is_some() || node.attributes.block_size > 1;
    match exactness {
        Exactness::Exact => true,
        _ if op == Op::Pow || !node.blocks.is_empty() || op.kind().is_indexed() => false,
        _ if has_integers => own_rules().all(|rule| rule.kind != RuleKind::Require),
        Exactness::Close => true,
        Exactness::Unbounded => {
            !(makes_integers
                || has_blocks
                || op.kind().is_dot_product()
                || matches!(op, Op::ReduceProduct | Op::Resize))
        }
    }
}
