//! A graph that is validated and prepared once, and run many times.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arc_swap::ArcSwap;

use super::executor::Variables;
use super::interrupt::{Interrupt, StopTest};
use super::{Options, Plan, Program, Run, Timing};
use crate::error::{Error, Result};
use crate::graph::Graph;
use crate::ops::Mode;
use crate::ops::spec::Kind;
use crate::tensor::{Tensor, memory};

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
    state: Option<State>,
    warnings: Vec<String>,
}

/// The variables of a graph that has some.
struct State {
    /// Held by whoever changes them, for a whole run.
    turn: Mutex<()>,
    /// Read without a lock, so that even a forked process can, whatever other threads were doing.
    variables: ArcSwap<Variables>,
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
        let plan = memory::catch(|| options.executor.prepare(&program))?;
        Ok(Arc::new(Self { plan, program }))
    }

    fn takes(&self, inputs: &[Tensor]) -> bool {
        let declared = self.program.graph().inputs();
        declared.zip(inputs).all(|(value, input)| value.shape.admits(input.shape()))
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
        if let Some(node) = nodes.find(|node| {
            node.op.kind() == Kind::Custom && node.attributes.custom_operator().is_none()
        }) {
            return Err(options.custom_operators.unknown(&node.attributes));
        }
        let state = graph.variables().next().map(|_| State {
            turn: Mutex::default(),
            variables: ArcSwap::from_pointee(graph.initial_variables()),
        });
        let is_static = graph.inputs().all(|input| input.shape.as_static().is_some());
        let program = Arc::new(Program::new(graph, options));
        let prepared = is_static.then(|| Prepared::new(Arc::clone(&program))).transpose()?;
        Ok(Self { program, prepared: Mutex::new(prepared.into_iter().collect()), state, warnings })
    }

    /// The validated graph.
    pub fn graph(&self) -> &Graph {
        self.program.graph()
    }

    /// The options that the session was made with.
    pub fn options(&self) -> &Options {
        self.program.options()
    }

    /// What is odd about the graph, though it can be run: see [`Options::strict`].
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The nodes that an executor for a device leaves to the CPU, each with the reason. With
    /// unknown dimensions, they are those of the last run.
    pub fn fallback_nodes(&self) -> Vec<String> {
        let kept = lock(&self.prepared);
        kept.last().map(|prepared| prepared.plan.fallback_nodes()).unwrap_or_default()
    }

    /// The graph's outputs, in order, for its inputs, in order.
    ///
    /// # Errors
    /// [`Error::Input`] if the inputs do not fit, [`Error::Fault`] if they break a rule,
    /// [`Error::Limit`], or what the executor reports. The variables are then as they were.
    pub fn run(&self, inputs: &[Tensor]) -> Result<Vec<Tensor>> {
        self.run_until(inputs, &|| false)
    }

    /// [`run`](Self::run), which calls `should_stop` between steps and during long ones, on the
    /// caller's thread. Unlike [`Options::interrupt`], that ends one run and leaves those of other
    /// threads alone.
    ///
    /// # Errors
    /// [`Error::Interrupted`] once `should_stop` gives `true`, or as for [`run`](Self::run).
    pub fn run_until(
        &self,
        inputs: &[Tensor],
        should_stop: &(dyn Fn() -> bool + Sync),
    ) -> Result<Vec<Tensor>> {
        Ok(self.execute(inputs, false, should_stop)?.0)
    }

    /// [`run`](Self::run), which also tells how long each step took.
    ///
    /// # Errors
    /// As for [`run`](Self::run).
    pub fn run_timed(&self, inputs: &[Tensor]) -> Result<(Vec<Tensor>, Vec<Timing>)> {
        self.execute(inputs, true, &|| false)
    }

    fn execute(
        &self,
        inputs: &[Tensor],
        is_timed: bool,
        should_stop: StopTest,
    ) -> Result<(Vec<Tensor>, Vec<Timing>)> {
        let prepared = self.prepared_for(inputs)?;
        let _turn = self.state.as_ref().map(|state| lock(&state.turn));
        let interrupt = Interrupt::new(self.options(), should_stop);
        let mut run = Run::new(&prepared.program, self.variables(), is_timed, &interrupt);
        let mut outputs = memory::catch(|| prepared.plan.run(inputs, &mut run))?;
        if self.options().mode != Mode::Native {
            // An input or a constant can be an output with no node to widen it.
            outputs = memory::catch(|| Ok(outputs.iter().map(Tensor::to_precise).collect()))?;
        } else {
            let main = prepared.program.graph().main();
            let fit =
                run.check_fit("they", main, &main.outputs, &outputs.iter().collect::<Vec<_>>());
            fit.map_err(|why| Error::Executor(format!("the executor gave wrong outputs: {why}")))?;
        }
        if let Some(state) = &self.state {
            // A caller that gave up during the last step must find the variables as they were.
            run.check_interrupt()?;
            state.variables.store(Arc::new(run.variables));
        }
        Ok((outputs, run.timings.unwrap_or_default()))
    }

    /// The graph with every shape known, as a run on these inputs would find it.
    pub(crate) fn program_for(&self, inputs: &[Tensor]) -> Result<Arc<Program>> {
        Ok(Arc::clone(&self.prepared_for(inputs)?.program))
    }

    fn prepared_for(&self, inputs: &[Tensor]) -> Result<Arc<Prepared>> {
        let (graph, options) = (self.graph(), self.options());
        graph.check_inputs(inputs, options.mode)?;
        if options.strict {
            graph.inputs().zip(inputs).try_for_each(|(value, input)| value.check_int4(input))?;
        }
        if let Some(prepared) = reuse(&mut lock(&self.prepared), inputs) {
            return Ok(prepared);
        }
        // Preparing can take seconds, for which runs of other shapes must not wait.
        let graph = graph.clone().resolved_for(inputs, options.mode, options.level)?;
        let prepared = Prepared::new(Arc::new(Program::new(graph, options.clone())))?;
        let mut kept = lock(&self.prepared);
        // Another thread may have been faster.
        if let Some(prepared) = reuse(&mut kept, inputs) {
            return Ok(prepared);
        }
        if kept.len() == PLANS_KEPT {
            kept.remove(0);
        }
        kept.push(Arc::clone(&prepared));
        Ok(prepared)
    }

    /// The elements that the variable with this tensor name has, if it has any. A run that is under
    /// way is not waited for, and has changed nothing yet.
    pub fn variable(&self, name: &str) -> Option<Tensor> {
        self.state.as_ref()?.variables.load().get(name).cloned()
    }

    /// Gives the variable with this tensor name new elements.
    ///
    /// # Errors
    /// [`Error::Input`] if there is no such variable, or its type or shape is another.
    pub fn set_variable(&self, name: &str, data: Tensor) -> Result<()> {
        self.set_variables([(name.to_owned(), data)])
    }

    /// Every variable that has elements, by tensor name, as one run left them.
    pub fn variables(&self) -> BTreeMap<String, Tensor> {
        let Some(state) = &self.state else { return Variables::new() };
        Variables::clone(&state.variables.load())
    }

    /// [`set_variable`](Self::set_variable) for several, with no run between them.
    ///
    /// # Errors
    /// As for [`set_variable`](Self::set_variable). None is then changed.
    pub fn set_variables(&self, given: impl IntoIterator<Item = (String, Tensor)>) -> Result<()> {
        let _turn = self.state.as_ref().map(|state| lock(&state.turn));
        let mut variables = self.variables();
        for (name, data) in given {
            let value = self.graph().variable(&name)?;
            value.check_fits("variable", &data, self.options().mode.dtype(value.dtype))?;
            variables.insert(name, data);
        }
        if let Some(state) = &self.state {
            state.variables.store(Arc::new(variables));
        }
        Ok(())
    }

    /// Gives every variable its initial elements again.
    pub fn reset_variables(&self) {
        if let Some(state) = &self.state {
            let _turn = lock(&state.turn);
            state.variables.store(Arc::new(self.graph().initial_variables()));
        }
    }
}

/// The plan that takes these inputs, which becomes the most recently used.
fn reuse(kept: &mut [Arc<Prepared>], inputs: &[Tensor]) -> Option<Arc<Prepared>> {
    let position = kept.iter().position(|prepared| prepared.takes(inputs))?;
    kept[position..].rotate_left(1);
    kept.last().cloned()
}
