//! Verdicts on graphs of several operators.

use serde_json::json;
use tosa_oracle::DType::*;
use tosa_oracle::Verdict::{self, *};
use tosa_oracle::{
    Attributes, DType, Graph, GraphBuilder, Judgement, Op, Options, Result, RoundingMode, Tensor,
    judge, judge_node,
};

use crate::common::{floats, ints, rule, zero};

fn fp16(value: f64) -> Tensor {
    floats(Fp16, &[1], &[value])
}

fn int(dtype: DType, value: i64) -> Tensor {
    ints(dtype, &[1], &[value])
}

/// Each operator applied to the last one's result, `t0`, `t1` and so on. A binary operator reads
/// it twice.
fn chain(dtype: DType, steps: &[(Op, DType)], outputs: &[&str]) -> Graph {
    let mut builder = GraphBuilder::new();
    let mut last = builder.input("x", dtype, [1]);
    for (i, &(op, dtype)) in steps.iter().enumerate() {
        let count = if matches!(op, Op::Add | Op::Maximum) { 2 } else { 1 };
        last = builder.op(op, Attributes::new(), &vec![last; count], format!("t{i}"), dtype);
    }
    builder.output(last);
    let mut graph = builder.build().unwrap();
    graph.set_outputs(outputs).unwrap();
    graph
}

fn judged(graph: &Graph, inputs: &[Tensor], outputs: &[Tensor]) -> Result<Judgement> {
    judge(graph, inputs, outputs, None, &Options::default())
}

fn verdicts(graph: &Graph, inputs: &[Tensor], outputs: &[Tensor]) -> Vec<Verdict> {
    judged(graph, inputs, outputs).unwrap().outputs.iter().map(|output| output.verdict).collect()
}

/// One step above 0.5, which RECIPROCAL may give for 2.
const ABOVE_HALF: f64 = 0.5 + 1.0 / 2048.0;
const RECIPROCAL_THEN_ADD: &[(Op, DType)] = &[(Op::Reciprocal, Fp16), (Op::Add, Fp16)];

#[test]
fn each_node_is_judged_on_what_the_implementation_gave_it() {
    let graph = chain(Fp16, RECIPROCAL_THEN_ADD, &["t1", "t0"]);
    let verdicts = |t1, t0| verdicts(&graph, &[fp16(2.0)], &[fp16(t1), fp16(t0)]);
    assert_eq!(verdicts(2.0 * ABOVE_HALF, ABOVE_HALF), [Pass, Pass]);
    assert_eq!(verdicts(1.0, ABOVE_HALF), [Fail, Pass]);
    assert_eq!(verdicts(6.0, 3.0), [Pass, Fail]);
}

#[test]
fn an_inexact_node_may_hand_on_more_than_it_writes() {
    // 1/3 is written as 1365/4096. Less 1364/4096, that stands for 0.5 to 1.5 in units of 1/4096.
    let mut builder = GraphBuilder::new();
    let (x, c) = (builder.input("x", Fp16, [1]), builder.constant("c", fp16(1364.0 / 4096.0)));
    let third = builder.op(Op::Reciprocal, Attributes::new(), &[x], "third", Fp16);
    let rest = builder.op(Op::Sub, Attributes::new(), &[third, c], "rest", Fp16);
    builder.output(third);
    builder.output(rest);
    let (graph, third) = (builder.build().unwrap(), fp16(1365.0 / 4096.0));
    let outputs = |units: f64| [third.clone(), fp16(units / 4096.0)];
    let verdict = |units| verdicts(&graph, &[fp16(3.0)], &outputs(units))[1];
    assert_eq!(
        [0.49, 0.5, 1.0, 4.0 / 3.0, 1.5, 1.51].map(verdict),
        [Fail, Pass, Pass, Pass, Pass, Fail]
    );
    let text = judged(&graph, &[fp16(3.0)], &outputs(4.0 / 3.0)).unwrap().to_string();
    assert!(text.contains("more precise than they were written"), "{text}");

    // An input is what it is.
    let mut builder = GraphBuilder::new();
    let ids = [builder.input("third", Fp16, [1]), builder.constant("c", fp16(1364.0 / 4096.0))];
    let rest = builder.op(Op::Sub, Attributes::new(), &ids, "rest", Fp16);
    builder.output(rest);
    assert_eq!(verdicts(&builder.build().unwrap(), &[third], &[fp16(1.25 / 4096.0)]), [Fail]);
}

