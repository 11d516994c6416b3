//! `tosa-oracle run`.

mod dump;
mod input_sets;
mod print;
mod timings;

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::args::{RunArgs, TestArgs};
use super::outcome::{Exit, catch_interrupts, note, print, print_json};
use super::results;
use crate::error::Printable;
use crate::exec::{Options, Session};
use crate::format::output::{FileNames, Marker, Transaction, inside};
use crate::format::{TensorFormat, values};
use crate::graph::Graph;
use crate::ops::Mode;
use crate::suite::TestCase;
use crate::tensor::Tensor;

/// Run a graph and write its outputs
///
/// Exits with 0 if the result is valid, 1 if it is unpredictable, 2 if the graph is illegal, and 3
/// if it could not be run.
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    test: TestArgs,
    /// Where to write [default: the test's folder or, for a bare graph, the current one]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// The format of the outputs and of --dump, which gives their files its extension
    #[arg(long, value_enum, default_value_t)]
    format: TensorFormat,
    /// Show the outputs' values, and write their files only with -o
    #[arg(long, conflicts_with = "input_sets")]
    print: bool,
    /// Compute every float in fp64, and round nothing between nodes
    #[arg(long)]
    precise: bool,
    /// With --precise, write the bounds_ files of the accuracy rules, as a descriptor can also ask
    #[arg(long, requires = "precise")]
    bounds: bool,
    /// Write this tensor of the main block too. NAME may be a layer of the source model, and have * or ?
    #[arg(long = "tensor", value_name = "NAME")]
    tensors: Vec<String>,
    /// Write every tensor that the main block is given or computes, with an index.json
    #[arg(long, value_name = "DIR")]
    dump: Option<PathBuf>,
    /// Show where the time went
    #[arg(long)]
    timings: bool,
    /// Keep the variables in this folder: read those that are there, and write them all back
    #[arg(long, value_name = "DIR")]
    state: Option<PathBuf>,
    /// Run once for each folder of inputs in DIR, for each .npz file, or for each .npy or .bin file if there is one input
    #[arg(long, value_name = "DIR", requires = "output", conflicts_with_all = ["dump", "timings", "state"])]
    input_sets: Option<PathBuf>,
    #[command(flatten)]
    run: RunArgs,
}

pub(super) fn run(args: &Args, json: bool) -> Result<Exit> {
    let options = args.run.options()?;
    let (mut case, graph) = args.test.open(&options)?;
    case.output_format = args.format;
    let mode = results::mode(args.precise, args.bounds || case.descriptor.needs_bounds());
    let files = case.output_files(&graph, &graph.tensors_matching(&args.tensors)?);
    let dumped = if args.dump.is_some() { graph.tensor_names() } else { Vec::new() };
    let names = files.iter().map(|(name, _)| name).chain(&dumped);
    let interrupt = args.input_sets.is_some().then(catch_interrupts).transpose()?;
    let session = results::session(graph, names, Options { interrupt, ..options.with_mode(mode) })?;
    let folder = args.output.as_ref().unwrap_or(&case.folder);
    if let Some(sets) = &args.input_sets {
        return input_sets::run(&case, &session, &files, sets, folder, json);
    }

    let writes_outputs = args.output.is_some() || !args.print;
    let paths = if writes_outputs { paths(&files, folder)? } else { Vec::new() };
    let inputs = case.inputs(session.graph(), session.options())?;
    let state = args
        .state
        .as_ref()
        .map(|folder| state_files(&case, session.graph(), folder))
        .transpose()?;
    state.iter().flatten().try_for_each(|(_, file)| Marker::check_absent(file))?;
    results::load_variables(&session, state.iter().flatten().filter(|(_, file)| file.exists()))?;
    let (outputs, steps) = if args.timings {
        session.run_timed(&inputs)?
    } else {
        (session.run(&inputs)?, Vec::new())
    };

    let mut transaction = match session.options().mode {
        Mode::Native => Transaction::protecting(case.files_to_keep()),
        _ => Transaction::protecting(case.source_files()),
    };
    results::stage_outputs(&mut transaction, &session, (&inputs, &outputs), &paths, args.format)?;
    results::stage_variables(&mut transaction, &session, &state.unwrap_or_default())?;
    if let Some(folder) = &args.dump {
        dump::stage(
            &mut transaction,
            session.graph(),
            &dumped,
            &outputs[files.len()..],
            folder,
            args.format,
        )?;
    }
    transaction.commit()?;

    let shown = if args.print { print::as_meant(session.graph(), &outputs) } else { Vec::new() };
    let results = files.iter().zip(&outputs).enumerate();
    let results = results.map(|(i, ((name, _), tensor))| Output {
        name,
        tensor,
        file: paths.get(i),
        shown: shown.get(i),
    });
    let fallbacks = report_fallbacks(&session);
    if json {
        let outputs: Vec<_> = results.map(|output| output.to_json()).collect();
        let mut report = json!({
            "status": "valid", "outputs": outputs, "fallback_nodes": fallbacks, "warnings": session.warnings(),
        });
        if args.timings {
            report["timings"] = timings::to_json(session.graph(), &steps);
        }
        print_json(&report)?;
        return Ok(Exit::SUCCESS);
    }
    for output in results {
        print(output)?;
    }
    if files.is_empty() {
        note("the graph is valid, but has no outputs");
    }
    if args.timings {
        print(timings::table(session.graph(), &steps))?;
    }
    Ok(Exit::SUCCESS)
}

