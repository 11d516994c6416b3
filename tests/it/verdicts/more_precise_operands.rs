//! A node whose operand an inexact node wrote, and may have handed on more precisely.

use tosa_oracle::DType::{self, *};
use tosa_oracle::Verdict::*;
use tosa_oracle::{Attributes, NanMode, Op, ResizeMode, Tensor, ValueId};

use super::{Case, Finished, INF, NAN, tensor, two};
use crate::common::{shape, zero};

fn unary(op: Op, dtype: DType, t: &[f64]) -> Finished {
    let mut case = Case::new();
    let t = case.rounded_row(dtype, t);
    let y = case.op(op, &[t]);
    case.ending_in(y)
}

/// `op` of a rounded fp16 and an input.
fn binary(op: Op, t: f64, x: f64) -> Finished {
    let mut case = Case::new();
    let operands = [case.rounded_row(Fp16, &[t]), case.row(Fp16, &[x])];
    let y = case.op(op, &operands);
    case.ending_in(y)
}

fn along_axis(op: Op, attributes: Attributes, dtype: DType, t: &[f64], out: DType) -> Finished {
    let mut case = Case::draft();
    let t = case.rounded_row(dtype, t);
    let y = case.node(op, attributes, &[t], out);
    case.ending_in(y)
}

#[test]
fn a_table_of_special_values_holds_behind_an_overflow() {
    let after_overflow = |op, dtype, x: f64| {
        let mut case = Case::new();
        let input = case.row(dtype, &[x]);
        let t = case.op(Op::Add, &[input, input]);
        case.write(t, tensor(dtype, &[1], &[x * INF]));
        let y = case.op(op, &[t]);
        case.ending_in(y)
    };
    for (dtype, x) in [(Fp16, 60000.0), (Bf16, two(127)), (Fp32, two(127))] {
        after_overflow(Op::Tanh, dtype, x).gives(Pass, &[1.0]).gives(Fail, &[NAN, -7.0, 0.5, INF]);
        after_overflow(Op::Sigmoid, dtype, -x).gives(Pass, &[0.0]).gives(Fail, &[NAN, 1.0]);
        after_overflow(Op::Exp, dtype, x).gives(Pass, &[INF]).gives(Fail, &[NAN, 42.0, 0.0]);
        // A wider kernel gives the sine of the sum.
        for op in [Op::Sin, Op::Cos] {
            after_overflow(op, dtype, x)
                .gives(Pass, &[NAN, -1.0, 0.25, 1.0])
                .gives(Fail, &[1.5, INF]);
        }
    }
    // log(120000) is 11.695, and log(65520) is 11.09.
    after_overflow(Op::Log, Fp16, 60000.0)
        .gives(Pass, &[INF, 11.6953125])
        .gives(Fail, &[11.0, NAN]);
}

#[test]
fn a_table_of_special_values_holds_behind_a_zero_or_a_subnormal() {
    // A zero stands for up to 2^-25, whose logarithm is -17.33, or for a subnormal that was flushed.
    unary(Op::Log, Fp16, &[0.0])
        .gives(Pass, &[-INF, -18.0])
        .gives(Inconclusive, &[-12.0, -400.0])
        .gives(Fail, &[-800.0, -9.0, 42.0, NAN, INF]);
    unary(Op::Log, Fp16, &[two(-20)]).gives(Pass, &[-INF]).gives(Fail, &[-20.0, 42.0, NAN]);
    unary(Op::Reciprocal, Fp16, &[-0.0]).gives(Pass, &[-INF]).gives(Fail, &[INF, 20000.0]);
    // What is written as the least normal value may have been a subnormal.
    unary(Op::Log, Fp16, &[two(-14)]).gives(Inconclusive, &[-INF]);
    unary(Op::Log, Fp16, &[two(-13)]).gives(Fail, &[-INF]);
}

