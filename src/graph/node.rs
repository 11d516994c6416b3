//! A node: one use of an operator.

use std::sync::Arc;

use super::{Block, ValueId};
use crate::error::{Error, Fault, Quoted, SourceLine};
use crate::ops::spec::{Call, Checked, InterruptCheck, Kind, Operands, Rule, Stop};
use crate::ops::{Attributes, Level, Mode, Op, Version};
use crate::tensor::{DType, Tensor};

/// One use of an operator.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GraphNode {
    /// The operator.
    pub op: Op,
    /// Its attributes.
    pub attributes: Attributes,
    /// The values that it reads, in the specification's order.
    pub inputs: Vec<ValueId>,
    /// The values that it writes.
    pub outputs: Vec<ValueId>,
    /// Its place in the source model, if the file records it.
    pub location: Option<String>,
    /// Its place in the text that it was read from, for messages.
    pub(crate) line: Option<Arc<SourceLine>>,
}

/// A node is the same wherever it stood in a text.
impl PartialEq for GraphNode {
    fn eq(&self, other: &Self) -> bool {
        let Self { op, attributes, inputs, outputs, location, line: _ } = self;
        (op, attributes, location) == (&other.op, &other.attributes, &other.location)
            && (inputs, outputs) == (&other.inputs, &other.outputs)
    }
}

impl GraphNode {
    pub(crate) fn new(
        op: Op,
        attributes: Attributes,
        inputs: &[ValueId],
        outputs: &[ValueId],
    ) -> Self {
        Self {
            op,
            attributes,
            inputs: inputs.to_vec(),
            outputs: outputs.to_vec(),
            location: None,
            line: None,
        }
    }

    /// The node that makes a constant of this type.
    pub(crate) fn constant(dtype: DType, output: ValueId) -> Self {
        let op = if dtype == DType::Shape { Op::ConstShape } else { Op::Const };
        Self::new(op, Attributes::default(), &[], &[output])
    }

    pub(crate) fn identity(input: ValueId, output: ValueId) -> Self {
        Self::new(Op::Identity, Attributes::default(), &[input], &[output])
    }

    /// Whether the node is a CONST or a CONST_SHAPE.
    pub(crate) fn is_constant(&self) -> bool {
        self.op.kind() == Kind::Constant
    }

    /// Whether it reads or writes a variable itself, and not through a block that it calls.
    pub(crate) fn touches_variable(&self, block: &Block) -> bool {
        self.inputs.iter().chain(&self.outputs).any(|&id| block[id].variable.is_some())
    }

    /// The names of the blocks that the node calls.
    pub(crate) fn called_blocks(&self) -> Vec<&str> {
        (self.op.operator().blocks)(&self.attributes)
    }