fn paths(files: &[(String, String)], folder: &Path) -> Result<Vec<PathBuf>> {
    files.iter().map(|(_, file)| Ok(inside(folder, file)?)).collect()
}

fn tensor_json(name: &str, file: Option<&Path>, tensor: &Tensor) -> Value {
    let file = file.map(Path::to_string_lossy);
    json!({ "name": name, "file": file, "dtype": tensor.dtype().name(), "shape": tensor.shape() })
}

/// What is said of an output.
struct Output<'a> {
    name: &'a str,
    tensor: &'a Tensor,
    file: Option<&'a PathBuf>,
    /// Its values, if they are to be shown.
    shown: Option<&'a Tensor>,
}

impl Output<'_> {
    fn to_json(&self) -> Value {
        let Self { name, tensor, file, shown } = self;
        let mut entry = tensor_json(name, file.map(|file| &**file), tensor);
        if let Some(shown) = shown {
            entry["values"] = print::to_json(shown);
        }
        entry
    }
}

impl fmt::Display for Output<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, tensor, file, shown } = self;
        write!(f, "{} {}{:?}", Printable(name), tensor.dtype(), tensor.shape())?;
        if shown.is_some_and(|shown| shown.dtype() != tensor.dtype()) {
            write!(f, " (unsigned)")?;
        }
        file.iter().try_for_each(|file| write!(f, " -> {}", Printable(&file.to_string_lossy())))?;
        shown.iter().try_for_each(|shown| write!(f, "\n{}", values::show(shown, "")))
    }
}

/// Names the nodes that a device left to the CPU, and gives their number.
fn report_fallbacks(session: &Session) -> usize {
    let nodes = session.fallback_nodes();
    nodes.iter().for_each(|node| note(format_args!("on the CPU: {node}")));
    nodes.len()
}

/// Each variable's file in `folder`, named as in the descriptor or else after the variable.
fn state_files(case: &TestCase, graph: &Graph, folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    let (listed, files) = (&case.descriptor.variable_name, &case.descriptor.variable_file);
    let mut names = FileNames::default();
    files.iter().for_each(|file| names.reserve(file));
    let file_of = |name: &String| match listed.iter().position(|listed| listed == name) {
        Some(position) => inside(folder, &files[position]),
        None => Ok(folder.join(names.for_tensor(name))),
    };
    let variables: Vec<String> = graph.variables().map(|value| value.name.clone()).collect();
    let paths = variables.iter().map(file_of).collect::<Result<Vec<_>, _>>()?;
    Ok(variables.into_iter().zip(paths).collect())
}
