//! A node's attributes, from those of its operation.

use super::Importer;
use crate::error::{Printable, Quoted};
use crate::format::graph::attribute_names;
use crate::format::mlir::dialect::{Field, field, is_optional};
use crate::format::mlir::elements::{code_of, integer, value_of};
use crate::format::mlir::problem::{Parsed, Problem};
use crate::format::mlir::tree::{Attribute, Element, Entry, Operation, find};
use crate::ops::{Attributes, Op};
use crate::tensor::DType;

impl Entry<'_> {
    /// The problem that the value is not `what`.
    pub(super) fn is_not(&self, what: impl std::fmt::Display) -> Problem {
        Problem::illegal(
            self.at,
            "attribute_valid",
            format!("{} must be {what}", Printable(&self.name)),
        )
    }

    pub(super) fn flag(&self) -> Parsed<bool> {
        match self.value.integer() {
            Some(value @ (0 | 1)) => Ok(value == 1),
            _ => Err(self.is_not("true or false")),
        }
    }

    /// The value of a number, which is rounded to its own type.
    pub(super) fn number(&self) -> Parsed<f64> {
        let value = match self.value {
            Attribute::Number(
                text,
                Some(Element { dtype: Some(dtype), is_unsigned: false, .. }),
            ) => value_of(text, dtype),
            Attribute::Number(text, Some(Element { dtype: Some(dtype), .. })) => {
                code_of(text, dtype).map(|code| dtype.zero_extend(code.cast_signed()) as f64)
            }
            Attribute::Number(text, _) => {
                integer(text).map(|x| x as f64).or(value_of(text, DType::Fp64))
            }
            _ => None,
        };
        value.ok_or_else(|| self.is_not("a number of its type"))
    }
}

impl Attribute<'_> {
    pub(super) fn integer<T: TryFrom<i128>>(&self) -> Option<T> {
        let Self::Number(text, _) = self else { return None };
        integer(text)?.try_into().ok()
    }

    pub(super) fn integers<T: TryFrom<i128>>(&self) -> Option<Vec<T>> {
        let Self::List(items) = self else { return None };
        items.iter().map(Self::integer).collect()
    }
}

impl<'a> Importer<'a> {
    /// Reads the attributes of `op` from `entries`, and notes those that are left over.
    pub(super) fn attributes(
        &mut self,
        op: Op,
        operation: &Operation,
        entries: &[Entry],
        mut attributes: Attributes,
        are_set: &[&str],
    ) -> Parsed<Attributes> {
        let names = attribute_names(op);
        for &name in names {
            match (find(entries, name), field(&mut attributes, name)) {
                (_, Field::Block(_)) => {}
                (Some(entry), field) => self.copied_bytes += read(entry, field, operation)?,
                (None, _) if is_optional(op, name) || are_set.contains(&name) => {}
                (None, _) => {
                    let message = format!("{} needs the attribute {name}", operation.name);
                    return Err(Problem::illegal(operation.at, "attribute_table", message));
                }
            }
        }
        // MLIR ignores these too. Those with a dialect's name belong to someone else on purpose.
        let is_unknown =
            |entry: &&Entry| !entry.name.contains('.') && !names.contains(&&*entry.name);
        for entry in entries.iter().filter(is_unknown) {
            self.copied_bytes += entry.name.len();
            self.notes
                .insert(format!("{op} has no attribute {}, so it is ignored", Quoted(&entry.name)));
        }
        Ok(attributes)
    }
}

/// Sets `field`, and tells how many bytes that took.
fn read(entry: &Entry, field: Field, operation: &Operation) -> Parsed<usize> {
    let value = &entry.value;
    match field {
        Field::Flag(flag) => *flag = entry.flag()?,
        Field::Integer(number) => {
            *number = value.integer().ok_or_else(|| entry.is_not("an int32"))?
        }
        Field::Integers(numbers, _) => {
            *numbers = value.integers().ok_or_else(|| entry.is_not("an array of int32"))?;
        }
        Field::Bound(bound) => {
            *bound = entry.number()?;
            let input = operation.signature.inputs.first().and_then(|ty| ty.element().dtype);
            if let (Attribute::Number(_, Some(own)), Some(input)) = (value, input)
                && own.dtype != Some(input)
            {
                return Err(entry.is_not(format_args!("of the input's type, {input}")));
            }
        }
        Field::Type(dtype) => {
            let given = if let Attribute::Type(ty) = value { ty.element().dtype } else { None };
            *dtype = Some(given.ok_or_else(|| entry.is_not("one of TOSA's types"))?);
        }
        Field::Text(text) => {
            value.text().ok_or_else(|| entry.is_not("UTF-8 text"))?.clone_into(text)
        }
        Field::Bytes(bytes) => match value {
            Attribute::Text(text) => *bytes = text.to_vec(),
            _ => return Err(entry.is_not("a string")),
        },
        Field::Enum(choice, _) => {
            if !value.text().is_some_and(|keyword| choice.set(keyword)) {
                return Err(entry.is_not(format_args!("one of {}", choice.keywords().join(", "))));
            }
        }
        Field::Block(_) => {}
    }
    Ok(if let Attribute::Text(text) = value { text.len() } else { 4 * value.items().len() })
}
