//! `run --input-sets`: one prepared graph, and a whole data set.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde_json::json;

use super::{paths, report_fallbacks};
use crate::cli::outcome::{Exit, describe, failure_json, note, print, print_json, progress_bar};
use crate::cli::results;
use crate::error::{Error, Printable};
use crate::exec::Session;
use crate::format::output::{FileNames, Transaction};
use crate::suite::TestCase;

pub(super) fn run(
    case: &TestCase,
    session: &Session,
    files: &[(String, String)],
    sets: &Path,
    output: &Path,
    json: bool,
) -> Result<Exit> {
    let sets = find(sets, output, session.graph().inputs().len() == 1)?;
    let progress = progress_bar(sets.len());
    let (mut exit, mut failures) = (Exit::SUCCESS, Vec::new());
    for set in progress.wrap_iter(sets.iter()) {
        let name = if set.is_dir() { set.file_name() } else { set.file_stem() }.unwrap_or_default();
        if let Err(error) =
            run_set(with_inputs(case, session, set), session, files, &output.join(name))
        {
            let name = name.to_string_lossy();
            progress.suspend(|| note(format_args!("{}: {}", Printable(&name), describe(&error))));
            exit = exit.max(Exit::of(&error));
            let mut failure = failure_json(&error);
            failure["set"] = name.into();
            failures.push(failure);
        }
    }
    progress.finish_and_clear();
    let (valid, fallbacks) = (sets.len() - failures.len(), report_fallbacks(session));
    if json {
        let status = match exit {
            Exit::SUCCESS => "valid",
            Exit::UNPREDICTABLE => "unpredictable",
            _ => "error",
        };
        print_json(&json!({
            "status": status, "sets": sets.len(), "valid": valid, "failures": failures, "fallback_nodes": fallbacks,
        }))?;
    } else {
        print(format_args!("{valid} of {} sets -> {}", sets.len(), output.display()))?;
    }
    Ok(exit)
}

/// The folders in `folder` by name or, if it has none and one file is a whole set, its `.npy` files.
fn find(folder: &Path, output: &Path, file_is_set: bool) -> Result<Vec<PathBuf>> {
    let entries = std::fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut entries: Vec<PathBuf> = entries.map_err(Error::io(folder))?;
    let output = output.canonicalize().ok();
    let is_hidden = |path: &Path| {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
    };
    entries.retain(|path| {
        !is_hidden(path) && (output.is_none() || path.canonicalize().ok() != output)
    });
    entries.sort();
    let is_array = |path: &&PathBuf| path.extension().is_some_and(|extension| extension == "npy");
    let mut sets: Vec<_> = entries.iter().filter(|path| path.is_dir()).cloned().collect();
    if sets.is_empty() && file_is_set {
        sets = entries.iter().filter(is_array).cloned().collect();
    }
    if sets.is_empty() {
        bail!("{} holds no input sets", folder.display());
    }
    Ok(sets)
}

/// The test with a set's files: named as in the descriptor or else after the inputs.
fn with_inputs(case: &TestCase, session: &Session, set: &Path) -> TestCase {
    let (mut with_set, mut names) = (case.clone(), FileNames::default());
    let listed = &case.descriptor;
    for value in session.graph().inputs() {
        let by_tensor = set.join(names.for_tensor(&value.name));
        let position = listed.ifm_name.iter().position(|name| *name == value.name);
        let by_descriptor = position
            .and_then(|i| Path::new(&listed.ifm_file[i]).file_name())
            .map(|file| set.join(file));
        let file =
            by_descriptor.filter(|file| file.exists() || !by_tensor.exists()).unwrap_or(by_tensor);
        // What `-i` gives serves the sets that have no file of their own.
        if set.is_file() || file.exists() || !case.is_given(&value.name) {
            with_set.set_input(&value.name, if set.is_file() { set.to_owned() } else { file });
        }
    }
    with_set
}

fn run_set(
    case: TestCase,
    session: &Session,
    files: &[(String, String)],
    folder: &Path,
) -> Result<()> {
    let inputs = case.inputs(session.graph(), session.options())?;
    session.reset_variables();
    let outputs = session.run(&inputs)?;
    let mut transaction = Transaction::protecting(case.source_files());
    results::stage_outputs(&mut transaction, session, (&inputs, &outputs), &paths(files, folder)?)?;
    Ok(transaction.commit()?)
}
