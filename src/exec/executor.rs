//! What an executor is given, and what it must do.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::Options;
use super::interrupt::Interrupt;
use super::schedule::Schedule;
use crate::error::{Error, Fault, FaultKind, Quoted, Result};
use crate::graph::{Block, Graph, GraphNode, Value};
use crate::ops::spec::Operands;
use crate::tensor::Tensor;

/// Something that runs graphs: ours are [`Reference`](super::Reference) and [`Cpu`](super::Cpu),
/// and a back end of your own can be another.
///
/// ```
/// use std::sync::Arc;
/// use tosa_oracle::{Executor, Plan, Program, Result, Run, Tensor, ValueId};
///
/// /// Leaves every node to the reference, one at a time.
/// struct Stepwise;
///
/// impl Executor for Stepwise {
///     fn name(&self) -> &str {
///         "stepwise"
///     }
///
///     fn prepare(&self, _: &Arc<Program>) -> Result<Box<dyn Plan>> {
///         Ok(Box::new(Stepwise))
///     }
/// }
///
/// impl Plan for Stepwise {
///     fn run(&self, inputs: &[Tensor], run: &mut Run) -> Result<Vec<Tensor>> {
///         let main = run.program().graph().main();
///         let mut values = vec![None; main.values.len()];
///         for (id, input) in main.inputs.iter().zip(inputs) {
///             values[id.index()] = Some(input.clone());
///         }
///         for (position, node) in main.computed_nodes() {
///             let inputs = read(&node.inputs, &values, run)?;
///             let outputs = run.eval(0, position, &inputs.iter().collect::<Vec<_>>())?;
///             for (&id, output) in node.outputs.iter().zip(outputs) {
///                 if main[id].variable.is_some() {
///                     run.write_variable(&main[id], output);
///                 } else {
///                     values[id.index()] = Some(output);
///                 }
///             }
///         }
///         read(&main.outputs, &values, run)
///     }
/// }
///
/// /// Variables are kept by the run, so that they outlast it and other blocks see them.
/// fn read(ids: &[ValueId], values: &[Option<Tensor>], run: &Run) -> Result<Vec<Tensor>> {
///     let main = run.program().graph().main();
///     let read_one = |&id: &ValueId| match &main[id] {
///         value if value.variable.is_some() => run.read_variable(value).cloned(),
///         value => Ok(value.constant().or(values[id.index()].as_ref()).unwrap().clone()),
///     };
///     ids.iter().map(read_one).collect()
/// }
/// #
/// # use tosa_oracle::{Attributes, DType, GraphBuilder, Op, Options, Session};
/// # let one = Tensor::from_i64(DType::Int32, &[1], &[1])?;
/// # let mut builder = GraphBuilder::new();
/// # let total = builder.variable("total", DType::Int32, [1], Some(one));
/// # let y = builder.op(Op::Add, Attributes::new(), &[total, total], "y", DType::Int32);
/// # builder.node(Op::Identity, Attributes::new(), &[y], &[total]);
/// # builder.output(y);
/// # let session = Session::new(builder.build()?, Options::default().with_executor(Stepwise))?;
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
    plain: OnceLock<Schedule>,
}

impl Program {
    pub(super) fn new(graph: Graph, options: Options) -> Self {
        Self { graph, options, plain: OnceLock::new() }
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

    /// The schedule that evaluates each node by itself.
    pub(super) fn plain_schedule(&self) -> &Schedule {
        self.plain.get_or_init(|| Schedule::plain(self))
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

    /// The reference's outputs for the node at position `node` of the block at position `block`.
    ///
    /// # Errors
    /// [`Error::Input`] if there is no such node or the inputs do not fit it, [`Error::Fault`],
    /// [`Error::Limit`] or [`Error::Interrupted`].
    pub fn eval(&mut self, block: usize, node: usize, inputs: &[&Tensor]) -> Result<Vec<Tensor>> {
        let program = self.program;
        let found = program.graph.blocks().get(block).and_then(|b| Some((b, b.nodes.get(node)?)));
        let (block, node) =
            found.filter(|(_, node)| node.inputs.len() == inputs.len()).ok_or_else(|| {
                Error::Input(format!(
                    "block {block} has no node {node} with {} inputs",
                    inputs.len()
                ))
            })?;
        for (&id, input) in node.inputs.iter().zip(inputs) {
            block[id].check_fits("tensor", input, program.options.mode.dtype(block[id].dtype))?;
        }
        // What else the executor holds is its own business.
        let held = block.bytes_of(node.inputs.iter().chain(&node.outputs), program.options.mode);
        let room = program.options.limits.memory.saturating_sub(held);
        program.plain_schedule().eval(self, block, node, inputs, room)
    }

    /// The elements that a variable has now.
    ///
    /// # Errors
    /// [`Error::Fault`] if it has no initial value and has never been written.
    pub fn read_variable(&self, variable: &Value) -> Result<&Tensor> {
        self.variables.get(&variable.name).ok_or_else(|| {
            let message =
                format!("variable {} is read before it has a value", Quoted(&variable.name));
            Fault { kind: FaultKind::Unpredictable, ..Fault::of_graph("variable_written", message) }
                .into()
        })
    }

    /// Gives a variable new elements. They outlast the run if it succeeds.
    pub fn write_variable(&mut self, variable: &Value, data: Tensor) {
        self.variables.insert(variable.name.clone(), data);
    }

    /// Counts a call of the block named `callee` by `node`, unless it only tests a loop's condition.
    pub(super) fn count_call(
        &mut self,
        block: &Block,
        node: &GraphNode,
        callee: &str,
    ) -> Result<()> {
        let attributes = &node.attributes;
        let is_test = callee == attributes.cond_graph && callee != attributes.body_graph;
        self.iterations += u64::from(!is_test);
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
