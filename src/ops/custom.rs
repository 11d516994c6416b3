//! CUSTOM.

use super::prelude::*;
use crate::error::{Error, Quoted};

pub(crate) static CUSTOM: Operator = Operator {
    inputs: &[list("input_list", ArgumentType::Any)],
    outputs: &[list("output_list", ArgumentType::Any)],
    type_names: &[],
    types: &[row(&[], PRO_ANY)],
    check: |node| node.declared_shapes(),
    eval: |call| Err(unknown(call.attributes).into()),
    accuracy: |_| Ok(Accuracy::Unspecified),
    ..Operator::DEFAULT
};

pub(crate) fn unknown(attributes: &Attributes) -> Error {
    let (name, domain) = (Quoted(&attributes.operator_name), Quoted(&attributes.domain_name));
    Error::Unsupported(format!("the CUSTOM operator {name} of domain {domain} is not known"))
}
