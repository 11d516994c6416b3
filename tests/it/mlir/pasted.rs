//! Text as bug reports have it: harnesses, several functions and cases, and other dialects.

use tosa_oracle::{DType, Graph, Options, Session};

use super::{function, outputs, read, refused};
use crate::common::ints;

const DOUBLE: &str = "
func.func private @double(%x: tensor<?xi32>) -> tensor<?xi32> {
  %0 = tosa.add %x, %x : (tensor<?xi32>, tensor<?xi32>) -> tensor<?xi32>
  return %0 : tensor<?xi32>
}
";

const HARNESS: &str = r#"
// RUN: mlir-opt %s | mlir-runner -e main | FileCheck %s
func.func private @printMemrefI32(memref<*xi32>) attributes { llvm.emit_c_interface }
func.func @main() -> i32 {
  %in = arith.constant dense<[1, -2]> : tensor<2xi32>
  %open = tensor.cast %in : tensor<2xi32> to tensor<?xi32>
  %two = call @double(%open) : (tensor<?xi32>) -> tensor<?xi32>
  %four = func.call @double(%two) : (tensor<?xi32>) -> tensor<?xi32>
  %c0 = arith.constant 0 : index
  scf.for %i = %c0 to %c0 step %c0 {
    %element = tensor.extract %four[%i] : tensor<?xi32>
    vector.print %element : i32
  }
  %buffer = bufferization.to_buffer %two
      : tensor<?xi32> to memref<?xi32, strided<[?], offset: ?>>
  %any = "memref.cast"(%buffer) : (memref<?xi32, strided<[?], offset: ?>>) -> memref<*xi32>
  // CHECK: [2, -4]
  call @printMemrefI32(%any) : (memref<*xi32>) -> ()
  check.expect_eq(%four, %open) : tensor<?xi32>
  %ok = arith.constant 0 : i32
  return %ok : i32
}
"#;

#[test]
fn a_harness_gives_the_tosa_values_that_it_uses() {
    let text = DOUBLE.to_owned() + HARNESS;
    assert_eq!(outputs(&text, &[]), [[4.0, -8.0], [2.0, -4.0]]);
    let names: Vec<_> = read(&text).unwrap().outputs().map(|value| value.name.clone()).collect();
    assert_eq!(names, ["four", "two"]);
}

#[test]
fn how_the_text_was_saved_changes_nothing() {
    let text = DOUBLE.to_owned() + HARNESS;
    let code: Vec<_> = text.lines().filter(|line| !line.trim().starts_with("//")).collect();
    let utf16 = "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes);
    for bytes in [
        text.replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{text}").into_bytes(),
        format!("```mlir\n{}\n```", text.replace("  ", "\u{a0}\t")).into_bytes(),
        code.join(" ").into_bytes(),
        utf16.collect(),
    ] {
        assert_eq!(Graph::from_bytes(bytes).unwrap(), read(&text).unwrap());
    }
}

#[test]
fn a_function_is_chosen_or_all_are_listed() {
    let constant = |name: &str, value: i32| {
        let body =
            format!("%y = tosa.const values(dense<{value}> : tensor<i8>) : () -> tensor<i8>");
        function("", &body, "tensor<i8>").replace("main", name)
    };
    let broken = "func.func @broken() { %0 = }\n";
    let text = [&constant("a", 1), broken, &constant("b", 2), &constant("b", 3)].join("// -----\n");
    refused(&text, "has 4 functions; choose one with --function:\n  a\n  broken\n  b:8\n  b:13");
    let chosen = |name| Graph::from_mlir(&text, Some(name)).map_err(|error| error.to_string());
    for (name, value) in [("a", 1), ("@a", 1), ("b:13", 3)] {
        assert_eq!(chosen(name).unwrap(), read(&constant("main", value)).unwrap());
    }
    assert!(chosen("b").unwrap_err().contains("has 2 functions named 'b'"));
    assert!(chosen("broken").unwrap_err().contains("6:28: expected an operation"));
    assert!(chosen("c").unwrap_err().contains("has no function 'c'"));
    refused(&(constant("main", 1) + &constant("other", 2)), "has 2 functions");
}

