//! A graph's blocks and values.

use std::collections::{BTreeMap, HashMap};

use super::GraphNode;
use crate::error::{Error, Quoted, Result};
use crate::ops::spec::{Access, Argument, Kind, Operand};
use crate::ops::{CustomOperators, Version};
use crate::tensor::{DType, Quantization, Shape, Tensor};

/// The highest rank that a file may declare: twice what any level allows. Up to here, a rank is left
/// to the rules of the operators.
pub(crate) const MAX_RANK: usize = 64;

/// The position of a [`Value`] in its [`Block`], which it indexes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ValueId(pub(crate) usize);

impl ValueId {
    /// The position in [`Block::values`].
    pub fn index(self) -> usize {
        self.0
    }
}

/// A tensor or shape that a block declares.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Value {
    /// A name that is unique in the block.
    pub name: String,
    /// The type of the elements.
    pub dtype: DType,
    /// The dimensions. A `shape_t` has one: the number of its entries.
    pub shape: Shape,
    /// The elements of a constant, or a variable's initial ones.
    pub data: Option<Tensor>,
    /// For a variable, its name in the source model, which may be empty. A variable keeps its
    /// elements from run to run, and is shared by the blocks that declare one of its `name`.
    pub variable: Option<String>,
    /// What its integers stand for, if the file says.
    pub(crate) quantization: Option<Quantization>,
}

/// A scale changes nothing that the graph computes, and not every format can hold one.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        let Self { name, dtype, shape, data, variable, quantization: _ } = self;
        (name, dtype, shape) == (&other.name, &other.dtype, &other.shape)
            && (data, variable) == (&other.data, &other.variable)
    }
}

impl Value {
    pub(crate) fn new(name: impl Into<String>, dtype: DType, shape: Shape) -> Self {
        Self { name: name.into(), dtype, shape, data: None, variable: None, quantization: None }
    }

    /// The elements, if they are the same in every run.
    pub fn constant(&self) -> Option<&Tensor> {
        self.data.as_ref().filter(|_| self.variable.is_none())
    }

    pub(crate) fn operand(&self) -> Operand<'_> {
        let (shape, is_variable) = (&self.shape, self.variable.is_some());
        Operand { dtype: self.dtype, shape, value: self.constant(), is_variable }
    }

    /// Checks that `tensor` can stand for this value, whose role the message calls `what`.
    pub(crate) fn check_fits(&self, what: &str, tensor: &Tensor, dtype: DType) -> Result<()> {
        if [self.dtype, dtype].contains(&tensor.dtype()) && self.shape.admits(tensor.shape()) {
            return Ok(());
        }
        Err(Error::Input(format!(
            "{what} {} is {}{} in the graph, but {}{:?} was given",
            Quoted(&self.name),
            self.dtype,
            self.shape,
            tensor.dtype(),
            tensor.shape()
        )))
    }
}

/// Nodes with inputs and outputs: a graph's main block, or one that control flow calls.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Block {
    /// The name by which COND_IF and WHILE_LOOP call the block.
    pub name: String,
    /// Every tensor and shape.
    pub values: Vec<Value>,
    /// The nodes, each after those whose outputs it reads.
    pub nodes: Vec<GraphNode>,
    /// The values that the caller gives.
    pub inputs: Vec<ValueId>,
    /// The values that the caller gets.
    pub outputs: Vec<ValueId>,
}

impl Block {
    /// The value of this name.
    pub fn find(&self, name: &str) -> Option<ValueId> {
        self.values.iter().position(|value| value.name == name).map(ValueId)
    }

    pub(crate) fn add(&mut self, value: Value) -> ValueId {
        self.values.push(value);
        ValueId(self.values.len() - 1)
    }

    /// Whether a run has anything to do for `node`. It has not for constants, declarations, and
    /// shapes that validation has worked out.
    pub fn is_computed(&self, node: &GraphNode) -> bool {
        match node.op.kind() {
            Kind::Constant | Kind::Variable(Access::Declare) => false,
            _ if node.outputs.is_empty() => true,
            _ => node.outputs.iter().any(|&id| self[id].constant().is_none()),
        }
    }

