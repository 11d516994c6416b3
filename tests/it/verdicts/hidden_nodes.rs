//! What is uncertain stays uncertain through the nodes whose outputs were not written.

use tosa_oracle::DType::*;
use tosa_oracle::Verdict::*;
use tosa_oracle::{
    Attributes, GraphBuilder, Op, Options, ResizeMode, RoundingMode, ValueId, judge,
};

use super::{Case, Finished, INF, tensor, two};
use crate::common::{ints, shape, zero};

/// `last` of a hidden CAST to int32 of a rounded fp16.
fn after_cast(t: &[f64], last: impl Fn(&mut Case, ValueId) -> ValueId) -> Finished {
    let mut case = Case::draft();
    let t = case.rounded_row(Fp16, t);
    let integers = case.cast(t, Int32);
    let y = last(&mut case, integers);
    case.ending_in(y)
}

/// What `hide` makes of a rounded fp16, less 1026. From 1024 on, fp16 has only the integers.
fn remainder(t: &[f64], hide: impl Fn(&mut Case, ValueId) -> ValueId) -> Finished {
    let mut case = Case::new();
    let t = case.rounded_row(Fp16, t);
    let (hidden, offset) = (hide(&mut case, t), case.row(Fp16, &[1026.0]));
    let y = case.op(Op::Sub, &[hidden, offset]);
    case.ending_in(y)
}

#[test]
fn a_hidden_cast_may_have_rounded_a_more_precise_operand() {
    let mut case = Case::new();
    let operands = [case.row(Fp16, &[2.5]), case.row(Fp16, &[two(-12)])];
    let t = case.op(Op::Add, &operands);
    case.write(t, tensor(Fp16, &[1], &[2.5]));
    let integers = case.cast(t, Int8);
    let y =
        case.node(Op::Clamp, Attributes::new().min_val(-100.0).max_val(100.0), &[integers], Int8);
    case.ending_in(y).gives(Pass, &[2.0, 3.0]).gives(Fail, &[1.0, 4.0]);
}

#[test]
fn uncertain_integers_are_followed_value_by_value() {
    let doubled = |case: &mut Case, x| {
        let two = case.row(Int32, &[2.0]);
        let product = case.op(Op::Mul, &[x, two]);
        case.op(Op::Abs, &[product])
    };
    after_cast(&[2.5], doubled).gives(Pass, &[4.0, 6.0]).gives(Fail, &[5.0, 8.0]);
    after_cast(&[2.25], doubled).gives(Pass, &[4.0]).gives(Fail, &[6.0]);
    after_cast(&[2052.0], doubled).gives(Pass, &[4102.0, 4106.0]).gives(Fail, &[4103.0, 4108.0]);
    // 33 integers are too many to list.
    after_cast(&[40000.0, 1.0], doubled)
        .gives_for(Pass, &[80000.0, 2.0])
        .gives_for(Inconclusive, &[80002.0, 2.0])
        .gives_for(Fail, &[80000.0, 3.0]);
}

#[test]
fn a_sum_of_uncertain_integers_lies_between_the_least_and_the_greatest() {
    let sum = |case: &mut Case, x| case.op(Op::ReduceSum, &[x]);
    after_cast(&[2.5, 4.5, 1.0], sum)
        .gives(Pass, &[7.0])
        .gives(Inconclusive, &[8.0, 9.0])
        .gives(Fail, &[6.0, 10.0]);
    after_cast(&[2.0, 4.0, 1.0], sum).gives(Pass, &[7.0]).gives(Fail, &[8.0]);
    // The sum may overflow, and then anything is right.
    after_cast(&[-INF, 0.5], sum).gives(Pass, &[-two(31)]);
    after_cast(&[INF, 0.5], sum).gives(Inconclusive, &[-5.0]);
}

#[test]
fn a_rescale_of_uncertain_integers_is_followed_if_they_are_signed() {
    for (is_unsigned, verdict) in [(false, Fail), (true, Inconclusive)] {
        let rescale = after_cast(&[2.5], |case, x| {
            let x = case.cast(x, Int8);
            let parameters =
                [ints(Int32, &[1], &[1 << 30]), ints(Int8, &[1], &[29]), zero(Int8), zero(Int8)];
            let operands = [&[x][..], &parameters.map(|data| case.constant(data))].concat();
            let attributes = Attributes::new().scale32(true).rounding_mode(RoundingMode::Single);
            case.node(Op::Rescale, attributes.input_unsigned(is_unsigned), &operands, Int8)
        });
        rescale.gives(Pass, &[4.0]).gives(Inconclusive, &[6.0]).gives(verdict, &[7.0]);
    }
}

