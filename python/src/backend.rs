//! The back end of `test`, `diagnose` and `fuzz`: another program, or a Python callable.

use std::sync::Arc;
use std::time::Duration;

use pyo3::prelude::*;
use tosa_oracle::jobs::parse_name;
use tosa_oracle::{Backend, Error, Judge, MlirSyntax, Options, Response};

use crate::background::Caller;
use crate::errors::parse;
use crate::tensor::{PyTensor, infos, unwrap, wrap};

/// A `Tested` of `_backend.py`.
#[derive(FromPyObject)]
pub struct Tested {
    backend: Option<PythonBackend>,
    syntax: String,
    pub judge: Option<String>,
    timeout: Duration,
}

#[derive(FromPyObject)]
enum PythonBackend {
    /// A `Program` of `_backend.py`.
    Program { kind: String, command: String, compile_only: bool },
    /// A `Callback` of `_backend.py`.
    Callable { name: String, call: Py<PyAny> },
}

pub fn parse_judge(name: Option<&str>) -> Result<Option<Judge>, Error> {
    name.map(|name| parse("judge", name, str::parse)).transpose()
}

pub fn parse_syntax(name: &str) -> Result<MlirSyntax, Error> {
    parse("syntax", name, parse_name)
}

impl Tested {
    /// The back end or, if none is given, the executor of `options`.
    pub fn backend(self, options: &Options, caller: &Caller) -> Result<Backend, Error> {
        let mut backend = match self.backend {
            Some(PythonBackend::Program { kind, command, compile_only }) => {
                let mut backend = match &*kind {
                    "backend" => Backend::command(command),
                    "worker" => Backend::worker(command),
                    "transform" => Backend::transform(command),
                    "adapter" => Backend::adapter(command),
                    _ => return Err(Error::Input(format!("{kind:?} is no kind of program"))),
                };
                backend.compile_only = compile_only;
                backend
            }
            Some(PythonBackend::Callable { name, call }) => callable(name, call, caller.clone()),
            None => Backend::executor(Arc::clone(&options.executor)),
        };
        backend.syntax = parse_syntax(&self.syntax)?;
        backend.timeout = self.timeout;
        Ok(backend)
    }
}

fn callable(name: String, call: Py<PyAny>, caller: Caller) -> Backend {
    let call = Arc::new(call);
    Backend::function(name, move |graph, inputs, outputs| {
        let call = Arc::clone(&call);
        let arguments = (graph.to_vec(), wrap(inputs.iter().cloned()), infos(outputs));
        let (answer, details, outputs): (String, String, Vec<PyTensor>) =
            caller.ask(move |py| call.call1(py, arguments)?.extract(py))?;
        Ok(match &*answer {
            "valid" => Response::valid(unwrap(outputs)),
            "unpredictable" => Response::unpredictable(details),
            "illegal" => Response::illegal(details),
            "unsupported" => Response::unsupported(details),
            how => Response::failed(how, details),
        })
    })
}
