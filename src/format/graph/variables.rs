//! The variable operators as Arm's tools store them.
//!
//! Neither its model nor its MLIR translator takes the codes of VARIABLE, VARIABLE_READ and
//! VARIABLE_WRITE. A declaration is only a flag of the tensor, and an access is an IDENTITY with
//! the access's attribute table. A node that breaks a rule keeps its own code, and so its verdict.

use std::collections::HashSet;

use crate::graph::{Block, Graph, GraphNode};
use crate::ops::{Level, Op, Version};

/// Whether `node` would break no rule if its operator were `op`.
fn is_valid_as(op: Op, node: &GraphNode, block: &Block) -> bool {
    let operands = node.operands(block, Version::V1_0, Level::EightK);
    op.check(&operands).is_ok() && op.require(&operands).is_ok()
}

/// The operator of a node that a file stores with the attribute table of `table`.
pub(super) fn decoded_op(node: &GraphNode, table: Option<Op>, block: &Block) -> Op {
    let is_access = |op: &Op| matches!(op, Op::VariableRead | Op::VariableWrite);
    let access = table.filter(|op| node.op == Op::Identity && is_access(op));
    // IDENTITY takes more types than the variable operators do.
    access.filter(|&op| is_valid_as(op, node, block)).unwrap_or(node.op)
}

/// The operators whose code and whose attribute table a file stores for `node`.
pub(super) fn encoded_ops(node: &GraphNode, block: &Block) -> (Op, Op) {
    let is_variable = |ids: &[_]| matches!(ids, &[id] if block[id].variable.is_some());
    let access = match node.op {
        Op::VariableRead | Op::VariableWrite if is_valid_as(node.op, node, block) => {
            return (Op::Identity, node.op);
        }
        Op::Identity if is_variable(&node.inputs) => Op::VariableRead,
        Op::Identity if is_variable(&node.outputs) => Op::VariableWrite,
        op => return (op, op),
    };
    // Either way, it is read back as an IDENTITY.
    (Op::Identity, if is_valid_as(access, node, block) { Op::Identity } else { access })
}

/// Whether the graph's VARIABLE nodes say no more than its tensors' flags, and can be left out.
pub(super) fn declarations_are_implied(graph: &Graph) -> bool {
    let mut declared = HashSet::new();
    graph.blocks().iter().all(|block| {
        block.nodes.iter().filter(|node| node.op == Op::Variable).all(|node| {
            is_valid_as(Op::Variable, node, block)
                && node.outputs.iter().all(|&id| declared.insert(&block[id].name))
        })
    })
}
