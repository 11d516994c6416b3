//! `tosa-oracle manual`.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Command, CommandFactory};
use clap_complete::{Generator, Shell};
use serde_json::json;

use super::outcome::{Exit, print, print_json};
use super::{Cli, reference_model, verifier};
use crate::format::output::Transaction;

/// Write the manual pages, and the completions for bash, zsh, fish and PowerShell
#[derive(clap::Args)]
pub(super) struct Args {
    /// A `share` folder, such as ~/.local/share. Each file goes where its reader looks there
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
}

/// Each file's contents, by its path in the `share` folder.
type Files = BTreeMap<String, Vec<u8>>;

pub(super) fn run(args: &Args, json: bool) -> Result<Exit> {
    let mut files = Files::new();
    for command in [Cli::command(), reference_model::Args::command(), verifier::Args::command()] {
        add_completions(&mut files, command.clone());
        let mut command = command.disable_help_subcommand(true);
        command.build();
        add_pages(&mut files, &command)?;
    }
    let mut transaction = Transaction::protecting([]);
    for (file, contents) in &files {
        transaction.stage(&args.output.join(file), |writer| writer.write_all(contents))?;
    }
    transaction.commit()?;
    match json {
        true => print_json(&json!({ "files": files.keys().collect::<Vec<_>>() })),
        false => print(format_args!("{} files -> {}", files.len(), args.output.display())),
    }?;
    Ok(Exit::SUCCESS)
}

fn add_completions(files: &mut Files, mut command: Command) {
    let name = command.get_name().to_owned();
    for (shell, folder) in [
        (Shell::Bash, "bash-completion/completions"),
        (Shell::Zsh, "zsh/site-functions"),
        (Shell::Fish, "fish/vendor_completions.d"),
        (Shell::PowerShell, "powershell"),
    ] {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut command, &name, &mut script);
        // For bash, clap_complete spells the hyphen of our name in two ways, and then finds no
        // subcommand's flags.
        let script =
            String::from_utf8_lossy(&script).replace("tosa__subcmd__oracle", "tosa__oracle");
        files.insert(format!("{folder}/{}", shell.file_name(&name)), script.into());
    }
}

/// Adds the page of a command, and those of its subcommands.
fn add_pages(files: &mut Files, command: &Command) -> std::io::Result<()> {
    let source = concat!("tosa-oracle ", env!("CARGO_PKG_VERSION"));
    let page = clap_mangen::Man::new(command.clone()).source(source);
    // `tosa-oracle verify` and `tosa-oracle-verify` have one file, with the one after the other.
    page.render(files.entry(format!("man/man1/{}", page.get_filename())).or_default())?;
    command.get_subcommands().try_for_each(|subcommand| add_pages(files, subcommand))
}
