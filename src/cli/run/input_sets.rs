//! `run --input-sets`: one prepared graph, and a whole data set.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{iter, thread};

use anyhow::Result;
use serde_json::json;

use super::{paths, report_fallbacks};
use crate::cli::input_sets::{find, with_inputs};
use crate::cli::outcome::{Exit, describe, failure_json, note, print, print_json, progress_bar};
use crate::cli::results;
use crate::error::{Error, Printable};
use crate::exec::{MOST_STREAMS, Session};
use crate::format::output::{Marker, Transaction};
use crate::ops::Mode;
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
    let (waiting, failures) = (Mutex::new(sets.iter()), Mutex::new(BTreeMap::new()));
    let next = || waiting.lock().ok()?.next();
    let run_one = |(name, set): (&OsString, &PathBuf)| -> Result<()> {
        let (case, files) =
            (with_inputs(case, session.graph(), set), paths(files, &output.join(name))?);
        if let Err(error) = run_set(&case, session, &files) {
            session.options().check_interrupt()?;
            let mut transaction = Transaction::protecting(case.source_files());
            results::remove_outputs(&mut transaction, &files, case.output_format)?;
            transaction.commit()?;
            let shown = name.to_string_lossy();
            progress.suspend(|| note(format_args!("{}: {}", Printable(&shown), describe(&error))));
            let mut failure = failure_json(&error);
            failure["set"] = shown.into();
            let mut failures = failures.lock().unwrap_or_else(PoisonError::into_inner);
            failures.insert(name.clone(), (Exit::of(&error), failure));
        }
        progress.inc(1);
        Ok(())
    };
    // An error that is not one set's own leaves no sets for the other threads.
    let work =
        || iter::from_fn(next).try_for_each(run_one).inspect_err(|_| while next().is_some() {});
    thread::scope(|scope| {
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
        let others: Vec<_> = (1..sets_at_once(session)).filter_map(spawn).collect();
        let own = work();
        let others =
            others.into_iter().map(|other| other.join().unwrap_or_else(|p| resume_unwind(p)));
        others.fold(own, Result::and)
    })?;
    let failures = failures.into_inner().unwrap_or_else(PoisonError::into_inner);
    let (exits, failures): (Vec<_>, Vec<_>) = failures.into_values().unzip();
    let exit = exits.into_iter().fold(Exit::SUCCESS, Exit::max);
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

/// A device runs several sets side by side, while as many more are being read or written. Sets that
/// start from fresh variables must take turns.
fn sets_at_once(session: &Session) -> usize {
    let options = session.options();
    let is_on_device = options.executor.name() == "opencl" && options.mode == Mode::Native;
    let has_variables = session.graph().variables().next().is_some();
    if is_on_device && !has_variables { 2 * MOST_STREAMS } else { 1 }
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
