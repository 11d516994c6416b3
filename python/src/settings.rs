//! How graphs are to be run.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use pyo3::prelude::*;
use tosa_oracle::jobs::parse_level;
use tosa_oracle::{Cpu, CustomOperators, Error, Executor, Mode, OpenCl, Options, Reference};

use crate::custom::PythonOperator;
use crate::errors::parse;

/// What [`Options`] are made from. An executor's threads and device do not survive a fork, so
/// each process makes its own.
#[pyclass(module = "tosa_oracle._native", frozen, from_py_object)]
#[derive(Clone)]
pub struct Settings {
    executor: String,
    /// With 0, the job decides.
    pub threads: usize,
    device: Option<String>,
    level: String,
    strict: bool,
    max_memory: Option<u64>,
    max_iterations: Option<u64>,
    custom_operators: CustomOperators,
    pub calls_python: bool,
}

#[pymethods]
impl Settings {
    #[new]
    #[expect(clippy::too_many_arguments, reason = "Python gives them by name")]
    fn new(
        executor: String,
        threads: usize,
        device: Option<String>,
        level: String,
        strict: bool,
        max_memory: Option<u64>,
        max_iterations: Option<u64>,
        operators: Vec<PythonOperator>,
    ) -> Self {
        let (calls_python, mut custom_operators) =
            (!operators.is_empty(), CustomOperators::default());
        for operator in operators {
            custom_operators.register(operator.domain.clone(), operator.name.clone(), operator);
        }
        Self {
            executor,
            threads,
            device,
            level,
            strict,
            max_memory,
            max_iterations,
            custom_operators,
            calls_python,
        }
    }
}

impl Settings {
    pub fn options(&self, mode: Mode) -> Result<Options, Error> {
        let level = parse("level", &self.level, parse_level)?;
        let mut options = Options::default().with_mode(mode).with_level(level);
        options.executor = self.executor()?;
        options.strict = self.strict;
        options.limits.memory = self.max_memory.unwrap_or(options.limits.memory);
        options.limits.iterations = self.max_iterations.unwrap_or(options.limits.iterations);
        options.custom_operators = self.custom_operators.clone();
        Ok(options)
    }

    fn executor(&self) -> Result<Arc<dyn Executor>, Error> {
        Ok(match &*self.executor.to_ascii_lowercase() {
            "reference" => Arc::new(Reference::new()),
            "cpu" => Arc::new(Cpu::new(self.threads)),
            "opencl" => {
                claim_opencl()?;
                Arc::new(self.device.as_deref().map_or_else(OpenCl::new, OpenCl::on_device)?)
            }
            other => {
                return Err(Error::Input(format!(
                    "executor {other:?}: expected reference, cpu or opencl"
                )));
            }
        })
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
