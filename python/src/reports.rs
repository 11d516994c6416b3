//! Reports of suites, which Python keeps as JSON so that they can be pickled.

use std::path::PathBuf;

use pyo3::prelude::*;
use tosa_oracle::{Error, ReportFiles, SuiteReport};

use crate::errors::detached;

pub fn to_json(report: &impl serde::Serialize) -> String {
    serde_json::to_string(report).expect("a report's keys are text")
}

#[pyfunction]
pub fn read_report(py: Python, path: PathBuf) -> PyResult<String> {
    detached(py, || Ok(to_json(&SuiteReport::read(&path)?)))
}

#[pyfunction]
pub fn write_report(
    py: Python,
    report: &str,
    json: Option<PathBuf>,
    junit: Option<PathBuf>,
    html: Option<PathBuf>,
) -> PyResult<()> {
    let mut files = ReportFiles::default();
    (files.json, files.junit, files.html) = (json, junit, html);
    detached(py, || report.parse::<SuiteReport>()?.write(&files))
}

#[pyfunction]
pub fn merge_reports(py: Python, reports: Vec<String>) -> PyResult<String> {
    detached(py, || {
        let (first, later) = reports
            .split_first()
            .ok_or_else(|| Error::Input("there is no report to merge".into()))?;
        let merged = later.iter().try_fold(first.parse::<SuiteReport>()?, |merged, text| {
            merged.merged(text.parse::<SuiteReport>()?)
        })?;
        match merged.gap() {
            Some(why) => Err(Error::Input(format!("the reports are incomplete: {why}"))),
            None => Ok(to_json(&merged)),
        }
    })
}

/// The summary, and what is to be said of each test that failed or has no verdict.
#[pyfunction]
pub fn describe_report(py: Python, report: &str) -> PyResult<(String, Vec<String>)> {
    detached(py, || {
        report
            .parse::<SuiteReport>()
            .map(|report| (report.to_string(), report.problems().collect()))
    })
}
