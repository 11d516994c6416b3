//! Writes tests' graphs as MLIR, has a real tool print them back, and runs what it prints.
//!
//! Each graph is written in custom and in generic form. The tool must take both as the same module,
//! and both of its own forms of that must give the original's bits.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail};
use clap::Parser;
use tosa_oracle::{DType, Graph, MlirSyntax, Options, Session, Tensor, TestCase};

const MARKER: &str = "// -----";
/// The tests that one call of the tool gets.
const BATCH: usize = 100;

/// What the tools say of an operator, a type or a mix of types that the draft has and they lack.
const LACKS: &[&str] = &[
    "is unknown",
    "unregistered operation",
    "unknown  type",
    "must be tosa-conformant",
    "expected element literal of primitive type",
    "expect both input and weight to have same element type",
    "'acc_type' failed to satisfy constraint",
    "accumulator type for",
    "expect same element type for inputs a and b",
    "must be 3-d tosa-conformant tensor",
];

#[derive(Parser)]
struct Args {
    /// The spelling that the tool reads
    #[arg(value_enum)]
    syntax: MlirSyntax,
    /// mlir-opt, or Arm's tosa-opt
    tool: PathBuf,
    /// Folders of tests
    #[arg(required = true)]
    suites: Vec<PathBuf>,
    /// Arm's tosa-translate, which must also turn our text into a .tosa file, and that into text
    #[arg(long, value_name = "PROGRAM")]
    translator: Option<PathBuf>,
    /// Take every N-th test
    #[arg(long, value_name = "N", default_value_t = 1)]
    every: usize,
}

struct Test {
    folder: PathBuf,
    graph: Graph,
    inputs: Vec<Tensor>,
    outputs: Vec<Tensor>,
    needs_draft: bool,
}

fn run(graph: Graph, inputs: &[Tensor]) -> tosa_oracle::Result<Vec<Tensor>> {
    Session::new(graph, Options::default())?.run(inputs)
}

/// The test in `folder`, unless it is a negative one.
fn open(folder: &Path) -> Result<Option<Test>> {
    let (case, options) = (TestCase::open(folder)?, Options::default());
    let opened = case.graph(&options).and_then(|graph| {
        let needs_draft = graph.clone().validate(options.level)?.requirements().version.draft;
        let inputs = case.inputs(&graph, &options)?;
        let outputs = run(graph.clone(), &inputs)?;
        Ok(Test { folder: folder.into(), graph, inputs, outputs, needs_draft })
    });
    match opened {
        Err(error) if error.fault().is_some() => Ok(None),
        opened => Ok(Some(opened?)),
    }
}

fn find_tests(folder: &Path, found: &mut Vec<PathBuf>) -> Result<()> {
    if folder.join("desc.json").exists() {
        found.push(folder.into());
    } else if folder.is_dir() {
        for entry in folder.read_dir()? {
            find_tests(&entry?.path(), found)?;
        }
    }
    Ok(())
}

/// What the tool prints for each text, or else its first complaint about it.
fn print_back(
    tool: &Path,
    texts: &[String],
    flag: Option<&str>,
) -> Result<Vec<Result<String, String>>> {
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, texts.join(&format!("{MARKER}\n")))?;
    let mut command = Command::new(tool);
    // Arm's tools start a debugger on themselves if they crash and can find one.
    command.arg(file.path()).arg("--split-input-file").args(flag).env("PATH", "");
    let output = command.output().with_context(|| tool.display().to_string())?;
    let (printed, messages) =
        (String::from_utf8(output.stdout)?, String::from_utf8_lossy(&output.stderr));
    let printed: Vec<&str> = printed.split(MARKER).map(str::trim).collect();
    if printed.len() != texts.len() || output.status.code().is_none() {
        if texts.len() == 1 {
            return Ok(vec![Err("the tool crashed".into())]);
        }
        let (first, second) = texts.split_at(texts.len() / 2);
        return Ok([print_back(tool, first, flag)?, print_back(tool, second, flag)?].concat());
    }
    // A case's complaints begin with the place of the case in the file.
    let mut complaints: Vec<_> =
        messages.lines().filter_map(|line| line.split_once(": error: ")).collect();
    complaints.dedup_by_key(|(place, _)| place.split(" offset ").next());
    let mut complaints = complaints.into_iter().map(|(_, message)| message.to_owned());
    let result = |text: &str| match text {
        "" => Err(complaints.next().unwrap_or_default()),
        text => Ok(text.to_owned()),
    };
    Ok(printed.into_iter().map(result).collect())
}

