//! Graph files: `.tosa`, and the same as flatc's JSON.
//!
//! Either form is read into a document: the schema's tables as plain structs, which hold an illegal
//! graph as well as a legal one. [`decode`] makes a graph of that, and [`encode`] goes the other way.

mod attributes;
mod binary;
mod decode;
mod encode;
mod file;
mod layout;
mod parse;
mod print;
mod regions;
mod schema;
mod scopes;
mod variables;
mod wire;

pub(super) use self::file::is_binary;
pub(crate) use self::schema::attribute_names;

use std::io::Write;

use self::layout::{BinaryFile, MAX_INLINE};
use crate::error::Result;
use crate::graph::Graph;
use crate::tensor::Buffer;

/// The graph in a file of either form.
pub(super) fn read(file: &Buffer) -> Result<Graph> {
    let document = file::read(file)?;
    let hint = file::version(&document)?.hint();
    decode::decode(document).map_err(|error| error.with_hint(hint))
}

/// The bytes of a `.tosa` file that says what a JSON file says, however illegal that is.
pub(super) fn json_to_binary(file: &Buffer) -> Result<Vec<u8>> {
    Ok(BinaryFile::new(file::read(file)?, MAX_INLINE)?.to_bytes())
}

/// Writes a file, once it is known that the format can hold the graph.
pub(super) type Contents = Box<dyn FnOnce(&mut dyn Write) -> std::io::Result<()>>;

pub(super) fn binary(graph: &Graph) -> Result<Contents> {
    let file = BinaryFile::new(encode::encode(graph)?, MAX_INLINE)?;
    Ok(Box::new(move |mut output| file.write(&mut output)))
}

pub(super) fn json(graph: &Graph) -> Result<Contents> {
    let document = encode::encode(graph)?;
    Ok(Box::new(move |mut output| print::write(&document, &mut output)))
}
