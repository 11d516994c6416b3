//! Finding one of the workers that the Python package ships.

use std::process::{Command, Stdio};

use serde::Deserialize;

use super::{ProcessLimits, WorkerPool};
use crate::error::{Error, Printable, Result};
use crate::format::mlir::MlirSyntax;

/// The variable that names the Python to use. The package's own commands set it.
const PYTHON: &str = "TOSA_ORACLE_PYTHON";

/// What an adapter says of itself, once it has found its tools.
#[derive(Deserialize)]
pub(crate) struct Adapter {
    /// The tool and its version.
    pub label: String,
    worker: Vec<String>,
    /// The spelling of the MLIR that the installed tool reads.
    syntax: String,
    pub compile_only: bool,
}

impl Adapter {
    /// # Errors
    /// [`Error::Executor`], with the command that installs what is missing.
    pub fn find(name: &str) -> Result<Self> {
        let python = std::env::var(PYTHON).unwrap_or(crate::platform::PYTHON.into());
        let mut command = Command::new(&python);
        // With -P, no file in the current folder can stand in for a module.
        command.args(["-P", "-m", "tosa_oracle.adapters", "--describe", "--", name]);
        let printed =
            command.stdin(Stdio::null()).output().map_err(super::cannot_start(&python))?;
        let adapter = serde_json::from_slice::<Self>(&printed.stdout).ok();
        adapter.filter(|adapter| !adapter.worker.is_empty()).ok_or_else(|| {
            let log = String::from_utf8_lossy(&printed.stderr);
            let mut lines: Vec<_> = log.lines().map(|line| Printable(line).to_string()).collect();
            if log.contains("No module named") {
                lines.push(format!(
                    "The adapters are in the Python package: pip install 'tosa-oracle[{}]'. \
                     {PYTHON} names the Python that has it.",
                    Printable(name)
                ));
            }
            Error::Executor(lines.join("\n"))
        })
    }

    pub fn syntax(&self) -> MlirSyntax {
        let all = [MlirSyntax::Llvm21, MlirSyntax::Llvm22, MlirSyntax::Latest];
        all.into_iter().find(|syntax| syntax.name() == self.syntax).unwrap_or_default()
    }

    pub fn workers(&self, limits: ProcessLimits) -> WorkerPool {
        WorkerPool::of_words(self.worker.clone(), limits)
    }
}
