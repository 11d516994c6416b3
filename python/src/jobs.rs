//! `verify`, `generate`, `test` and `diagnose`. Results cross as the commands' JSON and text.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use pyo3::prelude::*;
use tosa_oracle::jobs::{
    self, Choice, DiagnoseJob, GenerateJob, ReportFiles, SuiteReport, TestJob,
};
use tosa_oracle::{Error, Mode};

use crate::backend::{PythonBackend, parse_judge, parse_syntax, rig};
use crate::background;
use crate::errors::parse;
use crate::model::Model;
use crate::reports::to_json;
use crate::settings::Settings;
use crate::tensor::{PyTensor, unwrap, wrap};

/// An implementation's output, or why it is not of the right type and shape.
#[derive(FromPyObject)]
pub enum Output {
    Tensor(PyTensor),
    Misfit(String),
}

/// The judgement as JSON and as text.
#[pyfunction]
pub fn verify(
    py: Python,
    model: Py<Model>,
    inputs: Vec<PyTensor>,
    outputs: Vec<(String, Output)>,
    judge: Option<String>,
) -> PyResult<(String, String)> {
    let mut graph = model.get().readable().graph().clone();
    background::run(py, move |caller| {
        let model = model.get();
        let mut options = model.settings.options(Mode::Native)?;
        options.interrupt = Some(Arc::clone(&caller.interrupt));
        if let Some(judge) = parse_judge(judge.as_deref())? {
            options.executor = judge.executor(model.settings.threads);
        }
        graph.set_outputs(outputs.iter().map(|(name, _)| name))?;
        let outputs = outputs.into_iter().map(|(_, output)| match output {
            Output::Tensor(tensor) => Ok(tensor.0),
            Output::Misfit(why) => Err(why),
        });
        let rules = model.case.as_ref().and_then(jobs::compliance);
        let judgement =
            jobs::verify(&graph, &unwrap(inputs), &outputs.collect::<Vec<_>>(), rules, &options)?;
        Ok((to_json(&judgement), judgement.to_string()))
    })
}

/// Names of operators, profiles and extensions.
#[derive(FromPyObject)]
pub struct Chosen(Vec<String>, Vec<String>, Vec<String>);

impl Chosen {
    fn parse(&self) -> Result<Choice, Error> {
        fn all<T>(
            what: &str,
            names: &[String],
            parser: fn(&str) -> Result<T, String>,
        ) -> Result<Vec<T>, Error> {
            names.iter().map(|name| parse(what, name, parser)).collect()
        }
        Ok(Choice {
            ops: all("operator", &self.0, jobs::parse_op)?,
            profiles: all("profile", &self.1, jobs::parse_profile)?,
            extensions: all("extension", &self.2, jobs::parse_extension_or_none)?,
        })
    }
}

/// The number of tests.
#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "Python gives them by name")]
pub fn generate(
    py: Python,
    folder: PathBuf,
    seed: u64,
    version: String,
    chosen: Chosen,
    graphs: Option<usize>,
    unpredictable: bool,
    strict: bool,
    with_expected: bool,
    mlir: Option<String>,
    overwrites: bool,
    threads: usize,
) -> PyResult<usize> {
    background::run(py, move |caller| {
        let (version, choice) =
            (parse("tosa_version", &version, jobs::parse_version)?, chosen.parse()?);
        let job = GenerateJob {
            seed,
            version,
            choice,
            graphs,
            unpredictable,
            strict,
            with_expected,
            mlir: mlir.as_deref().map(parse_syntax).transpose()?,
            overwrites,
            threads,
        };
        Ok(job.run(&folder, Arc::clone(&caller.interrupt), &|_| ())?.tests)
    })
}

/// The JSON report.
#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "Python gives them by name")]
pub fn run_suites(
    py: Python,
    suites: Vec<PathBuf>,
    backend: Option<PythonBackend>,
    syntax: String,
    judge: Option<String>,
    settings: Settings,
    chosen: Chosen,
    names: Vec<String>,
    rerun: Option<String>,
    resume: Option<String>,
    report: Option<PathBuf>,
    shard: Option<(u32, u32)>,
    jobs: Option<usize>,
    memory: Option<u64>,
    timeout: Duration,
) -> PyResult<String> {
    background::run(py, move |caller| {
        let [rerun, resume] = [rerun, resume].map(|text| text.as_deref().map(SuiteReport::parse));
        let (rerun, resume, choice) = (rerun.transpose()?, resume.transpose()?, chosen.parse()?);
        let job = TestJob { suites, choice, names, rerun, resume, shard, jobs, memory };
        let rig = rig(
            backend,
            parse_syntax(&syntax)?,
            judge.as_deref(),
            settings,
            job.threads(),
            timeout,
            caller,
        )?;
        let files = ReportFiles { json: report.as_deref(), ..ReportFiles::default() };
        Ok(to_json(&job.run(&rig, &files)?))
    })
}

/// A graph's file, and its inputs.
type Reproducer = (Vec<u8>, Vec<PyTensor>);

/// The diagnosis as JSON and as text, and its reproducer.
#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "Python gives them by name")]
pub fn diagnose(
    py: Python,
    model: Py<Model>,
    test: String,
    inputs: Vec<PyTensor>,
    backend: Option<PythonBackend>,
    syntax: String,
    judge: Option<String>,
    folder: Option<PathBuf>,
    max_runs: usize,
    max_time: Option<Duration>,
    timeout: Duration,
) -> PyResult<(String, String, Option<Reproducer>)> {
    let mut graph = model.get().readable().graph().clone();
    background::run(py, move |caller| {
        let model = model.get();
        graph.set_outputs(&model.own_outputs)?;
        let syntax = parse_syntax(&syntax)?;
        let rig =
            rig(backend, syntax, judge.as_deref(), model.settings.clone(), 0, timeout, caller)?;
        let job = DiagnoseJob { test, folder: folder.as_deref(), max_runs, max_time, syntax };
        let findings = job.run(graph, unwrap(inputs), model.case.as_ref(), &rig)?;
        let reproducer = match findings.diagnosis().reproducer() {
            Some((graph, inputs)) => Some((graph.to_bytes()?, wrap(inputs.iter().cloned()))),
            None => None,
        };
        Ok((to_json(&findings), findings.to_string(), reproducer))
    })
}
