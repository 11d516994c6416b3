//! `tosa-oracle compare`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::args::{InputArgs, PartArgs, RunArgs, SourceArgs, TestArgs};
use super::input_sets;
use super::outcome::{Exit, note, print, print_json, progress_bar};
use crate::compare::{Comparer, InputSet};
use crate::error::Error;
use crate::exec::Options;
use crate::graph::Graph;
use crate::jobs::{GraphName, comparison_page, input_set, write_page};
use crate::suite::TestCase;
use crate::tensor::Tensor;

/// Show where a network loses its accuracy: compare two graphs of it, layer by layer
///
/// Give the quantised or changed graph as A, and the float or original one as B. Inputs are those of
/// B, and are quantised for A. Exits with 0, with 1 if an output is below --min-sqnr, and with 3 if
/// the two could not be compared.
#[derive(clap::Args)]
pub(super) struct Args {
    /// A test folder, a graph (.tosa, JSON, MLIR or .pte), or a folder of ExecuTorch's partitions
    a: PathBuf,
    /// The same network, in one of those forms
    b: PathBuf,
    #[command(flatten)]
    given: InputArgs,
    /// Compare over each folder of inputs in DIR, over each .npz file, or over each .npy or .bin file if there is one input
    #[arg(long, value_name = "DIR")]
    input_sets: Option<PathBuf>,
    /// Write a page with the graph, a chart of the error, and histograms
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Exit with 1 if an output's SQNR is below this
    #[arg(long, value_name = "DB", allow_negative_numbers = true)]
    min_sqnr: Option<f64>,
    /// Pair tensors from the data and the graphs' order alone
    #[arg(long)]
    ignore_locations: bool,
    #[command(flatten)]
    part: PartArgs,
    #[command(flatten)]
    run: RunArgs,
}

/// A or B.
struct Side {
    graph: Graph,
    /// The test as it is stored, and with the inputs that the user gave, if those are for this graph.
    stored: TestCase,
    given: Result<TestCase, String>,
}

impl Side {
    fn open(path: &Path, args: &Args, options: &Options) -> Result<Self> {
        let test = |given| TestArgs {
            source: SourceArgs { path: path.into(), part: args.part.clone() },
            given,
        };
        let (stored, graph) = test(InputArgs::default()).open(options)?;
        let (graph, _) = stored.validate(graph, &[], options)?;
        let graph = if args.ignore_locations { graph.without_locations() } else { graph };
        let given = args.given.apply(stored.clone(), &graph).map_err(|error| error.to_string());
        Ok(Self { graph, stored, given })
    }

    fn read(&self, set: Option<&Path>, options: &Options) -> crate::Result<Vec<Tensor>> {
        let case = self.given.as_ref().map_err(|why| Error::Input(why.clone()))?;
        match set {
            Some(set) => {
                input_sets::with_inputs(case, &self.graph, set).inputs(&self.graph, options)
            }
            None => case.inputs(&self.graph, options),
        }
    }
}

pub(super) fn run(args: &Args, json: bool) -> Result<Exit> {
    // In the commands that run a graph, 1 and 2 tell of a broken rule. Here 1 has another meaning.
    compare(args, json).or_else(|error| {
        Exit::report(&error, json);
        Ok(Exit::NOT_DONE)
    })
}

fn compare(args: &Args, json: bool) -> Result<Exit> {
    if args.min_sqnr.is_some_and(f64::is_nan) {
        bail!("--min-sqnr must be a number");
    }
    let options = args.run.options()?;
    let (a, b) = (Side::open(&args.a, args, &options)?, Side::open(&args.b, args, &options)?);
    let precise = if Comparer::is_b_the_subject(&a.graph, &b.graph) { &a } else { &b };
    let sets: Vec<PathBuf> = match &args.input_sets {
        Some(folder) => {
            input_sets::find(&precise.stored, folder, None, precise.graph.inputs().len() == 1)?
                .into_values()
                .collect()
        }
        None => Vec::new(),
    };
    let read = |set: Option<&Path>| {
        input_set(&a.graph, &b.graph, |graph| match graph {
            GraphName::A => a.read(set, &options),
            GraphName::B => b.read(set, &options),
        })
    };
    let stored = |side: &Side| side.stored.inputs(&side.graph, &options).ok();
    let example = InputSet { a: stored(&a), b: stored(&b), ..InputSet::default() };
    let first = match (sets.first(), &example) {
        (None, InputSet { a: Some(_), b: Some(_), .. }) if args.given.is_empty() => example.clone(),
        (set, _) => read(set.map(|set| &**set))?,
    };

    let progress = progress_bar(sets.len());
    let mut comparer =
        Comparer::new(a.graph.clone(), Some(b.graph.clone()), Some(&example), &first, &options)?;
    for set in progress.wrap_iter(sets.iter()).skip(1) {
        comparer.add(&read(Some(set))?).with_context(|| set.display().to_string())?;
    }
    progress.finish_and_clear();
    let comparison = comparer.finish()?;

    if let Some(path) = &args.html {
        let title = format!("{} against {}", args.a.display(), args.b.display());
        let cases = [&a, &b].into_iter().flat_map(|side| side.given.iter().chain([&side.stored]));
        let in_sets = sets.iter().flat_map(|set| {
            input_sets::with_inputs(&precise.stored, &precise.graph, set)
                .source_files()
                .collect::<Vec<_>>()
        });
        let page = comparison_page(&comparer, &comparison, &title, &options)?;
        write_page(path, &page, cases.flat_map(TestCase::source_files).chain(in_sets))?;
    }
    let shortfall = args.min_sqnr.filter(|_| !comparison.reaches(args.min_sqnr));
    if json { print_json(&comparison.to_json(args.min_sqnr)) } else { print(&comparison) }?;
    shortfall.inspect(|least| note(format_args!("an output does not reach {least} dB")));
    Ok(if shortfall.is_some() { Exit::FAILED } else { Exit::SUCCESS })
}
