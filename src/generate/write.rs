//! A test's folder, in the layout of Arm's suites.

use std::fs;
use std::io::Write;
use std::path::Path;

use serde_json::{Map, Value, json};

use super::TestGraph;
use super::case::{Case, CaseKind, Test};
use super::purpose::Purpose;
use crate::error::{Error, FaultKind, Result};
use crate::exec::Options;
use crate::format::mlir::MlirSyntax;
use crate::format::output::{Staging, Transaction};
use crate::format::{DESCRIPTOR, Descriptor, write_json};
use crate::graph::{self, Graph};
use crate::ops::{Feature, Features};
use crate::tensor::{Tensor, element_count};
use crate::verify::compliance_of;

/// The name of a test's graph file: MLIR in this syntax, or else binary.
fn graph_file(mlir: Option<MlirSyntax>) -> &'static str {
    if mlir.is_some() { "test.mlir" } else { "test.tosa" }
}

/// The bytes of the test's graph. `None` for a test that breaks a rule, if its inputs cannot be
/// stored or the graph would not break the same rule when read back.
pub(super) fn serialize(
    test: &Test,
    mlir: Option<MlirSyntax>,
    options: &Options,
) -> Result<Option<Vec<u8>>> {
    let TestGraph { graph, inputs } = &test.test_graph;
    let written = match mlir {
        Some(syntax) => graph.to_mlir(syntax).map(String::into_bytes),
        None => graph.to_bytes(),
    };
    if test.outputs.is_some() {
        return written.map(Some);
    }
    let has_data =
        graph.inputs().zip(inputs).all(|(value, x)| is_stored(value, x) || is_huge(value));
    let strict = Options { strict: true, ..options.clone() };
    let rule = |graph| {
        let error = TestGraph { graph, inputs: inputs.clone() }.run(&strict).err()?;
        Some(error.fault()?.rule.clone())
    };
    let breaks_the_same = |bytes: &Vec<u8>| {
        Graph::from_bytes(bytes.clone()).ok().and_then(rule) == rule(graph.clone())
    };
    let bytes = written.ok().filter(|bytes| has_data && breaks_the_same(bytes));
    options.check_interrupt().map(|()| bytes)
}

fn is_stored(value: &graph::Value, data: &Tensor) -> bool {
    value.shape.admits(data.shape())
}

/// Whether an input is so large that it only occurs in a test of the level's size limit.
fn is_huge(value: &graph::Value) -> bool {
    value.shape.as_static().is_some_and(|shape| element_count(shape) >= 1 << 20)
        && value.dtype.block_values().is_none()
}

/// The `meta.data_gen` of the inputs that are too large to store: each repeats a small whole number.
fn data_gen(op: &str, TestGraph { graph, inputs }: &TestGraph) -> Option<Value> {
    let huge =
        graph.inputs().zip(inputs).enumerate().filter(|(_, (value, x))| !is_stored(value, x));
    let entry = |(position, (value, x)): (usize, (&graph::Value, &Tensor))| {
        let entry = json!({
            "generator": "FIXED_DATA",
            "data_type": value.dtype.name().to_ascii_uppercase(),
            "shape": value.shape.as_static(),
            "input_type": "VARIABLE",
            "input_pos": position,
            "op": op,
            "fixed_data_info": { "data": [x.at::<f64>(0) as i64] },
        });
        (value.name.clone(), entry)
    };
    let tensors: Map<_, _> = huge.map(entry).collect();
    (!tensors.is_empty()).then(|| json!({ "version": Descriptor::VERSION, "tensors": tensors }))
}

