//! How to mend an array of the wrong type or shape, in NumPy's terms. Each text ends a message, and
//! is empty if there is no likely cause.

use crate::tensor::{DType, Shape};

/// What ends the message on an array whose type is not the one needed. `code` is that type as a
/// `.npy` header has it, such as `f8`.
pub fn for_type(code: &str, needed: DType) -> String {
    let (is_float, is_integer) = (code.starts_with('f'), code.starts_with(['i', 'u', 'b']));
    let numpy_type = match needed {
        DType::Int4 | DType::Int8 | DType::Int16 if is_float => {
            return ": quantise it with the model's scale and zero point".into();
        }
        _ if !is_float && !is_integer => return String::new(),
        DType::Bool => "np.bool_",
        DType::Int4 | DType::Int8 => "np.int8",
        DType::Int16 => "np.int16",
        DType::Int32 => "np.int32",
        DType::Int48 | DType::Int64 | DType::Shape => "np.int64",
        DType::Fp16 => "np.float16",
        DType::Fp32 => "np.float32",
        DType::Bf16 => "ml_dtypes.bfloat16",
        DType::Fp8E4M3 => "ml_dtypes.float8_e4m3fn",
        DType::Fp8E5M2 => "ml_dtypes.float8_e5m2",
        _ => return String::new(),
    };
    format!(": convert it with x.astype({numpy_type})")
}

/// What ends the message on an array whose shape is not the one needed.
pub fn for_shape(given: &[usize], needed: &Shape) -> String {
    let remedy = match *given {
        _ if needed.admits(&[&[1], given].concat()) => "add the batch dimension with x[np.newaxis]",
        [1, ref rest @ ..] if needed.admits(rest) => "drop the first dimension with x[0]",
        [n, c, h, w] if needed.admits(&[n, h, w, c]) => {
            "put the channels last with x.transpose(0, 2, 3, 1)"
        }
        [n, h, w, c] if needed.admits(&[n, c, h, w]) => {
            "put the channels first with x.transpose(0, 3, 1, 2)"
        }
        [_, ref rest @ ..] if needed.admits(&[&[1], rest].concat()) => {
            "the graph takes one sample at a time, as in x[:1]"
        }
        _ => return String::new(),
    };
    format!(": {remedy}")
}
