//! One operation's text, in generic form or in a version's custom form.

use super::literals::{Literals, number, string};
use crate::error::{Error, Result};
use crate::format::graph::attribute_names;
use crate::format::mlir::dialect::{Field, field, is_optional};
use crate::graph::GraphNode;
use crate::ops::NanMode;
use crate::tensor::{DType, Tensor};

/// A value in the text.
#[derive(Clone)]
pub(super) struct Operand {
    /// With its `%`.
    pub name: String,
    pub ty: String,
}

pub(super) fn names(operands: &[Operand]) -> String {
    operands.iter().map(|operand| &*operand.name).collect::<Vec<_>>().join(", ")
}

pub(super) fn types(operands: &[Operand]) -> String {
    operands.iter().map(|operand| &*operand.ty).collect::<Vec<_>>().join(", ")
}

/// `%a: type, %b: type`
pub(super) fn arguments(operands: &[Operand]) -> String {
    operands
        .iter()
        .map(|Operand { name, ty }| format!("{name}: {ty}"))
        .collect::<Vec<_>>()
        .join(", ")
}

/// `(a, b) -> c`
pub(super) fn signature(inputs: &[Operand], results: &[Operand]) -> String {
    match results {
        [only] => format!("({}) -> {}", types(inputs), only.ty),
        _ => format!("({}) -> ({})", types(inputs), types(results)),
    }
}

/// An attribute's value, as each form writes it.
pub(super) enum Literal {
    /// The same everywhere.
    Plain(String),
    Integer(i32),
    /// With the type of its items.
    Array(Vec<i32>, &'static str),
    /// The enum's name, and the keyword.
    Enum(&'static str, &'static str),
}

pub(super) type Attribute = (&'static str, Literal);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Generic,
    /// `{axis = 0 : i32}`
    Dictionary,
    /// `axis(0)`
    Keywords,
}

impl Literals {
    /// The attributes of `node`, whose first input has the type `input`: those that must be
    /// given, and then the others, which is the order that the keywords need.
    pub fn attributes(&self, node: &GraphNode, input: Option<DType>) -> Result<Vec<Attribute>> {
        let (mut attributes, mut all) = (node.attributes.clone(), Vec::new());
        for &name in attribute_names(node.op) {
            let is_left_out = name == "nan_mode" && attributes.nan_mode == NanMode::Propagate
                || self.spelling.lacks_attributes_of(node.op);
            let missing = || Error::Input(format!("MLIR needs its {name}"));
            let literal = match field(&mut attributes, name) {
                Field::Block(_) => continue,
                _ if is_left_out => continue,
                Field::Flag(flag) => Literal::Plain(flag.to_string()),
                Field::Integer(value) => Literal::Integer(*value),
                Field::Integers(values, item) => Literal::Array(std::mem::take(values), item),
                Field::Bound(bound) => {
                    Literal::Plain(self.bound(name, *bound, input.ok_or_else(missing)?)?)
                }
                Field::Type(dtype) => {
                    Literal::Plain(self.element_type(dtype.ok_or_else(missing)?)?)
                }
                Field::Text(text) => Literal::Plain(string(text)),
                Field::Bytes(bytes) => Literal::Plain(string(bytes)),
                Field::Enum(choice, kind) => match choice.keyword().ok_or_else(missing)? {
                    keyword if self.spelling.enums_are_strings => Literal::Plain(string(keyword)),
                    keyword => Literal::Enum(kind, keyword),
                },
            };
            all.push((name, literal));
        }
        all.sort_by_key(|(name, _)| is_optional(node.op, name));
        Ok(all)
    }

    fn bound(&self, name: &str, bound: f64, dtype: DType) -> Result<String> {
        let is_plain =
            dtype.block_values().is_none() && !matches!(dtype, DType::MxInt8 | DType::Bool);
        let stored = is_plain.then(|| Tensor::narrowed(dtype, &[], &[bound]));
        let is_kept = |stored: &Tensor| {
            stored.at::<f64>(0) == bound || bound.is_nan() && stored.at::<f64>(0).is_nan()
        };
        let unfit =
            || Error::Input(format!("no file can hold {bound} as a {name} of type {dtype}"));
        let (stored, ty) = (stored.filter(is_kept).ok_or_else(unfit)?, self.element_type(dtype)?);
        let code = super::literals::codes(&stored).next().unwrap_or_default();
        Ok(format!("{} : {ty}", number(code, dtype)))
    }
}

/// The attributes with the space before them, or nothing if there are none.
pub(super) fn attribute_list(attributes: &[Attribute], form: Form) -> String {
    let joined = |values: &[i32]| values.iter().map(i32::to_string).collect::<Vec<_>>().join(", ");
    let spelt = attributes.iter().map(|(name, literal)| match (literal, form) {
        (Literal::Plain(text), Form::Keywords) => format!("{name}({text})"),
        (Literal::Plain(text), _) => format!("{name} = {text}"),
        (Literal::Integer(value), Form::Keywords) => format!("{name}({value})"),
        (Literal::Integer(value), _) => format!("{name} = {value} : i32"),
        (Literal::Array(values, _), Form::Keywords) => format!("{name}([{}])", joined(values)),
        (Literal::Array(values, item), _) if values.is_empty() => format!("{name} = array<{item}>"),
        (Literal::Array(values, item), _) => format!("{name} = array<{item}: {}>", joined(values)),
        (Literal::Enum(_, keyword), Form::Keywords) => format!("{name}<{keyword}>"),
        (Literal::Enum(_, keyword), Form::Dictionary) => format!("{name} = {keyword}"),
        (Literal::Enum(kind, keyword), Form::Generic) => {
            format!("{name} = #tosa.{kind}<{keyword}>")
        }
    });
    let spelt: Vec<String> = spelt.collect();
    match form {
        _ if spelt.is_empty() => String::new(),
        Form::Generic => format!(" <{{{}}}>", spelt.join(", ")),
        Form::Dictionary => format!(" {{{}}}", spelt.join(", ")),
        Form::Keywords => format!(" {}", spelt.join(" ")),
    }
}

/// An operation without regions.
#[derive(Default)]
pub(super) struct Statement<'a> {
    pub name: &'a str,
    pub results: &'a [Operand],
    pub operands: &'a [Operand],
    pub attributes: Vec<Attribute>,
    /// An attribute that is none of the operation's own.
    pub extra: Option<Attribute>,
}

impl Statement<'_> {
    /// `%a, %b = `, or nothing without results.
    pub fn assignment(&self) -> String {
        if self.results.is_empty() { String::new() } else { format!("{} = ", names(self.results)) }
    }

    pub fn text(mut self, form: Form) -> String {
        let (assignment, name, operands) = (self.assignment(), self.name, names(self.operands));
        if form == Form::Dictionary {
            self.attributes.extend(self.extra.take());
        }
        let own = attribute_list(&self.attributes, form);
        let extra = attribute_list(self.extra.as_slice(), Form::Dictionary);
        let signature = signature(self.operands, self.results);
        match form {
            Form::Generic => {
                format!("{assignment}\"{name}\"({operands}){own}{extra} : {signature}")
            }
            _ if operands.is_empty() => format!("{assignment}{name}{own}{extra} : {signature}"),
            _ => format!("{assignment}{name} {operands}{own}{extra} : {signature}"),
        }
    }
}
