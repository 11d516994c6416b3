//! Making graphs in code.

use super::{Block, Graph, GraphNode, Value, ValueId};
use crate::error::{Error, Result};
use crate::ops::{Attributes, Level, Op, Version};
use crate::tensor::{DType, Shape, Tensor};

/// Makes a graph, or a block for control flow to call.
///
/// Nothing is checked until [`build`](Self::build), and operators' rules only when the graph is
/// validated, so illegal graphs can be made too.
///
/// ```
/// use tosa_oracle::{Attributes, DType, GraphBuilder, Op, Tensor};
///
/// let mut builder = GraphBuilder::new();
/// let x = builder.input("x", DType::Int32, [2, 3]);
/// let one = builder.constant("one", Tensor::from_i64(DType::Int32, &[1, 1], &[1])?);
/// let y = builder.op(Op::Add, Attributes::new(), &[x, one], "y", DType::Int32);
/// builder.output(y);
/// let graph = builder.build()?;
/// assert_eq!(graph.main()[y].shape, [2, 3].into());
/// # Ok::<(), tosa_oracle::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct GraphBuilder {
    version: Version,
    block: Block,
    called: Vec<Block>,
}

impl Default for GraphBuilder {
    fn default() -> Self {
        Self::new()
    }
}

impl GraphBuilder {
    /// An empty graph, stamped TOSA 1.0.
    pub fn new() -> Self {
        let block = Block { name: "main".into(), ..Block::default() };
        Self { version: Version::V1_0, block, called: Vec::new() }
    }

    /// Stamps the graph with another version.
    pub fn set_version(&mut self, version: Version) {
        self.version = version;
    }

    /// Declares a tensor for a [`node`](Self::node) to write.
    pub fn tensor(
        &mut self,
        name: impl Into<String>,
        dtype: DType,
        shape: impl Into<Shape>,
    ) -> ValueId {
        self.block.add(Value::new(name, dtype, shape.into()))
    }

    /// Declares a value of any kind, for tests in which it is not what its node needs.
    pub(crate) fn declare(&mut self, value: Value) -> ValueId {
        self.block.add(value)
    }

    /// Adds the next input.
    pub fn input(
        &mut self,
        name: impl Into<String>,
        dtype: DType,
        shape: impl Into<Shape>,
    ) -> ValueId {
        let id = self.tensor(name, dtype, shape);
        self.block.inputs.push(id);
        id
    }

    /// Adds a CONST node, or for [`DType::Shape`] a CONST_SHAPE node.
    pub fn constant(&mut self, name: impl Into<String>, data: Tensor) -> ValueId {
        let id = self.tensor(name, data.dtype(), data.shape());
        self.block.nodes.push(GraphNode::constant(data.dtype(), id));
        self.block.values[id.0].data = Some(data);
        id
    }

    /// Adds a CONST_SHAPE node with these entries.
    pub fn shape(&mut self, name: impl Into<String>, entries: &[i64]) -> ValueId {
        self.constant(name, Tensor::narrowed(DType::Shape, &[entries.len()], entries))
    }

    /// Declares a variable, which any node may read or write.
    pub fn variable(
        &mut self,
        name: impl Into<String>,
        dtype: DType,
        shape: impl Into<Shape>,
        initial: Option<Tensor>,
    ) -> ValueId {
        let value = Value::new(name, dtype, shape.into());
        self.block.add(Value { data: initial, variable: Some(value.name.clone()), ..value })
    }

    /// Adds a node that writes tensors already declared.
    pub fn node(
        &mut self,
        op: Op,
        attributes: Attributes,
        inputs: &[ValueId],
        outputs: &[ValueId],
    ) {
        self.block.nodes.push(GraphNode::new(op, attributes, inputs, outputs));
    }

    /// Adds a node with one output, whose shape is derived if it can be, and else left open.
    pub fn op(
        &mut self,
        op: Op,
        attributes: Attributes,
        inputs: &[ValueId],
        name: impl Into<String>,
        dtype: DType,
    ) -> ValueId {
        let open = if dtype == DType::Shape { Shape::Dynamic(vec![None]) } else { Shape::Unranked };
        let id = self.tensor(name, dtype, open);
        let node = GraphNode::new(op, attributes, inputs, &[id]);
        if node.called_blocks().is_empty() && inputs.iter().all(|input| input.0 < id.0) {
            let shapes = op.check(&node.operands(&self.block, self.version, Level::None));
            if let Some(shape) = shapes.ok().and_then(|mut shapes| shapes.pop()) {
                self.block.values[id.0].shape = shape.into();
            }
        }
        self.block.nodes.push(node);
        id
    }

    /// Records where the last node comes from, for faults to name.
    pub fn locate(&mut self, location: impl Into<String>) {
        if let Some(node) = self.block.nodes.last_mut() {
            node.location = Some(location.into());
        }
    }

    /// Adds the next output.
    pub fn output(&mut self, id: ValueId) {
        self.block.outputs.push(id);
    }

    /// Adds a block that COND_IF or WHILE_LOOP can call by `name`, with the blocks that it calls.
    pub fn block(&mut self, name: impl Into<String>, builder: Self) {
        self.called.push(Block { name: name.into(), ..builder.block });
        self.called.extend(builder.called);
    }

    /// What has been declared for `id`.
    pub fn value(&self, id: ValueId) -> &Value {
        &self.block[id]
    }

    /// The graph.
    ///
    /// # Errors
    /// [`Error::Fault`] if its structure is broken, as by a cycle or a name used twice, and
    /// [`Error::Input`] for an id of another builder or initial data that does not fit.
    pub fn build(self) -> Result<Graph> {
        let blocks: Vec<Block> = [self.block].into_iter().chain(self.called).collect();
        for block in &blocks {
            let operands =
                block.nodes.iter().flat_map(|node| node.inputs.iter().chain(&node.outputs));
            if operands.chain(&block.outputs).any(|id| id.0 >= block.values.len()) {
                return Err(Error::Input("a value of another builder was used".into()));
            }
            for value in &block.values {
                value
                    .data
                    .iter()
                    .try_for_each(|data| value.check_fits("variable", data, value.dtype))?;
            }
        }
        Graph::link(self.version, blocks)
    }
}
