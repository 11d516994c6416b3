//! The inputs and outputs of the main block.

use std::collections::{HashMap, HashSet};

use super::scope::{Binding, Group, Origin, Scope};
use super::{Importer, result_types};
use crate::error::Quoted;
use crate::format::mlir::dialect::TENSOR_NAME;
use crate::format::mlir::problem::Parsed;
use crate::format::mlir::tree::{Operation, Role, Type, TypeKind, find};
use crate::graph::{GraphNode, Value, ValueId};

/// The name that the function's `arg_attrs` or `res_attrs` keep for the value at `position`.
fn kept_name<'a>(function: &'a Operation, list: &str, position: usize) -> Option<&'a str> {
    find(function.attribute(list)?.items().get(position)?.entries(), TENSOR_NAME)?.value.text()
}

impl<'a> Importer<'a> {
    pub(super) fn entry_function(&mut self, function: &'a Operation<'a>) -> Parsed {
        let mut arguments = Vec::new();
        for (position, argument) in function.regions[0].arguments.iter().enumerate() {
            let name = kept_name(function, "arg_attrs", position).unwrap_or(argument.name);
            arguments.push(self.input(argument.at, name, &argument.ty));
        }
        // The results' names are taken now, so that no other value gets one.
        let inputs: HashMap<String, ValueId> =
            self.block().inputs.iter().map(|&id| (self.block()[id].name.clone(), id)).collect();
        let names: Vec<_> = (0..result_types(function).len())
            .map(|position| kept_name(function, "res_attrs", position))
            .map(|kept| kept.map(|kept| (kept, self.take_name(0, kept.to_owned()))))
            .collect();

        let (last, results) = self.function(function, arguments)?;
        let is_exit_code = |result: &Binding| {
            matches!(result.origin, Origin::Constant(_))
                && result
                    .ty
                    .is_some_and(|ty| matches!(*ty.kind, TypeKind::Other | TypeKind::Scalar(_)))
        };
        if results.iter().all(is_exit_code) {
            return self.output_what_is_consumed();
        }
        // The values that have a name of the interface, by the name that the text asks for.
        let mut named: HashMap<&str, ValueId> =
            inputs.iter().map(|(name, &id)| (&**name, id)).collect();
        let (mut is_named, mut is_output): (HashSet<_>, _) =
            (inputs.values().copied().collect(), HashSet::new());
        let mut asked_for = HashMap::new();
        for (position, (result, name)) in results.into_iter().zip(names).enumerate() {
            let given = self.value(result)?;
            let id = match name {
                Some((kept, _))
                    if named
                        .get(kept)
                        .is_some_and(|id| *asked_for.get(id).unwrap_or(id) == given) =>
                {
                    named[kept]
                }
                Some((kept, name)) => {
                    let id = if is_named.insert(given) { given } else { self.copy(last, given) };
                    self.block_mut().values[id.index()].name = name;
                    asked_for.insert(id, given);
                    named.insert(kept, id);
                    id
                }
                None if is_output.contains(&given) => {
                    let (id, name) = (self.copy(last, given), format!("result{position}"));
                    self.block_mut().values[id.index()].name = self.take_name(0, name);
                    id
                }
                None => given,
            };
            is_output.insert(id);
            is_named.insert(id);
            self.output(id, result);
        }
        Ok(())
    }

    /// Operations that were pasted without a function. What they read but do not define are the
    /// inputs, and unless another dialect uses some, the values that nothing reads are the outputs.
    pub(super) fn loose_operations(&mut self, operations: &'a [Operation<'a>]) -> Parsed {
        let mut scope = Scope::default();
        for operation in operations {
            for (operand, ty) in operation.operands.iter().zip(&operation.signature.inputs) {
                if !scope.has(operand.name) {
                    let input = self.input(operand.at, operand.name, ty);
                    scope.define(operand.at, operand.name, Group::Known(vec![input]))?;
                }
            }
            if operation.role == Role::Return {
                self.consumed = scope.operands(operation)?;
                break;
            }
            self.operation(&mut scope, operation)?;
        }
        if self.consumed.is_empty() {
            let mut used = HashSet::new();
            for operation in operations.iter().filter(|operation| operation.role != Role::Function)
            {
                let mut note =
                    |user: &Operation<'a>| used.extend(user.operands.iter().map(|o| o.name));
                note(operation);
                operation.walk(&mut note);
            }
            let results = operations.iter().flat_map(|operation| &operation.results);
            let unused = results.filter(|results| !used.contains(results.name));
            let unused: Vec<_> =
                unused.flat_map(|results| scope.all(results.name)).copied().collect();
            self.consume(unused);
        }
        self.output_what_is_consumed()
    }

    fn input(&mut self, at: usize, name: &str, ty: &'a Type<'a>) -> Binding<'a> {
        let Some(in_graph) = ty.in_graph() else {
            return Binding { origin: Origin::Argument(at), ty: Some(ty), is_tosa: false };
        };
        let id = self.declare(name.to_owned(), in_graph);
        self.block_mut().inputs.push(id);
        self.note_quantization(id, ty);
        self.bound(id, ty, false)
    }

    fn output(&mut self, id: ValueId, binding: Binding) {
        if binding.ty.is_some_and(|ty| ty.element().is_unsigned) {
            let Value { name, dtype, .. } = &self.frames[0].block[id];
            let note = format!(
                "output {} is unsigned in the text; its file has the same bits as {dtype}",
                Quoted(name)
            );
            self.unsigned_outputs.push(name.clone());
            self.notes.insert(note);
        }
        self.block_mut().outputs.push(id);
    }

    fn output_what_is_consumed(&mut self) -> Parsed {
        let mut seen = HashSet::new();
        for binding in std::mem::take(&mut self.consumed) {
            let id = self.value(binding)?;
            if seen.insert(id) {
                self.output(id, binding);
            }
        }
        Ok(())
    }

    /// A second value with the same elements, since each output has a name of its own.
    fn copy(&mut self, operation: &Operation, id: ValueId) -> ValueId {
        let value: Value = self.block()[id].clone();
        let (dtype, is_constant) = (value.dtype, value.constant().is_some());
        let copy = self.block_mut().add(value);
        let node = match is_constant {
            true => GraphNode::constant(dtype, copy),
            false => GraphNode::identity(id, copy),
        };
        self.push(operation, node);
        copy
    }
}
