//! One node on the graph's inputs.

use serde_json::json;
use tosa_oracle::DType::{self, *};
use tosa_oracle::Verdict::*;
use tosa_oracle::{Attributes, Op, ResizeMode, Tensor};

use super::{Case, Finished, INF, NAN, tensor, two};
use crate::command::Sandbox;
use crate::common::{floats, shape};

fn unary(op: Op, dtype: DType, x: &[f64]) -> Finished {
    let mut case = Case::new();
    let x = case.row(dtype, x);
    let y = case.op(op, &[x]);
    case.ending_in(y)
}

fn cast(x: f64, dtype: DType) -> Finished {
    let mut case = Case::new();
    let x = case.row(Fp32, &[x]);
    let y = case.cast(x, dtype);
    case.ending_in(y)
}

#[test]
fn a_flushed_operand_has_the_tables_result_and_no_other() {
    // log(2^-20) is -13.863.
    let log = || unary(Op::Log, Fp16, &[two(-20)]);
    let entry = json!({"mode": "ABS_ERROR", "abs_error_info": {"lower_bound": 0.5}});
    for log in [log(), log().described(entry)] {
        log.gives(Pass, &[-13.859375, -INF]).gives(Fail, &[42.0, NAN, INF, -65504.0]);
        assert_eq!(log.reason(&[-INF]), "for inputs whose subnormals are flushed to zero");
        assert_eq!(log.reason(&[-13.859375]), "");
    }
}

#[test]
fn a_failure_is_reported_for_the_flushing_that_explains_most() {
    let log = unary(Op::Log, Fp16, &[two(-20), two(-20), 1.0]);
    for (y, outside) in [([-INF, -INF, 42.0], 1), ([-13.859375, 42.0, 42.0], 2)] {
        let judged = log.judge(&y).outputs.remove(0);
        assert_eq!((judged.verdict, judged.outside, judged.reason), (Fail, outside, None));
    }
}

#[test]
fn a_constant_may_be_flushed_by_itself() {
    let mut case = Case::new();
    let (a, b) = (case.row(Fp16, &[two(-15)]), case.constant(tensor(Fp16, &[1], &[two(-16)])));
    let sum = case.op(Op::Add, &[a, b]);
    let sum = case.ending_in(sum);
    sum.gives(Pass, &[3.0 * two(-16), two(-15), 0.0])
        .gives(Inconclusive, &[two(-16)])
        .gives(Fail, &[two(-17)]);
}

#[test]
fn the_generated_test_of_special_values_catches_an_absurd_logarithm() {
    let sandbox = Sandbox::new();
    sandbox.oracle("generate -o suite --op LOG --profile fp --extension none").exits(0);
    let test = "suite/elementwise_unary/log/log_fp16_special0";
    sandbox.oracle(&format!("run {test} -o out")).exits(0);
    let file = format!("out/{}", sandbox.files("out")[0]);
    let right = sandbox.tensor(&file, Fp16);
    let values: Vec<f64> = right.to_f64().into_iter().collect();
    // The logarithms of the zeros and of the subnormals.
    let offsets: Vec<usize> = (0..values.len()).filter(|&i| values[i] < -9.71).collect();
    let mut kinds: Vec<_> = offsets.iter().map(|&i| (values[i].is_finite(), i)).collect();
    kinds.sort();
    kinds.dedup_by_key(|kind| kind.0);
    assert_eq!(kinds.len(), 2);
    for (_, offset) in kinds {
        let mut wrong = values.clone();
        wrong[offset] = 42.0;
        floats(Fp16, right.shape(), &wrong).write_npy(sandbox.path(&file)).unwrap();
        sandbox.oracle(&format!("verify {test} --outputs out")).exits(1);
    }
}

