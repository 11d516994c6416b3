//! Tables as the JSON that flatc reads and writes.

use std::fmt;
use std::io::{self, Write};
use std::marker::PhantomData;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::ser::{Formatter, PrettyFormatter};

use super::schema::TosaGraph;
use super::wire::{Bytes, Choice, Choices, Table};
use crate::error::Quoted;

/// How deep the value of an unknown key may be nested. The parser has no limit of its own.
const MAX_DEPTH: usize = 64;

/// JSON5 covers both of flatc's styles: with `--strict-json`, and with unquoted keys.
pub(super) fn read(text: &str) -> Result<TosaGraph, json5::Error> {
    json5::from_str(text)
}

pub(super) fn write(document: &TosaGraph, output: &mut dyn Write) -> io::Result<()> {
    let formatter = InlineArrays(PrettyFormatter::new());
    document.serialize(&mut serde_json::Serializer::with_formatter(&mut *output, formatter))?;
    output.write_all(b"\n")
}

pub(super) fn parse_table<'de, T: Table, D: Deserializer<'de>>(from: D) -> Result<T, D::Error> {
    from.deserialize_map(TableVisitor(PhantomData))
}

pub(super) fn print_table<T: Table, S: Serializer>(table: &T, to: S) -> Result<S::Ok, S::Error> {
    let mut map = to.serialize_map(None)?;
    table.print_fields(&mut map)?;
    map.end()
}

struct TableVisitor<T>(PhantomData<T>);

impl<'de, T: Table> Visitor<'de> for TableVisitor<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "a {} object", T::NAME)
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<T, M::Error> {
        let mut table = T::default();
        while let Some(key) = map.next_key::<String>()? {
            match table.parse_field(&key, &mut map)? {
                Some(false) => {}
                Some(true) => return Err(de::Error::custom(format!("two keys {}", Quoted(&key)))),
                None => map.next_value_seed(Skip(MAX_DEPTH))?,
            }
        }
        Ok(table)
    }
}

/// Passes over any value that is nested no deeper than this.
#[derive(Clone, Copy)]
struct Skip(usize);

impl<'de> DeserializeSeed<'de> for Skip {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        let left = self.0.checked_sub(1).ok_or_else(|| de::Error::custom("nested too deeply"))?;
        from.deserialize_any(Self(left))
    }
}

macro_rules! skip_scalars {
    ($($visit:ident($($value:ty)?))*) => {
        $(fn $visit<E>(self $(, _: $value)?) -> Result<(), E> { Ok(()) })*
    };
}

impl<'de> Visitor<'de> for Skip {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any value")
    }

    skip_scalars! {
        visit_unit() visit_bool(bool) visit_str(&str) visit_f64(f64)
        visit_i64(i64) visit_u64(u64) visit_i128(i128) visit_u128(u128)
    }

    fn visit_seq<S: SeqAccess<'de>>(self, mut seq: S) -> Result<(), S::Error> {
        while seq.next_element_seed(self)?.is_some() {}
        Ok(())
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<(), M::Error> {
        while map.next_key::<String>()?.is_some() {
            map.next_value_seed(self)?;
        }
        Ok(())
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Vec::<u8>::deserialize(from).map(Self::from)
    }
}

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.0.bytes().serialize(to)
    }
}

struct ChoiceVisitor<E>(PhantomData<E>);

impl<C: Choices> Visitor<'_> for ChoiceVisitor<C> {
    type Value = Choice<C>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a name or its number")
    }

    fn visit_str<E>(self, name: &str) -> Result<Choice<C>, E> {
        Ok(Choice::from_name(name))
    }

    fn visit_u64<E: de::Error>(self, code: u64) -> Result<Choice<C>, E> {
        code.try_into().map(Choice::from_code).map_err(E::custom)
    }
}

impl<'de, C: Choices> Deserialize<'de> for Choice<C> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(ChoiceVisitor(PhantomData))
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
