//! Custom operators that are written in Python.

use std::sync::Arc;

use pyo3::prelude::*;
use tosa_oracle::{CustomFault, CustomNode, CustomOperator, CustomResult, FaultKind, Tensor};

use crate::errors::{keep, rule_of};
use crate::tensor::{Info, info, unwrap, wrap};

/// An `Adapter` of `_custom.py`.
#[derive(Clone, FromPyObject)]
pub struct PythonOperator {
    pub domain: String,
    pub name: String,
    exact: bool,
    #[pyo3(from_py_with = shared)]
    check: Arc<Py<PyAny>>,
    #[pyo3(from_py_with = shared)]
    eval: Arc<Py<PyAny>>,
}

/// A handle that any thread can clone, without the GIL.
fn shared(object: &Bound<PyAny>) -> PyResult<Arc<Py<PyAny>>> {
    Ok(Arc::new(object.clone().unbind()))
}

/// The attributes, inputs and outputs.
fn describe<'a>(node: &CustomNode<'a>) -> (&'a [u8], Vec<Info>, Vec<Info>) {
    let inputs = node.inputs().iter().enumerate();
    let inputs = inputs.map(|(i, &(dtype, shape))| info(&i.to_string(), dtype, &shape.into()));
    let outputs = node.outputs().iter().enumerate();
    let outputs = outputs.map(|(i, (_, shape))| info(&i.to_string(), node.output_type(i), shape));
    (node.attrs(), inputs.collect(), outputs.collect())
}

fn call<T>(step: impl FnOnce(Python) -> PyResult<T>) -> CustomResult<T> {
    Python::try_attach(|py| step(py).map_err(|raised| fault(py, raised)))
        .unwrap_or_else(|| Err(CustomFault::failed("Python is shutting down")))
}

fn fault(py: Python, raised: PyErr) -> CustomFault {
    let message = raised.value(py).to_string();
    if let Some(rule) = rule_of(py, &raised, FaultKind::Illegal) {
        return CustomFault::illegal(&rule, message);
    }
    if let Some(rule) = rule_of(py, &raised, FaultKind::Unpredictable) {
        return CustomFault::unpredictable(&rule, message);
    }
    let fault = CustomFault::failed(raised.to_string());
    keep(raised);
    fault
}

impl CustomOperator for PythonOperator {
    fn check_tensor_attributes(&self, node: &CustomNode) -> CustomResult<Vec<Vec<usize>>> {
        call(|py| self.check.call1(py, (describe(node),))?.extract(py))
    }

    fn eval(&self, node: &CustomNode, inputs: &[&Tensor]) -> CustomResult<Vec<Tensor>> {
        let arguments = (describe(node), wrap(inputs.iter().copied().cloned()));
        call(|py| self.eval.call1(py, arguments)?.extract(py).map(unwrap))
    }

    fn is_exact(&self) -> bool {
        self.exact
    }
}
