//! From a document to a graph: names become ids, and bytes become tensors.

use std::sync::LazyLock;

use super::schema::{self, TosaBasicBlock, TosaGraph, TosaOperator, TosaShape, TosaTensor};
use super::scopes::{Scope, Scopes};
use super::wire::{Bytes, Choice, Choices};
use super::{attributes, file, regions, variables};
use crate::error::{Error, Fault, Quoted, Result};
use crate::format::packing::unpack;
use crate::graph::{Block, Graph, GraphNode, MAX_RANK, Value, ValueId};
use crate::ops::Op;
use crate::tensor::{BLOCK_SIZE, DType, Shape, Tensor, element_count, scale_shape};

pub(super) fn decode(document: TosaGraph) -> Result<Graph> {
    let version = file::version(&document)?;
    let mut scopes = Scopes::default();
    for block in regions::flatten(document.regions.unwrap_or_default()) {
        scopes.push(decode_block(block, &scopes)?);
    }
    Graph::link(version, scopes.into_blocks())
}

fn decode_block(source: TosaBasicBlock, outer: &Scopes) -> Result<Scope> {
    let values = source.tensors.iter().flatten().count() + source.shapes.iter().flatten().count();
    let mut scope = Scope::with_capacity(values, source.operators.iter().flatten().count());
    let mut stored = Vec::with_capacity(values);
    scope.block.name = source.name.unwrap_or_default();
    let tensors = source.tensors.into_iter().flatten().map(declare_tensor);
    let shapes = source.shapes.into_iter().flatten().map(|shape| Ok(declare_shape(shape)));
    for declared in tensors.chain(shapes) {
        let (value, bytes) = declared?;
        scope.declare(value);
        stored.push(bytes);
    }
    scope.block.inputs = find(&mut scope, None, "input", &source.inputs).map_err(Error::Fault)?;
    for operator in source.operators.into_iter().flatten() {
        let node = decode_node(operator, &mut scope, outer)?;
        scope.block.nodes.push(node);
    }
    scope.block.outputs =
        find(&mut scope, Some(outer), "output", &source.outputs).map_err(Error::Fault)?;
    decode_data(&mut scope.block, stored)?;
    Ok(scope)
}

/// The values of these names. Those that are only read may be `outer` ones.
fn find(
    scope: &mut Scope,
    outer: Option<&Scopes>,
    role: &str,
    names: &Option<Vec<String>>,
) -> Result<Vec<ValueId>, Box<Fault>> {
    let find = |name: &String| {
        let id = scope.find(name);
        let id = id.or_else(|| Some(scope.capture(outer?.outer(&scope.block.name, name)?)));
        let message = || format!("{role} {} is not declared", Quoted(name));
        id.ok_or_else(|| Fault::of_graph("tensor_defined", message()).into())
    };
    names.iter().flatten().map(find).collect()
}

/// Gives constants and variables their data. What a file keeps for a computed value is ignored.
fn decode_data(block: &mut Block, stored: Vec<Stored>) -> Result<()> {
    for (id, (stored, producer)) in stored.into_iter().zip(block.producers()).enumerate() {
        let (value, producer) = (&block.values[id], producer.map(|node| &block.nodes[node]));
        let is_constant = producer.is_some_and(GraphNode::is_constant);
        if is_constant || producer.is_none() || value.variable.is_some() {
            block.values[id].data = stored.decode(value, is_constant).map_err(|cause| {
                let message = format!("the data of {} does not fit: {cause}", Quoted(&value.name));
                let fault = Fault::of_graph("constant_has_data", message);
                match producer.filter(|_| is_constant) {
                    Some(node) => node.blame(block, fault),
                    None => fault.into(),
                }
            })?;
        }
    }
    Ok(())
}

/// The bytes that a file has for a value.
struct Stored {
    values: Option<Bytes>,
    scales: Option<Bytes>,
}

impl Stored {
    fn decode(self, value: &Value, is_constant: bool) -> Result<Option<Tensor>> {
        let is_empty = value.shape.as_static().is_some_and(|dims| element_count(dims) == 0);
        let [values, scales] =
            [self.values, self.scales].map(|bytes| bytes.map(|bytes| bytes.0).unwrap_or_default());
        // Bytes cannot tell whether a tensor without elements has a value.
        let has_value = if is_empty { is_constant } else { !values.bytes().is_empty() };
        if !has_value {
            return Ok(None);
        }
        let Some(shape) = value.shape.as_static() else {
            return Err(Error::Input(format!("its shape {} is not known", value.shape)));
        };
        let Some(value_type) = value.dtype.block_values() else {
            return unpack(value.dtype, shape, &values).map(Some);
        };
        let scales = unpack(value.dtype.scales(), &scale_shape(shape)?, &scales)?;
        Tensor::block_scaled(&unpack(value_type, shape, &values)?, &scales).map(Some)
    }
}

