//! The kinds of field that the schema has, and the macros that its generated Rust is written in.
//!
//! A table becomes a plain struct of optional fields, which holds whatever a file says, legal or
//! not. Such a document is read and written by [`binary`](super::binary) and, as JSON, by
//! [`parse`](super::parse) and [`print`](super::print).

use std::fmt;
use std::marker::PhantomData;

use serde::de::MapAccess;
use serde::ser::SerializeMap;

use super::binary::{ReadResult, Reader, Slot, Writer};
use crate::error::Quoted;
use crate::tensor::Buffer;

/// A `[ubyte]` field, which shares the bytes of the file or tensor that it comes from.
#[derive(Clone)]
pub(super) struct Bytes(pub Buffer);

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self(Buffer::from_vec(bytes))
    }
}

/// An enum of the schema.
pub(super) trait Choices {
    /// The bytes that a code takes.
    const WIDTH: usize;
    /// Each name, with its code.
    const NAMES: &[(&str, u32)];
}

/// A field whose type is the enum `E`. Its value may be one that we do not know.
pub(super) struct Choice<E> {
    pub code: u32,
    /// What a JSON file calls a value that has no code.
    pub unknown_name: Option<Box<str>>,
    choices: PhantomData<E>,
}

impl<E: Choices> Choice<E> {
    pub fn from_code(code: u32) -> Self {
        Self { code, unknown_name: None, choices: PhantomData }
    }

    /// The value of this name. An unknown name gets a code that is unknown to every reader.
    pub fn from_name(name: &str) -> Self {
        match E::NAMES.iter().find(|(known, _)| *known == name) {
            Some(&(_, code)) => Self::from_code(code),
            None => Self { unknown_name: Some(name.into()), ..Self::from_code(u32::MAX) },
        }
    }

    pub fn name(&self) -> Option<&'static str> {
        // Most codes are their own position.
        let guess = E::NAMES.get(self.code as usize);
        guess.into_iter().chain(E::NAMES).find(|(_, code)| *code == self.code).map(|entry| entry.0)
    }
}

impl<E: Choices> Default for Choice<E> {
    fn default() -> Self {
        Self::from_code(0)
    }
}

impl<E: Choices> fmt::Display for Choice<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.name(), &self.unknown_name) {
            (Some(name), _) => f.write_str(name),
            (None, Some(name)) => Quoted(name).fmt(f),
            (None, None) => write!(f, "number {}", self.code),
        }
    }
}

/// A table of the schema. Its fields go by the names that they have there.
pub(super) trait Table: Default {
    const NAME: &str;
    /// The fields, in the order of their slots.
    const SLOTS: &[&str];

    fn read_field(&mut self, name: &str, reader: &mut Reader, position: usize) -> ReadResult<()>;

    fn write_field(&self, name: &str, writer: &mut Writer) -> Option<Slot>;

    fn has_field(&self, name: &str) -> bool;

    /// Takes the map's next value as this field, if there is such a field, and tells so.
    fn parse_field<'de, M: MapAccess<'de>>(
        &mut self,
        name: &str,
        map: &mut M,
    ) -> Result<bool, M::Error>;

    fn print_fields<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error>;
}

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

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                print_table(self, serializer)
            }
        }
    };
}

pub(super) use {choices, table};