    /// The node as its operator sees it, with the values of constants.
    pub(crate) fn operands<'a>(
        &'a self,
        block: &'a Block,
        version: Version,
        level: Level,
    ) -> Operands<'a> {
        let operands = |ids: &[ValueId]| ids.iter().map(|&id| block[id].operand()).collect();
        Operands {
            attributes: &self.attributes,
            inputs: operands(&self.inputs),
            outputs: operands(&self.outputs),
            blocks: Vec::new(),
            version,
            level,
        }
    }

    /// Applies every rule that types, shapes, attributes and constants decide, and gives the
    /// outputs' shapes. Those are `None` if they need something that is not yet known.
    ///
    /// A rule that makes the result unpredictable comes with the shapes, so that validation can
    /// go on: another node may be illegal, which matters more.
    pub(super) fn check_tensor_attributes(&self, operands: &Operands) -> Checked<Checkup> {
        let shapes = match self.op.check(operands) {
            Ok(shapes) => Some(shapes),
            Err(Stop::Unknown) => None,
            Err(stop) => return Err(stop),
        };
        if operands.inputs.iter().any(|input| input.shape.as_static().is_none()) {
            return Ok(Checkup { shapes, unpredictable: None });
        }
        let derived: Vec<_> = shapes.iter().flatten().map(|dims| dims.clone().into()).collect();
        let mut outputs = operands.outputs.clone();
        outputs.iter_mut().zip(&derived).for_each(|(output, shape)| output.shape = shape);
        let resolved =
            Operands { inputs: operands.inputs.clone(), outputs, blocks: Vec::new(), ..*operands };
        let unpredictable =
            self.op.require(&resolved).err().filter(|stop| !matches!(stop, Stop::Unknown));
        Ok(Checkup { shapes, unpredictable })
    }

    /// Evaluates a valid node on inputs of the types and shapes that its block declares.
    pub(crate) fn eval(
        &self,
        operands: Operands,
        inputs: &[&Tensor],
        mode: Mode,
        check_interrupt: InterruptCheck,
    ) -> Checked<Vec<Tensor>> {
        let precise: Vec<Tensor> = match mode {
            Mode::Native => Vec::new(),
            _ => inputs.iter().map(|input| input.to_precise()).collect(),
        };
        let mut operands: Operands = operands;
        for (i, (operand, &input)) in operands.inputs.iter_mut().zip(inputs).enumerate() {
            operand.value = Some(precise.get(i).unwrap_or(input));
        }
        self.op.eval(&mut Call { operands, mode, check_interrupt })
    }

    /// The error for a check or evaluation of this node that ended early.
    pub(crate) fn error(&self, block: &Block, stop: Stop) -> Error {
        match stop {
            Stop::Broken(violation) => self.fault(block, violation.rule, violation.message),
            Stop::Failed(error) => match *error {
                // A custom operator knows its rule, but not its node.
                Error::Fault(fault) if self.op == Op::Custom => self.blame(block, *fault),
                other => other,
            },
            Stop::Unknown => Error::Unsupported(format!(
                "a shape of {} depends on data, but TOSA needs shapes to be known beforehand",
                self.describe(block)
            )),
        }
    }

    pub(crate) fn fault(&self, block: &Block, rule: Rule, message: String) -> Error {
        debug_assert!(self.op.operator().all_rules().contains(&rule), "{} omits {rule:?}", self.op);
        self.blame(
            block,
            Fault {
                kind: rule.verdict(),
                rule: self.op.rule_name(rule.name),
                ..Fault::of_graph("", message)
            },
        )
    }

    /// Names this node as the place of `fault`.
    pub(crate) fn blame(&self, block: &Block, mut fault: Fault) -> Error {
        if self.op == Op::AssertEqualShape {
            // It has no output to be known by.
            let names: Vec<_> = self.inputs.iter().take(2).map(|&id| origin(block, id)).collect();
            fault.message = format!("for {}, {}", names.join(" and "), fault.message);
        }
        let output = self.outputs.first().map(|&id| block[id].name.clone());
        let (op, location) = (Some(self.op.name()), self.short_location());
        Fault { op, output, location, ..fault }.on_line(self.line.as_ref()).into()
    }

    /// The operator and its first output, as in `CONV2D 'layer_3'`.
    pub fn describe(&self, block: &Block) -> String {
        match self.outputs.first() {
            Some(&id) => format!("{} {}", self.op, Quoted(&block[id].name)),
            None => self.op.to_string(),
        }
    }
}

/// A shape's name, with the tensor that it measures if it comes straight from a DIM.
fn origin(block: &Block, shape: ValueId) -> String {
    let name = Quoted(&block[shape].name);
    let dim = block.nodes.iter().find(|node| node.op == Op::Dim && node.outputs == [shape]);
    match dim.and_then(|dim| Some((dim.attributes.axis, *dim.inputs.first()?))) {
        Some((axis, tensor)) => format!("{name} (axis {axis} of {})", Quoted(&block[tensor].name)),
        None => name.to_string(),
    }
}

/// What checking a node that is not illegal found.
pub(super) struct Checkup {
    pub shapes: Option<Vec<Vec<usize>>>,
    pub unpredictable: Option<Stop>,
}