    /// The nodes for which a run has something to do, with their positions.
    pub fn computed_nodes(&self) -> impl Iterator<Item = (usize, &GraphNode)> {
        self.nodes.iter().enumerate().filter(|(_, node)| self.is_computed(node))
    }

    /// For each value, the position of the last node that writes it.
    pub(crate) fn producers(&self) -> Vec<Option<usize>> {
        let mut producers = vec![None; self.values.len()];
        for (position, node) in self.nodes.iter().enumerate() {
            node.outputs.iter().for_each(|id| producers[id.0] = Some(position));
        }
        producers
    }
}

impl std::ops::Index<ValueId> for Block {
    type Output = Value;

    fn index(&self, id: ValueId) -> &Value {
        &self.values[id.0]
    }
}

/// A TOSA graph whose structure is sound: every tensor that is read is written, once, and there
/// is no cycle. Whether its operators follow their rules is for [`validate`](Self::validate).
#[derive(Clone, Debug, PartialEq)]
pub struct Graph {
    pub(super) version: Version,
    /// The main block comes first.
    pub(super) blocks: Vec<Block>,
    pub(super) positions: HashMap<String, usize>,
    /// What its reader has to say about the file.
    pub(super) notes: Vec<String>,
    /// The outputs whose type is unsigned in the file. TOSA has no such types, but MLIR has.
    pub(super) unsigned_outputs: Vec<String>,
}

impl Graph {
    /// The version of the specification that the graph is stamped with.
    pub fn version(&self) -> Version {
        self.version
    }

    /// The elements of each variable that has some before the first run, by name.
    pub(crate) fn initial_variables(&self) -> BTreeMap<String, Tensor> {
        // Reversed, so that of several declarations with data the first one counts.
        let values = self.blocks.iter().rev().flat_map(|block| &block.values);
        let variables = values.filter(|value| value.variable.is_some());
        variables.filter_map(|value| Some((value.name.clone(), value.data.clone()?))).collect()
    }

    pub(crate) fn notes(&self) -> &[String] {
        &self.notes
    }

    pub(crate) fn with_notes(self, notes: Vec<String>) -> Self {
        Self { notes, ..self }
    }

    pub(crate) fn with_unsigned_outputs(self, unsigned_outputs: Vec<String>) -> Self {
        Self { unsigned_outputs, ..self }
    }

    /// Says what the integers of a value of the main block stand for, if that suits its type.
    pub(crate) fn set_quantization(&mut self, id: ValueId, quantization: Quantization) {
        let value = &mut self.blocks[0].values[id.0];
        value.quantization = quantization.checked(value.dtype);
    }

    /// The tensors that the main block is given or computes, in the order in which they appear.
    pub(crate) fn tensor_names(&self) -> Vec<String> {
        let main = self.main();
        let computed = main.computed_nodes().flat_map(|(_, node)| &node.outputs);
        let values = main.inputs.iter().chain(computed).map(|&id| &main[id]);
        let tensors =
            values.filter(|value| value.dtype != DType::Shape && value.variable.is_none());
        tensors.map(|value| value.name.clone()).collect()
    }

    /// For each output, whether its bits stand for unsigned numbers.
    pub(crate) fn are_outputs_unsigned(&self) -> impl Iterator<Item = bool> {
        let main = self.main();
        main.outputs.iter().map(|id| {
            let writes_unsigned =
                |node: &GraphNode| node.attributes.output_unsigned && node.outputs.contains(id);
            self.unsigned_outputs.contains(&main[*id].name)
                || main.nodes.iter().any(writes_unsigned)
        })
    }

    /// Stamps a graph whose file has no version with the lowest that has all that it uses.
    pub(crate) fn with_lowest_version(self) -> Self {
        let fits = |node: &GraphNode| {
            Argument::assign(node.op.operator().inputs, node.inputs.len()).is_some()
        };
        // What a node needs can be told only if it has its inputs, and otherwise does not matter.
        let is_known = self.blocks.iter().flat_map(|block| &block.nodes).all(fits);
        Self { version: if is_known { self.requirements().version } else { self.version }, ..self }
    }

    /// The block that a run starts in.
    pub fn main(&self) -> &Block {
        &self.blocks[0]
    }

