//! `run`, `inspect`, `bench`, `operators` and `tosa-oracle-ref`, as users call them.

use serde_json::{Value, json};
use tosa_oracle::DType::{Bf16, Fp16, Fp32, Fp64, Int8, Int32};
use tosa_oracle::{Attributes, DType, Graph, GraphBuilder, Op, Shape, Tensor};

use crate::command::{DROP_IN, Sandbox};
use crate::common::{floats, ints, single, zero};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// `twice = a + a`, then `name = twice - b`.
fn two_steps(dtype: DType, name: &str) -> Graph {
    let mut builder = GraphBuilder::new();
    let (a, b) = (builder.input("a", dtype, [2]), builder.input("b", dtype, [2]));
    let twice = builder.op(Op::Add, Attributes::new(), &[a, a], "twice", dtype);
    builder.locate("model.mlir:41:8");
    let y = builder.op(Op::Sub, Attributes::new(), &[twice, b], name, dtype);
    builder.output(y);
    builder.build().unwrap()
}

pub fn pair(first: i64, second: i64) -> Tensor {
    ints(Int32, &[2], &[first, second])
}

/// A sandbox with the test `t`, whose result is `[19, 38]`.
pub fn with_test(more: Value) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.test("t", &two_steps(Int32, "y"), &[pair(10, 20), pair(1, 2)], more);
    sandbox
}

#[test]
fn the_example_gives_the_output_of_arms_model() {
    let sandbox = Sandbox::new();
    let expected =
        Tensor::read_npy(format!("{ROOT}/examples/digits/expected-0.npy"), Int8, &Shape::Unranked);
    let expected = expected.unwrap();
    for executor in ["--executor reference", "--threads 1", "--threads 7"] {
        sandbox.oracle(&format!("run '{ROOT}/examples/digits' -o out {executor}")).exits(0);
        assert_eq!(sandbox.tensor("out/output-0.npy", Int8), expected);
    }
}

#[test]
fn a_test_is_a_folder_a_descriptor_or_a_graph() {
    let sandbox = with_test(Value::Null);
    two_steps(Int32, "y").write(sandbox.path("graph.json")).unwrap();
    for (arguments, file) in [
        ("t", "t/output-0.npy"),
        ("t/desc.json -o a", "a/output-0.npy"),
        ("t/graph.tosa -i t/input-0.npy -i t/input-1.npy", "y.npy"),
        ("graph.json -i b=t/input-1.npy -i t/input-0.npy -o b/c", "b/c/y.npy"),
    ] {
        let report = sandbox.oracle(&format!("run {arguments} --json")).exits(0).json();
        assert_eq!((&report["status"], &report["fallback_nodes"]), (&json!("valid"), &json!(0)));
        assert_eq!(sandbox.tensor(file, Int32), pair(19, 38));
    }
}