#[test]
fn a_cast_overflows_only_if_its_rounded_value_is_out_of_range() {
    let entry = || json!({"mode": "ULP", "ulp_info": {"ulp": 0.5, "ulp_lower": 1.0}});
    for (x, dtype, allowed, forbidden) in [
        (65504.0, Fp16, &[65504.0, 65472.0][..], &[INF, NAN, 65440.0][..]),
        (65519.0, Fp16, &[65504.0], &[INF, 65472.0]),
        (-65520.0, Fp16, &[-65504.0, -INF], &[INF, NAN]),
        (65535.0, Fp16, &[65504.0, INF], &[NAN]),
        (65536.0, Fp16, &[INF], &[65504.0, NAN]),
        (448.0, Fp8E4M3, &[448.0], &[NAN]),
        (464.0, Fp8E4M3, &[448.0, NAN], &[416.0]),
        (480.0, Fp8E4M3, &[NAN], &[448.0]),
    ] {
        for cast in [cast(x, dtype), cast(x, dtype).described(entry())] {
            cast.gives(Pass, allowed).gives(Fail, forbidden);
        }
    }
}

#[test]
fn a_cast_keeps_the_sign_and_may_flush_only_what_may_round_to_a_subnormal() {
    cast(two(-26), Fp16).gives(Pass, &[0.0]).gives(Fail, &[-two(-24), two(-24)]);
    cast(two(-14), Fp16).gives(Pass, &[0.0]);
    cast(two(-14) + two(-25), Fp16).gives(Fail, &[0.0]);
    cast(two(-7), Fp8E4M3).gives(Fail, &[0.0]);
}

#[test]
fn a_boolean_becomes_exactly_one_but_an_integer_may_be_half_an_ulp_below() {
    for (dtype, verdict) in [(Bool, Fail), (Int8, Pass)] {
        let mut case = Case::draft();
        let x = case.row(dtype, &[1.0]);
        let y = case.cast(x, Fp32);
        case.ending_in(y).gives(Pass, &[1.0]).gives(verdict, &[1.0 - two(-24)]);
    }
}

#[test]
fn the_draft_lets_a_comparison_tell_the_zeros_apart() {
    let compare = |mut case: Case, op, [a, b]: [f64; 2]| {
        let operands = [case.row(Fp32, &[a]), case.row(Fp32, &[b])];
        let y = case.op(op, &operands);
        case.ending_in(y)
    };
    compare(Case::new(), Op::Equal, [-0.0, 0.0]).gives(Pass, &[1.0]).gives(Fail, &[0.0]);
    compare(Case::draft(), Op::Equal, [-0.0, -0.0]).gives(Pass, &[1.0]).gives(Fail, &[0.0]);
    compare(Case::draft(), Op::Greater, [-0.0, 0.0]).gives(Pass, &[0.0]).gives(Fail, &[1.0]);
    let greater = compare(Case::draft(), Op::Greater, [0.0, -0.0]);
    assert!(greater.gives(Pass, &[0.0, 1.0]).reason(&[1.0]).contains("-0 to be less than +0"));

    for (mut case, verdict) in [(Case::new(), Fail), (Case::draft(), Pass)] {
        let x = case.row(Fp16, &[-0.0, 0.0, 0.0]);
        let index = case.node(Op::ArgMax, Attributes::new(), &[x], Int32);
        let y = case.op(Op::Abs, &[index]);
        case.ending_in(y).gives(Pass, &[0.0]).gives(verdict, &[1.0]).gives(Fail, &[2.0]);
    }
}

#[test]
fn a_nearest_resize_may_work_out_its_positions_in_its_own_type_or_a_wider_one() {
    // The middle pixel lies at 256/513, which is 0.5 in bf16.
    for (mut case, scale) in [(Case::new(), 513), (Case::draft(), 513), (Case::draft(), 515)] {
        let x = case.input(Bf16, &[1, 1, 2, 1], &[0.0, 1.0]);
        let parameters = [shape(&[1, 1, scale, 256]), shape(&[0, 0]), shape(&[0, 512 - scale])];
        let [scale_id, offset, border] = parameters.map(|entries| case.constant(entries));
        let nearest = Attributes::new().mode(ResizeMode::Nearest);
        let y = case.node(Op::Resize, nearest, &[x, scale_id, offset, border], Bf16);
        case.ending_in(y)
            .gives_for(if scale == 513 { Pass } else { Fail }, &[0.0, 1.0, 1.0])
            .gives_for(Pass, &[0.0, 0.0, 1.0])
            .gives_for(Fail, &[0.0, 0.5, 1.0])
            .gives_for(Fail, &[1.0, 1.0, 1.0]);
    }
}

