//! `tensor.cast` and the other operations that give a value another type.

use super::blocks::result_name;
use super::scope::{Binding, Origin};
use super::{Importer, with_types};
use crate::format::mlir::problem::{Parsed, Problem};
use crate::format::mlir::tree::{Operation, Type, TypeKind};
use crate::graph::GraphNode;
use crate::tensor::Shape;

impl<'a> Importer<'a> {
    /// A cast that keeps each element's bits gives its operand another name. Any other is foreign.
    pub(super) fn identity(
        &mut self,
        operation: &'a Operation<'a>,
        operands: Vec<Binding<'a>>,
    ) -> Parsed<Vec<Binding<'a>>> {
        let (inputs, results) = (&operation.signature.inputs, &operation.signature.results);
        let mut keeps_bits = inputs.len() == results.len();
        for (from, to) in inputs.iter().zip(results) {
            match (&*from.kind, &*to.kind) {
                (TypeKind::Tensor(given, a), TypeKind::Tensor(taken, b)) if a.dtype == b.dtype => {
                    if !can_agree(given, taken) {
                        return Err(Problem::syntax(
                            operation.at,
                            format!("{from} cannot be cast to {to}"),
                        ));
                    }
                }
                (from, to) => keeps_bits &= from == to,
            }
        }
        if !keeps_bits {
            self.consume(operands);
            return Ok(vec![Binding::foreign(operation); results.len()]);
        }
        let cast = with_types(operands, results).into_iter();
        cast.map(|binding| self.with_checked_shape(operation, binding)).collect()
    }

    /// A cast may claim sizes that its value is not known to have. An IDENTITY of that type then
    /// lets validation compare them.
    fn with_checked_shape(
        &mut self,
        cast: &Operation,
        binding: Binding<'a>,
    ) -> Parsed<Binding<'a>> {
        let known = match binding.origin {
            Origin::Value { depth, id } => Some(self.frames[depth].block[id].shape.clone()),
            Origin::Constant(constant) => constant.signature.results[0].in_graph().map(|ty| ty.1),
            Origin::Foreign(_) | Origin::Argument(_) => None,
        };
        let claimed = binding.ty.and_then(Type::in_graph).zip(known);
        let Some((claimed, _)) = claimed.filter(|((_, claimed), known)| !implies(known, claimed))
        else {
            return Ok(binding);
        };
        let (input, id) = (self.value(binding)?, self.declare(result_name(cast, 0), claimed));
        self.push(cast, GraphNode::identity(input, id));
        Ok(Binding { origin: Origin::Value { depth: self.depth(), id }, ..binding })
    }
}

/// Whether some tensor has both shapes.
fn can_agree(first: &Shape, second: &Shape) -> bool {
    first.dims().zip(second.dims()).is_none_or(|(first, second)| {
        let agree =
            |(a, b): (&Option<usize>, &Option<usize>)| a.zip(*b).is_none_or(|(a, b)| a == b);
        first.len() == second.len() && first.iter().zip(&second).all(agree)
    })
}

/// Whether every tensor of the `known` shape has the `claimed` one.
fn implies(known: &Shape, claimed: &Shape) -> bool {
    claimed.dims().is_none_or(|claimed| {
        let agree = |(known, claimed): (&Option<usize>, &Option<usize>)| {
            claimed.is_none() || known == claimed
        };
        known.dims().is_some_and(|known| {
            known.len() == claimed.len() && known.iter().zip(&claimed).all(agree)
        })
    })
}
