//! The arguments that choose what is tested, for `test`, `diagnose` and `fuzz`.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::args::RunArgs;
use super::outcome::{catch_interrupts, warn};
use crate::exec::Options;
use crate::format::mlir::MlirSyntax;
use crate::jobs::{Backend, ExecutorName, parse_size};
use crate::suite::Judge;

#[derive(clap::Args)]
#[command(next_help_heading = "Back end")]
pub(super) struct ImplementationArgs {
    /// The command to test, in which {desc} stands for a descriptor and {mlir} for the graph as text
    /// [default: the executor]
    #[arg(long, value_name = "COMMAND", group = "program")]
    backend: Option<String>,
    /// A command that stays alive, and answers a line of JSON for each test
    #[arg(long, value_name = "COMMAND", group = "program")]
    worker: Option<String>,
    /// A command that reads {mlir} or {tosa}, and prints or writes to {out} a graph that must mean the same
    #[arg(long, value_name = "COMMAND", group = "program")]
    transform: Option<String>,
    /// A worker of the Python package
    #[arg(long, value_name = "iree|mlir|vulkan|vela", group = "program")]
    adapter: Option<String>,
    /// Expect no outputs: judge only that valid graphs are accepted, and illegal ones refused
    #[arg(long, requires = "program")]
    compile_only: bool,
    /// The spelling of the MLIR that is written
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub syntax: MlirSyntax,
    /// Fail a run that takes longer than this
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, default_value = "300")]
    timeout: Duration,
    /// Fail a run in which the back end prints more than this [default: 16M]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_output: Option<u64>,
    /// What computes the expected values. The reference confirms every failure either way
    /// [default: cpu, but reference for a run on the cpu executor]
    #[arg(long, value_name = "cpu|reference")]
    pub judge: Option<Judge>,
    #[command(flatten)]
    pub run: RunArgs,
}

pub(super) fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a positive number of seconds")
}

impl ImplementationArgs {
    /// The back end, and the options of its job, which Ctrl-C interrupts from now on. An executor
    /// has `threads` threads.
    pub fn start(&self, threads: usize) -> Result<(Backend, Options)> {
        let options = self.run.rules.apply(self.run.execution.options(threads)?);
        let mut backend =
            self.program().unwrap_or_else(|| Backend::executor(Arc::clone(&options.executor)));
        backend.compile_only = self.compile_only;
        backend.timeout = self.timeout;
        backend.max_output = self.max_output.unwrap_or(backend.max_output);
        backend.syntax = self.syntax;
        Ok((backend, Options { interrupt: Some(catch_interrupts()?), ..options }))
    }

    /// The other program that is under test, unless an executor is.
    fn program(&self) -> Option<Backend> {
        (self.backend.as_ref().map(Backend::command))
            .or(self.worker.as_ref().map(Backend::worker))
            .or(self.transform.as_ref().map(Backend::transform))
            .or(self.adapter.as_ref().map(Backend::adapter))
    }

    pub fn warn_if_own_judge(&self) {
        let is_cpu = self.program().is_none() && self.run.execution.executor == ExecutorName::Cpu;
        if is_cpu && self.judge == Some(Judge::Cpu) {
            warn(&["the cpu executor cannot be its own judge, so the reference judges".into()]);
        }
    }
}
