//! Elementwise nodes, alone and in the groups that `cpu` fuses.

use tosa_oracle::DType::*;
use tosa_oracle::{Attributes, DType, Mode, NanMode, Op, RoundingMode, Tensor, ValueId};

use super::{Dice, agree, check};
use crate::common::{eval, floats, ints, single, zero};

pub fn nan_mode(dice: &mut Dice) -> NanMode {
    dice.pick(&[NanMode::Propagate, NanMode::Ignore])
}

/// Adds `nodes` nodes after `x`. They may read any value so far, and some become outputs.
pub fn extend(dice: &mut Dice, mut x: ValueId, nodes: usize) {
    let mut values = vec![];
    for _ in 0..nodes {
        values.push(x);
        if dice.one_in(10) {
            dice.builder.output(x);
        }
        x = node(dice, x, &values);
    }
}

/// A shape that can be broadcast to `shape`.
pub fn other_shape(dice: &mut Dice, shape: &[usize]) -> Vec<usize> {
    let rarity = dice.pick(&[1, 2, 2, 1000]);
    shape.iter().map(|&n| if dice.one_in(rarity) { 1 } else { n }).collect()
}

fn node(dice: &mut Dice, x: ValueId, earlier: &[ValueId]) -> ValueId {
    use Op::*;
    let op = match dice.type_and_shape(x).0 {
        Bool => dice.pick(&[LogicalAnd, LogicalOr, LogicalXor, LogicalNot, Cast, Reshape]),
        Int8 | Int16 | Int32 if dice.one_in(5) => {
            dice.pick(&[BitwiseAnd, BitwiseOr, BitwiseXor, BitwiseNot, Negate])
        }
        Int32 if dice.one_in(10) => dice.pick(&[Abs, Clz]),
        Int8 => dice.pick(&[Rescale, Rescale, Table, Clamp, Cast, Mul, Reshape]),
        Int16 => dice.pick(&[Rescale, Rescale, Table, Clamp, Cast, Mul]),
        Int32 => dice.pick(&[Rescale, Rescale, Add, Sub, Mul, Maximum, Minimum, Cast, Reshape]),
        Int48 => Rescale,
        Fp8E4M3 => Cast,
        _ if dice.one_in(2) => dice.pick(&[Add, Sub, Mul, Maximum, Minimum, Clamp, Cast, Reshape]),
        _ if dice.one_in(4) => dice.pick(&[Floor, Ceil, Log, Sin, Cos]),
        _ => dice.pick(&[Abs, Negate, Reciprocal, Rsqrt, Exp, Erf, Sigmoid, Tanh, Clamp, Add]),
    };
    apply(dice, op, x, earlier)
}

/// Adds a node that reads `x`, and may read one of the `earlier` values too.
pub fn apply(dice: &mut Dice, op: Op, x: ValueId, earlier: &[ValueId]) -> ValueId {
    use Op::*;
    let (dtype, shape) = dice.type_and_shape(x);
    let (mut attributes, mut operands, mut output) =
        (Attributes::new().nan_mode(nan_mode(dice)), vec![x], dtype);
    match op {
        Rescale => return rescale(dice, x),
        Table if dtype == Int16 => {
            let entries: Vec<_> = (0..513).map(|_| dice.int(-16384, 16383)).collect();
            operands.push(dice.constant(ints(Int16, &[513], &entries)));
            output = Int32;
        }
        Table => {
            let table = dice.data(Int8, &[256]);
            operands.push(dice.constant(table));
        }
        Clamp => {
            let (min, max) = dice.pick(&[(0.0, 6.0), (-0.0, 0.0), (-100.0, -0.0), (-3.0, 96.0)]);
            attributes = attributes.min_val(min).max_val(max);
        }
        Cast => {
            output = dice.pick(match dtype {
                Bool => &[Int8, Int16, Int32, Fp32],
                Int8 => &[Bool, Int16, Int32, Fp16, Fp32],
                Int16 => &[Int8, Int32, Bf16, Fp32],
                Int32 => &[Bool, Int8, Int16, Fp16, Bf16, Fp32],
                Fp32 => &[Bool, Int8, Int32, Fp8E4M3, Fp16, Bf16],
                Fp8E4M3 => &[Fp16, Fp32],
                _ => &[Int16, Fp8E4M3, Fp32],
            });
        }
        Reshape => {
            let (len, last) = (shape.iter().product::<usize>(), shape[shape.len() - 1]);
            let columns = dice.pick(&[last, last, shape[0]]);
            operands.push(dice.entries(&[1, len / columns, columns]));
        }
        Negate => operands.extend([dice.zero_point(dtype), dice.zero_point(dtype)]),
        Add | Sub | Mul | Maximum | Minimum | BitwiseAnd | BitwiseOr | BitwiseXor | LogicalAnd
        | LogicalOr | LogicalXor => {
            let other = dice.pick(earlier);
            let other = if dice.type_and_shape(other) == (dtype, shape.clone()) && dice.one_in(2) {
                other
            } else {
                let shape = other_shape(dice, &shape);
                dice.operand(dtype, &shape)
            };
            operands.insert(dice.pick(&[0, 1, 1]), other);
        }
        _ => {}
    }
    if op == Mul {
        let shift = if dtype == Int32 { dice.pick(&[0, 0, 1, 20, 31, 63]) } else { 0 };
        operands.push(dice.constant(ints(Int8, &[1], &[shift])));
        output = if dtype.is_float() { dtype } else { Int32 };
    }
    dice.op(op, attributes, &operands, output)
}

