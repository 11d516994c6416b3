//! The patterns of real networks, for which `cpu` has paths of their own.

use tosa_oracle::DType::*;
use tosa_oracle::{Attributes, DType, Op, Options, RoundingMode, Session, ValueId};

use super::chains::{apply, other_shape};
use super::{Dice, check};
use crate::common::{ints, zero};

/// A RESCALE by about 2^`exponent`, with the constants that converters choose.
fn rescale(dice: &mut Dice, x: ValueId, exponent: i64, output: DType) -> ValueId {
    let (dtype, shape) = dice.type_and_shape(x);
    let (scale32, per_channel) = (dtype != Int48, output != Int32 && dice.one_in(3));
    let channels = if per_channel { shape[shape.len() - 1] } else { 1 };
    let (bits, is_exact) = (if scale32 { 30 } else { 14 }, output == Int32 && !dice.one_in(3));
    let multiplier = |_| if is_exact { 1 << bits } else { dice.int(1 << bits, (2 << bits) - 1) };
    let multipliers: Vec<_> = (0..channels).map(multiplier).collect();
    let shifts: Vec<_> = (0..channels).map(|_| bits - exponent + dice.int(0, 1)).collect();
    let operands = [
        x,
        dice.constant(ints(if scale32 { Int32 } else { Int16 }, &[channels], &multipliers)),
        dice.constant(ints(Int8, &[channels], &shifts)),
        dice.zero_point(dtype),
        dice.zero_point(output),
    ];
    let is_double = scale32 && dice.one_in(6);
    let rounding = if is_double { RoundingMode::Double } else { RoundingMode::Single };
    let attributes =
        Attributes::new().scale32(scale32).rounding_mode(rounding).per_channel(per_channel);
    dice.op(Op::Rescale, attributes, &operands, output)
}

/// ADD, SUB or MUL. Narrow integers are widened first, sometimes too far, and narrowed again.
fn arithmetic(dice: &mut Dice, op: Op, operands: [ValueId; 2]) -> ValueId {
    let dtype = dice.type_and_shape(operands[0]).0;
    let headroom = 28 - i64::from(dtype.bits());
    let left = if op == Op::Mul { 1 } else { dice.pick(&[1, headroom, headroom, headroom + 2]) };
    let widen = |x| if dtype.is_float() { x } else { rescale(dice, x, left, Int32) };
    let mut operands = operands.map(widen).to_vec();
    operands.extend((op == Op::Mul).then(|| dice.constant(zero(Int8))));
    if dtype.is_float() {
        return dice.op(op, Attributes::new(), &operands, dtype);
    }
    let wide = dice.op(op, Attributes::new(), &operands, Int32);
    rescale(dice, wide, if op == Op::Mul { -i64::from(dtype.bits()) } else { -left }, dtype)
}

/// `op` for floats, and a table in its place for integers.
fn activation(dice: &mut Dice, x: ValueId, op: Op) -> ValueId {
    match dice.type_and_shape(x).0 {
        Int8 => apply(dice, Op::Table, x, &[]),
        Int16 => {
            let wide = apply(dice, Op::Table, x, &[]);
            rescale(dice, wide, -7, Int16)
        }
        _ => apply(dice, op, x, &[]),
    }
}

/// A reduction along the last axis.
fn reduce(dice: &mut Dice, op: Op, x: ValueId) -> ValueId {
    let (dtype, shape) = dice.type_and_shape(x);
    let attributes = Attributes::new().axis(shape.len() as i32 - 1);
    if dtype.is_float() || op != Op::ReduceSum {
        return dice.op(op, attributes, &[x], dtype);
    }
    let left = dice.pick(&[1, 1, 5, 14]);
    let wide = rescale(dice, x, left, Int32);
    let sum = dice.op(op, attributes, &[wide], Int32);
    rescale(dice, sum, -left - 5, dtype)
}

/// A MATMUL whose result has its operands' type.
fn product(dice: &mut Dice, a: ValueId, b: ValueId) -> ValueId {
    let dtype = dice.type_and_shape(a).0;
    let operands = [a, b, dice.zero_point(dtype), dice.zero_point(dtype)];
    let wide = match dtype {
        Int8 => Int32,
        Int16 => Int48,
        _ => return dice.op(Op::MatMul, Attributes::new(), &operands, dtype),
    };
    let sums = dice.op(Op::MatMul, Attributes::new(), &operands, wide);
    rescale(dice, sums, -3 - i64::from(dtype.bits()), dtype)
}