/// Checks what the tool printed for a test: in custom form for both of ours, and in generic form.
fn check(test: &Test, [custom, from_generic, generic]: [&String; 3]) -> Result<()> {
    if custom != from_generic {
        bail!("our custom and generic forms are different modules to the tool");
    }
    for text in [custom, generic] {
        let graph = Graph::from_mlir(text, None)?;
        let names = |graph: &Graph| {
            graph.inputs().chain(graph.outputs()).map(|v| v.name.clone()).collect::<Vec<_>>()
        };
        if names(&graph) != names(&test.graph) || graph.version() != test.graph.version() {
            bail!("the names or the version changed");
        }
        if run(graph, &test.inputs)? != test.outputs {
            bail!("the outputs differ");
        }
    }
    Ok(())
}

/// The translator of tosa-tools 2026.11 serialises such a constant wrongly: even when it reads its own
/// file back, the values have zeros between them. So it is given our file, and only reads.
fn has_scaled_float_constant(graph: &Graph) -> bool {
    let values = graph.blocks().iter().flat_map(|block| &block.values);
    let mut types = values.filter_map(|value| value.constant()?.dtype().block_values());
    types.any(|dtype| dtype != DType::MxInt8)
}

/// Checks the `.tosa` file that Arm's translator makes of our `text`, and the text that it makes of that.
fn check_translated(test: &Test, text: &str, translator: &Path) -> Result<()> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("ours.mlir"), text)?;
    let mut steps =
        vec![("--serialize", "ours.mlir", "arm.tosa"), ("--deserialize", "arm.tosa", "arm.mlir")];
    if has_scaled_float_constant(&test.graph) {
        steps.remove(0);
        std::fs::write(folder.path().join("arm.tosa"), test.graph.to_bytes()?)?;
    }
    for (step, from, to) in steps {
        let mut command = Command::new(translator);
        let output =
            command.args([step, from, "-o", to]).current_dir(&folder).env("PATH", "").output()?;
        if !output.status.success() {
            bail!(
                "{step}: {}",
                String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or_default()
            );
        }
        if run(Graph::read(folder.path().join(to))?, &test.inputs)? != test.outputs {
            bail!("the outputs differ after {step}");
        }
    }
    Ok(())
}

fn main() -> Result<ExitCode> {
    let Args { syntax, tool, suites, translator, every } = Args::parse();
    let mut folders = Vec::new();
    suites.iter().try_for_each(|suite| find_tests(suite, &mut folders))?;
    folders.sort();
    let folders: Vec<_> = folders.into_iter().step_by(every).collect();
    let (mut same, mut failed, mut lacking) = (0, 0, BTreeMap::<String, usize>::new());
    for batch in folders.chunks(BATCH) {
        let tests = batch
            .iter()
            .filter_map(|folder| open(folder).transpose())
            .collect::<Result<Vec<_>>>()?;
        if tests.is_empty() {
            continue;
        }
        let written = |write: fn(&Graph, MlirSyntax) -> tosa_oracle::Result<String>| {
            tests.iter().map(|test| write(&test.graph, syntax)).collect::<Result<Vec<_>, _>>()
        };
        let (custom, generic) = (written(Graph::to_mlir)?, written(Graph::to_generic_mlir)?);
        let printed = [
            print_back(&tool, &custom, None)?,
            print_back(&tool, &generic, None)?,
            print_back(&tool, &custom, Some("--mlir-print-op-generic"))?,
        ];
        for (i, test) in tests.iter().enumerate() {
            let checked = match printed.each_ref().map(|printed| &printed[i]) {
                [Ok(custom), Ok(from_generic), Ok(generic)] => {
                    check(test, [custom, from_generic, generic])
                }
                [Err(why), Err(_), Err(_)]
                    if test.needs_draft && LACKS.iter().any(|words| why.contains(words)) =>
                {
                    *lacking.entry(why.split(", ").next().unwrap_or(why).into()).or_default() += 1;
                    continue;
                }
                results => Err(anyhow::anyhow!(
                    "{}",
                    results.iter().find_map(|r| r.as_ref().err()).expect("one is")
                )),
            };
            let translated = |()| {
                translator
                    .iter()
                    .try_for_each(|program| check_translated(test, &custom[i], program))
            };
            match checked.and_then(translated) {
                Ok(()) => same += 1,
                Err(error) => {
                    println!("{}: {error}", test.folder.display());
                    failed += 1;
                }
            }
        }
    }
    lacking.iter().for_each(|(why, count)| println!("{count:6} {why}"));
    let lacking: usize = lacking.values().sum();
    println!("{same} give the same bits, {lacking} need what the tool lacks, {failed} fail");
    Ok(if failed == 0 && same > 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
