//! Making a graph of blocks: the rules of its structure, and the order of its nodes.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, HashSet};

use super::{Block, Graph, GraphNode, Value};
use crate::error::{Fault, Quoted, Result};
use crate::ops::Version;

impl Graph {
    /// A graph of these blocks, of which the first is the main one. Nodes may be in any order.
    pub(crate) fn link(version: Version, mut blocks: Vec<Block>) -> Result<Self> {
        let mut positions = HashMap::new();
        for (position, block) in blocks.iter().enumerate() {
            if positions.insert(block.name.clone(), position).is_some() {
                let message = format!("two blocks are named {}", Quoted(&block.name));
                return Err(Fault::of_graph("block_names_unique", message).into());
            }
        }
        if blocks.is_empty() {
            return Err(Fault::of_graph("block_defined", "there is no block".into()).into());
        }
        for block in &mut blocks {
            block.check_names(&positions)?;
            block.check_writes()?;
            block.sort()?;
        }
        check_variables(&blocks)?;
        Ok(Self { version, blocks, positions, notes: Vec::new(), unsigned_outputs: Vec::new() })
    }
}

fn check_variables(blocks: &[Block]) -> Result<()> {
    let mut first: HashMap<&str, &Value> = HashMap::new();
    for value in blocks.iter().flat_map(|block| &block.values).filter(|v| v.variable.is_some()) {
        let known = *first.entry(&value.name).or_insert(value);
        if (known.dtype, &known.shape) != (value.dtype, &value.shape)
            || value.shape.as_static().is_none()
        {
            let message =
                format!("variable {} needs one type and one known shape", Quoted(&value.name));
            return Err(Fault::of_graph("variable_consistent", message).into());
        }
    }
    Ok(())
}

impl Block {
    fn check_names(&self, blocks: &HashMap<String, usize>) -> Result<()> {
        let mut names = HashSet::with_capacity(self.values.len());
        if let Some(value) = self.values.iter().find(|value| !names.insert(&value.name)) {
            let message = format!("two tensors are named {}", Quoted(&value.name));
            return Err(Fault::of_graph("tensor_names_unique", message).into());
        }
        for node in &self.nodes {
            if let Some(name) =
                node.called_blocks().iter().find(|&&name| !blocks.contains_key(name))
            {
                let message = format!("there is no block {}", Quoted(name));
                return Err(node.blame(self, Fault::of_graph("block_defined", message)));
            }
        }
        Ok(())
    }

    /// For each value, whether anything gives it elements.
    pub(crate) fn defined(&self) -> Vec<bool> {
        let has_elements = |value: &Value| value.data.is_some() || value.variable.is_some();
        let mut defined: Vec<bool> = self.values.iter().map(has_elements).collect();
        let written =
            self.nodes.iter().filter(|node| !node.is_constant()).flat_map(|node| &node.outputs);
        written.chain(&self.inputs).for_each(|id| defined[id.0] = true);
        defined
    }

    /// Checks that every value that is read is written once. Data that a file keeps for a value
    /// that is given or computed is dropped.
    fn check_writes(&mut self) -> Result<()> {
        let fault = |rule, value: &Value, problem: &str| {
            Fault::of_graph(rule, format!("tensor {} {problem}", Quoted(&value.name)))
        };
        let mut is_input = vec![false; self.values.len()];
        for &id in &self.inputs {
            if std::mem::replace(&mut is_input[id.0], true) {
                return Err(fault("written_once", &self[id], "is an input twice").into());
            }
        }
        let (defined, mut is_written) = (self.defined(), vec![false; self.values.len()]);
        let mut is_given = is_input.clone();
        for node in &self.nodes {
            for &id in node.outputs.iter().filter(|&&id| self[id].variable.is_none()) {
                // A constant without data may be an input too: it is given when the graph is run.
                if std::mem::replace(&mut is_written[id.0], true)
                    || (is_input[id.0] && !node.is_constant())
                {
                    return Err(
                        node.blame(self, fault("written_once", &self[id], "is written twice"))
                    );
                }
                if !defined[id.0] {
                    return Err(
                        node.blame(self, fault("constant_has_data", &self[id], "has no data"))
                    );
                }
                is_given[id.0] |= !node.is_constant();
            }
            if let Some(&id) = node.inputs.iter().find(|id| !defined[id.0]) {
                return Err(node
                    .blame(self, fault("tensor_defined", &self[id], "is read but never written")));
            }
        }
        if let Some(&id) = self.outputs.iter().find(|id| !defined[id.0]) {
            return Err(
                fault("tensor_defined", &self[id], "is an output but is never written").into()
            );
        }
        for (value, _) in self.values.iter_mut().zip(is_given).filter(|(_, is_given)| *is_given) {
            value.data.take_if(|_| value.variable.is_none());
        }
        Ok(())
    }

    /// For each node, those that must come before it: the writers of its inputs and, for a
    /// variable, the accesses before it in the file that it would disturb or depends on.
    fn predecessors(&self) -> Vec<Vec<usize>> {
        let producers = self.producers();
        let mut accesses: HashMap<usize, (Option<usize>, Vec<usize>)> = HashMap::new();
        let of_node = |(position, node): (usize, &GraphNode)| {
            let mut before = Vec::new();
            for &id in &node.inputs {
                if self[id].variable.is_none() {
                    before.extend(producers[id.0]);
                } else {
                    let (writer, readers) = accesses.entry(id.0).or_default();
                    before.extend(*writer);
                    readers.push(position);
                }
            }
            for id in node.outputs.iter().filter(|&&id| self[id].variable.is_some()) {
                let (writer, readers) = accesses.entry(id.0).or_default();
                let earlier = writer.replace(position).into_iter().chain(readers.drain(..));
                before.extend(earlier.filter(|&other| other != position));
            }
            before
        };
        self.nodes.iter().enumerate().map(of_node).collect()
    }

    /// Orders the nodes so that each follows its predecessors, as near the file's order as can be.
    fn sort(&mut self) -> Result<()> {
        let predecessors = self.predecessors();
        if predecessors.iter().enumerate().all(|(node, before)| before.iter().all(|&b| b < node)) {
            return Ok(());
        }
        let mut successors = vec![Vec::new(); self.nodes.len()];
        for (node, before) in predecessors.iter().enumerate() {
            before.iter().for_each(|&other| successors[other].push(node));
        }
        let mut waiting: Vec<usize> = predecessors.iter().map(Vec::len).collect();
        let mut ready: BinaryHeap<_> =
            (0..waiting.len()).filter(|&n| waiting[n] == 0).map(Reverse).collect();
        let mut order = Vec::with_capacity(waiting.len());
        while let Some(Reverse(node)) = ready.pop() {
            order.push(node);
            for &next in &successors[node] {
                waiting[next] -= 1;
                if waiting[next] == 0 {
                    ready.push(Reverse(next));
                }
            }
        }
        if let Some(mut node) = waiting.iter().position(|&count| count > 0) {
            // That node may only follow a cycle. Walking back among the waiting ones reaches it.
            let mut seen = HashSet::new();
            while seen.insert(node) {
                node = predecessors[node].iter().copied().find(|&n| waiting[n] > 0).unwrap_or(node);
            }
            let fault =
                Fault::of_graph("acyclic", "it is part of a cycle: it needs its own output".into());
            return Err(self.nodes[node].blame(self, fault));
        }
        let mut nodes: Vec<_> = std::mem::take(&mut self.nodes).into_iter().map(Some).collect();
        self.nodes = order.into_iter().filter_map(|node| nodes[node].take()).collect();
        Ok(())
    }
}
