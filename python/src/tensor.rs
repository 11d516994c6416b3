//! Tensors, and their descriptions, as they cross into Python.

use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use pyo3::types::PyByteArray;
use tosa_oracle::jobs::{self, tensor_from_bytes};
use tosa_oracle::{DType, Error, Shape, Tensor, Value};

use crate::errors::exception;

/// A name, a type's name, and the dimensions as far as they are known.
pub type Info = (String, &'static str, Option<Vec<Option<usize>>>);

pub fn info(name: &str, dtype: DType, shape: &Shape) -> Info {
    (name.to_owned(), dtype.name(), shape.dims())
}

pub fn infos<'a>(values: impl IntoIterator<Item = &'a Value>) -> Vec<Info> {
    values.into_iter().map(|value| info(&value.name, value.dtype, &value.shape)).collect()
}

/// Elements are copied both ways, so neither side can change what the other holds.
#[pyclass(name = "Tensor", module = "tosa_oracle._native", frozen, from_py_object)]
#[derive(Clone)]
pub struct PyTensor(pub Tensor);

pub fn wrap(tensors: impl IntoIterator<Item = Tensor>) -> Vec<PyTensor> {
    tensors.into_iter().map(PyTensor).collect()
}

pub fn unwrap(tensors: Vec<PyTensor>) -> Vec<Tensor> {
    tensors.into_iter().map(|tensor| tensor.0).collect()
}

#[pymethods]
impl PyTensor {
    #[new]
    fn new(py: Python, dtype: &str, shape: Vec<usize>, data: PyBuffer<u8>) -> PyResult<Self> {
        jobs::require_memory(data.len_bytes()).map_err(|error| exception(py, error))?;
        let bytes = data.to_vec(py)?;
        DType::from_name(dtype)
            .ok_or_else(|| Error::Input(format!("there is no type {dtype}")))
            .and_then(|dtype| tensor_from_bytes(dtype, &shape, bytes))
            .map(Self)
            .map_err(|error| exception(py, error))
    }

    /// The type's name, the shape, and the elements.
    fn parts<'py>(&self, py: Python<'py>) -> PyResult<(&str, &[usize], Bound<'py, PyByteArray>)> {
        let bytes = self.0.bytes();
        // Unlike `PyByteArray::new`, this raises MemoryError where that would panic.
        let data = PyByteArray::new_with(py, bytes.len(), |data| {
            data.copy_from_slice(bytes);
            Ok(())
        })?;
        Ok((self.0.dtype().name(), self.0.shape(), data))
    }

    fn with_scales(&self, py: Python, scales: &Self) -> PyResult<Self> {
        let joined = jobs::catch_out_of_memory(|| Tensor::block_scaled(&self.0, &scales.0));
        joined.map(Self).map_err(|error| exception(py, error))
    }

    fn values_and_scales(&self) -> Option<(Self, Self)> {
        self.0.values_and_scales().map(|(values, scales)| (Self(values), Self(scales)))
    }
}

/// What ends the message on an array whose type, such as `f8`, is not the one needed.
#[pyfunction]
pub fn type_remedy(code: &str, needed: &str) -> String {
    DType::from_name(needed).map(|needed| jobs::type_remedy(code, needed)).unwrap_or_default()
}

/// What ends the message on an array whose shape is not the one needed.
#[pyfunction]
pub fn shape_remedy(given: Vec<usize>, needed: Vec<Option<usize>>) -> String {
    jobs::shape_remedy(&given, &Shape::with_unknowns(needed))
}
