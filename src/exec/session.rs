//! A graph that is validated and prepared once, and run many times.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::executor::Variables;
use super::{Options, Plan, Program, Run, Timing};
#[cfg(doc)]
use crate::error::Error;
use crate::error::Result;
use crate::graph::Graph;
use crate::ops::{Mode, Op};
use crate::tensor::Tensor;

/// How many sets of input shapes a graph with unknown dimensions stays prepared for.
const PLANS_KEPT: usize = 4;

/// A graph that is ready to run. Threads can share it; if it has variables, they take turns.
///
/// ```
/// use tosa_oracle::{Attributes, DType, GraphBuilder, Op, Options, Session, Tensor};
///
/// let mut builder = GraphBuilder::new();
/// let x = builder.input("x", DType::Int32, [2]);
/// let y = builder.op(Op::Add, Attributes::new(), &[x, x], "y", DType::Int32);
/// builder.output(y);
/// let session = Session::new(builder.build()?, Options::default())?;
///
/// let outputs = session.run(&[Tensor::from_i64(DType::Int32, &[2], &[1, 21])?])?;
/// assert_eq!(outputs[0].as_slice(), Some(&[2, 42][..]));
///
/// let too_large = Tensor::from_i64(DType::Int32, &[2], &[0, 1 << 30])?;
/// let error = session.run(&[too_large]).unwrap_err();
/// assert_eq!(error.fault().unwrap().rule, "add.no_overflow");
/// # Ok::<(), tosa_oracle::Error>(())
/// ```
pub struct Session {
    /// The validated graph. It may have unknown dimensions, and then is never run itself.
    program: Arc<Program>,
    /// The most recently used last.
    prepared: Mutex<Vec<Arc<Prepared>>>,
    variables: Option<Mutex<Variables>>,
    warnings: Vec<String>,
}

struct Prepared {
    program: Arc<Program>,
    plan: Box<dyn Plan>,
}

impl Prepared {
    fn new(program: Arc<Program>) -> Result<Arc<Self>> {
        let (graph, options) = (program.graph(), program.options());
        graph.check_static()?;
        graph.check_memory(options.mode, options.limits.memory)?;
        Ok(Arc::new(Self { plan: options.executor.prepare(&program)?, program }))
    }

    fn takes(&self, inputs: &[Tensor]) -> bool {
        self.program
            .graph()
            .inputs()
            .zip(inputs)
            .all(|(value, input)| value.shape.admits(input.shape()))
    }
}

