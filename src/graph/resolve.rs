//! Validation: checking each node in turn, which also works out shapes that are not declared.

use std::collections::{HashMap, HashSet};

use super::{Block, Graph, GraphNode, ValueId};
use crate::error::{Error, Quoted, Result};
use crate::ops::control_flow::MAX_NESTING;
use crate::ops::spec::{Access, BlockSignature, Call, Kind, Stop};
use crate::ops::variable::DECLARED_ONCE;
use crate::ops::{Level, Mode};
use crate::tensor::{Shape, Tensor};

impl Graph {
    /// Applies every rule that can be decided without data, and gives the graph with all the
    /// shapes that follow from what is declared, and without the blocks that nothing calls.
    ///
    /// # Errors
    /// [`Error::Fault`] with the first rule that makes the graph illegal or, if there is none, the
    /// first that makes it unpredictable.
    pub fn validate(self, level: Level) -> Result<Self> {
        let visits = vec![Visit::Never; self.blocks.len()];
        let mut resolver = Resolver {
            graph: self,
            level,
            visits,
            declared: HashSet::new(),
            passed: HashMap::new(),
            unpredictable: None,
        };
        resolver.block(0, 0).map_err(|error| error.with_hint(resolver.graph.version.hint()))?;
        let Resolver { mut graph, visits, unpredictable, .. } = resolver;
        if let Some(error) = unpredictable {
            return Err(error);
        }
        let mut visits = visits.iter();
        graph.blocks.retain(|_| visits.next() != Some(&Visit::Never));
        graph.positions = graph.blocks.iter().map(|block| block.name.clone()).zip(0..).collect();
        Ok(graph)
    }

    /// Checks the number, types and shapes of a run's inputs.
    pub(crate) fn check_inputs(&self, inputs: &[Tensor], mode: Mode) -> Result<()> {
        if inputs.len() != self.inputs().len() {
            let names: Vec<_> =
                self.inputs().map(|value| Quoted(&value.name).to_string()).collect();
            let (needed, names, given) = (names.len(), names.join(", "), inputs.len());
            return Err(Error::Input(format!(
                "the graph has {needed} inputs ({names}), but {given} were given"
            )));
        }
        let mut pairs = self.inputs().zip(inputs);
        pairs.try_for_each(|(value, input)| {
            value.check_fits("input", input, mode.dtype(value.dtype))
        })
    }

    /// The [validated](Self::validate) graph, with the shapes that follow from these inputs'.
    pub(crate) fn resolved_for(
        mut self,
        inputs: &[Tensor],
        mode: Mode,
        level: Level,
    ) -> Result<Self> {
        self.check_inputs(inputs, mode)?;
        let main = &mut self.blocks[0];
        for (id, input) in main.inputs.iter().zip(inputs) {
            main.values[id.0].shape = input.shape().into();
        }
        self.validate(level)
    }

    /// Checks that validation has left no shape unknown.
    pub(crate) fn check_static(&self) -> Result<()> {
        for block in &self.blocks {
            let is_open = |&id: &ValueId| block[id].shape.as_static().is_none();
            if let Some(node) =
                block.nodes.iter().find(|n| n.inputs.iter().chain(&n.outputs).any(is_open))
            {
                return Err(node.error(block, Stop::Unknown));
            }
        }
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    Never,
    Underway,
    /// With the depth of the calls below the block.
    Done(usize),
}

struct Resolver {
    graph: Graph,
    level: Level,
    visits: Vec<Visit>,
    /// The variables that have had a VARIABLE node.
    declared: HashSet<String>,
    /// For each block with inputs of unknown shape, the shapes that its first caller passed.
    passed: HashMap<usize, Vec<Shape>>,
    unpredictable: Option<Error>,
}

impl Resolver {
    /// Resolves a block that is called at `depth`, and gives the depth of the calls below it.
    fn block(&mut self, block: usize, depth: usize) -> Result<usize> {
        self.visits[block] = Visit::Underway;
        let mut below = 0;
        for node in 0..self.graph.blocks[block].nodes.len() {
            let names = self.graph.blocks[block].nodes[node].called_blocks();
            let callees: Vec<usize> =
                names.iter().map(|&name| self.graph.positions[name]).collect();
            for &callee in &callees {
                below = below.max(1 + self.callee(block, node, callee, depth + 1)?);
            }
            self.node(block, node, &callees)?;
        }
        self.visits[block] = Visit::Done(below);
        Ok(below)
    }