#[test]
fn a_subnormal_may_be_handed_on_and_flushed_as_it_is_written() {
    let scaled_back = |x: f64| {
        let mut case = Case::new();
        let terms = [case.row(Fp16, &[x]), case.row(Fp16, &[0.0])];
        let (t, factor) = (case.op(Op::Add, &terms), case.row(Fp16, &[1024.0]));
        case.write(t, tensor(Fp16, &[1], &[0.0]));
        let y = case.op(Op::Mul, &[t, factor]);
        case.ending_in(y)
    };
    scaled_back(two(-20))
        .gives(Pass, &[0.0, two(-10)])
        .gives(Inconclusive, &[two(-9)])
        .gives(Fail, &[0.125]);
    scaled_back(-two(-20)).gives(Fail, &[-two(-10)]);
}

#[test]
fn a_rounded_operand_is_still_flushed_everywhere_or_nowhere() {
    let reciprocal = unary(Op::Reciprocal, Fp16, &[two(-15), two(-15)]);
    // Half a step below 2^-15, the reciprocal is 32800.03.
    reciprocal
        .gives_for(Pass, &[32832.0; 2])
        .gives_for(Pass, &[INF; 2])
        .gives_for(Fail, &[32768.0, INF]);
}

#[test]
fn floor_and_ceil_give_whole_numbers() {
    unary(Op::Floor, Fp16, &[2.0, 4.0])
        .gives_for(Pass, &[2.0, 4.0])
        .gives_for(Pass, &[1.0, 3.0])
        .gives_for(Fail, &[1.5, 3.25])
        .gives_for(Fail, &[3.0, 4.0]);
    unary(Op::Ceil, Fp16, &[0.0]).gives(Pass, &[0.0, 1.0]).gives(Fail, &[0.5, -1.0]);
}

#[test]
fn only_the_elements_that_no_operand_explains_are_wrong() {
    let floor = unary(Op::Floor, Fp16, &[2.0, 4.0]);
    let judged = floor.judge(&[1.0, 5.0]).outputs.remove(1);
    assert_eq!((judged.outside, judged.worst.unwrap().index), (1, vec![1]));
    assert_eq!(
        floor.reason(&[1.0, 4.0]),
        "for operands that are more precise than they were written"
    );
}

#[test]
fn a_nan_of_fp8e4m3_may_be_an_overflow() {
    for (dtype, written, x, too_small) in
        [(Fp8E4M3, NAN, 500.0, 448.0), (Fp8E5M2, INF, 70000.0, 57344.0)]
    {
        let mut case = Case::new();
        let input = case.row(Fp32, &[x]);
        let t = case.cast(input, dtype);
        case.write(t, tensor(dtype, &[1], &[written]));
        let y = case.cast(t, Fp32);
        case.ending_in(y).gives(Pass, &[x, written]).gives(Fail, &[too_small, 42.0]);
    }
    unary(Op::Abs, Fp16, &[NAN]).gives(Pass, &[NAN]).gives(Fail, &[INF]);
}

#[test]
fn a_tie_belongs_to_the_even_neighbour() {
    // From 1024 on, the values of fp16 are the integers.
    let cast = |t| along_axis(Op::Cast, Attributes::new(), Fp16, &[t], Fp32);
    cast(1026.0).gives(Pass, &[1025.5, 1026.5]).gives(Fail, &[1025.25, 1026.75]);
    let less = |t| binary(Op::Sub, t, 1024.0);
    less(1024.0).gives(Pass, &[-0.25, 0.5]).gives(Fail, &[-0.375, 0.625]);
    let to_integer = |t| along_axis(Op::Cast, Attributes::new(), Fp16, &[t], Int32);
    to_integer(2052.0).gives(Pass, &[2051.0, 2052.0, 2053.0]).gives(Fail, &[2050.0, 2054.0]);
    let greater = |t, x| {
        let mut case = Case::new();
        let operands = [case.rounded_row(Fp16, &[t]), case.rounded_row(Fp16, &[x])];
        let y = case.op(Op::GreaterEqual, &operands);
        case.ending_in(y)
    };
    greater(1025.0, 1026.0).gives(Fail, &[1.0]);
    greater(1026.0, 1027.0).gives(Fail, &[1.0]);
    greater(2050.0, 2052.0).gives(Fail, &[1.0]);
}

