//! `tosa-oracle inspect`.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::Result;
use indicatif::{HumanBytes, HumanCount};
use serde::Serialize;

use super::args::{RuleArgs, SourceArgs};
use super::outcome::{Exit, print, print_json, warn};
use crate::error::Printable;
use crate::exec::Options;
use crate::graph::{Graph, Value};
use crate::jobs::{parse_extension, parse_profile};
use crate::ops::{Feature, Features, Level, Mode};
use crate::tensor::Shape;

/// Validate a graph, and show what it is and what it needs
///
/// Exits with 0 if it is valid, 1 if it is unpredictable whatever the inputs, 2 if it is illegal or
/// the target does not support it, and 3 if it could not be read.
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    source: SourceArgs,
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
    let options = args.rules.apply(Options::default());
    let (_, mut graph) = args.source.open_graph(&options)?;
    graph.bind_custom_operators(&options.custom_operators);
    let graph = graph.validate(options.level)?;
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
    let summary = Summary::of(&graph, options.level, warnings);
    // The process is about to end, and freeing a large graph node by node takes time.
    std::mem::forget(graph);
    if json { print_json(&summary) } else { print(summary) }?;
    Ok(Exit::SUCCESS)
}

#[derive(Serialize)]
struct Declared {
    name: String,
    dtype: &'static str,
    /// An unknown dimension is null, and so is a shape of unknown rank.
    shape: Option<Vec<Option<usize>>>,
}

impl Declared {
    fn of(value: &Value) -> Self {
        Self { name: value.name.clone(), dtype: value.dtype.name(), shape: value.shape.dims() }
    }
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
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |names: &[&str], none: &str| {
            if names.is_empty() { none.to_owned() } else { names.join(", ") }
        };
        writeln!(f, "status      valid")?;
        writeln!(f, "version     needs {}, stamped {}", self.version, self.stamped_version)?;
        writeln!(f, "profiles    {}", list(&self.profiles, "PRO-INT or PRO-FP"))?;
        writeln!(f, "extensions  {}", list(&self.extensions, "none"))?;
        writeln!(f, "level       {}", self.level)?;
        for (role, values) in
            [("input", &self.inputs), ("output", &self.outputs), ("variable", &self.variables)]
        {
            for Declared { name, dtype, shape } in values {
                let shape = shape.clone().map_or(Shape::Unranked, Shape::with_unknowns);
                writeln!(f, "{role:11} {} {dtype}{shape}", Printable(name))?;
            }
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
        operators.iter().try_for_each(|(name, count)| write!(f, "\n{count:>15} {name}"))
    }
}
