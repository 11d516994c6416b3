//! What `test`, `diagnose` and `fuzz` try, as their callers describe it.

use std::sync::Arc;
use std::time::Duration;

use crate::backend::{Adapter, BackendCommand, ProcessLimits, Response, WorkerPool};
use crate::error::{Error, Result};
use crate::exec::{Executor, Options};
use crate::format::mlir::MlirSyntax;
use crate::graph::Value;
use crate::ops::Mode;
use crate::suite::{External, Function, Harness, Implementation, Judge, Protocol};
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
    /// Whether another program is judged only on accepting valid graphs and refusing illegal ones.
    pub compile_only: bool,
}

#[derive(Clone)]
enum BackendKind {
    /// These three are parsed when a job starts, once their limits are final.
    Command(String),
    Worker(String),
    Transform(String),
    Adapter(String),
    InProcess(Arc<dyn Implementation>),
}

impl Backend {
    fn new(kind: BackendKind) -> Self {
        let timeout = Duration::from_secs(300);
        Self {
            kind,
            timeout,
            max_output: 16 << 20,
            syntax: MlirSyntax::default(),
            compile_only: false,
        }
    }

    /// A command as `--backend` takes it, in which `{desc}` stands for a test's descriptor and `{mlir}`
    /// for its graph as text.
    pub fn command(command: impl Into<String>) -> Self {
        Self::new(BackendKind::Command(command.into()))
    }

    /// A command as `--worker` takes it, which answers a line of JSON for each test.
    pub fn worker(command: impl Into<String>) -> Self {
        Self::new(BackendKind::Worker(command.into()))
    }

    /// A command as `--transform` takes it, which turns a graph into one that must mean the same.
    pub fn transform(command: impl Into<String>) -> Self {
        Self::new(BackendKind::Transform(command.into()))
    }

    /// One of the Python package's adapters, which chooses its own syntax.
    #[doc(hidden)]
    pub fn adapter(name: impl Into<String>) -> Self {
        Self::new(BackendKind::Adapter(name.into()))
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
        let implementation = self.implementation()?;
        let judge =
            if implementation.is_cpu() { Judge::Reference } else { judge.unwrap_or(Judge::Cpu) };
        let options =
            Options { executor: judge.executor(threads), mode: Mode::Native, ..options.clone() };
        Ok(Harness { implementation, judge, options, timeout: self.timeout })
    }

    fn implementation(&self) -> Result<Arc<dyn Implementation>> {
        let Self { timeout, max_output, mut syntax, mut compile_only, .. } = *self;
        let limits = ProcessLimits { timeout, max_output };
        let (protocol, label, flag) = match &self.kind {
            BackendKind::Command(text) | BackendKind::Transform(text) if compile_only => {
                let command = BackendCommand::compiler(text, limits)?;
                (Protocol::Command(command), text.clone(), ("--backend", text.clone()))
            }
            BackendKind::Command(text) => {
                let command = BackendCommand::runner(text, limits)?;
                (Protocol::Command(command), text.clone(), ("--backend", text.clone()))
            }
            BackendKind::Transform(text) => {
                let command = BackendCommand::compiler(text, limits)?;
                let label = format!("{text} (transform)");
                (Protocol::Transform(command), label, ("--transform", text.clone()))
            }
            BackendKind::Worker(text) => {
                let workers = WorkerPool::new(text, limits)?;
                (Protocol::Worker(workers), text.clone(), ("--worker", text.clone()))
            }
            BackendKind::Adapter(name) => {
                let adapter = Adapter::find(name)?;
                syntax = adapter.syntax();
                compile_only |= adapter.compile_only;
                (
                    Protocol::Worker(adapter.workers(limits)),
                    adapter.label,
                    ("--adapter", name.clone()),
                )
            }
            BackendKind::InProcess(_) if compile_only => {
                return Err(Error::Input(
                    "only another program can be tested as compile only".into(),
                ));
            }
            BackendKind::InProcess(implementation) => return Ok(Arc::clone(implementation)),
        };
        Ok(Arc::new(External { protocol, label, flag, syntax, compile_only }))
    }
}