#[test]
fn the_ulp_doubles_at_a_power_of_two_that_is_in_reach() {
    // erf(t) runs from 0.49999 to 0.50021, and 5 ulps of 0.5 are ten steps below it.
    let erf = unary(Op::Erf, Fp16, &[1954.0 / 4096.0]);
    erf.gives(Pass, &[0.5 - 10.0 * two(-12)]).gives(Fail, &[0.5 - 11.0 * two(-12)]);
}

#[test]
fn a_sine_may_peak_between_the_ends_of_its_operands_range() {
    // 8200 stands for 8196 to 8204, and the bound is x/16. At the ends, sin(x) + x/16 is 512.65 and
    // 511.79, but between them it peaks at 513.57.
    unary(Op::Sin, Fp16, &[8200.0]).gives(Pass, &[513.5]).gives(Fail, &[514.0]);
    unary(Op::Sin, Fp16, &[-8200.0]).gives(Pass, &[-513.5]).gives(Fail, &[-514.0]);
    // From 8204 to 8212, sin(x) - x/16 is -513.71 and -513.37 at the ends, and -514.16 in its trough.
    unary(Op::Sin, Fp16, &[8208.0]).gives(Pass, &[-514.0]).gives(Fail, &[-514.5]);
}

#[test]
fn two_operands_may_be_equal_wherever_their_ranges_meet() {
    binary(Op::Equal, 3.0, 3.0).gives(Pass, &[0.0, 1.0]);
    binary(Op::Equal, 3.0, 3.0 + two(-9)).gives(Fail, &[1.0]);
    binary(Op::Greater, INF, 65504.0).gives(Pass, &[1.0]).gives(Fail, &[0.0]);
}

#[test]
fn an_operand_that_is_read_twice_has_one_value() {
    for (op, right) in [(Op::Equal, 1.0), (Op::Greater, 0.0)] {
        let mut case = Case::new();
        let t = case.rounded_row(Fp16, &[3.0]);
        let y = case.op(op, &[t, t]);
        case.ending_in(y).gives(Pass, &[right]).gives(Fail, &[1.0 - right]);
    }
}

#[test]
fn a_broadcast_operand_has_the_range_of_its_own_element() {
    let mut case = Case::new();
    let t = case.rounded(Fp16, &[2, 1], &[1026.0, 2.0]);
    let x = case.input(Fp16, &[2, 2], &[1026.0, 1025.0, 2.0, 1.0]);
    let y = case.op(Op::Sub, &[t, x]);
    case.ending_in(y)
        .gives_for(Pass, &[0.5, 1.5, two(-10), 1.0 + two(-10)])
        .gives_for(Fail, &[0.5, 1.5, 0.5, 1.0]);
}

#[test]
fn a_power_may_be_undefined_for_a_base_that_was_written_as_zero() {
    binary(Op::Pow, 0.0, 2.0).gives(Pass, &[0.0]).gives(Fail, &[42.0]);
    binary(Op::Pow, -0.0, 2.0).gives(Pass, &[0.0]).gives(Inconclusive, &[42.0]);
}

