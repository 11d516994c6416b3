//! A graph's nodes as plain data: what `inspect --nodes`, the pages and Python show of them.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;
use serde_json::{Value as Json, json};

use super::graph::attribute_names;
use super::mlir::{Field, field};
use crate::error::Printable;
use crate::graph::{Block, Graph, GraphNode, Value};
use crate::tensor::Shape;

/// What a graph declares of a tensor.
#[derive(Serialize)]
pub(crate) struct Declared {
    pub name: String,
    dtype: &'static str,
    /// An unknown dimension is null, and so is a shape of unknown rank.
    shape: Option<Vec<Option<usize>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    scale: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    zero_point: Option<i64>,
}

impl Declared {
    pub fn of(value: &Value) -> Self {
        Self {
            name: value.name.clone(),
            dtype: value.dtype.name(),
            shape: value.shape.dims(),
            scale: value.quantization.map(|known| known.scale),
            zero_point: value.quantization.map(|known| known.zero_point),
        }
    }
}

impl fmt::Display for Declared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shape = self.shape.clone().map_or(Shape::Unranked, Shape::with_unknowns);
        write!(f, "{} {}{shape}", Printable(&self.name), self.dtype)?;
        match self.scale.zip(self.zero_point) {
            Some((scale, zero_point)) => {
                write!(f, ", scale {}, zero point {zero_point}", scale as f32)
            }
            None => Ok(()),
        }
    }
}

#[derive(Serialize)]
pub(crate) struct NodeDescription {
    pub block: String,
    pub op: &'static str,
    pub inputs: Vec<Declared>,
    pub outputs: Vec<Declared>,
    pub attributes: BTreeMap<&'static str, Json>,
    pub location: Option<String>,
}

impl NodeDescription {
    /// Every node, block by block, in the order in which they run.
    pub fn of_all(graph: &Graph) -> Vec<Self> {
        let blocks = graph.blocks().iter();
        blocks.flat_map(|block| block.nodes.iter().map(move |node| Self::of(block, node))).collect()
    }

    pub fn of(block: &Block, node: &GraphNode) -> Self {
        let mut attributes = node.attributes.clone();
        let names = attribute_names(node.op).iter();
        Self {
            block: block.name.clone(),
            op: node.op.name(),
            inputs: node.inputs.iter().map(|&id| Declared::of(&block[id])).collect(),
            outputs: node.outputs.iter().map(|&id| Declared::of(&block[id])).collect(),
            attributes: names.map(|&name| (name, to_json(field(&mut attributes, name)))).collect(),
            location: node.short_location(),
        }
    }
}

fn to_json(field: Field) -> Json {
    match field {
        Field::Flag(flag) => json!(flag),
        Field::Integer(value) => json!(value),
        Field::Integers(values, _) => json!(values),
        Field::Bound(bound) if bound.is_finite() => json!(bound),
        Field::Bound(bound) => json!(bound.to_string()),
        Field::Type(dtype) => json!(dtype.map(|dtype| dtype.name())),
        Field::Text(text) | Field::Block(text) => json!(text),
        Field::Bytes(bytes) => json!(String::from_utf8_lossy(bytes)),
        Field::Enum(choice, _) => json!(choice.keyword()),
    }
}

/// Such as `y int8[4] = CLAMP(x) max_val=6.0 min_val=0.0  # act (net.py:12)`.
impl fmt::Display for NodeDescription {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let outputs: Vec<_> = self.outputs.iter().map(Declared::to_string).collect();
        let inputs: Vec<_> = self.inputs.iter().map(|input| &*input.name).collect();
        if !outputs.is_empty() {
            write!(f, "{} = ", outputs.join(", "))?;
        }
        write!(f, "{}({})", self.op, Printable(&inputs.join(", ")))?;
        for (name, value) in &self.attributes {
            write!(f, " {name}={}", Printable(&value.to_string()))?;
        }
        self.location.iter().try_for_each(|location| write!(f, "  # {}", Printable(location)))
    }
}
