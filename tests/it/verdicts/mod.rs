//! `fail` means that no conforming implementation gives the outputs, and `pass` that one does.
//!
//! The expected verdicts are worked out by hand from the specification.

mod hidden_nodes;
mod more_precise_operands;
mod single_nodes;

use serde_json::Value;
use tosa_oracle::{
    Attributes, Cpu, DType, Graph, GraphBuilder, Judgement, Op, Options, Reference, Session,
    Tensor, ValueId, Verdict, Version, judge,
};

use crate::common::{floats, ints, zero};

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

fn two(n: i32) -> f64 {
    2_f64.powi(n)
}

fn tensor(dtype: DType, shape: &[usize], values: &[f64]) -> Tensor {
    if !dtype.is_float() {
        return ints(dtype, shape, &values.iter().map(|&x| x as i64).collect::<Vec<_>>());
    }
    let tensor = floats(dtype, shape, values);
    let is_held = |(held, &x): (f64, &f64)| held == x || held.is_nan() && x.is_nan();
    assert!(tensor.to_f64().into_iter().zip(values).all(is_held), "{values:?} are not all {dtype}");
    tensor
}

/// A graph with its inputs, and the intermediate tensors that an implementation wrote.
struct Case {
    builder: GraphBuilder,
    inputs: Vec<Tensor>,
    written: Vec<Tensor>,
    names: usize,
}

impl Case {
    fn new() -> Self {
        Self { builder: GraphBuilder::new(), inputs: Vec::new(), written: Vec::new(), names: 0 }
    }

    fn draft() -> Self {
        let mut case = Self::new();
        case.builder.set_version(Version::V1_1);
        case
    }

    /// `t0`, `t1` and so on.
    fn name(&mut self) -> String {
        self.names += 1;
        format!("t{}", self.names - 1)
    }

    fn input(&mut self, dtype: DType, shape: &[usize], values: &[f64]) -> ValueId {
        self.inputs.push(tensor(dtype, shape, values));
        let name = self.name();
        self.builder.input(name, dtype, shape)
    }

    fn row(&mut self, dtype: DType, values: &[f64]) -> ValueId {
        self.input(dtype, &[values.len()], values)
    }

    fn constant(&mut self, data: Tensor) -> ValueId {
        let name = self.name();
        self.builder.constant(name, data)
    }

    fn dtype(&self, id: ValueId) -> DType {
        self.builder.value(id).dtype
    }

    fn node(
        &mut self,
        op: Op,
        attributes: Attributes,
        operands: &[ValueId],
        dtype: DType,
    ) -> ValueId {
        let name = self.name();
        self.builder.op(op, attributes, operands, name, dtype)
    }

    /// A node without attributes. It gets its shift or its zero points here.
    fn op(&mut self, op: Op, operands: &[ValueId]) -> ValueId {
        let (dtype, mut operands) = (self.dtype(operands[operands.len() - 1]), operands.to_vec());
        match op {
            Op::Mul => operands.push(self.constant(zero(DType::Int8))),
            Op::Negate => operands.extend([self.constant(zero(dtype)); 2]),
            _ => {}
        }
        let compares = matches!(op, Op::Equal | Op::Greater | Op::GreaterEqual);
        self.node(op, Attributes::new(), &operands, if compares { DType::Bool } else { dtype })
    }

    fn cast(&mut self, operand: ValueId, dtype: DType) -> ValueId {
        self.node(Op::Cast, Attributes::new(), &[operand], dtype)
    }

    /// Makes a tensor an output, which the implementation wrote as `data`.
    fn write(&mut self, id: ValueId, data: Tensor) -> ValueId {
        self.builder.output(id);
        self.written.push(data);
        id
    }

    /// The result of an inexact node, which was written as these values.
    fn rounded(&mut self, dtype: DType, shape: &[usize], values: &[f64]) -> ValueId {
        let source = if dtype == DType::Fp32 { DType::Bf16 } else { DType::Fp32 };
        let input = self.input(source, shape, values);
        let cast = self.cast(input, dtype);
        self.write(cast, tensor(dtype, shape, values))
    }

    fn rounded_row(&mut self, dtype: DType, values: &[f64]) -> ValueId {
        self.rounded(dtype, &[values.len()], values)
    }

    /// The case with `last` as its last output.
    fn ending_in(mut self, last: ValueId) -> Finished {
        self.builder.output(last);
        let session = Session::new(self.builder.build().unwrap(), Options::default()).unwrap();
        let graph = session.graph().clone();
        Finished { graph, inputs: self.inputs, written: self.written, compliance: None }
    }
}

struct Finished {
    graph: Graph,
    inputs: Vec<Tensor>,
    written: Vec<Tensor>,
    compliance: Option<Value>,
}

impl Finished {
    /// The same, with this entry of a descriptor for the last output.
    fn described(self, entry: Value) -> Self {
        let name = &self.graph.outputs().last().unwrap().name;
        Self { compliance: Some(serde_json::json!({"tensors": {name: entry}})), ..self }
    }

    /// Both executors must give the same judgement.
    fn judge_tensor(&self, last: Tensor) -> Judgement {
        let outputs = [&self.written[..], &[last]].concat();
        let judge = |options| {
            judge(&self.graph, &self.inputs, &outputs, self.compliance.as_ref(), &options).unwrap()
        };
        let judgement = judge(Options::default().with_executor(Reference::new()));
        let other = judge(Options::default().with_executor(Cpu::new(1)));
        assert_eq!(judgement.to_string(), other.to_string());
        judgement
    }

    fn judge(&self, last: &[f64]) -> Judgement {
        let value = self.graph.outputs().last().unwrap();
        self.judge_tensor(tensor(value.dtype, value.shape.as_static().unwrap(), last))
    }

    /// Checks the verdict on each of these values of the last output, which has one element.
    #[track_caller]
    fn gives(&self, verdict: Verdict, values: &[f64]) -> &Self {
        values.iter().for_each(|&value| _ = self.gives_for(verdict, &[value]));
        self
    }

    /// Checks the verdict on the last output with these elements. The other outputs must pass.
    #[track_caller]
    fn gives_for(&self, verdict: Verdict, last: &[f64]) -> &Self {
        let judgement = self.judge(last);
        let verdicts: Vec<Verdict> =
            judgement.outputs.iter().map(|output| output.verdict).collect();
        let expected = [vec![Verdict::Pass; self.written.len()], vec![verdict]].concat();
        assert_eq!(verdicts, expected, "for {last:?}: {judgement}");
        self
    }

    fn reason(&self, last: &[f64]) -> String {
        self.judge(last).outputs.pop().unwrap().reason.unwrap_or_default()
    }
}
