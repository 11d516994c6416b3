//! What a program that embeds the library needs in order to behave as the commands do.

use std::path::{self, PathBuf};

use crate::error::{Error, Result};
use crate::format::npy::remedy;
use crate::graph::Graph;
use crate::suite::TestCase;
use crate::tensor::{DType, Shape, memory};

/// The result of `work`, or [`Error::Limit`] if there was no memory for a tensor that it made.
pub fn catch_out_of_memory<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    memory::catch(work)
}

/// Checks that the process can have `bytes` more.
pub fn require_memory(bytes: usize) -> Result<()> {
    memory::require(bytes)
}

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

/// What ends the message on an array whose type, a `.npy` code such as `f8`, is not the one needed.
pub fn type_remedy(code: &str, needed: DType) -> String {
    remedy::for_type(code, needed)
}

/// What ends the message on an array whose shape is not the one needed.
pub fn shape_remedy(given: &[usize], needed: &Shape) -> String {
    remedy::for_shape(given, needed)
}