#[test]
fn a_search_may_find_any_element_that_can_be_the_first_extreme() {
    let search = |op, nan_mode, t: &[f64]| {
        along_axis(op, Attributes::new().nan_mode(nan_mode), Fp8E4M3, t, Int32)
    };
    let (propagate, ignore) = (NanMode::Propagate, NanMode::Ignore);
    search(Op::ArgMin, propagate, &[2.0, 1.0, 1.0, 1.125])
        .gives(Pass, &[1.0, 2.0])
        .gives(Fail, &[0.0, 3.0]);
    // The NaN may be a number above 464 or below -464.
    search(Op::ArgMax, propagate, &[NAN, 1.0, 2.0]).gives(Pass, &[0.0, 2.0]).gives(Fail, &[1.0]);
    search(Op::ArgMax, ignore, &[1.0, NAN, 2.0]).gives(Pass, &[1.0, 2.0]).gives(Fail, &[0.0]);
    let search = |nan_mode, t: &[f64]| {
        along_axis(Op::ArgMax, Attributes::new().nan_mode(nan_mode), Fp16, t, Int32)
    };
    search(propagate, &[1.0, NAN, NAN]).gives(Pass, &[1.0]).gives(Fail, &[0.0, 2.0]);
    search(ignore, &[NAN, -1.0, NAN]).gives(Pass, &[1.0]).gives(Fail, &[0.0, 2.0]);
    search(ignore, &[two(-20), 0.0, -1.0]).gives(Inconclusive, &[1.0]).gives(Fail, &[2.0]);

    let mut case = Case::new();
    let t = case.rounded(Fp16, &[2, 2, 2], &[1.0, 2.0, 1.0, 3.0, 5.0, 4.0, 6.0, 4.0]);
    let y = case.node(Op::ArgMax, Attributes::new().axis(1), &[t], Int32);
    let search = case.ending_in(y);
    search
        .gives_for(Pass, &[1.0; 4])
        .gives_for(Fail, &[0.0, 0.0, 1.0, 0.0])
        .gives_for(Fail, &[0.0, 1.0, 0.0, 0.0]);
}

#[test]
fn a_product_lies_between_those_of_the_least_and_the_greatest_magnitudes() {
    // -1 stands for -(1 + 2^-11) to -(1 - 2^-12). So four factors reach from 1 - 2^-10 to
    // 1 + 2^-9, and four roundings add 2^-9 on either side.
    let product =
        along_axis(Op::ReduceProduct, Attributes::new(), Fp16, &[-1.0, 1.0, -1.0, 1.0], Fp16);
    let steps = |n: f64| 1.0 + n * two(-10);
    product.gives(Pass, &[-2.5, 4.0].map(steps)).gives(Fail, &[-3.5, 5.0].map(steps));
}

#[test]
fn an_extremum_is_that_of_what_was_written() {
    let greatest = |t: &[f64]| along_axis(Op::ReduceMax, Attributes::new(), Fp16, t, Fp16);
    greatest(&[1.0, 3.0]).gives(Pass, &[3.0]).gives(Fail, &[3.0 + two(-9), 1.0, NAN]);
    greatest(&[1.0, INF]).gives(Pass, &[INF]).gives(Fail, &[65504.0]);
    greatest(&[-1.0, 0.0]).gives(Inconclusive, &[two(-20)]).gives(Fail, &[two(-13), -1.0]);
}

#[test]
fn a_sum_has_no_verdict_where_a_nan_may_be_an_overflow() {
    let dot = |dtype, t: [f64; 2]| {
        let mut case = Case::draft();
        let (t, ones) =
            (case.rounded(dtype, &[1, 1, 2], &t), case.input(dtype, &[1, 2, 1], &[1.0; 2]));
        let zero_point = case.constant(zero(dtype));
        let y = case.node(Op::MatMul, Attributes::new(), &[t, ones, zero_point, zero_point], Fp32);
        case.ending_in(y)
    };
    dot(Fp8E4M3, [NAN, 1.0]).gives(Pass, &[NAN]).gives(Inconclusive, &[501.0, -499.0, 42.0]);
    dot(Fp16, [NAN, 1.0]).gives(Fail, &[501.0]);
    dot(Fp16, [INF, -INF]).gives(Pass, &[NAN]).gives(Inconclusive, &[0.0]);
    // 3 and -5 stand for up to 1/8 and 1/4 more or less, and the bound is 0.002.
    dot(Fp8E4M3, [3.0, -5.0]).gives(Pass, &[-2.375, -1.625]).gives(Fail, &[-2.390625, -1.609375]);
}

