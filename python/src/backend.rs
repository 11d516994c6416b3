//! The back end of `test` and `diagnose`: a command, or a Python callable.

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
    parse("syntax", name, parse_name)
}

impl Tested {
    /// The back end or, if none is given, the executor of `options`.
    pub fn backend(self, options: &Options, caller: &Caller) -> Result<Backend, Error> {
        let mut backend = match self.backend {
            Some(PythonBackend::Command(command)) => Backend::command(command),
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
