//! `tosa-oracle-verify`: the flags and exit codes of Arm's `tosa_verify`.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::Parser;
use serde_json::Value;

use super::outcome::{Exit, describe, note, parse_and_run, print};
use crate::format::read_text;
use crate::verify::{ResultFiles, Verdict, judge_files};

const NOT_VERIFIED: Exit = Exit(1);
const NOT_COMPLIANT: Exit = Exit(2);

/// Judges one output against precise results, as Arm's tosa_verify does.
///
/// Exits with 0 if it is compliant, 2 if it is not, and 1 if it could not be verified.
#[derive(Parser)]
#[command(name = "tosa-oracle-verify", version, rename_all = "snake_case")]
pub(super) struct Args {
    /// The test's descriptor, whose meta.compliance gives the rule
    #[arg(long, value_name = "FILE", overrides_with = "test_desc")]
    test_desc: PathBuf,
    /// The output to judge [default: the descriptor's only one]
    #[arg(long, value_name = "NAME", overrides_with = "ofm_name")]
    ofm_name: Option<String>,
    /// The implementation's result: its values and then, after a comma, any scales
    #[arg(long, value_name = "FILES", value_delimiter = ',', required = true)]
    imp_result_file: Vec<PathBuf>,
    /// The result of precise mode, likewise
    #[arg(long, value_name = "FILES", value_delimiter = ',', required = true)]
    ref_result_file: Vec<PathBuf>,
    /// The bounds_ file of precise mode, where the rule needs one
    #[arg(long, value_name = "FILES", value_delimiter = ',')]
    bnd_result_file: Vec<PathBuf>,
}

/// The `tosa-oracle-verify` command, given its name and arguments. Returns the exit code.
pub fn verifier(args: impl IntoIterator<Item = OsString>) -> u8 {
    let code = parse_and_run(args, |args: Args| {
        run(&args).unwrap_or_else(|error| {
            note(describe(&error));
            NOT_VERIFIED
        })
    });
    // Bad usage too means that nothing was verified.
    if code == Exit::NOT_DONE.0 { NOT_VERIFIED.0 } else { code }
}

fn run(args: &Args) -> Result<Exit> {
    // No graph is read, so the descriptor need name none.
    let path = args.test_desc.display();
    let descriptor: Value = serde_json::from_str(&read_text(&args.test_desc)?)
        .with_context(|| format!("{path}: not a test descriptor"))?;
    let compliance = descriptor.pointer("/meta/compliance");
    let compliance = compliance.with_context(|| format!("{path} has no meta.compliance"))?;
    let name = match (&args.ofm_name, descriptor["ofm_name"].as_array().map(Vec::as_slice)) {
        (Some(name), _) | (None, Some([Value::String(name)])) => name,
        _ => bail!("{path} does not list exactly one output: choose one with --ofm_name"),
    };
    let files = ResultFiles {
        actual: &args.imp_result_file,
        reference: &args.ref_result_file,
        bounds: args.bnd_result_file.first().map(PathBuf::as_path),
    };
    let judgement = judge_files(compliance, name, &files)?;
    if judgement.verdict == Verdict::Pass {
        print("Test results: Pass - compliant")?;
        return Ok(Exit::SUCCESS);
    }
    note(judgement);
    print("Test results: Failure - non-compliant")?;
    Ok(NOT_COMPLIANT)
}
