//! The page on which a graph is explored: that of `inspect --html`, and with errors that of `compare`.
//!
//! It holds its data as JSON, which `graph.js` shows.

use std::collections::{BTreeSet, HashMap};

use askama::Template;
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::drawing::{Section, sections};
use crate::compare::{Comparison, Histogram};
use crate::error::Result;
use crate::exec::{Options, Session};
use crate::format::nodes::NodeDescription;
use crate::graph::{Block, Graph, ValueId};
use crate::tensor::Tensor;

#[derive(Template)]
#[template(path = "graph.html")]
struct Page<'a> {
    title: &'a str,
    summary: &'a str,
    has_errors: bool,
    data: String,
}

#[derive(Default, Serialize)]
struct Data {
    tensors: Vec<Json>,
    nodes: Vec<Json>,
    /// Each block's name and drawing.
    blocks: Vec<(String, Vec<Section>)>,
    /// For each node, those that it reads.
    #[serde(skip)]
    sources: Vec<BTreeSet<usize>>,
}

pub(crate) struct GraphPage<'a> {
    pub title: &'a str,
    pub summary: &'a str,
    pub graph: &'a Graph,
    /// The histograms of the main block's tensors in one run, by name.
    pub histograms: HashMap<String, Histogram>,
    pub comparison: Option<&'a Comparison>,
}

/// The histogram of each tensor that the main block is given or computes.
pub(crate) fn histograms(
    graph: &Graph,
    inputs: &[Tensor],
    options: &Options,
) -> Result<HashMap<String, Histogram>> {
    let (mut graph, names) = (graph.clone(), graph.tensor_names());
    graph.set_outputs(&names)?;
    let tensors = Session::new(graph, options.clone())?.run(inputs)?;
    Ok(names
        .into_iter()
        .zip(tensors)
        .filter_map(|(name, tensor)| Some((name, Histogram::of(&tensor)?)))
        .collect())
}

impl GraphPage<'_> {
    pub fn to_html(&self) -> String {
        let mut data = Data::default();
        for (position, block) in self.graph.blocks().iter().enumerate() {
            data.add_block(block, |name| self.histograms.get(name).filter(|_| position == 0));
        }
        let layers = self.comparison.into_iter().flat_map(|comparison| &comparison.layers);
        let layers: Vec<Json> = layers
            .map(|layer| {
                let mut entry = json!(layer);
                entry["title"] = layer.title().into();
                entry["histograms"] = json!(layer.histograms);
                entry
            })
            .collect();
        // With no `<`, no text from the graph's file can end the element that holds the JSON.
        let data = json!({ "graph": data, "layers": layers }).to_string().replace('<', "\\u003c");
        Page {
            title: self.title,
            summary: self.summary,
            has_errors: self.comparison.is_some(),
            data,
        }
        .to_string()
    }
}

impl Data {
    fn add_block<'a>(
        &mut self,
        block: &Block,
        histogram_of: impl Fn(&str) -> Option<&'a Histogram>,
    ) {
        let (first_tensor, first_node) = (self.tensors.len(), self.nodes.len());
        self.tensors.extend(block.values.iter().map(|value| {
            let histogram = histogram_of(&value.name).cloned().or_else(|| Histogram::of(value.constant()?));
            json!({
                "name": value.name, "type": format!("{}{}", value.dtype, value.shape), "histogram": histogram,
                "constant": value.constant().is_some(),
            })
        }));
        let numbers = |ids: &[ValueId]| -> Vec<usize> {
            ids.iter().map(|id| first_tensor + id.index()).collect()
        };
        let mut writers = HashMap::new();
        for &id in &block.inputs {
            writers.insert(id, self.nodes.len());
            self.sources.push(BTreeSet::new());
            self.nodes.push(
                json!({ "op": "input", "inputs": [], "outputs": numbers(&[id]), "attributes": {} }),
            );
        }
        for (_, node) in block.computed_nodes() {
            self.sources
                .push(node.inputs.iter().filter_map(|id| writers.get(id).copied()).collect());
            writers.extend(node.outputs.iter().map(|&id| (id, self.nodes.len())));
            let NodeDescription { op, attributes, location, .. } = NodeDescription::of(block, node);
            self.nodes.push(json!({
                "op": op, "inputs": numbers(&node.inputs), "outputs": numbers(&node.outputs),
                "attributes": attributes, "location": location,
            }));
        }
        self.blocks
            .push((block.name.clone(), sections(first_node..self.nodes.len(), &self.sources)));
    }
}
