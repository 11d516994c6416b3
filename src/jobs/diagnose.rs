//! Diagnosing a graph, and keeping what was found.

use std::fmt;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::Backend;
use super::exposed::{Dump, expose};
use crate::diagnose::{Conclusion, Diagnosis, Runner, diagnose_with};
use crate::error::{Error, Fault, FaultKind, Result};
use crate::exec::Options;
use crate::format::mlir::MlirSyntax;
use crate::format::output::{Transaction, follow_links};
use crate::format::{DESCRIPTOR, write_json};
use crate::generate::TestGraph;
use crate::graph::Graph;
use crate::report::DiagnosisReport;
use crate::suite::{GRAPH_FILE, Harness, Judge, TestCase};
use crate::tensor::Tensor;

const REPRODUCER: &str = "reproducer";
const REPRODUCER_MLIR: &str = "reproducer.mlir";
const EXPOSED: &str = "exposed";

/// A diagnosis: of what, within which budget, and where its files go.
#[derive(Default)]
pub struct DiagnoseJob<'a> {
    pub mode: DiagnoseMode,
    /// What the report calls the test.
    pub test: String,
    /// Where the graph came from. Its files are never replaced.
    pub case: Option<&'a TestCase>,
    /// By default, those of `case`.
    pub inputs: Option<Vec<Tensor>>,
    pub folder: Option<&'a Path>,
    pub max_runs: usize,
    /// No run starts after this long.
    pub max_time: Option<Duration>,
    /// The spelling of `reproducer.mlir`.
    pub syntax: MlirSyntax,
    pub judge: Option<Judge>,
    /// The judge's. With 0, one for each core.
    pub threads: usize,
}

#[derive(Default)]
pub enum DiagnoseMode {
    Run(Backend),
    /// Write the test with every tensor an output, to be run elsewhere.
    #[default]
    Expose,
    /// Judge the files in this folder, which the exposed test gave.
    JudgeOutputs(PathBuf),
}

pub enum Diagnosed {
    Exposed { folder: PathBuf, outputs: usize },
    Found(Box<Findings>),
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
    ) -> Result<Diagnosed> {
        let (harness, name) = match &self.mode {
            DiagnoseMode::Run(backend) => {
                let harness = backend.harness(self.judge, self.threads, options)?;
                let name = harness.implementation.name();
                (Some(harness), name)
            }
            DiagnoseMode::Expose => (None, String::new()),
            DiagnoseMode::JudgeOutputs(folder) => (None, folder.display().to_string()),
        };
        let judge = || self.judge.unwrap_or(Judge::Cpu).executor(self.threads);
        let options = &match &harness {
            Some(harness) => harness.options.clone(),
            None => Options { executor: judge(), ..options.clone() },
        };
        let graph = graph.and_then(|graph| self.begin(graph, &name, options));
        let diagnosis = match (&self.mode, &harness) {
            (_, Some(harness)) => graph.and_then(|graph| self.diagnose(graph, harness, on_run)),
            (DiagnoseMode::JudgeOutputs(outputs), _) => graph.and_then(|graph| {
                let exposed = self.folder.map(|folder| folder.join(EXPOSED));
                Dump { outputs, exposed }.judge(self, graph, options)
            }),
            _ => match graph.and_then(|graph| self.expose(graph, options)) {
                Ok(exposed) => return Ok(exposed),
                Err(error) => Err(error),
            },
        };
        self.finish(diagnosis, name, harness.as_ref())
    }

    /// Gives the valid graph. First it replaces an earlier run's reports and removes its reproducer,
    /// which also finds out, before the back end has run, that the folder cannot be written.
    fn begin(&self, graph: Graph, implementation: &str, options: &Options) -> Result<Graph> {
        if !matches!(self.mode, DiagnoseMode::Expose) {
            let nothing = Diagnosis::new(Conclusion::Inconclusive, "There is no verdict yet.");
            self.write_unfinished(nothing, implementation)?;
        }
        match self.case {
            Some(case) => Ok(case.validate(graph, &[], options)?.0),
            None => Ok(graph),
        }
    }

    pub(super) fn inputs(&self, graph: &Graph, options: &Options) -> Result<Vec<Tensor>> {
        match (&self.inputs, self.case) {
            (None, Some(case)) => case.inputs(graph, options),
            (given, _) => Ok(given.clone().unwrap_or_default()),
        }
    }

    /// Whether the user chose the inputs, and did not leave them to the test.
    pub(super) fn has_given_inputs(&self) -> bool {
        self.inputs.is_some() || self.case.is_some_and(TestCase::has_given_inputs)
    }

    pub(super) fn test_graph(&self, graph: Graph, options: &Options) -> Result<TestGraph> {
        let inputs = self.inputs(&graph, options)?;
        TestGraph::resolved(graph, inputs, options)
    }

    fn expose(&self, graph: Graph, options: &Options) -> Result<Diagnosed> {
        let no_folder = || Error::Input("an exposed test needs an output folder".into());
        let folder = self.folder.ok_or_else(no_folder)?.join(EXPOSED);
        let outputs = expose(&self.test_graph(graph, options)?, &folder, self.transaction())?;
        Ok(Diagnosed::Exposed { folder, outputs })
    }

    fn diagnose(
        &self,
        graph: Graph,
        harness: &Harness,
        on_run: &dyn Fn(usize, &str),
    ) -> Result<Diagnosis> {
        let Harness { implementation, options, .. } = harness;
        let original = self.test_graph(graph, options)?;
        let deadline = self.max_time.and_then(|budget| Instant::now().checked_add(budget));
        let runner =
            Runner::new(&**implementation, options.clone(), self.max_runs, deadline, on_run);
        // If the last write fails too, that is when it is reported.
        let save = |so_far| drop(self.write_unfinished(so_far, &implementation.name()));
        diagnose_with(&original, runner, &save)
    }

    /// Writes the reports and the reproducer. An unpredictable graph is a finding, not an error.
    fn finish(
        &self,
        diagnosis: Result<Diagnosis>,
        implementation: String,
        harness: Option<&Harness>,
    ) -> Result<Diagnosed> {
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
        self.write(&report)?;
        Ok(Diagnosed::Found(Box::new(Findings { report, unpredictable })))
    }

    fn write_unfinished(&self, mut so_far: Diagnosis, implementation: &str) -> Result<()> {
        so_far
            .notes
            .push("The diagnosis has not finished: it is under way, or was stopped.".into());
        let mut report = DiagnosisReport::new(so_far, self.test.clone(), implementation.into());
        report.finished = false;
        self.write(&report)
    }

    fn transaction(&self) -> Transaction {
        Transaction::protecting(self.case.into_iter().flat_map(TestCase::source_files))
    }

    fn write(&self, report: &DiagnosisReport) -> Result<()> {
        let Some(folder) = self.folder else { return Ok(()) };
        let mut files = self.transaction();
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
        &self.report.diagnosis
    }
}

impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.report.fmt(f)
    }
}
