//! From the tree of a function to a graph.
//!
//! Calls are inlined, and each region of a branch or a loop becomes a block. What depends on
//! another dialect's operation is left out, and is an error only if an output needs it.

mod attributes;
mod blocks;
mod casts;
mod constants;
mod control_flow;
mod extent;
mod interface;
mod operator;
mod scope;
mod unsigned;
mod upgrade;

use std::collections::{BTreeSet, HashMap};

use self::blocks::{Frame, result_name};
use self::extent::Extent;
use self::scope::{Binding, Group, Origin, Scope, same_type};
use super::entry::{Entry, Module, body};
use super::locations::Locations;
use super::problem::{Parsed, Problem, Source};
use super::tree::{Attribute, Operation, Region, Role, Type};
use crate::error::{Error, Printable, Quoted, Result};
use crate::graph::{Block, Graph, Value, ValueId};
use crate::ops::Version;
use crate::tensor::Tensor;

struct Importer<'a> {
    source: &'a Source<'a>,
    module: &'a Module<'a>,
    /// Whether the text is from before TOSA 1.0.
    is_old: bool,
    /// The main block, and each that is being made within the one before it.
    frames: Vec<Frame>,
    /// The blocks of the regions that have ended.
    blocks: Vec<Block>,
    variables: Vec<Value>,
    variable_positions: HashMap<&'a str, usize>,
    /// Each constant's elements, by their place in the text.
    constants: HashMap<usize, Tensor>,
    locations: Locations<'a>,
    /// The TOSA values that other dialects use, in that order.
    consumed: Vec<Binding<'a>>,
    /// The place of the operation that is being imported.
    at: usize,
    /// What has been copied from the text into the graph, which aliases and calls can multiply.
    copied_bytes: usize,
    notes: BTreeSet<String>,
    /// The names of the outputs whose type is unsigned.
    unsigned_outputs: Vec<String>,
    /// The first rule that an operation breaks, of those that were left out.
    hidden_fault: Option<Error>,
}

pub(super) fn import(source: &Source, Entry { module, function }: Entry) -> Result<Graph> {
    let operations = function.map_or(module.operations, body);
    let imported = Extent::of(module, operations, source.text).and_then(|extent| {
        let mut importer = Importer {
            source,
            module,
            is_old: extent.is_old,
            frames: vec![Frame::default()],
            blocks: Vec::new(),
            variables: Vec::new(),
            variable_positions: HashMap::new(),
            constants: HashMap::new(),
            locations: Locations::new(source.text, &module.case.locations),
            consumed: Vec::new(),
            at: 0,
            copied_bytes: 0,
            notes: BTreeSet::new(),
            unsigned_outputs: Vec::new(),
            hidden_fault: None,
        };
        importer.declare_variables(&extent.variables)?;
        match function {
            Some(function) => importer.entry_function(function)?,
            None => importer.loose_operations(operations)?,
        }
        Ok(importer)
    });
    let Importer { mut frames, blocks, mut notes, unsigned_outputs, is_old, hidden_fault, .. } =
        imported.map_err(|problem| source.error(problem))?;
    hidden_fault.map_or(Ok(()), Err)?;
    if is_old {
        notes.insert("the text is from before TOSA 1.0, and was upgraded as it was read".into());
    }
    let main = Block { name: "main".into(), ..frames.swap_remove(0).block };
    let blocks = [main].into_iter().chain(blocks).collect();
    let graph = Graph::link(module.version.unwrap_or(Version::V1_0), blocks)?;
    let graph = if module.version.is_some() { graph } else { graph.with_lowest_version() };
    let notes = notes.iter().map(|note| Printable(note).to_string()).collect();
    Ok(graph.with_notes(notes).with_unsigned_outputs(unsigned_outputs))
}

impl<'a> Importer<'a> {
    /// Imports the body of a function or a region of `owner`, and gives what it returns.
    fn region(
        &mut self,
        scope: &mut Scope<'a>,
        (owner, region): (&'a Operation<'a>, &'a Region<'a>),
        arguments: Vec<Binding<'a>>,
    ) -> Parsed<(&'a Operation<'a>, Vec<Binding<'a>>)> {
        scope.within(|scope| {
            for (argument, binding) in region.arguments.iter().zip(arguments) {
                let binding = Binding { ty: Some(&argument.ty), ..binding };
                scope.define(argument.at, argument.name, Group::Known(vec![binding]))?;
            }
            let (last, others) = match region.operations.split_last() {
                Some((last, others)) if ends_body(last, owner) => (Some(last), others),
                _ => (None, &region.operations[..]),
            };
            for operation in others {
                self.operation(scope, operation)?;
            }
            // LLVM 21 leaves out a yield of nothing.
            if last.is_none() && owner.role == Role::Tosa && owner.signature.results.is_empty() {
                return Ok((owner, Vec::new()));
            }
            let ending = if owner.role == Role::Function { "return" } else { "tosa.yield" };
            let no_end =
                || Problem::syntax(owner.at, format!("the body of this does not end in {ending}"));
            let last = last.ok_or_else(no_end)?;
            Ok((last, scope.operands(last)?))
        })
    }

