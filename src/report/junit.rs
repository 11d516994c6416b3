//! The JUnit report.

use std::io::{Result, Write};

use askama::Template;

use super::Report;
use crate::suite::{Record, Status};

#[derive(Template)]
#[template(path = "junit.xml")]
struct Junit<'a> {
    report: &'a Report,
    failures: usize,
    skipped: usize,
    /// Names and reasons.
    not_run: Vec<(&'a str, &'a str)>,
}

impl Junit<'_> {
    /// The element that says why a test did not pass. JUnit has no word for "no verdict", nor for
    /// a known failure.
    fn element(test: &Record) -> Option<&'static str> {
        match test.outcome.status {
            Status::Passed => None,
            Status::Failed if !test.is_known() => Some("failure"),
            _ => Some("skipped"),
        }
    }
}

impl Report {
    /// Tests that were not run are errors. So is a `gap`, if the report cannot name the tests in it.
    pub fn write_junit(&self, out: &mut impl Write, gap: Option<&str>) -> Result<()> {
        let named = self.not_run.iter().map(|test| (&*test.id.name, &*test.reason));
        let unnamed = gap.filter(|_| self.not_run.is_empty()).map(|gap| ("the other tests", gap));
        let failures = self.tally_without_known().failed;
        let skipped = self.tests.len() - failures - self.tally.passed;
        Junit { report: self, failures, skipped, not_run: named.chain(unnamed).collect() }
            .write_into(out)
    }
}
