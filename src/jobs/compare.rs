//! Comparing two graphs of one network.

use std::path::{Path, PathBuf};

pub use crate::compare::{Comparer, Comparison, InputSet};
use crate::error::Result;
use crate::exec::Options;
use crate::format::output::Transaction;
use crate::report::{GraphPage, histograms};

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
