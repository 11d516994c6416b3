//! Scores suites by the planted faults that they catch.
//!
//! ```sh
//! cargo run --release --example faults -- SUITE...
//! ```

mod catalogue;
mod planted;
mod site;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};
use catalogue::{CATALOGUE, Fault};
use clap::Parser;
use planted::{Memo, Planted};
use rayon::prelude::*;
use serde_json::Value;
use tosa_oracle::{Cpu, Options, Session, TestCase, Verdict, judge};

/// Plants each fault of the catalogue in an executor, and finds a test that it fails
#[derive(Parser)]
struct Args {
    /// Folders to search for desc.json files; together they are one suite
    #[arg(required = true)]
    suites: Vec<PathBuf>,
    /// Only the faults whose group or name contains this text
    #[arg(long, default_value = "")]
    only: String,
    /// Fail unless this share of the faults is caught
    #[arg(long, value_name = "PERCENT", default_value_t = 0.0)]
    at_least: f64,
}

/// A fault, and the first test that was seen to catch it.
struct Entry {
    group: &'static str,
    fault: &'static Fault,
    caught_by: OnceLock<PathBuf>,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let entries: Vec<Entry> = (CATALOGUE.iter())
        .flat_map(|&(group, faults)| faults.iter().map(move |fault| (group, fault)))
        .filter(|(group, fault)| format!("{group}/{}", fault.name).contains(&args.only))
        .map(|(group, fault)| Entry { group, fault, caught_by: OnceLock::new() })
        .collect();
    let mut tests = Vec::new();
    args.suites.iter().try_for_each(|suite| find(suite, &mut tests))?;
    ensure!(!tests.is_empty() && !entries.is_empty(), "there is no test, or no such fault");
    tests.sort();
    tests.par_iter().try_for_each(|test| {
        try_test(test, &entries).with_context(|| test.display().to_string())
    })?;

    for Entry { group, fault, caught_by } in &entries {
        match caught_by.get() {
            Some(test) => println!("caught  {group}/{}  {}", fault.name, test.display()),
            None => println!("MISSED  {group}/{}", fault.name),
        }
    }
    let caught = entries.iter().filter(|entry| entry.caught_by.get().is_some()).count();
    let share = 100.0 * caught as f64 / entries.len() as f64;
    println!(
        "{caught} of {} faults ({share:.1}%) are caught by {} tests",
        entries.len(),
        tests.len()
    );
    ensure!(share >= args.at_least, "that is less than {}%", args.at_least);
    Ok(())
}

fn find(folder: &Path, tests: &mut Vec<PathBuf>) -> Result<()> {
    for entry in folder.read_dir().with_context(|| folder.display().to_string())? {
        let path = entry?.path();
        if path.is_dir() {
            find(&path, tests)?;
        } else if path.ends_with("desc.json") {
            tests.push(folder.to_owned());
        }
    }
    Ok(())
}

/// Tries on one test each fault that is still at large, and that has a place in its graph.
fn try_test(folder: &Path, entries: &[Entry]) -> Result<()> {
    let descriptor: Value = serde_json::from_slice(&std::fs::read(folder.join("desc.json"))?)?;
    // An executor sees only valid graphs, so the negative tests can catch none of these faults.
    if descriptor["expected_failure"] == true {
        return Ok(());
    }
    let bare =
        tosa_oracle::Graph::read(folder.join(descriptor["tosa_file"].as_str().unwrap_or("")))?;
    let mut suspects: Vec<&Entry> =
        entries.iter().filter(|entry| entry.caught_by.get().is_none()).collect();
    suspects.retain(|entry| planted::has_site(entry.fault, &bare));
    if suspects.is_empty() {
        return Ok(());
    }
    let (case, options) = (TestCase::open(folder)?, Options::default().with_executor(Cpu::new(1)));
    let mut graph = case.graph(&options)?;
    graph.set_outputs(
        descriptor["ofm_name"].as_array().into_iter().flatten().filter_map(Value::as_str),
    )?;
    let (inputs, memo) = (case.inputs(&graph, &options)?, Memo::default());
    let compliance = descriptor.pointer("/meta/compliance");
    for entry in suspects {
        let executor = Planted::new(entry.fault, Some(&memo));
        let session = Session::new(graph.clone(), options.clone().with_executor(executor.clone()))?;
        let is_caught = match session.run(&inputs) {
            Err(error) if !executor.has_struck() => return Err(error.into()),
            // A wrong tensor broke a later node's rule, so a valid graph was refused.
            Err(_) => true,
            Ok(_) if !executor.has_struck() => false,
            Ok(outputs) => {
                judge(&graph, &inputs, &outputs, compliance, &options)?.verdict == Verdict::Fail
            }
        };
        if is_caught {
            entry.caught_by.get_or_init(|| folder.to_owned());
        }
    }
    Ok(())
}
