//! RESCALE.

use crate::numeric::exp2;
use crate::numeric::scale::{apply_scale, fits_scale_32};
use crate::ops::elementwise::try_map_at;
use crate::ops::prelude::*;
use crate::ops::shared::{INPUT_ZP, OUTPUT_ZP, OVERFLOW, fitting};

const ROUNDING_MODE: Rule = Rule::error_if("rounding_mode");
const SCALE32_INPUT: Rule = Rule::error_if("scale32_not_int48");
const DOUBLE_ROUND: Rule = Rule::error_if("double_round_needs_scale32");
const BOTH_UNSIGNED: Rule = Rule::error_if("not_both_unsigned");
const UNSIGNED_TYPES: Rule = Rule::error_if("unsigned_only_8_or_16_bits");
const PER_CHANNEL_RANK: Rule = Rule::error_if("per_channel_rank");
const MULTIPLIER_TYPE: Rule = Rule::error_if("multiplier_type");
const CHANNELS: Rule = Rule::error_if("channel_count");
const MULTIPLIER: Rule = Rule::require("multiplier_not_negative");
const SHIFT: Rule = Rule::require("shift_in_range");
const VALUE: Rule = Rule::require("value_fits_shift");

pub(crate) static RESCALE: Operator = Operator {
    kind: Kind::Elementwise(Elementwise::Rescale),
    inputs: &[
        arg("input", "in_t"),
        typed("multiplier", ArgumentType::Any).dims(&["NC"]).constant(),
        typed("shift", ArgumentType::Fixed(DType::Int8)).dims(&["NC"]).constant(),
        Argument::zero_point("input_zp", "in_t"),
        Argument::zero_point("output_zp", "out_t"),
    ],
    outputs: &[arg("output", "out_t")],
    type_names: &["in_t", "out_t"],
    types: &[
        row(&[I8 | I16 | I32, I8 | I16 | I32], PRO_INT),
        row(&[I48, I8 | I16 | I32], EXT_INT16),
    ],
    rules: &[
        &[ROUNDING_MODE, SCALE32_INPUT, DOUBLE_ROUND, BOTH_UNSIGNED, UNSIGNED_TYPES],
        &[PER_CHANNEL_RANK, MULTIPLIER_TYPE, CHANNELS, INPUT_ZP, OUTPUT_ZP],
        &[MULTIPLIER, SHIFT, VALUE, OVERFLOW],
    ],
    needs: |node| {
        let extension = match node.attributes.rounding_mode {
            Some(RoundingMode::Double) => Some(Feature::DoubleRound),
            Some(RoundingMode::Inexact) => Some(Feature::InexactRound),
            _ => None,
        };
        (extension.into_iter().collect(), Version::V1_0)
    },
    check,
    require,
    eval,
    accuracy: |node| Ok(if is_inexact(node) { Accuracy::RescaleInexact } else { Accuracy::Exact }),
    bounds: Some(eval),
    ..Operator::DEFAULT
};

fn is_inexact(node: &Operands) -> bool {
    node.attributes.rounding_mode == Some(RoundingMode::Inexact)
}

fn check(node: &Operands) -> Inferred {
    let &Attributes {
        scale32, rounding_mode, per_channel, input_unsigned, output_unsigned, ..
    } = node.attributes;
    let (in_type, out_type, shape) = (node.dtype(0), node.outputs[0].dtype, node.shape(0)?);
    ensure!(ROUNDING_MODE, rounding_mode.is_some(), "it has no rounding mode");
    ensure!(SCALE32_INPUT, !scale32 || in_type != DType::Int48, "scale32 is set for int48");
    ensure!(
        DOUBLE_ROUND,
        scale32 || rounding_mode != Some(RoundingMode::Double),
        "DOUBLE_ROUND is used without scale32"
    );
    ensure!(
        BOTH_UNSIGNED,
        !(input_unsigned && output_unsigned),
        "both input and output are unsigned"
    );
    let is_narrow = in_type.bits() <= 16 && out_type.bits() <= 16;
    ensure!(
        UNSIGNED_TYPES,
        is_narrow || !(input_unsigned || output_unsigned),
        "one side of {in_type} to {out_type} is unsigned"
    );
    ensure!(PER_CHANNEL_RANK, !per_channel || !shape.is_empty(), "per_channel is set for rank 0");

    let (given, needed) = (node.dtype(1), if scale32 { DType::Int32 } else { DType::Int16 });
    ensure!(MULTIPLIER_TYPE, given == needed, "multiplier is {given}, but must be {needed}");
    let (given, needed) = (node.shape(1)?[0], if per_channel { shape[shape.len() - 1] } else { 1 });
    ensure!(
        CHANNELS,
        given == needed,
        "multiplier and shift have {given} values, but need {needed}"
    );

    for (input, rule, is_unsigned) in
        [(3, INPUT_ZP, input_unsigned), (4, OUTPUT_ZP, output_unsigned)]
    {
        // One that is known only at run time is checked then, and must not hold up the shape.
        if node.inputs[input].value.is_none() {
            continue;
        }
        let (dtype, value) = (node.dtype(input), zero_point(node, input, is_unsigned)?);
        let (allowed, holds) = match dtype {
            DType::Int8 => continue,
            DType::Int16 if is_unsigned => ("0 or 32768", value == 0 || value == 32768),
            _ => ("0", value == 0),
        };
        ensure!(rule, holds, "the zero point is {value}, but for {dtype} it must be {allowed}");
    }
    Ok(vec![dims(shape)])
}