    /// Every block, the main one first.
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// The position in [`blocks`](Self::blocks) of the one with this name.
    pub fn block_position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied()
    }

    /// For changing a graph: [`Graph::link`] puts it together again.
    pub(crate) fn into_blocks(self) -> Vec<Block> {
        self.blocks
    }

    /// The main block's inputs, in order.
    pub fn inputs(&self) -> impl ExactSizeIterator<Item = &Value> {
        self.main().inputs.iter().map(|&id| &self.main()[id])
    }

    /// The main block's outputs, in order.
    pub fn outputs(&self) -> impl ExactSizeIterator<Item = &Value> {
        self.main().outputs.iter().map(|&id| &self.main()[id])
    }

    /// The variables, each as it is first declared.
    pub fn variables(&self) -> impl Iterator<Item = &Value> {
        let mut seen = std::collections::HashSet::new();
        let values = self.blocks.iter().flat_map(|block| &block.values);
        values.filter(move |value| value.variable.is_some() && seen.insert(&value.name))
    }

    /// The variable with this tensor name.
    pub(crate) fn variable(&self, name: &str) -> Result<&Value> {
        let found = self.variables().find(|value| value.name == name);
        found.ok_or_else(|| Error::Input(format!("the graph has no variable {}", Quoted(name))))
    }

    /// Makes these tensors of the main block its outputs, in this order. Any intermediate can be
    /// read so. Every node is still run, since each can make the result unpredictable.
    ///
    /// # Errors
    /// [`Error::Input`] if the main block has no such tensor, or nothing gives it a value.
    pub fn set_outputs<S: AsRef<str>>(&mut self, names: impl IntoIterator<Item = S>) -> Result<()> {
        let main = &mut self.blocks[0];
        let ids: HashMap<&str, usize> = main.values.iter().map(|v| &*v.name).zip(0..).collect();
        let defined = main.defined();
        let find = |name: S| match ids.get(name.as_ref()) {
            Some(&id) if defined[id] => Ok(ValueId(id)),
            _ => {
                Err(Error::Input(format!("the graph computes no tensor {}", Quoted(name.as_ref()))))
            }
        };
        main.outputs = names.into_iter().map(find).collect::<Result<_>>()?;
        Ok(())
    }

    /// The inputs that are also the outputs of CONST nodes without data, as the constants of
    /// Arm's "lazy" tests are.
    pub(crate) fn lazy_constants(&self) -> impl Iterator<Item = &Value> {
        let (main, producers) = (self.main(), self.main().producers());
        main.inputs.iter().filter(move |id| producers[id.0].is_some()).map(|&id| &main[id])
    }

    /// The graph without its nodes' places in the source model, which can be longer than the rest.
    pub(crate) fn without_locations(mut self) -> Self {
        self.blocks
            .iter_mut()
            .flat_map(|block| &mut block.nodes)
            .for_each(|node| node.location = None);
        self
    }

    /// Lets CUSTOM nodes find these operators, in this graph and in all that is made from it.
    pub(crate) fn bind_custom_operators(&mut self, operators: &CustomOperators) {
        let nodes = self.blocks.iter_mut().flat_map(|block| &mut block.nodes);
        nodes
            .filter(|node| node.op.kind() == Kind::Custom)
            .for_each(|node| operators.bind(&mut node.attributes));
    }

    /// Turns an input into a constant with these elements.
    ///
    /// # Errors
    /// [`Error::Input`] if there is no such input, or its type or shape is another.
    pub fn bind_constant(&mut self, name: &str, data: Tensor) -> Result<()> {
        let main = &mut self.blocks[0];
        let id = main.find(name).filter(|id| main.inputs.contains(id));
        let id =
            id.ok_or_else(|| Error::Input(format!("the graph has no input {}", Quoted(name))))?;
        main[id].check_fits("input", &data, main[id].dtype)?;
        if !main.nodes.iter().any(|node| node.outputs.contains(&id)) {
            main.nodes.insert(0, GraphNode::constant(data.dtype(), id));
        }
        main.inputs.retain(|&input| input != id);
        main.values[id.0].shape = data.shape().into();
        main.values[id.0].data = Some(data);
        Ok(())
    }
}
