//! An exact, fast reference for TOSA graphs.

mod backend;
#[doc(hidden)]
pub mod cli;
mod error;
mod exec;
mod format;
mod generate;
mod graph;
mod numeric;
mod ops;
mod report;
mod suite;
mod tensor;
mod verify;

pub use error::{Error, Fault, FaultKind, Result};
pub use exec::{
    Cpu, Executor, Limits, Options, Plan, Program, Reference, Run, Session, Timing, bounds,
};
pub use graph::{Block, Graph, GraphBuilder, GraphNode, Requirements, Value, ValueId};
pub use ops::{
    Attributes, Feature, Features, Level, Mode, NanMode, Op, ResizeMode, RoundingMode, Version,
};
pub use suite::TestCase;
pub use tensor::{DType, Element, Shape, Tensor};
pub use verify::{Deviation, Judgement, Number, OutputJudgement, Verdict, judge, judge_node};
