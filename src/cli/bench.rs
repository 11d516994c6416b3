//! `tosa-oracle bench`.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};

use super::args::{RunArgs, TestArgs};
use super::outcome::{Exit, print, print_json, warn};
use super::results;
use crate::error::Printable;
use crate::exec::{Session, Timing};
use crate::graph::Graph;
use crate::platform::cpu_time;
use crate::tensor::Tensor;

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
    /// Also show each step's median time, from as many runs again
    #[arg(long)]
    timings: bool,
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
    let (mut times, start, cpu_start) = (Vec::new(), Instant::now(), cpu_time());
    while match args.runs {
        Some(runs) => times.len() < runs as usize,
        None => times.len() < 5 || start.elapsed() < Duration::from_secs(1),
    } {
        times.push(timed_run()?);
    }
    let runs = times.len();
    let cpu_ms = cpu_time().saturating_sub(cpu_start).as_secs_f64() * 1e3 / runs as f64;
    let (median_ms, min_ms) = (median(&mut times), times[0]);
    let steps = args.timings.then(|| time_steps(&session, &inputs, runs)).transpose()?;
    if json {
        let mut report = json!({
            "median_ms": median_ms, "min_ms": min_ms, "cpu_ms": cpu_ms, "runs": runs, "first_ms": first_ms, "prepare_ms": prepare_ms,
            "executor": session.options().executor.name(), "fallback_nodes": session.fallback_nodes().len(),
        });
        if let Some(steps) = steps {
            report["timings"] = steps.iter().map(Step::to_json).collect();
        }
        print_json(&report)?;
    } else {
        print(format_args!(
            "{median_ms:.3} ms (median of {runs} runs; fastest {min_ms:.3}, first {first_ms:.3}, loading and preparing {prepare_ms:.3}, CPU time {cpu_ms:.3})"
        ))?;
        if let Some(steps) = steps {
            print(table(&steps))?;
        }
    }
    Ok(Exit::SUCCESS)
}

/// Sorts the times, of which there must be some.
fn median(times: &mut [f64]) -> f64 {
    times.sort_by(f64::total_cmp);
    (times[(times.len() - 1) / 2] + times[times.len() / 2]) / 2.0
}

/// A step in the steady state.
struct Step<'a> {
    block: &'a str,
    is_in_main: bool,
    ops: Vec<&'static str>,
    output: Option<&'a str>,
    has_kernel: bool,
    /// The median over the runs. A step in a loop has the total of its iterations.
    ms: f64,
}

impl<'a> Step<'a> {
    fn new(graph: &'a Graph, timing: &Timing, ms: f64) -> Self {
        let block = &graph.blocks()[timing.block];
        let nodes = timing.nodes.iter().map(|&node| &block.nodes[node]);
        let output = nodes.clone().next_back().and_then(|node| node.outputs.first());
        Self {
            block: &block.name,
            is_in_main: timing.block == 0,
            ops: nodes.map(|node| node.op.name()).collect(),
            output: output.map(|&id| block[id].name.as_str()),
            has_kernel: timing.has_kernel,
            ms,
        }
    }

    fn to_json(&self) -> Value {
        let Self { block, ops, output, has_kernel, ms, .. } = self;
        json!({ "block": block, "ops": ops, "output": output, "has_kernel": has_kernel, "ms": ms })
    }
}

/// Times each step in runs of their own, since reading the clock slows a graph of tiny steps.
fn time_steps<'a>(session: &'a Session, inputs: &[Tensor], runs: usize) -> Result<Vec<Step<'a>>> {
    let mut steps: BTreeMap<(usize, Option<usize>), (Timing, Vec<f64>)> = BTreeMap::new();
    // More runs than this would add little, but take much memory.
    let runs = runs.min(1000);
    for run in 0..runs {
        session.reset_variables();
        for timing in session.run_timed(inputs)?.1 {
            let ms = timing.duration.as_secs_f64() * 1e3;
            let place = (timing.block, timing.nodes.last().copied());
            steps.entry(place).or_insert_with(|| (timing, vec![0.0; runs])).1[run] += ms;
        }
    }
    let step = |(timing, mut times): (_, Vec<f64>)| {
        Step::new(session.graph(), &timing, median(&mut times))
    };
    Ok(steps.into_values().map(step).collect())
}

/// The main block's steps, the longest first.
fn table(steps: &[Step]) -> String {
    let mut steps: Vec<&Step> = steps.iter().filter(|step| step.is_in_main).collect();
    steps.sort_by(|a, b| b.ms.total_cmp(&a.ms));
    let all: f64 = steps.iter().map(|step| step.ms).sum();
    let lines = steps.iter().map(|step| {
        let (ms, share) = (step.ms, 100.0 * step.ms / all.max(f64::MIN_POSITIVE));
        let by = if step.has_kernel { "kernel" } else { "eval" };
        let output = Printable(step.output.unwrap_or_default());
        format!("{ms:10.3} {share:5.1}% {by:6}  {} -> {output}\n", step.ops.join("+"))
    });
    format!(
        "\n        ms  share by      operators -> output\n{}{all:10.3}",
        lines.collect::<String>()
    )
}
