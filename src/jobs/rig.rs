//! What `test` and `diagnose` try, and the executor that judges it.

use std::sync::Arc;
use std::time::Duration;

use super::Function;
use crate::error::Result;
use crate::exec::Options;
use crate::format::mlir::MlirSyntax;
use crate::ops::{Level, Mode};
use crate::suite::{Implementation, Judge};

/// Someone else's implementation.
pub enum Backend {
    Command {
        /// Its words, among which `{desc}` stands for a descriptor.
        command: String,
        /// The most bytes that it may print.
        max_output: u64,
        /// The spelling of the text that `{mlir}` stands for.
        syntax: MlirSyntax,
    },
    Function(Arc<dyn Function>),
}

impl Backend {
    /// What a command may print, unless it is allowed more.
    pub const MAX_OUTPUT: u64 = 16 << 20;
}

/// An implementation, ready to be tried.
pub struct Rig {
    pub(crate) implementation: Implementation,
    pub(crate) judge: Judge,
    /// For the judge. Its `interrupt` ends the job.
    pub(crate) options: Options,
    pub(crate) timeout: Duration,
}

impl Rig {
    /// Tries `backend`, or else the executor of `options`. The judge has `threads` threads, and the
    /// rest of `options`. It is `cpu` by default, but never for the `cpu` executor. `timeout` is for
    /// one run; a function cannot be held to it.
    pub fn new(
        backend: Option<Backend>,
        judge: Option<Judge>,
        options: Options,
        threads: usize,
        timeout: Duration,
    ) -> Result<Self> {
        let implementation = match backend {
            Some(Backend::Command { command, max_output, syntax }) => Implementation::Backend(
                crate::backend::Backend::new(&command, timeout, max_output, syntax)?,
            ),
            Some(Backend::Function(function)) => Implementation::Function(function),
            None => Implementation::Executor(Arc::clone(&options.executor)),
        };
        let judge = match judge {
            _ if implementation.is_cpu() => Judge::Reference,
            chosen => chosen.unwrap_or(Judge::Cpu),
        };
        let options = Options { executor: judge.executor(threads), mode: Mode::Native, ..options };
        Ok(Self { implementation, judge, options, timeout })
    }

    /// A shell command that runs the test at `path` on this implementation, if one can.
    pub(crate) fn repeat_command(&self, path: &str) -> Option<String> {
        let path = if path.starts_with('-') { format!("./{path}") } else { path.to_owned() };
        let (timeout, level) =
            (self.timeout.as_secs_f64().to_string(), self.options.level.to_string());
        let mut words = vec!["tosa-oracle", "test", &path];
        words.extend(match &self.implementation {
            Implementation::Backend(backend) => ["--backend", &backend.command],
            Implementation::Executor(executor) => ["--executor", executor.name()],
            Implementation::Function(_) => return None,
        });
        if let Implementation::Backend(crate::backend::Backend { mlir: Some(syntax), .. }) =
            &self.implementation
        {
            words.extend(["--syntax", syntax.name()]);
        }
        words.extend(["--timeout", &timeout]);
        if self.options.level != Level::default() {
            words.extend(["--level", &level]);
        }
        if self.judge == Judge::Reference && !self.implementation.is_cpu() {
            words.extend(["--judge", self.judge.name()]);
        }
        words.extend(self.options.strict.then_some("--strict"));
        shlex::try_join(words).ok()
    }
}
