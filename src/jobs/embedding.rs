//! What a program that embeds the library needs in order to behave as the commands do.

use std::path::{self, Path, PathBuf};

use crate::error::{Error, Result};
pub use crate::format::npy::remedy::{for_shape as shape_remedy, for_type as type_remedy};
pub use crate::format::warning::handle_warnings;
use crate::graph::Graph;
use crate::ops::{CustomNode, CustomResult};
use crate::suite::TestCase;
use crate::tensor::Tensor;
pub use crate::tensor::memory::{catch as catch_out_of_memory, require as require_memory};

/// The warning for unsigned data that is given for an input, if the graph takes it as signed.
pub fn unsigned_input_warning(graph: &Graph, input: &str) -> Option<String> {
    graph.unsigned_input_warning(input)
}

/// A test's folder, and the text of its descriptor: what another process needs to stand in for it.
pub fn save_case(case: &TestCase) -> Result<(PathBuf, String)> {
    let folder = path::absolute(case.folder.join(".")).map_err(Error::io(&case.folder))?;
    Ok((folder, serde_json::to_string(&case.descriptor).expect("a descriptor is JSON")))
}

/// The test that [`save_case`] gave. No file is read until its inputs are asked for.
pub fn restore_case(folder: PathBuf, descriptor: &str) -> Result<TestCase> {
    let descriptor = serde_json::from_str(descriptor);
    Ok(TestCase::new(folder, descriptor.map_err(|why| Error::Format(why.to_string()))?))
}

/// The path that a C program means by these bytes. On Windows they must be UTF-8.
pub fn path_of_bytes(bytes: &[u8]) -> Option<&Path> {
    crate::platform::path_of_bytes(bytes)
}

/// For a custom operator that knows only the types that the graph declares. Where the verifier
/// computes in fp64, the inputs are rounded for `eval`, and its outputs are widened.
pub fn eval_in_declared_types(
    node: &CustomNode,
    inputs: &[&Tensor],
    eval: impl FnOnce(&[Tensor]) -> CustomResult<Vec<Tensor>>,
) -> CustomResult<Vec<Tensor>> {
    let declared = inputs.iter().zip(node.inputs()).map(|(&input, &(dtype, _))| {
        if input.dtype() == dtype { Ok(input.clone()) } else { input.restored(dtype) }
    });
    let outputs = eval(&declared.collect::<Result<Vec<_>>>()?)?.into_iter().enumerate();
    let widened = |(i, output): (usize, Tensor)| {
        if output.dtype() == node.output_type(i) { output } else { output.to_precise() }
    };
    Ok(outputs.map(widened).collect())
}
