//! The built-in custom operators.

use serde_json::{Value, json};

use crate::generate::maker::NodeMaker;
use crate::generate::purpose::Purpose;
use crate::generate::test_node::Output;
use crate::generate::values::Domain;
use crate::ops::Level;
use crate::ops::custom::builtin::{DOMAIN, NUMBERS};
use crate::tensor::{DType, element_count};

pub(super) fn custom(maker: &mut NodeMaker) -> Option<()> {
    let dtype = maker.dtype();
    let shape = maker.any_shape(1)?;
    let attributes = match maker.custom {
        "gather_axis" => gather_axis(maker, &shape),
        "range" => range(maker, element_count(&shape)),
        "scatter_nd" => scatter_nd(maker, &shape),
        "select_rows" => select_rows(maker, &shape),
        "stack" => stack(maker, &shape),
        _ => return None,
    };
    maker.node.outputs.push(Output::new(dtype, &shape));
    maker.node.attributes = (maker.node.attributes.clone())
        .domain_name(DOMAIN)
        .operator_name(maker.custom)
        .implementation_attrs(attributes.to_string());
    Some(())
}

fn gather_axis(maker: &mut NodeMaker, shape: &[usize]) -> Value {
    let axis = maker.rng.below(shape.len());
    maker.operand(shape, &Domain::ANY);
    let batch: &[usize] =
        if maker.purpose == Purpose::Plain { maker.cycle(&[&[2, 3][..], &[]]) } else { &[3] };
    let indices = maker.ordinary(DType::Int32, batch, &Domain::ints(0..=shape[axis] as i64 - 1));
    maker.push(indices);
    json!({ "axis": axis })
}

fn range(maker: &mut NodeMaker, count: usize) -> Value {
    let end = maker.cycle(&[50.0, -50.0]);
    let mut attributes =
        json!({ "start": 0.25 - end, "end": end, "step": 2.0 * end / count as f64 });
    if !maker.dtype().is_float() {
        let is_unsigned = maker.dtype().bits() <= 16 && maker.cycle(&[false, true]);
        attributes["scale"] = json!(0.5);
        attributes["zero_point"] = json!(if is_unsigned { 128 } else { -3 });
        attributes["output_unsigned"] = json!(is_unsigned);
    }
    attributes
}

/// Some indices repeat, and some lie outside and are skipped.
fn scatter_nd(maker: &mut NodeMaker, shape: &[usize]) -> Value {
    let computes = NUMBERS.contains(&maker.dtype());
    let function =
        maker.cycle(&["update", "add", "sub", "max", "min"][..if computes { 5 } else { 1 }]);
    let domain = if matches!(function, "add" | "sub") {
        Domain::bits(maker.dtype().bits() - 5)
    } else {
        Domain::ANY
    };
    let zero_init = maker.purpose == Purpose::Tail;
    if !zero_init {
        maker.operand(shape, &domain);
    }
    let (count, depth, range) = match maker.purpose {
        Purpose::Least => (1, 1, 0..=0),
        _ => (11, maker.rng.size(1..=shape.len().min(2)), -1..=shape[0] as i64),
    };
    let indices = maker.ordinary(DType::Int32, &[count, depth], &Domain::ints(range));
    maker.push(indices);
    maker.operand(&[&[count], &shape[depth..]].concat(), &domain);
    json!({ "function": function, "zero_init": zero_init })
}

fn select_rows(maker: &mut NodeMaker, shape: &[usize]) -> Value {
    let form = maker.cycle(&[shape, &shape[..1]]);
    let condition = maker.ordinary(DType::Bool, form, &Domain::ANY);
    maker.push(condition);
    (0..2).for_each(|_| maker.operand(shape, &Domain::ANY));
    json!({})
}

fn stack(maker: &mut NodeMaker, shape: &[usize]) -> Value {
    let count = maker
        .limit(Level::EightK.max().tensor_list_size)
        .unwrap_or_else(|| maker.cycle(&[2, 3, 1]));
    (0..count).for_each(|_| maker.operand(shape, &Domain::ANY));
    json!({ "axis": if maker.purpose == Purpose::Least { 0 } else { maker.rng.size(0..=shape.len()) } })
}
