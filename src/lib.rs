//! An exact, fast reference for TOSA graphs.

mod error;
mod generate;
mod numeric;
mod tensor;

pub use error::{Error, Fault, FaultKind, Result};
pub use tensor::{DType, Element, Shape, Tensor};
