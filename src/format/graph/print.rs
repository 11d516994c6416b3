//! Tables as JSON that flatc reads.

use std::io::{self, Write};

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::ser::{Formatter, PrettyFormatter};

use super::wire::{Bytes, Choice, Choices, Table};

pub(super) fn write(document: &impl Serialize, output: &mut dyn Write) -> io::Result<()> {
    let formatter = InlineArrays(PrettyFormatter::new());
    document.serialize(&mut serde_json::Serializer::with_formatter(&mut *output, formatter))?;
    output.write_all(b"\n")
}

pub(super) fn print_table<T: Table, S: Serializer>(table: &T, to: S) -> Result<S::Ok, S::Error> {
    let mut map = to.serialize_map(None)?;
    table.print_fields(&mut map)?;
    map.end()
}

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.0.bytes().serialize(to)
    }
}

impl<C: Choices> Serialize for Choice<C> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self.name() {
            Some(name) => name.serialize(to),
            None => self.code.serialize(to),
        }
    }
}

/// Indents objects only, so that a constant does not take a line for each byte.
struct InlineArrays(PrettyFormatter<'static>);

impl Formatter for InlineArrays {
    fn begin_object<W: ?Sized + Write>(&mut self, to: &mut W) -> io::Result<()> {
        self.0.begin_object(to)
    }

    fn end_object<W: ?Sized + Write>(&mut self, to: &mut W) -> io::Result<()> {
        self.0.end_object(to)
    }

    fn begin_object_key<W: ?Sized + Write>(&mut self, to: &mut W, first: bool) -> io::Result<()> {
        self.0.begin_object_key(to, first)
    }

    fn begin_object_value<W: ?Sized + Write>(&mut self, to: &mut W) -> io::Result<()> {
        self.0.begin_object_value(to)
    }

    fn end_object_value<W: ?Sized + Write>(&mut self, to: &mut W) -> io::Result<()> {
        self.0.end_object_value(to)
    }
}
