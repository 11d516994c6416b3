//! Files: bytes in and bytes out, and nothing else.

mod descriptor;
pub(crate) mod executorch;
mod flatbuffer;
pub(crate) mod graph;
mod graph_file;
mod input;
pub(crate) mod json_attributes;
pub(crate) mod json_tensor;
pub(crate) mod mlir;
pub(crate) mod nodes;
pub(crate) mod npy;
pub(crate) mod output;
mod packing;
pub(crate) mod raw;
mod recognise;
pub(crate) mod spelling;
mod tensor_format;
pub(crate) mod values;
pub(crate) mod warning;

pub(crate) use descriptor::{DESCRIPTOR, Descriptor};
pub(crate) use graph_file::{GraphFile, STANDARD_INPUT};
pub(crate) use input::{open, read_text};
pub(crate) use output::write_json;
pub(crate) use tensor_format::TensorFormat;
