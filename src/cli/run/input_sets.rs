//! `run --input-sets`: one prepared graph, and a whole data set.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde_json::json;

use super::{paths, report_fallbacks};
use crate::cli::outcome::{
    Exit, describe, failure_json, note, print, print_json, progress_bar, warn,
};
use crate::cli::results;
use crate::error::{Error, Printable};
use crate::exec::Session;
use crate::format::output::{FileNames, Marker, Transaction};
use crate::suite::TestCase;

pub(super) fn run(
    case: &TestCase,
    session: &Session,
    files: &[(String, String)],
    sets: &Path,
    output: &Path,
    json: bool,
) -> Result<Exit> {
    let sets = find(case, sets, output, session.graph().inputs().len() == 1)?;
    paths(files, output)?;
    // Until the last set is done, the folder may hold an earlier run's outputs for some.
    std::fs::create_dir_all(output).map_err(Error::io(output))?;
    let mut marker = Marker::lock(output, session.options().interrupt.as_deref())?;
    marker.begin(sets.keys())?;
    let progress = progress_bar(sets.len());
    let (mut exit, mut failures) = (Exit::SUCCESS, Vec::new());
    for (name, set) in progress.wrap_iter(sets.iter()) {
        let (case, files) = (with_inputs(case, session, set), paths(files, &output.join(name))?);
        if let Err(error) = run_set(&case, session, &files) {
            session.options().check_interrupt()?;
            let mut transaction = Transaction::protecting(case.source_files());
            results::remove_outputs(&mut transaction, &files)?;
            transaction.commit()?;
            let name = name.to_string_lossy();
            progress.suspend(|| note(format_args!("{}: {}", Printable(&name), describe(&error))));
            exit = exit.max(Exit::of(&error));
            let mut failure = failure_json(&error);
            failure["set"] = name.into();
            failures.push(failure);
        }
    }
    progress.finish_and_clear();
    marker.finish()?;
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

/// The sets in `folder`, by name: its folders and, if one file is a whole set, its `.npy` files.
fn find(
    case: &TestCase,
    folder: &Path,
    output: &Path,
    file_is_set: bool,
) -> Result<BTreeMap<OsString, PathBuf>> {
    let entries = std::fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut entries: Vec<PathBuf> = entries.map_err(Error::io(folder))?;
    entries.sort();
    let output = output.canonicalize().ok();
    entries.retain(|path| output.is_none() || path.canonicalize().ok() != output);

    let shown = |path: &Path| Printable(&path.to_string_lossy()).to_string();
    let own_files = Transaction::protecting(case.source_files());
    let (mut sets, mut skipped) = (BTreeMap::new(), Vec::new());
    for path in entries {
        let is_array = path.extension().is_some_and(|end| end.eq_ignore_ascii_case("npy"));
        let name = match path.file_name() {
            Some(name) if name.as_encoded_bytes().starts_with(b".") => None,
            name if path.is_dir() => name,
            _ => path.file_stem().filter(|_| is_array && file_is_set),
        };
        match name.map(|name| sets.insert(name.to_owned(), path.clone())) {
            Some(Some(other)) => {
                bail!(
                    "the sets {} and {} would have one output folder",
                    shown(&other),
                    shown(&path)
                )
            }
            None if !own_files.protects(&path) => skipped.push(path),
            _ => {}
        }
    }
    if sets.is_empty() {
        bail!("{} holds no input sets", folder.display());
    }
    if let Some(first) = skipped.first() {
        let more = match skipped.len() - 1 {
            0 => String::new(),
            count => format!(" and {count} more"),
        };
        warn(&[format!("not an input set, and so not run: {}{more}", shown(first))]);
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

fn run_set(case: &TestCase, session: &Session, files: &[PathBuf]) -> Result<()> {
    let inputs = case.inputs(session.graph(), session.options())?;
    session.reset_variables();
    let outputs = session.run(&inputs)?;
    let mut transaction = Transaction::protecting(case.source_files());
    results::stage_outputs(&mut transaction, session, (&inputs, &outputs), files)?;
    Ok(transaction.commit()?)
}
