//! The three commands, for the wheel's console scripts.

use std::ffi::OsString;
use std::panic::catch_unwind;

use pyo3::prelude::*;
use tosa_oracle::cli;

/// What a Rust program exits with after a panic. Python's 1 would read as a verdict.
const PANICKED: u8 = 101;

/// Runs the command whose name is the first argument.
#[pyfunction]
pub fn command(py: Python, args: Vec<OsString>) -> u8 {
    let run = || match args.first().and_then(|name| name.to_str()) {
        Some("tosa-oracle-ref") => cli::reference_model(args),
        Some("tosa-oracle-verify") => cli::verifier(args),
        _ => cli::oracle(args),
    };
    py.detach(|| catch_unwind(run).unwrap_or(PANICKED))
}
