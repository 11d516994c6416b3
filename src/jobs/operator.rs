//! The graph of one operator, made from its name and its operands.

use super::parse_op;
use crate::error::{Error, Quoted, Result};
use crate::format::json_attributes;
use crate::graph::{Graph, GraphBuilder};
use crate::ops::spec::{Argument, Kind};
use crate::tensor::{DType, Shape, Tensor};

/// An input of the operator.
pub enum Operand {
    Constant(Tensor),
    /// An input of the graph too.
    Input(DType, Shape),
}

/// The graph of the operator that the specification calls `name`. Its tensors have the names of
/// the operator's arguments, and `attributes` is a JSON object.
pub fn operator_graph(
    name: &str,
    attributes: &str,
    operands: Vec<Operand>,
    outputs: Vec<(DType, Shape)>,
) -> Result<Graph> {
    let op = parse_op(name).map_err(|why| Error::Input(format!("{}: {why}", Quoted(name))))?;
    if matches!(op.kind(), Kind::Constant | Kind::Variable(_) | Kind::Branch | Kind::Loop) {
        return Err(Error::Input(format!("{op} has a meaning only in a whole graph")));
    }
    let mut builder = GraphBuilder::new();
    let input_names = names(op.operator().inputs, operands.len(), "input");
    let declare = |(name, operand)| match operand {
        Operand::Constant(data) => builder.constant(name, data),
        Operand::Input(dtype, shape) => builder.input(name, dtype, shape),
    };
    let inputs: Vec<_> = input_names.into_iter().zip(operands).map(declare).collect();
    let output_names = names(op.operator().outputs, outputs.len(), "output");
    let declare = |(name, (dtype, shape))| builder.tensor(name, dtype, shape);
    let outputs: Vec<_> = output_names.into_iter().zip(outputs).map(declare).collect();

    let first_type = inputs.first().map(|&id| builder.value(id).dtype);
    builder.node(op, json_attributes::read(op, attributes, first_type)?, &inputs, &outputs);
    outputs.iter().for_each(|&id| builder.output(id));
    let graph = builder.build()?;
    let has_its_outputs = Argument::assign(op.operator().outputs, outputs.len()).is_some();
    Ok(if has_its_outputs { graph.with_lowest_version() } else { graph })
}

/// A name for each of `count` tensors. If the operator cannot have that many, validation will say so.
fn names(arguments: &'static [Argument], count: usize, role: &str) -> Vec<String> {
    let name = |(argument, position): (&Argument, usize)| match argument.is_list {
        true => format!("{}[{position}]", argument.name),
        false => argument.name.to_owned(),
    };
    match Argument::assign(arguments, count) {
        Some(assigned) => assigned.map(name).collect(),
        None => (0..count).map(|position| format!("{role} {position}")).collect(),
    }
}
