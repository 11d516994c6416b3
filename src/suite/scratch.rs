//! The private copy of a test that a back end is given.

use std::io::{self, Read, Write};
use std::path::Path;

use tempfile::TempDir;

use super::TestCase;
use crate::backend::Placeholder;
use crate::error::{Error, Result};
use crate::exec::Options;
use crate::format::npy::scale_path;
use crate::format::output::{FileNames, Transaction};
use crate::format::{DESCRIPTOR, Descriptor, json_tensor, write_json};
use crate::generate::{TestGraph, data};
use crate::graph::{Graph, Value};
use crate::platform::{FULL_DISK, RESOURCE_ERRORS, TEMP_VARIABLE};
use crate::tensor::{DType, Shape, Tensor, element_count};

pub(crate) const GRAPH_FILE: &str = Placeholder::Tosa.file();

/// A folder with a binary graph, a `.npy` file for each input, and a descriptor that names no file
/// outside it. It is removed when this is dropped.
pub(super) struct Scratch {
    folder: TempDir,
    /// The tensors that the back end must write, each with its file's name.
    pub outputs: Vec<(String, String)>,
}

impl Scratch {
    /// `graph` is the graph's file, and `resolved` that graph with every size known, if it is valid.
    /// `tensor_of` gives the inputs that have been read. For an illegal graph none have, so the
    /// test's own input files are copied or generated, where that is possible.
    pub fn new<'a>(
        case: &TestCase,
        graph: &[u8],
        resolved: Option<&Graph>,
        outputs: &[(String, String)],
        tensor_of: impl Fn(&str) -> Option<&'a Tensor>,
        options: &Options,
    ) -> Result<Self> {
        let mut names = FileNames::default();
        let mut rename = |file: &String| {
            names.for_tensor(&Path::new(file).file_stem().unwrap_or_default().to_string_lossy())
        };
        let original = &case.descriptor;
        let mut descriptor = Descriptor {
            tosa_file: GRAPH_FILE.into(),
            mlir_function: None,
            pte_partition: None,
            ifm_file: original.ifm_file.iter().map(&mut rename).collect(),
            ofm_name: outputs.iter().map(|(name, _)| name.clone()).collect(),
            ofm_file: outputs.iter().map(|(_, file)| rename(file)).collect(),
            variable_file: original.variable_file.iter().map(&mut rename).collect(),
            ..original.clone()
        };
        resolved.inspect(|graph| descriptor.describe_outputs(graph));
        Self::filled(|files, folder| {
            for ((name, source), file) in
                original.ifm_name.iter().zip(&original.ifm_file).zip(&descriptor.ifm_file)
            {
                let file = folder.join(file);
                match tensor_of(name) {
                    Some(tensor) => files.stage_npy(&file, tensor)?,
                    None => pass_on(case, name, &case.folder.join(source), &file, options)?,
                }
            }
            files.stage(&folder.join(GRAPH_FILE), |writer| writer.write_all(graph))?;
            files.stage(&folder.join(DESCRIPTOR), |writer| write_json(writer, &descriptor))?;
            Ok(descriptor)
        })
    }

    /// The folder of a test that is in memory. `resolved` is its graph with every size known.
    pub fn of_graph(TestGraph { graph, inputs }: &TestGraph, resolved: &Graph) -> Result<Self> {
        let mut details = Descriptor::versioned();
        details.describe_outputs(resolved);
        Self::filled(|files, folder| TestCase::stage_with(files, folder, graph, inputs, details))
    }

    /// Makes a new folder and lets `fill` write a test into it. `fill` returns the test's
    /// descriptor.
    fn filled(fill: impl FnOnce(&mut Transaction, &Path) -> Result<Descriptor>) -> Result<Self> {
        let folder =
            tempfile::Builder::new().prefix("tosa-oracle-").tempdir().map_err(scratch_error)?;
        match fill(&mut Transaction::direct(), folder.path()) {
            Ok(Descriptor { ofm_name, ofm_file, .. }) => {
                Ok(Self { folder, outputs: ofm_name.into_iter().zip(ofm_file).collect() })
            }
            Err(Error::Io { path, cause }) if path.starts_with(folder.path()) => {
                Err(scratch_error(cause))
            }
            Err(error) => Err(error),
        }
    }

    /// Adds the graph as MLIR text.
    pub fn add_mlir(&self, text: &str) -> Result<()> {
        std::fs::write(self.folder().join(Placeholder::Mlir.file()), text).map_err(scratch_error)
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Checks whether a back end failed only because the disk is full, which is then an error of
    /// ours. Looks for that in its `message`, and then tries to write files as large as `graph`'s
    /// outputs.
    pub fn check_room(&self, graph: Option<&Graph>, message: &str) -> Result<()> {
        // Trust the message first. Other tests may have freed space since, or the back end may have
        // needed more for its own files.
        for &(words, code) in FULL_DISK {
            if message.contains(words) {
                return Err(scratch_error(io::Error::from_raw_os_error(code)));
            }
        }
        const HEADER: usize = 128;
        let size = |value: &Value| {
            HEADER + value.shape.as_static().map_or(0, element_count) * value.dtype.width()
        };
        // The files are kept until the last is written, since they need room together.
        let folder = tempfile::tempdir().map_err(scratch_error)?;
        let sizes = graph.into_iter().flat_map(Graph::outputs).map(size).chain([HEADER]);
        for (position, size) in sizes.enumerate() {
            let fill = |mut file| io::copy(&mut io::repeat(0).take(size as u64), &mut file);
            let path = folder.path().join(position.to_string());
            std::fs::File::create(path).and_then(fill).map_err(scratch_error)?;
        }
        Ok(())
    }
}

