//! Diagnosing a graph, and keeping what was found.

use std::fmt;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::Backend;
use super::exposed::{Dump, EXPOSED, Source};
use crate::diagnose::{Conclusion, Diagnosis, Runner, diagnose_with};
use crate::error::{Error, Fault, FaultKind, Result};
use crate::exec::Options;
use crate::format::mlir::MlirSyntax;
use crate::format::output::follow_links;
use crate::format::{DESCRIPTOR, write_json};
use crate::graph::Graph;
use crate::report::{DiagnosisReport, REPRODUCER_MLIR};
use crate::suite::{GRAPH_FILE, Harness, Judge, TestCase};

const REPRODUCER: &str = "reproducer";

/// A diagnosis: of what, within which budget, and where its files go.
pub struct DiagnoseJob<'a> {
    pub mode: DiagnoseMode,
    /// What the report calls the test.
    pub test: String,
    pub source: Source<'a>,
    pub folder: Option<&'a Path>,
    pub max_runs: usize,
    /// No run starts after this long.
    pub max_time: Option<Duration>,
    /// The spelling of `reproducer.mlir`, unless the back end reads one.
    pub syntax: MlirSyntax,
    pub judge: Option<Judge>,
    /// The judge's. With 0, one for each core.
    pub threads: usize,
}

pub enum DiagnoseMode {
    Run(Backend),
    /// Judge the files in this folder, which the exposed test gave.
    JudgeOutputs(PathBuf),
}

/// A diagnosis. It is serialised as `report.json`, and displayed as the command prints it.
#[derive(serde::Serialize)]
#[serde(transparent)]
pub struct Findings {
    report: DiagnosisReport,
    /// The rule that makes the graph's result unpredictable, if that is the verdict.
    #[serde(skip)]
    pub unpredictable: Option<Fault>,
}

impl DiagnoseJob<'_> {
    /// Does the job, and writes its files. `graph` is what came of opening the test. `on_run` is told
    /// the number and the purpose of each run as it starts.
    pub fn run(
        &self,
        graph: Result<Graph>,
        options: &Options,
        on_run: &dyn Fn(usize, &str),
    ) -> Result<Findings> {
        match &self.mode {
            DiagnoseMode::Run(backend) => {
                let harness = backend.harness(self.judge, self.threads, options)?;
                let name = harness.implementation.label();
                let graph = graph.and_then(|graph| self.begin(graph, &name, &harness.options));
                let diagnosis = graph.and_then(|graph| self.diagnose(graph, &harness, on_run));
                self.finish(diagnosis, name, Some(&harness))
            }
            DiagnoseMode::JudgeOutputs(outputs) => {
                let executor = self.judge.unwrap_or(Judge::Cpu).executor(self.threads);
                let options = Options { executor, ..options.clone() };
                let name = outputs.display().to_string();
                let dump =
                    Dump { outputs, exposed: self.folder.map(|folder| folder.join(EXPOSED)) };
                let graph = graph.and_then(|graph| self.begin(graph, &name, &options));
                let diagnosis = graph.and_then(|graph| dump.judge(&self.source, graph, &options));
                self.finish(diagnosis, name, None)
            }
        }
    }

    /// Gives the valid graph. First it replaces an earlier run's reports and removes its reproducer,
    /// which also finds out, before the back end has run, that the folder cannot be written.
    fn begin(&self, graph: Graph, implementation: &str, options: &Options) -> Result<Graph> {
        let nothing = Diagnosis::new(Conclusion::Inconclusive, "There is no verdict yet.");
        self.write_unfinished(nothing, implementation)?;
        self.source.validate(graph, options)
    }

    fn diagnose(
        &self,
        graph: Graph,
        harness: &Harness,
        on_run: &dyn Fn(usize, &str),
    ) -> Result<Diagnosis> {
        let Harness { implementation, options, .. } = harness;
        let original = self.source.test_graph(graph, options)?;
        let deadline = self.max_time.and_then(|budget| Instant::now().checked_add(budget));
        let runner =
            Runner::new(&**implementation, options.clone(), self.max_runs, deadline, on_run);
        // If the last write fails too, that is when it is reported.
        let save = |so_far| drop(self.write_unfinished(so_far, &implementation.label()));
        diagnose_with(&original, runner, &save)
    }

    /// Writes the reports and the reproducer. An unpredictable graph is a finding, not an error.
    fn finish(
        &self,
        diagnosis: Result<Diagnosis>,
        implementation: String,
        harness: Option<&Harness>,
    ) -> Result<Findings> {
        let (diagnosis, unpredictable) = match diagnosis {
            Err(Error::Fault(fault)) if fault.kind == FaultKind::Unpredictable => {
                let summary =
                    format!("Any result is allowed, so the graph is to blame. It is {fault}");
                (Diagnosis::new(Conclusion::Unpredictable, summary), Some(*fault))
            }
            diagnosis => (diagnosis?, None),
        };
        let mut report = DiagnosisReport::new(diagnosis, self.test.clone(), implementation);
        if let Some(folder) = self.folder.filter(|_| report.diagnosis.reproducer().is_some()) {
            let reproducer = folder.join(REPRODUCER).display().to_string();
            report.repeat = harness.and_then(|harness| harness.repeat_command(&reproducer));
            report.reproducer = Some(reproducer);
        }
        let syntax = harness.and_then(|harness| harness.implementation.syntax());
        self.write(&report, syntax.unwrap_or(self.syntax))?;
        Ok(Findings { report, unpredictable })
    }

    fn write_unfinished(&self, mut so_far: Diagnosis, implementation: &str) -> Result<()> {
        so_far
            .notes
            .push("The diagnosis has not finished: it is under way, or was stopped.".into());
        let mut report = DiagnosisReport::new(so_far, self.test.clone(), implementation.into());
        report.finished = false;
        self.write(&report, self.syntax)
    }

    fn write(&self, report: &DiagnosisReport, syntax: MlirSyntax) -> Result<()> {
        let Some(folder) = self.folder else { return Ok(()) };
        let mut files = self.source.transaction();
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
            match report.reproducer_mlir(syntax) {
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
        &self.report.diagnosis
    }
}

impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.report.fmt(f)
    }
}
