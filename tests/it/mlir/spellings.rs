//! Each version's spelling of the operators, of control flow and of variables.

use tosa_oracle::{DType, Graph, Options, Session, Version};

use super::{function, outputs, read, refused};
use crate::common::{floats, ints, rule, run};

#[test]
fn old_operators_give_what_llvm_19_computes() {
    let text = include_str!("../../data/mlir/llvm19.mlir");
    let cases: Vec<&str> = text.split("// -----").skip(1).collect();
    assert!(cases.len() > 30);
    for case in cases {
        let stated = case.trim().lines().next().unwrap().split_once(':').unwrap().1;
        let mut expected: Vec<f64> =
            stated.split_whitespace().map(|x| x.parse().unwrap()).collect();
        if case.contains("-> tensor<3xui8> {") {
            // An unsigned output has its bits in a signed type.
            expected.iter_mut().for_each(|x| *x = f64::from(*x as u8 as i8));
        }
        assert_eq!(outputs(case, &[]), [expected], "{case}");
        let session = Session::new(read(case).unwrap(), Options::default()).unwrap();
        assert_eq!(session.graph().version(), Version::V1_0, "{case}");
        assert!(session.warnings().iter().any(|note| note.contains("upgraded")), "{case}");
    }
}

#[test]
fn one_operator_reads_the_same_in_every_spelling() {
    let signature = ": (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>";
    let inputs = [[f64::NAN, 1.0], [2.0, 0.0]].map(|values| floats(DType::Fp32, &[2], &values));
    for spelling in [
        r#""tosa.maximum"(%a, %b) {nan_mode = "IGNORE"}"#,
        r#""tosa.maximum"(%a, %b) <{nan_mode = "IGNORE"}>"#,
        r#""tosa.maximum"(%a, %b) <{nan_mode = #tosa.nan_mode<IGNORE>}> {other.note = [1, "}"]}"#,
        r#"tosa.maximum %a, %b {nan_mode = "IGNORE"}"#,
        "tosa.maximum %a, %b {nan_mode = IGNORE}",
        "tosa.maximum %a, %b nan_mode<IGNORE>",
    ] {
        let body = format!("%y = {spelling} {signature}");
        let text = function("%a: tensor<2xf32>, %b: tensor<2xf32>", &body, "tensor<2xf32>");
        assert_eq!(outputs(&text, &inputs), [[2.0, 1.0]]);
    }
}

