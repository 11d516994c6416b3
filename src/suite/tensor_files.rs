//! Reading the file of one of a graph's tensors.

use std::path::Path;

use crate::error::Result;
use crate::exec::Options;
use crate::format::npy::{Archive, NpyFile};
use crate::format::raw::{is_bin, read_bin};
use crate::format::warning::warn;
use crate::graph::{Graph, Value};
use crate::ops::Mode;
use crate::tensor::Tensor;

/// An input from a `.npy`, `.npz` or `.bin` file. `is_shared` tells whether another input is to
/// come from the same file, so that an array without a name cannot be meant for this one.
pub(super) fn read_input(
    path: &Path,
    is_shared: impl FnOnce() -> bool,
    graph: &Graph,
    value: &Value,
    options: &Options,
) -> Result<Tensor> {
    if is_bin(path) {
        return read_bin(path, value.dtype, &value.shape, options.limits.memory);
    }
    if !Archive::is_at(path) {
        return read_array(NpyFile::open(path)?, graph, value, options.mode);
    }
    let mut archive = Archive::open(path)?;
    let array = (archive.array_for(graph, &value.name))
        .or_else(|| archive.unnamed_array(graph).filter(|_| !is_shared()))
        .ok_or_else(|| archive.lacks(&value.name))?;
    read_array(archive.array(&array, options.limits.memory)?, graph, value, options.mode)
}

/// Floats are quantised for an input whose scale is known.
fn read_array(file: NpyFile, graph: &Graph, value: &Value, mode: Mode) -> Result<Tensor> {
    let warning = file.is_unsigned().then(|| graph.unsigned_input_warning(&value.name));
    let tensor = match value.quantization.zip(file.float_type()) {
        Some((quantization, floats)) => {
            quantization.quantize(&file.read(floats, &value.shape)?, value.dtype)
        }
        None => read_opened(file, value, mode)?,
    };
    warning.flatten().into_iter().for_each(warn);
    Ok(tensor)
}

/// The `.npy` file of a value. In precise modes it may hold fp64.
pub(crate) fn read_value(path: &Path, value: &Value, mode: Mode) -> Result<Tensor> {
    read_opened(NpyFile::open(path)?, value, mode)
}

fn read_opened(file: NpyFile, value: &Value, mode: Mode) -> Result<Tensor> {
    let dtype = if file.is_precise() { mode.dtype(value.dtype) } else { value.dtype };
    file.read(dtype, &value.shape)
}
