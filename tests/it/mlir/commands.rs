//! MLIR in the commands.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;
use tosa_oracle::{DType, Graph};

use super::function;
use crate::command::{ORACLE, Ran, Sandbox};
use crate::common::{floats, ints};

const TWO_FUNCTIONS: &str = "
func.func @inverse(%x: tensor<2x2xf16>) -> (tensor<2x2xf16>, tensor<2x2xi1>) {
  %y = tosa.reciprocal %x : (tensor<2x2xf16>) -> tensor<2x2xf16>
  %a = tosa.greater %y, %x : (tensor<2x2xf16>, tensor<2x2xf16>) -> tensor<2x2xi1>
  return %y, %a : tensor<2x2xf16>, tensor<2x2xi1>
}
func.func @unsigned() -> tensor<ui8> {
  %x = arith.constant dense<100> : tensor<i8>
  %y = tosa.rescale %x {double_round = false, input_zp = 0 : i32, multiplier = array<i32: 1073741824>,
    output_zp = 100 : i32, per_channel = false, scale32 = true, shift = array<i8: 30>} : (tensor<i8>) -> tensor<ui8>
  return %y : tensor<ui8>
}";

fn with_two_functions() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("two.mlir", TWO_FUNCTIONS);
    floats(DType::Fp16, &[2, 2], &[3.0, 0.0, -0.5, 2.0]).write_npy(sandbox.path("x.npy")).unwrap();
    sandbox
}

#[test]
fn print_shows_values_and_writes_files_only_when_asked() {
    let sandbox = with_two_functions();
    sandbox.oracle("run two.mlir --print").exits(3).says("--function:\n  inverse\n  unsigned");
    let run = "run two.mlir --function inverse -i x.npy --print";
    assert_eq!(
        sandbox.oracle(run).exits(0).stdout,
        "y fp16[2, 2]\n[[0.3333, inf],\n [-2.0, 0.5]]\na bool[2, 2]\n[[false, true],\n [false, false]]\n"
    );
    let report = sandbox.oracle(&format!("{run} --json")).exits(0).json();
    assert_eq!(report["outputs"][0]["values"], json!([[0.333251953125, "inf"], [-2.0, 0.5]]));
    assert!(!sandbox.path("y.npy").exists());
    sandbox.oracle(&format!("{run} -o out")).exits(0);
    assert_eq!(sandbox.files("out"), ["a.npy", "y.npy"]);

    let unsigned =
        sandbox.oracle("run two.mlir --function unsigned --print").exits(0).says("upgraded");
    assert_eq!(unsigned.stdout, "y int8[] (unsigned)\n200\n");
}

#[test]
fn a_dash_is_standard_input() {
    let piped = |arguments: &str, text: &str| {
        let sandbox = Sandbox::new();
        let mut command = sandbox.command(ORACLE);
        command
            .args(arguments.split(' '))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
        Ran::from(child.wait_with_output().unwrap())
    };
    let converted =
        piped("convert - --function unsigned -o - --syntax latest", TWO_FUNCTIONS).exits(0);
    assert!(converted.stdout.contains("rounding_mode<SINGLE_ROUND>"), "{}", converted.stdout);
    assert!(piped("run - --print", &converted.stdout).exits(0).stdout.ends_with("\n200\n"));
    piped("inspect -", "func.func @f( {").exits(3).says("<stdin>:1:15: expected a type");
}

#[test]
fn convert_goes_between_all_formats_and_keeps_its_input() {
    let sandbox = with_two_functions();
    for step in
        ["two.mlir --function inverse -o a.json", "a.json -o b.mlir --generic", "b.mlir -o c.tosa"]
    {
        sandbox.oracle(&format!("convert {step}")).exits(0);
    }
    assert!(sandbox.text("b.mlir").contains("\"tosa.reciprocal\"(%x)"));
    assert_eq!(
        Graph::read(sandbox.path("c.tosa")).unwrap(),
        Graph::from_mlir(TWO_FUNCTIONS, Some("inverse")).unwrap()
    );
    sandbox.oracle("convert b.mlir -o b.mlir").exits(3).says("it is an input");
    sandbox.oracle("convert b.mlir -o b.txt").exits(3).says("must end in .tosa, .json or .mlir");
}

#[test]
fn a_descriptor_can_name_mlir_and_its_function() {
    let sandbox = with_two_functions();
    let descriptor = json!({
        "tosa_file": "../two.mlir", "mlir_function": "inverse",
        "ifm_name": ["x"], "ifm_file": ["../x.npy"], "ofm_name": ["y"], "ofm_file": ["y.npy"],
    });
    sandbox.write("case/desc.json", descriptor.to_string());
    sandbox.oracle("run case -o out").exits(0);
    sandbox.oracle("verify case --outputs out").exits(0);
    sandbox.oracle(&format!("test case --backend '{ORACLE} run {{desc}}'")).exits(0);
}

