//! What a program that embeds the library needs in order to behave as the commands do.

use std::path::{self, PathBuf};

use crate::error::{Error, Result};
pub use crate::format::npy::remedy::{for_shape as shape_remedy, for_type as type_remedy};
use crate::graph::Graph;
use crate::suite::TestCase;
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
