//! Element types, shapes and tensors.

mod block;
mod buffer;
mod dtype;
pub(crate) mod memory;
mod quantization;
mod shape;
mod storage;
mod wide;

pub(crate) use block::{BLOCK_SIZE, scale_shape};
pub(crate) use buffer::Buffer;
pub(crate) use dtype::Class;
pub use dtype::DType;
pub use quantization::Quantization;
pub use shape::Shape;
pub(crate) use shape::{element_count, index_of};
pub use storage::{Element, Tensor};
pub(crate) use storage::{by_width, check_count};
pub(crate) use wide::{NAN_32, NAN_64, Wide};