fn declare_tensor(tensor: TosaTensor) -> Result<(Value, Stored)> {
    let fault = |rule, problem: String| {
        let name = Quoted(tensor.name.as_deref().unwrap_or_default());
        Fault::of_graph(rule, format!("tensor {name} has {problem}"))
    };
    let dtype = dtype_of(&tensor).map_err(|problem| fault("type_known", problem))?;
    let dims = tensor.shape.as_deref().unwrap_or_default();
    let shape = if tensor.is_unranked == Some(true) {
        Shape::Unranked
    } else if dims.len() > MAX_RANK {
        return Err(fault("dimensions_valid", format!("a rank of {}", dims.len())).into());
    } else if dims.iter().any(|&dim| dim < -1) {
        return Err(fault("dimensions_valid", format!("a negative size in {dims:?}")).into());
    } else if dtype == DType::Shape && dims.is_empty() {
        [0].into()
    } else {
        Shape::with_unknowns(dims.iter().map(|&dim| usize::try_from(dim).ok()))
    };
    let variable =
        (tensor.variable == Some(true)).then(|| tensor.variable_name.unwrap_or_default());
    let value = Value { variable, ..Value::new(tensor.name.unwrap_or_default(), dtype, shape) };
    Ok((value, Stored { values: tensor.data, scales: tensor.scale_data }))
}

/// The tensor's type, or what is wrong with it.
fn dtype_of(tensor: &TosaTensor) -> Result<DType, String> {
    let Some(given) = &tensor.dtype else { return Err("no type".into()) };
    let dtype = given.to_dtype().ok_or_else(|| format!("the unknown type {given}"))?;
    let scales = tensor.scale_type.as_ref().filter(|scales| scales.code != 0);
    let block = tensor.block_shape.as_ref().map_or(0, |shape| shape.code as usize);
    match scales {
        None if block == 0 => Ok(dtype),
        None => Err(format!("blocks of {block} values, but no scale type")),
        Some(scales) => (dtype.block_scaled())
            .filter(|known| block == BLOCK_SIZE && scales.to_dtype() == Some(known.scales()))
            .ok_or_else(|| {
                format!("an unknown type: blocks of {block} {given} scaled by {scales}")
            }),
    }
}

fn declare_shape(shape: TosaShape) -> (Value, Stored) {
    let entries = [shape.rank.unwrap_or(0) as usize].into();
    let value = Value::new(shape.name.unwrap_or_default(), DType::Shape, entries);
    (value, Stored { values: shape.data, scales: None })
}

/// The operator that has this code in the schema.
fn op_of(code: u32) -> Option<Op> {
    static OPS: LazyLock<Vec<Option<Op>>> = LazyLock::new(|| {
        let last = schema::Op::NAMES.iter().map(|&(_, code)| code).max().unwrap_or(0);
        let by_name = |code| Op::from_name(Choice::<schema::Op>::from_code(code).name()?);
        (0..=last).map(by_name).collect()
    });
    *OPS.get(code as usize)?
}

fn decode_node(mut operator: TosaOperator, scope: &mut Scope, outer: &Scopes) -> Result<GraphNode> {
    let op = operator.op.as_ref().and_then(|op| op_of(op.code));
    let table = operator.attribute_type.as_ref().and_then(|table| op_of(table.code));
    let location = operator.location.take().and_then(|at| at.text).filter(|at| !at.is_empty());
    let mut decode = || {
        let Some(op) = op else {
            let message = format!("operator {} is unknown", operator.op.take().unwrap_or_default());
            return Err(Box::new(Fault::of_graph("operator_known", message)));
        };
        let inputs = find(scope, Some(outer), "input", &operator.inputs)?;
        let outputs = find(scope, None, "output", &operator.outputs)?;
        let input = inputs.first().map(|&id| scope.block[id].dtype);
        let attributes = attributes::decode(op, &mut operator, input)?;
        Ok(GraphNode { op, attributes, inputs, outputs, location: None, line: None })
    };
    match decode() {
        Ok(node) => Ok(GraphNode {
            op: variables::decoded_op(&node, table, &scope.block),
            location,
            ..node
        }),
        Err(fault) => {
            let output = operator.outputs.into_iter().flatten().next();
            Err(Fault { op: op.map(Op::name), output, location, ..*fault }.into())
        }
    }
}
