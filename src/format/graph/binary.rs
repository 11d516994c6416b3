//! Tables as FlatBuffers.

use flatbuffers::{FlatBufferBuilder, UnionWIPOffset, WIPOffset, field_index_to_field_offset};

use super::wire::{Bytes, Choice, Choices, Table};
use crate::format::flatbuffer::{FlatBuffer, ReadResult};
use crate::tensor::Buffer;

/// What follows the root's offset in every `.tosa` file.
pub(super) const IDENTIFIER: &str = "TOSA";
/// The schema's `force_align` for data.
pub(super) const ALIGNMENT: usize = 8;

pub(super) type Offset = WIPOffset<UnionWIPOffset>;

/// A table whose fields can be read from a FlatBuffer, and written to one.
pub(super) trait BinaryTable: Table {
    fn read_field(&mut self, name: &str, reader: &mut Reader, position: usize) -> ReadResult<()>;

    fn write_field(&self, name: &str, writer: &mut Writer) -> Option<Slot>;
}

pub(super) struct Reader<'f, 'a> {
    file: &'f Buffer,
    buffer: FlatBuffer<'a>,
    /// The code of the union whose table comes next.
    pub attribute_type: u32,
}

/// Reads the root table of `file`, or as much of it as these first slots hold.
pub(super) fn read<T: BinaryTable>(file: &Buffer, slots: &[&str]) -> ReadResult<T> {
    FlatBuffer::read(file.bytes(), |buffer| {
        Reader { file, buffer, attribute_type: 0 }.table(0, slots)
    })
}

impl Reader<'_, '_> {
    pub fn table<T: BinaryTable>(&mut self, position: usize, slots: &[&str]) -> ReadResult<T> {
        let mut table = T::default();
        self.attribute_type = 0;
        for (name, position) in slots.iter().zip(self.buffer.fields(position, slots.len())?) {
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
                reader.buffer.scalar(position).map(Self::from_le_bytes)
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
        Ok(reader.buffer.scalar(position)? != [0])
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
        reader.attribute_type = u8::from_le_bytes(reader.buffer.scalar(position)?).into();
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
        reader.buffer.string(position)
    }

    fn write(&self, writer: &mut Writer) -> Slot {
        Slot::Offset(writer.builder.create_string(self).as_union_value())
    }
}

impl Field for Bytes {
    fn read(reader: &mut Reader, position: usize) -> ReadResult<Self> {
        let range = reader.buffer.vector(position, 1)?;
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
        reader
            .buffer
            .vector(position, 4)?
            .step_by(4)
            .map(|element| T::read(reader, element))
            .collect()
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
