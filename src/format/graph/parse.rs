//! Tables from the JSON that flatc writes, or reads.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::wire::{Bytes, Choice, Choices, Table};
use crate::error::Quoted;
use crate::format::spelling;
use crate::format::warning::warn;

/// How deep the value of an unknown key may be nested. The parser has no limit of its own.
const MAX_DEPTH: usize = 64;
/// The table that has every operator's attributes.
const ATTRIBUTE_TABLE: &str = "Attribute";

/// JSON5 covers both of flatc's styles: with `--strict-json`, and with unquoted keys.
pub(super) fn read<T: Table>(text: &str) -> Result<T, String> {
    json5::from_str(text).map(|Parsed(document)| document).map_err(|error| error.to_string())
}

/// The type of a table's field, which is read as leniently as flatc reads it.
pub(super) trait Parse: Sized {
    fn parse<'de, D: Deserializer<'de>>(from: D) -> Result<Self, D::Error>;
}

struct Parsed<T>(T);

impl<'de, T: Parse> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        T::parse(from).map(Self)
    }
}

/// The map's next value, unless that is `null`.
pub(super) fn parse_value<'de, T: Parse, M: MapAccess<'de>>(
    map: &mut M,
) -> Result<Option<T>, M::Error> {
    Ok(map.next_value::<Option<Parsed<T>>>()?.map(|parsed| parsed.0))
}

impl<T: Table> Parse for T {
    fn parse<'de, D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(TableVisitor(PhantomData))
    }
}

impl<T: Parse> Parse for Vec<T> {
    fn parse<'de, D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Ok(Vec::<Parsed<T>>::deserialize(from)?.into_iter().map(|parsed| parsed.0).collect())
    }
}

impl Parse for String {
    fn parse<'de, D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Self::deserialize(from)
    }
}

impl Parse for Bytes {
    fn parse<'de, D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Vec::<u8>::parse(from).map(Self::from)
    }
}

macro_rules! integers {
    ($($integer:ty)*) => {$(
        impl Parse for $integer {
            fn parse<'de, D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                narrow(from.deserialize_any(IntegerVisitor)?)
            }
        }
    )*};
}
integers! { u8 i32 u32 u64 }

impl Parse for bool {
    fn parse<'de, D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Ok(u8::parse(from)? != 0)
    }
}

impl<C: Choices> Parse for Choice<C> {
    fn parse<'de, D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(ChoiceVisitor(PhantomData))
    }
}

fn narrow<T: TryFrom<i128>, E: de::Error>(value: i128) -> Result<T, E> {
    let name = std::any::type_name::<T>();
    value.try_into().map_err(|_| E::custom(format!("{value} is outside the range of {name}")))
}

/// Takes a whole number or a Boolean, quoted or not.
struct IntegerVisitor;

impl Visitor<'_> for IntegerVisitor {
    type Value = i128;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a whole number or a Boolean")
    }

    fn visit_bool<E>(self, value: bool) -> Result<i128, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<i128, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<i128, E> {
        Ok(value.into())
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<i128, E> {
        let whole = (value.fract() == 0.0).then_some(value as i128);
        whole.ok_or_else(|| E::invalid_value(de::Unexpected::Float(value), &self))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<i128, E> {
        let value = match text.strip_prefix("0x") {
            Some(digits) => i128::from_str_radix(digits, 16).ok(),
            None => text.parse().ok().or_else(|| text.parse::<bool>().ok().map(i128::from)),
        };
        value.ok_or_else(|| E::invalid_value(de::Unexpected::Str(text), &self))
    }
}

struct TableVisitor<T>(PhantomData<T>);

impl<'de, T: Table> Visitor<'de> for TableVisitor<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "a {} object", T::NAME)
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<T, M::Error> {
        let (mut table, mut unknown) = (T::default(), Vec::new());
        while let Some(key) = map.next_key::<String>()? {
            if table.has_field(&key) {
                return Err(de::Error::custom(format!("two keys {}", Quoted(&key))));
            }
            if !table.parse_field(&key, &mut map)? {
                map.next_value_seed(Skip(MAX_DEPTH))?;
                unknown.push(key);
            }
        }
        // Attributes go by other names in other frameworks, and are seldom annotated.
        let resembles = if T::NAME == ATTRIBUTE_TABLE {
            spelling::is_variant
        } else {
            spelling::is_misspelling
        };
        let lacking = T::SLOTS.iter().copied().filter(|name| !table.has_field(name));
        spelling::check(&unknown, lacking, resembles).unwrap_or_else(warn);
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
        visit_i64(i64) visit_u64(u64)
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

struct ChoiceVisitor<E>(PhantomData<E>);

impl<C: Choices> Visitor<'_> for ChoiceVisitor<C> {
    type Value = Choice<C>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a name or its number")
    }

    fn visit_str<E>(self, name: &str) -> Result<Choice<C>, E> {
        Ok(name.parse().map_or_else(|_| Choice::from_name(name), Choice::from_code))
    }

    fn visit_u64<E: de::Error>(self, code: u64) -> Result<Choice<C>, E> {
        narrow(code.into()).map(Choice::from_code)
    }
}
