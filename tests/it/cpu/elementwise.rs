//! The elementwise operators whose operands must be chosen with care, and those of Booleans.

use tosa_oracle::DType::*;
use tosa_oracle::{Attributes, DType, Mode, Op, Tensor, ValueId};

use super::chains::{apply, other_shape, start};
use super::windows::follow;
use super::{Dice, agree, check, nodes_in_kernels};
use crate::common::{floats, ints, single};

/// An operand whose values `value` picks. One in ten also has the `wrong` value somewhere.
fn operand(
    dice: &mut Dice,
    dtype: DType,
    shape: &[usize],
    value: impl Fn(&mut Dice) -> f64,
    wrong: f64,
) -> ValueId {
    let mut values: Vec<f64> = (0..shape.iter().product()).map(|_| value(dice)).collect();
    if dice.one_in(10) {
        let position = dice.size(0, values.len() - 1);
        values[position] = wrong;
    }
    dice.given(match dtype.is_float() {
        true => floats(dtype, shape, &values),
        false => ints(dtype, shape, &values.iter().map(|&x| x as i64).collect::<Vec<_>>()),
    })
}

#[test]
fn shifts_and_divisions() {
    check(100, |dice| {
        use Op::*;
        let op = dice.pick(&[ArithmeticRightShift, LogicalLeftShift, LogicalRightShift, IntDiv]);
        let x = start(dice, if op == IntDiv { &[Int32] } else { &[Int8, Int16, Int32] });
        let (dtype, shape) = dice.type_and_shape(x);
        let (shape, bits) = (other_shape(dice, &shape), i64::from(dtype.bits()));
        let other = if op == IntDiv {
            let most = dice.pick(&[2, 100, i32::MAX.into()]);
            let divisor = |dice: &mut Dice| (dice.int(1, most) * dice.pick(&[1, -1])) as f64;
            operand(dice, dtype, &shape, divisor, 0.0)
        } else {
            let wrong = dice.pick(&[-1, bits]) as f64;
            operand(dice, dtype, &shape, |dice| dice.int(0, bits - 1) as f64, wrong)
        };
        let attributes = Attributes::new().round(dice.one_in(2));
        let y = dice.op(op, attributes, &[x, other], dtype);
        follow(dice, y);
    });
}

#[test]
fn powers() {
    check(40, |dice| {
        let (dtype, shape) = (dice.pick(&[Fp16, Bf16, Fp32]), [dice.size(1, 9), dice.channels()]);
        // Small whole numbers have powers that are exact, or exactly half-way between two floats.
        let unit = dice.pick(&[1.0, 0.5, 0.013]);
        let wrong = dice.pick(&[-0.0, 0.0, -1.0, f64::INFINITY, f64::NAN]);
        let x = operand(dice, dtype, &shape, |dice| dice.int(1, 5000) as f64 * unit, wrong);
        let (shape, most) = (other_shape(dice, &shape), dice.pick(&[3, 3, 60]));
        let y = operand(dice, dtype, &shape, |dice| dice.int(-most, most) as f64 * unit, wrong);
        let z = dice.op(Op::Pow, Attributes::new(), &[x, y], dtype);
        follow(dice, z);
    });
}

#[test]
fn comparisons_and_selections() {
    check(100, |dice| {
        let x = start(dice, &[Int32, Fp16, Bf16, Fp32]);
        let (dtype, shape) = dice.type_and_shape(x);
        let [a, b] = [(); 2].map(|()| {
            let shape = other_shape(dice, &shape);
            if dice.one_in(4) { x } else { dice.operand(dtype, &shape) }
        });
        let op = dice.pick(&[Op::Equal, Op::Greater, Op::GreaterEqual]);
        let mut y = dice.op(op, Attributes::new(), &[x, a], Bool);
        if dice.one_in(2) {
            y = dice.op(Op::Select, Attributes::new(), &[y, b, x], dtype);
        }
        follow(dice, y);
    });
}

/// Runs a node that must have a kernel.
fn agree_in_kernel(op: Op, operands: &[Tensor], output: DType) {
    let graph = single(op, Attributes::new(), operands, output);
    assert!(agree(&graph, &operands[..1], Mode::Native, "every value"));
    assert_eq!(nodes_in_kernels(&graph, &operands[..1]), [1, 1]);
}

#[test]
fn functions_of_every_16_bit_float() {
    for dtype in [Fp16, Bf16] {
        let x = [Tensor::new(dtype, &[1 << 16], (0..=u16::MAX).collect()).unwrap()];
        for op in [Op::Cos, Op::Erf, Op::Exp, Op::Log, Op::Sigmoid, Op::Sin, Op::Tanh] {
            agree_in_kernel(op, &x, dtype);
        }
    }
}

/// The table has the steepest slopes that are allowed, and one in the middle that is not.
#[test]
fn int16_table_beside_a_pole() {
    let entry = |i: i64| if i <= 256 { -(i % 2) * 32767 - 1 } else { 32767 - (1 - i % 2) * 32767 };
    let table = ints(Int16, &[513], &(0..513).map(entry).collect::<Vec<_>>());
    let values: Vec<i64> = (-32768..32768).filter(|x| !(0..128).contains(x)).skip(1).collect();
    agree_in_kernel(Op::Table, &[ints(Int16, &[values.len()], &values), table.clone()], Int32);
    for x in [0, 127] {
        let operands = [ints(Int16, &[1], &[x]), table.clone()];
        let graph = single(Op::Table, Attributes::new(), &operands, Int32);
        assert!(!agree(&graph, &operands[..1], Mode::Native, "the pole"));
    }
}

/// Each is at or beside a tie of bf16, where rounding to fp32 first would give the tie.
#[test]
fn large_integers_are_rounded_once() {
    let ties = (24..31).flat_map(|bit| [1, 3].map(|odd| (1_i64 << bit) + (odd << (bit - 8))));
    let values: Vec<i64> = ties.flat_map(|x| [x - 1, x, x + 1, 1 - x, -x, -1 - x]).collect();
    agree_in_kernel(Op::Cast, &[ints(Int32, &[values.len()], &values)], Bf16);
}

/// A short last axis makes the result one long row, whose tiles start anywhere in the real rows.
#[test]
fn broadcasts_with_a_short_last_axis() {
    check(60, |dice| {
        let shape = [dice.size(1, 4), dice.size(1, 30), dice.size(1, 40), dice.size(1, 15)];
        let (dtype, op) = dice.pick(&[(Int8, Op::BitwiseXor), (Fp16, Op::Sub), (Fp32, Op::Sub)]);
        let operands = [(); 2].map(|()| {
            let shape = other_shape(dice, &shape);
            dice.input(dtype, &shape)
        });
        let y = dice.op(op, Attributes::new(), &operands, dtype);
        follow(dice, y);
    });
}

/// Alone, these nodes are not widened. The tensors have more than one task's elements.
#[test]
fn single_nodes_on_bytes() {
    check(40, |dice| {
        use Op::*;
        let (dtype, len) = (dice.pick(&[Bool, Int8, Int8, Int16]), dice.pick(&[7, 100, 33_000]));
        let op = dice.pick(match dtype {
            Bool => &[LogicalAnd, LogicalOr, LogicalXor, LogicalNot, Cast],
            _ => &[BitwiseAnd, BitwiseOr, BitwiseXor, BitwiseNot, Cast, Clamp, Negate],
        });
        let x = dice.input(dtype, &[len]);
        apply(dice, op, x, &[x]);
    });
}
