//! Operators that only move data.

use tosa_oracle::{Attributes, DType, Op};

use super::{Dice, check};
use crate::common::ints;

pub fn layout(dice: &mut Dice) {
    let dtype = dice.pick(&[DType::Int8, DType::Fp16, DType::Fp32]);
    let mut shape: Vec<usize> = (0..dice.size(1, 5)).map(|_| dice.size(1, 4)).collect();
    let rank = shape.len();
    for _ in 0..2 {
        shape[dice.size(0, rank - 1)] = dice.channels();
    }
    let op = dice.pick(&[
        Op::Transpose,
        Op::Transpose,
        Op::Slice,
        Op::Pad,
        Op::Tile,
        Op::Concat,
        Op::Reverse,
    ]);
    let (mut attributes, mut operands) = (Attributes::new(), vec![dice.input(dtype, &shape)]);
    let lists: Vec<Vec<usize>> = match op {
        Op::Transpose => {
            (0..rank).for_each(|axis| attributes.perms.insert(dice.size(0, axis), axis as i32));
            vec![]
        }
        Op::Slice => {
            let start: Vec<_> =
                shape.iter().map(|&n| dice.size(0, n - 1) * dice.size(0, 1)).collect();
            let size = shape.iter().zip(&start).map(|(n, start)| dice.size(1, n - start)).collect();
            vec![start, size]
        }
        Op::Pad => vec![(0..2 * rank).map(|_| dice.pick(&[0, 0, 1, 2])).collect()],
        Op::Tile => vec![(0..rank).map(|_| dice.pick(&[1, 1, 3])).collect()],
        Op::Reverse => {
            attributes.axis = dice.size(0, rank - 1) as i32;
            vec![]
        }
        _ => {
            attributes.axis = dice.size(0, rank - 1) as i32;
            for _ in 0..dice.size(0, 2) {
                shape[attributes.axis as usize] = dice.size(1, 5);
                operands.push(dice.operand(dtype, &shape));
            }
            vec![]
        }
    };
    operands.extend(lists.iter().map(|list| dice.entries(list)));
    if op == Op::Pad {
        operands.push(dice.operand(dtype, &[1]));
    }
    dice.op(op, attributes, &operands, dtype);
}

#[test]
fn layouts() {
    check(200, layout);
}

#[test]
fn gathers() {
    check(40, |dice| {
        let dtype = dice.pick(&[DType::Int8, DType::Fp16, DType::Fp32]);
        let (batches, rows, count) = (dice.size(1, 3), dice.size(1, 9), dice.size(1, 600));
        let channels = dice.pick(&[1, 2, 3, 4, 37]);
        let values = dice.operand(dtype, &[batches, rows, channels]);
        let mut indices: Vec<_> =
            (0..batches * count).map(|_| dice.int(0, rows as i64 - 1)).collect();
        if dice.one_in(8) {
            indices[dice.size(0, batches * count - 1)] = dice.pick(&[-1, rows as i64]);
        }
        let indices = dice.given(ints(DType::Int32, &[batches, count], &indices));
        dice.op(Op::Gather, Attributes::new(), &[values, indices], dtype);
    });
}

#[test]
fn scatters() {
    check(30, |dice| {
        let dtype = dice.pick(&[DType::Int8, DType::Fp16, DType::Fp32]);
        let (batches, rows, channels) = (dice.size(1, 3), dice.size(1, 40), dice.pick(&[1, 5]));
        let count = dice.size(1, rows);
        let mut indices = vec![];
        for _ in 0..batches {
            let mut unused: Vec<_> = (0..rows as i64).collect();
            indices.extend((0..count).map(|_| unused.swap_remove(dice.size(0, unused.len() - 1))));
        }
        if dice.one_in(4) {
            indices[0] = dice.pick(&[-1, rows as i64, indices[count - 1]]);
        }
        let operands = [
            dice.operand(dtype, &[batches, rows, channels]),
            dice.given(ints(DType::Int32, &[batches, count], &indices)),
            dice.operand(dtype, &[batches, count, channels]),
        ];
        dice.op(Op::Scatter, Attributes::new(), &operands, dtype);
    });
}