/// A back end that runs the text that it is given, after `sed` has made this change to it.
fn text_backend(sandbox: &Sandbox, change: &str) -> String {
    let script = format!(
        "grep -q 'values(dense\\|) -> ' \"$1\" && ! grep -q '{{values = ' \"$1\" || exit 9
         sed -i '{change}' \"$1\" && sed -i 's/test.tosa/test.mlir/' \"$2\" && exec {ORACLE} run \"$2\""
    );
    sandbox.write("backend.sh", script);
    "--backend 'sh backend.sh {mlir} {desc}' --syntax latest".into()
}

#[test]
fn suites_can_be_text_and_back_ends_can_take_text() {
    let sandbox = Sandbox::new();
    let ops = "--op SLICE --op MUL --op WHILE_LOOP --op VARIABLE_READ --profile int";
    sandbox.oracle(&format!("generate -o text {ops} --format mlir --syntax llvm21")).exits(0);
    assert!(
        sandbox.text("text/data_layout/slice/slice_int8_plain0/test.mlir").contains("tosa.slice")
    );
    let report = sandbox.oracle("test text --json").exits(0).json();
    assert!(report["tests"].as_array().unwrap().iter().all(|test| test["status"] == "passed"));

    sandbox.oracle(&format!("generate -o binary {ops}")).exits(0);
    let backend = text_backend(&sandbox, "");
    let report = sandbox
        .oracle(&format!("test binary --name plain0 --name breaks {backend} --json"))
        .exits(0)
        .json();
    let tests = report["tests"].as_array().unwrap();
    let status = |name: &str| {
        &tests.iter().find(|test| test["name"].as_str().unwrap().ends_with(name)).unwrap()["status"]
    };
    assert_eq!(status("mul_breaks_same_rank_int"), "passed");
    // Text with two operands would be a legal MUL of LLVM 20.
    assert_eq!(status("mul_breaks_input_count_int"), "skipped");
}

#[test]
fn diagnose_writes_a_reproducer_that_runs_by_itself() {
    const T: &str = "tensor<1xi32>";
    let sandbox = Sandbox::new();
    let body = format!("%0 = tosa.abs %a : ({T}) -> {T}\n%y = tosa.sub %0, %b : ({T}, {T}) -> {T}");
    sandbox.write("net.mlir", function(&format!("%a: {T}, %b: {T}"), &body, T));
    ints(DType::Int32, &[1], &[-7]).write_npy(sandbox.path("a.npy")).unwrap();
    ints(DType::Int32, &[1], &[2]).write_npy(sandbox.path("b.npy")).unwrap();
    let diagnose = |change| {
        format!("diagnose net.mlir -i a.npy -i b.npy -o report {}", text_backend(&sandbox, change))
    };
    sandbox.oracle(&diagnose("s/tosa.sub/tosa.add/")).exits(1);

    let text = sandbox.text("report/reproducer.mlir");
    assert!(text.contains("tosa.sub") && !text.contains("tosa.abs"), "{text}");
    let graph = Graph::from_mlir(&text, None).unwrap();
    let operands: Vec<i64> =
        graph.main().values.iter().filter_map(|v| Some(v.constant()?.to_i64()[0])).collect();
    let [a, b] = operands[..] else { panic!("{text}") };
    assert!(text.contains(&format!("// Expected 'y', int32[1]:\n//   [{}]", a - b)), "{text}");
    assert!(text.contains(&format!("// Actual 'y', int32[1]:\n//   [{}]", a + b)), "{text}");
    let printed = sandbox.oracle("run report/reproducer.mlir --print").exits(0).stdout;
    assert_eq!(printed, format!("y int32[1]\n[{}]\n", a - b));

    sandbox.oracle(&diagnose("")).exits(0);
    assert!(!sandbox.path("report/reproducer.mlir").exists());
}

#[test]
fn print_follows_an_unsigned_type_in_the_text() {
    let sandbox = Sandbox::new();
    let body = "%x = arith.constant dense<[200, 1]> : tensor<2xui8>
        %y = tosa.reverse %x {axis = 0 : i32} : (tensor<2xui8>) -> tensor<2xui8>";
    sandbox.write("u.mlir", super::function("", body, "tensor<2xui8>"));
    assert_eq!(
        sandbox.oracle("run u.mlir --print").exits(0).stdout,
        "y int8[2] (unsigned)\n[1, 200]\n"
    );
}
