//! VARIABLE, VARIABLE_WRITE and VARIABLE_READ.
//!
//! A serialized graph has no variable names in its attributes. It marks a tensor as a variable,
//! and any operator may read or write that tensor: MLIR uses IDENTITY. So the scheduler keeps the
//! state, and these operators have the variable as an operand.

use super::prelude::*;

const IS_VARIABLE: Rule = Rule::require("operand_is_variable");
const SAME_TYPE: Rule = Rule::require("same_type");
const SAME_SHAPE: Rule = Rule::require("same_shape");
/// Checked by the graph, which sees every declaration.
pub(crate) const DECLARED_ONCE: Rule = Rule::require("declared_once");

const ACCESS: Operator = Operator {
    spared: &[super::signature::OUTPUT_SHAPE],
    types: &[row(&[I8], PRO_INT | EXT_VARIABLE), row(&[FP16 | FP32], PRO_FP | EXT_VARIABLE)],
    rules: &[&[IS_VARIABLE, SAME_TYPE, SAME_SHAPE]],
    check: |node| match node.outputs[0].shape.as_static() {
        Some(declared) => Ok(vec![dims(declared)]),
        None => Ok(vec![dims(node.shape(0)?)]),
    },
    ..Operator::DEFAULT
};

/// A declaration, which is never evaluated. Its output, if it has one, is the variable.
pub(crate) static VARIABLE: Operator = Operator {
    kind: Kind::Variable(Access::Declare),
    outputs: &[list("variable", ArgumentType::Named("in_t"))],
    type_names: &["in_t"],
    rules: &[&[IS_VARIABLE, DECLARED_ONCE]],
    check: |node| node.declared_shapes(),
    require: |node| node.outputs.iter().try_for_each(require_variable),
    ..ACCESS
};

pub(crate) static VARIABLE_WRITE: Operator = Operator {
    kind: Kind::Variable(Access::Write),
    inputs: &[arg("input1", "in_t")],
    outputs: &[typed("variable", ArgumentType::Any)],
    type_names: &["in_t"],
    require: |node| require_match(&node.outputs[0], &node.inputs[0]),
    ..ACCESS
};

pub(crate) static VARIABLE_READ: Operator = Operator {
    kind: Kind::Variable(Access::Read),
    inputs: &[typed("variable", ArgumentType::Any)],
    outputs: &[arg("output1", "out_t")],
    type_names: &["out_t"],
    require: |node| require_match(&node.inputs[0], &node.outputs[0]),
    ..ACCESS
};

fn require_variable(operand: &Operand) -> Checked {
    ensure!(IS_VARIABLE, operand.is_variable, "the tensor is not declared as a variable");
    Ok(())
}

fn require_match(variable: &Operand, tensor: &Operand) -> Checked {
    require_variable(variable)?;
    let (Operand { dtype, shape, .. }, other) = (*variable, tensor.shape);
    ensure!(
        SAME_TYPE,
        dtype == tensor.dtype,
        "the variable is {dtype}, but the tensor is {}",
        tensor.dtype
    );
    let fits = other.as_static().is_none_or(|dims| shape.admits(dims));
    ensure!(SAME_SHAPE, fits, "the variable has shape {shape}, but the tensor has {other}");
    Ok(())
}
