//! The blocks that are being made: their values' names, and what they take from the blocks around them.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::Importer;
use super::scope::{Binding, Origin};
use crate::error::Quoted;
use crate::format::mlir::dialect::TENSOR_NAME;
use crate::format::mlir::problem::{MAX_NESTING, Parsed, Problem};
use crate::format::mlir::tree::{Attribute, Operation, Type};
use crate::graph::{Block, GraphNode, Value, ValueId};
use crate::ops::{Attributes, Op};
use crate::tensor::{DType, Shape, Tensor};

/// A block that is being made.
#[derive(Default)]
pub(super) struct Frame {
    pub block: Block,
    /// The names that are taken, each with how often it has been asked for.
    names: HashMap<String, usize>,
    /// This block's own copy of each value that is defined outside it.
    copies: HashMap<Outside, ValueId>,
    /// The values that the caller must pass as further inputs: the caller's id, and this block's.
    pub captured: Vec<(ValueId, ValueId)>,
    /// The node that computes each shape.
    shape_nodes: HashMap<ValueId, usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Outside {
    /// A value of the block just around this one.
    Value(ValueId),
    /// A constant, by its place in the text.
    Constant(usize),
    /// A variable, by its position among all.
    Variable(usize),
}

impl Frame {
    /// `wanted`, or if that is taken, `wanted~2` or the like.
    pub fn take_name(&mut self, wanted: String, is_reserved: impl Fn(&str) -> bool) -> String {
        let mut name = wanted.clone();
        loop {
            if !is_reserved(&name)
                && let Entry::Vacant(free) = self.names.entry(name)
            {
                return free.insert_entry(1).key().clone();
            }
            let uses = self.names.entry(wanted.clone()).or_insert(1);
            *uses += 1;
            name = format!("{wanted}~{uses}");
        }
    }
}

/// The name of an operation's result: the one that a writer kept for it, or else that of its value.
pub(super) fn result_name(operation: &Operation, mut position: usize) -> String {
    let kept = operation.attribute(TENSOR_NAME).and_then(|names| match names {
        Attribute::List(names) => names.get(position)?.text(),
        name => name.text(),
    });
    if let Some(name) = kept {
        return name.to_owned();
    }
    for group in &operation.results {
        match group.count {
            1 if position == 0 => return group.name.to_owned(),
            count if position < count => return format!("{}#{position}", group.name),
            count => position -= count,
        }
    }
    operation.name.to_owned()
}

/// The type and shape of a value that a TOSA operation at `at` reads or writes.
pub(super) fn tosa_type(at: usize, ty: &Type) -> Parsed<(DType, Shape)> {
    ty.in_graph()
        .ok_or_else(|| Problem::illegal(at, "type_known", format!("TOSA has no type {ty}")))
}

impl<'a> Importer<'a> {
    pub(super) fn depth(&self) -> usize {
        self.frames.len() - 1
    }

    pub(super) fn block(&self) -> &Block {
        &self.frames[self.depth()].block
    }

    pub(super) fn block_mut(&mut self) -> &mut Block {
        let depth = self.depth();
        &mut self.frames[depth].block
    }

    pub(super) fn take_name(&mut self, depth: usize, wanted: String) -> String {
        self.copied_bytes += wanted.len();
        self.frames[depth].take_name(wanted, |name| self.variable_positions.contains_key(name))
    }

    fn declare_in(
        &mut self,
        depth: usize,
        name: String,
        (dtype, shape): (DType, Shape),
    ) -> ValueId {
        let value = Value::new(self.take_name(depth, name), dtype, shape);
        self.frames[depth].block.add(value)
    }

    /// Adds a value to the innermost block.
    pub(super) fn declare(&mut self, name: String, ty: (DType, Shape)) -> ValueId {
        self.declare_in(self.depth(), name, ty)
    }

    fn push_in(&mut self, depth: usize, node: GraphNode) {
        let Frame { block, shape_nodes, .. } = &mut self.frames[depth];
        if let (true, &[output]) = (node.op.is_shape_operator(), &node.outputs[..]) {
            shape_nodes.insert(output, block.nodes.len());
        }
        block.nodes.push(node);
    }

    /// Adds a node that stands for `operation`, or for a part of it, to the innermost block.
    pub(super) fn push(&mut self, operation: &Operation, mut node: GraphNode) {
        node.location = operation.location.and_then(|at| self.locations.describe(at));
        node.line = Some(self.source.line(operation.at).into());
        self.push_in(self.depth(), node);
    }

