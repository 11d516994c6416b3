//! One node with its operands, and how to run it by itself.

use indicatif::HumanBytes;

use super::claim::Expected;
use super::held::{Held, has_subnormals};
use super::reading::Reading;
use crate::error::{Error, Quoted, Result};
use crate::exec::{Options, Session};
use crate::graph::{Block, Graph, GraphNode, Value, ValueId};
use crate::ops::image::depends_on_precision;
use crate::ops::spec::{Accuracy, Call, Kind, Operands};
use crate::ops::{Mode, Op};
use crate::tensor::{DType, Shape, Tensor};

/// Roughly the most memory that one element needs while its set of values is computed.
const BYTES_PER_SET: u64 = 400;

/// A node that calls no block, with what the implementation may hold in each operand.
pub(super) struct Node<'a> {
    /// The node's operator, or IDENTITY for one that reads or writes a variable.
    pub op: Op,
    pub inputs: &'a [ValueId],
    /// The operands as the operator sees them, with their plain values.
    pub operands: Operands<'a>,
    pub held: &'a [Held],
    pub accuracy: Accuracy,
    /// Whether its outputs' rules come from a descriptor.
    pub is_described: bool,
    pub options: &'a Options,
    outputs: &'a [ValueId],
    block: &'a Block,
}

impl<'a> Node<'a> {
    /// Without `held`, only the values of constants are known.
    pub fn new(
        graph: &Graph,
        block: &'a Block,
        node: &'a GraphNode,
        held: &'a [Held],
        options: &'a Options,
    ) -> Self {
        let op = node.op.without_variables();
        let mut operands = node.operands(block, graph.version(), options.level);
        operands
            .inputs
            .iter_mut()
            .zip(held)
            .for_each(|(operand, x)| operand.value = Some(&x.plain));
        let accuracy = op.accuracy(&operands).unwrap_or(Accuracy::Unspecified);
        Self {
            op,
            inputs: &node.inputs,
            operands,
            held,
            accuracy,
            is_described: false,
            options,
            outputs: &node.outputs,
            block,
        }
    }

    /// Whether the operator's rule allows only one result for given operands, apart from the sign
    /// of a zero and the flushing of a subnormal.
    pub fn has_exact_rule(&self) -> bool {
        matches!(self.accuracy, Accuracy::Exact | Accuracy::ExactUnlessFlushed | Accuracy::Extremum)
    }