/// The input's (3) or output's (4) zero point, extended as that side's values are.
pub(crate) fn zero_point(node: &Operands, input: usize, is_unsigned: bool) -> Checked<i64> {
    let value = node.scalar(input)?;
    Ok(if is_unsigned { node.dtype(input).zero_extend(value) } else { value })
}

/// The least and the greatest output.
pub(crate) fn output_range(node: &Operands) -> (i64, i64) {
    let dtype = node.outputs[0].dtype;
    if node.attributes.output_unsigned {
        (0, dtype.zero_extend(-1))
    } else {
        dtype.int_range().into_inner()
    }
}

fn require(node: &Operands) -> Checked {
    let (multipliers, shifts) = (node.value(1)?.to_vec::<i64>(), node.value(2)?.to_vec::<i64>());
    for (c, (multiplier, shift)) in multipliers.into_iter().zip(shifts).enumerate() {
        ensure!(MULTIPLIER, multiplier >= 0, "multiplier[{c}] = {multiplier}");
        ensure!(SHIFT, (2..=62).contains(&shift), "shift[{c}] = {shift}, not from 2 to 62");
    }
    Ok(())
}

fn eval(call: &mut Call) -> Evaluated {
    let &Attributes { scale32, rounding_mode, input_unsigned, output_unsigned, .. } =
        call.attributes;
    let (multipliers, shifts) = (call.value(1)?.to_vec::<i64>(), call.value(2)?.to_vec::<i64>());
    let (input_zp, output_zp) =
        (zero_point(call, 3, input_unsigned)?, zero_point(call, 4, output_unsigned)?);
    let (in_type, (min, max)) = (call.dtype(0), output_range(call));
    let (double_round, is_inexact) =
        (rounding_mode == Some(RoundingMode::Double), is_inexact(call));
    try_map_at(call, |offset, [x]: [i64; 1]| {
        let c = offset % multipliers.len();
        let (multiplier, shift) = (multipliers[c], shifts[c]);
        let value = if input_unsigned { in_type.zero_extend(x) } else { x } - input_zp;
        ensure!(
            VALUE,
            !scale32 || fits_scale_32(value, shift),
            "{value} needs more than the {shift} bits of its shift"
        );
        let scaled = apply_scale(value, multiplier, shift, double_round);
        fitting(scaled.into(), DType::Int32, format_args!("({value} * {multiplier}) >> {shift}"))?;
        fitting((scaled + output_zp).into(), DType::Int32, format_args!("{scaled} + {output_zp}"))?;
        let scaled = if is_inexact {
            inexact(call.mode, value, multiplier, shift, output_zp)
        } else {
            scaled
        };
        Ok((scaled + output_zp).clamp(min, max))
    })
}

/// INEXACT_ROUND: fp32 arithmetic, as in Arm's model, or an end of the range that is allowed.
fn inexact(mode: Mode, value: i64, multiplier: i64, shift: i64, output_zp: i64) -> i64 {
    let scale = exp2(-shift as i32);
    let out_ref = value as f64 * multiplier as f64 * scale;
    let err_bnd = 0.5 + (3.0 * out_ref.abs() + (out_ref + output_zp as f64).abs()) * exp2(-24);
    let rounded = match mode {
        Mode::Native => {
            f64::from(value as f32 * multiplier as f32 * scale as f32).round_ties_even()
        }
        Mode::Precise => out_ref.round_ties_even(),
        Mode::Compliance => (out_ref - err_bnd).ceil(),
        Mode::Bounds => (out_ref + err_bnd).floor(),
    };
    rounded as i64
}