    /// Adds a node with one output that `operation` needs, but that the text does not have.
    pub(super) fn helper(
        &mut self,
        operation: &Operation,
        (op, attributes): (Op, Attributes),
        inputs: &[ValueId],
        (role, ty): (&str, (DType, Shape)),
    ) -> ValueId {
        let output = self.declare(format!("{}/{role}", result_name(operation, 0)), ty);
        self.push(operation, GraphNode::new(op, attributes, inputs, &[output]));
        output
    }

    /// Adds a constant that `operation` needs as its operand `role`.
    pub(super) fn helper_constant(
        &mut self,
        operation: &Operation,
        role: &str,
        data: Tensor,
    ) -> ValueId {
        self.add_constant(operation, format!("{}/{role}", result_name(operation, 0)), data)
    }

    pub(super) fn helper_shape(
        &mut self,
        operation: &Operation,
        role: &str,
        entries: &[i64],
    ) -> ValueId {
        self.helper_constant(
            operation,
            role,
            Tensor::narrowed(DType::Shape, &[entries.len()], entries),
        )
    }

    fn add_constant(&mut self, operation: &Operation, name: String, data: Tensor) -> ValueId {
        let id = self.declare(name, (data.dtype(), data.shape().into()));
        self.push(operation, GraphNode::constant(data.dtype(), id));
        self.block_mut().values[id.index()].data = Some(data);
        id
    }

    /// The value of the innermost block that stands for `binding`.
    pub(super) fn value(&mut self, binding: Binding<'a>) -> Parsed<ValueId> {
        let innermost = self.depth();
        match binding.origin {
            Origin::Value { depth, id } => {
                (depth + 1..=innermost).try_fold(id, |outer, inner| self.capture(inner, outer, 0))
            }
            Origin::Constant(operation) => {
                let key = Outside::Constant(operation.at);
                if let Some(&id) = self.frames[innermost].copies.get(&key) {
                    return Ok(id);
                }
                tosa_type(operation.at, &operation.signature.results[0])?;
                let data = self.constant_data(operation)?;
                let id = self.add_constant(operation, result_name(operation, 0), data);
                self.frames[innermost].copies.insert(key, id);
                Ok(id)
            }
            Origin::Foreign(_) | Origin::Argument(_) => {
                Err(binding.obstacle().expect("it is no value of the graph"))
            }
        }
    }

    /// Gives the block at `depth` a value of the block around it. A TOSA block sees only its
    /// inputs, so a tensor becomes one more. A constant is copied, and a shape, which cannot be
    /// passed, is computed again.
    fn capture(&mut self, depth: usize, outer: ValueId, steps: usize) -> Parsed<ValueId> {
        if let Some(&id) = self.frames[depth].copies.get(&Outside::Value(outer)) {
            return Ok(id);
        }
        let around = &self.frames[depth - 1];
        let Value { name, dtype, shape, data, .. } = around.block[outer].clone();
        let shape_node =
            around.shape_nodes.get(&outer).map(|&node| around.block.nodes[node].clone());
        self.copied_bytes += size_of::<Value>() + size_of::<GraphNode>();
        self.check_copies()?;
        let id = self.declare_in(depth, name, (dtype, shape));
        match (data, shape_node) {
            (Some(data), _) => {
                self.frames[depth].block.values[id.index()].data = Some(data);
                self.push_in(depth, GraphNode::constant(dtype, id));
            }
            (None, Some(_)) if steps >= MAX_NESTING => return Err(Problem::too_deep(self.at)),
            (None, Some(mut node)) => {
                for input in &mut node.inputs {
                    *input = self.capture(depth, *input, steps + 1)?;
                }
                node.outputs = vec![id];
                self.push_in(depth, node);
            }
            (None, None) => self.frames[depth].captured.push((outer, id)),
        }
        self.frames[depth].copies.insert(Outside::Value(outer), id);
        Ok(id)
    }

    /// The innermost block's declaration of the variable that `operation` names.
    pub(super) fn variable(&mut self, operation: &Operation) -> Parsed<ValueId> {
        let name = operation.symbol().unwrap_or_default();
        let Some(&position) = self.variable_positions.get(name) else {
            let message = format!("the variable {} is not declared", Quoted(name));
            return Err(Problem::illegal(operation.at, "tensor_defined", message));
        };
        Ok(self.variable_in(self.depth(), position))
    }

    pub(super) fn variable_in(&mut self, depth: usize, position: usize) -> ValueId {
        let Frame { block, copies, .. } = &mut self.frames[depth];
        let declare = || block.add(self.variables[position].clone());
        *copies.entry(Outside::Variable(position)).or_insert_with(declare)
    }
}
