//! `tosa-oracle convert`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use serde_json::json;

use super::args::SourceArgs;
use super::outcome::{Exit, print, print_json, warn};
use crate::exec::Options;
use crate::format::STANDARD_INPUT;
use crate::format::mlir::{self, MlirSyntax, Style};
use crate::format::output::Transaction;

/// Write a graph in another format, or in another version's MLIR
///
/// The graph need not be legal. Exits with 0 if it was written, 2 if its structure is too broken to
/// be read, and 3 if the job could not be done.
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    source: SourceArgs,
    /// The file to write: .tosa, .json or .mlir, or - for MLIR on standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The spelling of the MLIR that is written
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    syntax: MlirSyntax,
    /// Write MLIR's generic form
    #[arg(long)]
    generic: bool,
}

pub(super) fn run(args: &Args, json: bool) -> Result<Exit> {
    let is_printed = args.output.as_os_str() == STANDARD_INPUT;
    let extension = args.output.extension().unwrap_or_default().to_ascii_lowercase();
    if !is_printed && !["tosa", "json", "mlir"].iter().any(|known| extension == *known) {
        bail!("the name {} must end in .tosa, .json or .mlir", args.output.display());
    }
    let (case, graph) = args.source.open()?;
    let graph = case.bind_listed_constants(graph, &Options::default())?;
    warn(graph.notes());
    let style = Style { syntax: args.syntax, is_generic: args.generic };
    if is_printed {
        let text = mlir::write(&graph, style)?;
        if json { print_json(&json!({ "text": text })) } else { print(text.trim_end()) }?;
        return Ok(Exit::SUCCESS);
    }
    let mut files = Transaction::protecting(case.source_files());
    graph.stage(&mut files, &args.output, style)?;
    files.commit()?;
    if json {
        print_json(&json!({ "file": args.output.to_string_lossy(), "warnings": graph.notes() }))?;
    }
    Ok(Exit::SUCCESS)
}
