//! Faults that fusion, folding or a kernel's order of work could hide.

use tosa_oracle::DType::{Int8, Int16, Int32, Int48};
use tosa_oracle::{Attributes, Mode, Op};

use super::{Dice, agree};
use crate::common::{ints, run, single, zero};

const MAX: i64 = i32::MAX as i64;

#[test]
fn a_node_that_fusion_puts_off_is_still_blamed_first() {
    let mut dice = Dice::new(0);
    let x = dice.given(ints(Int32, &[2], &[MAX, MAX]));
    let early = dice.op(Op::Add, Attributes::new(), &[x, x], Int32);
    let later = dice.op(Op::ReduceSum, Attributes::new(), &[x], Int32);
    dice.op(Op::Sub, Attributes::new(), &[early, later], Int32);
    let (graph, inputs) = dice.finish();
    assert_eq!(run(&graph, &inputs).unwrap_err().fault().unwrap().op, Some("ADD"));
}

#[test]
fn constants_that_break_a_rule_are_not_folded_away() {
    let mut dice = Dice::new(0);
    let (x, c) = (dice.given(ints(Int32, &[1], &[1])), dice.constant(ints(Int32, &[1], &[MAX])));
    dice.op(Op::Add, Attributes::new(), &[c, c], Int32);
    dice.op(Op::Sub, Attributes::new(), &[x, x], Int32);
    let (graph, inputs) = dice.finish();
    assert_eq!(run(&graph, &inputs).unwrap_err().fault().unwrap().rule, "add.no_overflow");
}

#[test]
fn a_variable_is_read_before_a_later_write() {
    let mut dice = Dice::new(0);
    let state = dice.builder.variable("state", Int32, [1], Some(ints(Int32, &[1], &[5])));
    let x = dice.given(ints(Int32, &[1], &[100]));
    let old = dice.op(Op::Add, Attributes::new(), &[state, x], Int32);
    dice.builder.node(Op::Add, Attributes::new(), &[x, x], &[state]);
    dice.op(Op::Add, Attributes::new(), &[old, state], Int32);
    let (graph, inputs) = dice.finish();
    assert_eq!(run(&graph, &inputs).unwrap(), [ints(Int32, &[1], &[305])]);
}

/// The sum passes the limit half-way, and ends at zero.
#[test]
fn an_overflow_within_a_sum_is_found() {
    for (half, fits) in [(133_000, true), (133_200, false)] {
        let b = [vec![127; half], vec![-127; half]].concat();
        let operands = [
            ints(Int8, &[1, 1, 2 * half], &vec![127; 2 * half]),
            ints(Int8, &[1, 2 * half, 1], &b),
            zero(Int8),
            zero(Int8),
        ];
        let graph = single(Op::MatMul, Attributes::new(), &operands, Int32);
        assert_eq!(agree(&graph, &operands[..1], Mode::Native, "a long sum"), fits);
    }
    let x = [ints(Int32, &[3], &[MAX, 1, -5])];
    assert!(!agree(
        &single(Op::ReduceSum, Attributes::new(), &x, Int32),
        &x,
        Mode::Native,
        "a sum"
    ));
}

/// The low and the high byte of an int16 weight each have an extreme.
#[test]
fn the_largest_products_of_two_int16_do_not_overflow_a_part() {
    for weight in [-32768, 32767] {
        let operands = [
            ints(Int16, &[1, 2, 700], &[-32768; 1400]),
            ints(Int16, &[1, 700, 2], &[weight; 1400]),
            zero(Int16),
            zero(Int16),
        ];
        let graph = single(Op::MatMul, Attributes::new(), &operands, Int48);
        assert!(agree(&graph, &operands[..1], Mode::Native, "extreme products"));
    }
}

/// An int48 sum is taken in parts, each of which must fit in int32 whatever the values.
#[test]
fn the_largest_int16_products_do_not_overflow_a_part() {
    for (weight, weight_zp) in [(-128, 0), (127, -128), (-128, 127)] {
        for channels in [57, 256, 511, 1030] {
            let operands = [
                ints(Int16, &[1, 3, 3, channels], &vec![-32768; 9 * channels]),
                ints(Int8, &[2, 3, 3, channels], &vec![weight; 18 * channels]),
                ints(Int48, &[2], &[0, -1 << 40]),
                zero(Int16),
                ints(Int8, &[1], &[weight_zp]),
            ];
            let window = Attributes::new().pad([0; 4]).stride([1; 2]).dilation([1; 2]);
            let graph = single(Op::Conv2d, window.acc_type(Int48), &operands, Int48);
            assert!(agree(&graph, &operands[..1], Mode::Native, "extreme products"));
            let sum = 9 * channels as i64 * -32768 * (weight - weight_zp);
            let expected = ints(Int48, &[1, 1, 1, 2], &[sum, sum - (1 << 40)]);
            assert_eq!(run(&graph, &operands[..1]).unwrap(), [expected]);
        }
    }
}