#[test]
fn an_operator_that_we_cannot_follow_fails_only_on_certain_operands() {
    let gather = |case: &mut Case, indices| {
        let to = case.constant(shape(&[1, 1]));
        let indices = case.node(Op::Reshape, Attributes::new(), &[indices, to], Int32);
        let values = case.input(Int8, &[1, 2, 1], &[10.0, 20.0]);
        case.node(Op::Gather, Attributes::new(), &[values, indices], Int8)
    };
    let uncertain = after_cast(&[0.5], gather);
    uncertain.gives(Pass, &[10.0]).gives(Inconclusive, &[20.0]);
    assert!(uncertain.reason(&[20.0]).contains("diagnose"));
    after_cast(&[0.25], gather).gives(Pass, &[10.0]).gives(Fail, &[20.0]);
    let hidden = after_cast(&[0.5], |case, indices| {
        let gathered = gather(case, indices);
        case.op(Op::BitwiseNot, &[gathered])
    });
    hidden.gives(Pass, &[-11.0]).gives(Inconclusive, &[-21.0]);
    assert!(hidden.reason(&[-21.0]).contains("GATHER"));

    // fp64 cannot tell 2^60 + 2 from 2^60 + 4.
    let sum = after_cast(&[2.5], |case, x| {
        let operands = [case.cast(x, Int64), case.row(Int64, &[two(60)])];
        case.op(Op::Add, &operands)
    });
    assert_eq!(sum.judge_tensor(ints(Int64, &[1], &[(1 << 60) + 4])).verdict, Inconclusive);
}

#[test]
fn hidden_copies_hand_on_the_range_of_each_element() {
    let joined = remainder(&[1026.0, 2052.0], |case, t| {
        let (x, reversed) = (case.row(Fp16, &[1026.0]), case.op(Op::Reverse, &[t]));
        case.op(Op::Concat, &[x, reversed])
    });
    joined
        .gives_for(Pass, &[0.0, 1027.0, 0.5])
        .gives_for(Fail, &[0.5, 1026.0, 0.0])
        .gives_for(Fail, &[0.0, 1026.0, 0.75]);
}

#[test]
fn hidden_extrema_hand_on_what_they_can_reach() {
    let greatest = remainder(&[1026.0, 3.0], |case, t| case.op(Op::ReduceMax, &[t]));
    greatest.gives(Pass, &[-0.5, 0.25, 0.5]).gives(Fail, &[-0.75, 0.75]);
    let clamped = remainder(&[1026.0], |case, t| {
        case.node(Op::Clamp, Attributes::new().min_val(0.0).max_val(1026.0), &[t], Fp16)
    });
    clamped.gives(Pass, &[-0.5, 0.0]).gives(Fail, &[0.25]);
}

#[test]
fn a_hidden_comparison_may_select_either_value_and_none_between() {
    let selected = |t| {
        remainder(&[t], |case, t| {
            let [limit, a, b] = [3.0, 1030.0, 1040.0].map(|x| case.row(Fp16, &[x]));
            let is_greater = case.op(Op::Greater, &[t, limit]);
            case.op(Op::Select, &[is_greater, a, b])
        })
    };
    selected(3.0).gives(Pass, &[4.0, 14.0]).gives(Fail, &[9.0]);
    selected(4.0).gives(Pass, &[4.0]).gives(Fail, &[14.0]);
}

#[test]
fn a_hidden_search_may_have_found_either_of_a_tie() {
    let mut case = Case::new();
    let t = case.rounded_row(Fp16, &[3.0, 1.0, 3.0]);
    let index = case.node(Op::ArgMax, Attributes::new(), &[t], Int32);
    let y = case.op(Op::Negate, &[index]);
    case.ending_in(y).gives(Pass, &[0.0, -2.0]).gives(Fail, &[-1.0]);
}

#[test]
fn a_hidden_node_may_have_flushed_its_operands() {
    let mut case = Case::new();
    let operands = [case.row(Fp16, &[two(-20), 1.0]), case.row(Fp16, &[0.0])];
    let is_positive = case.op(Op::Greater, &operands);
    let y = case.op(Op::LogicalNot, &[is_positive]);
    case.ending_in(y)
        .gives_for(Pass, &[0.0, 0.0])
        .gives_for(Inconclusive, &[1.0, 0.0])
        .gives_for(Fail, &[0.0, 1.0]);

    // Each of two hidden copies may flush by itself.
    let mut case = Case::new();
    let (x, factor) = (case.row(Fp16, &[two(-20)]), case.row(Fp16, &[1024.0]));
    let copies = [case.op(Op::Identity, &[x]), case.op(Op::Identity, &[x])];
    let joined = case.op(Op::Concat, &copies);
    let y = case.op(Op::Mul, &[joined, factor]);
    let kept = two(-10);
    case.ending_in(y)
        .gives_for(Pass, &[0.0, 0.0])
        .gives_for(Inconclusive, &[kept, 0.0])
        .gives_for(Fail, &[kept, kept / 2.0]);
}

