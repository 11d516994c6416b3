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

use std::path::Path;

use self::layout::{BinaryFile, MAX_INLINE};
use super::input::map_file;
use super::output::write_atomically;
#[cfg(doc)]
use crate::error::Error;
use crate::error::Result;
use crate::graph::Graph;
use crate::tensor::Buffer;

impl Graph {
    /// Reads a `.tosa` file, or flatc's JSON for one. The content tells which, not the extension.
    ///
    /// Constants are used from the mapped file, so it must not be changed in place while the
    /// graph, or a tensor from it, is alive. It may be deleted or replaced.
    ///
    /// # Errors
    /// [`Error::Io`], [`Error::Format`] if the file is damaged or older than TOSA 1.0, and
    /// [`Error::Fault`] if the graph's structure is broken, as by an unknown operator or a cycle.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        decode::decode(file::read(&map_file(path)?).map_err(|error| error.in_file(path))?)
    }

    /// [`read`](Self::read), from a file's bytes.
    ///
    /// ```
    /// use tosa_oracle::{DType, Graph, GraphBuilder};
    ///
    /// let mut builder = GraphBuilder::new();
    /// let x = builder.input("x", DType::Int8, [4]);
    /// builder.output(x);
    /// let graph = builder.build()?;
    /// assert_eq!(Graph::from_bytes(graph.to_bytes()?)?, graph);
    /// assert_eq!(Graph::from_bytes(graph.to_json()?.into_bytes())?, graph);
    /// # Ok::<(), tosa_oracle::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`read`](Self::read).
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        decode::decode(file::read(&Buffer::from_vec(bytes))?)
    }

    /// The bytes of a `.tosa` file. Equal graphs give equal bytes. Reading them gives a graph that
    /// computes the same, though its [`ValueId`](crate::ValueId)s may differ.
    ///
    /// # Errors
    /// [`Error::Input`] or [`Error::Limit`] if the format cannot hold the graph: it has fp64, a
    /// size of 2³¹ or more, or a CLAMP whose bounds are not of its type.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        Ok(BinaryFile::new(encode::encode(self)?, MAX_INLINE)?.to_bytes())
    }

    /// The graph as JSON, which flatc can turn into a `.tosa` file.
    ///
    /// # Errors
    /// As for [`to_bytes`](Self::to_bytes).
    pub fn to_json(&self) -> Result<String> {
        let mut text = Vec::new();
        print::write(&encode::encode(self)?, &mut text).expect("a vector takes every byte");
        Ok(String::from_utf8(text).expect("JSON is UTF-8"))
    }

    /// Writes the graph, whole or not at all: as JSON if `path` ends in `.json`, else as `.tosa`.
    ///
    /// # Errors
    /// [`Error::Io`], or as for [`to_bytes`](Self::to_bytes).
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        let (path, document) = (path.as_ref(), encode::encode(self)?);
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
            return write_atomically(path, |output| print::write(&document, output));
        }
        let file = BinaryFile::new(document, MAX_INLINE)?;
        write_atomically(path, |output| file.write(output))
    }
}

/// The bytes of a `.tosa` file that says what the graph file at `path` says, however illegal that
/// is. A binary file is given as it is, even if damaged.
pub(crate) fn read_as_binary(path: &Path) -> Result<Buffer> {
    let file = map_file(path)?;
    if file::is_binary(&file) {
        return Ok(file);
    }
    let document = file::read(&file).map_err(|error| error.in_file(path))?;
    Ok(Buffer::from_vec(BinaryFile::new(document, MAX_INLINE)?.to_bytes()))
}
