//! From a graph to a document.
//!
//! Lists and names are present even when empty, as in Arm's files: its reader does not always ask.

use super::schema::{
    self, AttributeType, CompatibilityFeature, OpLocation, SerializationCompatibility,
    SoftwareVersion, TosaBasicBlock, TosaGraph, TosaOperator, TosaRegion, TosaShape, TosaTensor,
};
use super::wire::{Bytes, Choice};
use super::{attributes, variables};
use crate::error::{Error, Quoted, Result};
use crate::format::packing::pack;
use crate::graph::{Block, Graph, GraphNode, Value, ValueId};
use crate::ops::Version;
use crate::ops::spec::{Access, Elementwise, Kind};
use crate::tensor::{BLOCK_SIZE, DType, Shape, Tensor};

pub(super) fn encode(graph: &Graph) -> Result<TosaGraph> {
    let Version { major, minor, patch, draft } = graph.version();
    let [major, minor, patch] = [major, minor, patch].map(|number| i32::try_from(number).ok());
    let keeps_declarations = !variables::declarations_are_implied(graph);
    // Each block gets a region of its own name, which every reader then finds.
    let region = |(position, block): (usize, &Block)| {
        let name = if position == 0 { "main" } else { &block.name };
        let blocks = vec![TosaBasicBlock {
            name: Some(name.into()),
            ..encode_block(block, keeps_declarations)?
        }];
        Ok(TosaRegion { name: Some(block.name.clone()), blocks: Some(blocks) })
    };
    Ok(TosaGraph {
        version: Some(schema::Version { major, minor, patch, draft: Some(draft) }),
        regions: Some(graph.blocks().iter().enumerate().map(region).collect::<Result<_>>()?),
        compatibility: compatibility(graph),
        software_version: None,
    })
}

/// What a reader must know, if anything. An older one would pass over the fields that it lacks,
/// and silently run another graph.
fn compatibility(graph: &Graph) -> Option<SerializationCompatibility> {
    let blocks = || graph.blocks().iter();
    let has_scales = blocks().flat_map(|b| &b.values).any(|v| v.dtype.block_values().is_some());
    let casts_unsigned = blocks().flat_map(|b| &b.nodes).any(|n| {
        n.op.kind() == Kind::Elementwise(Elementwise::Cast) && n.attributes.input_unsigned
    });
    // Each with the month of the first tosa-tools of 2026 that reads it.
    let features = [(has_scales, "MXFP", 8), (casts_unsigned, "CAST_INPUT_UNSIGNED", 11)];
    let used = features.iter().filter(|(is_used, ..)| *is_used);
    let bit = |name| 1 << Choice::<CompatibilityFeature>::from_name(name).code;
    Some(SerializationCompatibility {
        min_reader_version: Some(SoftwareVersion {
            major: Some(2026),
            minor: Some(used.clone().map(|&(.., month)| month).max()?),
            micro: Some(0),
            modifier: Some(String::new()),
        }),
        features: Some(used.map(|(_, name, _)| bit(name)).sum()),
    })
}

fn encode_block(block: &Block, keeps_declarations: bool) -> Result<TosaBasicBlock> {
    let (mut tensors, mut shapes) = (Vec::new(), Vec::new());
    for (value, producer) in block.values.iter().zip(block.producers()) {
        // Validation keeps the results of shape operators, which a file leaves to its reader.
        let is_computed = producer.is_some_and(|node| !block.nodes[node].is_constant());
        let data = value.data.as_ref().filter(|_| !is_computed || value.variable.is_some());
        match (value.dtype, value.shape.as_static(), &value.variable) {
            (DType::Shape, Some(&[rank]), None) => shapes.push(TosaShape {
                name: Some(value.name.clone()),
                rank: Some(dimension(value, rank)?.cast_unsigned()),
                data: Some(bytes(data)),
            }),
            _ => tensors.push(encode_tensor(value, data)?),
        }
    }
    let nodes = block
        .nodes
        .iter()
        .filter(|node| keeps_declarations || node.op.kind() != Kind::Variable(Access::Declare));
    let operators = nodes.map(|node| encode_node(node, block));
    Ok(TosaBasicBlock {
        name: None,
        operators: Some(operators.collect::<Result<_>>()?),
        tensors: Some(tensors),
        inputs: Some(names(block, &block.inputs)),
        outputs: Some(names(block, &block.outputs)),
        shapes: Some(shapes),
    })
}

fn names(block: &Block, ids: &[ValueId]) -> Vec<String> {
    ids.iter().map(|&id| block[id].name.clone()).collect()
}

fn bytes(data: Option<&Tensor>) -> Bytes {
    Bytes(data.map(pack).unwrap_or_default())
}

fn dimension(value: &Value, size: usize) -> Result<i32> {
    i32::try_from(size).map_err(|_| {
        let name = Quoted(&value.name);
        Error::Limit(format!("tensor {name} has a size of {size}, which no graph file can hold"))
    })
}

fn encode_tensor(value: &Value, data: Option<&Tensor>) -> Result<TosaTensor> {
    let dims = match &value.shape {
        Shape::Static(dims) => dims.iter().copied().map(Some).collect(),
        Shape::Dynamic(dims) => dims.clone(),
        Shape::Unranked => Vec::new(),
    };
    let dims = dims.into_iter().map(|dim| dim.map_or(Ok(-1), |size| dimension(value, size)));
    let mut tensor = TosaTensor {
        name: Some(value.name.clone()),
        shape: Some(dims.collect::<Result<_>>()?),
        dtype: Some(Choice::of_dtype(value.dtype.block_values().unwrap_or(value.dtype))?),
        variable: value.variable.as_ref().map(|_| true),
        variable_name: value.variable.clone(),
        is_unranked: (value.shape == Shape::Unranked).then_some(true),
        ..TosaTensor::default()
    };
    if value.dtype.block_values().is_none() {
        tensor.data = Some(bytes(data));
        return Ok(tensor);
    }
    let (values, scales) = data.and_then(Tensor::values_and_scales).unzip();
    Ok(TosaTensor {
        data: Some(bytes(values.as_ref())),
        scale_data: Some(bytes(scales.as_ref())),
        scale_type: Some(Choice::of_dtype(value.dtype.scales())?),
        block_shape: Some(Choice::from_code(BLOCK_SIZE as u32)),
        ..tensor
    })
}

fn encode_node(node: &GraphNode, block: &Block) -> Result<TosaOperator> {
    let (op, table) = variables::encoded_ops(node, block);
    let [op, table] = [op, table].map(|op| Choice::<schema::Op>::from_name(op.name()));
    let attribute_type = Choice::<AttributeType>::from_code(table.code);
    let input = node.inputs.first().map(|&id| block[id].dtype);
    let attribute = attributes::encode(&node.attributes, attribute_type.slots(), input)?;
    Ok(TosaOperator {
        op: Some(op),
        attribute_type: Some(attribute_type),
        attribute: Some(Box::new(attribute)),
        inputs: Some(names(block, &node.inputs)),
        outputs: Some(names(block, &node.outputs)),
        location: node.location.clone().map(|text| OpLocation { text: Some(text) }),
    })
}
