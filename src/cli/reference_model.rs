//! `tosa-oracle-ref`: the flags, files and exit codes of Arm's `tosa_reference_model`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::builder::BoolishValueParser;
use clap::{ArgAction, Parser};

use super::args::RuleArgs;
use super::outcome::{Exit, note, parse_and_run};
use super::results;
use crate::error::Printable;
use crate::format::Descriptor;
use crate::format::output::{Transaction, inside};
use crate::jobs::{Execution, parse_level};
use crate::ops::Level;
use crate::suite::TestCase;

/// Runs a TOSA test as Arm's tosa_reference_model does.
///
/// Exits with 0 if the result is valid, 1 if it is unpredictable, 2 if the graph is illegal, and 3
/// if it could not be run.
#[derive(Parser)]
#[command(name = "tosa-oracle-ref", version, rename_all = "snake_case")]
#[command(disable_version_flag = true, args_override_self = true)]
pub(super) struct Args {
    /// The test's descriptor
    #[arg(long, value_name = "FILE", required_unless_present = "tosa_file")]
    test_desc: Option<PathBuf>,
    /// The folder of the graph, inputs and variables [default: the descriptor's]
    #[arg(long, value_name = "DIR")]
    flatbuffer_dir: Option<PathBuf>,
    /// The folder for outputs [default: the descriptor's]
    #[arg(long, value_name = "DIR")]
    output_dir: Option<PathBuf>,
    /// The graph, .tosa or JSON, in place of the descriptor's
    #[arg(long, value_name = "FILE")]
    tosa_file: Option<PathBuf>,
    /// Input tensors, in place of the descriptor's
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    ifm_name: Option<Vec<String>>,
    /// Their files
    #[arg(long, value_name = "FILES", value_delimiter = ',')]
    ifm_file: Option<Vec<String>>,
    /// Tensors to write, intermediates too, in place of the descriptor's
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    ofm_name: Option<Vec<String>>,
    /// Their files
    #[arg(long, value_name = "FILES", value_delimiter = ',')]
    ofm_file: Option<Vec<String>>,
    /// Variables to keep in files, in place of the descriptor's
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    variable_name: Option<Vec<String>>,
    /// Their files, which are updated in place
    #[arg(long, value_name = "FILES", value_delimiter = ',')]
    variable_file: Option<Vec<String>>,
    /// Start the variables from their files, not from the graph
    #[arg(long, value_name = "0|1", value_parser = BoolishValueParser::new())]
    initialize_variable_tensor_from_numpy: Option<bool>,
    /// Compute floats in fp64, and write bounds_ files if the descriptor needs them
    #[arg(short, long, value_name = "0|1", value_parser = BoolishValueParser::new())]
    precise_mode: Option<bool>,
    /// EIGHTK or NONE
    #[arg(long, value_name = "LEVEL", value_parser = parse_level, default_value = "EIGHTK")]
    tosa_level: Level,
    /// Validate the graph, and read no inputs
    #[arg(long, value_name = "0|1", value_parser = BoolishValueParser::new())]
    validate_only: Option<bool>,
    /// With 0, stop after reading the inputs
    #[arg(long, value_name = "0|1", value_parser = BoolishValueParser::new())]
    eval: Option<bool>,
    /// With 0, write no files
    #[arg(long, value_name = "0|1", value_parser = BoolishValueParser::new())]
    output_tensors: Option<bool>,
    /// Print every tensor of the main block on standard error
    #[arg(long, value_name = "0|1", value_parser = BoolishValueParser::new())]
    dump_intermediates: Option<bool>,
    /// Print the version
    #[arg(short, long, action = ArgAction::Version)]
    version: (),
    /// Refused: plug-ins are for Arm's C++ model
    #[arg(long, value_name = "FILE")]
    custom_op_lib_path: Option<PathBuf>,
    #[command(flatten)]
    _ignored: Ignored,
    #[command(flatten)]
    execution: Execution,
}

/// The schema is built in, a run always ends at its first fault, and there is no log to tune.
#[derive(clap::Args)]
#[command(next_help_heading = "Accepted, with no effect", rename_all = "snake_case")]
struct Ignored {
    #[arg(long, value_name = "FILE")]
    operator_fbs: Option<PathBuf>,
    #[arg(long, value_name = "0|1", num_args = 0..=1)]
    terminate_early: Option<Option<String>>,
    #[arg(long, value_name = "FORMAT")]
    fp_format: Option<String>,
    #[arg(short, long, value_name = "FILE")]
    input_tensor_file: Option<String>,
    #[arg(short, long, value_name = "LEVEL")]
    loglevel: Option<String>,
    #[arg(short = 'o', long, value_name = "FILE")]
    logfile: Option<PathBuf>,
    #[arg(short, long, value_name = "MASK")]
    debugmask: Option<String>,
}