    pub fn output_shape(&self, output: usize) -> &'a [usize] {
        self.operands.output_shape(output).expect("the node was run, so it has its shapes")
    }

    /// The modes in which the node has a result that is right. A NEAREST RESIZE may work out its
    /// positions in its own type, as the pseudocode does, or more precisely.
    pub fn modes(&self) -> &'static [Mode] {
        let has_two =
            self.op.kind() == Kind::Resize && depends_on_precision(&self.operands).unwrap_or(false);
        if has_two { &[Mode::Native, Mode::Compliance] } else { &[Mode::Compliance] }
    }

    /// The name of the node's first output.
    fn name(&self) -> &str {
        self.outputs.first().map_or("", |&id| &self.block[id].name)
    }

    /// Returns an error if the sets of this many elements would exceed the memory limit.
    pub fn check_room_for_sets(&self, elements: usize) -> Result<()> {
        let (needed, limit) = (elements as u64 * BYTES_PER_SET, self.options.limits.memory);
        if needed <= limit {
            return Ok(());
        }
        let (name, needed, limit) = (Quoted(self.name()), HumanBytes(needed), HumanBytes(limit));
        Err(Error::Limit(format!(
            "judging {name} needs {needed} of memory, but the limit is {limit}"
        )))
    }

    pub fn readings(&self) -> impl Iterator<Item = Reading> {
        Reading::all(self.held, self.inputs, self.modes())
    }

    /// Whether the reading flushes one operand but keeps the subnormals of another of the same
    /// type. The specification says that "all values" are flushed or none, which may mean those of
    /// a tensor or those of a node, so such a reading cannot give a pass. Flushing a constant is
    /// always allowed, since its own CONST may have done that.
    pub fn flushes_unevenly(&self, reading: &Reading) -> bool {
        let keeps = |dtype| {
            let mut tensors = reading.operands.iter().map(|held| &held.plain);
            tensors.any(|tensor| tensor.dtype() == dtype && has_subnormals(tensor))
        };
        let mut flushed = reading.flushed.iter().map(|&id| &self.block[id]);
        flushed.any(|value| value.constant().is_none() && keeps(value.dtype))
    }

    /// The precise results for the plain operands of a reading.
    pub fn expected(&self, reading: &Reading, needs_bounds: bool) -> Result<Expected> {
        let operands = reading.tensors();
        let references = self.run(&operands, reading.mode)?;
        if !needs_bounds || self.op.operator().bounds.is_none() {
            return Ok(Expected { bounds: vec![None; references.len()], references });
        }
        let mut bounds = self.run(&operands, Mode::Bounds)?;
        if let Accuracy::AbsError(_) = self.accuracy {
            let pairs = bounds[0].to_vec::<f64>().into_iter().zip(operands[0].to_vec());
            let values = pairs.map(|(bound, x)| if is_in_table(x) { f64::NAN } else { bound });
            bounds[0] = Tensor::from_vec(DType::Fp64, operands[0].shape(), values.collect());
        }
        Ok(Expected { references, bounds: bounds.into_iter().map(Some).collect() })
    }

    /// The outputs for these operands, which in a precise mode may be fp64.
    pub fn run(&self, operands: &[Tensor], mode: Mode) -> Result<Vec<Tensor>> {
        let mut block = Block { name: "main".into(), ..Block::default() };
        let mut inputs = Vec::new();
        let mut node = GraphNode::new(self.op, self.operands.attributes.clone(), &[], &[]);
        for (position, (&id, tensor)) in self.inputs.iter().zip(operands).enumerate() {
            let source = &self.block[id];
            let name = format!("operand {position} of {}", self.name());
            let mut value = Value::new(name, source.dtype, tensor.shape().into());
            let is_constant = source.constant().is_some() && source.dtype == tensor.dtype();
            value.data = is_constant.then(|| tensor.clone());
            let id = block.add(value);
            node.inputs.push(id);
            if is_constant {
                block.nodes.push(GraphNode::constant(source.dtype, id));
            } else {
                block.inputs.push(id);
                inputs.push(tensor.clone());
            }
        }
        for (&id, output) in self.outputs.iter().zip(&self.operands.outputs) {
            let value = Value::new(self.block[id].name.clone(), output.dtype, output.shape.clone());
            node.outputs.push(block.add(value));
        }
        block.outputs.clone_from(&node.outputs);
        block.nodes.push(node);
        let graph = Graph::link(self.operands.version, vec![block])?;
        Session::new(graph, self.options.clone().with_mode(mode))?.run(&inputs)
    }

    /// Calls the operator's `eval` without validation, so the operands' shapes and types need not
    /// be the node's. The output has `shape`, if that is given. `None` if the operands break a
    /// rule.
    pub fn eval_unchecked(
        &self,
        tensors: &[Tensor],
        shape: Option<&[usize]>,
        mode: Mode,
    ) -> Option<Vec<Tensor>> {
        let shapes: Vec<Shape> = tensors.iter().map(|tensor| tensor.shape().into()).collect();
        let output_shape = shape.map(Shape::from);
        let (mut inputs, mut outputs) =
            (self.operands.inputs.clone(), self.operands.outputs.clone());
        for ((input, tensor), shape) in inputs.iter_mut().zip(tensors).zip(&shapes) {
            (input.value, input.shape) = (Some(tensor), shape);
        }
        match &output_shape {
            Some(shape) => outputs[0].shape = shape,
            // Elements that are only moved keep the type that they were given.
            None => outputs.iter_mut().for_each(|output| output.dtype = tensors[0].dtype()),
        }
        let operands = Operands { inputs, outputs, blocks: Vec::new(), ..self.operands };
        let operator = self.op.operator();
        let mut call = Call::new(operands, mode);
        operator.bounds.filter(|_| mode == Mode::Bounds).unwrap_or(operator.eval)(&mut call).ok()
    }
}

/// Whether the table of special values of EXP, LOG, SIN, COS, SIGMOID or TANH fixes the result for
/// this argument. Callers then set the bound to NaN, which means that no error is allowed.
pub(super) fn is_in_table(x: f64) -> bool {
    x == 0.0 || x.is_infinite()
}
