//! Whether two graphs are made of the same nodes.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::{Block, Graph, GraphNode};
use crate::ops::Attributes;
use crate::tensor::Tensor;

impl Graph {
    /// Whether the graphs differ in no more than their names, the order of their nodes, and how often
    /// they repeat a constant. Most passes of a compiler change those in any graph.
    pub(crate) fn has_same_nodes(&self, other: &Self) -> bool {
        self.fingerprint() == other.fingerprint()
    }

    /// A hash of each computed node and each output, sorted.
    fn fingerprint(&self) -> Vec<u64> {
        let mut hashes: Vec<u64> = self.blocks.iter().flat_map(hashes_of).collect();
        hashes.sort_unstable();
        hashes
    }
}

/// A value's hash covers all that it is computed from.
fn hashes_of(block: &Block) -> Vec<u64> {
    let declared = block.values.iter();
    let declared = declared.map(|v| hash((v.dtype, &v.shape, v.data.as_ref().map(Tensor::bytes))));
    let mut values: Vec<u64> = declared.collect();
    for (position, id) in block.inputs.iter().enumerate() {
        values[id.0] = hash((values[id.0], position));
    }
    let mut hashes = Vec::new();
    for (_, node) in block.computed_nodes() {
        let inputs: Vec<u64> = node.inputs.iter().map(|id| values[id.0]).collect();
        let own = hash((node.op.name(), attributes(node), inputs));
        for (position, id) in node.outputs.iter().enumerate() {
            values[id.0] = hash((values[id.0], own, position));
        }
        hashes.push(own);
    }
    let outputs = block.outputs.iter().enumerate();
    hashes.extend(outputs.map(|(position, id)| hash((position, values[id.0]))));
    hashes
}

/// The attributes as text. Those of control flow are only the names of blocks.
fn attributes(node: &GraphNode) -> String {
    let none = Attributes::new();
    format!("{:?}", if node.called_blocks().is_empty() { &node.attributes } else { &none })
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
