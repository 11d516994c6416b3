//! From a document to a graph: names become ids, and bytes become tensors.

use std::collections::{HashMap, HashSet};

use super::schema::{TosaBasicBlock, TosaGraph, TosaOperator, TosaRegion, TosaShape, TosaTensor};
use super::wire::Bytes;
use super::{attributes, file};
use crate::error::{Error, Fault, Quoted, Result};
use crate::format::packing::unpack;
use crate::graph::{Block, Graph, GraphNode, Value, ValueId};
use crate::ops::{Attributes, Op};
use crate::tensor::{BLOCK_SIZE, DType, Shape, Tensor, element_count, scale_shape};

pub(super) fn decode(document: TosaGraph) -> Result<Graph> {
    let version = file::version(&document)?;
    let regions = document.regions.unwrap_or_default();
    let (mut blocks, mut names) = (Vec::new(), BlockNames::of(&regions));
    for (position, region) in regions.into_iter().enumerate() {
        let mut decoded: Vec<Block> =
            region.blocks.into_iter().flatten().map(decode_block).collect::<Result<_>>()?;
        let main = decoded.iter().position(|block| position == 0 && block.name == "main");
        names.rename(region.name.unwrap_or_default(), &mut decoded, main);
        if let Some(main) = main {
            decoded[..=main].rotate_right(1);
        }
        blocks.extend(decoded);
    }
    Graph::link(version, blocks)
}

/// A file's control flow names a region, meaning its first block, or else a block of the caller's
/// own region. A graph's blocks have one name each, and no regions.
struct BlockNames {
    regions: HashSet<String>,
    /// The names given to earlier regions' blocks.
    taken: HashSet<String>,
}

impl BlockNames {
    fn of(regions: &[TosaRegion]) -> Self {
        let regions = regions.iter().filter_map(|region| region.name.clone()).collect();
        Self { regions, taken: HashSet::new() }
    }

    /// Gives a region's blocks the names that they have in the graph, and changes its calls to fit.
    fn rename(&mut self, region: String, blocks: &mut [Block], main: Option<usize>) {
        let mut renamed = HashMap::new();
        for (position, block) in blocks.iter_mut().enumerate() {
            let is_taken = self.regions.contains(&block.name) || self.taken.contains(&block.name);
            let name = if position == main.unwrap_or(0) && !region.is_empty() {
                region.clone()
            } else if is_taken {
                format!("{}/{}", self.taken.len(), block.name)
            } else {
                continue;
            };
            renamed.insert(std::mem::replace(&mut block.name, name.clone()), name);
        }
        self.taken.extend(blocks.iter().map(|block| block.name.clone()));
        renamed.retain(|name, _| !self.regions.contains(name));
        for node in blocks.iter_mut().flat_map(|block| &mut block.nodes) {
            let Attributes { then_graph, else_graph, cond_graph, body_graph, .. } =
                &mut node.attributes;
            for called in [then_graph, else_graph, cond_graph, body_graph] {
                if let Some(name) = renamed.get(called).filter(|_| !called.is_empty()) {
                    called.clone_from(name);
                }
            }
        }
    }
}

fn decode_block(source: TosaBasicBlock) -> Result<Block> {
    let tensors = source.tensors.into_iter().flatten().map(declare_tensor);
    let shapes = source.shapes.into_iter().flatten().map(|shape| Ok(declare_shape(shape)));
    let (values, stored): (Vec<Value>, Vec<Stored>) =
        tensors.chain(shapes).collect::<Result<_>>()?;
    let mut block = Block { name: source.name.unwrap_or_default(), values, ..Block::default() };

    let ids = Ids(block.values.iter().map(|value| &*value.name).zip((0..).map(ValueId)).collect());
    let (inputs, outputs) =
        (ids.find("input", &source.inputs)?, ids.find("output", &source.outputs)?);
    let operators = source.operators.into_iter().flatten();
    block.nodes = operators.map(|op| decode_node(op, &block, &ids)).collect::<Result<_>>()?;
    (block.inputs, block.outputs) = (inputs, outputs);

    let producers = block.producers();
    for (id, (stored, producer)) in stored.into_iter().zip(producers).enumerate() {
        let (value, producer) = (&block.values[id], producer.map(|node| &block.nodes[node]));
        let is_constant = producer.is_some_and(GraphNode::is_constant);
        if is_constant || producer.is_none() || value.variable.is_some() {
            block.values[id].data = stored.decode(value, is_constant).map_err(|cause| {
                let message = format!("the data of {} does not fit: {cause}", Quoted(&value.name));
                let fault = Fault::of_graph("constant_has_data", message);
                match producer.filter(|_| is_constant) {
                    Some(node) => node.blame(&block, fault),
                    None => fault.into(),
                }
            })?;
        }
    }
    Ok(block)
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
        if values.bytes().is_empty() && !(is_constant && is_empty) {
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

/// A block's values by name.
struct Ids<'a>(HashMap<&'a str, ValueId>);

impl Ids<'_> {
    fn find(&self, role: &str, names: &Option<Vec<String>>) -> Result<Vec<ValueId>, Fault> {
        let find = |name: &String| {
            self.0.get(name.as_str()).copied().ok_or_else(|| {
                let message = format!("{role} {} is not declared in its block", Quoted(name));
                Fault::of_graph("tensor_defined", message)
            })
        };
        names.iter().flatten().map(find).collect()
    }
}

fn decode_node(mut operator: TosaOperator, block: &Block, ids: &Ids) -> Result<GraphNode> {
    let op = operator.op.as_ref().and_then(|op| Op::from_name(op.name()?));
    let location = operator.location.take().and_then(|at| at.text).filter(|at| !at.is_empty());
    let mut decode = || {
        let Some(op) = op else {
            let message = format!("operator {} is unknown", operator.op.take().unwrap_or_default());
            return Err(Fault::of_graph("operator_known", message));
        };
        let inputs = ids.find("input", &operator.inputs)?;
        let outputs = ids.find("output", &operator.outputs)?;
        let attributes =
            attributes::decode(op, &mut operator, inputs.first().map(|&id| block[id].dtype))?;
        Ok(GraphNode { op, attributes, inputs, outputs, location: None })
    };
    match decode() {
        Ok(node) => Ok(GraphNode { location, ..node }),
        Err(fault) => {
            let output = operator.outputs.into_iter().flatten().next();
            Err(Fault { op: op.map(Op::name), output, location, ..fault }.into())
        }
    }
}
