//! The built-in custom operators.

use serde_json::{Value, json};

use crate::generate::aim::Aim;
use crate::generate::maker::Maker;
use crate::generate::sketch::Output;
use crate::generate::values::Domain;
use crate::ops::Level;
use crate::ops::custom::builtin::{DOMAIN, NUMBERS};
use crate::tensor::{DType, element_count};

pub(super) fn custom(m: &mut Maker) -> Option<()> {
    let (dtype, shape) = (m.dtype(), m.any_shape(1)?);
    let attributes = match m.custom {
        "gather_axis" => gather_axis(m, &shape),
        "range" => range(m, element_count(&shape)),
        "scatter_nd" => scatter_nd(m, &shape),
        "select_rows" => select_rows(m, &shape),
        "stack" => stack(m, &shape),
        _ => return None,
    };
    m.sketch.outputs.push(Output::new(dtype, &shape));
    m.sketch.attributes = (m.sketch.attributes.clone())
        .domain_name(DOMAIN)
        .operator_name(m.custom)
        .implementation_attrs(attributes.to_string());
    Some(())
}

fn gather_axis(m: &mut Maker, shape: &[usize]) -> Value {
    let axis = m.dice.below(shape.len());
    m.operand(shape, &Domain::ANY);
    let batch: &[usize] = if m.aim == Aim::Plain { m.cycle(&[&[2, 3][..], &[]]) } else { &[3] };
    let indices = m.ordinary(DType::Int32, batch, &Domain::ints(0..=shape[axis] as i64 - 1));
    m.push(indices);
    json!({ "axis": axis })
}

fn range(m: &mut Maker, count: usize) -> Value {
    let end = m.cycle(&[50.0, -50.0]);
    let mut attributes =
        json!({ "start": 0.25 - end, "end": end, "step": 2.0 * end / count as f64 });
    if !m.dtype().is_float() {
        let is_unsigned = m.dtype().bits() <= 16 && m.cycle(&[false, true]);
        attributes["scale"] = json!(0.5);
        attributes["zero_point"] = json!(if is_unsigned { 128 } else { -3 });
        attributes["output_unsigned"] = json!(is_unsigned);
    }
    attributes
}

/// Some indices repeat, and some lie outside and are skipped.
fn scatter_nd(m: &mut Maker, shape: &[usize]) -> Value {
    let computes = NUMBERS.contains(&m.dtype());
    let function = m.cycle(&["update", "add", "sub", "max", "min"][..if computes { 5 } else { 1 }]);
    let domain = if matches!(function, "add" | "sub") {
        Domain::bits(m.dtype().bits() - 5)
    } else {
        Domain::ANY
    };
    let zero_init = m.aim == Aim::Tail;
    if !zero_init {
        m.operand(shape, &domain);
    }
    let (count, depth, range) = match m.aim {
        Aim::Least => (1, 1, 0..=0),
        _ => (11, m.dice.size(1..=shape.len().min(2)), -1..=shape[0] as i64),
    };
    let indices = m.ordinary(DType::Int32, &[count, depth], &Domain::ints(range));
    m.push(indices);
    m.operand(&[&[count], &shape[depth..]].concat(), &domain);
    json!({ "function": function, "zero_init": zero_init })
}

fn select_rows(m: &mut Maker, shape: &[usize]) -> Value {
    let form = m.cycle(&[shape, &shape[..1]]);
    let condition = m.ordinary(DType::Bool, form, &Domain::ANY);
    m.push(condition);
    (0..2).for_each(|_| m.operand(shape, &Domain::ANY));
    json!({})
}

fn stack(m: &mut Maker, shape: &[usize]) -> Value {
    let count =
        m.limit(Level::EightK.max().tensor_list_size).unwrap_or_else(|| m.cycle(&[2, 3, 1]));
    (0..count).for_each(|_| m.operand(shape, &Domain::ANY));
    json!({ "axis": if m.aim == Aim::Least { 0 } else { m.dice.size(0..=shape.len()) } })
}
