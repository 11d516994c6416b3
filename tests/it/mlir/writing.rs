//! The writer. That the real tools take its text is for `conformance/mlir/round_trip.rs` to show.

use tosa_oracle::{Attributes, DType, Graph, GraphBuilder, MlirSyntax, Op, Tensor};

use super::{outputs, read};
use crate::common::{floats, ints, run, shape, single};

const SYNTAXES: [MlirSyntax; 3] = [MlirSyntax::Llvm21, MlirSyntax::Llvm22, MlirSyntax::Latest];

fn texts(graph: &Graph) -> impl Iterator<Item = String> {
    let forms = |syntax| [graph.to_mlir(syntax), graph.to_generic_mlir(syntax)];
    SYNTAXES.into_iter().flat_map(forms).map(Result::unwrap)
}

#[test]
fn each_syntax_has_its_own_spelling() {
    let attributes = Attributes::new().axis(0).nan_mode(tosa_oracle::NanMode::Ignore);
    let graph = single(Op::ArgMax, attributes, &[ints(DType::Int8, &[2], &[1, 2])], DType::Int32);
    let spellings = [
        r#"{axis = 0 : i32, nan_mode = "IGNORE"}"#,
        r#"<{axis = 0 : i32, nan_mode = "IGNORE"}>"#,
        "{axis = 0 : i32, nan_mode = IGNORE}",
        "<{axis = 0 : i32, nan_mode = #tosa.nan_mode<IGNORE>}>",
        "axis(0) nan_mode<IGNORE>",
        "<{axis = 0 : i32, nan_mode = #tosa.nan_mode<IGNORE>}>",
    ];
    for (text, spelling) in texts(&graph).zip(spellings) {
        assert!(text.contains(spelling), "{text}");
    }
}

#[test]
fn names_and_locations_stay_text() {
    let names = ["", "0", "0x", "a b", "a_b", "é\"}\n// -----\n", "%x\\", "layer.1-out"];
    let mut builder = GraphBuilder::new();
    let mut value = builder.input("in\"put", DType::Int32, [1]);
    for name in names {
        value = builder.op(Op::Abs, Attributes::new(), &[value], name, DType::Int32);
        builder.locate(format!("at {name}"));
    }
    builder.locate("C:\\net.py:3:14");
    builder.output(value);
    let graph = builder.build().unwrap();
    for text in texts(&graph) {
        assert!(text.is_ascii() && !text.contains("// -----"), "{text}");
        assert!(text.contains(r#"loc("C:\5Cnet.py":3:14)"#), "{text}");
        assert_eq!(read(&text).unwrap(), graph, "{text}");
    }
}

#[test]
fn every_code_of_every_type_survives() {
    let is_stored = |dtype: &&DType| {
        dtype.block_values().is_none() && ![DType::Fp64, DType::Shape].contains(dtype)
    };
    for &dtype in DType::ALL.iter().filter(is_stored) {
        let unused = 64 - dtype.bits();
        // Every code of up to 16 bits, and as many spread over the wider types.
        let codes = (0..1_u64 << dtype.bits().min(16))
            .map(|i| i.wrapping_mul(0x9e37_79b9_7f4a_7c15) << unused);
        let is_signed = !dtype.is_float() && dtype != DType::Bool;
        let codes: Vec<u64> = codes
            .map(|high| if is_signed { (high as i64 >> unused) as u64 } else { high >> unused })
            .collect();
        let mut builder = GraphBuilder::new();
        // Short constants are written as numbers, and long ones in hexadecimal.
        for (i, part) in
            codes.chunks(100).chain([&codes.repeat(60)[..101.max(codes.len())]]).enumerate()
        {
            let data = match dtype.width() {
                1 => {
                    Tensor::new(dtype, &[part.len()], part.iter().map(|&code| code as u8).collect())
                }
                2 => Tensor::new(
                    dtype,
                    &[part.len()],
                    part.iter().map(|&code| code as u16).collect(),
                ),
                4 => Tensor::new(
                    dtype,
                    &[part.len()],
                    part.iter().map(|&code| code as u32).collect(),
                ),
                _ => Tensor::new(dtype, &[part.len()], part.to_vec()),
            };
            let constant = builder.constant(format!("c{i}"), data.unwrap());
            builder.output(constant);
        }
        let graph = builder.build().unwrap();
        assert!(read(&graph.to_mlir(MlirSyntax::Latest).unwrap()).unwrap() == graph, "{dtype}");
    }
}

#[test]
fn a_decimal_that_llvm_22_would_round_twice_gets_more_digits() {
    let data = Tensor::new(DType::Fp32, &[1], vec![7.038531e-26_f32]).unwrap();
    let mut builder = GraphBuilder::new();
    let constant = builder.constant("c", data);
    builder.output(constant);
    assert!(
        builder
            .build()
            .unwrap()
            .to_mlir(MlirSyntax::Llvm22)
            .unwrap()
            .contains("dense<7.0385307e-26>")
    );
}

#[test]
fn an_unsigned_cast_stays_unsigned_where_cast_has_no_such_attribute() {
    let x = ints(DType::Int8, &[1], &[-1]);
    let mut builder = GraphBuilder::new();
    let input = builder.input("x", DType::Int8, [1]);
    let y =
        builder.op(Op::Cast, Attributes::new().input_unsigned(true), &[input], "y", DType::Int32);
    builder.output(y);
    let graph = builder.build().unwrap();
    assert!(!graph.to_mlir(MlirSyntax::Llvm22).unwrap().contains("input_unsigned"));
    for text in texts(&graph) {
        assert_eq!(
            run(&read(&text).unwrap(), std::slice::from_ref(&x)).unwrap()[0].to_i64()[0],
            255
        );
    }
}

#[test]
fn an_illegal_graph_never_becomes_legal_text() {
    let x = ints(DType::Int32, &[2], &[1, 2]);
    for graph in [
        single(Op::Slice, Attributes::new(), &[x.clone(), shape(&[0]), shape(&[-1])], DType::Int32),
        single(Op::Mul, Attributes::new(), &[x.clone(), x], DType::Int32),
    ] {
        let message = graph.to_mlir(MlirSyntax::Llvm22).unwrap_err().to_string();
        assert!(message.contains("it breaks a rule, and MLIR cannot say so"), "{message}");
    }
}

#[test]
fn a_branch_without_results_is_read_and_written() {
    // As LLVM 21 prints it: without the condition's type, and without yields.
    let text = "tosa.variable @v = dense<0.0> : tensor<1xf32>
        func.func @main(%c: tensor<1xi1>, %x: tensor<1xf32>) -> tensor<1xf32> {
          tosa.cond_if %c { tosa.variable_write @v, %x : tensor<1xf32> } else { }
          %y = tosa.variable_read @v : tensor<1xf32>
          return %y : tensor<1xf32>
        }";
    let inputs = [ints(DType::Bool, &[1], &[1]), floats(DType::Fp32, &[1], &[5.0])];
    for (syntax, start) in
        [(MlirSyntax::Llvm21, "\"tosa.cond_if\"("), (MlirSyntax::Llvm22, "tosa.cond_if %")]
    {
        let written = read(text).unwrap().to_mlir(syntax).unwrap();
        assert!(written.contains(start) && written.contains("\"tosa.yield\"() :"), "{written}");
        assert_eq!(outputs(&written, &inputs), [[5.0]]);
    }
}
