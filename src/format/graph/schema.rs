//! The schema's tables and enums, as generated, and the names that our own types have in it.

use serde::de::MapAccess;
use serde::ser::SerializeMap;
use serde::{Deserializer, Serialize, Serializer};

use super::binary::{BinaryTable, Field, Reader, Slot, Writer};
use super::parse::{Parse, parse_value};
use super::print::print_table;
use super::wire::{Bytes, Choice, Choices, Table};
use crate::format::flatbuffer::ReadResult;

// The generated file is written in these two macros.

macro_rules! choices {
    ($name:ident: $code:ty; $($member:literal = $value:literal,)*) => {
        pub(super) enum $name {}

        impl Choices for $name {
            const WIDTH: usize = size_of::<$code>();
            const NAMES: &[(&str, u32)] = &[$(($member, $value),)*];
        }
    };
}

macro_rules! table {
    ($name:ident; $($slot:literal $field:ident: $kind:ty,)*) => {
        #[derive(Default)]
        pub(super) struct $name { $(pub $field: Option<$kind>,)* }

        impl Table for $name {
            const NAME: &str = stringify!($name);
            const SLOTS: &[&str] = &[$($slot,)*];

            fn has_field(&self, name: &str) -> bool {
                match name {
                    $($slot => self.$field.is_some(),)*
                    _ => false,
                }
            }

            fn parse_field<'de, M: MapAccess<'de>>(
                &mut self,
                name: &str,
                map: &mut M,
            ) -> Result<bool, M::Error> {
                match name {
                    $($slot => self.$field = parse_value(map)?,)*
                    _ => return Ok(false),
                }
                Ok(true)
            }

            fn print_fields<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error> {
                $(self.$field.iter().try_for_each(|value| map.serialize_entry($slot, value))?;)*
                Ok(())
            }
        }

        impl BinaryTable for $name {
            fn read_field(&mut self, name: &str, reader: &mut Reader, at: usize) -> ReadResult<()> {
                match name {
                    $($slot => self.$field = Some(Field::read(reader, at)?),)*
                    _ => {}
                }
                Ok(())
            }

            fn write_field(&self, name: &str, writer: &mut Writer) -> Option<Slot> {
                match name {
                    $($slot => Some(self.$field.as_ref()?.write(writer)),)*
                    _ => None,
                }
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                print_table(self, serializer)
            }
        }
    };
}

include!("../../../schema/tosa.rs");

/// A union: the code that comes before it says which of the fields its table has.
impl Field for Box<Attribute> {
    fn read(reader: &mut Reader, position: usize) -> ReadResult<Self> {
        let slots = Choice::<AttributeType>::from_code(reader.attribute_type).slots();
        reader.table(position, slots).map(Self::new)
    }

    fn write(&self, writer: &mut Writer) -> Slot {
        let slots = Choice::<AttributeType>::from_code(writer.attribute_type).slots();
        Slot::Offset(writer.table(&**self, slots))
    }
}

impl Parse for Box<Attribute> {
    fn parse<'de, D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Attribute::parse(from).map(Self::new)
    }
}

impl Choice<AttributeType> {
    /// The fields of this attribute table. An unknown table has none.
    pub(super) fn slots(&self) -> &'static [&'static str] {
        ATTRIBUTE_SLOTS.get(self.code as usize).copied().unwrap_or_default()
    }
}

/// The names of an operator's attributes, in the schema's order.
pub(crate) fn attribute_names(op: crate::Op) -> &'static [&'static str] {
    Choice::<AttributeType>::from_code(Choice::<Op>::from_name(op.name()).code).slots()
}

impl Choice<DType> {
    pub(super) fn of_dtype(dtype: crate::DType) -> crate::Result<Self> {
        let choice = Self::from_name(&dtype.name().to_ascii_uppercase());
        let unknown = || crate::Error::Input(format!("no graph file can declare the type {dtype}"));
        choice.name().map(|_| choice).ok_or_else(unknown)
    }

    pub(super) fn to_dtype(&self) -> Option<crate::DType> {
        crate::DType::from_name(self.name()?)
    }
}

/// The blocks of a document, in the file's order.
pub(super) fn blocks_mut(document: &mut TosaGraph) -> impl Iterator<Item = &mut TosaBasicBlock> {
    document.regions.iter_mut().flatten().flat_map(|region| region.blocks.iter_mut().flatten())
}
