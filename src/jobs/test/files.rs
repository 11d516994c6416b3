//! The files of a suite's report.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::format::output::{Transaction, follow_links};
use crate::format::write_json;
use crate::report::Report;
use crate::suite::FoundTest;

/// Where to write each form of a report. A symbolic link is followed.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReportFiles {
    /// The JSON report, which [`SuiteReport::read`](crate::SuiteReport::read) opens.
    pub json: Option<PathBuf>,
    /// JUnit's XML, for a CI system.
    pub junit: Option<PathBuf>,
    /// A self-contained page.
    pub html: Option<PathBuf>,
}

impl ReportFiles {
    fn paths(&self) -> impl Iterator<Item = &Path> {
        [&self.json, &self.junit, &self.html].into_iter().filter_map(Option::as_deref)
    }

    /// The files that cannot take the place of a JSON report that was read.
    pub(crate) fn without_json(&self) -> Self {
        Self { json: None, ..self.clone() }
    }

    pub(super) fn names_any(&self) -> bool {
        self.paths().next().is_some()
    }

    /// Checks that the files can be written, and that none is among `inputs`.
    pub(crate) fn check(&self, inputs: impl IntoIterator<Item = PathBuf>) -> Result<()> {
        // Listing a suite's files takes a while, and only a file that exists can be one of them.
        let most_inputs = if self.paths().any(Path::exists) { usize::MAX } else { 0 };
        let mut transaction = Transaction::protecting(inputs.into_iter().take(most_inputs));
        self.paths().try_for_each(|path| transaction.stage(&follow_links(path)?, |_| Ok(())))
    }

    /// Writes the report of a run, which need not have the other shards.
    pub(crate) fn write_run(&self, report: &Report) -> Result<()> {
        self.write(report, report.unfinished().as_deref())
    }

    /// Writes a report that was read or merged, unless a file of its tests would be replaced.
    pub(crate) fn write_stored(&self, report: &Report, gap: Option<&str>) -> Result<()> {
        let tests = report.ids().map(|id| FoundTest::new(id.name.clone(), id.path.clone().into()));
        self.check(tests.flat_map(|test| test.files()))?;
        self.write(report, gap)
    }

    /// Writes all the files, or none. `gap` is why the report is not all that was asked for.
    fn write(&self, report: &Report, gap: Option<&str>) -> Result<()> {
        let mut transaction = Transaction::default();
        if let Some(path) = &self.json {
            transaction.stage(&follow_links(path)?, |writer| write_json(writer, report))?;
        }
        if let Some(path) = &self.junit {
            transaction.stage(&follow_links(path)?, |writer| report.write_junit(writer, gap))?;
        }
        if let Some(path) = &self.html {
            transaction.stage(&follow_links(path)?, |writer| report.write_html(writer))?;
        }
        transaction.commit()
    }
}
