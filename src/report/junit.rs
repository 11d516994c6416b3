//! The JUnit report.

use std::io::{Result, Write};

use super::Report;
use super::markup::Escaped;
use crate::suite::{Record, Status};

impl Report {
    /// JUnit has no word for "no verdict", so such tests appear as skipped, with the reason.
    pub fn write_junit(&self, out: &mut impl Write) -> Result<()> {
        let (tests, failures, time) = (self.tests.len(), self.tally.failed, self.seconds);
        let skipped = tests - failures - self.tally.passed;
        let counts = format!(
            r#"tests="{tests}" failures="{failures}" errors="0" skipped="{skipped}" time="{time:.3}""#
        );
        writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
        writeln!(out, r#"<testsuites name="tosa-oracle" {counts}>"#)?;
        writeln!(out, r#"<testsuite name="{}" {counts}>"#, Escaped(&self.implementation))?;
        self.tests.iter().try_for_each(|test| write_case(out, test))?;
        writeln!(out, "</testsuite>\n</testsuites>")
    }
}

fn write_case(out: &mut impl Write, test: &Record) -> Result<()> {
    let Record { name, subject, seconds, outcome, repeat, .. } = test;
    let (name, class) = (Escaped(name), Escaped(&subject.operator));
    write!(out, r#"<testcase name="{name}" classname="tosa.{class}" time="{seconds:.3}""#)?;
    let element = match outcome.status {
        Status::Passed => return writeln!(out, "/>"),
        Status::Failed => "failure",
        _ => "skipped",
    };
    let (status, summary) =
        (outcome.status.name(), Escaped(outcome.reason.lines().next().unwrap_or_default()));
    let (reason, repeat) =
        (Escaped(&outcome.reason), Escaped(repeat.as_deref().unwrap_or_default()));
    writeln!(out, ">\n<{element} message=\"{status}: {summary}\">{reason}\n{repeat}</{element}>")?;
    if !outcome.backend_output.is_empty() {
        writeln!(out, "<system-out>{}</system-out>", Escaped(&outcome.backend_output))?;
    }
    writeln!(out, "</testcase>")
}
