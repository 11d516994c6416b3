//! What a test is about, for filters and for the reports' tables.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::format::Descriptor;
use crate::graph::Graph;
use crate::ops::{Feature, Features, Op};
use crate::tensor::DType;

/// What stands for the operator in a test that has several.
const SEVERAL: &str = "GRAPH";

/// What the descriptor says a test is about, or else what its graph shows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct TestInfo {
    /// The operator under test; empty if that cannot be told.
    pub operator: String,
    /// The type of its data; empty if that cannot be told.
    pub dtype: String,
    /// The profiles that the test applies to.
    pub profiles: Vec<String>,
    /// The extensions that it needs, all of them.
    pub extensions: Vec<String>,
}

impl TestInfo {
    pub fn described(descriptor: &Descriptor) -> Self {
        let features = |key| {
            let names = descriptor
                .get("test_requirements", key)
                .and_then(Value::as_array)
                .into_iter()
                .flatten();
            let name = |name: &str| {
                Feature::from_name(name).map_or(name, |feature| feature.name()).to_owned()
            };
            names.filter_map(Value::as_str).map(name).collect()
        };
        let operator = descriptor
            .get("test_details", "operator")
            .and_then(Value::as_str)
            .and_then(Op::from_name);
        let dtype = descriptor
            .get("test_details", "output_types")
            .and_then(|types| DType::from_name(types[0].as_str()?));
        Self {
            operator: operator.map_or("", Op::name).to_owned(),
            dtype: dtype.map_or("", DType::name).to_owned(),
            profiles: features("profiles_supported"),
            extensions: features("extensions_required"),
        }
    }

    pub fn is_complete(&self) -> bool {
        !self.operator.is_empty() && !self.profiles.is_empty()
    }

    /// Adds what the graph shows, if it could be read.
    pub fn complete(&mut self, graph: Option<&Graph>) {
        let Some(graph) = graph else { return };
        let main = graph.main();
        if self.operator.is_empty() {
            let mut ops = main.computed_nodes().map(|(_, node)| node.op);
            self.operator = match (ops.next(), ops.next()) {
                (Some(_), Some(_)) => SEVERAL.to_owned(),
                (only, _) => only.map_or("CONST", Op::name).to_owned(),
            };
        }
        // Take the type of the first operand, skipping a condition such as SELECT's.
        let node = main.nodes.iter().rfind(|node| node.op.name() == self.operator);
        let data = node.and_then(|node| {
            node.inputs.iter().skip(node.op.kind().first_data()).chain(&node.outputs).next()
        });
        if let Some(&id) = data.or(main.inputs.first()) {
            main[id].dtype.name().clone_into(&mut self.dtype);
        }
        if self.profiles.is_empty() {
            let needs = graph.requirements();
            let names = |features: Features| {
                features.iter().map(|feature| feature.name().to_owned()).collect()
            };
            let either = Features::from_iter([Feature::ProInt, Feature::ProFp]);
            self.profiles = names(if needs.profiles.is_empty() { either } else { needs.profiles });
            self.extensions = names(needs.extensions);
        }
    }
}
