//! Running a test and writing its result files: what `run` and `tosa-oracle-ref` share.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::outcome::warn;
use crate::exec::{Options, Session, bounds};
use crate::format::output::Transaction;
use crate::graph::Graph;
use crate::ops::Mode;
use crate::suite::read_value;
use crate::tensor::Tensor;

/// The mode for precise results, which are judged against if they come with bounds.
pub(super) fn mode(is_precise: bool, has_bounds: bool) -> Mode {
    match (is_precise, has_bounds) {
        (false, _) => Mode::Native,
        (true, false) => Mode::Precise,
        (true, true) => Mode::Compliance,
    }
}

/// A session whose outputs are the tensors of these names. Its warnings have been printed.
pub(super) fn session<'a>(
    mut graph: Graph,
    names: impl IntoIterator<Item = &'a String>,
    options: Options,
) -> Result<Session> {
    if let Err(error) = graph.set_outputs(names) {
        // An illegal graph need not have the outputs that its descriptor lists.
        graph.validate(options.level)?;
        return Err(error.into());
    }
    let session = Session::new(graph, options)?;
    warn(session.warnings());
    Ok(session)
}

/// Stages the first outputs as `files` and, in [`Mode::Compliance`], a `bounds_` file beside each.
pub(super) fn stage_outputs(
    transaction: &mut Transaction,
    session: &Session,
    (inputs, outputs): (&[Tensor], &[Tensor]),
    files: &[PathBuf],
) -> Result<()> {
    for (file, output) in files.iter().zip(outputs) {
        transaction.stage_npy(file, output)?;
    }
    if session.options().mode == Mode::Compliance {
        let bounds = bounds(session.graph(), inputs, session.options())?;
        for ((file, output), bounds) in files.iter().zip(outputs).zip(&bounds) {
            // Arm's model repeats the result where the rule needs no bounds.
            transaction.stage_npy(&bounds_path(file), bounds.as_ref().unwrap_or(output))?;
        }
    }
    Ok(())
}

fn bounds_path(file: &Path) -> PathBuf {
    let mut name = std::ffi::OsString::from("bounds_");
    name.push(file.file_name().unwrap_or_default());
    file.with_file_name(name)
}

/// Sets each named variable from its file.
pub(super) fn load_variables<'a>(
    session: &Session,
    files: impl IntoIterator<Item = &'a (String, PathBuf)>,
) -> Result<()> {
    for (name, file) in files {
        let value = session.graph().variable(name)?;
        session.set_variable(name, read_value(file, value, session.options().mode)?)?;
    }
    Ok(())
}

/// Stages each named variable that has a value.
pub(super) fn stage_variables(
    transaction: &mut Transaction,
    session: &Session,
    files: &[(String, PathBuf)],
) -> Result<()> {
    for (name, file) in files {
        session.graph().variable(name)?;
        if let Some(data) = session.variable(name) {
            transaction.stage_npy(file, &data)?;
        }
    }
    Ok(())
}
