//! Whole jobs, as the commands, the Python package and the C library all do them.
//!
//! **Only what the crate's root exports from here is stable.** The rest is public so that the
//! crates of those two can reach it, and may change in any release.

mod backend;
mod compare;
mod diagnose;
mod embedding;
#[cfg(feature = "cli")]
mod execution;
mod exposed;
mod fuzz;
mod generate;
mod graphs;
#[cfg(feature = "cli")]
mod names;
#[cfg(feature = "cli")]
mod operator;
mod sessions;
mod test;
mod verify;

pub use crate::generate::{GraphSettings, Pattern};
pub use crate::tensor::Quantization;
pub use backend::Backend;
pub use compare::*;
pub use diagnose::{DiagnoseJob, DiagnoseMode, Findings};
pub use embedding::*;
#[cfg(feature = "cli")]
pub use execution::{Execution, ExecutorName};
pub use exposed::Source;
pub use fuzz::{FuzzJob, FuzzReport};
pub use generate::{Generated, contents, generate};
pub use graphs::*;
#[cfg(feature = "cli")]
pub use names::*;
#[cfg(feature = "cli")]
pub use operator::{Operand, operator_graph};
pub use sessions::*;
pub use test::{ReportFiles, SuiteReport, TestJob};
pub use verify::*;
