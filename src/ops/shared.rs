//! Rules and helpers that operators of several chapters have in common.

use super::prelude::*;
use super::signature::check_whole_blocks;
use crate::tensor::BLOCK_SIZE;

pub(crate) const AXIS: Rule = Rule::error_if("axis_in_range");
pub(crate) const INPUT_ZP: Rule = Rule::error_if("input_zero_point");
pub(crate) const WEIGHT_ZP: Rule = Rule::error_if("weight_zero_point");
pub(crate) const OUTPUT_ZP: Rule = Rule::error_if("output_zero_point");
pub(crate) const OVERFLOW: Rule = Rule::require("no_overflow");
pub(crate) const BLOCK_SIZE_VALID: Rule = Rule::error_if("block_size");
pub(crate) const SCALE_SHAPE: Rule = Rule::error_if("scale_shape");
/// The rules of operators that take values and scales as separate tensors.
pub(crate) const SCALED_RULES: &[Rule] =
    &[BLOCK_SIZE_VALID, super::signature::WHOLE_BLOCKS, SCALE_SHAPE];

/// The `axis` attribute, which must be an axis of the first input.
pub(crate) fn axis(node: &Operands) -> Checked<usize> {
    let (axis, rank) = (node.attributes.axis, node.shape(0)?.len());
    ensure!(
        AXIS,
        (0..rank as i64).contains(&axis.into()),
        "axis is {axis}, but the rank is {rank}"
    );
    Ok(axis as usize)
}

/// Only int8 has zero points other than 0. One that is known only at run time is checked then, and
/// must not hold up the rules on shapes, which kernels rely on.
pub(crate) fn check_zero_point(node: &Operands, input: usize, rule: Rule) -> Checked {
    let dtype = node.dtype(input);
    if dtype != DType::Int8 && node.inputs[input].value.is_some() {
        let value: f64 = node.scalar(input)?;
        ensure!(rule, value == 0.0, "the zero point is {value}, but for {dtype} it must be 0");
    }
    Ok(())
}

/// An integer result, which must be a value of `dtype`.
#[inline]
pub(crate) fn fitting(value: i128, dtype: DType, what: std::fmt::Arguments) -> Checked<i64> {
    match i64::try_from(value) {
        Ok(value) if dtype.int_range().contains(&value) => Ok(value),
        _ => Err(OVERFLOW.broken(format!("{what} = {value} overflows {dtype}"))),
    }
}

pub(crate) fn check_block_size(node: &Operands, needed: usize) -> Checked {
    let given = node.attributes.block_size as usize;
    ensure!(BLOCK_SIZE_VALID, given == needed, "block_size is {given}, but must be {needed}");
    Ok(())
}

/// The shape of the scales for values of this shape.
pub(crate) fn scale_shape(values: &[usize]) -> Checked<Vec<Dim>> {
    check_whole_blocks("the tensor of values", values)?;
    let mut shape = dims(values);
    shape[values.len() - 1] /= BLOCK_SIZE as Dim;
    Ok(shape)
}

/// Checks that the input after `values` holds their scales.
pub(crate) fn check_scales(node: &Operands, values: usize) -> Checked {
    check_block_size(node, BLOCK_SIZE)?;
    let (shape, given) = (node.shape(values)?, node.shape(values + 1)?);
    let needed = scale_shape(shape)?;
    ensure!(
        SCALE_SHAPE,
        dims(given) == needed,
        "values {shape:?} need scales {needed:?}, not {given:?}"
    );
    Ok(())
}

pub(crate) const LIST_LENGTH: Rule = Rule::error_if("list_length");

/// Checks a list of values and optional scales, followed by `others` inputs, and tells whether
/// it has scales.
pub(crate) fn check_values_and_scales(node: &Operands, others: usize) -> Checked<bool> {
    let (inputs, outputs) = (node.inputs.len() - others, node.outputs.len());
    ensure!(
        LIST_LENGTH,
        inputs == outputs && (1..=2).contains(&inputs),
        "the lists have {inputs} and {outputs} tensors, but must both have 1 or both 2"
    );
    if inputs == 2 { check_scales(node, 0) } else { check_block_size(node, 1) }?;
    Ok(inputs == 2)
}

#[inline]
pub(crate) fn is_nan<W: Copy + PartialOrd>(x: W) -> bool {
    x.partial_cmp(&x).is_none()
}

/// `compare_nan`, if either value is a NaN.
#[inline]
fn compare_nan<W: Copy + PartialOrd>(a: W, b: W, nan_mode: NanMode) -> Option<W> {
    let takes_a = is_nan(a) == (nan_mode == NanMode::Propagate);
    (is_nan(a) || is_nan(b)).then_some(if takes_a { a } else { b })
}

/// `apply_max_s`: of two equal values, such as the two zeros, the first.
#[inline]
pub(crate) fn apply_max<W: Copy + PartialOrd>(a: W, b: W, nan_mode: NanMode) -> W {
    compare_nan(a, b, nan_mode).unwrap_or(if a >= b { a } else { b })
}

/// `apply_min_s`: of two equal values, the second.
#[inline]
pub(crate) fn apply_min<W: Copy + PartialOrd>(a: W, b: W, nan_mode: NanMode) -> W {
    compare_nan(a, b, nan_mode).unwrap_or(if a < b { a } else { b })
}

/// Evaluates `$body` with `$W` naming `f64` or `i64`, as suits the first input of `$call`.
macro_rules! by_class {
    ($call:expr, $W:ident => $body:expr) => {
        if $call.dtype(0).is_float() {
            type $W = f64;
            $body
        } else {
            type $W = i64;
            $body
        }
    };
}
pub(crate) use by_class;