/// The error for anything that goes wrong with a scratch folder.
fn scratch_error(cause: io::Error) -> Error {
    let why =
        format!("the scratch folder cannot be used: {cause} ({TEMP_VARIABLE} chooses another)");
    Error::Io { path: std::env::temp_dir(), cause: io::Error::new(cause.kind(), why) }
}

/// Whether `error` is for lack of memory, disk or the like here, and so says nothing about a test or
/// an implementation.
pub(crate) fn is_our_trouble(error: &Error) -> bool {
    match error {
        Error::Limit(_) => true,
        Error::Io { path, cause } => {
            *path == std::env::temp_dir()
                || cause.kind() == io::ErrorKind::OutOfMemory
                || cause.raw_os_error().is_some_and(|code| RESOURCE_ERRORS.contains(&code))
        }
        _ => false,
    }
}

/// The file of an output, by its position, in a test that [`TestCase::stage`] wrote.
pub(crate) fn output_file(position: usize) -> String {
    format!("output-{position}.npy")
}

impl TestCase {
    /// Stages a test of `graph` in `folder`, and gives its descriptor.
    pub(crate) fn stage(
        files: &mut Transaction,
        folder: &Path,
        graph: &Graph,
        inputs: &[Tensor],
    ) -> Result<Descriptor> {
        Self::stage_with(files, folder, graph, inputs, Descriptor::versioned())
    }

    /// [`stage`](Self::stage), with the other keys of `rest` in the descriptor.
    pub(crate) fn stage_with(
        files: &mut Transaction,
        folder: &Path,
        graph: &Graph,
        inputs: &[Tensor],
        rest: Descriptor,
    ) -> Result<Descriptor> {
        let descriptor = Descriptor {
            tosa_file: GRAPH_FILE.into(),
            ifm_name: graph.inputs().map(|value| value.name.clone()).collect(),
            ifm_file: (0..inputs.len()).map(|position| format!("input-{position}.npy")).collect(),
            ofm_name: graph.outputs().map(|value| value.name.clone()).collect(),
            ofm_file: (0..graph.outputs().len()).map(output_file).collect(),
            ..rest
        };
        for (file, input) in descriptor.ifm_file.iter().zip(inputs) {
            files.stage_npy(&folder.join(file), input)?;
        }
        let bytes = graph.to_bytes()?;
        files.stage(&folder.join(GRAPH_FILE), |writer| writer.write_all(&bytes))?;
        files.stage(&folder.join(DESCRIPTOR), |writer| write_json(writer, &descriptor))?;
        Ok(descriptor)
    }

    /// Has `files` remove what [`stage`](Self::stage) wrote in `folder` before, and that test's outputs.
    pub(crate) fn unstage(files: &mut Transaction, folder: &Path) -> Result<()> {
        let is_ours = |name: &str| {
            let tensor = name.strip_prefix("input-").or(name.strip_prefix("output-"));
            let rest = tensor.map(|rest| rest.trim_start_matches(|c: char| c.is_ascii_digit()));
            [GRAPH_FILE, DESCRIPTOR].contains(&name) || matches!(rest, Some(".npy" | "_scale.npy"))
        };
        let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
        let mut ours = entries.filter(|entry| entry.file_name().to_str().is_some_and(is_ours));
        ours.try_for_each(|entry| files.remove(&entry.path()))
    }
}

/// Copies or generates an input of an illegal graph, whose declared type and shape may be wrong.
fn pass_on(
    case: &TestCase,
    name: &str,
    source: &Path,
    file: &Path,
    options: &Options,
) -> Result<()> {
    if source.is_file() {
        let pairs = [(source.to_owned(), file.to_owned()), (scale_path(source), scale_path(file))];
        for (source, file) in pairs.iter().filter(|(source, _)| source.is_file()) {
            std::fs::copy(source, file).map_err(Error::io(source))?;
        }
        return Ok(());
    }
    let json = source.with_extension("json");
    let stored = || {
        DType::ALL.iter().find_map(|&dtype| json_tensor::read(&json, dtype, &Shape::Unranked).ok())
    };
    let max_bytes = usize::try_from(options.limits.memory).unwrap_or(usize::MAX);
    let lazy = || data::generate(case.descriptor.data_gen()?, name, max_bytes).ok().flatten();
    stored().or_else(lazy).map_or(Ok(()), |tensor| tensor.write_npy(file))
}
