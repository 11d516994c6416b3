//! Breaking the rules on the operands' elements.

use super::mutator::Mutator;
use crate::generate::values::Scalar::{Float, Int};
use crate::generate::values::{Domain, list};
use crate::ops::Op;
use crate::ops::spec::ArgumentType;
use crate::tensor::DType;

pub(super) fn change(mutator: &mut Mutator, rule: &str) -> Option<()> {
    if rule == "no_overflow" {
        return overflow(mutator);
    }
    mutator.once()?;
    let dtype = mutator.node.inputs.first()?.data.dtype();
    match rule {
        "shift_in_range" if mutator.node.op == Op::Mul => {
            (dtype == DType::Int32).then(|| mutator.start_with("shift", &[64]))?
        }
        "shift_in_range" if mutator.node.op == Op::Rescale => mutator.start_with("shift", &[63]),
        "shift_in_range" => mutator.set_all(1, Int(dtype.bits().into())),
        "shift_only_for_int32" => mutator.start_with("shift", &[1]),
        "value_fits_shift" => {
            mutator.start_with("input_zp", &[0])?;
            mutator.set_all(0, Int(2)).and(mutator.start_with("shift", &[2]))
        }
        "divisor_not_zero" | "divisor_positive" => mutator.set_all(1, Int(0)),
        "operands_not_nan" | "integer_from_nan" => mutator.set_all(0, Float(f64::NAN)),
        "operands_finite" => mutator.set_all(0, Float(f64::INFINITY)),
        "base_not_negative" | "input_not_negative" | "exponent_in_range" => {
            mutator.set_all(0, Int(-1))
        }
        "zero_base_positive_exponent" => mutator.set_all(0, Int(0)).and(mutator.set_all(1, Int(0))),
        "input_positive" => mutator.set_all(0, Int(0)),
        "shapes_equal" => mutator.set_all(0, Int(2)).and(mutator.set_all(1, Int(3))),
        "table_size" => mutator.fill(1, &[255], Int(0)),
        "slope_fits_int16" if dtype == DType::Int16 => {
            mutator.set_all(0, Int(-32768)).and(mutator.start_with("table", &[-32768, 32767]))
        }
        "index_in_range" => mutator.set_all(mutator.node.position("indices")?, Int(1)),
        "index_unique" => {
            mutator.remake(vec![1, 2, mutator.request.unit()])?;
            mutator.set_all(1, Int(0))
        }
        _ => None,
    }
}

fn overflow(mutator: &mut Mutator) -> Option<()> {
    let dtype = mutator.node.inputs[0].data.dtype();
    if dtype.is_float() {
        return None;
    }
    let (least, most) = Domain::ANY.limits(dtype);
    let pair = mutator.choose(&[[most, most], [least, most], [least, -1]])?;
    match mutator.node.op {
        Op::Mul => mutator.start_with("shift", &[1]).filter(|()| dtype == DType::Int32)?,
        Op::ReduceSum => mutator.remake(vec![2, 1])?,
        // Long enough to overflow int32: 2^17 products of -128 and -128 make 2^31. For the pool,
        // more than 2^16 values of -32768 sum to less than -2^31.
        Op::MatMul | Op::MatMulT => mutator.remake(vec![1, 1, 140_000])?,
        Op::AvgPool2d | Op::AvgPool2dAdaptive => {
            mutator.remake(vec![1, 257, 256, 1]).filter(|()| dtype == DType::Int16)?;
            mutator.node.set("kernel", &[257, 256])?;
        }
        Op::Rescale => {
            mutator.node.attributes.scale32 = false;
            mutator.node.inputs[1].replace(list(DType::Int16, &[1 << 14]));
            mutator.start_with("shift", &[2])?;
        }
        _ => {}
    }
    let is_shape_operator = mutator.node.op.is_shape_operator();
    for (input, argument) in mutator.node.arguments().into_iter().enumerate() {
        let (least, most) = Domain::ANY.limits(mutator.node.inputs[input].data.dtype());
        match argument.dtype {
            _ if mutator.node.position("bias") == Some(input) => {
                mutator.set_all(input, Int(most))?
            }
            ArgumentType::ZeroPoint(_) => mutator.set_all(input, Int(0))?,
            _ if argument.is_constant && !is_shape_operator => {}
            _ => mutator.set_all(input, Int(pair[input].clamp(least, most)))?,
        }
    }
    Some(())
}
