//! The three commands, for the wheel's console scripts.

use std::ffi::OsString;
use std::panic::catch_unwind;

use pyo3::prelude::*;
use tosa_oracle::cli;

/// What a Rust program exits with after a panic. Python's 1 would read as a verdict.
const PANICKED: u8 = 101;

fn run(py: Python, command: fn(Vec<OsString>) -> u8, args: Vec<OsString>) -> u8 {
    py.detach(|| catch_unwind(|| command(args)).unwrap_or(PANICKED))
}

#[pyfunction]
pub fn oracle(py: Python, args: Vec<OsString>) -> u8 {
    run(py, cli::oracle, args)
}

#[pyfunction]
pub fn reference_model(py: Python, args: Vec<OsString>) -> u8 {
    run(py, cli::reference_model, args)
}

#[pyfunction]
pub fn verifier(py: Python, args: Vec<OsString>) -> u8 {
    run(py, cli::verifier, args)
}
