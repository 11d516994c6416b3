//! Breaking the rules on the operands' elements.

use super::Breaker;
use crate::generate::values::Number::{Float, Int};
use crate::generate::values::{Domain, list};
use crate::ops::Op;
use crate::ops::spec::ArgumentType;
use crate::tensor::DType;

pub(super) fn change(b: &mut Breaker, rule: &str) -> Option<()> {
    if rule == "no_overflow" {
        return overflow(b);
    }
    b.once()?;
    let dtype = b.sketch.inputs.first()?.data.dtype();
    match rule {
        "shift_in_range" if b.sketch.op == Op::Mul => {
            (dtype == DType::Int32).then(|| b.start_with("shift", &[64]))?
        }
        "shift_in_range" if b.sketch.op == Op::Rescale => b.start_with("shift", &[63]),
        "shift_in_range" => b.set_all(1, Int(dtype.bits().into())),
        "shift_only_for_int32" => b.start_with("shift", &[1]),
        "value_fits_shift" => {
            b.start_with("input_zp", &[0])?;
            b.set_all(0, Int(2)).and(b.start_with("shift", &[2]))
        }
        "divisor_not_zero" | "divisor_positive" => b.set_all(1, Int(0)),
        "operands_not_nan" | "integer_from_nan" => b.set_all(0, Float(f64::NAN)),
        "operands_finite" => b.set_all(0, Float(f64::INFINITY)),
        "base_not_negative" | "input_not_negative" | "exponent_in_range" => b.set_all(0, Int(-1)),
        "zero_base_positive_exponent" => b.set_all(0, Int(0)).and(b.set_all(1, Int(0))),
        "input_positive" => b.set_all(0, Int(0)),
        "shapes_equal" => b.set_all(0, Int(2)).and(b.set_all(1, Int(3))),
        "table_size" => b.fill(1, &[255], Int(0)),
        "slope_fits_int16" if dtype == DType::Int16 => {
            b.set_all(0, Int(-32768)).and(b.start_with("table", &[-32768, 32767]))
        }
        "index_in_range" => b.set_all(b.sketch.position("indices")?, Int(1)),
        "index_unique" => {
            b.remake(vec![1, 2, b.order.unit()])?;
            b.set_all(1, Int(0))
        }
        _ => None,
    }
}

fn overflow(b: &mut Breaker) -> Option<()> {
    let dtype = b.sketch.inputs[0].data.dtype();
    if dtype.is_float() {
        return None;
    }
    let (least, most) = Domain::ANY.limits(dtype);
    let pair = b.choose(&[[most, most], [least, most], [least, -1]])?;
    match b.sketch.op {
        Op::Mul => b.start_with("shift", &[1]).filter(|()| dtype == DType::Int32)?,
        Op::ReduceSum => b.remake(vec![2, 1])?,
        // 2^17 products of -128 and -128 make 2^31, as 2^16 + 1 values of -32768 go below -2^31.
        Op::MatMul | Op::MatMulT => b.remake(vec![1, 1, 140_000])?,
        Op::AvgPool2d | Op::AvgPool2dAdaptive => {
            b.remake(vec![1, 257, 256, 1]).filter(|()| dtype == DType::Int16)?;
            b.sketch.set("kernel", &[257, 256])?;
        }
        Op::Rescale => {
            b.sketch.attributes.scale32 = false;
            b.sketch.inputs[1].replace(list(DType::Int16, &[1 << 14]));
            b.start_with("shift", &[2])?;
        }
        _ => {}
    }
    let is_shape_operator = b.sketch.op.is_shape_operator();
    for (input, argument) in b.sketch.arguments().into_iter().enumerate() {
        let (least, most) = Domain::ANY.limits(b.sketch.inputs[input].data.dtype());
        match argument.dtype {
            _ if b.sketch.position("bias") == Some(input) => b.set_all(input, Int(most))?,
            ArgumentType::ZeroPoint(_) => b.set_all(input, Int(0))?,
            _ if argument.is_constant && !is_shape_operator => {}
            _ => b.set_all(input, Int(pair[input].clamp(least, most)))?,
        }
    }
    Some(())
}
