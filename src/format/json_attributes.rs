//! A node's attributes from a JSON object, with the keys and values that `inspect --nodes` shows.

use serde_json::{Map, Value};

use super::graph::attribute_names;
use super::mlir::{Field, field, is_optional};
use crate::error::{Error, Printable, Quoted, Result};
use crate::ops::{Attributes, Op};
use crate::tensor::{DType, Tensor};

/// The parser recurses, and no operator needs more than a few.
const MOST_BRACKETS: usize = 64;

/// The attributes of `op`, whose first input has the type `input`. The text may be empty, and is
/// JSON5, so that a C string needs no escapes: `{axis: 1, nan_mode: 'IGNORE'}`.
pub(crate) fn read(op: Op, text: &str, input: Option<DType>) -> Result<Attributes> {
    let mut given = parse(text)
        .map_err(|why| Error::Input(format!("the attributes are no JSON object: {why}")))?;
    let names = attribute_names(op);
    if let Some(unknown) = given.keys().find(|key| !names.contains(&key.as_str())) {
        let known = if names.is_empty() { "none".into() } else { names.join(", ") };
        let unknown = Quoted(unknown);
        return Err(Error::Input(format!("{op} has no attribute {unknown}; it has {known}")));
    }
    let mut attributes = Attributes::new();
    for &name in names {
        match given.remove(name) {
            Some(value) => set(field(&mut attributes, name), &value, input).map_err(|what| {
                Error::Input(format!("the attribute {name} of {op} must be {what}"))
            })?,
            None if is_optional(op, name) => {}
            None => return Err(Error::Input(format!("{op} needs the attribute {name}"))),
        }
    }
    Ok(attributes)
}

fn parse(text: &str) -> Result<Map<String, Value>, String> {
    if text.matches(['[', '{']).count() > MOST_BRACKETS {
        return Err(format!("they open more than {MOST_BRACKETS} brackets"));
    }
    let text = if text.trim().is_empty() { "{}" } else { text };
    json5::from_str(text).map_err(|why| Printable(&why.to_string()).to_string())
}

/// Sets `field`, or says what the value must be.
fn set(field: Field, value: &Value, input: Option<DType>) -> Result<(), String> {
    let integer = |value: &Value| i32::try_from(value.as_i64()?).ok();
    match field {
        Field::Flag(flag) => *flag = value.as_bool().ok_or("true or false")?,
        Field::Integer(number) => *number = integer(value).ok_or("an int32")?,
        Field::Integers(numbers, _) => {
            let items = value.as_array().and_then(|items| items.iter().map(integer).collect());
            *numbers = items.ok_or("an array of int32")?;
        }
        Field::Bound(bound) => {
            let what = "a number of the input's type, or 'inf' or '-inf'";
            *bound = bound_of(value, input).ok_or(what)?;
        }
        Field::Type(dtype) => {
            *dtype =
                Some(value.as_str().and_then(DType::from_name).ok_or("a type such as 'int32'")?);
        }
        Field::Text(text) | Field::Block(text) => *text = value.as_str().ok_or("a string")?.into(),
        Field::Bytes(bytes) => *bytes = value.as_str().ok_or("a string")?.into(),
        Field::Enum(choice, _) => {
            if !value.as_str().is_some_and(|keyword| choice.set(keyword)) {
                return Err(format!("one of {}", choice.keywords().join(", ")));
            }
        }
    }
    Ok(())
}

/// A float is rounded to the input's type, as a literal in C is. An integer must be in that type.
fn bound_of(value: &Value, input: Option<DType>) -> Option<f64> {
    let number = value.as_f64().or_else(|| value.as_str()?.parse().ok())?;
    match input.map(|dtype| dtype.block_values().unwrap_or(dtype)) {
        Some(dtype) if dtype.is_float() => Some(Tensor::narrowed(dtype, &[], &[number]).at(0)),
        Some(dtype) => (number.fract() == 0.0 && dtype.int_range().contains(&(number as i64)))
            .then_some(number),
        None => Some(number),
    }
}
