//! One node with the data of its operands, before it is put into a graph.

use std::sync::LazyLock;

use super::TestGraph;
use super::values::list;
use crate::error::Result;

use crate::graph::{GraphBuilder, Value, ValueId};
use crate::ops::spec::{Accuracy, Argument, Operand, Operands};
use crate::ops::{Attributes, Level, Op, Version};
use crate::tensor::{DType, Shape, Tensor};

/// Where an operand's elements come from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Binding {
    Input,
    Constant,
    /// A variable's initial value.
    Variable,
}

#[derive(Clone, Debug)]
pub(super) struct Input {
    pub data: Tensor,
    /// What the graph declares: the shape of `data`, unless no tensor could have it.
    pub shape: Shape,
    pub binding: Binding,
}

impl Input {
    pub fn new(data: Tensor, binding: Binding) -> Self {
        Self { shape: data.shape().into(), data, binding }
    }

    pub fn replace(&mut self, data: Tensor) {
        *self = Self::new(data, self.binding);
    }
}

#[derive(Clone, Debug)]
pub(super) struct Output {
    pub dtype: DType,
    pub shape: Vec<usize>,
    /// A constant's elements, or a variable's initial ones.
    pub data: Option<Tensor>,
    pub is_variable: bool,
}

impl Output {
    pub fn new(dtype: DType, shape: &[usize]) -> Self {
        Self { dtype, shape: shape.to_vec(), data: None, is_variable: false }
    }
}

#[derive(Clone, Debug)]
pub(super) struct TestNode {
    pub op: Op,
    pub version: Version,
    pub attributes: Attributes,
    pub inputs: Vec<Input>,
    pub outputs: Vec<Output>,
    /// The blocks that control flow calls, by name.
    pub blocks: Vec<(String, GraphBuilder)>,
    /// How many times the node appears in the graph: more than once only to break a rule.
    pub copies: usize,
}

impl TestNode {
    /// The argument of each input, if their number is right.
    pub fn arguments(&self) -> Vec<&'static Argument> {
        let assigned = Argument::assign(self.op.operator().inputs, self.inputs.len());
        assigned.into_iter().flatten().map(|(argument, _)| argument).collect()
    }

    pub fn position(&self, argument: &str) -> Option<usize> {
        self.arguments().iter().position(|known| known.name == argument)
    }

    fn attribute(&mut self, name: &str) -> Option<&mut Vec<i32>> {
        let Attributes { kernel, stride, dilation, pad, out_pad, perms, .. } = &mut self.attributes;
        let names = ["kernel", "stride", "dilation", "pad", "out_pad", "perms"];
        let mut lists = names.into_iter().zip([kernel, stride, dilation, pad, out_pad, perms]);
        lists.find(|(known, _)| *known == name).map(|(_, entries)| entries)
    }

    /// The operand or the attribute of this name, which is a list of numbers.
    pub fn get(&mut self, name: &str) -> Option<Vec<i64>> {
        match self.position(name) {
            Some(position) => Some(self.inputs[position].data.to_vec()),
            None => Some(self.attribute(name)?.iter().map(|&entry| entry.into()).collect()),
        }
    }

    pub fn set(&mut self, name: &str, entries: &[i64]) -> Option<()> {
        match self.position(name).map(|position| &mut self.inputs[position]) {
            Some(input) => input.replace(list(input.data.dtype(), entries)),
            None => *self.attribute(name)? = entries.iter().map(|&entry| entry as i32).collect(),
        }
        Some(())
    }

    /// Gives the outputs the shapes that follow from the inputs, where the operator can tell.
    pub fn derive_shapes(&mut self) {
        if self.blocks.is_empty() {
            let shapes = self.op.check(&self.operands()).unwrap_or_default();
            self.outputs.iter_mut().zip(shapes).for_each(|(output, shape)| output.shape = shape);
        }
    }

    pub fn accuracy(&self) -> Accuracy {
        self.op.accuracy(&self.operands()).unwrap_or(Accuracy::Unspecified)
    }

    /// The node as its operator sees it, with every input known and the outputs' shapes open.
    fn operands(&self) -> Operands<'_> {
        static OPEN: LazyLock<[Shape; 2]> =
            LazyLock::new(|| [Shape::Unranked, Shape::Dynamic(vec![None])]);
        let operand = |dtype, shape, value| Operand { dtype, shape, value, is_variable: false };
        let inputs = self.inputs.iter().map(|i| operand(i.data.dtype(), &i.shape, Some(&i.data)));
        let outputs = self.outputs.iter().map(|output| {
            operand(output.dtype, &OPEN[usize::from(output.dtype == DType::Shape)], None)
        });
        Operands {
            attributes: &self.attributes,
            inputs: inputs.collect(),
            outputs: outputs.collect(),
            blocks: Vec::new(),
            version: self.version,
            level: Level::None,
        }
    }

    /// The graph of this node alone.
    pub fn load(&self) -> Result<TestGraph> {
        self.assemble(false)
    }

    /// The graph of a valid node, with tensors in place of an output that is a shape.
    pub fn load_valid(&self) -> Result<TestGraph> {
        self.assemble(matches!(self.outputs[..], [Output { dtype: DType::Shape, .. }]))
    }

    fn assemble(&self, shows_shape: bool) -> Result<TestGraph> {
        let mut test_builder = TestBuilder::new(self.version);
        let mut outputs = test_builder.add(self, &[]);
        if shows_shape {
            outputs = test_builder.show_shape(self.op, outputs[0]);
        }
        if outputs.is_empty() {
            // A descriptor must name an output.
            outputs
                .push(test_builder.bind(&Input::new(list(DType::Int32, &[1]), Binding::Constant)));
        }
        outputs.into_iter().for_each(|id| test_builder.builder.output(id));
        test_builder.finish()
    }
}

