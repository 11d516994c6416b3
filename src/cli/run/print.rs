//! `run --print`: the outputs' values.

use ndarray::ArrayViewD;
use serde_json::{Value, json};

use crate::graph::Graph;
use crate::tensor::{DType, Tensor};
use crate::verify::Number;

/// The `outputs` of `graph` as the numbers that they stand for. TOSA has no unsigned types, so the
/// 200 that a RESCALE with `output_unsigned` gives is kept as the int8 -56.
pub(super) fn as_meant(graph: &Graph, outputs: &[Tensor]) -> Vec<Tensor> {
    let meant = |(is_unsigned, tensor): (bool, &Tensor)| {
        if !is_unsigned || tensor.dtype() == DType::Int64 {
            return tensor.clone();
        }
        let values = tensor.to_vec().into_iter().map(|value| tensor.dtype().zero_extend(value));
        Tensor::narrowed(DType::Int64, tensor.shape(), &values.collect::<Vec<_>>())
    };
    graph.are_outputs_unsigned().zip(outputs).map(meant).collect()
}

/// Nested lists. As in every report, a float that is not finite is a string.
pub(super) fn to_json(tensor: &Tensor) -> Value {
    match tensor.dtype() {
        DType::Bool => nested(tensor.to_i64().view(), &|flag| json!(flag != 0)),
        dtype if dtype.is_float() => nested(tensor.to_f64().view(), &|x| json!(Number::Float(x))),
        _ => nested(tensor.to_i64().view(), &|value| json!(value)),
    }
}

fn nested<T: Copy>(array: ArrayViewD<T>, element: &dyn Fn(T) -> Value) -> Value {
    match array.first() {
        Some(&only) if array.ndim() == 0 => element(only),
        _ => array.outer_iter().map(|inner| nested(inner, element)).collect(),
    }
}
