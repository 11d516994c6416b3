//! `tosa-oracle verify`.

use std::path::PathBuf;

use anyhow::Result;

use super::args::{RunArgs, TestArgs};
use super::outcome::{Exit, describe, fault_of, note, print, print_json, warn};
use crate::error::{Error, Quoted};
use crate::exec::Session;
use crate::format::TensorFormat;
use crate::format::output::{Marker, inside};
use crate::format::raw::read_bin;
use crate::jobs::{judgement_json, no_judgement_json, parse_name, verify};
use crate::suite::Judge;
use crate::tensor::Tensor;
use crate::verify::{Judgement, Verdict};

/// Judge the output files of another implementation
///
/// Exits with 0 if they pass, 1 if they fail, 4 if there is no verdict (the result is
/// unpredictable, or no rule applies), and 3 if they could not be judged.
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    test: TestArgs,
    /// The folder of the implementation's files, named as `run` names them
    #[arg(long, value_name = "DIR")]
    outputs: PathBuf,
    /// The format of those files
    #[arg(long, value_name = "npy|bin", default_value = "npy", value_parser = parse_format)]
    format: TensorFormat,
    /// The folder has this intermediate tensor too: judge it, and the nodes that read it
    #[arg(long = "tensor", value_name = "NAME")]
    tensors: Vec<String>,
    /// Take every rule from the operators, and none from the descriptor
    #[arg(long)]
    derive_rules: bool,
    /// What computes the expected values. The reference confirms every failure either way
    /// [default: the executor]
    #[arg(long, value_name = "cpu|reference")]
    judge: Option<Judge>,
    #[command(flatten)]
    run: RunArgs,
}

fn parse_format(text: &str) -> Result<TensorFormat, &'static str> {
    let format = parse_name(text).ok().filter(|&format| format != TensorFormat::Hex);
    format.ok_or("expected npy or bin")
}

pub(super) fn run(args: &Args, json: bool) -> Result<Exit> {
    let judgement = match args.judge() {
        Ok(judgement) => judgement,
        Err(error) => return without_judgement(&error, json),
    };
    if json {
        print_json(&judgement_json(&judgement))?;
    } else {
        print(&judgement)?;
    }
    Ok(match judgement.verdict {
        Verdict::Pass => Exit::SUCCESS,
        Verdict::Fail => Exit::FAILED,
        Verdict::Inconclusive => Exit::NO_VERDICT,
    })
}

fn without_judgement(error: &anyhow::Error, json: bool) -> Result<Exit> {
    let is_unpredictable = Exit::of(error) == Exit::UNPREDICTABLE;
    note(describe(error));
    if json {
        print_json(&no_judgement_json(&format!("{error:#}"), fault_of(error)))?;
    }
    Ok(if is_unpredictable { Exit::NO_VERDICT } else { Exit::NOT_DONE })
}

impl Args {
    fn judge(&self) -> Result<Judgement> {
        let mut options = self.run.options()?;
        if let Some(judge) = self.judge {
            options.executor = judge.executor(self.run.execution.threads());
        }
        let (mut case, graph) = self.test.open(&options)?;
        case.output_format = self.format;
        let files = case.output_files(&graph, &self.tensors);
        let (graph, warnings) = case.validate(graph, &self.tensors, &options)?;
        warn(&warnings);
        let inputs = case.inputs(&graph, &options)?;

        // A raw file does not tell its shape.
        let is_raw = self.format == TensorFormat::Bin;
        let graph = match is_raw {
            true => graph.resolved_for(&inputs, options.mode, options.level)?,
            false => graph,
        };

        let mut outputs = Vec::new();
        for (value, (name, file)) in graph.outputs().zip(&files) {
            let file = inside(&self.outputs, file)?;
            Marker::check_absent(&file)?;
            let read = match is_raw {
                true => read_bin(&file, value.dtype, &value.shape, options.limits.memory),
                false => Tensor::read_npy(file, value.dtype, &value.shape),
            };
            match read {
                Ok(tensor) => outputs.push(Ok(tensor)),
                Err(Error::Input(why)) => outputs.push(Err(why)),
                Err(error) => {
                    // An implementation need write no files for an unpredictable graph.
                    Session::new(graph.clone(), options)?.run(&inputs)?;
                    return Err(error.about(format_args!("output {}", Quoted(name))).into());
                }
            }
        }
        let compliance = case.descriptor.compliance().filter(|_| !self.derive_rules);
        Ok(verify(&graph, &inputs, &outputs, compliance, &options)?)
    }
}
