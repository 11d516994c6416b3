//! What `test` and `diagnose` try, as their callers describe it.

use std::sync::Arc;
use std::time::Duration;

use crate::backend::{BackendCommand, Response};
use crate::error::Result;
use crate::exec::{Executor, Options};
use crate::format::mlir::MlirSyntax;
use crate::graph::Value;
use crate::ops::Mode;
use crate::suite::{Function, Harness, Implementation, Judge};
use crate::tensor::Tensor;

/// An implementation of TOSA that is to be tested.
#[derive(Clone)]
pub struct Backend {
    kind: BackendKind,
    /// A run that takes longer fails; by default 300 seconds. A function cannot be held to it.
    pub timeout: Duration,
    /// A run in which a command prints more bytes fails; by default 16 MiB.
    pub max_output: u64,
    /// The spelling of the text that `{mlir}` stands for.
    pub syntax: MlirSyntax,
}

#[derive(Clone)]
enum BackendKind {
    /// It is parsed when a job starts, once its limits are final.
    Command(String),
    InProcess(Arc<dyn Implementation>),
}

impl Backend {
    fn new(kind: BackendKind) -> Self {
        let timeout = Duration::from_secs(300);
        Self { kind, timeout, max_output: 16 << 20, syntax: MlirSyntax::default() }
    }

    /// A command as `--backend` takes it, in which `{desc}` stands for a test's descriptor and `{mlir}`
    /// for its graph as text.
    pub fn command(command: impl Into<String>) -> Self {
        Self::new(BackendKind::Command(command.into()))
    }

    /// An executor: one of ours, or your own.
    pub fn executor(executor: Arc<dyn Executor>) -> Self {
        Self::new(BackendKind::InProcess(Arc::new(executor)))
    }

    /// A function that is given the bytes of a `.tosa` file, its inputs, and the outputs that it
    /// declares. For an illegal graph both lists may be empty. Several threads may call it at once.
    ///
    /// A broken rule that it gives as an error is its answer, and a panic fails that one test.
    /// [`Error::Executor`](crate::Error::Executor) ends the whole job.
    pub fn function(
        name: impl Into<String>,
        call: impl Fn(&[u8], &[Tensor], &[Value]) -> Result<Response> + Send + Sync + 'static,
    ) -> Self {
        let function = Function { name: name.into(), call: Box::new(call) };
        Self::new(BackendKind::InProcess(Arc::new(function)))
    }

    /// The judge is `cpu` by default, but never for the `cpu` executor. It has `threads` threads, and
    /// the rest of `options`.
    pub(super) fn harness(
        &self,
        judge: Option<Judge>,
        threads: usize,
        options: &Options,
    ) -> Result<Harness> {
        let Self { timeout, max_output, syntax, .. } = *self;
        let implementation = match &self.kind {
            BackendKind::Command(text) => {
                Arc::new(BackendCommand::new(text, timeout, max_output, syntax)?)
            }
            BackendKind::InProcess(implementation) => Arc::clone(implementation),
        };
        let judge =
            if implementation.is_cpu() { Judge::Reference } else { judge.unwrap_or(Judge::Cpu) };
        let options =
            Options { executor: judge.executor(threads), mode: Mode::Native, ..options.clone() };
        Ok(Harness { implementation, judge, options, timeout })
    }
}