    fn callee(&mut self, block: usize, node: usize, callee: usize, depth: usize) -> Result<usize> {
        let (level, most) = (self.level, self.level.max().nesting);
        let message = match self.visits[callee] {
            Visit::Done(below) if depth + below <= most => {
                return self.check_same_shapes(block, node, callee).map(|()| below);
            }
            Visit::Never if depth <= most => {
                self.pass_shapes(block, node, callee);
                return self.block(callee, depth);
            }
            Visit::Underway => "it calls a block that it is itself called from".to_owned(),
            _ => format!("control flow is nested deeper than the {most} of level {level}"),
        };
        let block = &self.graph.blocks[block];
        Err(block.nodes[node].fault(block, MAX_NESTING, message))
    }

    /// The shapes of the node's inputs that go to `callee`, last first.
    fn arguments(&self, block: usize, node: usize, callee: usize) -> Vec<Shape> {
        let (caller, count) = (&self.graph.blocks[block], self.graph.blocks[callee].inputs.len());
        let inputs = caller.nodes[node].inputs.iter().rev().take(count);
        inputs.map(|&id| caller[id].shape.clone()).collect()
    }

    /// A block is resolved once, so its unknown dimensions cannot have two sizes in one run.
    fn check_same_shapes(&self, block: usize, node: usize, callee: usize) -> Result<()> {
        if self
            .passed
            .get(&callee)
            .is_none_or(|first| *first == self.arguments(block, node, callee))
        {
            return Ok(());
        }
        let (caller, name) = (&self.graph.blocks[block], Quoted(&self.graph.blocks[callee].name));
        Err(Error::Unsupported(format!(
            "{} gives the unknown dimensions of block {name} other sizes than an earlier call: \
             each needs its own copy of the block",
            caller.nodes[node].describe(caller)
        )))
    }

    /// Gives a called block's inputs the shapes of the node's last inputs. Where they do not
    /// fit, the operator's rules will say so.
    fn pass_shapes(&mut self, block: usize, node: usize, callee: usize) {
        let shapes = self.arguments(block, node, callee);
        let Block { inputs, values, .. } = &mut self.graph.blocks[callee];
        if inputs.iter().any(|id| values[id.0].shape.as_static().is_none()) {
            self.passed.insert(callee, shapes.clone());
        }
        for (id, shape) in inputs.iter().rev().zip(shapes) {
            if shape.as_static().is_some_and(|dims| values[id.0].shape.admits(dims)) {
                values[id.0].shape = shape;
            }
        }
    }

    fn node(&mut self, position: usize, node_position: usize, callees: &[usize]) -> Result<()> {
        let (block, version) = (&self.graph.blocks[position], self.graph.version);
        let node = &block.nodes[node_position];
        let mut operands = node.operands(block, version, self.level);
        operands.blocks =
            callees.iter().map(|&callee| signature(&self.graph.blocks[callee])).collect();
        let checkup =
            node.check_tensor_attributes(&operands).map_err(|stop| node.error(block, stop))?;
        let mut unpredictable = checkup.unpredictable;
        if node.op.kind() == Kind::Variable(Access::Declare)
            && !node.outputs.iter().all(|&id| self.declared.insert(block[id].name.clone()))
        {
            unpredictable
                .get_or_insert(DECLARED_ONCE.broken("the variable is declared twice".into()));
        }

        let Block { nodes, values, .. } = &mut self.graph.blocks[position];
        let is_resolved = checkup.shapes.is_some();
        for (id, shape) in
            nodes[node_position].outputs.iter().zip(checkup.shapes.into_iter().flatten())
        {
            values[id.0].shape = shape.into();
        }
        if unpredictable.is_none() && is_resolved {
            unpredictable = self.fold(position, node_position).err();
        }
        if let Some(stop) = unpredictable.filter(|stop| !matches!(stop, Stop::Unknown)) {
            let block = &self.graph.blocks[position];
            self.unpredictable.get_or_insert_with(|| block.nodes[node_position].error(block, stop));
        }
        Ok(())
    }

    /// Evaluates a shape operator now, so that the nodes after it find a constant.
    fn fold(&mut self, position: usize, node: usize) -> Result<(), Stop> {
        let block = &self.graph.blocks[position];
        let node: &GraphNode = &block.nodes[node];
        if !node.op.is_shape_operator() || !block.is_computed(node) {
            return Ok(());
        }
        let operands = node.operands(block, self.graph.version, self.level);
        let results = node.op.eval(&mut Call::new(operands, Mode::Native))?;
        for (id, result) in node.outputs.clone().into_iter().zip(results) {
            let value = &mut self.graph.blocks[position].values[id.0];
            if value.variable.is_none() {
                value.data = Some(result);
            }
        }
        Ok(())
    }
}

fn signature(block: &Block) -> BlockSignature<'_> {
    let operands = |ids: &[ValueId]| ids.iter().map(|&id| block[id].operand()).collect();
    BlockSignature { inputs: operands(&block.inputs), outputs: operands(&block.outputs) }
}
