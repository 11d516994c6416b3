//! An exact, fast reference for TOSA graphs, and a judge of other back ends.
//!
//! | To | Use |
//! |---|---|
//! | Read a graph, or make one | [`Graph`], [`TestCase`], [`GraphBuilder`] |
//! | Run it, as often as needed | [`Session`] with [`Options`], on [`Tensor`]s |
//! | Judge another implementation's outputs | [`judge`], [`judge_node`] |
//! | Find the operator that it gets wrong | [`diagnose()`] |
//! | Add an operator | [`CustomOperator`] |
//!
//! A broken rule of the specification is an [`Error::Fault`], which names the rule and the node.

mod backend;
pub mod cli;
mod diagnose;
mod error;
mod exec;
mod format;
mod generate;
mod graph;
#[doc(hidden)]
pub mod jobs;
mod numeric;
mod ops;
mod report;
mod suite;
mod tensor;
mod verify;

pub use diagnose::{Conclusion, Diagnosis, Evidence, NodeRef, Place, diagnose};
pub use error::{Error, Fault, FaultKind, Result};
pub use exec::{
    Cpu, DeviceInfo, Executor, Limits, OpenCl, Options, Plan, Program, Reference, Run, Session,
    Timing, bounds,
};
pub use format::mlir::MlirSyntax;
pub use graph::{Block, Graph, GraphBuilder, GraphNode, Requirements, Value, ValueId};
pub use ops::{
    Attributes, CustomFault, CustomNode, CustomOperator, CustomOperators, CustomResult, Feature,
    Features, Level, Mode, NanMode, Op, OpenClKernel, ResizeMode, RoundingMode, Version, Workers,
};
pub use suite::TestCase;
pub use tensor::{DType, Element, Shape, Tensor};
pub use verify::{Deviation, Judgement, Number, OutputJudgement, Verdict, judge, judge_node};

/// The Rust examples in the manual are tests too.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/custom-operators.md")]
mod manual {}
