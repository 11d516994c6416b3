//! The commands, for a program that embeds them. Each parses its arguments, calls the library,
//! and prints.

mod args;
mod bench;
mod compare;
mod convert;
mod devices;
mod diagnose;
mod fuzz;
mod generate;
mod implementation;
mod input_sets;
mod inspect;
mod manual;
mod operators;
mod outcome;
mod reference_model;
mod reports;
mod results;
mod run;
mod selection;
mod test;
mod verifier;
mod verify;

use std::ffi::OsString;

use clap::{Parser, Subcommand};

use outcome::{Exit, parse_and_run};
pub use reference_model::reference_model;
pub use verifier::verifier;

/// An exact, fast reference for TOSA graphs, and a judge of other back ends.
#[derive(Parser)]
#[command(name = "tosa-oracle", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print one JSON object on standard output
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Args),
    Inspect(inspect::Args),
    Convert(convert::Args),
    Compare(compare::Args),
    Verify(verify::Args),
    Test(test::Args),
    Merge(reports::MergeArgs),
    Generate(generate::Args),
    Diagnose(diagnose::Args),
    Fuzz(fuzz::Args),
    Bench(bench::Args),
    Devices(devices::Args),
    Operators(operators::Args),
    Manual(manual::Args),
}

/// Gives the commands of this process custom operators. Only the first call counts, and tells so.
pub fn set_custom_operators(operators: crate::CustomOperators) -> bool {
    args::CUSTOM_OPERATORS.set(operators).is_ok()
}

/// The `tosa-oracle` command, given its name and arguments. Returns the exit code.
pub fn oracle(args: impl IntoIterator<Item = OsString>) -> u8 {
    parse_and_run(args, |Cli { command, json }| {
        let result = match command {
            Command::Run(args) => run::run(&args, json),
            Command::Inspect(args) => inspect::run(&args, json),
            Command::Convert(args) => convert::run(&args, json),
            Command::Compare(args) => compare::run(&args, json),
            Command::Test(args) => test::run(&args, json),
            Command::Merge(args) => reports::merge(&args, json),
            Command::Verify(args) => verify::run(&args, json),
            Command::Generate(args) => generate::run(&args, json),
            Command::Diagnose(args) => diagnose::run(&args, json),
            Command::Fuzz(args) => fuzz::run(&args, json),
            Command::Bench(args) => bench::run(&args, json),
            Command::Devices(args) => devices::run(&args, json),
            Command::Operators(args) => operators::run(&args, json),
            Command::Manual(args) => manual::run(&args, json),
        };
        result.unwrap_or_else(|error| Exit::report(&error, json))
    })
}
