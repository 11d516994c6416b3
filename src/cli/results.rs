//! Running a test and writing its result files: what `run` and `tosa-oracle-ref` share.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::outcome::{catch_interrupts, warn};
use crate::exec::{Options, Session, bounds};
use crate::format::TensorFormat;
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
    graph: Graph,
    names: impl IntoIterator<Item = &'a String>,
    options: Options,
) -> Result<Session> {
    let session = Session::new(graph.with_listed_outputs(names, options.level)?, options)?;
    warn(session.warnings());
    Ok(session)
}

/// Stages the first outputs as `files` and, in [`Mode::Compliance`], a `bounds_` file beside each.
///
/// Until now a signal could simply end the process. From now on it ends the transaction.
pub(super) fn stage_outputs(
    transaction: &mut Transaction,
    session: &Session,
    (inputs, outputs): (&[Tensor], &[Tensor]),
    files: &[PathBuf],
    format: TensorFormat,
) -> Result<()> {
    let bounds = match session.options().mode {
        Mode::Compliance => bounds(session.graph(), inputs, session.options())?,
        _ => Vec::new(),
    };
    transaction.stop_on(session.options().interrupt.clone().map_or_else(catch_interrupts, Ok)?);
    for (file, output) in files.iter().zip(outputs) {
        transaction.stage_tensor(file, output, format)?;
    }
    for ((file, output), bounds) in files.iter().zip(outputs).zip(&bounds) {
        // Arm's model repeats the result where the rule needs no bounds.
        transaction.stage_tensor(&bounds_path(file), bounds.as_ref().unwrap_or(output), format)?;
    }
    Ok(())
}

/// Removes what [`stage_outputs`] wrote in an earlier run.
pub(super) fn remove_outputs(
    transaction: &mut Transaction,
    files: &[PathBuf],
    format: TensorFormat,
) -> Result<()> {
    let files = files.iter().flat_map(|file| [file.clone(), bounds_path(file)]);
    let mut files = files.flat_map(|file| [format.scale_path(&file), file]);
    Ok(files.try_for_each(|file| transaction.remove(&file))?)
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
