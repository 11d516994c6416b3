//! Text that is wrong, or asks for too much.

use tosa_oracle::{DType, Graph, GraphBuilder, MlirSyntax};

use super::{function, read, refused};

const T: &str = "tensor<2xf32>";

fn with_body(body: &str) -> String {
    function(&format!("%x: {T}"), &body.replace('T', T), T)
}

#[test]
fn each_mistake_is_named() {
    for (body, words) in [
        ("%y = tosa.abs %z : (T) -> T", "%z is not defined"),
        ("%y = tosa.abs %x#1 : (T) -> T", "%x has no result #1"),
        ("%x = tosa.abs %x : (T) -> T", "%x is defined twice"),
        (
            "%y = tosa.abs %x : (tensor<3xf32>) -> T",
            "%x is tensor<2xf32>, but is used as tensor<3xf32>",
        ),
        ("%y = tosa.abs %x, %x : (T) -> T", "has 2 operands, but types for 1"),
        ("%y:2 = tosa.abs %x : (T) -> T", "has 2 results, but types for 1"),
        ("%y = tosa.absolute %x : (T) -> T", "[graph.operator_known]"),
        ("%y = tosa.reverse %x : (T) -> T", "needs the attribute axis"),
        ("%y = tosa.reverse %x {axis = 4294967296} : (T) -> T", "axis must be an int32"),
        ("%y = tosa.reverse %x axis(0) {axis = 1} : (T) -> T", "'axis' is given twice"),
        ("%y = tosa.maximum %x, %x nan_mode<SKIP> : (T, T) -> T", "one of PROPAGATE, IGNORE"),
        ("%y = tosa.clamp %x min_val(0 : i8) max_val(1 : i8) : (T) -> T", "of the input's type"),
        ("%y = tosa.abs %x : (!missing) -> T", "!missing is not defined"),
        ("%y = tosa.variable_read @v : T", "the variable 'v' is not declared"),
        ("%y = tensor.cast %x : T to tensor<3xf32>", "cannot be cast"),
        ("%y = call @main(%x) : (T) -> T", "'main' is called from itself"),
    ] {
        refused(&with_body(body), words);
    }
}

#[test]
fn a_message_points_into_its_line() {
    let message = read(&with_body("\t%y = tosa.abs %x ; \u{1b}[31m")).unwrap_err().to_string();
    assert_eq!(
        message,
        "<text>:2:19: expected ':'\n  2 |  %y = tosa.abs %x ; \\u{1b}[31m\n    |                   ^"
    );
    let long = with_body(&format!("{} %y = tosa.abs %x ; {0}", " ".repeat(100_000)));
    assert!(read(&long).unwrap_err().to_string().len() < 500);
}

#[test]
fn recursion_through_other_functions_is_refused() {
    let calls = |name: &str, callee: &str| {
        format!("func.func @{name}() {{ call @{callee}() : () -> () return }}\n")
    };
    refused(
        &(calls("main", "a") + &calls("a", "b") + &calls("b", "a")),
        "'a' is called from itself",
    );
    refused(&(calls("a", "b") + &calls("b", "a")), "is called from itself");
}

#[test]
fn what_would_take_too_much_is_refused_at_once() {
    for (open, close) in [("[", "]"), ("{a = ", "}"), ("tensor<", ">"), ("(", ") -> f32")] {
        let nested = open.repeat(100_000) + &close.repeat(100_000);
        refused(
            &with_body(&format!("%y = tosa.abs %x {{a.b = {nested}}} : (T) -> T")),
            "nested more than 300",
        );
    }
    refused(&"module { ".repeat(100_000), "nested more than 300");
    let aliases: String = (1..100_000).map(|i| format!("#a{i} = [#a{}]\n", i - 1)).collect();
    refused(&format!("#a0 = 1\n{aliases}"), "nested more than 300");

    let chain = |length: usize, calls: usize| -> String {
        let call = |i| format!("call @f{}() : () -> () ", i + 1).repeat(calls);
        (0..length).map(|i| format!("func.func @f{i}() {{ {} return }}\n", call(i))).collect()
    };
    refused(&chain(1000, 1), "nested more than 300");
    refused(&chain(100, 2), "the calls from here make more than");
}

#[test]
fn text_that_is_cut_short_never_reads_as_another_graph() {
    let graph = Graph::read("examples/digits/model.tosa");
    let text = graph.unwrap().to_mlir(MlirSyntax::Llvm22).unwrap();
    for end in (0..text.trim_end().len()).step_by(7) {
        assert!(read(&text[..end]).is_err(), "{}", &text[..end]);
    }
}

#[test]
fn other_formats_are_named_with_a_remedy() {
    for (bytes, words) in [
        (&b"ML\xefR\x0dMLIR22.1.8\0"[..], "`mlir-opt FILE -o model.mlir`"),
        (b"\x1c\0\0\0TFL3\x14\0", "tosa-converter-for-tflite"),
        (b"\x08\x08\x12\x07pytorch", "ONNX"),
        (b"\x24\0\0\0ET12eh00", "ExecuTorch"),
        (b"VGF1\0\x04", "VGF"),
        (b"PK\x03\x04\x2d\0", ".npz"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"Dear maintainers,", "not a graph"),
    ] {
        let message = Graph::from_bytes(bytes.to_vec()).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn a_fault_in_a_draft_of_1_0_comes_with_a_hint() {
    let message = |draft: bool| {
        let text = format!(
            "{{version: {{_major: 1, _minor: 0, _patch: 0, _draft: {draft}}}, regions: [{{blocks: [{{
               operators: [{{op: 'TANH', inputs: ['a', 'a'], outputs: ['y']}}], inputs: ['a'], outputs: ['y'],
               tensors: [{{name: 'a', type: 'FP32'}}, {{name: 'y', type: 'FP32'}}]}}]}}]}}"
        );
        read(&text).unwrap().validate(Default::default()).unwrap_err().to_string()
    };
    assert!(message(true).contains("before March 2025"));
    assert!(message(false).ends_with("[tanh.input_count]"));
}

#[test]
fn a_graph_that_was_read_outlives_its_file() {
    let mut builder = GraphBuilder::new();
    let data = crate::common::ints(DType::Int32, &[10_000], &[7; 10_000]);
    let constant = builder.constant("c", data.clone());
    builder.output(constant);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, builder.build().unwrap().to_bytes().unwrap()).unwrap();
    let graph = Graph::read(&file).unwrap();
    std::fs::write(&file, "").unwrap();
    assert_eq!(graph.outputs().next().unwrap().constant(), Some(&data));
}

#[test]
fn a_message_cannot_steer_the_terminal() {
    refused("%y = \"tosa.a\x1b[2Jb\"() : () -> ()", r"tosa.a\u{1b}[2Jb has 1 results");
}
