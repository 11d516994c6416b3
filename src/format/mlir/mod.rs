//! MLIR text, in every spelling that the TOSA dialect has had since LLVM 19.
//!
//! | Step | Module |
//! |---|---|
//! | Text becomes a [`tree`] of operations, whatever they mean | [`cursor`], [`parse`] |
//! | One function is chosen | [`entry`] |
//! | Its operations become a graph's nodes | [`import`], with [`elements`] and [`locations`] |
//! | A graph becomes text | [`write`] |
//!
//! An operator's name, operands and attributes follow from its own tables and the schema's. What
//! MLIR adds to those is in [`dialect`].

mod cursor;
mod dialect;
mod elements;
mod entry;
mod import;
mod locations;
mod parse;
mod problem;
mod tree;
mod write;

pub use dialect::MlirSyntax;
pub(super) use dialect::{Field, field, is_optional};
pub(crate) use write::{Style, write, write_with_inputs};

use crate::error::Result;
use crate::graph::Graph;

/// Whether text begins as MLIR does, and not as JSON or prose.
pub(super) fn is_mlir(text: &str) -> bool {
    let mut cursor = cursor::Cursor::new(text, 0);
    match cursor.word() {
        Some(word) => dialect::role_of(word).is_some(),
        None if cursor.sees("\"") => cursor.raw_string().is_ok() && cursor.sees("("),
        None => cursor.sees("{-#") || b"%#!".iter().any(|&sigil| cursor.name(sigil).is_some()),
    }
}

/// The graph of `function`, or of the only one that can be meant. Messages call the text `name`.
pub(super) fn read(text: &str, name: &str, function: Option<&str>) -> Result<Graph> {
    let source = problem::Source::new(name, text);
    let cases = entry::parse_cases(text);
    let modules = entry::modules(&cases).map_err(|problem| source.error(problem))?;
    import::import(&source, entry::choose(&source, &cases, &modules, function)?)
}
