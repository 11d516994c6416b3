//! Short ways to make tensors and one-operator graphs, and to run them on every host executor.

use tosa_oracle::{
    Attributes, Cpu, DType, Graph, GraphBuilder, Op, Options, Reference, Result, Session, Tensor,
};

pub fn ints(dtype: DType, shape: &[usize], values: &[i64]) -> Tensor {
    Tensor::from_i64(dtype, shape, values).unwrap()
}

pub fn floats(dtype: DType, shape: &[usize], values: &[f64]) -> Tensor {
    Tensor::from_f64(dtype, shape, values).unwrap()
}

/// A `[1]` tensor holding 0: the usual zero point.
pub fn zero(dtype: DType) -> Tensor {
    if dtype.is_float() { floats(dtype, &[1], &[0.0]) } else { ints(dtype, &[1], &[0]) }
}

pub fn shape(entries: &[i64]) -> Tensor {
    ints(DType::Shape, &[entries.len()], entries)
}

/// A graph of one node. Its first operand is the input `x`, the rest are constants, and its
/// output is `y`.
pub fn single(op: Op, attributes: Attributes, operands: &[Tensor], out_type: DType) -> Graph {
    let mut builder = GraphBuilder::new();
    let mut ids = vec![builder.input("x", operands[0].dtype(), operands[0].shape())];
    for (i, operand) in operands.iter().enumerate().skip(1) {
        ids.push(builder.constant(format!("c{i}"), operand.clone()));
    }
    let y = builder.op(op, attributes, &ids, "y", out_type);
    builder.output(y);
    builder.build().unwrap()
}

/// Runs a graph on `reference` and on `cpu`, which must agree on the bits or on the error.
pub fn run_with(graph: &Graph, inputs: &[Tensor], options: &Options) -> Result<Vec<Tensor>> {
    let run = |options| Session::new(graph.clone(), options)?.run(inputs);
    let expected = run(options.clone().with_executor(Reference::new()));
    let actual = run(options.clone().with_executor(Cpu::new(2)));
    assert_eq!(
        actual.as_ref().map_err(ToString::to_string),
        expected.as_ref().map_err(ToString::to_string),
        "cpu differs from reference"
    );
    expected
}

pub fn run(graph: &Graph, inputs: &[Tensor]) -> Result<Vec<Tensor>> {
    run_with(graph, inputs, &Options::default())
}

/// The output of [`single`] for these operands.
pub fn eval(
    op: Op,
    attributes: Attributes,
    operands: &[Tensor],
    out_type: DType,
) -> Result<Tensor> {
    Ok(run(&single(op, attributes, operands, out_type), &operands[..1])?.remove(0))
}

/// The name of the rule that a result must have broken.
#[track_caller]
pub fn rule<T: std::fmt::Debug>(result: Result<T>) -> String {
    let error = result.expect_err("a rule should be broken");
    error.fault().unwrap_or_else(|| panic!("no fault of the graph: {error}")).rule.clone()
}