fn rescale(dice: &mut Dice, x: ValueId) -> ValueId {
    let ((dtype, shape), output) = (dice.type_and_shape(x), dice.pick(&[Int8, Int8, Int16, Int32]));
    let (scale32, per_channel) = (dtype != Int48 && !dice.one_in(4), dice.one_in(2));
    let rounding = match dice.size(0, 7) {
        0..3 if scale32 => RoundingMode::Double,
        3 => RoundingMode::Inexact,
        _ => RoundingMode::Single,
    };
    let unsigned = if dtype.bits() <= 16 && output.bits() <= 16 { dice.size(0, 4) } else { 2 };
    let channels = if per_channel { shape[shape.len() - 1] } else { 1 };
    let (multiplier_type, top) = if scale32 { (Int32, 1 << 30) } else { (Int16, 1 << 14) };
    let least_shift = dice.pick(&[2, i64::from(dtype.bits().min(22)) + 1, 17, 30, 33, 33]);
    let multiplier = |_| {
        let any = dice.int(0, 2 * top - 1);
        dice.pick(&[top, top, 2 * top - 1, any, any])
    };
    let multipliers: Vec<_> = (0..channels).map(multiplier).collect();
    let spread = dice.pick(&[3, 8, 29]);
    let shifts: Vec<_> =
        (0..channels).map(|_| dice.int(least_shift, least_shift + spread)).collect();
    let zero_point = |dice: &mut Dice, dtype: DType, is_unsigned: bool| match dtype {
        Int16 if is_unsigned => dice.constant(ints(Int16, &[1], &[-32768])),
        _ => dice.zero_point(dtype),
    };
    let operands = [
        x,
        dice.constant(ints(multiplier_type, &[channels], &multipliers)),
        dice.constant(ints(Int8, &[channels], &shifts)),
        zero_point(dice, dtype, unsigned == 0),
        zero_point(dice, output, unsigned == 1),
    ];
    let attributes =
        Attributes::new().scale32(scale32).rounding_mode(rounding).per_channel(per_channel);
    let attributes = attributes.input_unsigned(unsigned == 0).output_unsigned(unsigned == 1);
    dice.op(Op::Rescale, attributes, &operands, output)
}

pub fn start(dice: &mut Dice, types: &[DType]) -> ValueId {
    let shape = [
        dice.size(1, 3),
        dice.size(1, 3),
        dice.size(1, 12),
        dice.channels() * dice.pick(&[1, 1, 1, 21]),
    ];
    let (dtype, rank) = (dice.pick(types), dice.size(1, 4));
    dice.operand(dtype, &shape[4 - rank..])
}

#[test]
fn rescales() {
    check(400, |dice| {
        let x = start(dice, &[Int8, Int16, Int32, Int32, Int48]);
        rescale(dice, x);
    });
}

#[test]
fn fused_nodes() {
    check(500, |dice| {
        let x = start(dice, &[Int8, Int16, Int32, Fp16, Bf16, Fp32, Fp32]);
        let nodes = dice.pick(&[1, 1, 2, 3, 8, 40]);
        extend(dice, x, nodes);
    });
}

/// Every exponent of fp32, with enough values that some lie too near a tie for the estimates.
#[test]
fn transcendentals() {
    let bits: Vec<u32> = (0..=u32::MAX).step_by(8191).collect();
    let x = [Tensor::new(Fp32, &[bits.len()], bits).unwrap()];
    for op in [Op::Cos, Op::Erf, Op::Exp, Op::Log, Op::Sigmoid, Op::Sin, Op::Tanh] {
        assert!(agree(&single(op, Attributes::new(), &x, Fp32), &x, Mode::Native, "a sweep"));
    }
}

/// e^-103 is 1.32 times the least subnormal.
#[test]
fn sigmoid_reaches_the_least_subnormal() {
    let y = eval(Op::Sigmoid, Attributes::new(), &[floats(Fp32, &[1], &[-103.0])], Fp32).unwrap();
    assert_eq!(y.as_slice::<u32>(), Some(&[1][..]));
}

/// The values on either side of `value_fits_shift`, in the last lane of a vector's tail.
#[test]
fn rescale_at_the_edge_of_its_range() {
    for (shift, multiplier) in (2..=31).flat_map(|shift| [(shift, 1 << 30), (shift, 1_234_567_891)])
    {
        let half = 1_i64 << (shift - 1);
        for (value, fits) in [(half - 1, true), (half, false), (-half, true), (-half - 1, false)] {
            let operands = [
                ints(Int32, &[17], &[&[0; 16][..], &[value]].concat()),
                ints(Int32, &[1], &[multiplier]),
                ints(Int8, &[1], &[shift]),
                zero(Int32),
                zero(Int32),
            ];
            let attributes = Attributes::new().scale32(true).rounding_mode(RoundingMode::Single);
            let graph = single(Op::Rescale, attributes, &operands, Int32);
            assert_eq!(agree(&graph, &operands[..1], Mode::Native, "an edge"), fits);
        }
    }
}
