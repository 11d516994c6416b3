//! The private copy of a test that a back end is given.

use std::io::Write;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::TestCase;
use crate::error::{Error, Result};
use crate::exec::Options;
use crate::format::npy::scale_path;
use crate::format::output::{FileNames, Transaction, write_atomically};
use crate::format::{DESCRIPTOR, Descriptor, json_tensor, write_json};
use crate::generate::data;
use crate::graph::Graph;
use crate::tensor::{DType, Shape, Tensor};

const GRAPH_FILE: &str = "test.tosa";

/// A folder with a binary graph, a `.npy` file for each input, and a descriptor that names no file
/// outside it. It is removed when this is dropped.
pub(super) struct Scratch {
    folder: TempDir,
    /// The tensors that the back end must write, each with its file's name.
    pub outputs: Vec<(String, String)>,
}

impl Scratch {
    /// `tensor_of` gives the inputs that have been read. An illegal graph has none, and its inputs
    /// are passed on as the test has them, as far as they can be had.
    pub fn new<'a>(
        case: &TestCase,
        graph: &[u8],
        outputs: &[(String, String)],
        tensor_of: impl Fn(&str) -> Option<&'a Tensor>,
        options: &Options,
    ) -> Result<Self> {
        let folder = private_folder()?;
        let mut names = FileNames::default();
        let mut rename = |file: &String| {
            names.for_tensor(&Path::new(file).file_stem().unwrap_or_default().to_string_lossy())
        };
        let original = &case.descriptor;
        let descriptor = Descriptor {
            tosa_file: GRAPH_FILE.into(),
            ifm_file: original.ifm_file.iter().map(&mut rename).collect(),
            ofm_name: outputs.iter().map(|(name, _)| name.clone()).collect(),
            ofm_file: outputs.iter().map(|(_, file)| rename(file)).collect(),
            variable_file: original.variable_file.iter().map(&mut rename).collect(),
            ..original.clone()
        };
        for ((name, source), file) in
            original.ifm_name.iter().zip(&original.ifm_file).zip(&descriptor.ifm_file)
        {
            let file = folder.path().join(file);
            match tensor_of(name) {
                Some(tensor) => tensor.write_npy(&file)?,
                None => pass_on(case, name, &case.folder.join(source), &file, options)?,
            }
        }
        write_atomically(&folder.path().join(GRAPH_FILE), |writer| writer.write_all(graph))?;
        descriptor.write(&folder.path().join(DESCRIPTOR))?;
        Ok(Self {
            folder,
            outputs: descriptor.ofm_name.into_iter().zip(descriptor.ofm_file).collect(),
        })
    }

    pub fn descriptor(&self) -> PathBuf {
        self.folder.path().join(DESCRIPTOR)
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The test of a graph that is in memory.
    pub fn of_graph(graph: &Graph, inputs: &[Tensor]) -> Result<Self> {
        let (folder, mut files) = (private_folder()?, Transaction::default());
        let descriptor = TestCase::stage(&mut files, folder.path(), graph, inputs)?;
        files.commit()?;
        Ok(Self {
            folder,
            outputs: descriptor.ofm_name.into_iter().zip(descriptor.ofm_file).collect(),
        })
    }
}

fn private_folder() -> Result<TempDir> {
    let folder = tempfile::Builder::new().prefix("tosa-oracle-").tempdir();
    folder.map_err(Error::io(&std::env::temp_dir()))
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
        let descriptor = Descriptor {
            tosa_file: GRAPH_FILE.into(),
            ifm_name: graph.inputs().map(|value| value.name.clone()).collect(),
            ifm_file: (0..inputs.len()).map(|position| format!("input-{position}.npy")).collect(),
            ofm_name: graph.outputs().map(|value| value.name.clone()).collect(),
            ofm_file: (0..graph.outputs().len()).map(output_file).collect(),
            ..Descriptor::versioned()
        };
        for (file, input) in descriptor.ifm_file.iter().zip(inputs) {
            files.stage_npy(&folder.join(file), input)?;
        }
        let bytes = graph.to_bytes()?;
        files.stage(&folder.join(GRAPH_FILE), |writer| writer.write_all(&bytes))?;
        files.stage(&folder.join(DESCRIPTOR), |writer| write_json(writer, &descriptor))?;
        Ok(descriptor)
    }
}

/// Writes an input whose type and shape the graph cannot tell.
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