    fn operation(&mut self, scope: &mut Scope<'a>, operation: &'a Operation<'a>) -> Parsed {
        self.at = operation.at;
        self.check_copies()?;
        let name = Printable(operation.name);
        let results = match operation.role {
            Role::Module | Role::Function => return Ok(()),
            Role::Return => {
                return Err(Problem::syntax(operation.at, format!("{name} cannot stand here")));
            }
            Role::Jump => {
                let message = format!("{name} jumps to another block, which TOSA cannot do");
                return Err(Problem::unsupported(operation.at, message));
            }
            Role::Container if !self.variables.is_empty() => {
                let message = format!(
                    "{name} is no TOSA operator, and what is inside it may write a variable"
                );
                return Err(Problem::unsupported(operation.at, message));
            }
            Role::Container => {
                let line = self.source.line_number(operation.at);
                self.notes.insert(format!("what is inside the {name} of line {line} is not run"));
                return self.foreign(scope, operation);
            }
            Role::Foreign => return self.foreign(scope, operation),
            Role::Constant => vec![self.constant(operation)?],
            Role::Identity => self.identity(operation, scope.operands(operation)?)?,
            Role::Call => match self.module.callee(operation) {
                Some(callee) => self.call(operation, callee, scope.operands(operation)?)?,
                None => {
                    return scope.operands(operation).and_then(|_| self.foreign(scope, operation));
                }
            },
            Role::Tosa => self.tosa(scope, operation)?,
        };
        scope.define_results(operation, &results)
    }

    fn foreign(&mut self, scope: &mut Scope<'a>, operation: &'a Operation<'a>) -> Parsed {
        // The names that are not found are those of its own regions.
        self.consume(operation.operands.iter().filter_map(|&operand| scope.find(operand)));
        let mut results = operation.results.iter();
        results.try_for_each(|results| {
            scope.define(results.at, results.name, Group::Foreign(operation))
        })
    }

    fn consume(&mut self, operands: impl IntoIterator<Item = Binding<'a>>) {
        let is_output = |binding: &Binding| {
            binding.is_tosa && !matches!(binding.origin, Origin::Value { depth: 1.., .. })
        };
        self.consumed.extend(operands.into_iter().filter(is_output));
    }

    fn call(
        &mut self,
        call: &'a Operation<'a>,
        callee: &'a Operation<'a>,
        operands: Vec<Binding<'a>>,
    ) -> Parsed<Vec<Binding<'a>>> {
        let (name, signature) = (Quoted(callee.symbol().unwrap_or_default()), &call.signature);
        let arguments = callee.regions[0].arguments.iter().map(|argument| &argument.ty);
        check_types(
            call.at,
            format_args!("the arguments of {name}"),
            arguments,
            &signature.inputs,
        )?;
        let declared = result_types(callee);
        check_types(call.at, format_args!("the results of {name}"), declared, &signature.results)?;

        let (depth, mut first_new) = (self.depth(), self.block().values.len());
        let (_, results) = self.function(callee, operands)?;
        // The caller's names are the ones that a reader of the text looks for.
        for (position, result) in results.iter().enumerate().filter(|_| !call.results.is_empty()) {
            if let Origin::Value { depth: own, id } = result.origin
                && own == depth
                && id.index() >= first_new
            {
                self.block_mut().values[id.index()].name =
                    self.take_name(depth, result_name(call, position));
                first_new = first_new.max(id.index() + 1);
            }
        }
        Ok(with_types(results, &signature.results))
    }

    /// Imports a function's body into the innermost block.
    fn function(
        &mut self,
        function: &'a Operation<'a>,
        arguments: Vec<Binding<'a>>,
    ) -> Parsed<(&'a Operation<'a>, Vec<Binding<'a>>)> {
        let (last, results) =
            self.region(&mut Scope::default(), (function, &function.regions[0]), arguments)?;
        check_types(
            last.at,
            "the function's results",
            result_types(function),
            &last.signature.inputs,
        )?;
        Ok((last, results))
    }

    fn bound(&self, id: ValueId, ty: &'a Type<'a>, is_tosa: bool) -> Binding<'a> {
        Binding { origin: Origin::Value { depth: self.depth(), id }, ty: Some(ty), is_tosa }
    }

    fn note_quantization(&mut self, id: ValueId, ty: &Type) {
        self.block_mut().values[id.index()].quantization = ty.element().quantization;
    }

    fn check_copies(&self) -> Parsed {
        if self.copied_bytes + self.locations.bytes_read > 16 * self.source.text.len() + (1 << 30) {
            let message = "aliases, calls and captured values repeat more than 1 GiB of the text";
            return Err(Problem::syntax(self.at, message));
        }
        Ok(())
    }
}

/// A function ends in `return`, and any other region in `tosa.yield`.
fn ends_body(last: &Operation, owner: &Operation) -> bool {
    last.role == Role::Return && (last.name == "tosa.yield") != (owner.role == Role::Function)
}

fn with_types<'a>(bindings: Vec<Binding<'a>>, types: &'a [Type<'a>]) -> Vec<Binding<'a>> {
    bindings
        .into_iter()
        .zip(types)
        .map(|(binding, ty)| Binding { ty: Some(ty), ..binding })
        .collect()
}

fn result_types<'a>(function: &'a Operation<'a>) -> &'a [Type<'a>] {
    match function.attribute("function_type").or(function.attribute("type")) {
        Some(Attribute::Signature(signature)) => &signature.results,
        _ => &[],
    }
}

/// Checks that the types `given` at `at` are those that were `declared` for `what`.
fn check_types<'t>(
    at: usize,
    what: impl std::fmt::Display,
    declared: impl IntoIterator<Item = &'t Type<'t>, IntoIter: ExactSizeIterator>,
    given: &[Type],
) -> Parsed {
    let declared = declared.into_iter();
    let (needed, count) = (declared.len(), given.len());
    let message = match declared.zip(given).find(|(declared, given)| !same_type(declared, given)) {
        _ if needed != count => format!("this has {count} values, but {what} are {needed}"),
        Some((declared, given)) => format!("this has {given}, where {what} have {declared}"),
        None => return Ok(()),
    };
    Err(Problem::syntax(at, message))
}