/// The `tosa-oracle-ref` command, given its name and arguments. Returns the exit code.
pub fn reference_model(args: impl IntoIterator<Item = OsString>) -> u8 {
    parse_and_run(args, |args: Args| {
        run(&args).map_or_else(|error| Exit::report(&error, false), |()| Exit::SUCCESS)
    })
}

impl Args {
    /// The descriptor's test with the flags' changes, and the folder for its outputs.
    fn test(&self) -> Result<(TestCase, PathBuf)> {
        let mut case = match &self.test_desc {
            Some(path) => TestCase::from_descriptor(path)?,
            None => TestCase::new(PathBuf::new(), Descriptor::default()),
        };
        let descriptor = &mut case.descriptor;
        for (flag, list) in [
            (&self.ifm_name, &mut descriptor.ifm_name),
            (&self.ifm_file, &mut descriptor.ifm_file),
            (&self.ofm_name, &mut descriptor.ofm_name),
            (&self.ofm_file, &mut descriptor.ofm_file),
            (&self.variable_name, &mut descriptor.variable_name),
            (&self.variable_file, &mut descriptor.variable_file),
        ] {
            flag.iter().for_each(|given| list.clone_from(given));
        }
        descriptor.check_lists()?;
        case.given_graph.clone_from(&self.tosa_file);
        let output = self.output_dir.as_ref().unwrap_or(&case.folder).clone();
        self.flatbuffer_dir.iter().for_each(|given| case.folder.clone_from(given));
        Ok((case, output))
    }
}

/// A file named on the command line may lie anywhere, but one named in a descriptor may not.
fn destination(folder: &Path, file: &str, is_from_flag: bool) -> crate::Result<PathBuf> {
    if is_from_flag { Ok(folder.join(file)) } else { inside(folder, file) }
}

fn run(args: &Args) -> Result<()> {
    if args.custom_op_lib_path.is_some() {
        bail!("--custom_op_lib_path loads a plug-in for Arm's C++ model, which cannot run here");
    }
    let (case, folder) = args.test()?;
    let mode = results::mode(args.precise_mode == Some(true), case.descriptor.needs_bounds());
    let options = RuleArgs { level: args.tosa_level, strict: false }
        .apply(args.execution.options(args.execution.threads())?)
        .with_mode(mode);
    if args.validate_only == Some(true) {
        case.map_graph()?.validate(options.level)?;
        return Ok(());
    }
    let graph = case.bind_constants(case.map_graph()?, &options)?;
    let files = case.output_files(&graph, &[]);
    let dumped =
        if args.dump_intermediates == Some(true) { graph.tensor_names() } else { Vec::new() };
    let session =
        results::session(graph, files.iter().map(|(name, _)| name).chain(&dumped), options)?;
    let inputs = case.inputs(session.graph(), session.options())?;
    if args.eval == Some(false) {
        return Ok(());
    }

    let variables = case.descriptor.variable_name.iter().zip(&case.descriptor.variable_file);
    let variables = variables
        .map(|(name, file)| {
            Ok((name.clone(), destination(&case.folder, file, args.variable_file.is_some())?))
        })
        .collect::<Result<Vec<_>>>()?;
    if args.initialize_variable_tensor_from_numpy == Some(true) {
        results::load_variables(&session, &variables)?;
    }
    let outputs = session.run(&inputs)?;
    for (name, tensor) in dumped.iter().zip(&outputs[files.len()..]) {
        note(format_args!("{} {tensor:#?}", Printable(name)));
    }
    if args.output_tensors == Some(false) {
        return Ok(());
    }
    let paths = files.iter().map(|(_, file)| destination(&folder, file, args.ofm_file.is_some()));
    let paths = paths.collect::<Result<Vec<_>, _>>()?;
    let mut transaction = Transaction::protecting(case.files_to_keep());
    results::stage_outputs(
        &mut transaction,
        &session,
        (&inputs, &outputs),
        &paths,
        case.output_format,
    )?;
    results::stage_variables(&mut transaction, &session, &variables)?;
    Ok(transaction.commit()?)
}
