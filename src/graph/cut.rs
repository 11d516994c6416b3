//! Cutting nodes out of a graph, as a graph of their own.

use std::collections::{HashMap, HashSet};

use super::{Block, Graph, GraphNode, Value, ValueId};
use crate::error::Result;

impl Graph {
    /// The graph of the nodes at these ascending positions of one block.
    ///
    /// Constants stay constants, and whatever else the nodes read from outside becomes an input,
    /// in the order of first use. Every value that they write is an output. Names are kept.
    pub(crate) fn cut(&self, block: usize, positions: &[usize]) -> Result<Self> {
        let source = &self.blocks[block];
        let mut main = Block { name: self.main().name.clone(), ..Block::default() };
        let mut ids: HashMap<ValueId, ValueId> = HashMap::new();
        let nodes = positions.iter().map(|&position| &source.nodes[position]);
        for node in nodes.filter(|node| source.is_computed(node)) {
            let mut copy = node.clone();
            for id in &mut copy.inputs {
                *id = *ids.entry(*id).or_insert_with(|| main.add_operand(&source[*id]));
            }
            for id in &mut copy.outputs {
                *id = *ids.entry(*id).or_insert_with(|| main.add(source[*id].clone()));
                main.outputs.push(*id);
            }
            main.nodes.push(copy);
        }
        let mut blocks = vec![main];
        let mut included = HashSet::new();
        let mut next = 0;
        while let Some(block) = blocks.get(next) {
            let called = block.nodes.iter().flat_map(GraphNode::called_blocks);
            let new: Vec<usize> =
                called.map(|name| self.positions[name]).filter(|&b| included.insert(b)).collect();
            blocks.extend(new.into_iter().map(|position| self.blocks[position].clone()));
            next += 1;
        }
        Self::link(self.version, blocks)
    }
}

impl Block {
    fn add_operand(&mut self, value: &Value) -> ValueId {
        let id = self.add(value.clone());
        if value.constant().is_some() {
            self.nodes.push(GraphNode::constant(value.dtype, id));
        } else if value.variable.is_none() {
            self.inputs.push(id);
        }
        id
    }
}
