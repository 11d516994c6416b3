//! The lists of the SPECIAL generator. The specification does not give them, and a descriptor
//! only names one, so their order is Arm's.

use Value::*;
use serde::Deserialize;

use super::Operand;
use crate::numeric::FloatFormat;

/// Which list of values to use.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(crate) enum SpecialSet {
    /// The list that belongs to the operator.
    #[default]
    Default,
    CastFpToInt,
    ReduceProductOverflowInf,
    ReduceProductUnderflowZero,
    ReduceProductSubnormalIntermediate,
    AllMaxValues,
    AllLowestValues,
    AllZeroes,
    AllSmallValues,
    FirstMaxThenZeroes,
    FirstLowestThenZeroes,
    FirstMaxThenMinusOnes,
    FirstLowestThenPlusOnes,
}

/// A value, described so that it means something in every type.
#[derive(Clone, Copy, Debug)]
pub(super) enum Value {
    Scalar(f64),
    Max,
    Lowest,
    NormalMin,
    SubnormalMin,
    Infinity,
    NaN,
    /// One ulp of `Max`, so adding it to `Max` overflows.
    UlpOfMax,
    /// The largest shift that the type allows.
    MaxShift,
    /// Twice the limit of another type, to overflow a CAST to it; at most `Max`.
    Twice(f64),
    Minus(&'static Value),
    /// A random value from one to the other.
    Between(&'static Value, &'static Value),
    /// A random integer of at most this magnitude.
    Within(&'static Value),
    /// A random odd number from 3 to 11.
    SmallOdd,
    /// A random even number from 2 to 10.
    SmallEven,
}

const ZERO: Value = Scalar(0.0);
const HALF: Value = Scalar(0.5);
const ONE: Value = Scalar(1.0);
const TWO: Value = Scalar(2.0);
const TEN: Value = Scalar(10.0);
const INF: Value = Infinity;
const NEG_ZERO: Value = Minus(&ZERO);
const NEG_ONE: Value = Minus(&ONE);
const NEG_MAX: Value = Minus(&Max);
const NEG_INF: Value = Minus(&INF);
const ANY: Value = Between(&Lowest, &Max);
const FROM_ONE: Value = Between(&ONE, &Max);
const FROM_ZERO: Value = Between(&ZERO, &Max);
const UP_TO_ZERO: Value = Between(&Lowest, &ZERO);

/// For the sets with one extreme element: that element, and all the others.
pub(super) fn first_then(set: SpecialSet) -> Option<(Value, Value)> {
    match set {
        SpecialSet::FirstMaxThenZeroes => Some((Max, ZERO)),
        SpecialSet::FirstLowestThenZeroes => Some((Lowest, ZERO)),
        SpecialSet::FirstMaxThenMinusOnes => Some((Max, NEG_ONE)),
        SpecialSet::FirstLowestThenPlusOnes => Some((Lowest, ONE)),
        _ => None,
    }
}

/// The values that fill the operand, over and over; none if the set has none for it.
pub(super) fn cycle(set: SpecialSet, operand: &Operand) -> Vec<Value> {
    match (set, operand.dtype.is_float()) {
        (SpecialSet::Default, true) => floats_of(operand.op, operand.position),
        (SpecialSet::Default, false) => ints_of(operand.op, operand.position),
        (SpecialSet::CastFpToInt, true) => CAST_TO_INT.to_vec(),
        (SpecialSet::ReduceProductOverflowInf, true) => vec![Max, TWO, ONE],
        (SpecialSet::ReduceProductUnderflowZero, true) => vec![NormalMin, NormalMin, ONE],
        (SpecialSet::ReduceProductSubnormalIntermediate, true) => {
            vec![NormalMin, HALF, Max, HALF, ONE]
        }
        (SpecialSet::AllMaxValues, false) => vec![Max],
        (SpecialSet::AllLowestValues, false) => vec![Lowest],
        (SpecialSet::AllZeroes, false) => vec![ZERO],
        (SpecialSet::AllSmallValues, false) => vec![Within(&TWO)],
        _ => vec![],
    }
}

/// A table has a row for each case, and a column for each input of the operator.
fn column<const N: usize>(table: &[[Value; N]], position: usize) -> Vec<Value> {
    table.iter().filter_map(|row| row.get(position).copied()).collect()
}

fn floats_of(op: &str, position: usize) -> Vec<Value> {
    match op {
        "EQUAL" | "GREATER" | "GREATER_EQUAL" => column(FLOAT_COMPARE, position),
        "MAXIMUM" | "MINIMUM" => column(FLOAT_EXTREMUM, position),
        "ADD" => column(FLOAT_ADD, position),
        "SUB" => column(FLOAT_SUB, position),
        "MUL" => column(FLOAT_MUL, position),
        "POW" => column(FLOAT_POW, position),
        "CONV2D"
        | "CONV3D"
        | "DEPTHWISE_CONV2D"
        | "TRANSPOSE_CONV2D"
        | "MATMUL"
        | "AVG_POOL2D"
        | "AVG_POOL2D_ADAPTIVE"
        | "REDUCE_SUM"
        | "REDUCE_PRODUCT" => column(FLOAT_SUMS, position),
        "CAST" => {
            let too_large = CAST_OVERFLOWS.iter();
            let both_signs = too_large.clone().copied().chain(too_large.map(Minus));
            FLOAT_ANY[..8].iter().copied().chain([NaN]).chain(both_signs).collect()
        }
        _ => FLOAT_ANY.to_vec(),
    }
}

fn ints_of(op: &str, position: usize) -> Vec<Value> {
    match op {
        "EQUAL" | "GREATER" | "GREATER_EQUAL" | "MAXIMUM" | "MINIMUM" | "BITWISE_AND"
        | "BITWISE_OR" | "BITWISE_XOR" => column(INT_PAIRS, position),
        "ARITHMETIC_RIGHT_SHIFT" | "LOGICAL_LEFT_SHIFT" | "LOGICAL_RIGHT_SHIFT" => {
            column(INT_SHIFT, position)
        }
        "ADD" => column(INT_ADD, position),
        "SUB" => column(INT_SUB, position),
        "MUL" => column(INT_MUL, position),
        "INTDIV" => column(INT_DIV, position),
        "RESCALE" => column(INT_RESCALE, position),
        "ABS" | "NEGATE" => vec![ZERO, Max, NEG_MAX, ONE, NEG_ONE, Within(&Max)],
        _ => vec![ZERO, Lowest, Max, NEG_MAX, ONE, NEG_ONE, ANY],
    }
}

#[rustfmt::skip]
const FLOAT_ANY: &[Value] = &[
    ZERO, NEG_ZERO, INF, NEG_INF, NormalMin, Minus(&NormalMin), Max, NEG_MAX,
    SubnormalMin, Minus(&SubnormalMin), ONE, NEG_ONE, NaN,
];

const CAST_OVERFLOWS: &[Value] = &[
    Twice(FloatFormat::FP8E4M3.normal_max),
    Twice(FloatFormat::FP8E5M2.normal_max),
    Twice(FloatFormat::FP6E2M3.normal_max),
    Twice(FloatFormat::FP6E3M2.normal_max),
    Twice(FloatFormat::FP4E2M1.normal_max),
    Twice(FloatFormat::BF16.normal_max),
    Twice(FloatFormat::FP16.normal_max),
    Twice(FloatFormat::FP32.normal_max),
];

#[rustfmt::skip]
const CAST_TO_INT: &[Value] = &[
    ZERO, NEG_ZERO, HALF, Minus(&HALF), Scalar(1.5), Scalar(-1.5),
    INF, NEG_INF, NormalMin, Minus(&NormalMin), Max, NEG_MAX,
    Twice(127.0), Twice(32767.0), Twice(2147483647.0),
    Minus(&Twice(128.0)), Minus(&Twice(32768.0)), Minus(&Twice(2147483648.0)),
];

#[rustfmt::skip]
const FLOAT_COMPARE: &[[Value; 2]] = &[
    [INF, INF], [NEG_INF, NEG_INF], [INF, NEG_INF], [NEG_INF, INF],
    [NEG_ZERO, ZERO], [ZERO, NEG_ZERO],
    [NaN, FROM_ONE], [FROM_ONE, NaN], [NaN, INF], [INF, NaN], [NaN, NEG_INF], [NEG_INF, NaN],
    [NaN, NaN],
];

#[rustfmt::skip]
const FLOAT_EXTREMUM: &[[Value; 2]] = &[
    [ZERO, NEG_ZERO], [INF, NEG_INF], [NormalMin, Minus(&NormalMin)], [Max, NEG_MAX],
    [FROM_ONE, NaN], [NaN, Minus(&FROM_ONE)],
];

/// Overflows when added to `Max`.
const LARGE: Value = Between(&UlpOfMax, &Max);

#[rustfmt::skip]
const FLOAT_ADD: &[[Value; 2]] = &[
    [LARGE, Max], [NEG_MAX, Minus(&LARGE)], [Max, UlpOfMax], [Minus(&UlpOfMax), NEG_MAX],
    [INF, NEG_INF], [INF, INF], [NEG_INF, NEG_INF], [INF, FROM_ONE], [FROM_ONE, NEG_INF],
    [NaN, FROM_ONE], [FROM_ONE, NaN],
];

#[rustfmt::skip]
const FLOAT_SUB: &[[Value; 2]] = &[
    [Max, Minus(&LARGE)], [NEG_MAX, LARGE], [Max, Minus(&UlpOfMax)], [Minus(&UlpOfMax), Max],
    [INF, INF], [NEG_INF, NEG_INF], [INF, NEG_INF], [NEG_INF, INF],
    [INF, FROM_ONE], [NEG_INF, FROM_ONE], [FROM_ONE, INF], [FROM_ONE, NEG_INF],
    [NaN, FROM_ONE], [FROM_ONE, NaN],
];

#[rustfmt::skip]
const FLOAT_MUL: &[[Value; 2]] = &[
    [Max, Between(&TWO, &Max)], [NEG_MAX, Minus(&Between(&TWO, &Max))],
    [NEG_MAX, Between(&TWO, &TEN)], [Max, Minus(&Between(&TWO, &TEN))],
    [INF, ZERO], [NEG_INF, ZERO], [INF, NEG_ZERO], [NEG_INF, NEG_ZERO],
    [INF, INF], [NEG_INF, NEG_INF], [INF, NEG_INF], [NEG_INF, INF],
    [NaN, FROM_ONE], [FROM_ONE, NaN],
];

const NORMAL: Value = Between(&NormalMin, &Max);

#[rustfmt::skip]
#[expect(clippy::approx_constant, reason = "six digits give other bits than e and the root of 2")]
const FLOAT_POW: &[[Value; 2]] = &[
    [NORMAL, Scalar(2.71828)], [NORMAL, Scalar(-2.71828)],
    [NORMAL, Scalar(1.41421)], [NORMAL, Scalar(-1.41421)],
    [Max, Between(&TWO, &Max)], [Max, SmallOdd], [Max, SmallEven],
    [ZERO, ONE], [ZERO, TWO], [ZERO, Max], [TEN, ZERO], [Max, ZERO],
];

/// Input, weight, bias.
#[rustfmt::skip]
const FLOAT_SUMS: &[[Value; 3]] = &[
    [ZERO, NEG_ZERO, ZERO], [INF, NEG_INF, ONE], [NaN, ONE, ONE],
    [NormalMin, NormalMin, ZERO], [ONE, NormalMin, NormalMin],
];

#[rustfmt::skip]
const INT_PAIRS: &[[Value; 2]] = &[
    [Max, ZERO], [ZERO, Max], [Lowest, ZERO], [ZERO, Lowest],
    [ZERO, ANY], [ANY, ZERO], [Max, ANY], [ANY, Max], [Lowest, ANY], [ANY, Lowest],
    [ZERO, ZERO],
];

const SHIFT: Value = Between(&ZERO, &MaxShift);

#[rustfmt::skip]
const INT_SHIFT: &[[Value; 2]] = &[
    [Max, SHIFT], [Max, ZERO], [Max, MaxShift],
    [ZERO, SHIFT], [ZERO, ZERO], [ZERO, MaxShift],
    [Lowest, SHIFT], [Lowest, ZERO], [Lowest, MaxShift],
    [ANY, ZERO], [ANY, MaxShift],
];

#[rustfmt::skip]
const INT_ADD: &[[Value; 2]] = &[
    [Max, Lowest], [Max, NEG_MAX], [NEG_MAX, Max], [Max, ZERO], [Max, UP_TO_ZERO],
    [Lowest, Max], [Lowest, ZERO], [Lowest, FROM_ZERO],
    [ZERO, Max], [ZERO, Lowest], [UP_TO_ZERO, Max], [FROM_ZERO, Lowest],
];

#[rustfmt::skip]
const INT_SUB: &[[Value; 2]] = &[
    [Max, Max], [Max, ZERO], [Max, FROM_ZERO],
    [ZERO, Max], [NEG_ONE, Lowest], [FROM_ZERO, Max], [UP_TO_ZERO, Lowest],
    [Lowest, Lowest], [Lowest, ZERO], [Lowest, NEG_ONE], [Lowest, UP_TO_ZERO],
];

#[rustfmt::skip]
const INT_MUL: &[[Value; 2]] = &[
    [Max, ZERO], [Max, ONE], [Max, NEG_ONE], [Lowest, ZERO], [Lowest, ONE],
    [ZERO, Max], [ZERO, Lowest], [ZERO, ANY], [ONE, Max], [ONE, Lowest], [ONE, ANY],
    [NEG_ONE, Max], [NEG_ONE, FROM_ZERO], [NEG_ONE, Minus(&FROM_ZERO)],
    [ANY, ZERO], [ANY, ONE], [FROM_ZERO, NEG_ONE], [Minus(&FROM_ZERO), NEG_ONE],
];

#[rustfmt::skip]
const INT_DIV: &[[Value; 2]] = &[
    [ZERO, Max], [ZERO, Lowest], [ZERO, ANY],
    [Max, ONE], [Max, FROM_ONE], [Max, Minus(&FROM_ONE)],
    [Lowest, FROM_ONE], [Lowest, ONE], [NEG_MAX, Minus(&FROM_ONE)],
    [ANY, Max], [ANY, Lowest],
];

/// Input, multiplier, shift and the two zero points.
const INT_RESCALE: &[[Value; 5]] = &[
    [Minus(&TWO), ZERO, TWO, ZERO, ZERO],
    [Minus(&TWO), Max, TWO, ZERO, ZERO],
    [ONE, ZERO, TWO, ZERO, ZERO],
    [ONE, Max, TWO, ZERO, ZERO],
    [Lowest, ZERO, Scalar(62.0), ZERO, ZERO],
    [Lowest, Max, Scalar(62.0), ZERO, ZERO],
    [Max, ZERO, Scalar(62.0), ZERO, ZERO],
    [Max, Max, Scalar(62.0), ZERO, ZERO],
];
