//! The operators, as the specification defines them: a folder or file for each of its chapters.
//!
//! An operator is one [`Operator`] value and one line in [`registry`].

pub(crate) mod activation;
pub(crate) mod binary;
pub(crate) mod comparison;
pub(crate) mod control_flow;
pub(crate) mod conversion;
pub(crate) mod custom;
pub(crate) mod data_nodes;
pub(crate) mod elementwise;
pub(crate) mod image;
pub(crate) mod layout;
pub(crate) mod reduction;
mod registry;
pub(crate) mod scatter_gather;
pub(crate) mod select;
mod selection;
pub(crate) mod shape;
pub(crate) mod shared;
pub(crate) mod signature;
pub(crate) mod spec;
mod steps;
pub(crate) mod tensor;
pub(crate) mod unary;
pub(crate) mod variable;
mod working_space;

pub use custom::{
    CustomFault, CustomNode, CustomOperator, CustomOperators, CustomResult, OpenClKernel, Workers,
};
pub use registry::Op;
pub use selection::Selection;
pub use spec::{
    Attributes, Feature, Features, Level, Mode, NanMode, ResizeMode, RoundingMode, Version,
};

/// What nearly every operator's file needs.
mod prelude {
    pub(crate) use super::spec::types::*;
    pub(crate) use super::spec::*;
    pub(crate) use crate::tensor::{DType, Tensor};
}
