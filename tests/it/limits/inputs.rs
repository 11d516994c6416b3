//! Inputs as people give them.

use std::collections::HashSet;

use serde_json::json;
use tosa_oracle::DType::{Fp16, Fp32, Fp64, Int8, Int16, Int32, Int64};
use tosa_oracle::{
    Attributes, DType, GraphBuilder, Op, Options, RoundingMode, Session, Tensor, Version, jobs,
};

use super::{Node, filled};
use crate::command::Sandbox;
use crate::common::{floats, ints, shape, zero};

/// A sandbox with the test `t`, and with `x.npy`, whose header calls its elements `code`.
fn with_input(node: &Node, x: &Tensor, code: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.test("t", &node.graph, &node.inputs, json!({}));
    x.write_npy(sandbox.path("x.npy")).unwrap();
    let mut bytes = std::fs::read(sandbox.path("x.npy")).unwrap();
    let start = bytes.windows(10).position(|text| text == b"'descr': '").unwrap() + 11;
    bytes[start..start + 2].copy_from_slice(code.as_bytes());
    sandbox.write("x.npy", bytes);
    sandbox
}

#[test]
fn unsigned_data_is_warned_of_unless_the_graph_reads_it_so() {
    for (dtype, code, half) in [(Int8, "u1", 128), (Int16, "u2", 32768)] {
        let x = ints(dtype, &[2], &[1, -1]);
        for is_unsigned in [false, true] {
            let rescale = Attributes::new().scale32(true).rounding_mode(RoundingMode::Single);
            let scale =
                [ints(Int32, &[1], &[1 << 30]), ints(Int8, &[1], &[30]), zero(dtype), zero(dtype)];
            for (op, attributes, constants, to) in [
                (Op::Rescale, rescale, &scale[..], dtype),
                (Op::Cast, Attributes::new(), &[], Int32),
            ] {
                let mut builder = GraphBuilder::new();
                builder.set_version(Version::V1_1);
                let reshape =
                    [builder.input("x", dtype, [2]), builder.constant("s", shape(&[1, 2]))];
                let mut ids =
                    vec![builder.op(Op::Reshape, Attributes::new(), &reshape, "r", dtype)];
                for (i, constant) in constants.iter().enumerate() {
                    ids.push(builder.constant(format!("c{i}"), constant.clone()));
                }
                let y = builder.op(op, attributes.input_unsigned(is_unsigned), &ids, "y", to);
                builder.output(y);
                let node = Node { graph: builder.build().unwrap(), inputs: vec![x.clone()] };
                let sandbox = with_input(&node, &x, code);
                assert_eq!(sandbox.oracle("run t").exits(0).stderr, "");
                let ran = sandbox.oracle("run t -i x.npy").exits(0);
                if is_unsigned {
                    assert_eq!(ran.stderr, "");
                } else {
                    ran.says(&format!(
                        "warning: input 'x' is given as u{dtype}, but {op} 'y' reads it"
                    ))
                    .says(&format!("subtracting {half}"));
                }
            }
        }
    }
}

#[test]
fn a_misfit_comes_with_its_remedy() {
    let (image, zeros) = ([1, 2, 2, 3], [0.0; 12]);
    let doubles = floats(Fp64, &image, &zeros);
    for (dtype, given, code, remedy) in [
        (Fp32, doubles.clone(), "f8", "x.astype(np.float32)"),
        (Int32, ints(Int64, &image, &[0; 12]), "i8", "x.astype(np.int32)"),
        (Int8, doubles, "f8", "quantise it with the model's scale and zero point"),
        (Fp32, filled(Fp32, &[2, 2, 3]), "f4", "add the batch dimension with x[np.newaxis]"),
        (Fp32, filled(Fp32, &[1, 1, 2, 2, 3]), "f4", "drop the first dimension with x[0]"),
        (Fp32, filled(Fp32, &[1, 3, 2, 2]), "f4", "x.transpose(0, 2, 3, 1)"),
        (Fp32, filled(Fp32, &[5, 2, 2, 3]), "f4", "one sample at a time"),
    ] {
        let node = Node::new(Op::Identity, Attributes::new(), &[filled(dtype, &image)], &[], dtype);
        with_input(&node, &given, code).oracle("run t -i x.npy").exits(3).says(remedy);
    }
}

