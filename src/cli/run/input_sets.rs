//! `run --input-sets`: one prepared graph, and a whole data set.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::{paths, report_fallbacks};
use crate::cli::input_sets::{find, with_inputs};
use crate::cli::outcome::{Exit, describe, failure_json, note, print, print_json, progress_bar};
use crate::cli::results;
use crate::error::{Error, Printable};
use crate::exec::Session;
use crate::format::output::{Marker, Transaction};
use crate::suite::TestCase;

pub(super) fn run(
    case: &TestCase,
    session: &Session,
    files: &[(String, String)],
    sets: &Path,
    output: &Path,
    json: bool,
) -> Result<Exit> {
    let sets = find(case, sets, Some(output), session.graph().inputs().len() == 1)?;
    paths(files, output)?;
    // Until the last set is done, the folder may hold an earlier run's outputs for some.
    std::fs::create_dir_all(output).map_err(Error::io(output))?;
    let mut marker = Marker::lock(output, session.options().interrupt.as_deref())?;
    marker.begin(sets.keys())?;
    let progress = progress_bar(sets.len());
    let (mut exit, mut failures) = (Exit::SUCCESS, Vec::new());
    for (name, set) in progress.wrap_iter(sets.iter()) {
        let (case, files) =
            (with_inputs(case, session.graph(), set), paths(files, &output.join(name))?);
        if let Err(error) = run_set(&case, session, &files) {
            session.options().check_interrupt()?;
            let mut transaction = Transaction::protecting(case.source_files());
            results::remove_outputs(&mut transaction, &files, case.output_format)?;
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

fn run_set(case: &TestCase, session: &Session, files: &[PathBuf]) -> Result<()> {
    let inputs = case.inputs(session.graph(), session.options())?;
    session.reset_variables();
    let outputs = session.run(&inputs)?;
    let mut transaction = Transaction::protecting(case.source_files());
    results::stage_outputs(
        &mut transaction,
        session,
        (&inputs, &outputs),
        files,
        case.output_format,
    )?;
    Ok(transaction.commit()?)
}