#[test]
fn a_transform_moves_by_no_more_than_its_terms_can() {
    let mut case = Case::new();
    let t = case.rounded(Fp32, &[1, 1, 2], &[1.5, -1.5]);
    let parts = ["real", "imag"].map(|name| case.builder.tensor(name, Fp32, [1, 1, 2]));
    case.builder.node(Op::Rfft2d, Attributes::new(), &[t], &parts);
    // The bound is 4 * 3 * 2^-24, and each term may be off by 2^-24.
    case.ending_in(parts[0])
        .gives_for(Pass, &[13.5 * two(-24), 3.0])
        .gives_for(Fail, &[14.5 * two(-24), 3.0]);
}

#[test]
fn a_resizes_bound_grows_with_what_its_largest_input_may_be() {
    // -16 stands for down to -17, and the bound is 20/8 of that: 42.5.
    let mut case = Case::draft();
    let t = case.rounded(Fp8E4M3, &[1, 1, 1, 2], &[-16.0, 2.0]);
    let [scale, none] = [shape(&[1; 4]), shape(&[0; 2])].map(|entries| case.constant(entries));
    let bilinear = Attributes::new().mode(ResizeMode::Bilinear);
    let y = case.node(Op::Resize, bilinear, &[t, scale, none, none], Fp8E4M3);
    case.ending_in(y).gives_for(Pass, &[-16.0, 44.0]).gives_for(Fail, &[-16.0, 48.0]);
}

#[test]
fn blocks_may_be_handed_on_more_precisely_too() {
    let blocks = |value| {
        Tensor::block_scaled(&tensor(Fp4E2M1, &[32], &[value; 32]), &tensor(Fp8UE8M0, &[1], &[4.0]))
            .unwrap()
    };
    let after_blocks = |op, dtype| {
        let mut case = Case::draft();
        let x = case.row(Fp32, &[17.0; 32]);
        let t = case.cast(x, BlockFp4E2M1);
        case.write(t, blocks(4.0));
        let y = case.node(op, Attributes::new(), &[t], dtype);
        case.ending_in(y)
    };
    // 4 stands for 3.5 to 5.
    after_blocks(Op::Cast, Fp32)
        .gives_for(Pass, &[17.0; 32])
        .gives_for(Pass, &[14.0; 32])
        .gives_for(Fail, &[21.0; 32]);
    let copy = after_blocks(Op::Identity, BlockFp4E2M1);
    assert_eq!([4.0, 3.0].map(|value| copy.judge_tensor(blocks(value)).verdict), [Pass, Fail]);
}

#[test]
fn a_zero_of_mxint8_stands_for_small_values_of_either_sign() {
    let mut case = Case::draft();
    let x = case.row(Fp32, &[[1.0, -two(-8)], [1.0, two(-8)]].concat().repeat(8));
    let t = case.cast(x, BlockMxInt8);
    let values = tensor(MxInt8, &[32], &[1.0, 0.0].repeat(16));
    case.write(t, Tensor::block_scaled(&values, &tensor(Fp8UE8M0, &[1], &[1.0])).unwrap());
    let y = case.cast(t, Fp32);
    case.ending_in(y)
        .gives_for(Inconclusive, &[1.0, -two(-8)].repeat(16))
        .gives_for(Fail, &[1.0, -two(-6)].repeat(16))
        .gives_for(Fail, &[0.0; 32]);
}

