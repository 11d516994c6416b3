//! Writing a suite's reports, and `tosa-oracle merge`.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::outcome::{Exit, note, print, print_json};
use crate::jobs::{FuzzReport, ReportFiles};
use crate::report::{Report, Tally, terminal};
use crate::suite::Status;

#[derive(clap::Args)]
#[command(next_help_heading = "Reports")]
pub(super) struct ReportArgs {
    /// Write the JSON report, which is what --json prints
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Write a JUnit report
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write a self-contained HTML page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

impl ReportArgs {
    pub fn files(&self) -> ReportFiles {
        ReportFiles {
            json: self.report.clone(),
            junit: self.junit.clone(),
            html: self.html.clone(),
        }
    }
}

/// Prints the report, and gives its exit code. `gap` is why it is not all that was asked for.
pub(super) fn conclude(report: &Report, gap: Option<String>, json: bool) -> Result<Exit> {
    if json { print_json(report) } else { print(terminal::summary(report)) }?;
    let none_ran = report.tally.skipped == report.tests.len();
    if let Some(why) = gap.or(none_ran.then(|| "no test was run".into())) {
        note(format_args!("error: the report is incomplete: {why}"));
        return Ok(Exit::NOT_DONE);
    }
    Ok(exit_code(report.tally_without_known()))
}

pub(super) fn exit_code(tally: Tally) -> Exit {
    match tally.worst() {
        Status::Passed | Status::Skipped => Exit::SUCCESS,
        Status::Unpredictable | Status::Inconclusive => Exit::NO_VERDICT,
        Status::Failed => Exit::FAILED,
    }
}

/// Join the JSON reports of shards or reruns into one, or the folders of fuzzing campaigns
///
/// Of a test that several have, the last one's result counts. Exits as `test` does, and with 3 if a
/// shard is missing or a test has a result in none.
#[derive(clap::Args)]
pub(super) struct MergeArgs {
    /// What `test --report` wrote, or `test --json` printed; or the folders that `fuzz` wrote
    #[arg(required = true, value_name = "REPORT")]
    inputs: Vec<PathBuf>,
    /// The campaign's folder to add the others to. It is made if it does not exist
    #[arg(short, long, value_name = "DIR", conflicts_with_all = ["report", "junit", "html"])]
    output: Option<PathBuf>,
    #[command(flatten)]
    reports: ReportArgs,
}

pub(super) fn merge(args: &MergeArgs, json: bool) -> Result<Exit> {
    if let Some(folder) = &args.output {
        return super::fuzz::conclude(&FuzzReport::merge(folder, &args.inputs)?, json);
    }
    ensure!(!args.inputs[0].is_dir(), "merging the folders of campaigns needs -o DIR");
    let mut merged = Report::read(&args.inputs[0])?;
    for path in &args.inputs[1..] {
        merged = merged.merged(Report::read(path)?)?;
    }
    // The JSON may take the place of an input, since it has all that the input had.
    let (files, gap) = (args.reports.files(), merged.gap());
    files.without_json().check(args.inputs.iter().cloned())?;
    files.write_stored(&merged, gap.as_deref())?;
    conclude(&merged, gap, json)
}
