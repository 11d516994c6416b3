//! `verify`, `generate`, `test`, `diagnose` and `fuzz`. Results cross as the commands' JSON and text.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use pyo3::prelude::*;
use tosa_oracle::jobs::{self, DiagnoseJob, DiagnoseMode, FuzzJob, FuzzReport, Source};
use tosa_oracle::{Error, FaultKind, GenerateJob, Selection, TestJob};

use crate::backend::{Tested, parse_judge, parse_syntax};
use crate::background;
use crate::errors::{detached, parse};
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
    reports_unpredictable: bool,
) -> PyResult<(String, String)> {
    let mut graph = model.get().readable().graph().clone();
    background::run(py, move |caller| {
        let model = model.get();
        let mut options = model.settings.job_options(caller)?;
        if let Some(judge) = parse_judge(judge.as_deref())? {
            options.executor = judge.executor(model.settings.threads);
        }
        graph.set_outputs(outputs.iter().map(|(name, _)| name))?;
        let outputs = outputs.into_iter().map(|(_, output)| match output {
            Output::Tensor(tensor) => Ok(tensor.0),
            Output::Misfit(why) => Err(why),
        });
        let rules = model.case.as_ref().and_then(jobs::compliance);
        match jobs::verify(&graph, &unwrap(inputs), &outputs.collect::<Vec<_>>(), rules, &options) {
            Err(Error::Fault(fault))
                if reports_unpredictable && fault.kind == FaultKind::Unpredictable =>
            {
                let text = fault.to_string();
                Ok((jobs::no_judgement_json(&text, Some(&fault)).to_string(), text))
            }
            judged => {
                judged.map(|judged| (jobs::judgement_json(&judged).to_string(), judged.to_string()))
            }
        }
    })
}

/// A `Chosen` of `_choices.py`.
#[derive(FromPyObject)]
pub struct Chosen {
    ops: Vec<String>,
    profiles: Vec<String>,
    extensions: Vec<String>,
    only_ops: Vec<String>,
    exclude_ops: Vec<String>,
    exclude_types: Vec<String>,
}

fn parse_all<T>(
    what: &str,
    names: &[String],
    parser: fn(&str) -> Result<T, String>,
) -> Result<Vec<T>, Error> {
    names.iter().map(|name| parse(what, name, parser)).collect()
}

impl Chosen {
    fn parse(&self) -> Result<Selection, Error> {
        let ops = |names| parse_all("operator", names, jobs::parse_op);
        let mut selection = Selection::default();
        selection.ops = ops(&self.ops)?;
        selection.profiles = parse_all("profile", &self.profiles, jobs::parse_profile)?;
        selection.extensions =
            parse_all("extension", &self.extensions, jobs::parse_extension_or_none)?;
        selection.excluded_ops =
            [ops(&self.exclude_ops)?, jobs::other_ops(&ops(&self.only_ops)?)].concat();
        selection.excluded_types = parse_all("type", &self.exclude_types, jobs::parse_dtype)?;
        Ok(selection)
    }
}

/// A `Generator` of `_choices.py`.
#[derive(FromPyObject)]
pub struct Generator {
    seed: u64,
    version: String,
    chosen: Chosen,
    patterns: Vec<String>,
    nodes: Option<String>,
}

impl Generator {
    fn job(&self) -> Result<GenerateJob, Error> {
        let mut job = GenerateJob::default();
        job.seed = self.seed;
        job.version = parse("tosa_version", &self.version, jobs::parse_version)?;
        job.selection = self.chosen.parse()?;
        job.graphs.patterns = parse_all("pattern", &self.patterns, jobs::parse_name)?;
        job.graphs.nodes = self
            .nodes
            .as_ref()
            .map(|nodes| parse("nodes", nodes, jobs::parse_nodes))
            .transpose()?;
        Ok(job)
    }
}

/// The number of tests.
#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "Python gives them by name")]
pub fn generate(
    py: Python,
    folder: PathBuf,
    generator: Generator,
    graphs: Option<usize>,
    like: Option<PathBuf>,
    unpredictable: bool,
    strict: bool,
    with_expected: bool,
    mlir: Option<String>,
    overwrites: bool,
    threads: usize,
) -> PyResult<usize> {
    background::run(py, move |caller| {
        let mut job = generator.job()?;
        job.mlir = mlir.as_deref().map(parse_syntax).transpose()?;
        job.contents = jobs::contents(graphs, unpredictable, strict)?;
        job.like = like;
        job.with_expected = with_expected;
        job.overwrites = overwrites;
        job.threads = threads;
        Ok(jobs::generate(&job, &folder, Arc::clone(&caller.interrupt), &|_| ())?.tests)
    })
}

