//! The kinds of field that the schema has.
//!
//! A table becomes a plain struct of optional fields, which holds whatever a file says, legal or
//! not. Such a document is read and written by [`binary`](super::binary) and, as JSON, by
//! [`parse`](super::parse) and [`print`](super::print).

use std::fmt;
use std::marker::PhantomData;

use serde::de::MapAccess;
use serde::ser::SerializeMap;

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

    fn has_field(&self, name: &str) -> bool;

    /// Takes the map's next value as this field, if there is such a field, and tells so.
    fn parse_field<'de, M: MapAccess<'de>>(
        &mut self,
        name: &str,
        map: &mut M,
    ) -> Result<bool, M::Error>;

    fn print_fields<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error>;
}