#[test]
fn published_suites_hold_json_in_place_of_binary_files() {
    let sandbox = Sandbox::new();
    let graph = two_steps(Fp16, "y");
    sandbox.test("t", &graph, &[], json!({ "tosa_file": "test.tosa" }));
    graph.write(sandbox.path("t/test.json")).unwrap();
    sandbox.write("t/input-0.json", r#"{"type": "float16", "data": [1.5, -Infinity]}"#);
    sandbox.write("t/input-1.json", r#"{"type": "float16", "data": [1, 2]}"#);
    sandbox.write("t/desc.json", format!("\u{feff}{}\r\n", sandbox.text("t/desc.json")));
    sandbox.oracle("run t").exits(0);
    assert_eq!(
        sandbox.tensor("t/output-0.npy", Fp16),
        floats(Fp16, &[2], &[2.0, f64::NEG_INFINITY])
    );
}

#[test]
fn a_fault_names_its_place_and_leaves_no_output() {
    let sandbox = with_test(Value::Null);
    pair(0, 1 << 30).write_npy(sandbox.path("large.npy")).unwrap();
    let ran = sandbox.oracle("run t -i a=large.npy -o out --json").exits(1);
    assert_eq!(
        ran.stderr,
        "unpredictable: ADD 'twice' (model.mlir:41:8)\n  \
         output[1]: 1073741824 + 1073741824 = 2147483648 overflows int32  [add.no_overflow]\n"
    );
    assert_eq!(
        (&ran.json()["status"], &ran.json()["fault"]["rule"]),
        (&json!("unpredictable"), &json!("add.no_overflow"))
    );
    assert!(sandbox.files("out").is_empty());
}

#[test]
fn an_illegal_graph_is_refused_before_its_inputs_are_read() {
    let sandbox = Sandbox::new();
    sandbox.test("t", &two_steps(Int8, "y"), &[], Value::Null);
    assert_eq!(
        sandbox.oracle("run t --json").exits(2).says("[add.supported_types]").json()["status"],
        "error"
    );
    sandbox.oracle("inspect t/graph.tosa").exits(2);
    sandbox.run(DROP_IN, "--test_desc t/desc.json").exits(2);
}

#[test]
fn a_job_that_cannot_be_done_exits_with_3() {
    let sandbox = with_test(Value::Null);
    ints(Int32, &[1, 2], &[1, 2]).write_npy(sandbox.path("row.npy")).unwrap();
    floats(Fp32, &[2], &[1.0, 2.0]).write_npy(sandbox.path("float.npy")).unwrap();
    sandbox.write("broken/desc.json", r#"{"tosa_file": "graph.tosa", "ifm_name": ["a"]}"#);
    for (arguments, cause) in [
        ("run", "Usage"),
        ("run t --executor abacus", "abacus"),
        ("run missing", "missing"),
        ("run broken", "ifm_name has 1 entries, but ifm_file has 0"),
        ("run t -i row.npy", "input 'a': row.npy: it has shape [1, 2], but [2] is needed"),
        ("run t -i b=float.npy", "input 'b': float.npy: it holds float32"),
        ("run t -i c=row.npy", "no input 'c'; it has 'a', 'b'"),
        ("run t/graph.tosa", "input 'a': no file is given"),
        ("run t --tensor z", "no tensor 'z'"),
        ("run t --max-memory 8", "--max-memory"),
    ] {
        sandbox.oracle(arguments).exits(3).says(cause);
    }
    sandbox.run(DROP_IN, "--no_such_flag").exits(3);
    assert!(sandbox.run(DROP_IN, "--version").exits(0).stdout.contains(env!("CARGO_PKG_VERSION")));
}

#[test]
fn no_name_steers_a_file_out_of_the_output_folder() {
    let sandbox = Sandbox::new();
    sandbox.test(
        "t",
        &two_steps(Int32, "../../y"),
        &[pair(1, 2), pair(3, 4)],
        json!({ "ofm_file": ["../y.npy"] }),
    );
    sandbox.oracle("run t -o out/inner").exits(3).says("leads out of the output folder");
    sandbox.run(DROP_IN, "--test_desc t/desc.json --output_dir out/inner").exits(3);
    sandbox.oracle("run t/graph.tosa --random-inputs 1 -o out/inner").exits(0);
    assert_eq!(sandbox.files("out"), ["inner/_._.._y.npy"]);
}

#[test]
fn outputs_appear_together_and_never_replace_an_input() {
    let sandbox =
        with_test(json!({ "ofm_name": ["twice", "y"], "ofm_file": ["twice.npy", "input-1.npy"] }));
    let before = sandbox.files("t");
    sandbox.oracle("run t").exits(3).says("it is an input");
    assert_eq!((sandbox.files("t"), sandbox.tensor("t/input-1.npy", Int32)), (before, pair(1, 2)));
}

#[test]
fn a_tensor_may_be_written_back_to_its_own_file() {
    let sandbox = with_test(json!({ "ofm_name": ["b"], "ofm_file": ["input-1.npy"] }));
    sandbox.oracle("run t").exits(0);
    sandbox.run(DROP_IN, "--test_desc t/desc.json --precise_mode=1").exits(0);
    sandbox.oracle("run t --precise").exits(3).says("it is an input");
    sandbox.oracle("run t -i b=t/input-0.npy").exits(3).says("it is an input");
    assert_eq!(sandbox.tensor("t/input-1.npy", Int32), pair(1, 2));
}

#[test]
fn any_intermediate_can_be_written() {
    let sandbox = with_test(Value::Null);
    let report =
        sandbox.oracle("run t -o out --tensor twice --dump dump --timings --json").exits(0).json();
    assert_eq!(report["timings"][0]["ops"][0], "ADD");
    assert_eq!(sandbox.tensor("out/twice.npy", Int32), pair(20, 40));
    let index: Value = serde_json::from_str(&sandbox.text("dump/index.json")).unwrap();
    assert_eq!(index["format_version"], 1);
    assert_eq!(
        index["tensors"][2],
        json!({ "name": "twice", "file": "0002_twice.npy", "dtype": "int32", "shape": [2], "op": "ADD", "location": "model.mlir:41:8" })
    );
    assert_eq!(sandbox.tensor("dump/0002_twice.npy", Int32), pair(20, 40));

    sandbox.run(DROP_IN, "--test_desc t/desc.json --ofm_name=twice --ofm_file=inner.npy").exits(0);
    assert_eq!(sandbox.tensor("t/inner.npy", Int32), pair(20, 40));
}

#[test]
fn random_inputs_follow_the_seed() {
    let sandbox = with_test(Value::Null);
    let output = |seed| {
        sandbox.oracle(&format!("run t/graph.tosa --random-inputs {seed}")).exits(0);
        sandbox.tensor("y.npy", Int32)
    };
    assert_eq!(output(1), output(1));
    assert_ne!(output(1), output(2));
}

#[test]
fn precise_mode_rounds_nothing_and_writes_bounds() {
    let sandbox = Sandbox::new();
    let operands = [
        floats(Fp16, &[1, 1, 2], &[2048.0, -1.0]),
        floats(Fp16, &[1, 2, 1], &[2.0, 3.0]),
        zero(Fp16),
        zero(Fp16),
    ];
    let needs = json!({ "test_requirements": { "bounds_file_required": true } });
    sandbox.test(
        "t",
        &single(Op::MatMul, Attributes::new(), &operands, Fp16),
        &operands[..1],
        needs,
    );
    sandbox.oracle("run t -o native").exits(0);
    assert_eq!(sandbox.tensor("native/output-0.npy", Fp16).to_f64().sum(), 4092.0);
    sandbox.oracle("run t -o a --precise").exits(0);
    sandbox.run(DROP_IN, "--test_desc t/desc.json --output_dir b --precise_mode=1").exits(0);
    for folder in ["a", "b"] {
        assert_eq!(sandbox.tensor(&format!("{folder}/output-0.npy"), Fp64).to_f64().sum(), 4093.0);
        assert_eq!(
            sandbox.tensor(&format!("{folder}/bounds_output-0.npy"), Fp64).to_f64().sum(),
            4099.0
        );
    }
}

#[test]
fn rank_7_is_illegal_at_level_8k_and_runs_at_level_none() {
    let sandbox = Sandbox::new();
    let x = [ints(Int32, &[1, 1, 1, 1, 1, 1, 2], &[-1, 2])];
    sandbox.test("t", &single(Op::Abs, Attributes::new(), &x, Int32), &x, Value::Null);
    sandbox.oracle("run t").exits(2).says("[abs.max_rank]");
    sandbox.run(DROP_IN, "--test_desc t/desc.json --tosa_level NONE").exits(0);
    assert_eq!(sandbox.tensor("t/output-0.npy", Int32), ints(Int32, x[0].shape(), &[1, 2]));
    assert_eq!(sandbox.oracle("inspect t --level none --json").exits(0).json()["level"], "none");
}

#[test]
fn variables_are_kept_in_files() {
    let mut builder = GraphBuilder::new();
    let (x, total) = (
        builder.input("x", Int32, [2]),
        builder.variable("total", Int32, [2], Some(pair(100, 200))),
    );
    let y = builder.op(Op::Add, Attributes::new(), &[total, x], "y", Int32);
    builder.node(Op::Identity, Attributes::new(), &[y], &[total]);
    builder.output(y);
    let sandbox = Sandbox::new();
    let listed = json!({ "variable_name": ["total"], "variable_file": ["state.npy"] });
    sandbox.test("t", &builder.build().unwrap(), &[pair(1, 2)], listed);

    for (from_file, expected) in [(0, pair(101, 202)), (1, pair(102, 204)), (0, pair(101, 202))] {
        sandbox
            .run(
                DROP_IN,
                &format!(
                    "--test_desc t/desc.json --initialize_variable_tensor_from_numpy={from_file}"
                ),
            )
            .exits(0);
        assert_eq!(sandbox.tensor("t/state.npy", Int32), expected);
    }
    for expected in [pair(101, 202), pair(102, 204)] {
        sandbox.oracle("run t -o out --state kept").exits(0);
        assert_eq!(sandbox.tensor("out/output-0.npy", Int32), expected);
    }
}

#[test]
fn the_drop_in_can_stop_early_and_do_without_a_descriptor() {
    let sandbox = with_test(Value::Null);
    for flags in [
        "--validate_only=1",
        "--eval 0",
        "--output_tensors=0 --terminate_early -l HIGH --operator_fbs=tosa.fbs",
    ] {
        sandbox.run(DROP_IN, &format!("--test_desc=t/desc.json --output_dir=out {flags}")).exits(0);
        assert!(sandbox.files("out").is_empty());
    }
    let flags = "--flatbuffer_dir t --tosa_file graph.tosa --ifm_name b,a --ifm_file input-0.npy,input-1.npy";
    sandbox
        .run(DROP_IN, &format!("{flags} --ofm_name y --ofm_file y.npy --dump_intermediates 1"))
        .exits(0)
        .says("twice");
    assert_eq!(sandbox.tensor("y.npy", Int32), pair(-8, -16));
}

#[test]
fn one_bad_input_set_does_not_stop_the_rest() {
    let sandbox = with_test(Value::Null);
    for (set, names, a) in
        [("1", ["input-0", "input-1"], 5), ("2", ["a", "b"], 1 << 30), ("3", ["a", "b"], 7)]
    {
        pair(a, 0).write_npy(sandbox.path(format!("sets/{set}/{}.npy", names[0]))).unwrap();
        pair(1, 1).write_npy(sandbox.path(format!("sets/{set}/{}.npy", names[1]))).unwrap();
    }
    let report = sandbox
        .oracle("run t --input-sets sets -o out --json")
        .exits(1)
        .says("2: unpredictable")
        .json();
    assert_eq!(
        (&report["sets"], &report["valid"], &report["failures"][0]["set"]),
        (&json!(3), &json!(2), &json!("2"))
    );
    assert_eq!(sandbox.files("out"), ["1/output-0.npy", "3/output-0.npy"]);
    assert_eq!(sandbox.tensor("out/3/output-0.npy", Int32), pair(13, -1));

    // A missing file is never made up for by the test's own.
    std::fs::remove_file(sandbox.path("sets/1/input-1.npy")).unwrap();
    sandbox.oracle("run t --input-sets sets -o out").exits(3).says("input-1.npy");
}

#[test]
fn inspect_tells_what_a_graph_needs_and_checks_a_target() {
    let sandbox = Sandbox::new();
    let operands = [
        floats(Bf16, &[1, 2, 3], &[0.0; 6]),
        floats(Bf16, &[1, 3, 4], &[0.0; 12]),
        zero(Bf16),
        zero(Bf16),
    ];
    single(Op::MatMul, Attributes::new(), &operands, Fp32).write(sandbox.path("g.tosa")).unwrap();
    let summary = sandbox.oracle("inspect g.tosa --json").exits(0).json();
    for (key, expected) in [
        ("version", json!("1.0")),
        ("profiles", json!(["PRO-FP"])),
        ("extensions", json!(["EXT-BF16"])),
        ("outputs", json!([{ "name": "y", "dtype": "fp32", "shape": [1, 2, 4] }])),
        ("operators", json!({ "CONST": 3, "MATMUL": 1 })),
        ("multiply_adds", json!(24)),
        ("constant_bytes", json!(28)),
        ("peak_tensor_bytes", json!(44)),
    ] {
        assert_eq!(summary[key], expected, "{key}");
    }
    sandbox.oracle("inspect g.tosa --profile pro-fp --extension bf16").exits(0);
    sandbox.oracle("inspect g.tosa --profile pro-fp").exits(2).says("lacks EXT-BF16");
    sandbox.oracle("inspect g.tosa --profile int --extension bf16").exits(2).says("lacks PRO-FP");
}

#[test]
fn bench_runs_as_often_as_asked() {
    let report = with_test(Value::Null).oracle("bench t --runs 3 --json").exits(0).json();
    assert_eq!(report["runs"], 3);
    assert!(report["median_ms"].as_f64().unwrap() >= report["min_ms"].as_f64().unwrap());
}

#[test]
fn the_operator_table_in_the_docs_is_current() {
    let page = std::fs::read_to_string(format!("{ROOT}/docs/operators.md")).unwrap();
    let printed = Sandbox::new().oracle("operators").exits(0).stdout;
    assert!(page == printed, "run `cargo run -- operators > docs/operators.md`");
}
