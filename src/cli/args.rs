//! The arguments that several commands have.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use clap_lex::OsStrExt;

use crate::error::{Error, Quoted, Result};
use crate::exec::Options;
use crate::format::npy::Archive;
use crate::graph::Graph;
use crate::jobs::{Execution, parse_level};
use crate::ops::{CustomOperators, Level};
use crate::suite::TestCase;

/// The operators of a program that embeds the commands, which sets them as it starts.
pub(super) static CUSTOM_OPERATORS: OnceLock<CustomOperators> = OnceLock::new();

/// How a command runs graphs.
#[derive(clap::Args)]
pub(super) struct RunArgs {
    #[command(flatten)]
    pub rules: RuleArgs,
    #[command(flatten)]
    pub execution: Execution,
}

impl RunArgs {
    pub fn options(&self) -> Result<Options> {
        Ok(self.rules.apply(self.execution.options(self.execution.threads())?))
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Rules")]
pub(super) struct RuleArgs {
    /// The level whose limits apply: 8k or none
    #[arg(long, value_parser = parse_level, default_value_t)]
    pub level: Level,
    /// Refuse what is otherwise a warning: something newer than the graph's stamped version, a
    /// shape_t as its input or output, or an int4 value of -8
    #[arg(long)]
    pub strict: bool,
}

impl RuleArgs {
    pub fn apply(&self, options: Options) -> Options {
        let custom_operators = CUSTOM_OPERATORS.get().cloned().unwrap_or_default();
        Options { level: self.level, strict: self.strict, custom_operators, ..options }
    }
}

/// Where a graph comes from.
#[derive(Clone, clap::Args)]
pub(super) struct SourceArgs {
    /// A test folder, its desc.json, a graph (.tosa, JSON, MLIR or .pte), a folder of ExecuTorch's partitions, or - for a graph on standard input
    #[arg(value_name = "TEST")]
    pub path: PathBuf,
    #[command(flatten)]
    pub part: PartArgs,
}

/// Which of a file's graphs is meant.
#[derive(Clone, clap::Args)]
pub(super) struct PartArgs {
    /// The function to take, if MLIR text has several
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// The partition to take, if ExecuTorch has made several
    #[arg(long, value_name = "N")]
    pub partition: Option<usize>,
}

impl SourceArgs {
    pub fn case(&self) -> Result<TestCase> {
        let mut case = TestCase::open(&self.path)?;
        self.part.function.iter().for_each(|name| case.set_function(name));
        self.part.partition.inspect(|&number| case.set_partition(number));
        Ok(case)
    }

    /// The test, and the graph as its file has it.
    pub fn open(&self) -> Result<(TestCase, Graph)> {
        let case = self.case()?;
        let graph = case.map_graph()?;
        Ok((case, graph))
    }
}

/// A test, and inputs that take the place of its own.
#[derive(clap::Args)]
pub(super) struct TestArgs {
    #[command(flatten)]
    pub source: SourceArgs,
    #[command(flatten)]
    pub given: InputArgs,
}

#[derive(Clone, Default, clap::Args)]
pub(super) struct InputArgs {
    /// An input's .npy or raw .bin file, or a .npz file of several. Those without a name go to the graph's inputs in order
    #[arg(short, long = "input", value_name = "[NAME=]FILE")]
    inputs: Vec<OsString>,
    /// Make the inputs that -i does not give from this seed
    #[arg(long, value_name = "SEED")]
    random_inputs: Option<u64>,
}

impl TestArgs {
    /// The test, and its graph with every constant bound.
    pub fn open(&self, options: &Options) -> Result<(TestCase, Graph)> {
        let (case, graph) = self.source.open()?;
        let mut case = self.given.apply(case, &graph)?;
        // A descriptor's constants are part of its graph, so they are never random.
        case.random_seed = self.given.random_inputs.filter(|_| case.descriptor_path.is_none());
        let graph = case.bind_constants(graph, options)?;
        case.random_seed = self.given.random_inputs;
        Ok((case, graph))
    }
}

impl InputArgs {
    pub fn is_empty(&self) -> bool {
        self.inputs.is_empty() && self.random_inputs.is_none()
    }

    /// The test with these inputs, for its graph whose constants are bound.
    pub fn apply(&self, mut case: TestCase, graph: &Graph) -> Result<TestCase> {
        self.assign(graph)?.into_iter().for_each(|(name, file)| case.set_input(name, file));
        case.random_seed = self.random_inputs;
        Ok(case)
    }

    /// The input that each `-i` is for. Both a tensor's name and a path may contain `=`.
    fn assign<'a>(&'a self, graph: &'a Graph) -> Result<Vec<(&'a str, &'a OsStr)>> {
        let names: Vec<&str> = graph.inputs().map(|value| &*value.name).collect();
        let list =
            || names.iter().map(|name| Quoted(name).to_string()).collect::<Vec<_>>().join(", ");
        let (mut named, mut unnamed) = (Vec::new(), Vec::new());
        for argument in &self.inputs {
            let splits = names
                .iter()
                .filter_map(|&name| Some((name, argument.strip_prefix(name)?.strip_prefix("=")?)));
            let text = argument.to_string_lossy();
            match (splits.max_by_key(|(name, _)| name.len()), text.split_once('=')) {
                (Some(pair), _) => named.push(pair),
                (None, Some((name, _))) if !Path::new(argument).exists() => {
                    return Err(Error::Input(format!(
                        "the graph has no input {}; it has {}",
                        Quoted(name),
                        list()
                    )));
                }
                (None, _) => match inputs_in_archive(argument.as_ref(), graph)? {
                    Some(inputs) => {
                        named.extend(inputs.into_iter().map(|name| (name, &**argument)))
                    }
                    None => unnamed.push(&**argument),
                },
            }
        }
        let mut seen = HashSet::new();
        if let Some((name, _)) = named.iter().find(|(name, _)| !seen.insert(name)) {
            return Err(Error::Input(format!("input {} is given twice", Quoted(name))));
        }
        let open: Vec<&str> = names
            .iter()
            .copied()
            .filter(|name| named.iter().all(|(known, _)| known != name))
            .collect();
        if unnamed.len() > open.len() {
            return Err(Error::Input(format!(
                "{} inputs are given, but the graph has {}: {}",
                named.len() + unnamed.len(),
                names.len(),
                list()
            )));
        }
        named.extend(open.into_iter().zip(unnamed));
        Ok(named)
    }
}

/// The inputs that a `.npz` file has arrays for. `None` for any file that has just one tensor, and
/// does not say which input that is.
fn inputs_in_archive<'a>(file: &Path, graph: &'a Graph) -> Result<Option<Vec<&'a str>>> {
    let archive = Archive::is_at(file).then(|| Archive::open(file)).transpose()?;
    let named = archive.filter(|archive| archive.unnamed_array(graph).is_none());
    named.map(|archive| archive.inputs(graph)).transpose()
}