/// Adds nodes of one type after `x`, which read constants, other tensors and earlier results.
fn layers(dice: &mut Dice, x: ValueId, count: usize) -> ValueId {
    let ((dtype, shape), mut values) = (dice.type_and_shape(x), vec![x]);
    for _ in 0..count {
        let x = values[values.len() - 1];
        let op = dice.pick(&[Op::Add, Op::Sub, Op::Mul, Op::Clamp, Op::Exp]);
        if matches!(op, Op::Clamp | Op::Exp) {
            values.push(if op == Op::Exp {
                activation(dice, x, op)
            } else {
                apply(dice, op, x, &[])
            });
            continue;
        }
        let other = match dice.size(0, 4) {
            0 => dice.pick(&values),
            1 => dice.operand(dtype, &vec![1; shape.len()]),
            2 => {
                let op = dice.pick(&[Op::ReduceSum, Op::ReduceMax]);
                reduce(dice, op, x)
            }
            _ => {
                let shape = other_shape(dice, &shape);
                dice.operand(dtype, &shape)
            }
        };
        let operands = dice.pick(&[[x, other], [x, other], [other, x]]);
        values.push(arithmetic(dice, op, operands));
    }
    values[count]
}

#[test]
fn quantised_arithmetic() {
    check(250, |dice| {
        let shape = [dice.size(1, 2), dice.size(1, 14), dice.channels() * dice.pick(&[1, 1, 7])];
        let (dtype, count) = (dice.pick(&[Int8, Int8, Int8, Int16, Fp32]), dice.size(1, 6));
        let x = dice.input(dtype, &shape);
        layers(dice, x, count);
    });
}

/// Short chains, many of which the micro-kernel finishes by itself.
#[test]
fn products_with_activations() {
    check(200, |dice| {
        let (dtype, depth) = (dice.pick(&[Int8, Int8, Fp32]), dice.size(1, 70));
        let (rows, columns) = match dice.size(0, 7) {
            0 => (1, dice.size(1, 2100)),
            1 => (dice.size(250, 300), dice.size(1, 9)),
            _ => (dice.size(1, 40), dice.channels()),
        };
        let operands =
            [dice.input(dtype, &[2, rows, depth]), dice.operand(dtype, &[2, depth, columns])];
        let (y, count) = (product(dice, operands[0], operands[1]), dice.size(0, 2));
        layers(dice, y, count);
    });
}

/// Large enough to be run in bands, whose last may overlap the one before.
fn attention(dice: &mut Dice) {
    let (dtype, depth) = (dice.pick(&[Int8, Int8, Int16, Fp16, Fp32, Fp32]), dice.size(1, 9));
    let (rows, keys) = (dice.size(32, 90), dice.size(128, 150));
    let (batches, heads) = (dice.size(1, 2), dice.size(1, 2));
    let key_heads = dice.pick(&[1, heads]);
    let queries = dice.input(dtype, &[batches, heads, rows, depth]);
    let transposed_keys = dice.input(dtype, &[batches, key_heads, depth, keys]);
    let values = dice.input(dtype, &[batches, key_heads, keys, depth]);
    let mut scores = product(dice, queries, transposed_keys);
    let mask_shape = other_shape(dice, &[batches, heads, rows, keys]);
    let mask = dice.operand(dtype, &mask_shape);
    scores = arithmetic(dice, Op::Add, [scores, mask]);
    if dice.one_in(8) {
        dice.builder.output(scores);
    }
    let greatest = reduce(dice, Op::ReduceMax, scores);
    let below = arithmetic(dice, Op::Sub, [scores, greatest]);
    let powers = activation(dice, below, Op::Exp);
    let total = reduce(dice, Op::ReduceSum, powers);
    let factor = activation(dice, total, Op::Reciprocal);
    let weights = arithmetic(dice, Op::Mul, [powers, factor]);
    product(dice, weights, values);
}

#[test]
fn attention_layers() {
    check(24, attention);
}

#[test]
fn most_attention_layers_are_one_step() {
    let is_one_step = |&seed: &u64| {
        let mut dice = Dice::new(seed);
        attention(&mut dice);
        let (graph, inputs) = dice.finish();
        let timed = Session::new(graph.clone(), Options::default()).unwrap().run_timed(&inputs);
        let is_product = |node: &&usize| graph.main().nodes[**node].op == Op::MatMul;
        let steps = timed.map_or(vec![], |(_, steps)| steps);
        steps
            .iter()
            .any(|step| step.has_kernel && step.nodes.iter().filter(is_product).count() == 2)
    };
    assert!((0..24).filter(is_one_step).count() > 12);
}
