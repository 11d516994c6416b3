//! What is being tested: one of our executors, a command, a worker, a transform or a function.

mod executor;
mod external;
mod function;
mod transform;

use std::panic::{AssertUnwindSafe, catch_unwind};

pub(crate) use self::external::{External, Protocol};
pub(crate) use self::function::Function;
use super::{Judge, TestCase};
use crate::backend::{Answer, FailureKind, Response};
use crate::error::{Error, FaultKind, Result};
use crate::exec::{Executor, Options};
use crate::format::mlir::MlirSyntax;
use crate::generate::TestGraph;
use crate::graph::Value;
use crate::tensor::{Tensor, memory};

/// An implementation under test. Setting `options.interrupt` stops a run.
///
/// Anything that it does wrong, even a crash, is returned as a [`Response`]. An error is
/// [`Error::Interrupted`], or means that the implementation could not be tried at all.
pub(crate) trait Implementation: Send + Sync {
    /// What reports call it.
    fn label(&self) -> String;

    /// The flags that choose it on the command line, if any can.
    fn flags(&self) -> Option<Vec<&str>>;

    fn as_executor(&self) -> Option<&dyn Executor> {
        None
    }

    /// The spelling of the MLIR that it reads, if it reads any.
    fn syntax(&self) -> Option<MlirSyntax> {
        None
    }

    /// Whether it gives no outputs, and is judged only on accepting or refusing a graph.
    fn is_compile_only(&self) -> bool {
        false
    }

    /// Whether it is a transform, whose responses say if it changed the graph.
    fn is_transform(&self) -> bool {
        false
    }

    /// Runs a valid graph that is in memory.
    fn run_graph(&self, test: &TestGraph, options: &Options) -> Result<Response>;

    /// Runs a stored test. `loaded` is its graph with its inputs, or the rule that the graph breaks.
    fn run_test(
        &self,
        case: &TestCase,
        loaded: Result<&TestGraph, &Error>,
        options: &Options,
    ) -> Result<Response>;

    /// Whether this is our `cpu` executor, which must not be its own judge.
    fn is_cpu(&self) -> bool {
        self.as_executor().is_some_and(|executor| executor.name() == Judge::Cpu.name())
    }
}

/// The response of an implementation that runs in this process. A broken rule that `run` reports is
/// its answer, and a panic is its failure.
fn in_process(run: impl FnOnce() -> Result<Response>) -> Result<Response> {
    match catch_unwind(AssertUnwindSafe(|| memory::catch(run))) {
        Ok(Err(error @ (Error::Fault(_) | Error::Unsupported(_)))) => Ok(response_to(&error)),
        Ok(result) => result,
        Err(panic) => {
            let message = panic.downcast_ref::<String>().map(String::as_str);
            let message = message.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
            Ok(Response::failed("panicked", message))
        }
    }
}

fn response_to(error: &Error) -> Response {
    let answer = match (error, error.fault().map(|fault| fault.kind)) {
        (_, Some(FaultKind::Illegal)) => Answer::Illegal,
        (_, Some(FaultKind::Unpredictable)) => Answer::Unpredictable,
        (Error::Unsupported(_), _) => Answer::Unsupported,
        _ => Answer::Misbehaved(FailureKind::Crash, "the executor failed".into()),
    };
    Response::new(answer, error.to_string())
}

/// Handles a graph that cannot be written in the form that the back end takes. If the graph itself
/// is the cause, the test is skipped. Any other error is passed on.
fn graph_not_written(error: Error) -> Result<Response> {
    match error {
        Error::Fault(_) | Error::Input(_) => {
            Ok(Response::unsupported(format!("the graph cannot be written for it: {error}")))
        }
        error => Err(error),
    }
}

fn check_outputs(declared: &[Value], outputs: &[Tensor]) -> Result<()> {
    let (needed, given) = (declared.len(), outputs.len());
    if needed != given {
        return Err(Error::Input(format!("the graph has {needed}, but {given} were given")));
    }
    let mut pairs = declared.iter().zip(outputs);
    pairs.try_for_each(|(value, output)| value.check_fits("output", output, value.dtype))
}
