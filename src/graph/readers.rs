//! What becomes of an input's elements: the nodes that compute with them.

use super::{Block, Graph, GraphNode, ValueId};
use crate::error::Quoted;
use crate::ops::spec::Elementwise::{Cast, Rescale, Select};
use crate::ops::spec::Kind;
use crate::tensor::DType;

/// A node that computes with the elements of a value.
pub(crate) struct Reader<'a> {
    pub node: &'a GraphNode,
    /// The position among the node's inputs at which they arrive.
    pub position: usize,
    /// Whether they all arrive, and in their own row-major order.
    pub is_in_order: bool,
}

impl Block {
    /// The readers of a value, behind any nodes that only move its elements and, if
    /// `through_casts`, behind any CAST. Blocks that a node calls are not entered.
    pub(crate) fn readers(&self, id: ValueId, through_casts: bool) -> Vec<Reader<'_>> {
        // For each value that has the elements, whether it has them in order.
        let mut reached = vec![None; self.values.len()];
        reached[id.0] = Some(true);
        let mut readers = Vec::new();
        for node in &self.nodes {
            for (position, input) in node.inputs.iter().enumerate() {
                let Some(is_in_order) = reached[input.0] else { continue };
                let keeps_order = match (node.op.kind(), position) {
                    (Kind::Identity | Kind::Reshape, 0) => true,
                    (Kind::Elementwise(Cast), 0) if through_casts => true,
                    (Kind::Copy, _) if self[*input].dtype != DType::Shape => false,
                    (Kind::Gather, 0)
                    | (Kind::Scatter, 0 | 2)
                    | (Kind::Elementwise(Select), 1 | 2) => false,
                    _ => {
                        readers.push(Reader { node, position, is_in_order });
                        continue;
                    }
                };
                for output in &node.outputs {
                    reached[output.0] = Some(is_in_order && keeps_order);
                }
            }
        }
        readers
    }
}

impl Reader<'_> {
    /// Whether the node takes the elements' bits as an unsigned number.
    fn is_unsigned(&self) -> bool {
        let attributes = &self.node.attributes;
        match (self.node.op.kind(), self.position) {
            (Kind::Elementwise(Cast), 0) | (Kind::Elementwise(Rescale), 0 | 3) => {
                attributes.input_unsigned
            }
            (Kind::Elementwise(Rescale), 4) => attributes.output_unsigned,
            _ => false,
        }
    }
}

impl Graph {
    /// The warning for unsigned data that is given for the input of this name, unless the graph
    /// too takes it as unsigned. TOSA's integers are signless, so the data cannot be refused.
    pub(crate) fn unsigned_input_warning(&self, name: &str) -> Option<String> {
        let main = self.main();
        let &id = main.inputs.iter().find(|&&id| main[id].name == name)?;
        let dtype =
            Some(main[id].dtype).filter(|dtype| matches!(dtype, DType::Int8 | DType::Int16))?;
        let signed = main.readers(id, false).into_iter().find(|reader| !reader.is_unsigned())?;
        let half = 1 << (dtype.bits() - 1);
        Some(format!(
            "input {} is given as u{dtype}, but {} reads it as {dtype}, so {half} becomes -{half}: \
             quantise it for the model, which for an image usually means subtracting {half}",
            Quoted(name),
            signed.node.describe(main)
        ))
    }
}
