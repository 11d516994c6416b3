//! Where a binary file has its constants: in the FlatBuffer or, if they are too large, after it.

use std::io::{self, Write};

use flatbuffers::InvalidFlatbuffer;

use super::binary::{self, ALIGNMENT};
use super::schema::{TosaGraph, blocks_mut};
use super::wire::Bytes;
use crate::error::{Error, Result};
use crate::format::flatbuffer::{damaged, expansion_limit};
use crate::tensor::Buffer;

/// A FlatBuffer's offsets are signed 32-bit numbers.
const MAX_FLATBUFFER: usize = i32::MAX as usize;
/// The most bytes of constants that we put in the FlatBuffer, which leaves room for the rest.
pub(super) const MAX_INLINE: usize = MAX_FLATBUFFER - (256 << 20);

/// A tensor's values or its scales: the bytes themselves, or their offset and size in the file.
type Stored<'a> = (&'a mut Option<Bytes>, &'a mut Option<u64>, &'a mut Option<u64>);

fn stored(document: &mut TosaGraph) -> impl Iterator<Item = Stored<'_>> {
    blocks_mut(document).flat_map(|block| block.tensors.iter_mut().flatten()).flat_map(|tensor| {
        [
            (&mut tensor.data, &mut tensor.offset, &mut tensor.size),
            (&mut tensor.scale_data, &mut tensor.scale_offset, &mut tensor.scale_size),
        ]
    })
}

/// Moves the constants that lie after the FlatBuffer of `file` into their tensors' `data`.
pub(super) fn fetch_constants(document: &mut TosaGraph, file: Option<&Buffer>) -> Result<()> {
    let mut allowance = file.map_or(0, |file| expansion_limit(file.bytes().len()) as u64);
    for (data, offset, size) in stored(document) {
        let size = size.take().unwrap_or(0);
        let Some(start) = offset.take().filter(|&offset| offset > 1) else { continue };
        let Some(file) = file else {
            let message = "the JSON lacks constants that lay after the FlatBuffer it was made from";
            return Err(Error::Format(message.into()));
        };
        let position = |offset| usize::try_from(offset).unwrap_or(usize::MAX);
        let range = position(start)..position(start.saturating_add(size));
        let error_trace = Default::default();
        let beyond = InvalidFlatbuffer::RangeOutOfBounds { range: range.clone(), error_trace };
        *data = Some(Bytes(file.slice(range).ok_or_else(|| damaged(beyond))?));
        allowance = allowance
            .checked_sub(size)
            .ok_or_else(|| damaged(InvalidFlatbuffer::ApparentSizeTooLarge))?;
    }
    Ok(())
}

/// A binary file as the parts that follow each other in it, so that large constants are written
/// from where they are.
pub(super) struct BinaryFile(Vec<Buffer>);

impl BinaryFile {
    /// If the constants take more than `max_inline` bytes, they all go after the FlatBuffer.
    pub fn new(mut document: TosaGraph, max_inline: usize) -> Result<Self> {
        let len = |data: &Option<Bytes>| data.as_ref().map_or(0, |data| data.0.bytes().len());
        let (count, total) = stored(&mut document)
            .fold((0, 0), |(count, total), (data, ..)| (count + 1, total + len(data)));
        let mut constants = Vec::new();
        if total > max_inline {
            for (data, offset, size) in stored(&mut document).filter(|(data, ..)| len(data) > 0) {
                (*offset, *size) = (Some(0), Some(len(data) as u64));
                constants.extend(data.replace(Vec::new().into()).map(|data| data.0));
            }
        }
        let inline = if constants.is_empty() { total } else { 0 };
        let capacity =
            (inline + 256 * count + 1024).min(MAX_FLATBUFFER - 7) / ALIGNMENT * ALIGNMENT;
        let mut flatbuffer = binary::write(&document, capacity);
        let mut end = flatbuffer.bytes().len();
        if end > MAX_FLATBUFFER {
            return Err(Error::Limit("the graph's tables take more than a file's 2 GiB".into()));
        }
        if !constants.is_empty() {
            // The offsets' values do not change the FlatBuffer's length, which is now known.
            let offsets = stored(&mut document).filter_map(|(_, offset, _)| offset.as_mut());
            for (offset, constant) in offsets.zip(&constants) {
                *offset = end as u64;
                end += constant.bytes().len().next_multiple_of(ALIGNMENT);
            }
            flatbuffer = binary::write(&document, capacity);
        }
        Ok(Self([flatbuffer].into_iter().chain(constants).collect()))
    }

    pub fn write(&self, output: &mut dyn Write) -> io::Result<()> {
        self.0.iter().map(Buffer::bytes).try_for_each(|part| {
            output.write_all(part)?;
            output.write_all(&[0; ALIGNMENT][..part.len().next_multiple_of(ALIGNMENT) - part.len()])
        })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let len = self.0.iter().map(|part| part.bytes().len() + ALIGNMENT).sum();
        let mut bytes = Vec::with_capacity(len);
        self.write(&mut bytes).expect("a vector takes every byte");
        bytes
    }
}

#[cfg(test)]
mod tests {
    use super::super::encode::encode;
    use super::super::file::is_binary;
    use super::*;
    use crate::graph::Graph;

    const CONSTANTS: &[u8] = include_bytes!("../../../tests/data/graphs/constants.tosa");

    #[test]
    fn constants_are_aligned_and_used_in_place_inside_and_after_the_flatbuffer() {
        let graph = Graph::from_bytes(CONSTANTS.to_vec()).unwrap();
        for (max_inline, lie_after) in [(MAX_INLINE, false), (100, true)] {
            let written = BinaryFile::new(encode(&graph).unwrap(), max_inline).unwrap();
            let (flatbuffer_len, bytes) = (written.0[0].bytes().len(), written.to_bytes());
            let start = bytes.as_ptr().addr();
            let read = Graph::from_bytes(bytes).unwrap();
            assert_eq!(read, graph);
            for name in ["int8", "int64", "fp16", "fp8ue8m0"] {
                let constant = read.main()[read.main().find(name).unwrap()].constant().unwrap();
                let offset = constant.bytes().as_ptr().addr() - start;
                assert_eq!((offset % ALIGNMENT, offset >= flatbuffer_len), (0, lie_after));
                assert!(offset < 2 * CONSTANTS.len());
            }
        }
    }

    #[test]
    fn an_illegal_graph_is_as_illegal_after_it_is_made_binary() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("graph.json");
        for (operator, rule) in [
            ("{op: 'ABS', inputs: ['gone']}", "graph.tensor_defined"),
            (
                "{op: 'GELU', attribute_type: 'GeluAttribute', attribute: {}}",
                "graph.operator_known",
            ),
            ("{op: 'CONCAT'}", "graph.attribute_table"),
        ] {
            let regions = format!("[{{blocks: [{{operators: [{operator}]}}]}}]");
            let text = format!("{{version: {{_major: 1, _minor: 0}}, regions: {regions}}}");
            std::fs::write(&path, text).unwrap();
            let binary = crate::format::GraphFile::read(&path).unwrap().as_binary(None).unwrap();
            assert!(is_binary(&binary));
            let error = Graph::from_bytes(binary.bytes().to_vec()).unwrap_err();
            assert_eq!(error.fault().unwrap().rule, rule);
        }
    }
}
