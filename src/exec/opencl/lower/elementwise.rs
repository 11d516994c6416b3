//! Each elementwise operator as an expression over the functions of `floats.cl` and `scalar.cl`.

use super::epilogue::Epilogue;
use super::node::{Lowered, NO_KERNEL, Node};
use crate::ops::conversion::rescale::output_range;
use crate::ops::{Attributes, Op, RoundingMode};
use crate::tensor::{BLOCK_SIZE, DType};

/// Whether the device computes the operator in a wider type, and may round it otherwise.
pub(crate) fn is_transcendental(op: Op) -> bool {
    matches!(op, Op::Cos | Op::Erf | Op::Exp | Op::Log | Op::Pow | Op::Sigmoid | Op::Sin | Op::Tanh)
}

/// The stored element of the node's output.
pub(super) fn expression(node: &Node, epilogue: &mut Epilogue) -> Lowered<String> {
    let mut stored = Vec::new();
    for input in 0..node.inputs.len() {
        stored.push(operand(node, input, epilogue)?);
    }
    if let (Op::Select, [condition, on_true, on_false]) = (node.op, &stored[..]) {
        // Nothing is decoded, so a NaN keeps its bits.
        return Ok(format!("{condition} ? {on_true} : {on_false}"));
    }
    let decoded = stored.iter().zip(&node.inputs).map(|(x, o)| format!("decode_{}({x})", o.dtype));
    let values: Vec<String> = decoded.collect();
    let value = match node.op {
        Op::Cast => cast(node, &values[0]),
        Op::Clamp => clamp(node, &values[0], epilogue),
        Op::Rescale => rescale(node, &values),
        Op::Table if node.dtype(0) == DType::Int8 => format!("{}[{} + 128]", stored[1], values[0]),
        Op::Table => format!("lookup_int16({}, {}, &ok)", stored[1], values[0]),
        _ => arithmetic(node, &values)?,
    };
    Ok(format!("encode_{}({value})", node.out_type()))
}

fn operand(node: &Node, input: usize, epilogue: &mut Epilogue) -> Lowered<String> {
    let (shape, output, count) = (node.shape(input)?, node.output_shape(0)?, node.count()?);
    Ok(match (node.op, input) {
        (Op::Table, 1) => epilogue.parameters.pointer(node, input),
        (Op::Rescale, 1 | 2) => {
            epilogue.operand(node, input, &[1, shape[0]], &[count / shape[0], shape[0]])
        }
        (Op::CastFromBlockScaled, 1) => {
            let blocks = count / BLOCK_SIZE;
            epilogue.operand(node, input, &[blocks, 1], &[blocks, BLOCK_SIZE])
        }
        _ => epilogue.operand(node, input, shape, output),
    })
}

