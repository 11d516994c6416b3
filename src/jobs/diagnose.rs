//! Diagnosing a graph, and keeping what was found.

use std::fmt;
use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use super::Rig;
use crate::diagnose::{Conclusion, Diagnosis, Experiment, Lab, inquire};
use crate::error::Result;
use crate::format::mlir::MlirSyntax;
use crate::format::output::{Transaction, follow_links};
use crate::format::{DESCRIPTOR, write_json};
use crate::graph::Graph;
use crate::report::DiagnosisReport;
use crate::suite::{GRAPH_FILE, TestCase};
use crate::tensor::Tensor;

const REPRODUCER: &str = "reproducer";
const REPRODUCER_MLIR: &str = "reproducer.mlir";

/// The budget of a diagnosis, and where its files go.
pub struct DiagnoseJob<'a> {
    /// What the report calls the test.
    pub test: String,
    pub folder: Option<&'a Path>,
    pub max_runs: usize,
    /// No run starts after this long.
    pub max_time: Option<Duration>,
    /// The spelling of `reproducer.mlir`.
    pub syntax: MlirSyntax,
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
        let name = rig.implementation.name();
        self.begin(case, &name)?;
        let subject = Experiment::new(graph, inputs, &rig.options)?;
        let diagnosis = self.inquire(&subject, case, rig, &|_, _| ())?;
        self.finish(diagnosis, case, &name, Some(rig))
    }

    /// Replaces an earlier run's reports and removes its reproducer. This also finds out, before the
    /// back end has run, that the folder cannot be written.
    pub(crate) fn begin(&self, case: Option<&TestCase>, implementation: &str) -> Result<()> {
        let nothing = Diagnosis::new(Conclusion::Inconclusive, "There is no verdict yet.");
        self.write_unfinished(nothing, case, implementation)
    }

    /// `on_run` is told the number and the purpose of each run as it starts.
    pub(crate) fn inquire(
        &self,
        subject: &Experiment,
        case: Option<&TestCase>,
        rig: &Rig,
        on_run: &dyn Fn(usize, &str),
    ) -> Result<Diagnosis> {
        let deadline = self.max_time.and_then(|budget| Instant::now().checked_add(budget));
        let (implementation, options) = (rig.implementation.clone(), rig.options.clone());
        let name = implementation.name();
        // If the last write fails too, that is when it is reported.
        let save = |so_far| drop(self.write_unfinished(so_far, case, &name));
        inquire(subject, Lab::new(implementation, options, self.max_runs, deadline, on_run), &save)
    }

    /// Writes the reports and the reproducer. `rig` is the one that ran `implementation`, if any did.
    pub(crate) fn finish(
        &self,
        diagnosis: Diagnosis,
        case: Option<&TestCase>,
        implementation: &str,
        rig: Option<&Rig>,
    ) -> Result<Findings> {
        let mut report = DiagnosisReport::new(diagnosis, self.test.clone(), implementation.into());
        if let Some(folder) = self.folder.filter(|_| report.diagnosis.reproducer().is_some()) {
            let reproducer = folder.join(REPRODUCER).display().to_string();
            report.repeat = rig.and_then(|rig| rig.repeat_command(&reproducer));
            report.reproducer = Some(reproducer);
        }
        self.write(&report, case)?;
        Ok(Findings(report))
    }

    fn write_unfinished(
        &self,
        mut so_far: Diagnosis,
        case: Option<&TestCase>,
        implementation: &str,
    ) -> Result<()> {
        so_far
            .notes
            .push("The diagnosis has not finished: it is under way, or was stopped.".into());
        let mut report = DiagnosisReport::new(so_far, self.test.clone(), implementation.into());
        report.finished = false;
        self.write(&report, case)
    }

    fn write(&self, report: &DiagnosisReport, case: Option<&TestCase>) -> Result<()> {
        let Some(folder) = self.folder else { return Ok(()) };
        let mut files = Transaction::protecting(case.into_iter().flat_map(TestCase::source_files));
        let reproducer = folder.join(REPRODUCER);
        // An earlier reproducer stays only if it is the very test that is being diagnosed.
        let stays =
            [DESCRIPTOR, GRAPH_FILE].iter().any(|file| files.protects(&reproducer.join(file)));
        if !stays {
            TestCase::unstage(&mut files, &reproducer)?;
        }
        if let Some((graph, inputs)) = report.diagnosis.reproducer() {
            TestCase::stage(&mut files, &reproducer, &graph.clone().without_locations(), inputs)?;
        }
        let text_file = folder.join(REPRODUCER_MLIR);
        if !files.protects(&text_file) {
            match report.reproducer_mlir(self.syntax) {
                Some(text) => {
                    files.stage(&text_file, |writer| writer.write_all(text.as_bytes()))?
                }
                None if stays => {}
                None => files.remove(&text_file)?,
            }
        }
        let path = |file| follow_links(&folder.join(file));
        files.stage(&path("report.json")?, |writer| write_json(writer, report))?;
        files.stage(&path("report.html")?, |writer| report.write_html(writer))?;
        files.commit()?;
        // This fails unless the folder is empty.
        let _ = std::fs::remove_dir(reproducer);
        Ok(())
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
