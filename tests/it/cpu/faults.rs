//! Faults that fusion, folding or a kernel's order of work could hide.

use tosa_oracle::DType::{Int8, Int32};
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
