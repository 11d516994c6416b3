//! The back end of `test` and `diagnose`: a command, or a Python callable.

use std::sync::Arc;
use std::time::Duration;

use pyo3::prelude::*;
use tosa_oracle::jobs::{Backend, Function, Judge, Returned, Rig};
use tosa_oracle::{Error, MlirSyntax, Mode, Tensor, Value};

use crate::background::Caller;
use crate::errors::parse;
use crate::settings::Settings;
use crate::tensor::{PyTensor, infos, unwrap, wrap};

#[derive(FromPyObject)]
pub enum PythonBackend {
    Command(String),
    /// An `Adapter` of `_backend.py`.
    Callable {
        name: String,
        call: Py<PyAny>,
    },
}

pub fn parse_judge(name: Option<&str>) -> Result<Option<Judge>, Error> {
    name.map(|name| parse("judge", name, str::parse)).transpose()
}

pub fn parse_syntax(name: &str) -> Result<MlirSyntax, Error> {
    parse("syntax", name, tosa_oracle::jobs::parse_syntax)
}

/// What tries `backend`, or else the executor. `threads` serves if the settings give none.
pub fn rig(
    backend: Option<PythonBackend>,
    syntax: MlirSyntax,
    judge: Option<&str>,
    mut settings: Settings,
    threads: usize,
    timeout: Duration,
    caller: &Caller,
) -> Result<Rig, Error> {
    let backend = backend.map(|backend| match backend {
        PythonBackend::Command(command) => {
            Backend::Command { command, max_output: Backend::MAX_OUTPUT, syntax }
        }
        PythonBackend::Callable { name, call } => Backend::Function(Arc::new(Callable {
            name,
            call: Arc::new(call),
            caller: caller.clone(),
        })),
    });
    if settings.threads == 0 {
        settings.threads = threads;
    }
    let mut options = settings.options(Mode::Native)?;
    options.interrupt = Some(Arc::clone(&caller.interrupt));
    Rig::new(backend, parse_judge(judge)?, options, settings.threads, timeout)
}

struct Callable {
    name: String,
    call: Arc<Py<PyAny>>,
    caller: Caller,
}

impl Function for Callable {
    fn name(&self) -> &str {
        &self.name
    }

    fn call(&self, graph: &[u8], inputs: &[Tensor], outputs: &[Value]) -> Result<Returned, Error> {
        let call = Arc::clone(&self.call);
        let arguments = (graph.to_vec(), wrap(inputs.iter().cloned()), infos(outputs));
        let (answer, details, outputs): (String, String, Vec<PyTensor>) =
            self.caller.ask(move |py| call.call1(py, arguments)?.extract(py))?;
        Ok(match &*answer {
            "valid" => Returned::Outputs(unwrap(outputs)),
            "unpredictable" => Returned::Unpredictable(details),
            "illegal" => Returned::Illegal(details),
            "unsupported" => Returned::Unsupported(details),
            _ => Returned::Failed { how: answer, details },
        })
    }
}
