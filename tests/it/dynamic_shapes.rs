//! Graphs with unknown dimensions, and shape arithmetic.

use std::path::Path;

use tosa_oracle::DType::{BlockFp8E4M3, Bool, Fp32, Int8, Int16, Int32};
use tosa_oracle::{
    Attributes, DType, Error, Graph, GraphBuilder, Level, Op, Options, Result, RoundingMode,
    Session, Shape, Tensor, ValueId, Version,
};

use crate::common::{floats, ints, rule, run, run_with};

fn draft() -> GraphBuilder {
    let mut builder = GraphBuilder::new();
    builder.set_version(Version::V1_1);
    builder
}

fn any(rank: usize) -> Shape {
    Shape::with_unknowns(vec![None; rank])
}

fn counting(shape: &[usize]) -> Tensor {
    ints(Int32, shape, &(0..shape.iter().product::<usize>() as i64).collect::<Vec<_>>())
}

fn dim(builder: &mut GraphBuilder, x: ValueId, axis: i32) -> ValueId {
    let name = format!("{}_{axis}", builder.value(x).name);
    builder.op(Op::Dim, Attributes::new().axis(axis), &[x], name, DType::Shape)
}

/// The graph whose output `y` is `op` of these inputs, as it is read from a file.
fn finish(mut builder: GraphBuilder, op: Op, inputs: &[ValueId], dtype: DType) -> Graph {
    let y = builder.op(op, Attributes::new(), inputs, "y", dtype);
    builder.output(y);
    Graph::from_bytes(builder.build().unwrap().to_bytes().unwrap()).unwrap()
}

#[track_caller]
fn assert_says(result: Result<Vec<Tensor>>, parts: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

/// ExecuTorch exported the network (`tools/export_models.py`), and the expected outputs are those of
/// Arm's `infer_shapes` and model (`conformance/dynamic_shapes.py`).
#[test]
fn an_exported_network_gives_arms_bits_at_three_sizes() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/dynamic_fp32");
    let graph = Graph::read(folder.join("model.tosa")).unwrap();
    let session = Session::new(graph, Options::default()).unwrap();
    for (test, batch) in [(".", 2), ("size-1", 3), ("size-2", 5)] {
        let read = |file, shape| Tensor::read_npy(folder.join(test).join(file), Fp32, &shape);
        let expected = read("arm-output-0.npy", [batch, 8].into()).unwrap();
        assert_eq!(session.run(&[read("input-0.npy", any(4)).unwrap()]).unwrap(), [expected]);
    }
}

#[test]
fn a_zero_point_that_is_an_input_does_not_hold_up_the_shape() {
    let mut builder = draft();
    let (x, zp) = (builder.input("x", Int16, any(1)), builder.input("zp", Int16, [1]));
    let multiplier = builder.constant("multiplier", ints(Int32, &[1], &[1 << 30]));
    let shift = builder.constant("shift", ints(Int8, &[1], &[31]));
    let output_zp = builder.constant("output_zp", ints(Int8, &[1], &[1]));
    let halve = Attributes::new().scale32(true).rounding_mode(RoundingMode::Single);
    let y = builder.op(Op::Rescale, halve, &[x, multiplier, shift, zp, output_zp], "y", Int8);
    builder.output(y);
    let graph = builder.build().unwrap();
    let with_zp = |zp| run(&graph, &[ints(Int16, &[3], &[8, -20, 3]), ints(Int16, &[1], &[zp])]);
    assert_eq!(with_zp(0).unwrap(), [ints(Int8, &[3], &[5, -9, 3])]);
    assert_eq!(rule(with_zp(1)), "rescale.input_zero_point");
}

#[test]
fn a_scale_file_must_be_there_and_fit() {
    let folder = tempfile::tempdir().unwrap();
    let (values, scales) = (folder.path().join("x.npy"), folder.path().join("x_scale.npy"));
    let read = || Tensor::read_npy(&values, BlockFp8E4M3, &any(2)).map(|tensor| vec![tensor]);
    floats(DType::Fp8E4M3, &[2, 64], &[1.0; 128]).write_npy(&values).unwrap();
    assert_says(read(), &["x_scale.npy"]);
    floats(DType::Fp8UE8M0, &[2, 1], &[2.0; 2]).write_npy(&scales).unwrap();
    assert_says(read(), &["x.npy", "[2, 64]", "[2, 2]", "[2, 1]"]);
    floats(DType::Fp8UE8M0, &[2, 2], &[2.0; 4]).write_npy(&scales).unwrap();
    assert_eq!(read().unwrap()[0].to_f64().sum(), 256.0);
    floats(DType::Fp8E4M3, &[2, 40], &[1.0; 80]).write_npy(&values).unwrap();
    assert_says(read(), &["x.npy", "[2, 40]", "block size 32"]);
}

#[test]
fn one_session_runs_many_sizes_in_any_order() {
    let mut builder = draft();
    let x = builder.input("x", Int32, any(2));
    let sizes = [dim(&mut builder, x, 0), dim(&mut builder, x, 1)];
    let count = builder.op(Op::MulShape, Attributes::new(), &sizes, "count", DType::Shape);
    let graph = finish(builder, Op::Reshape, &[x, count], Int32);
    let session = Session::new(graph, Options::default()).unwrap();
    for rows in (1..8).chain([1, 7, 2]) {
        assert_eq!(session.run(&[counting(&[rows, 3])]).unwrap(), [counting(&[rows * 3])]);
    }
    assert_says(session.run(&[counting(&[6])]), &["'x' is int32[?, ?]", "int32[6]"]);
    assert_eq!(rule(session.run(&[counting(&[0, 3])])), "dim.dimension_positive");
}

