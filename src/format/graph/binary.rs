//! Tables as FlatBuffers.
//!
//! The library's verifier checks each position just before it is read, so reading is one pass and
//! needs no unsafe code.

use flatbuffers::{
    FlatBufferBuilder, InvalidFlatbuffer, UnionWIPOffset, Verifiable, Verifier, VerifierOptions,
    WIPOffset, field_index_to_field_offset,
};

use super::wire::{Bytes, Choice, Choices, Table};
use crate::error::Error;
use crate::tensor::Buffer;

/// What follows the root's offset in every `.tosa` file.
pub(super) const IDENTIFIER: &str = "TOSA";
/// The schema's `force_align` for data.
pub(super) const ALIGNMENT: usize = 8;

pub(super) type ReadResult<T> = Result<T, InvalidFlatbuffer>;
pub(super) type Offset = WIPOffset<UnionWIPOffset>;

/// The most that a file of `len` bytes may hold if what it refers to many times is counted each
/// time. Writers share names and equal constants, so there is room; but a small file cannot ask for
/// much time or memory.
pub(super) fn expansion_limit(len: usize) -> usize {
    len.saturating_mul(16).saturating_add(16 << 20)
}

/// A table whose fields can be read from a FlatBuffer, and written to one.
pub(super) trait BinaryTable: Table {
    fn read_field(&mut self, name: &str, reader: &mut Reader, position: usize) -> ReadResult<()>;

    fn write_field(&self, name: &str, writer: &mut Writer) -> Option<Slot>;
}

pub(super) struct Reader<'a> {
    file: &'a Buffer,
    bytes: &'a [u8],
    verifier: Verifier<'a, 'a>,
    /// The code of the union whose table comes next.
    pub attribute_type: u32,
}

/// Reads the root table of `file`, or as much of it as these first slots hold.
pub(super) fn read<T: BinaryTable>(file: &Buffer, slots: &[&str]) -> ReadResult<T> {
    let bytes = file.bytes();
    let options = VerifierOptions {
        // A table that is not shared takes at least its offset and that of its vtable.
        max_tables: bytes.len() / 8 + 1024,
        max_apparent_size: expansion_limit(bytes.len()),
        ..VerifierOptions::default()
    };
    Reader { file, bytes, verifier: Verifier::new(&options, bytes), attribute_type: 0 }
        .table(0, slots)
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

impl Reader<'_> {
    fn follow(&mut self, position: usize) -> ReadResult<usize> {
        Ok(position.saturating_add(self.verifier.get_uoffset(position)? as usize))
    }

    fn scalar<const N: usize>(&mut self, position: usize) -> ReadResult<[u8; N]> {
        self.verifier.range_in_buffer(position, N)?;
        Ok(std::array::from_fn(|i| self.bytes[position + i]))
    }

    /// The bytes of the vector that `position` refers to, whose elements take `width` each.
    fn vector(&mut self, position: usize, width: usize) -> ReadResult<std::ops::Range<usize>> {
        let header = self.follow(position)?;
        let len = (self.verifier.get_uoffset(header)? as usize).saturating_mul(width);
        self.verifier.range_in_buffer(header + 4, len)?;
        Ok(header + 4..header + 4 + len)
    }

    fn field_positions(&mut self, position: usize, count: usize) -> ReadResult<Vec<Option<usize>>> {
        let start = self.follow(position)?;
        let mut table = self.verifier.visit_table(start)?;
        let slots = (0..count as u16).map(field_index_to_field_offset);
        let positions = slots.map(|slot| table.deref(slot)).collect();
        table.finish();
        positions
    }

    pub fn table<T: BinaryTable>(&mut self, position: usize, slots: &[&str]) -> ReadResult<T> {
        let mut table = T::default();
        self.attribute_type = 0;
        for (name, position) in slots.iter().zip(self.field_positions(position, slots.len())?) {
            if let Some(position) = position {
                table.read_field(name, self, position)?;
            }
        }
        Ok(table)
    }
}

pub(super) struct Writer {
    builder: FlatBufferBuilder<'static>,
    /// The code of the union whose table comes next.
    pub attribute_type: u32,
}

/// The FlatBuffer of a document, which is expected to take about `capacity` bytes.
pub(super) fn write<T: BinaryTable>(document: &T, capacity: usize) -> Buffer {
    let mut writer =
        Writer { builder: FlatBufferBuilder::with_capacity(capacity), attribute_type: 0 };
    // The buffer is built from its end, and its length is made a multiple of its widest scalar.
    writer.builder.push(0_u64);
    let root = writer.table(document, T::SLOTS);
    writer.builder.finish(root, Some(IDENTIFIER));
    let (bytes, start) = writer.builder.collapse();
    let part = start..bytes.len();
    Buffer::from_vec(bytes).slice(part).expect("the builder's head is within its bytes")
}

