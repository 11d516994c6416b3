//! What a diagnosis found, as its reports hold it.

use std::collections::HashMap;

use serde::Serialize;

use super::TestGraph;
use crate::graph::{Block, Graph, GraphNode};
use crate::tensor::{Tensor, element_count};
use crate::verify::OutputJudgement;

/// The verdict on an implementation's run of a whole graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Conclusion {
    /// Every node is within its bound.
    Pass,
    /// The implementation is wrong.
    Fail,
    /// The graph is to blame, not the implementation.
    Unpredictable,
    /// It could not be settled.
    Inconclusive,
}

/// What a finding rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Evidence {
    /// A rule of the specification.
    Specification,
    /// A comparison of errors, for a result that no rule covers.
    Estimate,
}

/// A node of the graph's main block.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct NodeRef {
    /// The operator's name.
    pub op: &'static str,
    /// The name of its first output.
    pub output: String,
    /// Its place in the source model, if the file records it.
    pub location: Option<String>,
    /// The type and shape of that output.
    #[serde(skip)]
    pub(crate) result: String,
    /// The names of the tensors that it reads, other than constants.
    #[serde(skip)]
    pub(crate) inputs: Vec<String>,
}

impl NodeRef {
    pub(super) fn of(block: &Block, node: &GraphNode) -> Self {
        let output = node.outputs.first().map(|&id| &block[id]);
        let inputs =
            node.inputs.iter().map(|&id| &block[id]).filter(|value| value.constant().is_none());
        Self {
            op: node.op.name(),
            output: output.map(|value| value.name.clone()).unwrap_or_default(),
            location: node.short_location(),
            result: output
                .map(|value| format!("{}{}", value.dtype, value.shape))
                .unwrap_or_default(),
            inputs: inputs.map(|value| value.name.clone()).collect(),
        }
    }
}

/// Where the fault is.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Place {
    /// The node that is most likely to blame.
    #[serde(flatten)]
    pub node: NodeRef,
    /// The nodes that together show the fault, that one among them.
    pub nodes: Vec<NodeRef>,
    /// The verdict on the tensor in which it shows, at its size in the network.
    pub judgement: Option<OutputJudgement>,
    /// The nodes just before `nodes` in the network, and those just after.
    #[serde(skip)]
    pub(crate) neighbours: [Vec<NodeRef>; 2],
    #[serde(skip)]
    pub(crate) wrong_elements: Option<WrongElements>,
}

impl Place {
    /// Locates `part`, a subgraph that shows the fault, in `original`. With `blames_first` its
    /// first node is blamed. Otherwise it is the node whose output is wrong or, if there is none,
    /// the last.
    pub(super) fn of(
        original: &TestGraph,
        part: &TestGraph,
        blames_first: bool,
        judgement: Option<OutputJudgement>,
    ) -> Option<Self> {
        let refs = |block: &Block| {
            block.computed_nodes().map(|(_, node)| NodeRef::of(block, node)).collect::<Vec<_>>()
        };
        let (all, nodes) = (refs(original.graph.main()), refs(part.graph.main()));
        let outside =
            || all.iter().filter(|node| nodes.iter().all(|inside| inside.output != node.output));
        let feeds = |from: &NodeRef, to: &NodeRef| to.inputs.contains(&from.output);
        let before = outside()
            .filter(|node| nodes.iter().any(|inside| feeds(node, inside)))
            .cloned()
            .collect();
        let after = outside()
            .filter(|node| nodes.iter().any(|inside| feeds(inside, node)))
            .cloned()
            .collect();
        let wrong_elements = judgement.as_ref().and_then(|judged| {
            let main = original.graph.main();
            WrongElements::of(main[main.find(&judged.name)?].shape.as_static()?, judged)
        });
        let wrong =
            nodes.iter().find(|node| judgement.iter().any(|judged| judged.name == node.output));
        let node = if blames_first { nodes.first() } else { wrong.or(nodes.last()) }?.clone();
        Some(Self { node, nodes, judgement, neighbours: [before, after], wrong_elements })
    }
}

