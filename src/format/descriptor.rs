//! `desc.json`: what a test consists of, in the layout of Arm's tools.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::warning::warn;
use super::{read_text, spelling};
use crate::error::{Error, FaultKind, Printable, Result};
use crate::graph::Graph;

/// The name of the descriptor in a test's folder.
pub(crate) const DESCRIPTOR: &str = "desc.json";

/// The keys that we read.
const KEYS: &[&str] = &[
    "tosa_file",
    "mlir_function",
    "pte_partition",
    "ifm_name",
    "ifm_file",
    "ofm_name",
    "ofm_file",
    "variable_name",
    "variable_file",
    "expected_failure",
    "expected_return_code",
    "meta",
    "test_requirements",
];

/// A test's descriptor. Paths are relative to its folder, and keys that we do not know are kept.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Descriptor {
    pub tosa_file: String,
    /// The function to run, if the graph's file is MLIR text that has several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mlir_function: Option<String>,
    /// The partition to run, if the graph's file is an ExecuTorch program that has several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pte_partition: Option<usize>,
    #[serde(default)]
    pub ifm_name: Vec<String>,
    #[serde(default)]
    pub ifm_file: Vec<String>,
    #[serde(default)]
    pub ofm_name: Vec<String>,
    #[serde(default)]
    pub ofm_file: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub variable_name: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub variable_file: Vec<String>,
    /// The graph is illegal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected_failure: Option<bool>,
    /// The exit code of Arm's model: 1 expects "unpredictable", and 2 an illegal graph.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected_return_code: Option<u8>,
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

impl Descriptor {
    /// The version of Arm's schema that we write.
    pub const VERSION: &str = "1.2";

    /// A descriptor that has only its version.
    pub fn versioned() -> Self {
        Self {
            other: Map::from_iter([("version".into(), Self::VERSION.into())]),
            ..Self::default()
        }
    }

    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&read_text(path)?, path).map_err(|why| {
            Error::Format(format!("not a test descriptor: {}", Printable(&why))).in_file(path)
        })
    }

    fn parse(text: &str, path: &Path) -> Result<Self, String> {
        let json: Value = serde_json::from_str(text)
            .map_err(|error| format!("{error}: strict JSON is needed, without comments or NaN"))?;
        for (object, keys) in [
            (&json, KEYS),
            (&json["meta"], &["data_gen", "compliance"]),
            (&json["test_requirements"], &["bounds_file_required"]),
        ] {
            if let Err(slip) = spelling::check_object(object, keys) {
                warn(format!("{}: {slip}", Printable(&path.to_string_lossy())));
            }
        }
        // From the text again, so that a repeated key is noticed and a message has its line.
        let mut descriptor: Self = serde_json::from_str(text).map_err(|error| error.to_string())?;
        descriptor.check_lists().map_err(|error| error.to_string())?;
        // Paths that were written on Windows.
        let Self { tosa_file, ifm_file, ofm_file, variable_file, .. } = &mut descriptor;
        for file in [ifm_file, ofm_file, variable_file].into_iter().flatten().chain([tosa_file]) {
            *file = file.replace('\\', "/");
        }
        Ok(descriptor)
    }

    /// Checks that each name has one file.
    pub fn check_lists(&self) -> Result<()> {
        for (key, names, files) in [
            ("ifm", &self.ifm_name, &self.ifm_file),
            ("ofm", &self.ofm_name, &self.ofm_file),
            ("variable", &self.variable_name, &self.variable_file),
        ] {
            let (names, files) = (names.len(), files.len());
            if names != files {
                return Err(Error::Input(format!(
                    "{key}_name has {names} entries, but {key}_file has {files}"
                )));
            }
        }
        Ok(())
    }

    /// The verdict that a negative test expects.
    pub fn expected_fault(&self) -> Option<FaultKind> {
        match (self.expected_return_code, self.expected_failure) {
            (Some(1), _) => Some(FaultKind::Unpredictable),
            (Some(2), _) | (_, Some(true)) => Some(FaultKind::Illegal),
            _ => None,
        }
    }

    pub fn get(&self, section: &str, key: &str) -> Option<&Value> {
        self.other.get(section)?.get(key)
    }

    /// States the type and the shape of each output, under the keys that Arm's suites have for them.
    /// For a block-scaled output, they are those of its values.
    pub fn describe_outputs(&mut self, graph: &Graph) {
        let types = graph.outputs().map(|value| value.dtype.block_values().unwrap_or(value.dtype));
        let details = self.other.entry("test_details").or_insert(Value::Null);
        if !details.is_object() {
            *details = Value::Null;
        }
        details["output_types"] = types.map(|dtype| dtype.name().to_ascii_uppercase()).collect();
        details["output_shapes"] = graph.outputs().map(|v| json!(v.shape.as_static())).collect();
    }

    /// How to make the inputs that have no file.
    pub fn data_gen(&self) -> Option<&Value> {
        self.get("meta", "data_gen")
    }

    /// The accuracy rule of each output.
    pub fn compliance(&self) -> Option<&Value> {
        self.get("meta", "compliance")
    }

    /// Whether precise mode must write a `bounds_` file beside each output. Descriptors that do
    /// not say have rules that tell.
    pub fn needs_bounds(&self) -> bool {
        let said = self.get("test_requirements", "bounds_file_required").and_then(Value::as_bool);
        said.unwrap_or_else(|| {
            let rules = self.compliance().and_then(|rules| rules.get("tensors")?.as_object());
            let mut modes =
                rules.into_iter().flatten().filter_map(|(_, rule)| rule.get("mode")?.as_str());
            modes.any(|mode| {
                ["DOT_PRODUCT", "ABS_ERROR", "FP_SPECIAL", "RESCALE_INEXACT", "PRECOMPUTED"]
                    .contains(&mode)
            })
        })
    }
}
