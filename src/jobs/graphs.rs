//! One graph: opening it, and giving it tensors.

use std::path::Path;

use crate::error::{Quoted, Result};
use crate::exec::Options;
use crate::format::GraphFile;
use crate::generate::random_input;
use crate::graph::{Graph, Value};
use crate::suite::TestCase;
use crate::tensor::{Buffer, DType, Tensor, memory};

/// The test or bare graph at `path`, with the constants and outputs that its descriptor names.
pub fn open(path: &Path, function: Option<&str>, options: &Options) -> Result<(TestCase, Graph)> {
    let mut case = TestCase::open(path)?;
    function.iter().for_each(|&name| case.set_function(name));
    let mut graph = case.graph(options)?;
    let listed = &case.descriptor.ofm_name;
    if !listed.is_empty() {
        graph = graph.with_listed_outputs(listed, options.level)?;
    }
    Ok((case, graph))
}

/// [`Graph::from_bytes`], with a choice of function for MLIR.
pub fn graph_from_bytes(bytes: Vec<u8>, function: Option<&str>) -> Result<Graph> {
    GraphFile::of_bytes(bytes).graph(function)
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

/// The tensors that the main block is given or computes, in the order in which they appear.
pub fn tensor_names(graph: &Graph) -> Vec<String> {
    let main = graph.main();
    let computed = main.computed_nodes().flat_map(|(_, node)| &node.outputs);
    let values = main.inputs.iter().chain(computed).map(|&id| &main[id]);
    let tensors = values.filter(|value| value.dtype != DType::Shape && value.variable.is_none());
    tensors.map(|value| value.name.clone()).collect()
}
