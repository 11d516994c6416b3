//! Which nodes share a kernel.
//!
//! An elementwise node takes in the producers of the operands that nothing else reads. A group is
//! thus a tree with one output, and it may have one root that is not elementwise, such as a
//! convolution, whose kernel then finishes each result with the rest.

use super::lower::{Role, role};
use crate::graph::{Block, ValueId};

/// Keeps programs quick to build, and their arguments few.
const MAX_NODES: usize = 12;

#[derive(Default)]
struct Group {
    nodes: Vec<usize>,
    has_root: bool,
}

/// The block's computed nodes, in groups that can be run in this order. Positions ascend within
/// each, and only the last node's outputs are read by others.
pub(super) fn groups(block: &Block) -> Vec<Vec<usize>> {
    let mut readers = vec![0; block.values.len()];
    let operands = block.computed_nodes().flat_map(|(_, node)| &node.inputs);
    operands.chain(&block.outputs).for_each(|id| readers[id.index()] += 1);
    let producers = block.producers();
    let is_variable = |id: &ValueId| block[*id].variable.is_some();

    let mut groups: Vec<Option<Group>> = block.nodes.iter().map(|_| None).collect();
    // A node runs when its group does, so it must not be moved past what may write a variable.
    let mut movable_from = 0;
    for (position, node) in block.computed_nodes() {
        let mut group = Group { nodes: Vec::new(), has_root: role(block, node) == Role::Root };
        if role(block, node) == Role::Elementwise {
            for (i, &id) in node.inputs.iter().enumerate() {
                let is_private = readers[id.index()] == 1
                    && block[id].shape == block[node.outputs[0]].shape
                    && !node.op.operator().inputs[i].is_constant;
                let producer = producers[id.index()].filter(|&producer| {
                    is_private
                        && producer >= movable_from
                        && producer < position
                        && role(block, &block.nodes[producer]) != Role::Alone
                });
                let fits = |other: &mut Group| {
                    !(group.has_root && other.has_root)
                        && group.nodes.len() + other.nodes.len() < MAX_NODES
                };
                if let Some(other) = producer.and_then(|producer| groups[producer].take_if(fits)) {
                    group.nodes.extend(other.nodes);
                    group.has_root |= other.has_root;
                }
            }
        }
        group.nodes.push(position);
        group.nodes.sort_unstable();
        groups[position] = Some(group);
        if node.outputs.iter().any(is_variable) || !node.called_blocks().is_empty() {
            movable_from = position + 1;
        }
    }
    groups.into_iter().flatten().map(|group| group.nodes).collect()
}
