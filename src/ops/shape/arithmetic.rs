//! Arithmetic on the entries of shapes.

use super::{MAX_LENGTH, SAME_LENGTH, SHAPE, TWO_SHAPES, common_length, shape_output};
use crate::ops::prelude::*;
use crate::ops::shared::OVERFLOW;

const NOT_NEGATIVE: Rule = Rule::require("input_not_negative");
const POSITIVE: Rule = Rule::require("input_positive");
const DIVISOR: Rule = Rule::require("divisor_positive");
const EXPONENT: Rule = Rule::require("exponent_in_range");

const BINARY: Operator = Operator {
    inputs: TWO_SHAPES,
    rules: &[&[SAME_LENGTH, MAX_LENGTH]],
    check: |node| Ok(vec![vec![common_length(node)?]]),
    ..SHAPE
};
const GROWING: Operator = Operator { rules: &[&[SAME_LENGTH, MAX_LENGTH, OVERFLOW]], ..BINARY };
const DIVIDING: Operator =
    Operator { rules: &[&[SAME_LENGTH, MAX_LENGTH, NOT_NEGATIVE, DIVISOR]], ..BINARY };
const LOGARITHM: Operator =
    Operator { inputs: &[shape_arg("input")], rules: &[&[MAX_LENGTH, POSITIVE]], ..SHAPE };

pub(crate) static ADD_SHAPE: Operator =
    Operator { eval: |call| grown(call, "+", |a, b| a + b), ..GROWING };
pub(crate) static SUB_SHAPE: Operator =
    Operator { eval: |call| grown(call, "-", |a, b| a - b), ..GROWING };
pub(crate) static MUL_SHAPE: Operator =
    Operator { eval: |call| grown(call, "*", |a, b| a * b), ..GROWING };
pub(crate) static MAX_SHAPE: Operator =
    Operator { eval: |call| zipped(call, |a, b| Ok(a.max(b))), ..BINARY };
pub(crate) static MIN_SHAPE: Operator =
    Operator { eval: |call| zipped(call, |a, b| Ok(a.min(b))), ..BINARY };
pub(crate) static MOD_SHAPE: Operator =
    Operator { eval: |call| zipped(call, |a, b| divided(a, b, |a, b| a % b)), ..DIVIDING };
pub(crate) static DIV_FLOOR_SHAPE: Operator =
    Operator { eval: |call| quotient(call, |a, b| a / b), ..DIVIDING };
pub(crate) static DIV_CEIL_SHAPE: Operator =
    Operator { eval: |call| quotient(call, |a, b| (a + b - 1) / b), ..DIVIDING };
pub(crate) static LOG2_FLOOR_SHAPE: Operator =
    Operator { eval: |call| logarithm(call, Dim::ilog2), ..LOGARITHM };
pub(crate) static LOG2_CEIL_SHAPE: Operator =
    Operator { eval: |call| logarithm(call, |x| (2 * x - 1).ilog2()), ..LOGARITHM };

pub(crate) static EXP2_SHAPE: Operator = Operator {
    inputs: &[shape_arg("input")],
    rules: &[&[MAX_LENGTH, EXPONENT]],
    eval: |call| {
        let (level, limit) = (call.level, Dim::from(call.level.max().log2_size));
        mapped(call, |_, x| {
            ensure!(
                EXPONENT,
                (0..limit).contains(&x),
                "the exponent is {x}; level {level} allows 0 to {}",
                limit - 1
            );
            Ok(1 << x)
        })
    },
    ..SHAPE
};

fn mapped(call: &Call, f: impl Fn(usize, Dim) -> Checked<Dim>) -> Evaluated {
    let (input, shape) = (call.entries(0)?, call.output_shape(0)?);
    let entries = input.iter().enumerate().map(|(i, &x)| f(i, x).map_err(|stop| stop.at(shape, i)));
    shape_output(call, &entries.collect::<Checked<Vec<_>>>()?)
}

fn zipped(call: &Call, f: impl Fn(Dim, Dim) -> Checked<Dim>) -> Evaluated {
    let second = call.entries(1)?;
    mapped(call, |i, a| f(a, second[i]))
}

/// The results must fit `tensor_size_t`, which we take to have 64 bits at every level.
fn grown(call: &Call, symbol: &str, f: fn(Dim, Dim) -> Dim) -> Evaluated {
    zipped(call, |a, b| {
        ensure!(OVERFLOW, i64::try_from(f(a, b)).is_ok(), "{a} {symbol} {b} overflows a size");
        Ok(f(a, b))
    })
}

fn divided(a: Dim, b: Dim, f: fn(Dim, Dim) -> Dim) -> Checked<Dim> {
    ensure!(NOT_NEGATIVE, a >= 0, "the dividend is {a}");
    ensure!(DIVISOR, b >= 1, "{a} is divided by {b}");
    Ok(f(a, b))
}

/// The draft's text allows no negative operand, but Arm's conformance suite divides two of them
/// and expects a size.
fn quotient(call: &Call, f: fn(Dim, Dim) -> Dim) -> Evaluated {
    zipped(call, |a, b| if a < 0 && b < 0 { divided(-a, -b, f) } else { divided(a, b, f) })
}

fn logarithm(call: &Call, f: fn(Dim) -> u32) -> Evaluated {
    mapped(call, |_, x| {
        ensure!(POSITIVE, x >= 1, "{x} has no logarithm");
        Ok(f(x).into())
    })
}