#[test]
fn a_product_less_itself_may_be_fused_on_one_side() {
    let mut builder = GraphBuilder::new();
    let (x, shift) = (builder.input("x", Fp16, [1]), builder.constant("shift", zero(Int8)));
    let square = builder.op(Op::Mul, Attributes::new(), &[x, x, shift], "square", Fp16);
    let rest = builder.op(Op::Sub, Attributes::new(), &[square, square], "rest", Fp16);
    builder.output(square);
    builder.output(rest);
    let graph = builder.build().unwrap();
    let verdict = |(x, square, rest)| verdicts(&graph, &[fp16(x)], &[fp16(square), fp16(rest)])[1];
    // 47 * 47 = 2209 is written as 2208, and 300 * 300 overflows.
    let infinity = f64::INFINITY;
    assert_eq!([(47.0, 2208.0, 1.0), (47.0, 2208.0, 3.0)].map(verdict), [Pass, Fail]);
    assert_eq!([-infinity, f64::NAN].map(|rest| verdict((300.0, infinity, rest))), [Pass, Pass]);
}

#[test]
fn what_was_written_as_a_tie_need_not_have_been_one() {
    let mut builder = GraphBuilder::new();
    let x = builder.input("x", Fp16, [4]);
    let y = builder.op(Op::Tanh, Attributes::new(), &[x], "y", Fp16);
    let index = builder.op(Op::ArgMax, Attributes::new(), &[y], "index", Int32);
    builder.output(y);
    builder.output(index);
    let [x, y] = [[8.0, 0.0, 9.0, 0.0], [1.0, 0.0, 1.0, 0.0]].map(|v| floats(Fp16, &[4], &v));
    let (graph, x) = (builder.build().unwrap(), [x]);
    let verdict = |index| verdicts(&graph, &x, &[y.clone(), index])[1];
    let indices = [0, 1, 2, 4, -1].map(|index| ints(Int32, &[], &[index]));
    assert_eq!(indices.map(verdict), [Pass, Fail, Pass, Fail, Fail]);
    assert_eq!(verdict(ints(Int32, &[2], &[2, 2])), Fail);
}

#[test]
fn the_terms_of_a_sum_may_each_have_been_rounded_its_own_way() {
    // 1/3 - 1/1.5 + 1/3, as a product with ones. The halves of their ulps add up to 2^-11.
    let mut builder = GraphBuilder::new();
    let x = builder.input("x", Fp16, [1, 1, 3]);
    let y = builder.op(Op::Reciprocal, Attributes::new(), &[x], "y", Fp16);
    let ones = builder.constant("ones", floats(Fp16, &[1, 3, 1], &[1.0; 3]));
    let zp = builder.constant("zp", zero(Fp16));
    let sum = builder.op(Op::MatMul, Attributes::new(), &[y, ones, zp, zp], "sum", Fp32);
    builder.output(y);
    builder.output(sum);
    let [x, y] = [[3.0, -1.5, 3.0], [1.0 / 3.0, -2.0 / 3.0, 1.0 / 3.0]]
        .map(|v| floats(Fp16, &[1, 1, 3], &v));
    let (graph, x) = (builder.build().unwrap(), [x]);
    let verdict = |sum| verdicts(&graph, &x, &[y.clone(), floats(Fp32, &[1, 1, 1], &[sum])])[1];
    assert_eq!([0.0, -0.00048, 0.00048, 0.001].map(verdict), [Pass, Pass, Pass, Fail]);
}

