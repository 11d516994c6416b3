//! Reductions and searches, in the shapes that choose each of their kernels.

use tosa_oracle::DType::*;
use tosa_oracle::{Attributes, Op};

use super::chains::nan_mode;
use super::windows::follow;
use super::{Dice, check};
use crate::common::floats;

/// The number of lines before the axis and after it, and between them the length of each.
fn shape(dice: &mut Dice) -> [usize; 3] {
    match dice.size(0, 4) {
        0 => [dice.size(1, 5), dice.size(1000, 2500), dice.pick(&[1, 1, 3])],
        1 => [dice.size(1, 1200), dice.size(1, 5), dice.pick(&[1, 1, 2])],
        2 => [dice.size(1, 70), dice.size(14, 70), 1],
        3 => [dice.size(1, 3), dice.size(1, 5), dice.size(500, 1100)],
        _ => [dice.size(1, 3), dice.size(1, 40), dice.channels()],
    }
}

#[test]
fn reductions_and_searches() {
    check(200, |dice| {
        use Op::*;
        let extremum = dice.pick(&[ReduceMax, ReduceMin]);
        let boolean = dice.pick(&[ReduceAll, ReduceAny]);
        let op =
            dice.pick(&[ArgMax, ArgMin, extremum, extremum, boolean, ReduceSum, ReduceProduct]);
        let dtype = dice.pick(match op {
            ArgMax | ArgMin => &[Int8, Int16, Fp8E4M3, Fp16, Bf16, Fp32],
            ReduceAll | ReduceAny => &[Bool],
            ReduceSum => &[Int32, Fp16, Bf16, Fp32],
            ReduceProduct => &[Fp16, Bf16, Fp32],
            _ => &[Int8, Int16, Int32, Fp16, Bf16, Fp32],
        });
        let shape = shape(dice);
        // A few values that repeat make ties, and products that neither vanish nor overflow.
        let few: &[f64] = match dice.size(0, 3) {
            _ if op == ReduceProduct => &[1.0, -1.01, 0.99, 1.1, 0.91],
            0 => &[0.0, -0.0, -1.0],
            1 => &[0.0, -0.0, 1.0, f64::NAN],
            _ => &[],
        };
        let x = if dtype.is_float() && !few.is_empty() {
            let values: Vec<_> = (0..shape.iter().product()).map(|_| dice.pick(few)).collect();
            dice.given(floats(dtype, &shape, &values))
        } else {
            dice.input(dtype, &shape)
        };
        let attributes = Attributes::new().axis(1).nan_mode(nan_mode(dice));
        if [ArgMax, ArgMin].contains(&op) && dice.one_in(4) {
            dice.op(op, attributes, &[x], Int64);
            return;
        }
        let output = if [ArgMax, ArgMin].contains(&op) { Int32 } else { dtype };
        let y = dice.op(op, attributes, &[x], output);
        follow(dice, y);
    });
}

/// With few channels, a pool of the whole image is taken as a reduction.
#[test]
fn global_pools() {
    check(30, |dice| {
        let (dtype, acc) = dice.pick(&[(Int8, Int32), (Fp8E4M3, Fp16), (Fp16, Fp16), (Fp32, Fp32)]);
        let shape = [dice.size(1, 3), dice.size(1, 40), dice.size(1, 40), dice.size(1, 5)];
        let (op, mut operands) =
            (dice.pick(&[Op::MaxPool2d, Op::AvgPool2d]), vec![dice.input(dtype, &shape)]);
        if op == Op::AvgPool2d {
            operands.extend([dice.zero_point(dtype), dice.zero_point(dtype)]);
        }
        let kernel = [shape[1] as i32 + 1, shape[2] as i32];
        let window = Attributes::new().kernel(kernel).stride([1, 2]).pad([1, 0, 0, 0]);
        let attributes = window.acc_type(acc).nan_mode(nan_mode(dice));
        dice.op(op, attributes, &operands, dtype);
    });
}