#[test]
fn a_hidden_resize_may_have_picked_either_pixel() {
    let mut case = Case::draft();
    let x = case.input(Bf16, &[1, 1, 2, 1], &[2.0, 4.0]);
    let parameters = [shape(&[1, 1, 513, 256]), shape(&[0, 0]), shape(&[0, -1])];
    let operands = [&[x][..], &parameters.map(|entries| case.constant(entries))].concat();
    let resized =
        case.node(Op::Resize, Attributes::new().mode(ResizeMode::Nearest), &operands, Bf16);
    let y = case.op(Op::Abs, &[resized]);
    case.ending_in(y)
        .gives_for(Pass, &[2.0, 4.0, 4.0])
        .gives_for(Inconclusive, &[2.0, 2.0, 4.0])
        .gives_for(Fail, &[2.0, 3.0, 4.0]);
}

#[test]
fn a_variable_stays_as_uncertain_as_what_was_written_to_it() {
    let stored = |t| {
        let mut case = Case::new();
        let t = case.rounded_row(Fp16, &[t]);
        let integers = case.cast(t, Int8);
        let state = case.builder.variable("state", Int8, [1], None);
        case.builder.node(Op::VariableWrite, Attributes::new(), &[integers], &[state]);
        case.ending_in(state)
    };
    stored(2.5).gives(Pass, &[2.0, 3.0]).gives(Fail, &[4.0]);
    stored(2.0).gives(Pass, &[2.0]).gives(Fail, &[3.0]);
}

#[test]
fn a_branch_is_judged_on_its_operands_sets_if_its_condition_is_certain() {
    let branch = |t, limit, is_hidden| {
        let mut case = Case::new();
        for (name, op) in [("then", Op::Abs), ("else", Op::BitwiseNot)] {
            let mut block = GraphBuilder::new();
            let x = block.input("x", Int32, [1]);
            let y = block.op(op, Attributes::new(), &[x], "y", Int32);
            block.output(y);
            case.builder.block(name, block);
        }
        let (t, limit) = (case.rounded_row(Fp16, &[t]), case.row(Fp16, &[limit]));
        let operands = [case.op(Op::Greater, &[t, limit]), case.cast(t, Int32)];
        let y = case.builder.tensor("y", Int32, [1]);
        case.builder.node(
            Op::CondIf,
            Attributes::new().then_graph("then").else_graph("else"),
            &operands,
            &[y],
        );
        let y = if is_hidden { case.op(Op::Identity, &[y]) } else { y };
        case.ending_in(y)
    };
    branch(2.5, 0.0, false).gives(Pass, &[2.0, 3.0]).gives(Fail, &[4.0]);
    branch(2.0, 2.0, false).gives(Pass, &[-3.0]).gives(Inconclusive, &[2.0]);
    branch(2.5, 0.0, true).gives(Pass, &[2.0]).gives(Inconclusive, &[3.0]);
    branch(2.0, 0.0, true).gives(Pass, &[2.0]).gives(Fail, &[3.0]);
}

#[test]
fn a_cast_of_integers_that_the_float_holds_is_exact() {
    let negated = |dtype, id| {
        let mut case = Case::new();
        let ids = case.row(Int32, &[id]);
        let floats = case.cast(ids, dtype);
        let y = case.op(Op::Negate, &[floats]);
        case.ending_in(y)
    };
    negated(Fp32, 2049.0).gives(Pass, &[-2049.0]).gives(Fail, &[-2050.0]);
    negated(Fp16, 2049.0).gives(Pass, &[-2048.0]).gives(Inconclusive, &[-2050.0]);
}

#[test]
fn a_network_without_a_verdict_names_its_last_inexact_node_and_the_remedy() {
    let mut case = Case::new();
    let (ids, x) = (case.row(Int32, &[7.0]), case.row(Fp32, &[2.0]));
    let mask = case.cast(ids, Fp32);
    let early = case.op(Op::Exp, &[x]);
    let late = case.op(Op::Tanh, &[early]);
    let copy = case.op(Op::Identity, &[late]);
    let scores = case.op(Op::Maximum, &[early, copy]);
    let y = case.op(Op::Add, &[mask, scores]);
    assert_eq!(
        case.ending_in(y).gives(Inconclusive, &[14.0]).reason(&[14.0]),
        "it depends on TANH 't4', which is not exact and not among the outputs; \
         `tosa-oracle diagnose` judges each node by itself"
    );
}

