//! `run --timings`.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::exec::Timing;
use crate::graph::{Graph, GraphNode};

fn nodes<'a>(graph: &'a Graph, step: &'a Timing) -> impl Iterator<Item = &'a GraphNode> {
    step.nodes.iter().map(|&node| &graph.blocks()[step.block].nodes[node])
}

fn milliseconds(step: &Timing) -> f64 {
    step.duration.as_secs_f64() * 1e3
}

/// Every step, in the order in which they ended.
pub(super) fn to_json(graph: &Graph, steps: &[Timing]) -> Value {
    let step_json = |step: &Timing| {
        let block = &graph.blocks()[step.block];
        let ops: Vec<_> = nodes(graph, step).map(|node| node.op.name()).collect();
        let output = nodes(graph, step).last().and_then(|node| node.outputs.first());
        json!({ "block": block.name, "ops": ops, "output": output.map(|&id| &block[id].name), "ms": milliseconds(step) })
    };
    steps.iter().map(step_json).collect()
}

/// The main block's time by kind of step, the largest first.
pub(super) fn table(graph: &Graph, steps: &[Timing]) -> String {
    let mut totals: BTreeMap<String, (usize, f64)> = BTreeMap::new();
    for step in steps.iter().filter(|step| step.block == 0) {
        let ops: Vec<_> = nodes(graph, step).map(|node| node.op.name()).collect();
        let (count, total) = totals.entry(ops.join("+")).or_default();
        (*count, *total) = (*count + 1, *total + milliseconds(step));
    }
    let mut rows: Vec<_> = totals.into_iter().collect();
    rows.sort_by(|(_, a), (_, b)| b.1.total_cmp(&a.1));
    let all: f64 = rows.iter().map(|(_, (_, total))| total).sum();
    let lines = rows.iter().map(|(ops, (count, total))| {
        format!("{total:10.3} {:5.1}% {count:6}  {ops}\n", 100.0 * total / all)
    });
    format!("\n        ms  share  steps  operators\n{}{all:10.3}", lines.collect::<String>())
}
