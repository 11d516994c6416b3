//! `run --dump`: every tensor as a file, with an index.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::tensor_json;
use crate::format::output::{FileNames, Transaction};
use crate::format::{TensorFormat, write_json};
use crate::graph::{Graph, GraphNode};
use crate::tensor::Tensor;

const FORMAT_VERSION: u32 = 1;

pub(super) fn stage(
    transaction: &mut Transaction,
    graph: &Graph,
    names: &[String],
    tensors: &[Tensor],
    folder: &Path,
    format: TensorFormat,
) -> Result<()> {
    let (main, producers) = (graph.main(), graph.main().producers());
    let ids = &main.outputs[main.outputs.len() - names.len()..];
    let (mut files, mut index) = (FileNames::default(), Vec::new());
    for (position, ((name, tensor), id)) in names.iter().zip(tensors).zip(ids).enumerate() {
        let file = format.file_name(&files.for_tensor(&format!("{position:04}_{name}")));
        transaction.stage_tensor(&folder.join(&file), tensor, format)?;
        let node = producers[id.index()].map(|node| &main.nodes[node]);
        let mut entry = tensor_json(name, Some(Path::new(&file)), tensor);
        entry["op"] = json!(node.map(|node| node.op.name()));
        entry["location"] = json!(node.and_then(GraphNode::short_location));
        index.push(entry);
    }
    let index = json!({ "format_version": FORMAT_VERSION, "tensors": index });
    Ok(transaction.stage(&folder.join("index.json"), |writer| write_json(writer, &index))?)
}
