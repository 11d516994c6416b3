//! `tosa-oracle diagnose`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::args::TestArgs;
use super::implementation::{ImplementationArgs, parse_seconds};
use super::outcome::{Exit, note, print, print_json};
use crate::diagnose::Conclusion;
use crate::jobs::{DiagnoseJob, DiagnoseMode, Source};

/// Judge a whole network on a back end, find the faulty operator, and make a small reproducer
///
/// Exits with 0 for a pass, 1 for a fail, 4 if there is no verdict, and 3 if the job could not be done.
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    test: TestArgs,
    /// The folder for report.html, report.json and the reproducer
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Stop after this many runs of the back end, with the best so far
    #[arg(long, value_name = "N", default_value_t = 200)]
    max_runs: usize,
    /// Start no run after this long
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    max_time: Option<Duration>,
    /// Run nothing: write the test with every tensor an output to DIR/exposed, to be run elsewhere
    #[arg(long, conflicts_with_all = ["program", "outputs"])]
    expose: bool,
    /// Run nothing: judge the files that the exposed test gave, on that test's own inputs
    #[arg(long, value_name = "DIR", conflicts_with = "program")]
    outputs: Option<PathBuf>,
    #[command(flatten)]
    implementation: ImplementationArgs,
}

pub(super) fn run(args: &Args, json: bool) -> Result<Exit> {
    let threads = args.implementation.run.execution.threads();
    let (backend, options) = args.implementation.start(threads)?;
    let (case, mut graph) = match args.test.open(&options) {
        Ok((case, graph)) => (Some(case), Ok(graph)),
        Err(error) => (None, Err(error)),
    };
    let source = Source { case: case.as_ref(), inputs: None };
    if args.expose {
        match graph.and_then(|graph| source.expose(graph, &args.output, &options)) {
            Ok((folder, outputs)) => return print_exposed(&folder, outputs, json),
            // It is reported as in any diagnosis, where an unpredictable graph is a finding.
            Err(error) => graph = Err(error),
        }
    } else if args.outputs.is_none() {
        args.implementation.warn_if_own_judge();
    }
    let job = DiagnoseJob {
        mode: args.outputs.clone().map_or(DiagnoseMode::Run(backend), DiagnoseMode::JudgeOutputs),
        test: args.test.source.path.display().to_string(),
        source,
        folder: Some(&args.output),
        max_runs: args.max_runs,
        max_time: args.max_time,
        syntax: args.implementation.syntax,
        judge: args.implementation.judge,
        threads,
    };
    let on_run = |number, purpose: &str| note(format_args!("run {number}: {purpose}"));
    let findings = match job.run(graph, &options, &on_run) {
        Ok(findings) => findings,
        Err(error) => {
            Exit::report(&error.into(), json);
            return Ok(Exit::NOT_DONE);
        }
    };
    if json {
        print_json(&findings)
    } else {
        print(format_args!("{findings}\nreport      {}", args.output.join("report.html").display()))
    }?;
    Ok(match findings.diagnosis().verdict {
        Conclusion::Pass => Exit::SUCCESS,
        Conclusion::Fail => Exit::FAILED,
        Conclusion::Unpredictable | Conclusion::Inconclusive => Exit::NO_VERDICT,
    })
}

fn print_exposed(folder: &Path, count: usize, json: bool) -> Result<Exit> {
    if json {
        print_json(&json!({ "exposed": folder.to_string_lossy(), "outputs": count }))
    } else {
        let folder = folder.display();
        print(format_args!(
            "{folder}: run it, and give the folder of its {count} outputs to --outputs"
        ))
    }?;
    Ok(Exit::SUCCESS)
}