#[test]
fn a_block_whose_precise_scale_is_a_nan_may_hold_anything() {
    let mut case = Case::draft();
    let x = case.row(Fp32, &[[INF; 32], [1.0; 32]].concat());
    let y = case.cast(x, BlockFp8E4M3);
    let cast = case.ending_in(y);
    let verdict = |(values, scales): ([f64; 2], [f64; 2])| {
        let values = tensor(Fp8E4M3, &[64], &values.map(|value| [value; 32]).concat());
        let blocks = Tensor::block_scaled(&values, &tensor(Fp8UE8M0, &[2], &scales)).unwrap();
        cast.judge_tensor(blocks).verdict
    };
    let scale = two(-8);
    let right = [
        ([NAN, 256.0], [NAN, scale]),
        ([-7.0, 256.0], [NAN, scale]),
        ([-7.0, 256.0], [4.0, scale]),
    ];
    assert_eq!(right.map(verdict), [Pass; 3]);
    assert_eq!(verdict(([NAN, -7.0], [NAN, scale])), Fail);
}

#[test]
fn an_overflowing_partial_product_excuses_only_its_own_element() {
    let mut case = Case::new();
    let x = case.input(Fp16, &[2, 3], &[512.0, 512.0, two(-9), 1.0, 2.0, 3.0]);
    let y = case.node(Op::ReduceProduct, Attributes::new().axis(1), &[x], Fp16);
    let product = case.ending_in(y);
    product
        .gives_for(Pass, &[INF, 6.0])
        .gives_for(Inconclusive, &[500.0, 6.0])
        .gives_for(Fail, &[INF, 7.0])
        .gives_for(Fail, &[500.0, 7.0]);
    assert!(product.reason(&[500.0, 6.0]).contains("a partial result overflows"));
    // A descriptor's rule is applied as it stands.
    let entry = json!({"mode": "REDUCE_PRODUCT", "reduce_product_info": {"n": 3}});
    product.described(entry).gives_for(Fail, &[INF, 6.0]);
}

#[test]
fn a_descriptors_rule_for_several_operators_is_for_the_whole_graphs_precise_result() {
    let entry = || json!({"mode": "ULP", "ulp_info": {"ulp": 1}});
    let scaled = |x, factor, op| {
        let mut case = Case::new();
        let (x, factor) = (case.constant(tensor(Fp16, &[1], &[x])), case.row(Fp16, &[factor]));
        let t = case.op(op, &[x, factor]);
        let y = case.op(Op::Add, &[t, t]);
        case.ending_in(y).described(entry())
    };
    let product = scaled(two(-20), 1024.0, Op::Mul);
    product.gives(Pass, &[two(-9), 0.0]).gives(Fail, &[two(-10)]);
    assert_eq!(
        [product.reason(&[0.0]).is_empty(), product.reason(&[two(-9)]).is_empty()],
        [false, true]
    );
    scaled(two(-20), -0.5, Op::Pow).gives(Pass, &[2048.0]).gives(Inconclusive, &[INF]);
}

#[test]
fn a_cast_between_floats_keeps_the_sign_of_a_zero() {
    for x in [-0.0, -two(-40)] {
        let mut case = Case::new();
        let input = case.row(Fp32, &[x]);
        let y = case.cast(input, Fp16);
        case.ending_in(y).gives(Pass, &[-0.0]).gives(Fail, &[0.0]);
    }
}

#[test]
fn flushing_one_operand_and_not_the_other_has_no_verdict() {
    let mut case = Case::new();
    let operands = [two(-20), two(-21)].map(|x| case.row(Fp16, &[x]));
    let y = case.op(Op::Add, &operands);
    let sum = case.ending_in(y);
    sum.gives(Pass, &[3.0 * two(-21), 0.0]).gives(Fail, &[two(-19)]);
    sum.gives(Inconclusive, &[two(-20), two(-21)]);
}
