//! An operator's attributes, to and from its table.

use super::schema::{Attribute, AttributeType, TosaOperator};
use super::wire::{Bytes, Choice, Choices};
use crate::error::{Error, Fault, Result};
use crate::format::packing::{pack, unpack};
use crate::ops::spec::{Elementwise, Kind};
use crate::ops::{Attributes, NanMode, Op, ResizeMode, RoundingMode};
use crate::tensor::{DType, Tensor};

const NAN_MODES: &[(&str, NanMode)] =
    &[("PROPAGATE", NanMode::Propagate), ("IGNORE", NanMode::Ignore)];
const RESIZE_MODES: &[(&str, ResizeMode)] =
    &[("NEAREST", ResizeMode::Nearest), ("BILINEAR", ResizeMode::Bilinear)];
const ROUNDING_MODES: &[(&str, RoundingMode)] = &[
    ("SINGLE_ROUND", RoundingMode::Single),
    ("INEXACT_ROUND", RoundingMode::Inexact),
    ("DOUBLE_ROUND", RoundingMode::Double),
];

/// Calls `$apply!` with the attributes that are stored as they are.
macro_rules! plain_attributes {
    ($apply:ident) => {
        $apply! {
            axis kernel stride dilation pad out_pad local_bound inverse round perms scale32
            per_channel input_unsigned output_unsigned allow_broadcast then_graph else_graph
            cond_graph body_graph operator_name domain_name
        }
    };
}

/// The attributes of `operator`, whose first input has the type `input`.
pub(super) fn decode(
    op: Op,
    operator: &mut TosaOperator,
    input: Option<DType>,
) -> Result<Attributes, Box<Fault>> {
    let mut attributes = Attributes::default();
    let slots = operator.attribute_type.as_ref().map(Choice::slots).unwrap_or_default();
    let Some(mut table) = take_table(op, operator)? else { return Ok(attributes) };
    macro_rules! take {
        ($($name:ident)*) => {$(
            if let Some(value) = table.$name.take() && slots.contains(&stringify!($name)) {
                attributes.$name = value;
            }
        )*};
    }
    plain_attributes!(take);
    for &slot in slots {
        match slot {
            "nan_mode" => {
                attributes.nan_mode = mode(slot, &table.nan_mode, NAN_MODES)?.unwrap_or_default();
            }
            "mode" => attributes.mode = mode(slot, &table.mode, RESIZE_MODES)?,
            "rounding_mode" => {
                attributes.rounding_mode = mode(slot, &table.rounding_mode, ROUNDING_MODES)?;
            }
            "acc_type" => attributes.acc_type = chosen(slot, &table.acc_type, Choice::to_dtype)?,
            "block_size" => {
                attributes.block_size = table.block_size.take().unwrap_or_default().code
            }
            "min_val" => attributes.min_val = decode_bound(slot, table.min_val.take(), input)?,
            "max_val" => attributes.max_val = decode_bound(slot, table.max_val.take(), input)?,
            "implementation_attrs" => {
                let bytes = table.implementation_attrs.iter().flat_map(|bytes| bytes.0.bytes());
                attributes.implementation_attrs = bytes.copied().collect();
            }
            _ => {}
        }
    }
    Ok(attributes)
}

/// The operator's table, unless it needs none.
fn take_table(op: Op, operator: &mut TosaOperator) -> Result<Option<Box<Attribute>>, Box<Fault>> {
    let needed = Choice::<AttributeType>::from_code(operator.op.as_ref().map_or(0, |op| op.code));
    // MLIR gives IDENTITY the table of a variable access, so an empty table may be any other.
    if needed.slots().is_empty() {
        return Ok(None);
    }
    let given = operator.attribute_type.take().unwrap_or_default();
    let problem = match operator.attribute.take() {
        Some(table) if given.code == needed.code => return Ok(Some(table)),
        Some(_) if given.code != 0 => format!("but has {given}"),
        // CAST had no attribute before the draft.
        _ if op.kind() == Kind::Elementwise(Elementwise::Cast) => return Ok(None),
        _ => "but has none".to_owned(),
    };
    Err(Fault::of_graph("attribute_table", format!("it needs a {needed} table, {problem}")).into())
}

