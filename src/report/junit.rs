//! The JUnit report.

use std::io::{Result, Write};

use super::Report;
use super::markup::Escaped;
use crate::suite::{Record, Status};

impl Report {
    /// JUnit has no word for "no verdict", so such tests appear as skipped, with the reason. Those
    /// that were not run are errors, and so is a `gap` that cannot be told by their names.
    pub fn write_junit(&self, out: &mut impl Write, gap: Option<&str>) -> Result<()> {
        let unnamed = gap.filter(|_| self.not_run.is_empty()).map(|gap| ("the other tests", gap));
        let not_run = self.not_run.iter().map(|test| (&*test.id.name, &*test.reason));
        let not_run: Vec<_> = not_run.chain(unnamed).collect();
        let (errors, failures, time) = (not_run.len(), self.tally.failed, self.seconds);
        let tests = self.tests.len() + errors;
        let skipped = self.tests.len() - failures - self.tally.passed;
        let counts = format!(
            r#"tests="{tests}" failures="{failures}" errors="{errors}" skipped="{skipped}" time="{time:.3}""#
        );
        writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
        writeln!(out, r#"<testsuites name="tosa-oracle" {counts}>"#)?;
        writeln!(out, r#"<testsuite name="{}" {counts}>"#, Escaped(&self.implementation))?;
        if let Some(gap) = self.gap() {
            writeln!(out, r#"<properties><property name="partial" value="{gap}"/></properties>"#)?;
        }
        self.tests.iter().try_for_each(|test| write_case(out, test))?;
        for (name, reason) in not_run {
            let (name, reason) = (Escaped(name), Escaped(reason));
            writeln!(out, r#"<testcase name="{name}" classname="tosa.not_run" time="0.000">"#)?;
            writeln!(out, "<error message=\"not run: {reason}\"/>\n</testcase>")?;
        }
        writeln!(out, "</testsuite>\n</testsuites>")
    }
}

fn write_case(out: &mut impl Write, test: &Record) -> Result<()> {
    let Record { id, subject, seconds, outcome, repeat, .. } = test;
    let (name, class) = (Escaped(&id.name), Escaped(&subject.operator));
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