fn arithmetic(node: &Node, values: &[String]) -> Lowered<String> {
    let [a, b, c] = [0, 1, 2].map(|i| values.get(i).map_or("", String::as_str));
    let (is_float, bits) = (node.dtype(0).is_float(), node.dtype(0).bits());
    let (class, propagate) = (if is_float { "float" } else { "int" }, node.propagates_nans());
    let shift = format!("shift_count({b}, {bits}, &ok)");
    Ok(match node.op {
        Op::Add if is_float => format!("add_float({a}, {b})"),
        Op::Sub if is_float => format!("add_float({a}, negate_float({b}))"),
        Op::Mul if is_float => format!("product({a}, {b})"),
        Op::Abs if is_float => format!("abs_float({a})"),
        Op::Negate if is_float => format!("negate_float({a})"),
        Op::Add => format!("add_int({a}, {b}, {bits}, &ok)"),
        Op::Sub => format!("sub_int({a}, {b}, {bits}, &ok)"),
        Op::Mul => format!("mul_int({a}, {b}, {c}, {bits}, &ok)"),
        Op::Abs => format!("abs_int({a}, {bits}, &ok)"),
        Op::Negate => format!("negate_int({a}, {b}, {c}, {bits}, &ok)"),
        Op::IntDiv => format!("div_int({a}, {b}, {bits}, &ok)"),
        Op::Maximum => format!("max_{class}({a}, {b}, {propagate})"),
        Op::Minimum => format!("min_{class}({a}, {b}, {propagate})"),
        Op::Equal => format!("equal_{class}({a}, {b})"),
        Op::Greater => format!("greater_{class}({a}, {b})"),
        Op::GreaterEqual => format!("greater_equal_{class}({a}, {b})"),
        Op::BitwiseAnd | Op::LogicalAnd => format!("{a} & {b}"),
        Op::BitwiseOr | Op::LogicalOr => format!("{a} | {b}"),
        Op::BitwiseXor | Op::LogicalXor => format!("{a} ^ {b}"),
        Op::BitwiseNot => format!("~{a}"),
        Op::LogicalNot => format!("!{a}"),
        Op::Clz => format!("clz({a})"),
        Op::ArithmeticRightShift => format!("shift_right({a}, {shift}, {})", node.attributes.round),
        Op::LogicalLeftShift => format!("(ulong){a} << {shift}"),
        Op::LogicalRightShift => format!("(ulong)zero_extend({a}, {bits}) >> {shift}"),
        Op::Ceil => format!("ceil_float({a})"),
        Op::Floor => format!("floor_float({a})"),
        Op::Reciprocal => format!("div_float(1.0f, {a})"),
        Op::Rsqrt => format!("div_float(1.0f, sqrt_float({a}))"),
        Op::Pow => format!("pow_float({a}, {b}, &ok)"),
        Op::CastFromBlockScaled => format!("product({a}, {b})"),
        op if is_transcendental(op) => format!("{}_float({a})", op.name().to_lowercase()),
        _ => return Err(NO_KERNEL.into()),
    })
}

fn clamp(node: &Node, x: &str, epilogue: &mut Epilogue) -> String {
    let (is_float, propagate) = (node.dtype(0).is_float(), node.propagates_nans());
    let bounds = [node.attributes.min_val, node.attributes.max_val];
    if is_float {
        let [least, most] = bounds.map(|bound| epilogue.parameters.number("float", bound as f32));
        format!("min_float(max_float({x}, {least}, {propagate}), {most}, {propagate})")
    } else {
        let [least, most] = bounds.map(|bound| epilogue.parameters.number("int", bound as i64));
        format!("clamp({x}, {least}, {most})")
    }
}

/// An integer, with its bits read as unsigned if asked.
fn extended(x: &str, dtype: DType, is_unsigned: bool) -> String {
    if is_unsigned { format!("zero_extend({x}, {})", dtype.bits()) } else { x.to_owned() }
}

fn cast(node: &Node, x: &str) -> String {
    let (from, to) = (node.dtype(0), node.out_type());
    let x = extended(x, from, node.attributes.input_unsigned);
    match (from.is_float(), to.is_float()) {
        (true, false) if to == DType::Bool => format!("magnitude_of({x}) != 0"),
        (true, false) => format!("int_from_float({x}, {}, &ok)", to.bits()),
        (false, true) if to != DType::Fp32 && from.bits() > 24 => format!("sticky_float({x})"),
        (false, true) => format!("float_from_int({x})"),
        _ => x,
    }
}

fn rescale(node: &Node, values: &[String]) -> String {
    let &Attributes { scale32, rounding_mode, input_unsigned, output_unsigned, .. } =
        node.attributes;
    let [x, input_zp] = [0, 3].map(|i| extended(&values[i], node.dtype(0), input_unsigned));
    let output_zp = extended(&values[4], node.out_type(), output_unsigned);
    let operands = format!("{x} - {input_zp}, {}, {}", values[1], values[2]);
    let scaled = if scale32 {
        format!("scale_32({operands}, {}, &ok)", rounding_mode == Some(RoundingMode::Double))
    } else {
        format!("scale_16({operands}, {output_zp}, &ok)")
    };
    let (least, most) = output_range(node);
    if rounding_mode == Some(RoundingMode::Inexact) {
        // The exact result decides only whether a rule is broken.
        format!("({scaled}, clamp_int(scale_inexact({operands}) + {output_zp}, {least}L, {most}L))")
    } else {
        format!("clamp((int)({scaled} + {output_zp}), (int){least}, (int){most})")
    }
}
