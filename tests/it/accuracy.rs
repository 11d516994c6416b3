//! The accuracy rule of each kind of operator, at the edges of what it allows.
//!
//! The edges are worked out by hand from the specification, unless a test names `tosa_verify`.

use serde_json::{Value, json};
use tosa_oracle::DType::{self, *};
use tosa_oracle::Verdict::{self, *};
use tosa_oracle::{
    Attributes, GraphBuilder, Judgement, Number, Op, Options, ResizeMode, RoundingMode, Tensor,
    Version, judge,
};

use crate::common::{floats, ints, shape, zero};

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

/// One node. Its first operand is the input, and the rest are constants.
struct Subject {
    op: Op,
    attributes: Attributes,
    operands: Vec<Tensor>,
    version: Version,
    compliance: Option<Value>,
}

fn node(op: Op, operands: &[Tensor]) -> Subject {
    let (attributes, operands) = (Attributes::new(), operands.to_vec());
    Subject { op, attributes, operands, version: Version::V1_0, compliance: None }
}

fn row(dtype: DType, values: &[f64]) -> Tensor {
    floats(dtype, &[values.len()], values)
}

fn two(n: i32) -> f64 {
    2_f64.powi(n)
}

impl Subject {
    fn with(self, attributes: Attributes) -> Self {
        Self { attributes, ..self }
    }

    fn draft(self) -> Self {
        Self { version: Version::V1_1, ..self }
    }

    fn described(self, entry: Value) -> Self {
        Self { compliance: Some(json!({"tensors": {"y": entry}})), ..self }
    }

    fn judge(&self, output: Tensor) -> Judgement {
        let mut builder = GraphBuilder::new();
        builder.set_version(self.version);
        let mut ids = vec![builder.input("x", self.operands[0].dtype(), self.operands[0].shape())];
        for (i, operand) in self.operands.iter().enumerate().skip(1) {
            ids.push(builder.constant(format!("c{i}"), operand.clone()));
        }
        let y = builder.op(self.op, self.attributes.clone(), &ids, "y", output.dtype());
        builder.output(y);
        let (graph, compliance) = (builder.build().unwrap(), self.compliance.as_ref());
        judge(&graph, &self.operands[..1], &[output], compliance, &Options::default()).unwrap()
    }

    /// Checks an output of one element, which must hold each value without rounding.
    #[track_caller]
    fn allows(&self, dtype: DType, inside: &[f64], outside: &[f64]) {
        let shape = vec![1; self.operands[0].shape().len()];
        for (values, verdict) in [(inside, Pass), (outside, Fail)] {
            for &value in values {
                let output = floats(dtype, &shape, &[value]);
                assert!(value.is_nan() || output.to_f64().sum() == value, "{value} is no {dtype}");
                let judgement = self.judge(output);
                assert_eq!(judgement.verdict, verdict, "{value}: {judgement}");
            }
        }
    }
}

#[test]
fn integers_are_exact_beyond_the_precision_of_a_double() {
    let big = 1 << 62;
    let subject = node(Op::Identity, &[ints(Int64, &[3], &[0, big, 7])]).draft();
    assert_eq!(subject.judge(ints(Int64, &[3], &[0, big, 7])).verdict, Pass);
    let output = subject.judge(ints(Int64, &[3], &[1, big + 2, 7])).outputs.remove(0);
    let worst = output.worst.unwrap();
    assert_eq!((output.verdict, output.outside, output.elements), (Fail, 2, 3));
    assert_eq!((worst.index, worst.actual, worst.error), (vec![1], Number::Int(big + 2), 2.0));
}

#[test]
fn a_failure_shows_the_worst_element_and_its_interval() {
    let subject = node(Op::Reciprocal, &[floats(Fp16, &[2, 2], &[1.0, 1.0, 0.5, 1.0])]);
    let step = two(-10);
    let output = floats(Fp16, &[2, 2], &[1.0 + step, 1.0 + 2.0 * step, 2.0 + 8.0 * step, 1.0]);
    assert_eq!(
        subject.judge(output).to_string(),
        "fail: RECIPROCAL 'y'  [1 ulp]\n  2 of 4 elements are wrong; the worst is\n  \
         [1, 0] = 2.0078125, expected 2.0 (from 1.998046875 to 2.001953125): \
         off by 0.007812, 4 times the bound"
    );
}

