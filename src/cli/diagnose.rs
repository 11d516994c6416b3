//! `tosa-oracle diagnose`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::args::TestArgs;
use super::implementation::{ImplementationArgs, parse_seconds};
use super::outcome::{Exit, fault_of, note, print, print_json};
use crate::diagnose::{Conclusion, Diagnosis, Experiment};
use crate::error::FaultKind;
use crate::exec::Options;
use crate::format::output::Transaction;
use crate::graph::Graph;
use crate::jobs::DiagnoseJob;
use crate::jobs::exposed::{Dump, expose};
use crate::suite::TestCase;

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
    /// Run nothing: judge the files that the exposed test gave, on that test's own inputs
    #[arg(long, value_name = "DIR", conflicts_with = "backend")]
    outputs: Option<PathBuf>,
    #[command(flatten)]
    implementation: ImplementationArgs,
}

pub(super) fn run(args: &Args, json: bool) -> Result<Exit> {
    let is_elsewhere = args.expose || args.outputs.is_some();
    let rig = (!is_elsewhere).then(|| args.implementation.start(0)).transpose()?;
    let (options, name) = match (&rig, &args.outputs) {
        (Some(rig), _) => (rig.options.clone(), rig.implementation.name()),
        (None, folder) => {
            let name = folder.as_ref().map(|folder| folder.display().to_string());
            (args.implementation.start_judge()?, name.unwrap_or_default())
        }
    };
    let job = DiagnoseJob {
        test: args.test.source.path.display().to_string(),
        folder: Some(&args.output),
        max_runs: args.max_runs,
        max_time: args.max_time,
        syntax: args.implementation.syntax,
    };
    let mut source = None;
    let diagnosis = args.test.open(&options).and_then(|(case, graph)| {
        let case = &*source.insert(case);
        if !args.expose {
            job.begin(Some(case), &name)?;
        }
        let graph = with_listed_outputs(case, graph, &options)?;
        if let Some(outputs) = &args.outputs {
            let dump = Dump { outputs, exposed: args.exposed_folder() };
            return Ok(Some(dump.judge(case, graph, &options)?));
        }
        let inputs = case.inputs(&graph, &options)?;
        let subject = Experiment::new(graph, inputs, &options)?;
        let on_run = |number, purpose: &str| note(format_args!("run {number}: {purpose}"));
        match &rig {
            Some(rig) => Ok(Some(job.inquire(&subject, Some(case), rig, &on_run)?)),
            None => args.expose(&subject, case, json).map(|()| None),
        }
    });
    let diagnosis = match diagnosis {
        Ok(None) => return Ok(Exit::SUCCESS),
        Ok(Some(diagnosis)) => diagnosis,
        Err(error) => match fault_of(&error) {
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
    let findings = job.finish(diagnosis, source.as_ref(), &name, rig.as_ref())?;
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

/// The validated graph, whose outputs are the tensors that the test writes.
fn with_listed_outputs(case: &TestCase, graph: Graph, options: &Options) -> Result<Graph> {
    let mut graph = graph.validate(options.level)?;
    graph.check_memory(options.mode, options.limits.memory)?;
    graph.set_outputs(case.output_files(&graph, &[]).iter().map(|(name, _)| name))?;
    Ok(graph)
}

impl Args {
    fn exposed_folder(&self) -> PathBuf {
        self.output.join("exposed")
    }

    fn expose(&self, subject: &Experiment, case: &TestCase, json: bool) -> Result<()> {
        let folder = self.exposed_folder();
        let count = expose(subject, &folder, Transaction::protecting(case.source_files()))?;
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
}
