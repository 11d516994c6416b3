//! The library's errors as the exceptions of `_errors.py`.

use std::cell::Cell;

use pyo3::exceptions::{PyException, PyKeyboardInterrupt, PyOSError};
use pyo3::prelude::*;
use tosa_oracle::{Error, Fault, FaultKind, jobs};

const MODULE: &str = "tosa_oracle._errors";

thread_local! {
    /// What Python code raised while the library was calling it. No [`Error`] can carry that.
    static RAISED: Cell<Option<PyErr>> = const { Cell::new(None) };
}

/// Keeps an exception until the library returns to this thread's [`CallResult::of`].
pub fn keep(raised: PyErr) {
    RAISED.set(Some(raised));
}

/// How a call of the library ended.
pub struct CallResult<T> {
    result: Result<T, Error>,
    raised: Option<PyErr>,
}

impl<T> CallResult<T> {
    pub fn of(work: impl FnOnce() -> Result<T, Error>) -> Self {
        Self { result: jobs::catch_out_of_memory(work), raised: RAISED.take() }
    }

    pub fn into_result(self, py: Python) -> PyResult<T> {
        match (self.result, self.raised) {
            (Err(Error::Interrupted), Some(raised)) => Err(raised),
            // Such as KeyboardInterrupt, which counts even if the library went on without the call.
            (_, Some(raised)) if !raised.is_instance_of::<PyException>(py) => Err(raised),
            (Ok(value), _) => Ok(value),
            (Err(error), raised) => {
                let exception = exception(py, error);
                exception.set_cause(py, raised);
                Err(exception)
            }
        }
    }
}

/// Calls the library without the GIL.
pub fn detached<T: Send>(
    py: Python,
    work: impl FnOnce() -> Result<T, Error> + Send,
) -> PyResult<T> {
    py.detach(|| CallResult::of(work)).into_result(py)
}

pub fn exception(py: Python, error: Error) -> PyErr {
    let class = match &error {
        Error::Fault(fault) => return raised(fault_instance(py, fault)),
        Error::Interrupted => return PyKeyboardInterrupt::new_err(()),
        Error::Io { path, cause } => {
            let Some(code) = cause.raw_os_error() else {
                return PyOSError::new_err(error.to_string());
            };
            let text = cause.to_string().replace(&format!(" (os error {code})"), "");
            // Python chooses the subclass, such as FileNotFoundError, from the code. Windows has
            // codes of its own, and only there is the last argument read.
            return PyOSError::new_err((code, text, path.as_os_str().to_owned(), code));
        }
        Error::Format(_) => "FormatError",
        Error::Input(_) => "InputError",
        Error::Limit(_) => "LimitError",
        Error::Unsupported(_) => "UnsupportedError",
        _ => "ExecutorError",
    };
    raised(py.import(MODULE).and_then(|module| module.call_method1(class, (error.to_string(),))))
}

fn raised(instance: PyResult<Bound<PyAny>>) -> PyErr {
    instance.map_or_else(|failure| failure, PyErr::from_value)
}

fn fault_class(py: Python<'_>, kind: FaultKind) -> PyResult<Bound<'_, PyAny>> {
    let is_illegal = kind == FaultKind::Illegal;
    py.import(MODULE)?.getattr(if is_illegal { "IllegalGraphError" } else { "UnpredictableError" })
}

fn fault_instance<'py>(py: Python<'py>, fault: &Fault) -> PyResult<Bound<'py, PyAny>> {
    let instance = fault_class(py, fault.kind)?.call1((fault.to_string(), &fault.rule))?;
    instance.setattr("op", fault.op)?;
    instance.setattr("output", &fault.output)?;
    instance.setattr("location", &fault.location)?;
    Ok(instance)
}

/// The rule that `raised` names, if it is the exception for this kind of fault.
pub fn rule_of(py: Python, raised: &PyErr, kind: FaultKind) -> Option<String> {
    let is_fault = raised.is_instance(py, &fault_class(py, kind).ok()?);
    is_fault.then(|| raised.value(py).getattr("rule").ok()?.extract().ok())?
}

/// What one of the library's parsers makes of the argument called `what`.
pub fn parse<T>(what: &str, text: &str, parser: fn(&str) -> Result<T, String>) -> Result<T, Error> {
    parser(text).map_err(|why| Error::Input(format!("{what} {text:?}: {why}")))
}