#[test]
fn a_pass_tells_its_share_of_the_bound() {
    let judgement = node(Op::Rsqrt, &[row(Fp16, &[1.0])]).judge(row(Fp16, &[1.0 + two(-10)]));
    assert_eq!((judgement.verdict, judgement.outputs[0].share()), (Pass, 0.5));
    assert!(
        judgement.to_string().ends_with("the largest error is 0.5 of its bound"),
        "{judgement}"
    );
}

#[test]
fn a_judgement_with_a_nan_survives_json() {
    let judgement = node(Op::Abs, &[row(Fp32, &[INF])]).judge(row(Fp32, &[NAN]));
    let text = serde_json::to_string(&judgement).unwrap();
    assert!(text.contains(r#""actual":"NaN","reference":"inf""#), "{text}");
    let read: Judgement = serde_json::from_str(&text).unwrap();
    assert_eq!((read.to_string(), read.outputs[0].share()), (judgement.to_string(), INF));
}

#[test]
fn a_sum_is_rounded_to_the_nearest_but_the_draft_may_truncate_bf16() {
    // Three quarters of the way from 1.5 to the next value.
    let sum = || node(Op::Add, &[row(Bf16, &[1.5]), row(Bf16, &[3.0 * two(-9)])]);
    let next = 1.5 + two(-7);
    sum().allows(Bf16, &[next], &[1.5, next + two(-7), NAN]);
    sum().draft().allows(Bf16, &[next, 1.5], &[1.5 - two(-7), next + two(-7)]);
}

#[test]
fn a_result_within_its_bound_of_overflow_may_be_infinite() {
    let sum = |b| node(Op::Add, &[row(Fp16, &[65504.0]), row(Fp16, &[b])]);
    sum(8.0).allows(Fp16, &[65504.0, INF], &[65472.0, -INF, NAN]);
    sum(64.0).allows(Fp16, &[INF], &[65504.0]);
    sum(-32.0).allows(Fp16, &[65472.0], &[INF]);
}

#[test]
fn subnormal_inputs_are_flushed_everywhere_or_nowhere() {
    let tiny = two(-20);
    let product = node(Op::Mul, &[row(Fp16, &[tiny; 2]), row(Fp16, &[1024.0; 2]), zero(Int8)]);
    let verdict = |values: [f64; 2]| product.judge(row(Fp16, &values)).verdict;
    let kept = two(-10);
    assert_eq!([[kept; 2], [0.0; 2], [kept, 0.0]].map(verdict), [Pass, Pass, Fail]);

    node(Op::Reciprocal, &[row(Fp16, &[-two(-15)])]).allows(Fp16, &[-two(15), -INF], &[INF]);
    node(Op::Ceil, &[row(Fp16, &[tiny])]).allows(Fp16, &[1.0, 0.0], &[-1.0]);
    let greater = |x| node(Op::Greater, &[row(Fp16, &[x]), row(Fp16, &[0.0])]);
    assert_eq!(greater(tiny).judge(ints(Bool, &[1], &[0])).verdict, Pass);
    assert_eq!(greater(two(-14)).judge(ints(Bool, &[1], &[0])).verdict, Fail);
}

#[test]
fn subnormal_results_may_be_flushed_except_in_fp8() {
    node(Op::Identity, &[row(Fp16, &[two(-15)])]).allows(Fp16, &[0.0, -0.0], &[two(-16)]);
    node(Op::Identity, &[row(Fp16, &[two(-14)])]).allows(Fp16, &[two(-14)], &[0.0]);
    node(Op::Identity, &[row(Fp8E5M2, &[two(-15)])]).allows(Fp8E5M2, &[two(-15)], &[0.0]);
}

#[test]
fn a_narrowing_cast_rounds_to_the_nearest_or_towards_zero() {
    let cast = |x| node(Op::Cast, &[row(Fp32, &[x])]);
    cast(-1.1).allows(Fp8E4M3, &[-1.0, -1.125], &[-1.25, -0.9375]);
    cast(1.03).allows(Fp8E4M3, &[1.0], &[1.125]);
    cast(1000.0).allows(Fp8E4M3, &[NAN], &[448.0]);
    cast(NAN).allows(Fp16, &[NAN], &[0.0, INF]);
}

#[test]
fn the_bounds_of_the_transcendentals() {
    // e = 1391.76 steps of 2^-9, and the bound is 3 * 2^-10 * e = 4.08 of them.
    let steps = |n: [f64; 2]| n.map(|n| n * two(-9));
    let exp = node(Op::Exp, &[row(Fp16, &[1.0])]);
    exp.allows(Fp16, &steps([1388.0, 1395.0]), &steps([1387.0, 1396.0]));
    // log(1) = 0, where the lower bound leaves half of 2^-10.
    let log = node(Op::Log, &[row(Fp16, &[1.0])]);
    log.allows(Fp16, &[two(-11) - two(-21)], &[two(-11) + two(-21)]);
    // sin(1) = 1723.33 steps of 2^-11, and the bound is 2 * 2^-5 = 128 of them.
    let steps = |n: [f64; 2]| n.map(|n| n * two(-11));
    let sin = node(Op::Sin, &[row(Fp16, &[1.0])]);
    sin.allows(Fp16, &steps([1596.0, 1851.0]), &steps([1595.0, 1852.0]));
}

#[test]
fn half_of_an_odd_number_of_bits_is_whole_only_in_the_specification() {
    // cos(1) = 0.5403, and the bound is 2 * 2^-3 or, for tosa_verify, 2 * 2^-3.5 = 0.1768.
    let cos = || node(Op::Cos, &[row(Bf16, &[1.0])]);
    cos().allows(Bf16, &[202.0 / 256.0], &[203.0 / 256.0]);
    let info = json!({"base_bound": 1, "bound_as_magnitude": true, "normal_divisor": 2});
    let described = cos().described(json!({"mode": "ABS_ERROR", "abs_error_info": info}));
    described.allows(Bf16, &[183.0 / 256.0], &[184.0 / 256.0]);
}

#[test]
fn the_tables_of_special_arguments_hold_where_the_formulas_allow_more() {
    node(Op::Tanh, &[row(Fp32, &[-INF])]).allows(Fp32, &[-1.0], &[1.0, NAN]);
    node(Op::Log, &[row(Fp32, &[0.0])]).allows(Fp32, &[-INF], &[0.0]);
    node(Op::Exp, &[row(Fp16, &[0.0])]).allows(Fp16, &[1.0], &[1.0 + two(-10)]);
}

#[test]
fn a_power_that_flushing_leaves_undefined_excuses_only_its_own_element() {
    let power = node(Op::Pow, &[row(Fp16, &[two(-20), 2.0]), row(Fp16, &[-0.5, 2.0])]);
    let verdict = |values: [f64; 2]| power.judge(row(Fp16, &values)).verdict;
    let outputs = [[1024.0, 4.0], [INF, 4.0], [1024.0, 5.0]];
    assert_eq!(outputs.map(verdict), [Pass, Inconclusive, Fail]);
}

/// Multiplies `rows` rows of `[1, -1]` by a column of ones: the sums are 0, and the bounds 2.
fn cancelling(dtype: DType, rows: usize) -> Subject {
    let a = floats(dtype, &[1, rows, 2], &[1.0, -1.0].repeat(rows));
    node(Op::MatMul, &[a, floats(dtype, &[1, 2, 1], &[1.0; 2]), zero(dtype), zero(dtype)])
}

#[test]
fn the_version_and_the_types_choose_a_dot_products_bound() {
    // The unit is 2 * 2^-24, and ksb is 2.
    for (subject, units) in [
        (cancelling(Fp32, 1), 4.0),
        (cancelling(Fp32, 1).draft(), 12.0),
        (cancelling(Fp16, 1).draft(), 4.0),
        (cancelling(Fp8E4M3, 1).draft(), 4096.0),
    ] {
        let edge = (units * two(-23)) as f32;
        subject.allows(Fp32, &[edge.into(), (-edge).into()], &[edge.next_up().into(), NAN]);
    }
}

#[test]
fn statistics_apply_only_to_the_specifications_data_sets() {
    let verdict = |set: Option<i32>, units: [f64; 2]| -> Verdict {
        let mut subject = cancelling(Fp32, 100);
        if let Some(s) = set {
            let info = json!({"s": s, "ksb": 2});
            subject = subject.described(json!({"mode": "DOT_PRODUCT", "dot_product_info": info}));
        }
        let errors = units.map(|units| units * two(-23)).repeat(50);
        subject.judge(floats(Fp32, &[1, 100, 1], &errors)).verdict
    };
    // The mean square may be 3.2, and the sum sqrt(10 * 3.2 * 100) = 56.6.
    assert_eq!([1.78, 1.8].map(|e| verdict(Some(3), [e, -e])), [Pass, Fail]);
    assert_eq!([0.56, 0.57].map(|e| verdict(Some(3), [e, e])), [Pass, Fail]);
    assert_eq!([1.78, 1.8].map(|e| verdict(Some(2), [e, e])), [Pass, Fail]);
    assert_eq!([None, Some(-1)].map(|set| verdict(set, [4.0, 4.0])), [Pass, Pass]);
}

#[test]
fn a_transforms_zero_coefficients_count_as_the_least_normal_value() {
    let mut builder = GraphBuilder::new();
    let x = builder.input("x", Fp32, [1, 1, 2]);
    let parts = ["real", "imag"].map(|name| builder.tensor(name, Fp32, [1, 1, 2]));
    builder.node(Op::Rfft2d, Attributes::new(), &[x], &parts);
    builder.output(parts[1]);
    let (graph, inputs) = (builder.build().unwrap(), [floats(Fp32, &[1, 1, 2], &[two(60); 2])]);
    // The bound is 2 * 2^60 * 2^-126, of which 4 units of 2^-24 are allowed.
    let verdict = |imag| {
        let outputs = [floats(Fp32, &[1, 1, 2], &[imag, 0.0])];
        judge(&graph, &inputs, &outputs, None, &Options::default()).unwrap().verdict
    };
    assert_eq!([two(-87), 1.01 * two(-87)].map(verdict), [Pass, Fail]);
}

#[test]
fn a_sum_that_may_overflow_has_no_limit() {
    let sum = |x| node(Op::ReduceSum, &[row(Fp16, &[x, -x])]);
    sum(40000.0).allows(Fp16, &[0.0, 1000.0, INF, NAN], &[]);
    sum(30000.0).allows(Fp16, &[0.0, 117.0], &[118.0, INF, NAN]);
}

#[test]
fn special_values_keep_their_class() {
    let sum =
        |x| node(Op::ReduceSum, &[row(Fp16, &[x, 1.0])]).described(json!({"mode": "FP_SPECIAL"}));
    sum(-INF).allows(Fp16, &[-INF], &[INF, NAN, -65504.0]);
    sum(1.0).allows(Fp16, &[2.0, 7.0, 0.0], &[-0.0, -2.0, INF, NAN]);
}

#[test]
fn a_product_has_the_error_of_its_roundings() {
    // Three roundings of 2^-11 at 1.5 are 2.25 steps.
    let steps = |n: [f64; 2]| n.map(|n| 1.5 + n * two(-10));
    let product = node(Op::ReduceProduct, &[row(Fp16, &[3.0, 2.0, 0.25])]);
    product.allows(Fp16, &steps([-2.0, 2.0]), &steps([-3.0, 3.0]));
}

#[test]
fn a_partial_product_may_overflow() {
    let product = || node(Op::ReduceProduct, &[row(Fp16, &[512.0, 512.0, two(-9)])]);
    let verdict = |value| product().judge(row(Fp16, &[value])).verdict;
    // In 1.0 the pseudocode gives an infinity, which its own bound forbids.
    assert_eq!([512.0, INF, 500.0].map(verdict), [Pass, Pass, Inconclusive]);
    // These are tosa_verify's verdicts.
    let entry = json!({"mode": "REDUCE_PRODUCT", "reduce_product_info": {"n": 3}});
    product().draft().described(entry).allows(Fp16, &[512.0, INF], &[500.0, -INF, NAN]);
}

#[test]
fn a_resize_is_bounded_by_its_largest_input() {
    let input = floats(Fp32, &[1, 1, 1, 2], &[-1000.0, 1.0]);
    let resize = node(Op::Resize, &[input, shape(&[1; 4]), shape(&[0; 2]), shape(&[0; 2])])
        .with(Attributes::new().mode(ResizeMode::Bilinear));
    let verdict = |x| resize.judge(floats(Fp32, &[1, 1, 1, 2], &[-1000.0, x])).verdict;
    assert_eq!([6.99, 7.01].map(verdict), [Pass, Fail]);
}

#[test]
fn a_descriptor_bounds_an_fp8_resize_as_a_rounded_fp32() {
    // tosa_verify allows an error of 3.149 here.
    let info = json!({"max": 448, "scale": 0.006, "ulp_bound": 20});
    let input = floats(Fp8E4M3, &[1; 4], &[1.0]);
    node(Op::Resize, &[input, shape(&[1; 4]), shape(&[0; 2]), shape(&[0; 2])])
        .with(Attributes::new().mode(ResizeMode::Bilinear))
        .draft()
        .described(json!({"mode": "MAX_RELATIVE", "max_relative_info": info}))
        .allows(Fp8E4M3, &[4.0, -2.0], &[4.5, -2.25]);
}

#[test]
fn an_inexact_rescale_may_round_a_tie_either_way() {
    // 255 / 2 is 127 or 128, and in an unsigned int8 the latter is stored as -128.
    let operands = [
        ints(Int16, &[1], &[255]),
        ints(Int32, &[1], &[1 << 30]),
        ints(Int8, &[1], &[31]),
        zero(Int16),
        zero(Int8),
    ];
    let attributes = Attributes::new().scale32(true).output_unsigned(true);
    let verdicts = |mode| {
        let subject = node(Op::Rescale, &operands).with(attributes.clone().rounding_mode(mode));
        [126, 127, -128, -127].map(|x| subject.judge(ints(Int8, &[1], &[x])).verdict)
    };
    assert_eq!(verdicts(RoundingMode::Inexact), [Fail, Pass, Pass, Fail]);
    assert_eq!(verdicts(RoundingMode::Single), [Fail, Fail, Pass, Fail]);
}

fn block(value: f64, scale: f64) -> Tensor {
    Tensor::block_scaled(&row(Fp6E2M3, &[value; 32]), &row(Fp8UE8M0, &[scale])).unwrap()
}

#[test]
fn a_blocks_values_are_judged_against_the_scale_that_was_chosen() {
    let cast = node(Op::Cast, &[row(Fp32, &[24.0; 32])]).draft();
    let verdict = |(value, scale)| cast.judge(block(value, scale)).verdict;
    assert_eq!([(6.0, 4.0), (6.5, 4.0), (3.0, 8.0), (3.25, 8.0)].map(verdict), [Pass; 4]);
    assert_eq!([(7.0, 4.0), (6.0, 8.0), (1.5, 16.0), (6.0, NAN)].map(verdict), [Fail; 4]);
    assert!(cast.judge(block(1.5, 16.0)).to_string().contains("these are the blocks' scales"));
}

#[test]
fn a_cast_from_blocks_has_one_unit_of_error() {
    let cast = node(Op::Cast, &[block(6.0, 4.0)]).draft();
    let verdict = |x| cast.judge(row(Bf16, &[x; 32])).verdict;
    assert_eq!([24.125, 24.25].map(verdict), [Pass, Fail]);
}

#[test]
fn the_relative_mode_of_older_descriptors_allows_a_share_of_the_maximum_or_some_ulps() {
    let described = |max: f64| {
        let info = json!({"max": max, "scale": 0.125, "ulp_bound": 2});
        node(Op::Abs, &[row(Fp16, &[1024.0])])
            .described(json!({"mode": "RELATIVE", "relative_info": info}))
    };
    described(32.0).allows(Fp16, &[1028.0, 1020.0], &[1029.0, 1019.5]);
    described(1.0).allows(Fp16, &[1026.0], &[1027.0]);
}

#[test]
fn a_wider_accumulator_shortens_a_dot_product() {
    // With 16 more bits in the accumulator, 512 terms count as 512 / 2^8. So ksb is 2, the unit is
    // 512 * 2^-8, and four of them are allowed.
    let sum = node(Op::ReduceSum, &[row(Bf16, &[1.0, -1.0].repeat(256))]);
    sum.allows(Bf16, &[8.0, -8.0], &[8.0625]);
}

#[test]
fn in_the_draft_one_partial_product_may_overflow_and_another_underflow() {
    // 2^-25 rounds to zero, whose product with the overflow is a NaN. With four half ulps more, it
    // stays above that even if each of the three multiplications takes one off.
    let product = |small| node(Op::ReduceProduct, &[row(Fp16, &[512.0, 512.0, two(-13), small])]);
    let entry = || json!({"mode": "REDUCE_PRODUCT", "reduce_product_info": {"n": 4}});
    product(two(-12)).draft().described(entry()).allows(Fp16, &[NAN], &[]);
    product(two(-12) + two(-21)).draft().described(entry()).allows(Fp16, &[INF], &[NAN]);
}

#[test]
fn a_bound_that_is_wider_than_the_type_allows_both_infinities() {
    // 10^8 ulps of 1 are 97656.
    let entry = json!({"mode": "ULP", "ulp_info": {"ulp": 1e8}});
    let wide = node(Op::Abs, &[row(Fp16, &[1.0])]).described(entry);
    wide.allows(Fp16, &[1.0, -65504.0, -INF, INF], &[NAN]);
}

#[test]
fn errors_may_sum_to_exactly_their_limit() {
    // The limit is sqrt(10 * 2.5 * 100) = 50 units.
    let info = json!({"s": 3, "ksb": 2, "variance_error_bound": 2.5});
    let subject =
        cancelling(Fp32, 100).described(json!({"mode": "DOT_PRODUCT", "dot_product_info": info}));
    let verdict =
        |units: f64| subject.judge(floats(Fp32, &[1, 100, 1], &[units * two(-23); 100])).verdict;
    assert_eq!([0.5, 0.501].map(verdict), [Pass, Fail]);
}

#[test]
fn a_descriptor_can_take_the_error_from_the_operators_bounds() {
    let power = node(Op::Pow, &[row(Fp16, &[2.0]), row(Fp16, &[3.0])]);
    power.described(json!({"mode": "PRECOMPUTED"})).allows(Fp16, &[8.0, 8.0 + two(-7)], &[8.5]);
}

#[test]
fn the_sine_of_zero_has_none_of_the_error_that_tiny_angles_have() {
    node(Op::Sin, &[row(Fp16, &[0.0])]).allows(Fp16, &[0.0], &[two(-14)]);
}

#[test]
fn in_the_draft_a_subnormal_partial_product_loses_precision() {
    let product = |factors: &[f64]| {
        let entry = json!({"mode": "REDUCE_PRODUCT", "reduce_product_info": {"n": factors.len()}});
        node(Op::ReduceProduct, &[row(Fp16, factors)]).draft().described(entry)
    };
    // At 2^-22 half a step is an eighth, and four such roundings add 1.125^4 - 1 = 0.6.
    product(&[-11, -11, 11, 11].map(two)).allows(Fp16, &[0.5, 1.5], &[0.375, 1.75]);
    // The error is wider than the type, but only the product's own sign can overflow.
    for sign in [1.0, -1.0] {
        let factors = [sign * two(-14), two(-14), two(15), two(15), two(13)];
        product(&factors).allows(Fp16, &[-sign * 65504.0, sign * INF], &[-sign * INF]);
    }
}
