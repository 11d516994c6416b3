//! Unsigned integers, which MLIR has types for and TOSA has not.
//!
//! A tensor keeps its bits under the signed type. Where the sign matters to an operator, that alone
//! would give another result than MLIR's lowerings do.

use super::Importer;
use crate::error::Printable;
use crate::format::mlir::problem::{Parsed, Problem};
use crate::format::mlir::tree::{Operation, Type};
use crate::graph::{GraphNode, ValueId};
use crate::ops::spec::Kind;
use crate::ops::{Attributes, Op, RoundingMode};
use crate::tensor::{DType, Tensor};

/// Whether the operator gives the same bits for unsigned integers as for signed ones.
fn ignores_sign(op: Op) -> bool {
    use Op::{BitwiseAnd, BitwiseNot, BitwiseOr, BitwiseXor, Clz, Dim, Equal};
    use Op::{LogicalLeftShift, LogicalRightShift, Select};
    let kind = op.kind();
    kind.only_moves()
        || kind.is_control_flow()
        || matches!(kind, Kind::Constant | Kind::Variable(_) | Kind::Custom)
        || matches!(op, Dim | Select | Equal | LogicalLeftShift | LogicalRightShift)
        || matches!(op, BitwiseAnd | BitwiseOr | BitwiseXor | BitwiseNot | Clz)
}

impl Importer<'_> {
    /// Makes `node` compute what `operation` does on its unsigned operands, if it has any.
    pub(super) fn remove_unsigned(
        &mut self,
        operation: &Operation,
        node: &mut GraphNode,
    ) -> Parsed {
        let (inputs, results) = (&operation.signature.inputs, &operation.signature.results);
        let is_unsigned = |ty: &Type| ty.element().is_unsigned;
        let Some(unsigned) = inputs.iter().chain(results).find(|ty| is_unsigned(ty)) else {
            return Ok(());
        };
        let input = inputs.first().and_then(|ty| ty.element().dtype);
        match (node.op, input, &node.inputs[..]) {
            // Its attributes tell the signs.
            (Op::Rescale, ..) => {}
            (Op::Cast, Some(dtype), _) if !dtype.is_float() => {
                node.attributes.input_unsigned |= inputs.iter().any(is_unsigned);
            }
            (Op::Clamp, Some(dtype @ (DType::Int8 | DType::Int16)), [_])
                if inputs.iter().chain(results).all(is_unsigned) =>
            {
                self.clamp_as_signed(operation, node, dtype);
            }
            (op, ..) if ignores_sign(op) => {}
            _ => {
                let name = Printable(operation.name);
                let message =
                    format!("TOSA has no {name} of {unsigned}: RESCALE it to a signed type");
                return Err(Problem::illegal(operation.at, "type_known", message));
            }
        }
        Ok(())
    }

    /// Moves the values down by half their range, clamps them, and leaves in `node` the way back.
    fn clamp_as_signed(&mut self, operation: &Operation, node: &mut GraphNode, dtype: DType) {
        let half = 1 << (dtype.bits() - 1);
        let mut constant = |role, dtype, value: i64| {
            self.helper_constant(operation, role, Tensor::narrowed(dtype, &[1], &[value]))
        };
        let (multiplier, shift) =
            (constant("multiplier", DType::Int32, 1 << 30), constant("shift", DType::Int8, 30));
        let (middle, zero) = (constant("middle", dtype, half), constant("zero", dtype, 0));
        let rescale = Attributes::new().scale32(true).rounding_mode(RoundingMode::Single);
        let operands = |input: ValueId, from, to| vec![input, multiplier, shift, from, to];
        let ty = (dtype, self.block()[node.inputs[0]].shape.clone());

        let down = (Op::Rescale, rescale.clone().input_unsigned(true));
        let signed = self.helper(
            operation,
            down,
            &operands(node.inputs[0], middle, zero),
            ("signed", ty.clone()),
        );
        // A bound may be written with a signed type, as -1 for 255.
        let moved = |bound: f64| (dtype.zero_extend(bound as i64) - half) as f64;
        let Attributes { min_val, max_val, .. } = node.attributes;
        let clamp = (Op::Clamp, Attributes::new().min_val(moved(min_val)).max_val(moved(max_val)));
        let clamped = self.helper(operation, clamp, &[signed], ("clamped", ty));
        node.op = Op::Rescale;
        node.attributes = rescale.output_unsigned(true);
        node.inputs = operands(clamped, zero, middle);
    }
}
