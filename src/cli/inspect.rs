//! `tosa-oracle inspect`.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use indicatif::{HumanBytes, HumanCount};
use serde::Serialize;
use serde_json::json;

use super::args::{InputArgs, RuleArgs, SourceArgs};
use super::outcome::{Exit, print, print_json, warn};
use crate::error::Printable;
use crate::exec::Options;
use crate::format::executorch::choose;
use crate::format::nodes::{Declared, NodeDescription};
use crate::graph::{Graph, Value};
use crate::jobs::{parse_extension, parse_profile, write_page};
use crate::ops::{Feature, Features, Level, Mode};
use crate::report::{GraphPage, histograms};
use crate::suite::TestCase;
use crate::tensor::Tensor;

/// Validate a graph, and show what it is and what it needs
///
/// Exits with 0 if it is valid, 1 if it is unpredictable whatever the inputs, 2 if it is illegal or
/// the target does not support it, and 3 if it could not be read.
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    source: SourceArgs,
    /// List every node, with its attributes and location
    #[arg(long)]
    nodes: bool,
    /// Write a page on which to explore the graph. With inputs, it has each tensor's histogram
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    given: InputArgs,
    /// Check against a target with this profile: PRO-INT or PRO-FP [default: both]
    #[arg(long = "profile", value_name = "NAME", value_parser = parse_profile, value_delimiter = ',')]
    profiles: Vec<Feature>,
    /// Check against a target with this extension, such as EXT-BF16 [default: none]
    #[arg(long = "extension", value_name = "NAME", value_parser = parse_extension, value_delimiter = ',')]
    extensions: Vec<Feature>,
    #[command(flatten)]
    rules: RuleArgs,
}

pub(super) fn run(args: &Args, json: bool) -> Result<Exit> {
    let case = args.source.case()?;
    let files = case.map_partitions()?;
    let count = files.len();
    let mut files: Vec<_> = files.into_iter().enumerate().collect();
    if case.descriptor.pte_partition.is_some() || args.html.is_some() {
        let chosen = choose(files, case.descriptor.pte_partition);
        files = vec![chosen.map_err(|error| error.in_file(&case.graph_path()))?];
    }
    let mut summaries = Vec::new();
    for (number, (name, file)) in files {
        let graph = file.graph(case.descriptor.mlir_function.as_deref())?;
        let mut summary = inspect(args, case.clone(), graph)?;
        summary.partition = name.map(|name| Partition { number, count, name });
        summaries.push(summary);
    }
    match (&summaries[..], json) {
        ([only], true) => print_json(only),
        (_, true) => print_json(&json!({ "status": "valid", "partitions": summaries })),
        _ => print(summaries.iter().map(Summary::to_string).collect::<Vec<_>>().join("\n\n")),
    }?;
    Ok(Exit::SUCCESS)
}

fn inspect(args: &Args, case: TestCase, graph: Graph) -> Result<Summary> {
    let options = args.rules.apply(Options::default());
    let mut graph = case.bind_listed_constants(graph, &options)?;
    graph.bind_custom_operators(&options.custom_operators);
    let mut graph = graph.validate(options.level)?;
    let case = args.given.apply(case, &graph)?;
    let given = (!args.given.is_empty()).then(|| case.inputs(&graph, &options)).transpose()?;
    if let Some(inputs) = &given {
        graph = graph.resolved_for(inputs, options.mode, options.level)?;
    }
    let warnings = graph.version_warnings(options.strict)?;
    warn(&warnings);
    if !args.profiles.is_empty() || !args.extensions.is_empty() {
        let profiles = if args.profiles.is_empty() {
            &[Feature::ProInt, Feature::ProFp]
        } else {
            &args.profiles[..]
        };
        graph.check_target(profiles.iter().chain(&args.extensions).copied().collect())?;
    }
    let mut summary = Summary::of(&graph, options.level, warnings);
    if let Some(path) = &args.html {
        write_html(args, path, (&case, &graph, given), &summary, &options)?;
    }
    summary.nodes = args.nodes.then(|| NodeDescription::of_all(&graph));
    // The process is about to end, and freeing a large graph node by node takes time.
    std::mem::forget(graph);
    Ok(summary)
}

fn write_html(
    args: &Args,
    path: &Path,
    (case, graph, given): (&TestCase, &Graph, Option<Vec<Tensor>>),
    summary: &Summary,
    options: &Options,
) -> Result<()> {
    let inputs = given.map_or_else(|| case.inputs(graph, options), Ok);
    let histograms = match inputs.and_then(|inputs| histograms(graph, &inputs, options)) {
        Ok(histograms) => histograms,
        Err(error) if !args.given.is_empty() => return Err(error.into()),
        Err(error) => {
            warn(&[format!(
                "the page shows only the constants' values, since the graph was not run: {error}"
            )]);
            Default::default()
        }
    };
    let (title, summary) = (args.source.path.display().to_string(), summary.to_string());
    let page = GraphPage { title: &title, summary: &summary, graph, histograms, comparison: None };
    Ok(write_page(path, &page.to_html(), case.source_files())?)
}

