//! Comparing two graphs of one network.

use std::path::{Path, PathBuf};

pub use crate::compare::{Comparer, Comparison, InputSet};
use crate::error::Result;
use crate::exec::Options;
use crate::format::output::Transaction;
use crate::graph::Graph;
use crate::report::{GraphPage, histograms};
use crate::tensor::Tensor;

/// One of the two graphs of a comparison.
#[derive(Clone, Copy)]
pub enum GraphName {
    A,
    B,
}

/// The input set of what a user gave. That is taken to be for the more precise graph, unless it
/// fits only the other. `read` makes a graph's inputs of it, or tells why it does not fit.
pub fn input_set<E>(
    a: &Graph,
    b: &Graph,
    read: impl Fn(GraphName) -> Result<Vec<Tensor>, E>,
) -> Result<InputSet, E> {
    let for_a = || Ok(InputSet { a: Some(read(GraphName::A)?), ..InputSet::default() });
    let for_b = || Ok(InputSet { b: Some(read(GraphName::B)?), ..InputSet::default() });
    match Comparer::is_b_the_subject(a, b) {
        true => for_a().or_else(|error| for_b().or(Err(error))),
        false => for_b().or_else(|error| for_a().or(Err(error))),
    }
}

/// The page of `compare --html`. It draws A, with the values of the first input set.
pub fn comparison_page(
    comparer: &Comparer,
    comparison: &Comparison,
    title: &str,
    options: &Options,
) -> Result<String> {
    let (graph, inputs) = comparer.first_run_of_a();
    let outputs = comparison.outputs.iter().map(ToString::to_string);
    let summary = outputs.chain([comparison.extent()]).collect::<Vec<_>>().join("\n");
    let histograms = histograms(graph, inputs, options)?;
    Ok(GraphPage { title, summary: &summary, graph, histograms, comparison: Some(comparison) }
        .to_html())
}

/// Writes a page whole or not at all, and never over one of `inputs`.
pub fn write_page(
    path: &Path,
    page: &str,
    inputs: impl IntoIterator<Item = PathBuf>,
) -> Result<()> {
    let mut files = Transaction::protecting(inputs);
    files.stage(path, |file| std::io::Write::write_all(file, page.as_bytes()))?;
    files.commit()
}
