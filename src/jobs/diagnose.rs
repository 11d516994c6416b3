//! Diagnosing a graph, and keeping what was found.

use std::fmt;
use std::path::Path;
use std::time::{Duration, Instant};

use super::Rig;
use crate::diagnose::{Diagnosis, Experiment, Lab, inquire};
use crate::error::Result;
use crate::format::output::Transaction;
use crate::format::write_json;
use crate::graph::Graph;
use crate::report::DiagnosisReport;
use crate::suite::TestCase;
use crate::tensor::Tensor;

/// The budget of a diagnosis, and where its files go.
pub struct DiagnoseJob<'a> {
    /// What the report calls the test.
    pub test: String,
    pub folder: Option<&'a Path>,
    pub max_runs: usize,
    /// No run starts after this long.
    pub max_time: Option<Duration>,
}

/// A diagnosis. It is serialised as `report.json`, and displayed as the command prints it.
#[derive(serde::Serialize)]
#[serde(transparent)]
pub struct Findings(DiagnosisReport);

impl DiagnoseJob<'_> {
    /// Diagnoses `graph`, and writes the files. Those of `case`, its source, are never replaced.
    pub fn run(
        &self,
        graph: Graph,
        inputs: Vec<Tensor>,
        case: Option<&TestCase>,
        rig: &Rig,
    ) -> Result<Findings> {
        let files = self.open_files(case)?;
        let diagnosis =
            self.inquire(&Experiment::new(graph, inputs, &rig.options)?, rig, &|_, _| ())?;
        self.finish(diagnosis, rig.implementation.name(), Some(rig), files)
    }

    /// An output that could not be written is better found before the back end has run.
    pub(crate) fn open_files(&self, case: Option<&TestCase>) -> Result<Transaction> {
        if let Some(folder) = self.folder {
            Transaction::default().stage(&folder.join("report.json"), |_| Ok(()))?;
        }
        Ok(Transaction::protecting(case.into_iter().flat_map(TestCase::source_files)))
    }

    /// `on_run` is told the number and the purpose of each run as it starts.
    pub(crate) fn inquire(
        &self,
        subject: &Experiment,
        rig: &Rig,
        on_run: &dyn Fn(usize, &str),
    ) -> Result<Diagnosis> {
        let deadline = self.max_time.and_then(|budget| Instant::now().checked_add(budget));
        let (implementation, options) = (rig.implementation.clone(), rig.options.clone());
        inquire(subject, Lab::new(implementation, options, self.max_runs, deadline, on_run))
    }

    /// Writes the reports and the reproducer. `rig` is the one that ran `implementation`, if any did.
    pub(crate) fn finish(
        &self,
        diagnosis: Diagnosis,
        implementation: String,
        rig: Option<&Rig>,
        mut files: Transaction,
    ) -> Result<Findings> {
        let mut report = DiagnosisReport::new(diagnosis, self.test.clone(), implementation);
        let Some(folder) = self.folder else { return Ok(Findings(report)) };
        if let Some((graph, inputs)) = report.diagnosis.reproducer() {
            let folder = folder.join("reproducer");
            TestCase::stage(&mut files, &folder, &graph.clone().without_locations(), inputs)?;
            let folder = folder.display().to_string();
            report.repeat = rig.and_then(|rig| rig.repeat_command(&folder));
            report.reproducer = Some(folder);
        }
        files.stage(&folder.join("report.json"), |writer| write_json(writer, &report))?;
        files.stage(&folder.join("report.html"), |writer| report.write_html(writer))?;
        files.commit()?;
        Ok(Findings(report))
    }
}

impl Findings {
    pub fn diagnosis(&self) -> &Diagnosis {
        &self.0.diagnosis
    }
}

impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
