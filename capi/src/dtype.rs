//! The numbers of the element types. They never change.

use oracle::{DType, Result};

use crate::pointers::bad_argument;

/// The type of a tensor's elements. A block-scaled tensor has all its values, a byte each, and then
/// an fp8ue8m0 scale for each 32 of them.
pub type DataType = i32;

/// Type: one byte. We write 0 or 1, and take any byte but 0 as true, as the specification does.
pub const TOSA_ORACLE_BOOL: DataType = 1;
/// Type: int8_t, from -8 to 7.
pub const TOSA_ORACLE_INT4: DataType = 2;
/// Type: int8_t, or uint8_t where the graph reads it as unsigned.
pub const TOSA_ORACLE_INT8: DataType = 3;
/// Type: int16_t, or likewise uint16_t.
pub const TOSA_ORACLE_INT16: DataType = 4;
/// Type: int32_t.
pub const TOSA_ORACLE_INT32: DataType = 5;
/// Type: int64_t, sign-extended.
pub const TOSA_ORACLE_INT48: DataType = 6;
/// Type: int64_t.
pub const TOSA_ORACLE_INT64: DataType = 7;
/// Type: the int64_t entries of a shape_t, as a tensor of rank 1.
pub const TOSA_ORACLE_SHAPE: DataType = 8;
/// Type: its code in a uint16_t.
pub const TOSA_ORACLE_FP16: DataType = 9;
/// Type: its code in a uint16_t.
pub const TOSA_ORACLE_BF16: DataType = 10;
/// Type: float.
pub const TOSA_ORACLE_FP32: DataType = 11;
/// Type: its code in a byte.
pub const TOSA_ORACLE_FP8E4M3: DataType = 12;
/// Type: its code in a byte.
pub const TOSA_ORACLE_FP8E5M2: DataType = 13;
/// Type: its code in a byte.
pub const TOSA_ORACLE_FP8UE8M0: DataType = 14;
/// Type: its code in the low bits of a byte.
pub const TOSA_ORACLE_FP6E2M3: DataType = 15;
/// Type: its code in the low bits of a byte.
pub const TOSA_ORACLE_FP6E3M2: DataType = 16;
/// Type: its code in the low bits of a byte.
pub const TOSA_ORACLE_FP4E2M1: DataType = 17;
/// Type: int8_t, in units of 1/64.
pub const TOSA_ORACLE_MXINT8: DataType = 18;
/// Type: block-scaled.
pub const TOSA_ORACLE_BS32_FP8E4M3: DataType = 19;
/// Type: block-scaled.
pub const TOSA_ORACLE_BS32_FP8E5M2: DataType = 20;
/// Type: block-scaled.
pub const TOSA_ORACLE_BS32_FP6E2M3: DataType = 21;
/// Type: block-scaled.
pub const TOSA_ORACLE_BS32_FP6E3M2: DataType = 22;
/// Type: block-scaled.
pub const TOSA_ORACLE_BS32_FP4E2M1: DataType = 23;
/// Type: block-scaled.
pub const TOSA_ORACLE_BS32_MXINT8: DataType = 24;

const TYPES: &[(DataType, DType)] = &[
    (TOSA_ORACLE_BOOL, DType::Bool),
    (TOSA_ORACLE_INT4, DType::Int4),
    (TOSA_ORACLE_INT8, DType::Int8),
    (TOSA_ORACLE_INT16, DType::Int16),
    (TOSA_ORACLE_INT32, DType::Int32),
    (TOSA_ORACLE_INT48, DType::Int48),
    (TOSA_ORACLE_INT64, DType::Int64),
    (TOSA_ORACLE_SHAPE, DType::Shape),
    (TOSA_ORACLE_FP16, DType::Fp16),
    (TOSA_ORACLE_BF16, DType::Bf16),
    (TOSA_ORACLE_FP32, DType::Fp32),
    (TOSA_ORACLE_FP8E4M3, DType::Fp8E4M3),
    (TOSA_ORACLE_FP8E5M2, DType::Fp8E5M2),
    (TOSA_ORACLE_FP8UE8M0, DType::Fp8UE8M0),
    (TOSA_ORACLE_FP6E2M3, DType::Fp6E2M3),
    (TOSA_ORACLE_FP6E3M2, DType::Fp6E3M2),
    (TOSA_ORACLE_FP4E2M1, DType::Fp4E2M1),
    (TOSA_ORACLE_MXINT8, DType::MxInt8),
    (TOSA_ORACLE_BS32_FP8E4M3, DType::BlockFp8E4M3),
    (TOSA_ORACLE_BS32_FP8E5M2, DType::BlockFp8E5M2),
    (TOSA_ORACLE_BS32_FP6E2M3, DType::BlockFp6E2M3),
    (TOSA_ORACLE_BS32_FP6E3M2, DType::BlockFp6E3M2),
    (TOSA_ORACLE_BS32_FP4E2M1, DType::BlockFp4E2M1),
    (TOSA_ORACLE_BS32_MXINT8, DType::BlockMxInt8),
];

pub(crate) fn from_number(number: DataType) -> Result<DType> {
    let known = TYPES.iter().find(|known| known.0 == number);
    known.map(|known| known.1).ok_or_else(|| bad_argument(format!("dtype {number} is no type")))
}

pub(crate) fn to_number(dtype: DType) -> Result<DataType> {
    let known = TYPES.iter().find(|known| known.1 == dtype);
    let unsupported = || oracle::Error::Unsupported(format!("the C library has no type {dtype}"));
    known.map(|known| known.0).ok_or_else(unsupported)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_type_that_a_graph_can_declare_has_a_number_of_its_own() {
        for &dtype in DType::ALL.iter().filter(|dtype| !dtype.name().ends_with("fp64")) {
            assert_eq!(from_number(to_number(dtype).unwrap()).unwrap(), dtype);
        }
    }
}