/// One of ExecuTorch's partitions.
#[derive(Serialize)]
struct Partition {
    number: usize,
    count: usize,
    /// Its method in a program, or its file in a folder.
    name: String,
}

#[derive(Serialize)]
struct Summary {
    status: &'static str,
    stamped_version: String,
    /// The lowest that has everything in the graph.
    version: String,
    profiles: Vec<&'static str>,
    extensions: Vec<&'static str>,
    level: String,
    inputs: Vec<Declared>,
    outputs: Vec<Declared>,
    variables: Vec<Declared>,
    operators: BTreeMap<&'static str, usize>,
    multiply_adds: u64,
    constant_bytes: u64,
    peak_tensor_bytes: u64,
    /// Whether the three figures above leave out tensors whose size follows from the inputs.
    has_unknown_sizes: bool,
    warnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    partition: Option<Partition>,
    #[serde(skip_serializing_if = "Option::is_none")]
    nodes: Option<Vec<NodeDescription>>,
}

impl Summary {
    fn of(graph: &Graph, level: Level, warnings: Vec<String>) -> Self {
        let needs = graph.requirements();
        let names = |features: Features| features.iter().map(Feature::name).collect();
        let mut operators = BTreeMap::new();
        for node in graph.blocks().iter().flat_map(|block| &block.nodes) {
            *operators.entry(node.op.name()).or_default() += 1;
        }
        let constants =
            graph.blocks().iter().flat_map(|block| &block.values).filter_map(Value::constant);
        let fits_8k = level == Level::EightK || graph.clone().validate(Level::EightK).is_ok();
        Self {
            status: "valid",
            stamped_version: graph.version().to_string(),
            version: format!("{}.{}", needs.version.major, needs.version.minor),
            profiles: names(needs.profiles),
            extensions: names(needs.extensions),
            level: if fits_8k { Level::EightK } else { Level::None }.to_string(),
            inputs: graph.inputs().map(Declared::of).collect(),
            outputs: graph.outputs().map(Declared::of).collect(),
            variables: graph.variables().map(Declared::of).collect(),
            operators,
            multiply_adds: graph.multiply_adds(),
            constant_bytes: constants.map(|data| data.bytes().len() as u64).sum(),
            peak_tensor_bytes: graph.peak_bytes(Mode::Native) as u64,
            has_unknown_sizes: graph.inputs().any(|value| value.shape.as_static().is_none()),
            warnings,
            partition: None,
            nodes: None,
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |names: &[&str], none: &str| {
            if names.is_empty() { none.to_owned() } else { names.join(", ") }
        };
        if let Some(Partition { number, count, name }) = &self.partition {
            writeln!(f, "partition   {number} ({}), of {count} in all", Printable(name))?;
        }
        writeln!(f, "status      valid")?;
        writeln!(f, "version     needs {}, stamped {}", self.version, self.stamped_version)?;
        writeln!(f, "profiles    {}", list(&self.profiles, "PRO-INT or PRO-FP"))?;
        writeln!(f, "extensions  {}", list(&self.extensions, "none"))?;
        writeln!(f, "level       {}", self.level)?;
        for (role, values) in
            [("input", &self.inputs), ("output", &self.outputs), ("variable", &self.variables)]
        {
            values.iter().try_for_each(|value| writeln!(f, "{role:11} {value}"))?;
        }
        let least = if self.has_unknown_sizes { "at least " } else { "" };
        let (constants, peak) =
            (HumanBytes(self.constant_bytes), HumanBytes(self.peak_tensor_bytes));
        writeln!(f, "arithmetic  {least}{} multiply-adds", HumanCount(self.multiply_adds))?;
        writeln!(
            f,
            "memory      {constants} of constants, {least}{peak} of other tensors at the peak"
        )?;
        write!(f, "operators   {} nodes", self.operators.values().sum::<usize>())?;
        let mut operators: Vec<_> = self.operators.iter().collect();
        operators.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        operators.iter().try_for_each(|(name, count)| write!(f, "\n{count:>15} {name}"))?;
        let mut block = None;
        for node in self.nodes.iter().flatten() {
            if block.replace(&node.block) != Some(&node.block) {
                write!(f, "\n\nblock {}", Printable(&node.block))?;
            }
            write!(f, "\n  {node}")?;
        }
        Ok(())
    }
}
