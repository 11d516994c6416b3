//! `compare`, on the digits network as ExecuTorch lowers it and on small graphs made here.

use serde_json::{Value, json};
use tosa_oracle::{Attributes, DType, Graph, GraphBuilder, Op, RoundingMode, Tensor, ValueId};

use crate::command::Sandbox;
use crate::common::{floats, ints, single, zero};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/compare");

/// A sandbox in which `digits` is the example's folder.
fn with_digits() -> Sandbox {
    let sandbox = Sandbox::new();
    for file in ["int8.pte", "fp32.pte", "images/0.npy", "images/1.npy", "images/7.npy"] {
        sandbox
            .write(&format!("digits/{file}"), std::fs::read(format!("{EXAMPLE}/{file}")).unwrap());
    }
    sandbox
}

fn compare(sandbox: &Sandbox, arguments: &str) -> Value {
    sandbox.oracle(&format!("compare --json {arguments}")).exits(0).json()
}

fn layers(report: &Value) -> &[Value] {
    report["layers"].as_array().unwrap()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

/// Values without any pattern, from -1 to 1.
fn noise(count: usize, seed: usize) -> Vec<f64> {
    (0..count)
        .map(|i| (((i + 1000 * seed) as f64).powi(2) * 0.754_877_666).fract() * 2.0 - 1.0)
        .collect()
}

#[test]
fn the_figures_are_those_of_the_dumped_tensors() {
    let sandbox = with_digits();
    let report = compare(&sandbox, "digits/int8.pte digits/fp32.pte --input-sets digits/images");
    assert_eq!((&report["input_sets"], &report["unpaired"]), (&json!(3), &json!([])));
    for side in ["int8", "fp32"] {
        sandbox
            .oracle(&format!(
                "run digits/{side}.pte --input-sets digits/images --tensor * -o {side}"
            ))
            .exits(0);
    }
    let mut ops: Vec<_> = layers(&report)
        .iter()
        .map(|layer| (layer["position"].as_u64(), layer["ops"].to_string()))
        .collect();
    ops.sort();
    let ops: Vec<_> = ops.into_iter().map(|(_, ops)| ops.replace('"', "")).collect();
    assert_eq!(
        ops,
        ["[]", "[DEPTHWISE_CONV2D]", "[MAX_POOL2D,CONV2D]", "[AVG_POOL2D]", "[CONV2D]"]
    );
    for layer in layers(&report) {
        let (mut signal, mut noise) = (0.0, 0.0);
        for set in ["0", "1", "7"] {
            let read = |side: &str, key: &str, dtype| {
                sandbox
                    .tensor(&format!("{side}/{set}/{}.npy", layer[key].as_str().unwrap()), dtype)
                    .to_f64()
            };
            for (code, exact) in read("int8", "tensor", DType::Int8).iter().zip(&read(
                "fp32",
                "partner",
                DType::Fp32,
            )) {
                signal += exact * exact;
                noise += ((code - number(&layer["zero_point"])) * number(&layer["scale"]) - exact)
                    .powi(2);
            }
        }
        assert!(
            (number(&layer["sqnr_db"]) - 10.0 * f64::log10(signal / noise)).abs() < 1e-6,
            "{layer}"
        );
        assert!(number(&layer["local_sqnr_db"]) > 30.0 && layer["confidence"] == "high", "{layer}");
        // The ReLUs are fused, and what they cut off is not clipped.
        assert!(number(&layer["clipped"]) < 0.01 * number(&layer["elements"]), "{layer}");
    }
    assert_eq!(
        (&report["outputs"][0]["top1"], &report["outputs"][0]["top5"]),
        (&json!(1.0), &json!(1.0))
    );
}

#[test]
fn either_graph_can_come_first() {
    let sandbox = with_digits();
    let forward = compare(&sandbox, "digits/int8.pte digits/fp32.pte -i digits/images/7.npy");
    let backward = compare(&sandbox, "digits/fp32.pte digits/int8.pte -i digits/images/7.npy");
    for (forward, backward) in layers(&forward).iter().zip(layers(&backward)) {
        for (first, second) in
            [("tensor", "partner"), ("nodes", "partner_nodes"), ("local_sqnr_db", "local_sqnr_db")]
        {
            assert_eq!(forward[first], backward[second]);
        }
    }
    for graph in ["int8", "fp32"] {
        let same = compare(
            &sandbox,
            &format!("digits/{graph}.pte digits/{graph}.pte -i digits/images/7.npy"),
        );
        assert!(
            layers(&same)
                .iter()
                .chain([&same["outputs"][0]])
                .all(|layer| layer["sqnr_db"] == 200.0),
            "{same}"
        );
    }
}

#[test]
fn a_scale_that_no_file_gives_is_estimated() {
    let sandbox = with_digits();
    sandbox.oracle("convert digits/int8.pte -o bare.tosa").exits(0);
    let scale =
        number(&sandbox.oracle("inspect digits/int8.pte --json").json()["inputs"][0]["scale"]);
    // The range of this input says that the scale is 0.7 times the true one.
    let image = sandbox.tensor("digits/images/7.npy", DType::Fp32);
    let dim: Vec<f64> = image.to_f64().iter().map(|value| 0.7 * value).collect();
    floats(DType::Fp32, image.shape(), &dim).write_npy(sandbox.path("dim.npy")).unwrap();
    let report = compare(&sandbox, "bare.tosa digits/fp32.pte -i dim.npy");
    let input = layers(&report).iter().find(|layer| layer["paired_by"] == "input").unwrap();
    assert_eq!(input["scale_from"], "guess");
    assert!((number(&input["scale"]) / scale - 1.0).abs() < 0.03, "{input}");
}

/// The int8 digits, with another constant as one operand of the `nth` node of an operator.
fn damaged(
    sandbox: &Sandbox,
    (op, nth, operand): (Op, usize, usize),
    change: fn(usize, i64) -> i64,
) -> String {
    let graph = Graph::read(sandbox.path("digits/int8.pte")).unwrap();
    let (main, mut builder) = (graph.main(), GraphBuilder::new());
    let declare = |(id, value): (usize, &tosa_oracle::Value)| match value.constant() {
        Some(data) => builder.constant(&value.name, data.clone()),
        None if main.inputs[0].index() == id => {
            builder.input(&value.name, value.dtype, value.shape.clone())
        }
        None => builder.tensor(&value.name, value.dtype, value.shape.clone()),
    };
    let ids: Vec<ValueId> = main.values.iter().enumerate().map(declare).collect();
    let own =
        |given: &[ValueId]| -> Vec<ValueId> { given.iter().map(|id| ids[id.index()]).collect() };
    let victim = main.nodes.iter().filter(|node| node.op == op).nth(nth).unwrap();
    for (_, node) in main.computed_nodes() {
        let mut inputs = own(&node.inputs);
        if node == victim {
            let old = main[node.inputs[operand]].constant().unwrap();
            let new: Vec<i64> =
                old.to_i64().iter().enumerate().map(|(i, &value)| change(i, value)).collect();
            inputs[operand] = builder.constant("damaged", ints(old.dtype(), old.shape(), &new));
        }
        builder.node(node.op, node.attributes.clone(), &inputs, &own(&node.outputs));
    }
    builder.output(own(&main.outputs)[0]);
    let name = &main[main.inputs[0]].name;
    sandbox
        .oracle(&format!("run digits/int8.pte -i digits/images/7.npy --tensor {name} -o codes"))
        .exits(0);
    sandbox.test(
        "damaged",
        &builder.build().unwrap(),
        &[sandbox.tensor(&format!("codes/{name}.npy"), DType::Int8)],
        json!({}),
    );
    main[victim.outputs[0]].name.clone()
}

#[test]
fn planted_damage_comes_first_with_its_reason() {
    let sandbox = with_digits();
    let (float, image) = (
        Graph::read(sandbox.path("digits/fp32.pte")).unwrap(),
        sandbox.tensor("digits/images/7.npy", DType::Fp32),
    );
    sandbox.test("float", &float, &[image], json!({}));
    type Change = fn(usize, i64) -> i64;
    let cases: [((Op, usize, usize), Change, &str); 5] = [
        (
            (Op::DepthwiseConv2d, 0, 1),
            |i, weight| if i % 3 == 0 { -weight } else { weight },
            "weights",
        ),
        ((Op::Conv2d, 0, 1), |i, _| (i * 37 % 255) as i64 - 127, "weights"),
        ((Op::Rescale, 0, 1), |_, multiplier| multiplier / 2, "scale"),
        ((Op::Rescale, 1, 1), |i, multiplier| multiplier >> (i % 2), "weights"),
        ((Op::Rescale, 0, 4), |_, zero_point| zero_point + 20, "zero_point"),
    ];
    for (site, change, reason) in cases {
        let node = damaged(&sandbox, site, change);
        for other in ["float", "digits/int8.pte"] {
            let report = compare(&sandbox, &format!("damaged {other}"));
            let worst = &layers(&report)[0];
            assert!(
                worst["nodes"].as_array().unwrap().contains(&json!(node)),
                "{site:?} {other}: {report}"
            );
            assert!(number(&worst["gain_db"]) > 6.0, "{site:?} {other}: {report}");
            let has_reason =
                worst["reasons"].as_array().unwrap().iter().any(|given| given["kind"] == reason);
            assert!(has_reason || other != "float", "{site:?}: {report}");
        }
    }
}

fn rescale(builder: &mut GraphBuilder, input: ValueId, shift: i64, dtype: DType) -> ValueId {
    let from = builder.value(input).dtype;
    let operands = [
        ints(DType::Int32, &[1], &[1 << 30]),
        ints(DType::Int8, &[1], &[30 + shift]),
        zero(from),
        zero(dtype),
    ];
    let mut inputs = vec![input];
    inputs.extend(
        operands
            .into_iter()
            .enumerate()
            .map(|(i, operand)| builder.constant(format!("c{i}"), operand)),
    );
    builder.op(
        Op::Rescale,
        Attributes::new().scale32(true).rounding_mode(RoundingMode::Single),
        &inputs,
        "y",
        dtype,
    )
}

/// Compares a graph of one int16 input, whose codes count 1/1024, with `op` on the real values.
fn against_float(
    op: Op,
    codes: &[i64],
    body: impl FnOnce(&mut GraphBuilder, ValueId) -> ValueId,
) -> Value {
    let (sandbox, mut builder) = (Sandbox::new(), GraphBuilder::new());
    let x = builder.input("x", DType::Int16, [codes.len()]);
    let y = body(&mut builder, x);
    builder.output(y);
    sandbox.test(
        "a",
        &builder.build().unwrap(),
        &[ints(DType::Int16, &[codes.len()], codes)],
        json!({}),
    );
    let reals: Vec<f64> = codes.iter().map(|&code| code as f64 / 1024.0).collect();
    let input = [floats(DType::Fp32, &[codes.len()], &reals)];
    sandbox.test("b", &single(op, Attributes::new(), &input, DType::Fp32), &input, json!({}));
    layers(&compare(&sandbox, "a b"))[0].clone()
}

#[test]
fn a_coarse_table_is_told_from_a_wrong_one() {
    let through = |entry: fn(f64) -> f64, least: i64| {
        let codes: Vec<i64> = (0..2000).map(|i| least + i * 7 % 4000).collect();
        let entries: Vec<i64> = (-256..=256)
            .map(|i| (entry(f64::from(i.max(1)) / 8.0) * 2048.0).round() as i64)
            .collect();
        against_float(Op::Reciprocal, &codes, |builder, x| {
            let table = builder.constant("table", ints(DType::Int16, &[513], &entries));
            let wide = builder.op(Op::Table, Attributes::new(), &[x, table], "wide", DType::Int32);
            rescale(builder, wide, 7, DType::Int16)
        })
    };
    let coarse = through(|x| 1.0 / x, 128);
    assert_eq!(
        (&coarse["reasons"][0]["kind"], &coarse["nodes"]),
        (&json!("coarse_table"), &json!(["wide", "y"]))
    );
    assert!((number(&coarse["scale"]) * 2048.0 - 1.0).abs() < 0.01, "{coarse}");
    assert_eq!(through(|x| 1.0 / (x + 3.0), 4096)["reasons"][0]["kind"], "table");
}

#[test]
fn clipped_values_are_counted_and_few_codes_are_noticed() {
    // A code of the output counts 16 of the input. So 2,040 and above round past the greatest.
    let codes: Vec<i64> = (0..3000).collect();
    let clipped = against_float(Op::Abs, &codes, |builder, x| rescale(builder, x, 4, DType::Int8));
    assert_eq!(clipped["reasons"][0]["kind"], "clipped");
    assert!((number(&clipped["clipped"]) - 960.0).abs() <= 1.0, "{clipped}");
    let coarse = against_float(Op::Abs, &codes, |builder, x| rescale(builder, x, 9, DType::Int8));
    assert_eq!(
        (&coarse["reasons"][0]["kind"], &coarse["codes_used"]),
        (&json!("few_codes"), &json!(7))
    );
}

/// `exp(x)` and then its logarithm, with the first axis last in between if `is_transposed`.
fn exp_then_log(dtype: DType, is_transposed: bool) -> Graph {
    let mut builder = GraphBuilder::new();
    let x = builder.input("x", dtype, [4, 5, 6]);
    let perms =
        |perms: [i32; 3]| Attributes::new().perms(if is_transposed { perms } else { [0, 1, 2] });
    let x = builder.op(Op::Transpose, perms([1, 2, 0]), &[x], "moved", dtype);
    let x = builder.op(Op::Exp, Attributes::new(), &[x], "exp", dtype);
    let x = builder.op(Op::Log, Attributes::new(), &[x], "log", dtype);
    let y = builder.op(Op::Transpose, perms([2, 0, 1]), &[x], "y", dtype);
    builder.output(y);
    builder.build().unwrap()
}

#[test]
fn an_overflow_is_blamed_where_it_begins_whatever_the_layout() {
    let sandbox = Sandbox::new();
    exp_then_log(DType::Fp16, true).write(sandbox.path("a.tosa")).unwrap();
    exp_then_log(DType::Fp32, false).write(sandbox.path("b.tosa")).unwrap();
    let mut values = noise(120, 0);
    floats(DType::Fp32, &[4, 5, 6], &values).write_npy(sandbox.path("sets/0.npy")).unwrap();
    // The logarithm of fp16's greatest value is 11.09.
    values[17] = 11.5;
    floats(DType::Fp32, &[4, 5, 6], &values).write_npy(sandbox.path("sets/1.npy")).unwrap();
    let report = compare(&sandbox, "a.tosa b.tosa --input-sets sets");
    let worst = &layers(&report)[0];
    assert_eq!((&worst["tensor"], &worst["partner"]), (&json!("exp"), &json!("exp")));
    assert_eq!(worst["layout"], json!({ "shape": [4, 30], "perms": [1, 0] }));
    assert!(worst["reasons"][0]["message"].as_str().unwrap().starts_with("1 values"), "{worst}");
    assert!(
        layers(&report)[1..].iter().all(|layer| number(&layer["local_sqnr_db"]) > 50.0),
        "{report}"
    );
    sandbox.oracle("compare a.tosa b.tosa --input-sets sets --min-sqnr 0").exits(1);
    sandbox.oracle("compare a.tosa b.tosa -i sets/0.npy --min-sqnr 50").exits(0);
}

/// A product with weights that the seed chooses.
fn product(seed: usize) -> Graph {
    let operands = [
        floats(DType::Fp32, &[1, 8, 32], &noise(256, 0)),
        floats(DType::Fp32, &[1, 32, 32], &noise(1024, seed)),
    ];
    single(
        Op::MatMul,
        Attributes::new(),
        &[&operands[..], &[zero(DType::Fp32), zero(DType::Fp32)]].concat(),
        DType::Fp32,
    )
}

#[test]
fn what_cannot_be_compared_gets_a_statement_and_no_ranking() {
    let sandbox = with_digits();
    let input = |values: &[f64]| [floats(DType::Fp32, &[1, 8, 32], values)];
    for (name, seed, values) in [
        ("one", 1, noise(256, 3)),
        ("unrelated", 2, noise(256, 3)),
        ("other_input", 1, noise(256, 4)),
        ("blank", 1, vec![0.0; 256]),
        ("nan", 1, vec![f64::NAN; 256]),
    ] {
        sandbox.test(name, &product(seed), &input(&values), json!({}));
    }
    std::fs::create_dir(sandbox.path("empty")).unwrap();
    for (arguments, words) in [
        ("one unrelated", "not one network"),
        ("one other_input", "unlike data for 'x'"),
        ("one digits/fp32.pte -i digits/images/0.npy", "inputs do not correspond"),
        ("blank blank", "constant or NaN"),
        ("nan nan", "no finite value"),
        ("one one --input-sets empty", "holds no input sets"),
        ("digits/int8.pte digits/fp32.pte", "no file is given"),
        ("one one --html one/input-0.npy", "input"),
    ] {
        let ran = sandbox.oracle(&format!("compare {arguments} --json")).exits(3).says(words);
        assert_eq!((&ran.json()["status"], &ran.json()["layers"]), (&json!("error"), &Value::Null));
    }
    assert_eq!(sandbox.tensor("one/input-0.npy", DType::Fp32), input(&noise(256, 3))[0]);
}

#[test]
fn a_page_keeps_names_as_text() {
    let (sandbox, mut builder) = (Sandbox::new(), GraphBuilder::new());
    let x = builder.input("</script><b>", DType::Fp32, [16]);
    let y = builder.op(Op::Exp, Attributes::new(), &[x], "<!--<script>", DType::Fp32);
    builder.locate("<img src=x>");
    builder.output(y);
    let input: Tensor = floats(DType::Fp32, &[16], &noise(16, 0));
    sandbox.test("t", &builder.build().unwrap(), &[input], json!({}));
    for command in ["inspect t", "compare t t"] {
        sandbox.oracle(&format!("{command} --html page.html")).exits(0);
        let page = sandbox.text("page.html");
        assert!(["<b>", "<!--", "<img"].iter().all(|markup| !page.contains(markup)));
        let data =
            page.split_once("application/json\">").unwrap().1.split_once("</script>").unwrap().0;
        let data: Value = serde_json::from_str(data).unwrap();
        assert_eq!(data["graph"]["nodes"][1]["location"], "<img src=x>");
        assert_eq!(data["graph"]["blocks"][0][1][0]["edges"].as_array().unwrap().len(), 1);
        assert!(
            data["graph"]["tensors"]
                .as_array()
                .unwrap()
                .iter()
                .all(|tensor| tensor["histogram"].is_object())
        );
    }
}

#[test]
fn no_wrong_output_passes_for_another_tensor() {
    let sandbox = Sandbox::new();
    let ty = "tensor<8x8xf32>";
    let write = |name: &str, results: &[&str]| {
        let types = vec![ty; results.len()].join(", ");
        let text = format!(
            "func.func @main(%x: {ty}) -> ({types}) {{
               %a = tosa.tanh %x : ({ty}) -> {ty}
               %b = tosa.exp %x : ({ty}) -> {ty}
               %t = tosa.transpose %b {{perms = array<i32: 1, 0>}} : ({ty}) -> {ty}
               %c = arith.constant dense<0.5> : {ty}
               return {} : {types}
             }}",
            results.join(", ")
        );
        sandbox.write(name, text);
    };
    write("b.mlir", &["%a", "%b"]);
    let wrong: [&[&str]; 6] =
        [&["%a", "%a"], &["%a", "%x"], &["%a", "%c"], &["%a", "%t"], &["%a"], &["%a", "%b", "%c"]];
    for results in wrong {
        write("a.mlir", results);
        for order in ["a.mlir b.mlir", "b.mlir a.mlir"] {
            let ran =
                sandbox.oracle(&format!("compare {order} --random-inputs 1 --min-sqnr 40 --json"));
            assert_eq!(ran.exits(1).json()["outputs"][0]["sqnr_db"], 200.0, "{results:?}");
        }
    }
    write("a.mlir", &["%b", "%a"]);
    let swapped = compare(&sandbox, "a.mlir b.mlir --random-inputs 1");
    assert!(swapped["notes"][0].as_str().unwrap().contains("another place among the outputs"));
}