#[test]
fn behind_a_hidden_inexact_node_the_reference_goes_on_from_what_was_written() {
    // The reciprocal of 2 is written one step too high, as it may be.
    let (mut case, above_half) = (Case::new(), 0.5 + two(-11));
    let x = case.row(Fp16, &[2.0]);
    let t = case.op(Op::Reciprocal, &[x]);
    case.write(t, tensor(Fp16, &[1], &[above_half]));
    let hidden = case.op(Op::Add, &[t, t]);
    let y = case.op(Op::Add, &[hidden, hidden]);
    case.ending_in(y).gives(Pass, &[4.0 * above_half]).gives(Inconclusive, &[2.0]);
}

#[test]
fn a_hidden_concat_keeps_its_operands_apart() {
    let joined = remainder(&[1026.0], |case, t| {
        let x = case.row(Fp16, &[1027.0, 1028.0]);
        case.op(Op::Concat, &[t, x])
    });
    joined.gives_for(Pass, &[0.5, 1.0, 2.0]).gives_for(Fail, &[1.0, 1.0, 2.0]);
}

#[test]
fn nothing_lies_between_a_hidden_zero_and_the_least_value_of_fp64() {
    let mut case = Case::new();
    let t = case.rounded_row(Fp16, &[-1.0, 0.0]);
    let greatest = case.op(Op::ReduceMax, &[t]);
    let y = case.op(Op::Log, &[greatest]);
    case.ending_in(y)
        .gives(Pass, &[-INF, -18.0])
        .gives(Inconclusive, &[-12.0])
        .gives(Fail, &[-800.0]);
}

#[test]
fn a_hidden_element_has_one_value_for_all_its_uses() {
    // The cast gives 2 or 3, but the same to both sides of the difference.
    let mut case = Case::new();
    let t = case.rounded_row(Fp16, &[2.5]);
    let whole = case.cast(t, Int32);
    let copy = case.op(Op::Identity, &[whole]);
    let y = case.op(Op::Sub, &[whole, copy]);
    case.ending_in(y).gives(Pass, &[0.0]).gives(Inconclusive, &[1.0]).gives(Fail, &[2.0]);

    let mut case = Case::new();
    let t = case.rounded_row(Fp16, &[2.5]);
    let operands = [case.cast(t, Int32), case.row(Int32, &[0.0, 0.0])];
    let y = case.op(Op::Add, &operands);
    case.ending_in(y).gives_for(Pass, &[2.0, 2.0]).gives_for(Inconclusive, &[2.0, 3.0]);
}

#[test]
fn the_sets_of_a_hidden_node_count_towards_the_memory_limit() {
    let (mut case, values) = (Case::new(), vec![2.5; 10_000]);
    let t = case.rounded_row(Fp16, &values);
    let hidden = case.op(Op::Abs, &[t]);
    let y = case.op(Op::Floor, &[hidden]);
    let Finished { graph, inputs, written, .. } = case.ending_in(y);
    let outputs = [written[0].clone(), tensor(Fp16, &[10_000], &[2.0; 10_000])];
    let within = |memory| {
        let mut options = Options::default();
        options.limits.memory = memory;
        judge(&graph, &inputs, &outputs, None, &options)
    };
    assert_eq!(within(4 << 20).unwrap().verdict, Pass);
    assert!(within(3 << 20).unwrap_err().to_string().contains("judging 't2' needs"));
}

#[test]
fn a_hidden_node_with_certain_operands_needs_no_memory_for_sets() {
    let mut case = Case::new();
    let (x, to) = (case.row(Fp16, &[2.5; 10_000]), case.constant(shape(&[100, 100])));
    let hidden = case.node(Op::Reshape, Attributes::new(), &[x, to], Fp16);
    let y = case.op(Op::Floor, &[hidden]);
    let Finished { graph, inputs, .. } = case.ending_in(y);
    let mut options = Options::default();
    options.limits.memory = 1 << 20;
    let outputs = [tensor(Fp16, &[100, 100], &[2.0; 10_000])];
    assert_eq!(judge(&graph, &inputs, &outputs, None, &options).unwrap().verdict, Pass);
}

#[test]
fn a_product_with_a_factor_that_may_be_zero_reaches_that_of_the_greatest_factors() {
    let mut case = Case::new();
    let compared = [case.rounded_row(Fp16, &[2.0]), case.row(Fp16, &[2.0])];
    let choice = [case.op(Op::Greater, &compared), case.row(Fp16, &[1.0]), case.row(Fp16, &[0.0])];
    let parts = [case.op(Op::Select, &choice), case.rounded_row(Fp16, &[1.0; 8])];
    let factors = case.op(Op::Concat, &parts);
    let y = case.op(Op::ReduceProduct, &[factors]);
    // Eight factors and nine roundings may each add half a step.
    let steps = |n: f64| 1.0 + n * two(-10);
    case.ending_in(y).gives(Inconclusive, &[steps(8.0)]).gives(Fail, &[steps(9.0)]);
}
