//! Writing a suite's reports, and `tosa-oracle merge`.

use std::path::PathBuf;

use anyhow::Result;

use super::outcome::{Exit, note, print, print_json};
use crate::format::output::Transaction;
use crate::jobs::ReportFiles;
use crate::report::{Report, terminal};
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
    /// Finds out now, not after hours of tests, that a report cannot be written.
    pub fn check_writable(&self) -> Result<()> {
        let mut transaction = Transaction::default();
        let mut paths = [&self.report, &self.junit, &self.html].into_iter().flatten();
        Ok(paths.try_for_each(|path| transaction.stage(path, |_| Ok(())))?)
    }

    /// Writes and prints the report, and gives the exit code that it calls for.
    pub fn finish(&self, report: &Report, is_partial: bool, json: bool) -> Result<Exit> {
        let (junit, html) = (self.junit.as_deref(), self.html.as_deref());
        ReportFiles { json: self.report.as_deref(), junit, html }.write(report)?;
        if json { print_json(report) } else { print(terminal::summary(report)) }?;

        let none_ran = report.tally.skipped == report.tests.len();
        if let Some(why) =
            report.gap().filter(|_| is_partial).or(none_ran.then(|| "no test was run".into()))
        {
            note(format_args!("error: the report is incomplete: {why}"));
            return Ok(Exit::NOT_DONE);
        }
        Ok(match report.tally.worst() {
            Status::Passed | Status::Skipped => Exit::SUCCESS,
            Status::Unpredictable | Status::Inconclusive => Exit::NO_VERDICT,
            Status::Failed => Exit::FAILED,
        })
    }
}

/// Join the JSON reports of shards or reruns into one
///
/// Of a test that several have, the last one's result counts. Exits as `test` does, and with 3 if a
/// shard is missing.
#[derive(clap::Args)]
pub(super) struct MergeArgs {
    /// What `test --report` wrote, or `test --json` printed
    #[arg(required = true, value_name = "REPORT")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    reports: ReportArgs,
}

pub(super) fn merge(args: &MergeArgs, json: bool) -> Result<Exit> {
    let mut merged = Report::read(&args.inputs[0])?;
    for path in &args.inputs[1..] {
        merged = merged.merged(Report::read(path)?)?;
    }
    args.reports.finish(&merged, true, json)
}
