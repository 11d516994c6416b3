//! `tosa-oracle diagnose`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::json;

use super::args::TestArgs;
use super::implementation::{ImplementationArgs, parse_seconds};
use super::outcome::{Exit, note, print, print_json};
use crate::diagnose::{Conclusion, Diagnosis, Experiment, judge_dump};
use crate::error::{Error, FaultKind};
use crate::exec::Options;
use crate::format::output::Transaction;
use crate::jobs::DiagnoseJob;
use crate::suite::{TestCase, output_file};

/// Judge a whole network on a back end, find the faulty operator, and make a small reproducer
///
/// Exits with 0 for a pass, 1 for a fail, 4 if there is no verdict, and 3 if the job could not be done.
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    test: TestArgs,
    /// The folder for report.html, report.json and the reproducer
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Stop after this many runs of the back end, with the best so far
    #[arg(long, value_name = "N", default_value_t = 200)]
    max_runs: usize,
    /// Start no run after this long
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    max_time: Option<Duration>,
    /// Run nothing: write the test with every tensor an output to DIR/exposed, to be run elsewhere
    #[arg(long, conflicts_with_all = ["backend", "outputs"])]
    expose: bool,
    /// Run nothing: judge the files that the exposed test gave
    #[arg(long, value_name = "DIR", conflicts_with = "backend")]
    outputs: Option<PathBuf>,
    #[command(flatten)]
    implementation: ImplementationArgs,
}

pub(super) fn run(args: &Args, json: bool) -> Result<Exit> {
    let rig = args.implementation.start(0)?;
    let job = DiagnoseJob {
        test: args.test.test.display().to_string(),
        folder: Some(&args.output),
        max_runs: args.max_runs,
        max_time: args.max_time,
    };
    let mut files = Transaction::default();
    let mut name = rig.implementation.name();
    let diagnosis =
        args.subject(&job, &rig.options, &mut files).and_then(|subject| match &args.outputs {
            _ if args.expose => {
                expose(&subject, &args.output.join("exposed"), std::mem::take(&mut files), json)
                    .map(|()| None)
            }
            Some(folder) => {
                name = folder.display().to_string();
                dumped(&subject, folder, &rig.options).map(Some)
            }
            None => {
                let on_run = |number, purpose: &str| note(format_args!("run {number}: {purpose}"));
                Ok(Some(job.inquire(&subject, &rig, &on_run)?))
            }
        });
    let diagnosis = match diagnosis {
        Ok(None) => return Ok(Exit::SUCCESS),
        Ok(Some(diagnosis)) => diagnosis,
        Err(error) => match error.downcast_ref::<Error>().and_then(Error::fault) {
            Some(fault) if fault.kind == FaultKind::Unpredictable => Diagnosis::new(
                Conclusion::Unpredictable,
                format!("Any result is allowed, so the graph is to blame. It is {fault}"),
            ),
            _ => {
                Exit::report(&error, json);
                return Ok(Exit::NOT_DONE);
            }
        },
    };
    let findings = job.finish(diagnosis, name, args.outputs.is_none().then_some(&rig), files)?;
    if json {
        print_json(&findings)
    } else {
        print(format_args!("{findings}\nreport      {}", args.output.join("report.html").display()))
    }?;
    Ok(match findings.diagnosis().verdict {
        Conclusion::Pass => Exit::SUCCESS,
        Conclusion::Fail => Exit::FAILED,
        Conclusion::Unpredictable | Conclusion::Inconclusive => Exit::NO_VERDICT,
    })
}

impl Args {
    /// The test's graph and inputs, whose files `files` will then not replace.
    fn subject(
        &self,
        job: &DiagnoseJob,
        options: &Options,
        files: &mut Transaction,
    ) -> Result<Experiment> {
        let (case, graph) = self.test.open(options)?;
        *files = job.open_files(Some(&case))?;
        let mut graph = graph.validate(options.level)?;
        graph.check_memory(options.mode, options.limits.memory)?;
        graph.set_outputs(case.output_files(&graph, &[]).iter().map(|(name, _)| name))?;
        let inputs = case.inputs(&graph, options)?;
        Ok(Experiment::new(graph, inputs, options)?)
    }
}

fn expose(subject: &Experiment, folder: &Path, mut files: Transaction, json: bool) -> Result<()> {
    let Experiment { graph, inputs } = subject.exposed(|_| true)?;
    TestCase::stage(&mut files, folder, &graph, &inputs)?;
    files.commit()?;
    let count = graph.outputs().len();
    if json {
        print_json(&json!({ "exposed": folder.to_string_lossy(), "outputs": count }))?;
    } else {
        print(format_args!(
            "{}: run it, and give the folder of its {count} outputs to --outputs",
            folder.display()
        ))?;
    }
    Ok(())
}

/// Judges those outputs of the exposed test that are in `folder`.
fn dumped(subject: &Experiment, folder: &Path, options: &Options) -> Result<Diagnosis> {
    let mut exposed = subject.exposed(|_| true)?;
    let mut files: Vec<_> = exposed
        .graph
        .outputs()
        .enumerate()
        .map(|(i, value)| (value.name.clone(), output_file(i)))
        .collect();
    let all = files.len();
    files.retain(|(_, file)| folder.join(file).exists());
    if files.is_empty() {
        bail!(
            "{} has none of the exposed test's outputs, such as {}",
            folder.display(),
            output_file(0)
        );
    }
    let is_missing = |name: &String| files.iter().all(|(present, _)| present != name);
    if let Some(value) = subject.graph.outputs().find(|value| is_missing(&value.name)) {
        bail!(
            "{} lacks the file of the graph's own output {}",
            folder.display(),
            crate::error::Quoted(&value.name)
        );
    }
    exposed.graph.set_outputs(files.iter().map(|(name, _)| name))?;
    let mut diagnosis = judge_dump(
        subject,
        &exposed,
        &TestCase::read_outputs(&exposed.graph, &files, folder)?,
        options,
    )?;
    if files.len() < all {
        diagnosis
            .notes
            .push(format!("Only {} of the {all} tensors were in the folder.", files.len()));
    }
    Ok(diagnosis)
}