#[test]
fn llvm_20_mixes_old_and_new() {
    let body = r#"
        %shift = "tosa.const"() <{value = dense<1> : tensor<1xi8>}> : () -> tensor<1xi8>
        %padding = tosa.const_shape {value = dense<[1, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
        %0 = tosa.mul %x, %x, %shift : (tensor<2xi32>, tensor<2xi32>, tensor<1xi8>) -> tensor<2xi32>
        %y = tosa.pad %0, %padding : (tensor<2xi32>, !tosa.shape<2>) -> tensor<3xi32>"#;
    let text = function("%x: tensor<2xi32>", body, "tensor<3xi32>");
    assert_eq!(outputs(&text, &[ints(DType::Int32, &[2], &[3, -4])]), [[0.0, 5.0, 8.0]]);
}

#[test]
fn an_old_zero_point_is_never_wrapped() {
    let body = "%y = tosa.negate %x {quantization_info = #tosa.unary_quant<input_zp = 128, output_zp = 0>} \
                : (tensor<2xi8>) -> tensor<2xi8>";
    refused(&function("%x: tensor<2xi8>", body, "tensor<2xi8>"), "input_zp must be int8");
}

#[test]
fn only_old_text_broadcasts_ranks() {
    let body = "%y = tosa.add %a, %b : (tensor<1x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>";
    let graph = read(&function("%a: tensor<1x2xf32>, %b: tensor<2xf32>", body, "tensor<1x2xf32>"));
    assert_eq!(rule(graph.unwrap().validate(Default::default())), "add.same_rank");
}

#[test]
fn an_open_size_of_slice_takes_the_rest() {
    let x = ints(DType::Int32, &[2, 3], &[1, 2, 3, 4, 5, 6]);
    for input in ["tensor<2x3xi32>", "tensor<?x?xi32>", "tensor<*xi32>"] {
        let body = format!(
            "%start = tosa.const_shape values(dense<[0, 1]> : tensor<2xindex>) : () -> !tosa.shape<2>
             %size = tosa.const_shape values(dense<-1> : tensor<2xindex>) : () -> !tosa.shape<2>
             %y = tosa.slice %x, %start, %size : ({input}, !tosa.shape<2>, !tosa.shape<2>) -> tensor<?x?xi32>"
        );
        let text = function(&format!("%x: {input}"), &body, "tensor<?x?xi32>");
        assert_eq!(outputs(&text, std::slice::from_ref(&x)), [[2.0, 3.0, 5.0, 6.0]]);
    }
}

#[test]
fn an_open_size_of_reshape_is_filled_in_where_it_is_known() {
    let body =
        "%y = tosa.reshape %x {new_shape = array<i64: -1, 2>} : (tensor<6xi8>) -> tensor<?x2xi8>";
    let graph = read(&function("%x: tensor<6xi8>", body, "tensor<?x2xi8>")).unwrap();
    let main = graph.main();
    let shape = main.nodes.last().unwrap().inputs[1];
    assert_eq!(main[shape].constant(), Some(&crate::common::shape(&[3, 2])));
}

#[test]
fn unsigned_types_give_the_right_value_or_a_message() {
    const U8: &str = "tensor<3x!quant.uniform<u8:f32, 0.5:128>>";
    let x = [ints(DType::Int8, &[3], &[5, 100, 200 - 256])];
    let unary = |op: &str, result: &str| {
        function(&format!("%x: {U8}"), &format!("%y = tosa.{op} : ({U8}) -> {result}"), result)
    };
    assert_eq!(outputs(&unary("cast %x", "tensor<3xf32>"), &x), [[5.0, 100.0, 200.0]]);
    assert_eq!(outputs(&unary("reverse %x axis(0)", U8), &x), [[-56.0, 100.0, 5.0]]);
    let clamp = unary("clamp %x min_val(10 : ui8) max_val(150 : ui8)", U8);
    assert_eq!(outputs(&clamp, &x), [[10.0, 100.0, 150.0 - 256.0]]);
    refused(
        &unary("argmax %x axis(0)", "tensor<i32>"),
        "TOSA has no tosa.argmax of tensor<3x!quant",
    );
}

#[test]
fn branches_take_arguments_or_capture() {
    const T: &str = "tensor<2xi32>";
    let add = format!("%s = tosa.add %p, %b : ({T}, {T}) -> {T}\n tosa.yield %s : {T}");
    let captured = add.replace("%p", "%a");
    for branch in [
        format!("tosa.cond_if %c -> ({T}) {{ {captured} }} else {{ tosa.yield %b : {T} }}"),
        format!(
            "tosa.cond_if %c : tensor<i1> -> {T} {{ {captured} }} else {{ tosa.yield %b : {T} }}"
        ),
        format!(
            "tosa.cond_if %c (%p = %a) : tensor<i1> ({T}) -> {T} {{ ^bb0(%p: {T}): {add} }} \
             else {{ ^bb0(%p: {T}): tosa.yield %b : {T} }}"
        ),
        format!(
            "\"tosa.cond_if\"(%c, %a) ({{ ^bb0(%p: {T}): {add} }}, {{ ^bb0(%q: {T}): \
             \"tosa.yield\"(%b) : ({T}) -> () }}) : (tensor<i1>, {T}) -> {T}"
        ),
    ] {
        let text =
            function(&format!("%c: tensor<i1>, %a: {T}, %b: {T}"), &format!("%y = {branch}"), T);
        for (condition, expected) in [(1, [11.0, 22.0]), (0, [10.0, 20.0])] {
            let [a, b] = [[1, 2], [10, 20]].map(|values| ints(DType::Int32, &[2], &values));
            assert_eq!(outputs(&text, &[ints(DType::Bool, &[], &[condition]), a, b]), [expected]);
        }
    }
}

#[test]
fn nested_regions_capture_tensors_constants_and_shapes() {
    let body = "
        %one = arith.constant dense<1> : tensor<i32>
        %size = tosa.dim %x {axis = 0 : i32} : (tensor<?xi32>) -> !tosa.shape<1>
        %r:2 = tosa.while_loop (%i = %one, %sum = %x) : (tensor<i32>, tensor<?xi32>) -> (tensor<i32>, tensor<?xi32>) {
          %go = tosa.greater_equal %n, %i : (tensor<i32>, tensor<i32>) -> tensor<i1>
          tosa.yield %go : tensor<i1>
        } do {
        ^bb0(%i: tensor<i32>, %sum: tensor<?xi32>):
          %later = tosa.greater %i, %one : (tensor<i32>, tensor<i32>) -> tensor<i1>
          %next = tosa.cond_if %later : tensor<i1> -> tensor<?xi32> {
            %same = tosa.reshape %x, %size : (tensor<?xi32>, !tosa.shape<1>) -> tensor<?xi32>
            %more = tosa.add %sum, %same : (tensor<?xi32>, tensor<?xi32>) -> tensor<?xi32>
            tosa.yield %more : tensor<?xi32>
          } else {
            tosa.yield %sum : tensor<?xi32>
          }
          %j = tosa.add %i, %one : (tensor<i32>, tensor<i32>) -> tensor<i32>
          tosa.yield %j, %next : tensor<i32>, tensor<?xi32>
        }
        %y = tensor.cast %r#1 : tensor<?xi32> to tensor<2xi32>";
    let text = function("%x: tensor<?xi32>, %n: tensor<i32>", body, "tensor<2xi32>");
    let inputs = [ints(DType::Int32, &[2], &[1, 10]), ints(DType::Int32, &[], &[4])];
    assert_eq!(outputs(&text, &inputs), [[4.0, 40.0]]);
}

#[test]
fn variables_keep_their_value_from_run_to_run() {
    for ty in ["f32", "i32"] {
        let text = "
            tosa.variable @count = dense<5> : tensor<1xT>
            func.func @step(%x: tensor<1xT>) -> tensor<1xT> {
              %old = tosa.variable_read @count : tensor<1xT>
              %new = tosa.add %old, %x : (tensor<1xT>, tensor<1xT>) -> tensor<1xT>
              tosa.variable_write @count, %new : tensor<1xT>
              return %old : tensor<1xT>
            }";
        let session =
            Session::new(read(&text.replace('T', ty)).unwrap(), Options::default()).unwrap();
        let x = if ty == "f32" {
            floats(DType::Fp32, &[1], &[2.0])
        } else {
            ints(DType::Int32, &[1], &[2])
        };
        let results =
            [(); 3].map(|()| session.run(std::slice::from_ref(&x)).unwrap()[0].to_f64()[0]);
        assert_eq!(results, [5.0, 7.0, 9.0]);
    }
}

#[test]
fn the_version_is_the_stamp_or_else_the_lowest_that_will_do() {
    let abs = |ty: &str| {
        function(&format!("%x: {ty}"), &format!("%y = tosa.abs %x : ({ty}) -> {ty}"), ty)
    };
    let version = |text: String| Graph::from_mlir(&text, None).unwrap().version();
    assert_eq!(version(abs("tensor<2xi32>")), Version::V1_0);
    assert_eq!(version(abs("tensor<2xi64>")), Version::V1_1);
    for stamp in [
        r#"tosa.fbs_version = "1.1.0d""#,
        r#"tosa.target_env = #tosa.target_env<specification_version = "1.1.draft", level = "8k", profiles = [pro_int], extensions = []>"#,
    ] {
        assert_eq!(
            version(format!("module attributes {{{stamp}}} {{ {} }}", abs("tensor<2xi32>"))),
            Version::V1_1
        );
    }
}

#[test]
fn a_rule_that_needs_no_sizes_is_applied_without_them() {
    let body = "%y = tosa.transpose %x perms([0, 2]) : (tensor<?x?xi8>) -> tensor<?x?xi8>";
    let graph = read(&function("%x: tensor<?x?xi8>", body, "tensor<?x?xi8>")).unwrap();
    assert_eq!(rule(graph.validate(Default::default())), "transpose.perms_in_range");
}

#[test]
fn a_broken_rule_shows_its_line() {
    let body = "  %y = tosa.intdiv %x, %x : (tensor<1xi32>, tensor<1xi32>) -> tensor<1xi32>";
    let graph = read(&function("%x: tensor<1xi32>", body, "tensor<1xi32>")).unwrap();
    let error = run(&graph, &[ints(DType::Int32, &[1], &[0])]).unwrap_err();
    assert_eq!(error.fault().unwrap().location.as_deref(), Some("<text>:2:8"));
    assert!(error.to_string().ends_with(&format!("\n  2 | {body}\n    |        ^")), "{error}");
}

#[test]
fn llvm_20_names_the_zero_points_of_negate() {
    let body = "%x = arith.constant dense<[1, -128]> : tensor<2xi8>
        %y = tosa.negate %x {input1_zp = 3 : i32, output_zp = 10 : i32} : (tensor<2xi8>) -> tensor<2xi8>";
    assert_eq!(outputs(&function("", body, "tensor<2xi8>"), &[]), [[12.0, 127.0]]);
}