#[test]
fn a_cast_to_blocks_may_read_more_precise_operands() {
    // 12 in fp8e5m2 stands for 11 to 13. With a scale of 2, an ulp of fp6e2m3 there is 1.
    let verdicts = |t: f64, blocks: &[(f64, f64)]| -> Vec<_> {
        let mut case = Case::draft();
        let t = case.rounded_row(Fp8E5M2, &[[1.0; 32], [t; 32]].concat());
        let y = case.cast(t, BlockFp6E2M3);
        let cast = case.ending_in(y);
        let verdict = |&(value, scale): &(f64, f64)| {
            let values = tensor(Fp6E2M3, &[64], &[[4.0; 32], [value; 32]].concat());
            let scales = tensor(Fp8UE8M0, &[2], &[0.25, scale]);
            cast.judge_tensor(Tensor::block_scaled(&values, &scales).unwrap()).verdict
        };
        blocks.iter().map(verdict).collect()
    };
    assert_eq!(
        verdicts(12.0, &[(5.0, 2.0), (7.0, 2.0), (4.5, 2.0), (7.5, 2.0)]),
        [Pass, Pass, Fail, Fail]
    );
    assert_eq!(verdicts(12.0, &[(1.5, 8.0)]), [Fail]);
    // -14 may have been -15, but not -15.5, which would take a scale of 4 and allow one of 8.
    assert_eq!(verdicts(-14.0, &[(-1.75, 8.0)]), [Fail]);
}

#[test]
fn a_blocks_scale_may_be_that_of_a_more_precise_operand() {
    // Above 464, fp8e4m3 takes a scale of 2, and so may have one of 4. In bf16, 464 stands for up to 465.
    let verdict = |(t, scale): (f64, f64)| {
        let mut case = Case::draft();
        let t = case.rounded_row(Bf16, &[t; 32]);
        let y = case.cast(t, BlockFp8E4M3);
        let (values, scales) =
            (tensor(Fp8E4M3, &[32], &[-112.0; 32]), tensor(Fp8UE8M0, &[1], &[scale]));
        case.ending_in(y).judge_tensor(Tensor::block_scaled(&values, &scales).unwrap()).verdict
    };
    assert_eq!(
        [(-464.0, 4.0), (-462.0, 4.0), (-464.0, 8.0)].map(verdict),
        [Inconclusive, Fail, Fail]
    );
}

#[test]
fn a_factor_that_was_written_as_zero_may_be_half_the_least_subnormal() {
    let product = |t: &[f64]| along_axis(Op::ReduceProduct, Attributes::new(), Fp16, t, Fp16);
    product(&[-0.0, 1.0]).gives(Fail, &[5.0]);
    // 2^-25 times 2^15, with nine factors and ten roundings that each add 2^-11: 9.5 steps in all.
    let factors = [&[0.0, two(15)][..], &[1.0; 8]].concat();
    product(&factors).gives(Pass, &[two(-10) * (1.0 + 8.0 * two(-10))]);
}

#[test]
fn every_element_of_a_long_tensor_may_be_more_precise() {
    unary(Op::Floor, Fp16, &[2.0; 200]).gives_for(Pass, &[1.0; 200]);
}

#[test]
fn an_exact_node_writes_a_rounded_result_only_if_its_operand_was_rounded() {
    let floor_of_abs = |operand: fn(&mut Case, DType, &[f64]) -> ValueId| {
        let mut case = Case::new();
        let x = operand(&mut case, Fp16, &[2.0]);
        let t = case.op(Op::Abs, &[x]);
        case.write(t, tensor(Fp16, &[1], &[2.0]));
        let y = case.op(Op::Floor, &[t]);
        case.ending_in(y)
    };
    floor_of_abs(Case::row).gives(Fail, &[1.0]);
    floor_of_abs(Case::rounded_row).gives(Pass, &[1.0]);
}

#[test]
fn constant_weights_multiply_a_more_precise_operand() {
    let mut case = Case::new();
    let t = case.rounded(Fp16, &[1, 1, 1], &[1024.0]);
    let constants = [tensor(Fp16, &[1, 1, 1], &[2.0]), zero(Fp16), zero(Fp16)];
    let operands = [&[t][..], &constants.map(|data| case.constant(data))].concat();
    let y = case.node(Op::MatMul, Attributes::new(), &operands, Fp32);
    // 1024 stands for up to 1024.5.
    case.ending_in(y).gives(Pass, &[2049.0]).gives(Fail, &[2049.25]);
}