/// The JSON report.
#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "Python gives them by name")]
pub fn run_suites(
    py: Python,
    suites: Vec<PathBuf>,
    tested: Tested,
    mut settings: Settings,
    chosen: Chosen,
    names: Vec<String>,
    excluded_names: Vec<String>,
    excludes_negative: bool,
    baseline: Option<PathBuf>,
    updates_baseline: bool,
    rerun: Option<String>,
    resume: Option<String>,
    report: Option<PathBuf>,
    shard: Option<(u32, u32)>,
    jobs: Option<usize>,
    memory: Option<u64>,
) -> PyResult<String> {
    background::run(py, move |caller| {
        let mut job = TestJob::default();
        job.suites = suites;
        job.selection = chosen.parse()?;
        job.names = names;
        job.excluded_names = excluded_names;
        job.excludes_negative = excludes_negative;
        job.baseline = baseline;
        job.updates_baseline = updates_baseline;
        job.rerun = rerun.as_deref().map(str::parse).transpose()?;
        job.resume = resume.as_deref().map(str::parse).transpose()?;
        job.shard = shard;
        job.jobs = jobs;
        job.memory = memory;
        job.judge = parse_judge(tested.judge.as_deref())?;
        job.threads = Some(settings.threads).filter(|&threads| threads > 0);
        job.reports.json = report;
        settings.threads = job.threads_per_job();
        let options = settings.job_options(caller)?;
        Ok(to_json(&job.run(&tested.backend(&options, caller)?, &options)?))
    })
}

/// The campaign as JSON and as text.
#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "Python gives them by name")]
pub fn fuzz(
    py: Python,
    folder: PathBuf,
    tested: Tested,
    mut settings: Settings,
    generator: Generator,
    time: Option<Duration>,
    count: Option<u64>,
    jobs: Option<usize>,
) -> PyResult<(String, String)> {
    background::run(py, move |caller| {
        let judge = parse_judge(tested.judge.as_deref())?;
        let job = FuzzJob { tests: generator.job()?, time, count, jobs, judge };
        settings.threads = 1;
        let options = settings.job_options(caller)?;
        let report = job.run(&folder, &tested.backend(&options, caller)?, &options)?;
        Ok((to_json(&report), report.summary()))
    })
}

#[pyfunction]
pub fn merge_campaigns(
    py: Python,
    folder: PathBuf,
    sources: Vec<PathBuf>,
) -> PyResult<(String, String)> {
    let report = detached(py, || FuzzReport::merge(&folder, &sources))?;
    Ok((to_json(&report), report.summary()))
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
    tested: Tested,
    outputs: Option<PathBuf>,
    folder: Option<PathBuf>,
    max_runs: usize,
    max_time: Option<Duration>,
    reports_unpredictable: bool,
) -> PyResult<(String, String, Option<Reproducer>)> {
    background::run(py, move |caller| {
        let model = model.get();
        let options = model.settings.job_options(caller)?;
        let judge = parse_judge(tested.judge.as_deref())?;
        let backend = tested.backend(&options, caller)?;
        let job = DiagnoseJob {
            test,
            source: Source { case: model.case.as_ref(), inputs: Some(unwrap(inputs)) },
            folder: folder.as_deref(),
            max_runs,
            max_time,
            syntax: backend.syntax,
            judge,
            threads: model.settings.threads,
            mode: outputs.map_or(DiagnoseMode::Run(backend), DiagnoseMode::JudgeOutputs),
        };
        let findings = job.run(model.own_graph(), &options, &|_, _| ())?;
        if let Some(fault) = findings.unpredictable.clone().filter(|_| !reports_unpredictable) {
            return Err(fault.into());
        }
        let reproducer = match findings.diagnosis().reproducer() {
            Some((graph, inputs)) => Some((graph.to_bytes()?, wrap(inputs.iter().cloned()))),
            None => None,
        };
        Ok((to_json(&findings), findings.to_string(), reproducer))
    })
}

/// The exposed test's folder.
#[pyfunction]
pub fn expose(
    py: Python,
    model: Py<Model>,
    inputs: Vec<PyTensor>,
    folder: PathBuf,
) -> PyResult<PathBuf> {
    background::run(py, move |caller| {
        let model = model.get();
        let source = Source { case: model.case.as_ref(), inputs: Some(unwrap(inputs)) };
        Ok(source.expose(model.own_graph()?, &folder, &model.settings.job_options(caller)?)?.0)
    })
}
