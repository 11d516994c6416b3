//! Scores `fuzz` by the reproducers that it finds for several planted faults at once.
//!
//! ```sh
//! cargo run --release --example fuzz_faults -- --draws 10 --seconds 600
//! ```

#![allow(dead_code, reason = "the modules serve the other two programs too")]

mod catalogue;
mod planted;
mod site;

use std::collections::hash_map::DefaultHasher;
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use catalogue::{CATALOGUE, Fault};
use clap::Parser;
use planted::Planted;
use serde_json::Value;
use tosa_oracle::jobs::{FuzzJob, compliance};
use tosa_oracle::{Backend, Options, Session, TestCase, Verdict, judge};

const FAULTS_AT_ONCE: usize = 5;
const MOST_CAUSES: usize = 8;

/// Plants five faults of the catalogue in one executor, and runs a campaign on it
///
/// A draw is good if each fault fails the reproducer of some cause, and there are at most eight causes.
#[derive(Parser)]
struct Args {
    /// The number of the first draw, which chooses its faults and is its campaign's seed
    #[arg(long, default_value_t = 0)]
    first: u64,
    #[arg(long, default_value_t = 1)]
    draws: u64,
    /// The length of each campaign
    #[arg(long, required_unless_present = "tests")]
    seconds: Option<u64>,
    #[arg(long)]
    tests: Option<u64>,
    #[arg(short, long)]
    jobs: Option<usize>,
    /// Keep the campaigns in this folder
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// Fail unless so many draws are good
    #[arg(long, default_value_t = 0)]
    at_least: usize,
}

fn main() -> Result<()> {
    let (args, scratch) = (Args::parse(), tempfile::tempdir()?);
    let mut good = 0;
    for draw in (args.first..).take(args.draws as usize) {
        let folder = args.keep.as_deref().unwrap_or(scratch.path()).join(draw.to_string());
        good += usize::from(is_good(draw, &folder, &args)?);
    }
    println!("{good} of {} draws are good", args.draws);
    ensure!(good >= args.at_least, "that is fewer than {}", args.at_least);
    Ok(())
}

fn is_good(draw: u64, folder: &Path, args: &Args) -> Result<bool> {
    let mut faults: Vec<&Fault> = CATALOGUE.iter().flat_map(|(_, faults)| *faults).collect();
    faults.sort_by_key(|fault| {
        let mut hasher = DefaultHasher::new();
        (draw, fault.name).hash(&mut hasher);
        hasher.finish()
    });
    faults.truncate(FAULTS_AT_ONCE);

    let time = args.seconds.map(Duration::from_secs);
    let mut job = FuzzJob { time, count: args.tests, jobs: args.jobs, ..FuzzJob::default() };
    job.tests.seed = draw;
    let backend = Backend::executor(Arc::new(Planted::several(faults.clone())));
    let report = serde_json::to_value(job.run(folder, &backend, &Options::default())?)?;
    let causes = report["causes"].as_array().map_or(&[][..], Vec::as_slice);
    println!("draw {draw}: {} tests, {} causes", report["tests"], causes.len());

    let mut missed = faults.clone();
    for cause in causes {
        let mut names = Vec::new();
        for &fault in &faults {
            if fails(fault, &cause["reproducer"])? {
                names.push(fault.name);
            }
        }
        missed.retain(|fault| !names.contains(&fault.name));
        println!("  {:>6}  {}: {}", cause["count"].to_string(), cause["title"], names.join(", "));
    }
    missed.iter().for_each(|fault| println!("  MISSED  {}", fault.name));
    Ok(missed.is_empty() && causes.len() <= MOST_CAUSES)
}

/// Whether an executor with this fault alone fails the test in `folder`.
fn fails(fault: &'static Fault, folder: &Value) -> Result<bool> {
    let (case, options) =
        (TestCase::open(folder.as_str().unwrap_or_default())?, Options::default());
    let graph = case.graph(&options)?;
    let inputs = case.inputs(&graph, &options)?;
    let session =
        Session::new(graph.clone(), options.clone().with_executor(Planted::new(fault, None)))?;
    Ok(match session.run(&inputs) {
        Ok(outputs) => {
            judge(&graph, &inputs, &outputs, compliance(&case), &options)?.verdict == Verdict::Fail
        }
        Err(_) => true,
    })
}
