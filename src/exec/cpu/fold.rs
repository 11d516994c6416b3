//! Evaluating, once, the small nodes that read only constants.

use super::context::{Kernel, KernelContext};
use crate::exec::interrupt::Interrupt;
use crate::graph::GraphNode;
use crate::tensor::{Tensor, element_count};

/// The most elements of an operand. Larger tensors are not worth their memory, or `eval`'s time.
const MOST_ELEMENTS: usize = 1 << 16;
/// About the most bytes folded in a block. Folded tensors live as long as the plan.
const MOST_BYTES: usize = 16 << 20;

/// The kernel of a folded node.
pub(super) struct Folded(pub Tensor);

impl Kernel for Folded {
    fn run(&self, _: &[&Tensor], _: &Interrupt) -> Option<Vec<Tensor>> {
        Some(vec![self.0.clone()])
    }
}

/// Fills in the block's folded values.
pub(super) fn fold_constants(context: &mut KernelContext) {
    let mut bytes = 0;
    for (_, node) in context.block.computed_nodes() {
        if let Some(tensor) = (bytes < MOST_BYTES).then(|| fold(context, node)).flatten() {
            bytes += tensor.bytes().len();
            context.folded[node.outputs[0].index()] = Some(tensor);
        }
    }
}

/// The output of a node, if it can be folded. A node that breaks a rule is not folded, so that the
/// run reports the faults in the graph's order.
fn fold<'a>(context: &KernelContext<'a>, node: &'a GraphNode) -> Option<Tensor> {
    let &[output] = &node.outputs[..] else { return None };
    let inputs: Vec<_> =
        node.inputs.iter().map(|&id| context.constant(id)).collect::<Option<_>>()?;
    let kind = node.op.kind();
    let len = element_count(context.shape(output));
    let is_cheap = len.max(inputs.iter().map(|input| input.len()).sum()) <= MOST_ELEMENTS
        && !(kind.multiplies() || kind.is_pool() || kind.is_control_flow());
    if !is_cheap
        || node.touches_variable(context.block)
        || !context.resources.may_keep(len * context.dtype(output).width())
    {
        return None;
    }
    node.eval(context.operands(node), &inputs, context.mode(), &|| Ok(())).ok()?.pop()
}