/// A map of a tensor's wrong elements. The tensor is seen as a matrix of positions (its outer axes,
/// in row-major order) by channels (its last axis).
#[derive(Clone, Debug)]
pub(crate) struct WrongElements {
    pub positions: usize,
    pub channels: usize,
    /// Rows of positions by columns of channels: in each cell, the share of elements that are wrong.
    pub cells: Vec<Vec<f64>>,
}

impl WrongElements {
    const MOST_ROWS: usize = 64;
    const MOST_COLUMNS: usize = 128;

    fn of(shape: &[usize], judged: &OutputJudgement) -> Option<Self> {
        let channels = shape.last().copied().unwrap_or(1);
        let positions = element_count(shape) / channels;
        let (height, width) =
            (positions.div_ceil(Self::MOST_ROWS), channels.div_ceil(Self::MOST_COLUMNS));
        let mut cells = vec![vec![0.0; channels.div_ceil(width)]; positions.div_ceil(height)];
        for offset in judged.marks.offsets() {
            let (row, column) = (offset / channels / height, offset % channels / width);
            // The last row and column may cover less.
            let size = height.min(positions - row * height) * width.min(channels - column * width);
            *cells.get_mut(row)?.get_mut(column)? += 1.0 / size as f64;
        }
        (judged.outside > 0).then_some(Self { positions, channels, cells })
    }
}

/// What [`diagnose`](crate::diagnose()) found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// The verdict.
    pub verdict: Conclusion,
    /// The verdict's reason, in a sentence or two.
    pub summary: String,
    /// What a `pass` or a `fail` rests on.
    pub evidence: Option<Evidence>,
    /// Where the fault is, if one was found.
    pub fault: Option<Place>,
    /// Whether two runs of the untouched graph gave the same result, if both were made.
    pub deterministic: Option<bool>,
    /// How often the implementation was run.
    pub backend_runs: usize,
    /// How many of those it took to find the fault, before any shrinking.
    pub search_runs: usize,
    /// What else the reader should know: what was not seen, and what is only an estimate.
    pub notes: Vec<String>,
    /// The end of what the implementation printed when it refused the graph.
    pub backend_output: String,
    /// The verdict on each tensor that was exposed, along the network.
    pub tensors: Vec<OutputJudgement>,
    /// The smallest graph that shows the fault.
    #[serde(skip)]
    pub(crate) smallest: Option<TestGraph>,
    /// The reference's outputs for that graph.
    #[serde(skip)]
    pub(crate) expected: Vec<Tensor>,
    /// The implementation's outputs for that graph, by name.
    #[serde(skip)]
    pub(crate) actual: HashMap<String, Tensor>,
    /// The verdict on the first of those that is wrong.
    #[serde(skip)]
    pub(crate) wrong_output: Option<OutputJudgement>,
}

impl Diagnosis {
    /// The smallest graph that shows the fault, and its inputs.
    pub fn reproducer(&self) -> Option<(&Graph, &[Tensor])> {
        self.smallest.as_ref().map(|smallest| (&smallest.graph, &smallest.inputs[..]))
    }

    pub(crate) fn new(verdict: Conclusion, summary: impl Into<String>) -> Self {
        Self {
            verdict,
            summary: summary.into(),
            evidence: None,
            fault: None,
            deterministic: None,
            backend_runs: 0,
            search_runs: 0,
            notes: Vec::new(),
            backend_output: String::new(),
            tensors: Vec::new(),
            smallest: None,
            expected: Vec::new(),
            actual: HashMap::new(),
            wrong_output: None,
        }
    }

    pub(super) fn conclude(
        &mut self,
        verdict: Conclusion,
        evidence: Option<Evidence>,
        summary: impl Into<String>,
    ) {
        (self.verdict, self.evidence, self.summary) = (verdict, evidence, summary.into());
    }
}
