//! `tosa.cond_if` and `tosa.while_loop`, whose regions become blocks.

use std::collections::HashMap;

use super::Importer;
use super::blocks::{Frame, tosa_type};
use super::operator::left_out;
use super::scope::{Binding, Scope};
use crate::format::graph::attribute_names;
use crate::format::mlir::dialect::{Field, field};
use crate::format::mlir::problem::{Parsed, Problem};
use crate::format::mlir::tree::{Operation, Region};
use crate::graph::{GraphNode, Value, ValueId};
use crate::ops::spec::Kind;
use crate::ops::{Attributes, Op};

impl<'a> Importer<'a> {
    pub(super) fn control_flow(
        &mut self,
        scope: &mut Scope<'a>,
        op: Op,
        operation: &'a Operation<'a>,
        operands: Vec<Binding<'a>>,
    ) -> Parsed<Vec<Binding<'a>>> {
        let [first, second] = &operation.regions[..] else {
            return Err(Problem::syntax(
                operation.at,
                format!("{} needs two regions", operation.name),
            ));
        };
        if let Some(results) = left_out(op, operation, &operands)? {
            return Ok(results);
        }
        let inputs =
            operands.into_iter().map(|operand| self.value(operand)).collect::<Parsed<Vec<_>>>()?;
        let mut frames =
            [self.frame(scope, operation, first)?, self.frame(scope, operation, second)?];
        let outputs = self.declare_results(operation)?;
        let types = &operation.signature.results;
        let results = outputs.iter().zip(types).map(|(&id, ty)| self.bound(id, ty, true)).collect();

        let mut node = GraphNode::new(op, Attributes::new(), &inputs, &outputs);
        self.pass_captured(&mut node, &mut frames);
        for (Frame { mut block, .. }, role) in frames.into_iter().zip(attribute_names(op)) {
            block.name = format!("{role}_{}", self.blocks.len() / 2);
            if let Field::Block(name) = field(&mut node.attributes, role) {
                name.clone_from(&block.name);
            }
            self.blocks.push(block);
        }
        self.push(operation, node);
        Ok(results)
    }

    /// Makes the block of one region.
    fn frame(
        &mut self,
        scope: &mut Scope<'a>,
        owner: &'a Operation<'a>,
        region: &'a Region<'a>,
    ) -> Parsed<Frame> {
        self.frames.push(Frame::default());
        let mut arguments = Vec::new();
        for argument in &region.arguments {
            let id = self.declare(argument.name.to_owned(), tosa_type(argument.at, &argument.ty)?);
            self.block_mut().inputs.push(id);
            arguments.push(self.bound(id, &argument.ty, false));
        }
        for result in self.region(scope, (owner, region), arguments)?.1 {
            let id = self.value(result)?;
            self.block_mut().outputs.push(id);
        }
        Ok(self.frames.pop().expect("it was pushed above"))
    }

    /// Makes each value that either block captures one more input of the node and of both blocks.
    fn pass_captured(&mut self, node: &mut GraphNode, frames: &mut [Frame; 2]) {
        let mut captured: Vec<ValueId> =
            frames.iter().flat_map(|frame| &frame.captured).map(|pair| pair.0).collect();
        captured.sort();
        captured.dedup();
        let is_loop = node.op.kind() == Kind::Loop;
        for (position, frame) in frames.iter_mut().enumerate() {
            let own: HashMap<_, _> = frame.captured.iter().copied().collect();
            for outer in &captured {
                let id = own.get(outer).copied().unwrap_or_else(|| {
                    let unused = self.block()[*outer].clone();
                    let name = frame.take_name(unused.name.clone(), |name| {
                        self.variable_positions.contains_key(name)
                    });
                    frame.block.add(Value { name, ..unused })
                });
                frame.block.inputs.push(id);
                // A loop's body hands it on, unchanged, to the next iteration.
                if is_loop && position == 1 {
                    frame.block.outputs.push(id);
                }
            }
        }
        for outer in captured {
            node.inputs.push(outer);
            if is_loop {
                let Value { name, dtype, shape, .. } = self.block()[outer].clone();
                node.outputs.push(self.declare(name, (dtype, shape)));
            }
        }
    }
}
