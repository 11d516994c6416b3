//! The values that a function's names stand for.

use std::collections::HashMap;

use crate::format::mlir::problem::{Parsed, Problem};
use crate::format::mlir::tree::{Operation, Type, TypeKind, Use};
use crate::graph::ValueId;

/// What a value of the text is in the graph.
#[derive(Clone, Copy)]
pub(super) enum Origin<'a> {
    /// A value of the block that is nested so deep.
    Value { depth: usize, id: ValueId },
    /// A constant, which becomes a node only where TOSA uses it.
    Constant(&'a Operation<'a>),
    /// It depends on this operation of another dialect.
    Foreign(&'a Operation<'a>),
    /// It depends on the function's argument at this place, which is no tensor of TOSA.
    Argument(usize),
}

#[derive(Clone, Copy)]
pub(super) struct Binding<'a> {
    pub origin: Origin<'a>,
    /// The type that it was defined with, if the text tells.
    pub ty: Option<&'a Type<'a>>,
    /// Whether a TOSA operation made it.
    pub is_tosa: bool,
}

impl<'a> Binding<'a> {
    pub fn foreign(operation: &'a Operation<'a>) -> Self {
        Self { origin: Origin::Foreign(operation), ty: None, is_tosa: false }
    }

    /// Why the graph cannot have this value, if it cannot.
    pub fn obstacle(&self) -> Option<Problem> {
        Some(match self.origin {
            Origin::Value { .. } | Origin::Constant(_) => return None,
            Origin::Argument(at) => Problem::unsupported(
                at,
                "an output depends on this argument, whose type TOSA lacks".into(),
            ),
            Origin::Foreign(operation) => {
                let name = crate::error::Printable(operation.name);
                let callee = operation
                    .symbol()
                    .map(|callee| format!(" of {}", crate::error::Quoted(callee)));
                let message = format!(
                    "an output depends on {name}{}, which is no TOSA operator",
                    callee.unwrap_or_default()
                );
                Problem::unsupported(operation.at, message)
            }
        })
    }
}

/// The results of one name.
pub(super) enum Group<'a> {
    Known(Vec<Binding<'a>>),
    /// Any number of a foreign operation's.
    Foreign(&'a Operation<'a>),
}

#[derive(Default)]
pub(super) struct Scope<'a> {
    groups: HashMap<&'a str, Group<'a>>,
    /// The names, in the order of their definitions.
    order: Vec<&'a str>,
}

impl<'a> Scope<'a> {
    pub fn define(&mut self, at: usize, name: &'a str, group: Group<'a>) -> Parsed {
        self.order.push(name);
        match self.groups.insert(name, group) {
            Some(_) => Err(Problem::syntax(at, format!("%{name} is defined twice"))),
            None => Ok(()),
        }
    }

    /// Names the results of `operation`, unless it leaves them unnamed.
    pub fn define_results(
        &mut self,
        operation: &'a Operation<'a>,
        bindings: &[Binding<'a>],
    ) -> Parsed {
        let mut rest = bindings.iter().copied();
        operation.results.iter().try_for_each(|results| {
            let group = Group::Known(rest.by_ref().take(results.count).collect());
            self.define(results.at, results.name, group)
        })
    }

    pub fn has(&self, name: &str) -> bool {
        self.groups.contains_key(name)
    }

    /// The results of this name, unless they are a foreign operation's.
    pub fn all(&self, name: &str) -> &[Binding<'a>] {
        if let Some(Group::Known(bindings)) = self.groups.get(name) { bindings } else { &[] }
    }

    pub fn find(&self, Use { name, index, .. }: Use) -> Option<Binding<'a>> {
        match self.groups.get(name)? {
            Group::Known(bindings) => bindings.get(index).copied(),
            Group::Foreign(operation) => Some(Binding::foreign(operation)),
        }
    }

    /// The operands of `operation`, each of which must have the type that it is used with.
    pub fn operands(&self, operation: &Operation) -> Parsed<Vec<Binding<'a>>> {
        let find = |(&operand, used): (&Use, &Type)| {
            let Use { at, name, index } = operand;
            let binding = self.find(operand).ok_or_else(|| match self.has(name) {
                true => Problem::syntax(at, format!("%{name} has no result #{index}")),
                false => Problem::syntax(at, format!("%{name} is not defined before this")),
            })?;
            match binding.ty {
                Some(defined) if !same_type(defined, used) => {
                    Err(Problem::syntax(at, format!("%{name} is {defined}, but is used as {used}")))
                }
                _ => Ok(binding),
            }
        };
        operation.operands.iter().zip(&operation.signature.inputs).map(find).collect()
    }

    /// Runs `region`, and then forgets the names that it defined.
    pub fn within<T>(&mut self, region: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.order.len();
        let result = region(self);
        self.order.drain(outer..).for_each(|name| drop(self.groups.remove(name)));
        result
    }
}

/// Whether two types are the same, as far as we know them.
pub(super) fn same_type(first: &Type, second: &Type) -> bool {
    match (&*first.kind, &*second.kind) {
        (TypeKind::Other, _) | (_, TypeKind::Other) => true,
        (TypeKind::Tensor(first, a), TypeKind::Tensor(second, b)) => {
            (first, a.dtype, a.is_unsigned) == (second, b.dtype, b.is_unsigned)
        }
        (first, second) => first == second,
    }
}
