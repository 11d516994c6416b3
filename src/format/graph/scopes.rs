//! Blocks that read tensors of the blocks that call them.
//!
//! The specification gives a block only its inputs, but MLIR's regions see their surroundings, and
//! older converters wrote them that way. A constant from outside is copied into the block, and any other
//! tensor becomes one more input.

use std::collections::{HashMap, HashSet};

use crate::graph::{Block, GraphNode, Value, ValueId};
use crate::ops::spec::Kind;

/// How many callers up a name is looked for. It bounds the inputs that one name can add.
const REACH: usize = 8;

/// A block that is being decoded.
#[derive(Default)]
pub(super) struct Scope {
    pub block: Block,
    ids: HashMap<String, ValueId>,
    /// The values that the caller has yet to pass.
    captured: Vec<ValueId>,
}

impl Scope {
    pub fn with_capacity(values: usize, nodes: usize) -> Self {
        let mut scope = Self { ids: HashMap::with_capacity(values), ..Self::default() };
        scope.block.values.reserve(values);
        scope.block.nodes.reserve(nodes);
        scope
    }

    pub fn declare(&mut self, value: Value) -> ValueId {
        let name = value.name.clone();
        let id = self.block.add(value);
        self.ids.insert(name, id);
        id
    }

    pub fn find(&self, name: &str) -> Option<ValueId> {
        self.ids.get(name).copied()
    }

    /// Makes a caller's value one of this block's.
    pub fn capture(&mut self, outer: &Value) -> ValueId {
        let variable = outer.variable.as_ref().map(|_| String::new());
        let value = Value::new(outer.name.clone(), outer.dtype, outer.shape.clone());
        let id = self.declare(Value { data: outer.data.clone(), variable, ..value });
        if outer.constant().is_some() {
            self.block.nodes.push(GraphNode::constant(outer.dtype, id));
        } else if outer.variable.is_none() {
            self.captured.push(id);
        }
        id
    }

    /// Declares a value like `model` that nothing will read.
    fn declare_unused(&mut self, model: &Value) -> ValueId {
        let name = format!("{}#{}", model.name, self.block.values.len());
        self.declare(Value::new(name, model.dtype, model.shape.clone()))
    }
}

/// The blocks that have been decoded. MLIR writes a caller before the blocks that it calls.
#[derive(Default)]
pub(super) struct Scopes {
    scopes: Vec<Scope>,
    /// For the name of a block, the position of the first that calls it.
    callers: HashMap<String, usize>,
}

impl Scopes {
    pub fn push(&mut self, scope: Scope) {
        for name in scope.block.nodes.iter().flat_map(GraphNode::called_blocks) {
            self.callers.entry(name.into()).or_insert(self.scopes.len());
        }
        self.scopes.push(scope);
    }

    /// The value of this name in the nearest block that `block` is called from.
    pub fn outer(&self, block: &str, name: &str) -> Option<&Value> {
        let caller = |block: &str| Some(&self.scopes[*self.callers.get(block)?]);
        let mut chain =
            std::iter::successors(caller(block), |scope| caller(&scope.block.name)).take(REACH);
        chain.find_map(|scope| Some(&scope.block[scope.find(name)?]))
    }

    /// The blocks, each of which is now passed all that it reads.
    pub fn into_blocks(mut self) -> Vec<Block> {
        let positions: HashMap<String, usize> =
            self.scopes.iter().map(|scope| scope.block.name.clone()).zip(0..).collect();
        for caller in (0..self.scopes.len()).rev() {
            for node in 0..self.scopes[caller].block.nodes.len() {
                let names = self.scopes[caller].block.nodes[node].called_blocks();
                let mut callees: Vec<usize> =
                    names.iter().filter_map(|&name| positions.get(name).copied()).collect();
                callees.dedup();
                self.pass_captured(caller, node, &callees);
            }
        }
        self.scopes.into_iter().map(|scope| scope.block).collect()
    }

    fn pass_captured(&mut self, caller: usize, node: usize, callees: &[usize]) {
        let (mut outer, mut seen, mut captured) = (Vec::new(), HashSet::new(), HashSet::new());
        for &callee in callees {
            let scope = &mut self.scopes[callee];
            for id in std::mem::take(&mut scope.captured) {
                captured.insert((callee, id));
                if seen.insert(scope.block[id].name.clone()) {
                    outer.push(scope.block[id].clone());
                }
            }
        }
        let is_loop = self.scopes[caller].block.nodes[node].op.kind() == Kind::Loop;
        for value in &outer {
            let scope = &mut self.scopes[caller];
            let given = scope.find(&value.name).unwrap_or_else(|| scope.capture(value));
            scope.block.nodes[node].inputs.push(given);
            if is_loop {
                let result = scope.declare_unused(value);
                scope.block.nodes[node].outputs.push(result);
            }
            for &callee in callees {
                let scope = &mut self.scopes[callee];
                let id = scope.find(&value.name).filter(|&id| captured.contains(&(callee, id)));
                let id = id.unwrap_or_else(|| scope.declare_unused(value));
                scope.block.inputs.push(id);
                // A loop's body hands it on, unchanged, to the next iteration.
                if is_loop && callees.last() == Some(&callee) {
                    scope.block.outputs.push(id);
                }
            }
        }
    }
}
