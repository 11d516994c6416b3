//! `tosa_oracle._native`: what the Python package needs of the library.
//!
//! Nothing here knows NumPy. The Python half checks arguments, and turns arrays into
//! [`tensor::PyTensor`]s and back. `_native.pyi` describes this module to it.

mod backend;
mod background;
mod commands;
mod compare;
mod custom;
mod errors;
mod jobs;
mod model;
mod reports;
mod settings;
mod tensor;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        commands::command,
        compare::Comparer,
        jobs::{diagnose, expose, fuzz, generate, merge_campaigns, run_suites, verify},
        model::Model,
        reports::{describe_report, merge_reports, read_report, write_report},
        tensor::{PyTensor, shape_remedy, type_remedy},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