/// Puts nodes together into a graph.
pub(super) struct TestBuilder {
    pub builder: GraphBuilder,
    inputs: Vec<Tensor>,
    names: usize,
    /// The constants so far, if equal ones are to be one tensor, as exporters make them.
    pub shared_constants: Option<Vec<ValueId>>,
}

impl TestBuilder {
    pub fn new(version: Version) -> Self {
        let mut builder = GraphBuilder::new();
        builder.set_version(version);
        Self { builder, inputs: Vec::new(), names: 0, shared_constants: None }
    }

    pub fn name(&mut self, role: &str) -> String {
        self.names += 1;
        format!("{role}-{}", self.names - 1)
    }

    pub fn bind(&mut self, Input { data, shape, binding }: &Input) -> ValueId {
        let (dtype, shape) = (data.dtype(), shape.clone());
        match binding {
            Binding::Input => {
                self.inputs.push(data.clone());
                let name = self.name("input");
                self.builder.input(name, dtype, shape)
            }
            Binding::Constant => {
                let mut earlier = self.shared_constants.iter().flatten().copied();
                if let Some(id) =
                    earlier.find(|&id| self.builder.value(id).constant() == Some(data))
                {
                    return id;
                }
                let name = self.name("const");
                let id = self.builder.constant(name, data.clone());
                self.shared_constants.iter_mut().for_each(|constants| constants.push(id));
                id
            }
            Binding::Variable => {
                let name = self.name("variable");
                self.builder.variable(name, dtype, shape, Some(data.clone()))
            }
        }
    }

    /// Adds a node, and returns its outputs. `known` has the ids of inputs that are already in the
    /// graph.
    pub fn add(&mut self, node: &TestNode, known: &[Option<ValueId>]) -> Vec<ValueId> {
        let inputs: Vec<ValueId> = (node.inputs.iter().enumerate())
            .map(|(i, input)| known.get(i).copied().flatten().unwrap_or_else(|| self.bind(input)))
            .collect();
        let outputs: Vec<ValueId> = node.outputs.iter().map(|o| self.declare(o)).collect();
        for (name, block) in &node.blocks {
            self.builder.block(name, block.clone());
        }
        for _ in 0..node.copies {
            self.builder.node(node.op, node.attributes.clone(), &inputs, &outputs);
        }
        outputs.into_iter().map(|id| self.readable(id)).collect()
    }

    fn declare(&mut self, output: &Output) -> ValueId {
        let name = self.name(if output.is_variable { "variable" } else { "result" });
        let variable = output.is_variable.then(|| name.clone());
        let value = Value::new(name, output.dtype, output.shape.clone().into());
        self.builder.declare(Value { data: output.data.clone(), variable, ..value })
    }

    /// The value itself or, for a variable, a copy of what it holds now.
    pub fn readable(&mut self, id: ValueId) -> ValueId {
        let &Value { dtype, variable: Some(_), .. } = self.builder.value(id) else { return id };
        let name = self.name("result");
        self.builder.op(Op::Identity, Attributes::new(), &[id], name, dtype)
    }

    pub fn finish(self) -> Result<TestGraph> {
        Ok(TestGraph { graph: self.builder.build()?, inputs: self.inputs })
    }
}