#[test]
fn an_overflow_may_be_undone_within_the_range_of_fp32_and_not_beyond_that_of_fp64() {
    // e^20 is 4.9e8, e^100 is 2.7e43, and e^710 is 2.2e308.
    for (dtype, x, verdict) in [
        (Fp16, 20.0, Pass),
        (Fp16, 100.0, Inconclusive),
        (Fp32, 100.0, Inconclusive),
        (Fp32, 710.0, Fail),
    ] {
        let graph = chain(dtype, &[(Op::Exp, dtype), (Op::Log, dtype)], &["t0", "t1"]);
        let [x, infinity] = [x, f64::INFINITY].map(|value| floats(dtype, &[1], &[value]));
        let of =
            |y: &Tensor| verdicts(&graph, std::slice::from_ref(&x), &[infinity.clone(), y.clone()]);
        assert_eq!([of(&infinity), of(&x)], [[Pass, Pass], [Pass, verdict]]);
    }
}

#[test]
fn behind_a_hidden_inexact_node_only_equal_bits_pass() {
    let graph = chain(Fp16, RECIPROCAL_THEN_ADD, &["t1"]);
    assert_eq!(verdicts(&graph, &[fp16(2.0)], &[fp16(1.0)]), [Pass]);
    assert_eq!(
        judged(&graph, &[fp16(2.0)], &[fp16(1.5)]).unwrap().to_string(),
        "inconclusive: ADD 't1'  [equal to the reference]\n  \
         it depends on RECIPROCAL 't0', which is not exact and not among the outputs; \
         `tosa-oracle diagnose` judges each node by itself\n  \
         1 of 1 elements differ; the worst is\n  [0] = 1.5, expected 1.0: off by 0.5"
    );
}

#[test]
fn hidden_exact_nodes_are_recomputed() {
    let graph =
        chain(Fp16, &[(Op::Abs, Fp16), (Op::Maximum, Fp16), (Op::Reciprocal, Fp16)], &["t2"]);
    let verdict = |y| verdicts(&graph, &[fp16(-2.0)], &[fp16(y)])[0];
    assert_eq!([ABOVE_HALF, -0.5].map(verdict), [Pass, Fail]);

    let graph = chain(Int32, &[(Op::Add, Int32), (Op::Add, Int32)], &["t1"]);
    let verdict = |y| verdicts(&graph, &[int(Int32, 3)], &[int(Int32, y)])[0];
    assert_eq!([12, 13].map(verdict), [Pass, Fail]);
}

#[test]
fn an_integer_that_follows_an_inexact_float_is_not_exact() {
    let steps = [(Op::Reciprocal, Fp16), (Op::Cast, Int32)];
    let (x, one) = ([fp16(2.0)], || int(Int32, 1));
    assert_eq!(verdicts(&chain(Fp16, &steps, &["t1"]), &x, &[one()]), [Inconclusive]);
    let graph = chain(Fp16, &steps, &["t0", "t1"]);
    assert_eq!(verdicts(&graph, &x, &[fp16(ABOVE_HALF), one()]), [Pass, Pass]);
    // What is written as 0.5 may have been a little more, but not what is written as less.
    assert_eq!(verdicts(&graph, &x, &[fp16(0.5), one()]), [Pass, Pass]);
    assert_eq!(verdicts(&graph, &x, &[fp16(0.5 - 1.0 / 4096.0), one()]), [Pass, Fail]);
    assert_eq!(verdicts(&graph, &x, &[fp16(0.5), int(Int32, 2)]), [Pass, Fail]);
}

#[test]
fn an_integer_that_follows_an_inexact_rescale_is_not_exact() {
    for (mode, verdict) in [(RoundingMode::Inexact, Inconclusive), (RoundingMode::Single, Fail)] {
        let mut builder = GraphBuilder::new();
        let mut ids = vec![builder.input("x", Int32, [1])];
        for (i, data) in
            [int(Int32, 1 << 30), int(Int8, 31), zero(Int32), zero(Int32)].into_iter().enumerate()
        {
            ids.push(builder.constant(format!("c{i}"), data));
        }
        let attributes = Attributes::new().scale32(true).rounding_mode(mode);
        let half = builder.op(Op::Rescale, attributes, &ids, "half", Int32);
        let y = builder.op(Op::Add, Attributes::new(), &[half, half], "y", Int32);
        builder.output(y);
        assert_eq!(
            verdicts(&builder.build().unwrap(), &[int(Int32, 3)], &[int(Int32, 2)]),
            [verdict]
        );
    }
}

