//! The JSON form of an array, `{"type": "int8", "data": [[1, 2], [3, 4]]}`, in which Arm's
//! published suites hold their inputs.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::error::{Error, Printable, Result};
use crate::tensor::{DType, Shape, Tensor};

#[derive(Deserialize)]
struct Array {
    #[serde(rename = "type")]
    numpy_type: String,
    data: Value,
}

/// The array in `path`, which must have this type and shape.
pub(crate) fn read(path: &Path, dtype: DType, shape: &Shape) -> Result<Tensor> {
    // Python writes non-finite numbers as bare words, which JSON lacks.
    let text = super::read_text(path)?
        .replace("Infinity", "\"inf\"")
        .replace("-\"inf", "\"-inf")
        .replace("NaN", "\"nan\"");
    let array = serde_json::from_str::<Array>(&text).map_err(|why| Error::Format(why.to_string()));
    array.and_then(|array| array.tensor(dtype, shape)).map_err(|error| error.in_file(path))
}

impl Array {
    fn tensor(&self, dtype: DType, declared: &Shape) -> Result<Tensor> {
        let (mut shape, mut level) = (Vec::new(), vec![&self.data]);
        while let Some(first) = level.first().and_then(|value| value.as_array()) {
            shape.push(first.len());
            let rows =
                level.iter().map(|row| row.as_array().filter(|row| row.len() == first.len()));
            let rows = rows
                .collect::<Option<Vec<_>>>()
                .ok_or_else(|| Error::Input("its rows differ in length".into()))?;
            level = rows.into_iter().flatten().collect();
        }
        if !declared.admits(&shape) {
            return Err(Error::Input(format!("it has shape {shape:?}, but {declared} is needed")));
        }
        let not_number = || Error::Input(format!("it holds something that is no {dtype} value"));
        let ints = || {
            level
                .iter()
                .map(|value| value.as_i64().or(value.as_bool().map(i64::from)))
                .collect::<Option<Vec<_>>>()
        };
        match (self.numpy_type.as_str(), dtype) {
            ("bool", DType::Bool)
            | ("int8", DType::Int4 | DType::Int8)
            | ("int16", DType::Int16)
            | ("int32", DType::Int32)
            | ("int64", DType::Int48 | DType::Int64 | DType::Shape) => {
                Tensor::from_i64(dtype, &shape, &ints().ok_or_else(not_number)?)
            }
            // Bit patterns: unsigned integers, and the codes of formats that NumPy lacks.
            ("uint8", DType::Int8 | DType::Fp8E5M2 | DType::MxInt8) => {
                Tensor::new(dtype, &shape, narrow::<u8>(ints()).ok_or_else(not_number)?)
            }
            ("uint16", DType::Int16) => {
                Tensor::new(dtype, &shape, narrow::<u16>(ints()).ok_or_else(not_number)?)
            }
            ("float16", DType::Fp16)
            | ("bfloat16", DType::Bf16)
            | ("float32", DType::Fp32)
            | ("float8_e4m3fn", DType::Fp8E4M3)
            | ("float8_e5m2", DType::Fp8E5M2)
            | ("float8_e8m0fnu", DType::Fp8UE8M0) => {
                let floats = level
                    .iter()
                    .map(|value| value.as_f64().or_else(|| value.as_str()?.parse().ok()));
                Tensor::from_f64(
                    dtype,
                    &shape,
                    &floats.collect::<Option<Vec<_>>>().ok_or_else(not_number)?,
                )
            }
            (other, _) => {
                Err(Error::Input(format!("it holds {}, but {dtype} is needed", Printable(other))))
            }
        }
    }
}

fn narrow<T: TryFrom<i64>>(values: Option<Vec<i64>>) -> Option<Vec<T>> {
    values?.into_iter().map(|value| value.try_into().ok()).collect()
}
