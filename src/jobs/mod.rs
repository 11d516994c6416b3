//! Whole jobs, as the commands and the Python package both do them.
//!
//! **This module is outside the promise of stability.** It is public only so that the package's
//! crate can reach it, and may change in any release.

mod diagnose;
mod embedding;
pub(crate) mod exposed;
mod generate;
mod graphs;
mod names;
mod rig;
mod test;
mod verify;

pub use diagnose::{DiagnoseJob, Findings};
pub use embedding::{
    catch_out_of_memory, require_memory, restore_case, save_case, shape_remedy, type_remedy,
    unsigned_input_warning,
};
pub use generate::{GenerateJob, Generated};
pub use graphs::{
    compliance, graph_from_bytes, judge_outputs, open, random_inputs, tensor_from_bytes,
    tensor_names,
};
pub(crate) use names::parse_extension;
pub use names::{
    Choice, parse_extension_or_none, parse_level, parse_op, parse_profile, parse_syntax,
    parse_version,
};
pub use rig::{Backend, Rig};
pub(crate) use test::Plan;
pub use test::{ReportFiles, SuiteReport, TestJob};
pub use verify::verify;

pub use crate::backend::{Function, Returned};
pub use crate::suite::Judge;