/// Other systems' file systems refuse such names.
#[cfg(target_os = "linux")]
#[test]
fn paths_need_not_be_utf_8() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    use crate::command::{ORACLE, Ran};

    let (sandbox, x) = (Sandbox::new(), [ints(Int32, &[1], &[-3])]);
    let node = Node::new(Op::Abs, Attributes::new(), &x, &[], Int32);
    let [graph, folder, input, named] =
        [&b"caf\xe9.tosa"[..], b"t\xe9st", b"\xff.npy", b"x0=\xff.npy"].map(OsStr::from_bytes);
    sandbox.test("t", &node.graph, &[zero(Int32)], json!({"ofm_file": ["y.npy"]}));
    std::fs::rename(sandbox.path("t"), sandbox.path(folder)).unwrap();
    node.graph.write(sandbox.path(graph)).unwrap();
    x[0].write_npy(sandbox.path(input)).unwrap();
    for (test, input, out) in [(graph, input, "a"), (graph, named, "b"), (folder, named, "c")] {
        let mut command = sandbox.command(ORACLE);
        command.arg("run").arg(test).arg("-i").arg(input).args(["--json", "-o", out]);
        Ran::from(command.output().unwrap()).exits(0);
        assert_eq!(sandbox.tensor(&format!("{out}/y.npy"), Int32), ints(Int32, &[1], &[3]));
    }
}

/// The first output for each of several seeds, for none of which a rule may be broken.
#[track_caller]
fn on_random_inputs(graph: tosa_oracle::Graph) -> Vec<Tensor> {
    let session = Session::new(graph, Options::default()).unwrap();
    let inputs = |seed| jobs::random_inputs(session.graph(), seed, session.options()).unwrap();
    (0..8).map(|seed| session.run(&inputs(seed)).unwrap().remove(0)).collect()
}

/// A GATHER or SCATTER of `width` among `rows`, in two batches. Its indices are a cast and reshaped input.
fn indexed(op: Op, index_type: DType, rows: usize, width: usize) -> tosa_oracle::Graph {
    let mut builder = GraphBuilder::new();
    let (mut indices, none) = (builder.input("ids", index_type, [2 * width]), Attributes::new);
    if index_type != Int32 {
        indices = builder.op(Op::Cast, none(), &[indices], "cast", Int32);
    }
    let sizes = builder.constant("sizes", shape(&[2, width as i64]));
    let indices = builder.op(Op::Reshape, none(), &[indices, sizes], "indices", Int32);
    let numbers: Vec<i64> = (0..2 * rows as i64).collect();
    let mut operands =
        vec![builder.constant("values", ints(Int32, &[2, rows, 1], &numbers)), indices];
    if op == Op::Scatter {
        operands.push(builder.input("updates", Int32, [2, width, 1]));
    }
    let y = builder.op(op, none(), &operands, "y", Int32);
    builder.output(y);
    builder.build().unwrap()
}

#[test]
fn random_indices_are_valid_and_reach_every_row() {
    for index_type in [Int32, Int8, Fp32] {
        let outputs = on_random_inputs(indexed(Op::Gather, index_type, 5, 40));
        let gathered: HashSet<i64> = outputs.iter().flat_map(Tensor::to_i64).collect();
        assert_eq!(gathered, (0..10).collect());
        on_random_inputs(indexed(Op::Scatter, index_type, 9, 9));
        on_random_inputs(indexed(Op::Scatter, index_type, 1000, 100));
    }
    on_random_inputs(indexed(Op::Scatter, Int32, 300, 300));
    let sandbox = Sandbox::new();
    indexed(Op::Gather, Int32, 5, 40).write(sandbox.path("gather.tosa")).unwrap();
    sandbox.oracle("run gather.tosa --random-inputs 1").exits(0);
}

#[test]
fn other_random_operands_keep_their_rules() {
    let many = |dtype| filled(dtype, &[2000]);
    let rescale = Attributes::new().scale32(true).rounding_mode(RoundingMode::Single);
    for (op, attributes, inputs, to) in [
        (Op::IntDiv, Attributes::new(), vec![many(Int32), many(Int32)], Int32),
        (Op::LogicalLeftShift, Attributes::new(), vec![many(Int8), many(Int8)], Int8),
        (Op::ArithmeticRightShift, Attributes::new(), vec![many(Int32), many(Int32)], Int32),
        (Op::Pow, Attributes::new(), vec![many(Fp16), many(Fp16)], Fp16),
        (Op::Table, Attributes::new(), vec![many(Int16), filled(Int16, &[513])], Int32),
        (Op::Mul, Attributes::new(), vec![many(Int8), many(Int8), zero(Int8)], Int32),
        (Op::Negate, Attributes::new(), vec![many(Fp32), zero(Fp32), zero(Fp32)], Fp32),
        (
            Op::Rescale,
            rescale,
            vec![many(Int16), zero(Int32), zero(Int8), zero(Int16), zero(Int8)],
            Int8,
        ),
    ] {
        on_random_inputs(Node::new(op, attributes, &inputs, &[], to).graph);
    }
}
