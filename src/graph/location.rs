//! Where a node comes from in the source model, and finding tensors by that.
//!
//! A location is any text. ExecuTorch writes about 3 KB of JSON, of which we show a few words.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value as Json;
use wildmatch::WildMatch;

use super::{Graph, GraphNode};
use crate::error::{Error, Quoted, Result};

/// What a node's location says.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Origin {
    /// The path of a PyTorch module, such as `layer1.0.conv1`. For other locations, their text.
    pub layer: String,
    /// The source model's operation. The nodes that were lowered from one have the same.
    pub operation: String,
    /// Such as `resnet.py:163`.
    line: Option<String>,
}

impl Origin {
    fn of_executorch(location: &str) -> Option<Self> {
        let json: Json = serde_json::from_str(location).ok()?;
        let torch = json.get("torch_info")?;
        let first_node = torch["node_trace"].as_array().and_then(|trace| trace.last());
        let operation = first_node.map_or(&json["aten_info"]["node_name"], |node| &node["name"]);
        let operation = operation.as_str().unwrap_or_default();
        let modules = torch["nn_module_stack"].as_object().into_iter().flatten();
        let paths = modules.filter_map(|(_, module)| module[0].as_str());
        let module = paths.max_by_key(|path| path.len()).filter(|path| !path.is_empty());
        let frames = torch["stack_trace"].as_array().into_iter().flatten();
        Some(Self {
            layer: module.unwrap_or(operation).to_owned(),
            operation: operation.to_owned(),
            line: frames.rev().find_map(|frame| users_line(frame.as_str()?)),
        })
    }
}

/// `resnet.py:163` for a line of a Python traceback, unless that is in PyTorch or ExecuTorch.
fn users_line(frame: &str) -> Option<String> {
    let (path, rest) = frame.trim_start().strip_prefix("File \"")?.split_once("\", line ")?;
    let path = path.replace('\\', "/");
    let is_framework = path.contains("/torch/") || path.contains("/backends/arm/_passes/");
    let (file, line) = (path.rsplit('/').next()?, rest.split(',').next()?);
    (!is_framework).then(|| format!("{file}:{line}"))
}

impl GraphNode {
    pub(crate) fn origin(&self) -> Option<Origin> {
        let text = self.location.as_ref()?;
        let plain = || Origin { layer: text.clone(), operation: text.clone(), line: None };
        Some(Origin::of_executorch(text).unwrap_or_else(plain))
    }

    /// The location as messages show it, such as `layer1.0.conv1 (resnet.py:163)`.
    pub(crate) fn short_location(&self) -> Option<String> {
        self.origin().map(|Origin { layer, line, .. }| match line {
            Some(line) => format!("{layer} ({line})"),
            None => layer,
        })
    }
}

impl Graph {
    /// The tensors that `patterns` choose. Each is the name of a tensor or of a layer of the source
    /// model, or has `*` or `?` to match several. A layer stands for the tensors that leave it.
    pub(crate) fn tensors_matching(&self, patterns: &[String]) -> Result<Vec<String>> {
        let (main, mut found) = (self.main(), Vec::new());
        let names: HashSet<&str> = main.values.iter().map(|value| &*value.name).collect();
        let mut layers = None;
        for pattern in patterns {
            if names.contains(&**pattern) {
                found.push(pattern.clone());
                continue;
            }
            let layers: &Vec<Option<String>> = layers.get_or_insert_with(|| {
                main.nodes.iter().map(|node| Some(node.origin()?.layer)).collect()
            });
            let glob = WildMatch::new(pattern);
            // A module's path also names each module around it.
            let paths = layers.iter().flatten().flat_map(|layer| {
                layer.match_indices('.').map(|(end, _)| &layer[..end]).chain([&**layer])
            });
            let paths: BTreeSet<&str> = paths.filter(|path| glob.matches(path)).collect();
            let leaving: HashSet<&str> =
                paths.into_iter().flat_map(|path| self.tensors_leaving(path, layers)).collect();
            let count = found.len();
            let tensors = self.tensor_names().into_iter();
            found.extend(tensors.filter(|name| glob.matches(name) || leaving.contains(&**name)));
            if found.len() == count {
                return Err(Error::Input(format!(
                    "the graph computes no tensor {}",
                    Quoted(pattern)
                )));
            }
        }
        Ok(found)
    }

    /// What the nodes of a layer give to other nodes, or as outputs. `layers` has each node's.
    fn tensors_leaving(&self, path: &str, layers: &[Option<String>]) -> Vec<&str> {
        let main = self.main();
        let is_inside = |(_, layer): &(&GraphNode, &Option<String>)| {
            let rest = layer.as_ref().and_then(|layer| layer.strip_prefix(path));
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let (inside, outside): (Vec<_>, Vec<_>) =
            main.nodes.iter().zip(layers).partition(is_inside);
        let read: HashSet<_> =
            outside.iter().flat_map(|(node, _)| &node.inputs).chain(&main.outputs).collect();
        let written = inside.iter().flat_map(|(node, _)| &node.outputs);
        written.filter(|id| read.contains(id)).map(|&id| &*main[id].name).collect()
    }
}
