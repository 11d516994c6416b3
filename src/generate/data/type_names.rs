//! Types as a descriptor's `data_gen` names them.

use serde::{Deserialize, Deserializer, de};

use crate::error::Quoted;
use crate::tensor::DType;

pub(super) fn dtype<'de, D: Deserializer<'de>>(deserializer: D) -> Result<DType, D::Error> {
    let name = String::deserialize(deserializer)?;
    let dtype = DType::from_name(&name).filter(|t| *t != DType::Fp64 && t.block_values().is_none());
    dtype.ok_or_else(|| de::Error::custom(format!("unknown type {}", Quoted(&name))))
}

pub(super) fn optional_dtype<'de, D: Deserializer<'de>>(
    from: D,
) -> Result<Option<DType>, D::Error> {
    dtype(from).map(Some)
}
