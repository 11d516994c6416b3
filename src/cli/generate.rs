//! `tosa-oracle generate`.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use serde_json::json;

use super::outcome::{Exit, catch_interrupts, print, print_json, progress_bar};
use super::selection::SelectionArgs;
use crate::format::mlir::MlirSyntax;
use crate::generate::GenerateJob;
use crate::jobs::{
    Generated, GraphSettings, Pattern, contents, generate, parse_nodes, parse_version,
};
use crate::ops::Version;

/// Write a conformance suite: tests of every operator, type and rule, or random graphs
#[derive(clap::Args)]
pub(super) struct Args {
    /// The folder to write into
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Write only this many random graphs
    #[arg(long, value_name = "N", group = "kind", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    graphs: Option<u32>,
    /// Write only the tests that break a REQUIRE or a LEVEL_CHECK
    #[arg(long, group = "kind")]
    unpredictable: bool,
    /// Write only the 1.0 graphs that are illegal but for the draft, for `test --strict`
    #[arg(long, group = "kind")]
    strict: bool,
    /// Write only tests of this network's own layers: a test folder or a graph
    #[arg(long, value_name = "MODEL", group = "kind")]
    like: Option<PathBuf>,
    /// Write the reference's outputs too, as expected-*.npy
    #[arg(long)]
    expected: bool,
    /// The graphs' format
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    /// The spelling of the MLIR that is written
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    syntax: MlirSyntax,
    /// Replace the tests and reports that are already in the folder
    #[arg(long)]
    force: bool,
    /// Tests to make at one time [default: all cores]
    #[arg(short = 'j', long, alias = "jobs", value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    #[command(flatten)]
    generator: GeneratorArgs,
}

/// The flags that decide what is generated, here and in `fuzz`.
#[derive(clap::Args)]
#[command(next_help_heading = "Choosing tests")]
pub(super) struct GeneratorArgs {
    /// The same seed gives the same tests
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The version of the specification: 1.0, or 1.1 for the draft
    #[arg(long, value_name = "VERSION", value_parser = parse_version, default_value = "1.0")]
    tosa_version: Version,
    #[command(flatten)]
    selection: SelectionArgs,
    /// Only random graphs that begin with these patterns
    #[arg(
        long = "pattern",
        value_name = "NAME",
        value_enum,
        value_delimiter = ',',
        ignore_case = true
    )]
    patterns: Vec<Pattern>,
    /// Only random graphs with this many nodes, such as 3 or 20-50 [default: about 12]
    #[arg(long, value_name = "N", value_parser = parse_nodes)]
    nodes: Option<RangeInclusive<usize>>,
}

impl GeneratorArgs {
    pub fn job(&self) -> GenerateJob {
        GenerateJob {
            seed: self.seed,
            version: self.tosa_version,
            selection: self.selection.selection(),
            graphs: GraphSettings { patterns: self.patterns.clone(), nodes: self.nodes.clone() },
            ..GenerateJob::default()
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    #[default]
    Tosa,
    Mlir,
}

pub(super) fn run(args: &Args, json: bool) -> Result<Exit> {
    let job = GenerateJob {
        contents: contents(
            args.graphs.map(|count| count as usize),
            args.unpredictable,
            args.strict,
        )?,
        like: args.like.clone(),
        with_expected: args.expected,
        mlir: (args.format == Format::Mlir).then_some(args.syntax),
        overwrites: args.force,
        threads: args.threads.map_or(0, usize::from),
        ..args.generator.job()
    };
    let interrupt = catch_interrupts()?;
    let progress = progress_bar(0);
    let advance = |total| {
        progress.set_length(total as u64);
        progress.inc(1);
    };
    let written = generate(&job, &args.output, interrupt, &advance);
    progress.finish_and_clear();
    // Whatever stopped it, the job was not done: no graph of the user's is at fault.
    let Generated { tests, type_rows, rules } = written.map_err(|error| anyhow!("{error}"))?;

    let counts = [("type rows", type_rows), ("rules", rules)];
    if json {
        let [rows, rules] =
            counts.map(|(_, (covered, total))| json!({ "covered": covered, "total": total }));
        print_json(&json!({ "tests": tests, "type_rows": rows, "rules": rules }))?;
    } else {
        let counts = counts.iter().filter(|(_, (_, total))| *total > 0);
        let counts: String = counts
            .map(|(what, (covered, total))| format!(", {covered} of {total} {what}"))
            .collect();
        print(format_args!("{tests} tests in {}{counts}", args.output.display()))?;
    }
    Ok(Exit::SUCCESS)
}
