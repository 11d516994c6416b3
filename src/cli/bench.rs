//! `tosa-oracle bench`.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::json;

use super::args::{RunArgs, TestArgs};
use super::outcome::{Exit, print, print_json, warn};
use super::results;
use crate::exec::Session;

/// Measure the steady-state time of one inference
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    test: TestArgs,
    /// How many runs to time [default: as many as take a second, and at least 5]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    runs: Option<u32>,
    /// Compute every float in fp64
    #[arg(long)]
    precise: bool,
    #[command(flatten)]
    run: RunArgs,
}

pub(super) fn run(args: &Args, json: bool) -> Result<Exit> {
    let options = args.run.options()?.with_mode(results::mode(args.precise, false));
    let start = Instant::now();
    let (case, graph) = args.test.open(&options)?;
    let session = Session::new(graph, options)?;
    let prepare_ms = start.elapsed().as_secs_f64() * 1e3;
    warn(session.warnings());
    let inputs = case.inputs(session.graph(), session.options())?;
    let timed_run = || {
        session.reset_variables();
        let start = Instant::now();
        session.run(&inputs).map(|_| start.elapsed().as_secs_f64() * 1e3)
    };

    let first_ms = timed_run()?;
    let (mut times, start) = (Vec::new(), Instant::now());
    while match args.runs {
        Some(runs) => times.len() < runs as usize,
        None => times.len() < 5 || start.elapsed() < Duration::from_secs(1),
    } {
        times.push(timed_run()?);
    }
    times.sort_by(f64::total_cmp);
    let runs = times.len();
    let (median_ms, min_ms) = ((times[(runs - 1) / 2] + times[runs / 2]) / 2.0, times[0]);
    if json {
        print_json(&json!({
            "median_ms": median_ms, "min_ms": min_ms, "runs": runs, "first_ms": first_ms, "prepare_ms": prepare_ms,
            "executor": session.options().executor.name(), "fallback_nodes": session.fallback_nodes().len(),
        }))?;
    } else {
        print(format_args!(
            "{median_ms:.3} ms (median of {runs} runs; fastest {min_ms:.3}, first {first_ms:.3}, loading and preparing {prepare_ms:.3})"
        ))?;
    }
    Ok(Exit::SUCCESS)
}
