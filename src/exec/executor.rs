//! What an executor is given, and what it must do.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::Options;
use super::interrupt::Interrupt;
use super::schedule::{Host, Schedule, evaluate, unwritten};
use crate::error::{Error, Result};
use crate::graph::{Block, Graph, GraphNode, Value, ValueId};
use crate::ops::spec::Operands;
use crate::tensor::Tensor;

/// Something that runs graphs: ours are [`Reference`](super::Reference) and [`Cpu`](super::Cpu),
/// and a back end of your own can be another.
///
/// ```
/// use std::sync::Arc;
/// use tosa_oracle::{Executor, Op, Plan, Program, Result, Run, Tensor};
///
/// /// Has a kernel for ADD of integers, and leaves every other node to the reference.
/// struct Adder;
///
/// impl Executor for Adder {
///     fn name(&self) -> &str {
///         "adder"
///     }
///
///     fn prepare(&self, _: &Arc<Program>) -> Result<Box<dyn Plan>> {
///         Ok(Box::new(Adder))
///     }
/// }
///
/// impl Plan for Adder {
///     fn run(&self, inputs: &[Tensor], run: &mut Run) -> Result<Vec<Tensor>> {
///         run.node_by_node(inputs, |run, block, node, inputs| {
///             match (run.program().graph().blocks()[block].nodes[node].op, inputs) {
///                 (Op::Add, [a, b]) if a.shape() == b.shape() && !a.dtype().is_float() => {
///                     let sums: Vec<i64> = (a.to_i64() + b.to_i64()).into_iter().collect();
///                     Ok(vec![Tensor::from_i64(a.dtype(), a.shape(), &sums)?])
///                 }
///                 _ => run.eval(block, node, inputs),
///             }
///         })
///     }
/// }
/// #
/// # use tosa_oracle::{Attributes, DType, GraphBuilder, Options, Session};
/// # let one = Tensor::from_i64(DType::Int32, &[1], &[1])?;
/// # let mut builder = GraphBuilder::new();
/// # let total = builder.variable("total", DType::Int32, [1], Some(one));
/// # let y = builder.op(Op::Add, Attributes::new(), &[total, total], "y", DType::Int32);
/// # builder.node(Op::Identity, Attributes::new(), &[y], &[total]);
/// # builder.output(y);
/// # let session = Session::new(builder.build()?, Options::default().with_executor(Adder))?;
/// # for expected in [2, 4, 8] {
/// #     assert_eq!(session.run(&[])?[0].as_slice(), Some(&[expected][..]));
/// # }
/// # Ok::<(), tosa_oracle::Error>(())
/// ```
pub trait Executor: Send + Sync {
    /// A short name for reports.
    fn name(&self) -> &str;

    /// Does, once, all the work that does not depend on the inputs' elements.
    ///
    /// # Errors
    /// [`Error::Unsupported`] for a graph that the executor cannot run, or [`Error::Executor`].
    fn prepare(&self, program: &Arc<Program>) -> Result<Box<dyn Plan>>;
}

/// A prepared graph. Several threads may run it at once.
pub trait Plan: Send + Sync {
    /// The main block's outputs for these inputs, which have the declared types and shapes.
    ///
    /// # Errors
    /// [`Error::Fault`] if the data breaks a rule, or any other error if the run failed.
    fn run(&self, inputs: &[Tensor], run: &mut Run) -> Result<Vec<Tensor>>;

    /// The nodes that an executor for a device leaves to the CPU, each with the reason.
    fn fallback_nodes(&self) -> Vec<String> {
        Vec::new()
    }
}

/// A valid graph in which every shape is known, and the options to run it with.
pub struct Program {
    graph: Graph,
    options: Options,
    node_by_node: OnceLock<Schedule<()>>,
}

impl Program {
    pub(super) fn new(graph: Graph, options: Options) -> Self {
        Self { graph, options, node_by_node: OnceLock::new() }
    }

    /// The graph.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The options.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// A node as its operator sees it, with the values of constants.
    pub(crate) fn operands<'a>(&self, block: &'a Block, node: &'a GraphNode) -> Operands<'a> {
        node.operands(block, self.graph.version(), self.options.level)
    }

    pub(super) fn node_by_node(&self) -> &Schedule<()> {
        self.node_by_node.get_or_init(|| Schedule::node_by_node(self))
    }
}

/// The time that one step of a run took: a node, or several that were fused.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timing {
    /// The block's position in the graph.
    pub block: usize,
    /// The nodes' positions in the block.
    pub nodes: Vec<usize>,
    /// For control flow, this includes the steps of the blocks that it called.
    pub duration: Duration,
    /// Whether a kernel computed the step, and not its nodes' `eval`.
    pub has_kernel: bool,
}

/// The variables that have been written, by name.
pub(super) type Variables = BTreeMap<String, Tensor>;