/// The meaning of an enum's value, unless that is absent or UNKNOWN.
fn chosen<E: Choices, T>(
    slot: &str,
    choice: &Option<Choice<E>>,
    meaning: impl Fn(&Choice<E>) -> Option<T>,
) -> Result<Option<T>, Box<Fault>> {
    let Some(choice) = choice.as_ref().filter(|choice| choice.code != 0) else { return Ok(None) };
    let unknown =
        || Box::new(Fault::of_graph("attribute_valid", format!("{slot} {choice} is unknown")));
    meaning(choice).map(Some).ok_or_else(unknown)
}

fn mode<E: Choices, T: Copy>(
    slot: &str,
    choice: &Option<Choice<E>>,
    modes: &[(&str, T)],
) -> Result<Option<T>, Box<Fault>> {
    chosen(slot, choice, |choice| Some(modes.iter().find(|m| Some(m.0) == choice.name())?.1))
}

fn name_of<E: Choices, T: PartialEq>(mode: Option<T>, modes: &[(&str, T)]) -> Option<Choice<E>> {
    modes.iter().find(|known| Some(&known.1) == mode.as_ref()).map(|m| Choice::from_name(m.0))
}

/// The type in which CLAMP's bounds are stored. Without an input it is illegal anyway.
fn bound_type(input: Option<DType>) -> DType {
    input.map_or(DType::Int8, |dtype| dtype.block_values().unwrap_or(dtype))
}

fn decode_bound(slot: &str, bytes: Option<Bytes>, input: Option<DType>) -> Result<f64, Box<Fault>> {
    let bytes = bytes.map(|bytes| bytes.0).unwrap_or_default();
    match unpack(bound_type(input), &[1], &bytes) {
        Ok(bound) => Ok(bound.at(0)),
        Err(cause) => {
            Err(Fault::of_graph("attribute_valid", format!("{slot} is short: {cause}")).into())
        }
    }
}

fn encode_bound(slot: &str, bound: f64, input: Option<DType>) -> Result<Bytes> {
    let dtype = bound_type(input);
    let stored = Tensor::narrowed(dtype, &[], &[bound]);
    let kept: f64 = stored.at(0);
    if kept != bound && !(kept.is_nan() && bound.is_nan()) {
        return Err(Error::Input(format!("no file can hold {bound} as a {slot} of type {dtype}")));
    }
    // Arm's reader takes eight bytes, whatever the type.
    let mut bytes = pack(&stored).bytes().to_vec();
    bytes.resize(8, 0);
    Ok(bytes.into())
}

/// The table with these `slots`, for a node whose first input has the type `input`.
pub(super) fn encode(
    attributes: &Attributes,
    slots: &[&str],
    input: Option<DType>,
) -> Result<Attribute> {
    let mut table = Attribute::default();
    macro_rules! give {
        ($($name:ident)*) => {$(
            table.$name = slots.contains(&stringify!($name)).then(|| attributes.$name.to_owned());
        )*};
    }
    plain_attributes!(give);
    for &slot in slots {
        match slot {
            "nan_mode" => table.nan_mode = name_of(Some(attributes.nan_mode), NAN_MODES),
            "mode" => table.mode = name_of(attributes.mode, RESIZE_MODES),
            "rounding_mode" => {
                table.rounding_mode = name_of(attributes.rounding_mode, ROUNDING_MODES);
            }
            "acc_type" => table.acc_type = attributes.acc_type.map(Choice::of_dtype).transpose()?,
            "block_size" => table.block_size = Some(Choice::from_code(attributes.block_size)),
            "min_val" => table.min_val = Some(encode_bound(slot, attributes.min_val, input)?),
            "max_val" => table.max_val = Some(encode_bound(slot, attributes.max_val, input)?),
            "implementation_attrs" => {
                table.implementation_attrs = Some(attributes.implementation_attrs.clone().into());
            }
            _ => {}
        }
    }
    Ok(table)
}
