//! Reading any FlatBuffer, field by field.
//!
//! The library's verifier checks each position just before it is read, so reading is one pass and
//! needs no unsafe code.

use std::ops::Range;

use flatbuffers::{
    InvalidFlatbuffer, Verifiable, Verifier, VerifierOptions, field_index_to_field_offset,
};

use crate::error::Error;

pub(super) type ReadResult<T> = Result<T, InvalidFlatbuffer>;

/// The most that a file of `len` bytes may hold if what it refers to many times is counted each
/// time. Writers share names and equal constants, so there is room; but a small file cannot ask for
/// much time or memory.
pub(super) fn expansion_limit(len: usize) -> usize {
    len.saturating_mul(16).saturating_add(16 << 20)
}

/// The message for what the verifier found.
pub(super) fn damaged(cause: InvalidFlatbuffer) -> Error {
    Error::Format(match cause {
        InvalidFlatbuffer::RangeOutOfBounds { range, .. } => format!(
            "the file is truncated or damaged: it refers to bytes {range:?}, beyond its end"
        ),
        InvalidFlatbuffer::TooManyTables | InvalidFlatbuffer::ApparentSizeTooLarge => {
            "the file is damaged: it refers to the same parts of itself too many times".into()
        }
        cause => format!("the file is truncated or damaged: {}", cause.to_string().trim_end()),
    })
}

/// A `position` is that of a field or of a vector's element. The root table is a field at 0.
pub(super) struct FlatBuffer<'a> {
    bytes: &'a [u8],
    verifier: Verifier<'a, 'a>,
}

impl FlatBuffer<'_> {
    pub fn read<T>(bytes: &[u8], read: impl FnOnce(FlatBuffer) -> T) -> T {
        let options = VerifierOptions {
            // A table that is not shared takes at least its offset and that of its vtable.
            max_tables: bytes.len() / 8 + 1024,
            max_apparent_size: expansion_limit(bytes.len()),
            ..VerifierOptions::default()
        };
        read(FlatBuffer { bytes, verifier: Verifier::new(&options, bytes) })
    }

    fn follow(&mut self, position: usize) -> ReadResult<usize> {
        Ok(position.saturating_add(self.verifier.get_uoffset(position)? as usize))
    }

    pub fn scalar<const N: usize>(&mut self, position: usize) -> ReadResult<[u8; N]> {
        self.verifier.range_in_buffer(position, N)?;
        Ok(std::array::from_fn(|i| self.bytes[position + i]))
    }

    /// The bytes of a vector whose elements take `width` each.
    pub fn vector(&mut self, position: usize, width: usize) -> ReadResult<Range<usize>> {
        let header = self.follow(position)?;
        let len = (self.verifier.get_uoffset(header)? as usize).saturating_mul(width);
        self.verifier.range_in_buffer(header + 4, len)?;
        Ok(header + 4..header + 4 + len)
    }

    pub fn string(&mut self, position: usize) -> ReadResult<String> {
        let header = self.follow(position)?;
        <&str>::run_verifier(&mut self.verifier, header)?;
        let len = self.verifier.get_uoffset(header)? as usize;
        Ok(String::from_utf8_lossy(&self.bytes[header + 4..][..len]).into_owned())
    }

    /// The positions of the first `count` fields of a table, where they are present.
    pub fn fields(&mut self, position: usize, count: usize) -> ReadResult<Vec<Option<usize>>> {
        let start = self.follow(position)?;
        let mut table = self.verifier.visit_table(start)?;
        let slots = (0..count as u16).map(field_index_to_field_offset);
        let positions = slots.map(|slot| table.deref(slot)).collect();
        table.finish();
        positions
    }
}
