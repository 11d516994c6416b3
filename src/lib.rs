//! An exact, fast reference for TOSA graphs, and a judge of other back ends.
//!
//! | To | Use |
//! |---|---|
//! | Read a graph, or make one | [`Graph`], [`TestCase`], [`GraphBuilder`] |
//! | Run it, as often as needed | [`Session`] with [`Options`], on [`Tensor`]s |
//! | Judge another implementation's outputs | [`judge`], [`judge_node`] |
//! | Find the operator that it gets wrong | [`diagnose()`] |
//! | Write a conformance suite | [`GenerateJob`] |
//! | Run suites on a back end | [`TestJob`], [`Backend`], [`SuiteReport`] |
//! | Run graphs in a way of your own | [`Executor`] |
//! | Add an operator | [`CustomOperator`] |
//!
//! A broken rule of the specification is an [`Error::Fault`], which names the rule and the node.
//!
//! Two Cargo features are on by default: `opencl` for that executor, and `cli` for the commands,
//! which need it. With `default-features = false` the library has neither, nor their dependencies.

// Some of what is private to the crate serves only those two.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod backend;
#[cfg(feature = "cli")]
pub mod cli;
mod compare;
mod diagnose;
mod error;
mod exec;
mod format;
mod fuzz;
mod generate;
mod graph;
#[doc(hidden)]
pub mod jobs;
mod numeric;
mod ops;
mod platform;
mod report;
mod suite;
mod tensor;
mod verify;

pub use backend::Response;
pub use diagnose::{Conclusion, Diagnosis, Evidence, NodeRef, Place, diagnose};
pub use error::{Error, Fault, FaultKind, Result};
pub use exec::{
    Cpu, Executor, Limits, Options, Plan, Program, Reference, Run, Session, Timing, bounds,
};
#[cfg(feature = "opencl")]
pub use exec::{DeviceInfo, OpenCl};
pub use format::mlir::MlirSyntax;
pub use generate::{Contents, GenerateJob};
pub use graph::{Block, Graph, GraphBuilder, GraphNode, Requirements, Value, ValueId};
pub use jobs::{Backend, ReportFiles, SuiteReport, TestJob};
/// The version of ndarray whose arrays a [`Tensor`] is made from, and viewed as.
pub use ndarray;
pub use ops::{
    Attributes, CustomFault, CustomNode, CustomOperator, CustomOperators, CustomResult, Feature,
    Features, Level, Mode, NanMode, Op, OpenClKernel, ResizeMode, RoundingMode, Selection, Version,
    Workers,
};
pub use suite::{Judge, TestCase};
pub use tensor::{DType, Element, Shape, Tensor};
pub use verify::{Deviation, Judgement, Number, OutputJudgement, Verdict, judge, judge_node};

/// The Rust examples in the manual are tests too.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/custom-operators.md")]
#[doc = include_str!("../docs/rust.md")]
mod manual {}