#[test]
fn an_unranked_input_takes_any_rank() {
    let mut builder = draft();
    let x = builder.input("x", Int32, Shape::Unranked);
    let graph = finish(builder, Op::Abs, &[x], Int32);
    for shape in [&[][..], &[3], &[1, 2, 3]] {
        assert_eq!(run(&graph, &[counting(shape)]).unwrap(), [counting(shape)]);
    }
    assert_eq!(rule(run(&graph, &[counting(&[1; 7])])), "abs.max_rank");
}

#[test]
fn unknown_dimensions_reach_a_block_that_is_called_with_one_size() {
    let (mut builder, mut twice) = (draft(), draft());
    let given = twice.input("given", Int32, any(1));
    let joined = twice.op(Op::Concat, Attributes::new(), &[given, given], "joined", Int32);
    twice.output(joined);
    builder.block("twice", twice);
    let (x, flag) =
        (builder.input("x", Int32, any(1)), builder.constant("flag", ints(Bool, &[], &[1])));
    let branches = || Attributes::new().then_graph("twice").else_graph("twice");
    let first = builder.op(Op::CondIf, branches(), &[flag, x], "first", Int32);
    let graph = finish(builder.clone(), Op::Identity, &[first], Int32);
    assert_eq!(run(&graph, &[counting(&[2])]).unwrap(), [ints(Int32, &[4], &[0, 1, 0, 1])]);

    let second = builder.op(Op::CondIf, branches(), &[flag, first], "second", Int32);
    let error = run(&finish(builder, Op::Identity, &[second], Int32), &[counting(&[2])]);
    assert!(matches!(&error, Err(Error::Unsupported(why)) if why.contains("'twice'")), "{error:?}");
}

#[test]
fn sizes_that_contradict_each_other_are_named() {
    let mut builder = draft();
    let inputs = ["a", "b"].map(|name| builder.input(name, Int32, any(1)));
    let sum = finish(builder.clone(), Op::Add, &inputs, Int32);
    let given = [counting(&[5]), counting(&[7])];
    assert_says(run(&sum, &given), &["illegal graph: ADD 'y'", "[5]", "[7]"]);

    let sizes = inputs.map(|input| dim(&mut builder, input, 0));
    builder.node(Op::AssertEqualShape, Attributes::new(), &sizes, &[]);
    let asserted = finish(builder, Op::Abs, &inputs[..1], Int32);
    assert_says(
        run(&asserted, &given),
        &["ASSERT_EQUAL_SHAPE", "'a_0' (axis 0 of 'a')", "'b_0'", "[5]", "[7]"],
    );
    assert_eq!(run(&asserted, &[counting(&[5]), counting(&[5])]).unwrap(), [counting(&[5])]);
}

#[test]
fn a_size_must_be_a_multiple_of_its_block() {
    let mut builder = draft();
    let x = builder.input("x", Fp32, any(1));
    let graph = finish(builder, Op::Cast, &[x], BlockFp8E4M3);
    let cast = |size| run(&graph, &[floats(Fp32, &[size], &vec![1.5; size])]);
    assert_eq!(cast(64).unwrap()[0].to_f64().sum(), 96.0);
    assert_says(cast(40), &["CAST 'y'", "40", "32", "cast.whole_blocks"]);
}

/// Tiles `x` by `op` of its size and a constant.
fn tiled(op: Op, constant: i64, size: usize, level: Level) -> Result<Vec<Tensor>> {
    let mut builder = draft();
    let x = builder.input("x", Int32, any(1));
    let operands = [dim(&mut builder, x, 0), builder.shape("constant", &[constant])];
    let times = builder.op(op, Attributes::new(), &operands, "times", DType::Shape);
    let graph = finish(builder, Op::Tile, &[x, times], Int32);
    run_with(&graph, &[counting(&[size])], &Options::default().with_level(level))
}

#[test]
fn shape_arithmetic_cannot_wrap_or_divide_by_zero() {
    assert_eq!(tiled(Op::DivCeilShape, 2, 3, Level::EightK).unwrap()[0].shape(), [6]);
    for (op, constant, name) in [
        (Op::AddShape, i64::MAX, "add_shape.no_overflow"),
        (Op::SubShape, i64::MIN, "sub_shape.no_overflow"),
        (Op::MulShape, 1 << 62, "mul_shape.no_overflow"),
        (Op::DivFloorShape, 0, "div_floor_shape.divisor_positive"),
        (Op::DivCeilShape, 0, "div_ceil_shape.divisor_positive"),
        (Op::ModShape, 0, "mod_shape.divisor_positive"),
    ] {
        assert_says(tiled(op, constant, 4, Level::None), &["'times'", name]);
    }
}

#[test]
fn shape_arithmetic_cannot_ask_for_absurd_memory() {
    assert_eq!(rule(tiled(Op::MulShape, 1 << 40, 4, Level::EightK)), "tile.max_tensor_size");
    assert!(matches!(tiled(Op::MulShape, 1 << 40, 4, Level::None), Err(Error::Limit(_))));
    assert!(tiled(Op::MulShape, 1 << 60, 4, Level::None).unwrap_err().fault().is_some());
    assert!(tiled(Op::SubShape, 9, 4, Level::None).unwrap_err().fault().is_some());
}