#[test]
fn another_dialect_is_refused_only_where_an_output_needs_it() {
    const T: &str = "tensor<1xi32>";
    let body = |last: &str| {
        format!(
            "%square = linalg.generic {{iterator_types = [\"parallel\"]}} ins(%x : {T}) outs(%x : {T}) {{
             ^bb0(%a: i32, %b: i32):
               %0 = arith.muli %a, %a : i32
               linalg.yield %0 : i32
             }} -> {T}
             %0 = tosa.abs %square : ({T}) -> {T}
             %y = tosa.abs {last} : ({T}) -> {T}"
        )
    };
    let text = |last| function(&format!("%x: {T}"), &body(last), T);
    assert_eq!(outputs(&text("%x"), &[ints(DType::Int32, &[1], &[-3])]), [[3.0]]);
    refused(&text("%0"), "2:11: an output depends on linalg.generic");
    refused(&text("%x").replace("tosa.abs %square", "tosa.exp %square"), "[exp.supported_types]");
    refused(
        &function("", &format!("%y = call @elsewhere() : () -> {T}"), T),
        "call of 'elsewhere'",
    );
    refused(&function("", "cf.br ^bb1\n^bb1:", T), "cf.br jumps");
}

#[test]
fn every_result_is_an_output_of_its_own() {
    let text = "func.func @f(%x: tensor<i32>) -> (tensor<i32>, tensor<i32>, tensor<i32>) {
      %0 = tosa.abs %x : (tensor<i32>) -> tensor<i32>
      return %0, %x, %0 : tensor<i32>, tensor<i32>, tensor<i32>
    }";
    let names: Vec<_> = read(text).unwrap().outputs().map(|value| value.name.clone()).collect();
    assert_eq!(names, ["0", "x", "result2"]);
    assert_eq!(outputs(text, &[ints(DType::Int32, &[], &[-1])]), [[1.0], [-1.0], [1.0]]);
}

#[test]
fn operations_need_no_function() {
    let text = "%0 = tosa.abs %arg0 : (tensor<i32>) -> tensor<i32>
                %1 = tosa.sub %arg1, %0 : (tensor<i32>, tensor<i32>) -> tensor<i32>";
    assert_eq!(outputs(text, &[-3, 10].map(|x| ints(DType::Int32, &[], &[x]))), [[7.0]]);
}

#[test]
fn locations_become_plain_text() {
    for (written, read_as) in [
        (r#""model.py":12:4"#, Some("model.py:12:4")),
        (r#""conv1"("model.py":12:4 to :20)"#, Some("conv1 (model.py:12:4)")),
        (r#"fused<"pass">["a", unknown, #later]"#, Some("a, b")),
        (r#"callsite(#later at "c")"#, Some("b")),
        (r#"""("main"("model.tosa":0:0))"#, None),
        ("#left_out", None),
        ("#circle", None),
    ] {
        let body = format!("%y = tosa.abs %x : (tensor<i32>) -> tensor<i32> loc({written})");
        let aliases = "#later = loc(\"b\")\n#circle = loc(fused[#circle, #circle])";
        let graph = read(&(function("%x: tensor<i32>", &body, "tensor<i32>") + aliases)).unwrap();
        assert_eq!(graph.main().nodes[0].location.as_deref(), read_as, "{written}");
    }
}

#[test]
fn what_is_passed_over_is_noted() {
    let body =
        "%y = tosa.maximum %x, %x {nan_mod = IGNORE} : (tensor<f32>, tensor<f32>) -> tensor<f32>
                scf.execute_region { %0 = tosa.abs %x : (tensor<f32>) -> tensor<f32> scf.yield }";
    let graph = read(&function("%x: tensor<f32>", body, "tensor<f32>")).unwrap();
    assert_eq!(
        Session::new(graph, Options::default()).unwrap().warnings(),
        [
            "MAXIMUM has no attribute 'nan_mod', so it is ignored",
            "what is inside the scf.execute_region of line 3 is not run"
        ]
    );
}

#[test]
fn the_sizes_that_a_cast_claims_are_checked() {
    let body = "%0 = tosa.abs %x : (tensor<?xi32>) -> tensor<?xi32>
        %y = tensor.cast %0 : tensor<?xi32> to tensor<2xi32>";
    let text = function("%x: tensor<?xi32>", body, "tensor<2xi32>");
    assert_eq!(outputs(&text, &[ints(DType::Int32, &[2], &[-1, 2])]), [[1.0, 2.0]]);
    let three = [ints(DType::Int32, &[3], &[1, 2, 3])];
    let error = crate::common::run(&read(&text).unwrap(), &three).unwrap_err();
    assert!(error.to_string().contains("tensor.cast"), "{error}");
}

#[test]
fn a_variable_is_never_written_unseen() {
    let body = "%true = arith.constant true
        scf.if %true { tosa.variable_write @v, %x : tensor<1xf32> }
        %y = tosa.variable_read @v : tensor<1xf32>";
    let main = function("%x: tensor<1xf32>", body, "tensor<1xf32>");
    refused(&format!("tosa.variable @v = dense<0.0> : tensor<1xf32>\n{main}"), "scf.if is no TOSA");
}