/// The state of one run.
#[derive(Clone)]
pub struct Run<'a> {
    program: &'a Program,
    pub(super) variables: Variables,
    pub(super) timings: Option<Vec<Timing>>,
    iterations: u64,
    pub(super) interrupt: &'a Interrupt<'a>,
}

impl<'a> Run<'a> {
    pub(super) fn new(
        program: &'a Program,
        variables: Variables,
        is_timed: bool,
        interrupt: &'a Interrupt<'a>,
    ) -> Self {
        Self { program, variables, timings: is_timed.then(Vec::new), iterations: 0, interrupt }
    }

    /// What is being run.
    pub fn program(&self) -> &'a Program {
        self.program
    }

    /// Runs the graph on `inputs`, and has `kernel` compute each node. Variables, control flow and
    /// freeing are looked after. `kernel` is given what [`eval`](Self::eval) takes, and may call that.
    ///
    /// # Errors
    /// What `kernel` gives; [`Error::Input`] if its outputs do not fit the node; or as for `eval`.
    pub fn node_by_node(
        &mut self,
        inputs: &[Tensor],
        mut kernel: impl FnMut(&mut Run, usize, usize, &[&Tensor]) -> Result<Vec<Tensor>>,
    ) -> Result<Vec<Tensor>> {
        let mut host = Host(Box::new(|_, step, frame, run| {
            let (block, node) = (frame.block, &frame.block.nodes[step.last()]);
            if node.op.kind().is_control_flow() {
                return Ok(None);
            }
            let outputs = kernel(run, frame.position, step.last(), &frame.tensors(&step.inputs))?;
            let what = format!("the outputs of {}", node.describe(block));
            run.check_fit(&what, block, &node.outputs, &outputs.iter().collect::<Vec<_>>())?;
            Ok(Some(outputs))
        }));
        self.program.node_by_node().run(&mut host, inputs, self)
    }

    pub(super) fn check_fit(
        &self,
        what: &str,
        block: &Block,
        ids: &[ValueId],
        tensors: &[&Tensor],
    ) -> Result<()> {
        if ids.len() != tensors.len() {
            return Err(Error::Input(format!(
                "{what} number {}, not {}",
                tensors.len(),
                ids.len()
            )));
        }
        let dtype = |id: ValueId| self.program.options.mode.dtype(block[id].dtype);
        ids.iter()
            .zip(tensors)
            .try_for_each(|(&id, tensor)| block[id].check_fits("tensor", tensor, dtype(id)))
    }

    /// The reference's outputs for the node at position `node` of the block at position `block`.
    ///
    /// # Errors
    /// [`Error::Input`] if there is no such node or the inputs do not fit it, [`Error::Fault`],
    /// [`Error::Limit`] or [`Error::Interrupted`].
    pub fn eval(&mut self, block: usize, node: usize, inputs: &[&Tensor]) -> Result<Vec<Tensor>> {
        let program = self.program;
        let found = program.graph.blocks().get(block).and_then(|b| Some((b, b.nodes.get(node)?)));
        let (block, node) =
            found.ok_or_else(|| Error::Input(format!("block {block} has no node {node}")))?;
        self.check_fit("the node's inputs", block, &node.inputs, inputs)?;
        if node.op.kind().is_control_flow() {
            let (host, mut variables) = (&mut Host::without_kernels(), self.variables.clone());
            let list = inputs.iter().copied().cloned().collect();
            let schedule = program.node_by_node();
            let outputs = schedule.control_flow(host, (block, node), list, &mut variables, self)?;
            self.variables = variables;
            return Ok(outputs);
        }
        // What else the executor holds is its own business.
        let held = block.bytes_of(node.inputs.iter().chain(&node.outputs), program.options.mode);
        let room = program.options.limits.memory.saturating_sub(held);
        evaluate(self, block, node, inputs, room)
    }

    /// The elements that a variable has now.
    ///
    /// # Errors
    /// [`Error::Fault`] if it has no initial value and has never been written.
    pub fn read_variable(&self, variable: &Value) -> Result<&Tensor> {
        self.variables.get(&variable.name).ok_or_else(|| unwritten(variable).into())
    }

    /// Gives a variable new elements. They outlast the run if it succeeds.
    pub fn write_variable(&mut self, variable: &Value, data: Tensor) {
        self.variables.insert(variable.name.clone(), data);
    }

    /// Counts a branch, or one turn of a loop.
    pub(super) fn count_iteration(&mut self, block: &Block, node: &GraphNode) -> Result<()> {
        self.iterations += 1;
        let most = self.program.options.limits.iterations;
        if self.iterations > most {
            let node = node.describe(block);
            return Err(Error::Limit(format!(
                "{node} goes past the limit of {most} iterations in a run"
            )));
        }
        self.check_interrupt()
    }

    pub(super) fn check_interrupt(&self) -> Result<()> {
        self.interrupt.check()
    }
}