#[test]
fn a_hidden_zero_may_have_either_sign() {
    let steps = [(Op::Maximum, Fp16), (Op::Reciprocal, Fp16)];
    let (x, y) = ([fp16(0.0)], || fp16(f64::NEG_INFINITY));
    assert_eq!(verdicts(&chain(Fp16, &steps, &["t1"]), &x, &[y()]), [Inconclusive]);
    let graph = chain(Fp16, &steps, &["t0", "t1"]);
    assert_eq!(verdicts(&graph, &x, &[fp16(-0.0), y()]), [Pass, Pass]);
    assert_eq!(verdicts(&graph, &x, &[fp16(0.0), y()]), [Pass, Fail]);
}

#[test]
fn only_the_graph_and_its_inputs_decide_whether_it_is_unpredictable() {
    let graph = chain(Int32, &[(Op::Add, Int32), (Op::Add, Int32)], &["t0", "t1"]);
    let large = int(Int32, 1 << 30);
    let outputs = [large.clone(), int(Int32, 0)];
    assert_eq!(verdicts(&graph, &[int(Int32, 1)], &outputs), [Fail, Inconclusive]);
    let outputs = [int(Int32, 0), int(Int32, 0)];
    assert_eq!(rule(judged(&graph, &[int(Int32, 1 << 29)], &outputs)), "add.no_overflow");
}

#[test]
fn a_broken_requirement_counts_even_where_no_output_depends_on_it() {
    let graph = chain(Fp16, &[(Op::Log, Fp16), (Op::Cast, Int32)], &["x"]);
    assert_eq!(rule(judged(&graph, &[fp16(-1.0)], &[fp16(-1.0)])), "cast.integer_from_nan");
    assert_eq!(verdicts(&graph, &[fp16(1.0)], &[fp16(2.0)]), [Fail]);
}

#[test]
fn an_output_of_the_wrong_shape_or_type_fails() {
    let graph = chain(Fp16, RECIPROCAL_THEN_ADD, &["t1"]);
    for output in [floats(Fp16, &[1, 1], &[1.0]), floats(Fp32, &[1], &[1.0])] {
        let judgement = judged(&graph, &[fp16(2.0)], &[output]).unwrap();
        assert_eq!(judgement.verdict, Fail);
        assert!(judgement.to_string().contains("is fp16[1] in the graph"), "{judgement}");
    }
    assert!(judged(&graph, &[fp16(2.0)], &[]).is_err());
}

#[test]
fn one_node_can_be_judged_by_itself() {
    let graph = chain(Fp16, RECIPROCAL_THEN_ADD, &["t1"]);
    let verdict = |t1| {
        let tensor = |name: &str| Some(fp16(if name == "t0" { 3.0 } else { t1 }));
        judge_node(&graph, 1, tensor, &Options::default()).unwrap().verdict
    };
    assert_eq!([6.0, 1.0].map(verdict), [Pass, Fail]);
}

fn unary_block(op: Op, dtype: DType) -> GraphBuilder {
    let mut block = GraphBuilder::new();
    let x = block.input("x", dtype, [1]);
    let y =
        block.op(op, Attributes::new(), &vec![x; if op == Op::Add { 2 } else { 1 }], "y", dtype);
    block.output(y);
    block
}

#[test]
fn a_branch_has_the_rule_of_the_block_that_is_taken() {
    let mut builder = GraphBuilder::new();
    let ids = [builder.input("c", Bool, [1]), builder.input("x", Fp16, [1])];
    builder.block("then", unary_block(Op::Reciprocal, Fp16));
    builder.block("else", unary_block(Op::Abs, Fp16));
    let y = builder.tensor("y", Fp16, [1]);
    builder.node(Op::CondIf, Attributes::new().then_graph("then").else_graph("else"), &ids, &[y]);
    builder.output(y);
    let graph = builder.build().unwrap();
    let verdict = |(c, x, y)| verdicts(&graph, &[int(Bool, c), fp16(x)], &[fp16(y)])[0];
    let cases = [(1, 2.0, ABOVE_HALF), (1, 2.0, 2.0), (0, 0.5, 0.5), (0, 0.5, ABOVE_HALF)];
    assert_eq!(cases.map(verdict), [Pass, Fail, Pass, Fail]);
}

