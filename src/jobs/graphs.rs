//! One graph: opening it, and giving it tensors.

use std::path::Path;

use crate::error::{Quoted, Result};
use crate::exec::Options;
use crate::format::GraphFile;
use crate::format::nodes::NodeDescription;
use crate::generate::random_input;
use crate::graph::{Graph, Value};
use crate::suite::TestCase;
use crate::tensor::{Buffer, DType, Quantization, Tensor, memory};

/// Which of a file's graphs is meant: the name of an MLIR function, or the number of a partition.
pub type Part<'a> = (Option<&'a str>, Option<usize>);

/// The test or bare graph at `path`, with the constants and outputs that its descriptor names.
pub fn open(
    path: &Path,
    (function, partition): Part,
    options: &Options,
) -> Result<(TestCase, Graph)> {
    let mut case = TestCase::open(path)?;
    function.iter().for_each(|&name| case.set_function(name));
    partition.inspect(|&number| case.set_partition(number));
    let mut graph = case.graph(options)?;
    let listed = &case.descriptor.ofm_name;
    if !listed.is_empty() {
        graph = graph.with_listed_outputs(listed, options.level)?;
    }
    Ok((case, graph))
}

/// [`Graph::from_bytes`], with a choice among its graphs.
pub fn graph_from_bytes(bytes: Vec<u8>, (function, partition): Part) -> Result<Graph> {
    GraphFile::of_bytes(bytes).with_partition(partition).graph(function)
}

/// The accuracy rules in a test's descriptor.
pub fn compliance(case: &TestCase) -> Option<&serde_json::Value> {
    case.descriptor.compliance()
}

/// The inputs that `--random-inputs` makes.
pub fn random_inputs(graph: &Graph, seed: u64, options: &Options) -> Result<Vec<Tensor>> {
    let make = |value: &Value| {
        let made = random_input(graph, value, seed, options.limits.memory);
        made.map_err(|error| error.about(format_args!("input {}", Quoted(&value.name))))
    };
    memory::catch(|| graph.inputs().map(make).collect())
}

/// [`Tensor::new`], for elements of any width in the host's byte order.
pub fn tensor_from_bytes(dtype: DType, shape: &[usize], bytes: Vec<u8>) -> Result<Tensor> {
    Tensor::from_buffer(dtype, shape, Buffer::from_vec(bytes))
}

/// The shape of the scales of a block-scaled tensor.
pub fn scale_shape(shape: &[usize]) -> Result<Vec<usize>> {
    crate::tensor::scale_shape(shape)
}

/// The tensors that `patterns` choose as `--tensor` does or, with none, all that `--dump` writes.
pub fn tensor_names(graph: &Graph, patterns: Option<&[String]>) -> Result<Vec<String>> {
    patterns.map_or_else(|| Ok(graph.tensor_names()), |patterns| graph.tensors_matching(patterns))
}

/// The JSON of `inspect --nodes`.
pub fn nodes_json(graph: &Graph) -> String {
    serde_json::json!(NodeDescription::of_all(graph)).to_string()
}

/// The tensors of the main block whose scales are known, by name.
pub fn quantizations(graph: &Graph) -> Vec<(String, Quantization)> {
    let values = graph.main().values.iter();
    values.filter_map(|value| Some((value.name.clone(), value.quantization?))).collect()
}

/// Says what the integers of a tensor of the main block stand for.
pub fn set_quantization(graph: &mut Graph, name: &str, quantization: Quantization) {
    graph.main().find(name).inspect(|&id| graph.set_quantization(id, quantization));
}

/// The graph without its nodes' places in the source model.
pub fn without_locations(graph: Graph) -> Graph {
    graph.without_locations()
}

/// Every file that a test reads.
pub fn source_files(case: &TestCase) -> Vec<std::path::PathBuf> {
    case.source_files().collect()
}
