//! The three shifts.

use super::bitwise::BITWISE_TYPES;
use crate::ops::elementwise::{BINARY, BROADCAST_RULES, try_map};
use crate::ops::prelude::*;

const SHIFT_IN_RANGE: Rule = Rule::require("shift_in_range");

const SHIFT: Operator = Operator {
    kind: Kind::Elementwise(Elementwise::Shift),
    types: &[row(&[I8 | I16 | I32], PRO_ANY), INT64],
    rules: &[BROADCAST_RULES, &[SHIFT_IN_RANGE]],
    ..BINARY
};

/// Applies `f` to each value and its shift, which must be less than the type's width.
fn shifted(call: &Call, f: impl Fn(i64, i64) -> i64) -> Evaluated {
    let dtype = call.dtype(0);
    let most = i64::from(dtype.bits()) - 1;
    try_map(call, |[value, shift]| {
        ensure!(
            SHIFT_IN_RANGE,
            (0..=most).contains(&shift),
            "the shift is {shift}, but {dtype} allows 0 to {most}"
        );
        Ok(f(value, shift))
    })
}

pub(crate) static ARITHMETIC_RIGHT_SHIFT: Operator = Operator {
    types: BITWISE_TYPES,
    eval: |call| {
        let round = call.attributes.round;
        shifted(call, |value, shift| {
            let last_bit_lost = if round && shift > 0 { (value >> (shift - 1)) & 1 } else { 0 };
            (value >> shift) + last_bit_lost
        })
    },
    ..SHIFT
};

pub(crate) static LOGICAL_LEFT_SHIFT: Operator =
    Operator { eval: |call| shifted(call, |value, shift| value << shift), ..SHIFT };

pub(crate) static LOGICAL_RIGHT_SHIFT: Operator = Operator {
    eval: |call| {
        let dtype = call.dtype(0);
        shifted(call, |value, shift| (dtype.zero_extend(value) as u64 >> shift) as i64)
    },
    ..SHIFT
};
