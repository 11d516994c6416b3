//! Telling a misspelt key of a JSON object from one that we merely do not know.
//!
//! Files may have keys of their own. But most of our keys have a default, so one that is misspelt
//! and passed over would silently change a result. It gets a warning and is not refused, since
//! a later format may have a key that merely looks like one of ours.

use serde::de::value::MapDeserializer;
use serde::de::{DeserializeOwned, IntoDeserializer, Visitor};
use serde::{Deserializer, forward_to_deserialize_any};
use serde_json::{Error, Value};

use super::warning::warn;
use crate::error::{Printable, Quoted};

/// A name without its case and punctuation.
fn letters(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Whether `key` is a slip away from `known`, or two if that is long.
pub(super) fn is_misspelling(key: &str, known: &str) -> bool {
    let (key, known) = (letters(key), letters(known));
    let slips = if known.len() < 7 { 1 } else { 2 };
    key.chars().count().abs_diff(known.len()) <= slips
        && strsim::osa_distance(&key, &known) <= slips
}

/// Whether `key` is a misspelling of `known`, or is it cut short or drawn out: `min`, `padding`.
pub(super) fn is_variant(key: &str, known: &str) -> bool {
    let (given, needed) = (letters(key), letters(known));
    is_misspelling(key, known)
        || given.starts_with(&needed)
        || (given.len() >= 3 && needed.starts_with(&given))
}

/// Names an `unknown` key that `resembles` one that its object lacks.
pub(super) fn check<'a>(
    unknown: impl IntoIterator<Item = &'a String>,
    lacking: impl Iterator<Item = &'a str> + Clone,
    resembles: fn(&str, &str) -> bool,
) -> Result<(), String> {
    for key in unknown {
        let meant = lacking.clone().filter(|known| resembles(key, known));
        if let Some(meant) = meant.min_by_key(|known| strsim::osa_distance(key, known)) {
            return Err(format!("the key {} is unknown, and '{meant}' is missing", Quoted(key)));
        }
    }
    Ok(())
}

/// Names a key of `object` that is a misspelling of one of the `known` ones that it lacks.
pub(super) fn check_object(object: &Value, known: &[&str]) -> Result<(), String> {
    let keys = object.as_object().into_iter().flat_map(|object| object.keys());
    let lacking = known.iter().copied().filter(|key| object.get(key).is_none());
    check(keys.filter(|key| !known.contains(&key.as_str())), lacking, is_misspelling)
}

/// `serde_json::from_value`, which also warns of a misspelt key in any structure.
pub(crate) fn from_value<T: DeserializeOwned>(value: &Value) -> Result<T, String> {
    T::deserialize(Checked(value)).map_err(|error| Printable(&error.to_string()).to_string())
}

struct Checked<'a>(&'a Value);

impl<'de> IntoDeserializer<'de, Error> for Checked<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Checked<'de> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let Value::Object(object) = self.0 else { return self.0.deserialize_any(visitor) };
        visitor.visit_map(MapDeserializer::new(object.iter().map(|(k, v)| (&**k, Checked(v)))))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        check_object(self.0, fields).unwrap_or_else(warn);
        self.deserialize_any(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.0.deserialize_enum(name, variants, visitor)
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        newtype_struct seq tuple tuple_struct map identifier ignored_any
    }
}