/// Writes the test beside `folder` and then renames it, so that it is there whole or not at all.
pub(super) fn write(
    case: &Case,
    test: &Test,
    (graph, mlir): (&[u8], Option<MlirSyntax>),
    folder: &Path,
    with_expected: bool,
) -> Result<()> {
    let parent = folder.parent().unwrap_or(folder);
    fs::create_dir_all(parent).map_err(Error::io(parent))?;
    let staging = Staging::new(parent)?;
    let partial = staging.path().join("test");
    fs::create_dir(&partial).map_err(Error::io(folder))?;

    let mut files = Transaction::direct();
    let mut descriptor = Descriptor { tosa_file: graph_file(mlir).into(), ..describe(case, test)? };
    files.stage(&partial.join(&descriptor.tosa_file), |file| file.write_all(graph))?;
    let inputs = test.test_graph.graph.inputs().zip(&test.test_graph.inputs);
    for (file, (value, input)) in descriptor.ifm_file.iter().zip(inputs) {
        if is_stored(value, input) {
            files.stage_npy(&partial.join(file), input)?;
        }
    }
    if let Some(outputs) = test.outputs.as_ref().filter(|_| with_expected) {
        let names: Vec<_> =
            descriptor.ofm_file.iter().map(|file| format!("expected-{file}")).collect();
        for (file, output) in names.iter().zip(outputs) {
            files.stage_npy(&partial.join(file), output)?;
        }
        descriptor.other.insert("expected_result_file".into(), json!(names));
    }
    files.stage(&partial.join(DESCRIPTOR), |file| write_json(file, &descriptor))?;

    // An earlier test is moved away whole, and removed with the staging folder.
    if folder.symlink_metadata().is_ok() {
        fs::rename(folder, staging.path().join("replaced")).map_err(Error::io(folder))?;
    }
    fs::rename(&partial, folder).map_err(Error::io(folder))
}

fn describe(case: &Case, test: &Test) -> Result<Descriptor> {
    let graph = &test.test_graph.graph;
    let (ifm_name, ifm_file) = graph.inputs().map(name_and_file).unzip();
    let (ofm_name, ofm_file) = graph.outputs().map(name_and_file).unzip();
    let fault = case.expected_fault();
    let mut descriptor = Descriptor {
        ifm_name,
        ifm_file,
        ofm_name,
        ofm_file,
        expected_failure: Some(fault.is_some()),
        expected_return_code: (fault == Some(FaultKind::Unpredictable)).then_some(1),
        ..Descriptor::versioned()
    };
    let mut insert = |key: &str, value| descriptor.other.insert(key.to_owned(), value);
    if let CaseKind::Broken(rule, requests) = &case.kind {
        insert("expected_failure_desc", json!(requests[0].op.rule_name(rule.name)));
        if let Some(data_gen) = data_gen(requests[0].op.name(), &test.test_graph) {
            insert("meta", json!({ "data_gen": data_gen }));
        }
    }
    if let CaseKind::Valid(_) = &case.kind {
        insert("meta", json!({ "compliance": test.test_graph.compliance(case.data_set())? }));
    }
    if let Some(op) = case.op() {
        insert("test_details", json!({ "operator": op.name() }));
        match test.outputs.is_some() {
            true => descriptor
                .describe_outputs(&*test.test_graph.graph_with_sizes(&Options::default())?),
            false => descriptor.describe_outputs(graph),
        }
    }
    let names = |features: Features| -> Vec<String> {
        features
            .iter()
            .map(|feature: Feature| format!("tosa-{}", feature.name().to_ascii_lowercase()))
            .collect()
    };
    let mut requirements = json!({
        "profiles_supported": names(test.profiles()),
        "bounds_file_required": descriptor.needs_bounds(),
    });
    if !test.requirements.extensions.is_empty() {
        requirements["extensions_required"] = json!(names(test.requirements.extensions));
    }
    descriptor.other.insert("test_requirements".into(), requirements);
    Ok(descriptor)
}

impl Case {
    /// The number of the specification's dot-product data set that it has, if it has one.
    pub(super) fn data_set(&self) -> Option<usize> {
        let CaseKind::Valid(request) = &self.kind else { return None };
        (request.purpose == Purpose::Set).then_some(request.variant)
    }
}

impl TestGraph {
    /// The descriptor's `meta.compliance`.
    pub(super) fn compliance(&self, data_set: Option<usize>) -> Result<serde_json::Value> {
        let tensors = compliance_of(&self.graph, &self.inputs, data_set)?;
        Ok(json!({ "version": Descriptor::VERSION, "tensors": tensors }))
    }
}

fn name_and_file(value: &graph::Value) -> (String, String) {
    (value.name.clone(), format!("{}.npy", value.name))
}