/// A poisoned lock is harmless here: what it guards is only ever replaced whole.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Session {
    /// Validates a graph and, unless its inputs have unknown dimensions, prepares it.
    ///
    /// # Errors
    /// [`Error::Fault`] if a rule is broken whatever the data, [`Error::Limit`],
    /// [`Error::Unsupported`] for an unknown CUSTOM operator, or what the executor reports.
    pub fn new(mut graph: Graph, options: Options) -> Result<Self> {
        graph.bind_custom_operators(&options.custom_operators);
        let graph = graph.validate(options.level)?;
        let warnings = graph.version_warnings(options.strict)?;
        let mut nodes = graph.blocks().iter().flat_map(|block| &block.nodes);
        if let Some(node) =
            nodes.find(|node| node.op == Op::Custom && node.attributes.custom_operator().is_none())
        {
            return Err(options.custom_operators.unknown(&node.attributes));
        }
        let variables = graph.variables().next().map(|_| Mutex::new(initial_variables(&graph)));
        let is_static = graph.inputs().all(|input| input.shape.as_static().is_some());
        let program = Arc::new(Program::new(graph, options));
        let prepared = is_static.then(|| Prepared::new(Arc::clone(&program))).transpose()?;
        Ok(Self {
            program,
            prepared: Mutex::new(prepared.into_iter().collect()),
            variables,
            warnings,
        })
    }

    /// The validated graph.
    pub fn graph(&self) -> &Graph {
        self.program.graph()
    }

    /// The options that the session was made with.
    pub fn options(&self) -> &Options {
        self.program.options()
    }

    /// What is odd about the graph's version, though it can be run.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The nodes that an executor for a device leaves to the CPU, each with the reason. With
    /// unknown dimensions, they are those of the last run.
    pub fn fallback_nodes(&self) -> Vec<String> {
        lock(&self.prepared)
            .last()
            .map(|prepared| prepared.plan.fallback_nodes())
            .unwrap_or_default()
    }

    /// The graph's outputs, in order, for its inputs, in order.
    ///
    /// # Errors
    /// [`Error::Input`] if the inputs do not fit, [`Error::Fault`] if they break a rule,
    /// [`Error::Limit`], or what the executor reports. The variables are then as they were.
    pub fn run(&self, inputs: &[Tensor]) -> Result<Vec<Tensor>> {
        Ok(self.execute(inputs, false)?.0)
    }

    /// [`run`](Self::run), which also tells how long each step took.
    ///
    /// # Errors
    /// As for [`run`](Self::run).
    pub fn run_timed(&self, inputs: &[Tensor]) -> Result<(Vec<Tensor>, Vec<Timing>)> {
        self.execute(inputs, true)
    }

    fn execute(&self, inputs: &[Tensor], is_timed: bool) -> Result<(Vec<Tensor>, Vec<Timing>)> {
        let prepared = self.prepared_for(inputs)?;
        let mut variables = self.variables.as_ref().map(lock);
        let mut run = Run::new(
            &prepared.program,
            variables.as_deref().cloned().unwrap_or_default(),
            is_timed,
        );
        let mut outputs = prepared.plan.run(inputs, &mut run)?;
        if self.options().mode != Mode::Native {
            // An input or a constant can be an output with no node to widen it.
            outputs = outputs.iter().map(Tensor::to_precise).collect();
        }
        if let Some(variables) = &mut variables {
            **variables = run.variables;
        }
        Ok((outputs, run.timings.unwrap_or_default()))
    }

    fn prepared_for(&self, inputs: &[Tensor]) -> Result<Arc<Prepared>> {
        let (graph, options) = (self.graph(), self.options());
        graph.check_inputs(inputs, options.mode)?;
        let mut kept = lock(&self.prepared);
        let prepared = match kept.iter().position(|prepared| prepared.takes(inputs)) {
            Some(position) => kept.remove(position),
            None => {
                let graph = graph.clone().resolved_for(inputs, options.mode, options.level)?;
                Prepared::new(Arc::new(Program::new(graph, options.clone())))?
            }
        };
        if kept.len() == PLANS_KEPT {
            kept.remove(0);
        }
        kept.push(Arc::clone(&prepared));
        Ok(prepared)
    }

    /// The elements that the variable with this tensor name has now, if it has any.
    pub fn variable(&self, name: &str) -> Option<Tensor> {
        lock(self.variables.as_ref()?).get(name).cloned()
    }

    /// Gives the variable with this tensor name new elements.
    ///
    /// # Errors
    /// [`Error::Input`] if there is no such variable, or its type or shape is another.
    pub fn set_variable(&self, name: &str, data: Tensor) -> Result<()> {
        let value = self.graph().variable(name)?;
        value.check_fits("variable", &data, self.options().mode.dtype(value.dtype))?;
        if let Some(variables) = &self.variables {
            lock(variables).insert(name.to_owned(), data);
        }
        Ok(())
    }

    /// Gives every variable its initial elements again.
    pub fn reset_variables(&self) {
        if let Some(variables) = &self.variables {
            *lock(variables) = initial_variables(self.graph());
        }
    }
}

fn initial_variables(graph: &Graph) -> Variables {
    // Reversed, so that of several declarations with data the first one counts.
    let values = graph.blocks().iter().rev().flat_map(|block| &block.values);
    let variables = values.filter(|value| value.variable.is_some());
    variables.filter_map(|value| Some((value.name.clone(), value.data.clone()?))).collect()
}
