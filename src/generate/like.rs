//! Tests made of one network's own layers.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::case::{Case, CaseKind};
use super::{TestGraph, random_input};
use crate::error::Result;
use crate::exec::{Cpu, Options};
use crate::graph::{Block, Graph, Value};
use crate::ops::spec::Kind;
use crate::tensor::{DType, Tensor};

/// A test for each different node of the network, and for each different chain of integer nodes that a
/// compiler may fuse. Each has the network's constants. It is there twice: with the inputs that it has
/// in the network, and with random ones if those are valid.
pub(super) fn cases(network: &TestGraph, seed: u64, options: &Options) -> Result<Vec<Case>> {
    let main = network.graph.main();
    let known = tensors_of(network, &options.clone().with_executor(Cpu::new(0)))?;
    let (mut cases, mut seen) = (Vec::new(), HashSet::new());
    for (position, node) in main.computed_nodes() {
        if node.touches_variable(main) || node.outputs.is_empty() {
            continue;
        }
        let chain = chain_from(main, position);
        for (nodes, role) in [(&chain[..1], ""), (&chain[..], "_fused")] {
            if !seen.insert(description(main, nodes)) {
                continue;
            }
            let mut graph = network.graph.cut(0, nodes)?;
            let real = graph.inputs().map(|value| known.get(&value.name).cloned()).collect();
            let last = &main.nodes[nodes[nodes.len() - 1]];
            graph.set_outputs(last.outputs.iter().map(|&id| &main[id].name))?;
            let graph = with_plain_names(graph)?;
            let random = graph
                .inputs()
                .map(|value| random_input(&graph, value, seed, options.limits.memory).ok());
            for (data, inputs) in [("real", real), ("random", random.collect::<Option<Vec<_>>>())] {
                let Some(inputs) = inputs.filter(|inputs| data == "real" || !inputs.is_empty())
                else {
                    continue;
                };
                let test = TestGraph { graph: graph.clone(), inputs };
                if data == "real" || test.run(&options.clone().with_executor(Cpu::new(1))).is_ok() {
                    let name = format!(
                        "{}_node{position}{role}_{data}",
                        node.op.name().to_ascii_lowercase()
                    );
                    cases.push(Case::new(node.op, name, CaseKind::Part(Arc::new(test))));
                }
            }
        }
    }
    options.check_interrupt().map(|()| cases)
}

/// The network's inputs and all that it computes from them, by name.
fn tensors_of(network: &TestGraph, options: &Options) -> Result<HashMap<String, Tensor>> {
    let main = network.graph.main();
    let computed = main.computed_nodes().flat_map(|(_, node)| &node.outputs).map(|&id| &main[id]);
    let names: Vec<&String> =
        computed.filter(|value| value.variable.is_none()).map(|value| &value.name).collect();
    let mut exposed = network.clone();
    exposed.graph.set_outputs(&names)?;
    let names = network.graph.inputs().map(|value| &value.name).chain(names).cloned();
    Ok(names.zip(network.inputs.iter().cloned().chain(exposed.run(options)?)).collect())
}

/// The node at `position`, and then each elementwise node that alone reads the one before. Only integer
/// results stay hidden in a chain, since the specification has no bound for two float nodes together.
fn chain_from(block: &Block, position: usize) -> Vec<usize> {
    let mut chain = vec![position];
    let is_head = block.nodes[position].op.kind().is_dot_product();
    while let [output] = block.nodes[chain[chain.len() - 1]].outputs[..] {
        let mut readers = block.computed_nodes().filter(|(_, node)| node.inputs.contains(&output));
        match (readers.next(), readers.next()) {
            (Some((next, node)), None)
                if is_head
                    && !block[output].dtype.is_float()
                    && matches!(node.op.kind(), Kind::Elementwise(_))
                    && !node.touches_variable(block) =>
            {
                chain.push(next)
            }
            _ => break,
        }
    }
    chain
}

/// Text that is the same for layers that differ only in their weights and their data.
fn description(block: &Block, nodes: &[usize]) -> String {
    let operand = |value: &Value| {
        let entries =
            value.constant().filter(|data| data.dtype() == DType::Shape).map(Tensor::bytes);
        // A kernel is often chosen by whether a zero point is 0.
        let is_zero = value.constant().map(|data| data.bytes().iter().all(|&byte| byte == 0));
        format!("{} {} {entries:?} {is_zero:?}", value.dtype, value.shape)
    };
    let node = |&position: &usize| {
        let node = &block.nodes[position];
        let operands: Vec<_> =
            node.inputs.iter().chain(&node.outputs).map(|&id| operand(&block[id])).collect();
        format!("{} {:?} {operands:?}", node.op, node.attributes)
    };
    nodes.iter().map(node).collect()
}

/// The graph with names that can be file names, as a network's own need not be.
fn with_plain_names(graph: Graph) -> Result<Graph> {
    let version = graph.version();
    let mut blocks = graph.into_blocks();
    for (position, value) in blocks[0].values.iter_mut().enumerate() {
        value.name = format!("tensor-{position}");
    }
    Graph::link(version, blocks)
}
