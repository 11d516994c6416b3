//! How graphs are to be run.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use pyo3::prelude::*;
use tosa_oracle::jobs::{Execution, ExecutorName, parse_level, parse_name};
use tosa_oracle::{Error, Limits, Mode, Options};

use crate::background::Caller;
use crate::custom::PythonOperator;
use crate::errors::parse;

/// What [`Options`] are made from: a `Settings` of `_arguments.py`. An executor's threads and device
/// do not survive a fork, so each process makes its own.
#[derive(Clone, FromPyObject)]
pub struct Settings {
    executor: String,
    /// With 0, the job decides.
    pub threads: usize,
    device: Option<String>,
    check: bool,
    level: String,
    strict: bool,
    max_memory: Option<u64>,
    max_iterations: Option<u64>,
    pub operators: Vec<PythonOperator>,
}

impl Settings {
    pub fn options(&self, mode: Mode) -> Result<Options, Error> {
        let level = parse("level", &self.level, parse_level)?;
        let execution = Execution {
            executor: parse("executor", &self.executor, parse_name)?,
            threads: None,
            device: self.device.clone(),
            check: self.check,
            max_memory: self.max_memory,
            max_iterations: self.max_iterations.unwrap_or(Limits::default().iterations),
        };
        if execution.executor == ExecutorName::Opencl {
            claim_opencl()?;
        }
        let mut options = execution.options(self.threads)?.with_mode(mode).with_level(level);
        options.strict = self.strict;
        for operator in &self.operators {
            options.custom_operators.register(&operator.domain, &operator.name, operator.clone());
        }
        Ok(options)
    }

    /// The options of a job that `caller` can interrupt.
    pub fn job_options(&self, caller: &Caller) -> Result<Options, Error> {
        let mut options = self.options(Mode::Native)?;
        options.interrupt = Some(Arc::clone(&caller.interrupt));
        Ok(options)
    }
}

/// A driver starts its threads once, and in a forked process would wait for them for ever.
fn claim_opencl() -> Result<(), Error> {
    static OWNER: AtomicU32 = AtomicU32::new(0);
    let process = std::process::id();
    match OWNER.compare_exchange(0, process, Relaxed, Relaxed) {
        Err(owner) if owner != process => Err(Error::Executor(
            "OpenCL was used before this process was forked, and cannot be used in it; start workers with 'spawn'".into(),
        )),
        _ => Ok(()),
    }
}