impl Writer {
    pub fn table<T: BinaryTable>(&mut self, table: &T, slots: &[&str]) -> Offset {
        self.attribute_type = 0;
        let fields: Vec<_> = slots.iter().map(|name| table.write_field(name, self)).collect();
        let start = self.builder.start_table();
        for (slot, field) in (0..).map(field_index_to_field_offset).zip(fields) {
            match field {
                Some(Slot::U8(value)) => self.builder.push_slot_always(slot, value),
                Some(Slot::U32(value)) => self.builder.push_slot_always(slot, value),
                Some(Slot::U64(value)) => self.builder.push_slot_always(slot, value),
                Some(Slot::Offset(offset)) => self.builder.push_slot_always(slot, offset),
                None => {}
            }
        }
        self.builder.end_table(start).as_union_value()
    }
}

/// What a table or a vector stores for one field or element.
pub(super) enum Slot {
    U8(u8),
    U32(u32),
    U64(u64),
    Offset(Offset),
}

/// The type of a table's field.
pub(super) trait Field: Sized {
    fn read(reader: &mut Reader, position: usize) -> ReadResult<Self>;

    /// Writes whatever lies outside the table, and gives what lies in it.
    fn write(&self, writer: &mut Writer) -> Slot;
}

macro_rules! scalars {
    ($($scalar:ty => $slot:ident,)*) => {$(
        impl Field for $scalar {
            fn read(reader: &mut Reader, position: usize) -> ReadResult<Self> {
                reader.scalar(position).map(Self::from_le_bytes)
            }

            fn write(&self, _: &mut Writer) -> Slot {
                Slot::$slot(*self as _)
            }
        }
    )*};
}
scalars! { i32 => U32, u32 => U32, u64 => U64, }

impl Field for bool {
    fn read(reader: &mut Reader, position: usize) -> ReadResult<Self> {
        Ok(reader.scalar(position)? != [0])
    }

    fn write(&self, _: &mut Writer) -> Slot {
        Slot::U8((*self).into())
    }
}

/// The one enum of a single byte is the union's code, which says how to treat the next field.
impl<E: Choices> Field for Choice<E> {
    fn read(reader: &mut Reader, position: usize) -> ReadResult<Self> {
        if E::WIDTH > 1 {
            return u32::read(reader, position).map(Self::from_code);
        }
        reader.attribute_type = u8::from_le_bytes(reader.scalar(position)?).into();
        Ok(Self::from_code(reader.attribute_type))
    }

    fn write(&self, writer: &mut Writer) -> Slot {
        if E::WIDTH > 1 {
            return Slot::U32(self.code);
        }
        writer.attribute_type = self.code;
        Slot::U8(u8::try_from(self.code).unwrap_or(u8::MAX))
    }
}

impl<T: BinaryTable> Field for T {
    fn read(reader: &mut Reader, position: usize) -> ReadResult<Self> {
        reader.table(position, T::SLOTS)
    }

    fn write(&self, writer: &mut Writer) -> Slot {
        Slot::Offset(writer.table(self, T::SLOTS))
    }
}

impl Field for String {
    fn read(reader: &mut Reader, position: usize) -> ReadResult<Self> {
        let header = reader.follow(position)?;
        <&str>::run_verifier(&mut reader.verifier, header)?;
        let len = reader.verifier.get_uoffset(header)? as usize;
        Ok(Self::from_utf8_lossy(&reader.bytes[header + 4..][..len]).into_owned())
    }

    fn write(&self, writer: &mut Writer) -> Slot {
        Slot::Offset(writer.builder.create_string(self).as_union_value())
    }
}

impl Field for Bytes {
    fn read(reader: &mut Reader, position: usize) -> ReadResult<Self> {
        let range = reader.vector(position, 1)?;
        Ok(Self(reader.file.slice(range).expect("the range was verified")))
    }

    fn write(&self, Writer { builder, .. }: &mut Writer) -> Slot {
        let bytes = self.0.bytes();
        while !(builder.unfinished_data().len() + bytes.len()).is_multiple_of(ALIGNMENT) {
            builder.push(0_u8);
        }
        Slot::Offset(builder.create_vector(bytes).as_union_value())
    }
}

/// The schema's other vectors hold int32s or offsets: four bytes each.
impl<T: Field> Field for Vec<T> {
    fn read(reader: &mut Reader, position: usize) -> ReadResult<Self> {
        reader.vector(position, 4)?.step_by(4).map(|element| T::read(reader, element)).collect()
    }

    fn write(&self, writer: &mut Writer) -> Slot {
        let elements: Vec<Slot> = self.iter().map(|element| element.write(writer)).collect();
        let builder = &mut writer.builder;
        builder.start_vector::<u32>(elements.len());
        for element in elements.into_iter().rev() {
            match element {
                Slot::U32(value) => builder.push(value).value(),
                Slot::Offset(offset) => builder.push(offset).value(),
                Slot::U8(_) | Slot::U64(_) => unreachable!("the schema has no such vector"),
            };
        }
        Slot::Offset(builder.end_vector::<u32>(self.len()).as_union_value())
    }
}