/// Doubles `x` while it is below `limit`.
fn doubling_loop(limit: Tensor) -> Graph {
    let dtype = limit.dtype();
    let mut cond = GraphBuilder::new();
    let ids = [cond.constant("limit", limit), cond.input("x", dtype, [1])];
    let goes_on = cond.op(Op::Greater, Attributes::new(), &ids, "goes_on", Bool);
    cond.output(goes_on);
    let mut builder = GraphBuilder::new();
    builder.block("cond", cond);
    builder.block("body", unary_block(Op::Add, dtype));
    let (x, y) = (builder.input("x", dtype, [1]), builder.tensor("y", dtype, [1]));
    builder.node(
        Op::WhileLoop,
        Attributes::new().cond_graph("cond").body_graph("body"),
        &[x],
        &[y],
    );
    builder.output(y);
    builder.build().unwrap()
}

#[test]
fn a_loop_is_exact_if_its_blocks_are_or_its_descriptor_says_so() {
    let graph = doubling_loop(int(Int32, 10));
    let verdict = |y| verdicts(&graph, &[int(Int32, 3)], &[int(Int32, y)])[0];
    assert_eq!([12, 6].map(verdict), [Pass, Fail]);

    let (graph, x) = (doubling_loop(fp16(10.0)), [fp16(3.0)]);
    assert_eq!([12.0, 6.0].map(|y| verdicts(&graph, &x, &[fp16(y)])[0]), [Pass, Inconclusive]);
    let compliance = json!({"tensors": {"y": {"mode": "EXACT"}}});
    let judgement = judge(&graph, &x, &[fp16(6.0)], Some(&compliance), &Options::default());
    assert_eq!(judgement.unwrap().verdict, Fail);
}

#[test]
fn a_variable_carries_what_is_known_from_its_writer_to_its_reader() {
    for (op, outputs, expected) in [
        (Op::Abs, [3.0, 2.0], [Pass, Pass]),
        (Op::Abs, [2.0, 3.0], [Fail, Fail]),
        (Op::Reciprocal, [3.0, ABOVE_HALF], [Pass, Inconclusive]),
    ] {
        let mut builder = GraphBuilder::new();
        let x = builder.input("x", Fp16, [1]);
        let state = builder.variable("state", Fp16, [1], Some(fp16(3.0)));
        let before = builder.op(Op::Identity, Attributes::new(), &[state], "before", Fp16);
        builder.node(op, Attributes::new(), &[x], &[state]);
        let after = builder.op(Op::Identity, Attributes::new(), &[state], "after", Fp16);
        builder.output(before);
        builder.output(after);
        assert_eq!(verdicts(&builder.build().unwrap(), &[fp16(2.0)], &outputs.map(fp16)), expected);
    }
}

#[test]
fn metadata_that_cannot_be_applied_is_an_error_that_says_why() {
    let graph = chain(Fp16, &[(Op::Abs, Fp16)], &["t0"]);
    for (entry, message) in [
        (json!({"mode": "CLOSE"}), "meta.compliance of 't0': there is no mode 'CLOSE'"),
        (json!({"mode": "ULP"}), "mode ULP needs ulp_info"),
        (json!({"mode": "ULP", "ulp_info": {"ulp": "one"}}), "invalid type"),
        (json!({"mode": "ABS_ERROR"}), "it has no bounds"),
    ] {
        let compliance = json!({"tensors": {"t0": entry}});
        let result =
            judge(&graph, &[fp16(1.0)], &[fp16(1.0)], Some(&compliance), &Options::default());
        let error = result.unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}
