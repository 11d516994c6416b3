//! One test: a graph, where its inputs come from, and where its outputs go.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::tensor_files::{read_input, read_value};
use crate::error::{Error, Quoted, Result};
use crate::exec::Options;
use crate::format::executorch::{choose, dumped_partitions};
use crate::format::npy::scale_path;
use crate::format::output::{FileNames, inside};
use crate::format::warning::warn;
use crate::format::{DESCRIPTOR, Descriptor, GraphFile, TensorFormat, json_tensor, read_text};
use crate::generate::{data, random_input};
use crate::graph::{Graph, Value};
use crate::ops::Mode;
use crate::tensor::{Buffer, Tensor, memory};

/// A test folder, or a bare graph with inputs named one by one.
///
/// ```no_run
/// use tosa_oracle::{Options, Session, TestCase};
///
/// let (test, options) = (TestCase::open("examples/digits")?, Options::default());
/// let session = Session::new(test.graph(&options)?, options)?;
/// let outputs = session.run(&test.inputs(session.graph(), session.options())?)?;
/// # Ok::<(), tosa_oracle::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct TestCase {
    /// What the descriptor's paths are relative to.
    pub(crate) folder: PathBuf,
    /// `None` for a bare graph, whose descriptor names nothing else.
    pub(crate) descriptor_path: Option<PathBuf>,
    pub(crate) descriptor: Descriptor,
    /// The graph's path, if the user gave one. It overrides `tosa_file`, which can only hold UTF-8.
    pub(crate) given_graph: Option<PathBuf>,
    /// Input files that the user gave, by input name. They override the descriptor's.
    given: HashMap<String, PathBuf>,
    /// The seed of the inputs that have no file.
    pub(crate) random_seed: Option<u64>,
    /// The format of the outputs' files, which decides their extension.
    pub(crate) output_format: TensorFormat,
}

impl TestCase {
    /// Opens a test folder, its `desc.json`, a graph as `.tosa`, JSON or MLIR, an ExecuTorch
    /// program, or a folder of the partitions that ExecuTorch has dumped.
    ///
    /// # Errors
    /// [`Error::Io`], or [`Error::Format`] if the descriptor is damaged.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if path.is_dir() && (path.join(DESCRIPTOR).exists() || dumped_partitions(path).is_empty()) {
            return Self::from_descriptor(&path.join(DESCRIPTOR));
        }
        let is_json =
            path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
        if is_json && (path.ends_with(DESCRIPTOR) || read_text(path)?.contains("\"tosa_file\"")) {
            return Self::from_descriptor(path);
        }
        let tosa_file = path.to_string_lossy().into_owned();
        let case = Self::new(PathBuf::new(), Descriptor { tosa_file, ..Descriptor::default() });
        Ok(Self { given_graph: Some(path.to_owned()), ..case })
    }

    pub(crate) fn new(folder: PathBuf, descriptor: Descriptor) -> Self {
        let given = HashMap::new();
        Self {
            folder,
            descriptor_path: None,
            descriptor,
            given_graph: None,
            given,
            random_seed: None,
            output_format: TensorFormat::Npy,
        }
    }

    pub(crate) fn from_descriptor(path: &Path) -> Result<Self> {
        let folder = path.parent().unwrap_or(Path::new("")).to_owned();
        Ok(Self {
            descriptor_path: Some(path.to_owned()),
            ..Self::new(folder, Descriptor::read(path)?)
        })
    }

    /// Takes the input of this name from `file`, whatever the descriptor says.
    pub fn set_input(&mut self, name: impl Into<String>, file: impl Into<PathBuf>) {
        self.given.insert(name.into(), file.into());
    }

    /// Takes the graph from the function of this name, where MLIR text has several.
    pub fn set_function(&mut self, name: impl Into<String>) {
        self.descriptor.mlir_function = Some(name.into());
    }

    /// Takes the graph from the partition with this number, where ExecuTorch has made several.
    pub fn set_partition(&mut self, number: usize) {
        self.descriptor.pte_partition = Some(number);
    }

    /// Whether the user chose any input, by its file or by a seed.
    pub(crate) fn has_given_inputs(&self) -> bool {
        !self.given.is_empty() || self.random_seed.is_some()
    }

    pub(crate) fn is_given(&self, name: &str) -> bool {
        self.given.contains_key(name)
    }

    /// The graph's file. Published suites name a `.tosa` file, but hold only its JSON form.
    pub(crate) fn graph_path(&self) -> PathBuf {
        let listed = Path::new(&self.descriptor.tosa_file);
        let path = self.folder.join(self.given_graph.as_deref().unwrap_or(listed));
        let is_listed = self.descriptor_path.is_some();
        json_twin(&path).filter(|_| is_listed).unwrap_or(path)
    }

    /// The graph, with the data of any constants that the test keeps outside it.
    ///
    /// # Errors
    /// As for [`Graph::read`] and [`inputs`](Self::inputs).
    pub fn graph(&self, options: &Options) -> Result<Graph> {
        self.bind_constants(self.read_graph()?, options)
    }

    fn graph_file(&self, open: fn(&Path) -> Result<GraphFile>) -> Result<GraphFile> {
        let (path, partition) = (self.graph_path(), self.descriptor.pte_partition);
        match dumped_partitions(&path) {
            files if files.is_empty() => Ok(open(&path)?.with_partition(partition)),
            files => open(&choose(files, partition).map_err(|error| error.in_file(&path))?),
        }
    }

    /// The [mapped](GraphFile::map) file of each of ExecuTorch's partitions, with its method in the
    /// program or its name in the folder. Any other graph is one file without a name.
    pub(crate) fn map_partitions(&self) -> Result<Vec<(Option<String>, GraphFile)>> {
        let dumped = dumped_partitions(&self.graph_path());
        if !dumped.is_empty() {
            let name = |file: &PathBuf| Some(file.file_name()?.to_string_lossy().into());
            return dumped.iter().map(|file| Ok((name(file), GraphFile::map(file)?))).collect();
        }
        let file = GraphFile::map(&self.graph_path())?;
        let part = |(number, method)| (Some(method), file.clone().with_partition(Some(number)));
        let parts: Vec<_> = file.partitions()?.into_iter().enumerate().map(part).collect();
        Ok(if parts.is_empty() { vec![(None, file)] } else { parts })
    }

    /// The graph as its file has it.
    pub(crate) fn read_graph(&self) -> Result<Graph> {
        self.graph_file(GraphFile::read)?.graph(self.descriptor.mlir_function.as_deref())
    }

    /// [`read_graph`](Self::read_graph) for the commands, which [map](GraphFile::map) the file.
    pub(crate) fn map_graph(&self) -> Result<Graph> {
        self.graph_file(GraphFile::map)?.graph(self.descriptor.mlir_function.as_deref())
    }

    /// The graph's file [as a `.tosa` file](GraphFile::as_binary).
    pub(crate) fn binary_graph(&self) -> Result<Buffer> {
        self.graph_file(GraphFile::read)?.as_binary(self.descriptor.mlir_function.as_deref())
    }

    /// For a command that runs nothing: a bare graph may lack the data of constants.
    pub(crate) fn bind_listed_constants(&self, graph: Graph, options: &Options) -> Result<Graph> {
        if self.descriptor_path.is_none() { Ok(graph) } else { self.bind_constants(graph, options) }
    }

    pub(crate) fn bind_constants(&self, mut graph: Graph, options: &Options) -> Result<Graph> {
        let files = self.input_files();
        let options = options.clone().with_mode(Mode::Native);
        graph.bind_custom_operators(&options.custom_operators);
        let mut failure = None;
        for value in graph.lazy_constants().cloned().collect::<Vec<_>>() {
            let data = self.input(&graph, &value, &files, &options);
            if let Err(error) = data.and_then(|data| graph.bind_constant(&value.name, data)) {
                failure.get_or_insert(error);
            }
        }
        match failure {
            // An illegal graph's data need not fit it, so report the broken rule if there is one.
            Some(error) => graph.validate(options.level).and(Err(error)),
            None => Ok(graph),
        }
    }

    /// The inputs of the test's [`graph`](Self::graph), in order. Each comes from its `.npy`, `.npz`
    /// or `.bin` file or, if there is none, from a JSON file of the same stem or the descriptor's `meta.data_gen`.
    /// Floats are quantised for an input whose scale the graph's file gives.
    /// Data that fits but looks wrong, such as uint8 for a signed input, is warned of on standard error.
    ///
    /// # Errors
    /// [`Error::Io`], [`Error::Format`], or [`Error::Input`] if one is missing or does not fit.
    pub fn inputs(&self, graph: &Graph, options: &Options) -> Result<Vec<Tensor>> {
        let files = self.input_files();
        let read = |value| {
            let tensor = self.input(graph, value, &files, options)?;
            match value.check_int4(&tensor) {
                Err(Error::Fault(fault)) if !options.strict => warn(fault.message),
                checked => checked?,
            }
            Ok(tensor)
        };
        graph.inputs().map(read).collect()
    }

    /// The file that is named for each input.
    pub(crate) fn input_files(&self) -> HashMap<&str, PathBuf> {
        let listed = self.descriptor.ifm_name.iter().zip(&self.descriptor.ifm_file);
        let listed = listed.map(|(name, file)| (&**name, self.folder.join(file)));
        let listed = listed.filter(|_| self.random_seed.is_none());
        listed.chain(self.given.iter().map(|(name, file)| (&**name, file.clone()))).collect()
    }

    fn input(
        &self,
        graph: &Graph,
        value: &Value,
        files: &HashMap<&str, PathBuf>,
        options: &Options,
    ) -> Result<Tensor> {
        let name = &*value.name;
        let tensor = memory::catch(|| match (files.get(name), self.random_seed) {
            (Some(file), _) if file.exists() || self.is_given(name) => {
                let is_shared = || files.values().filter(|&other| other == file).count() > 1;
                read_input(file, is_shared, graph, value, options)
            }
            (None, Some(seed)) => random_input(graph, value, seed, options.limits.memory),
            (file, _) => self.input_without_npy(value, file, options),
        });
        let tensor = tensor.map_err(|error| error.about(format_args!("input {}", Quoted(name))))?;
        value.check_fits("input", &tensor, options.mode.dtype(value.dtype))?;
        Ok(tensor)
    }

    fn input_without_npy(
        &self,
        value: &Value,
        file: Option<&PathBuf>,
        options: &Options,
    ) -> Result<Tensor> {
        if let Some(json) = file.and_then(|file| json_twin(file)) {
            return json_tensor::read(&json, value.dtype, &value.shape);
        }
        let max_bytes = usize::try_from(options.limits.memory).unwrap_or(usize::MAX);
        let data_gen = self.descriptor.data_gen();
        match (
            data_gen
                .map(|data_gen| data::generate(data_gen, &value.name, max_bytes))
                .transpose()?
                .flatten(),
            file,
        ) {
            (Some(tensor), _) => Ok(tensor),
            (None, Some(file)) => read_value(file, value, options.mode),
            (None, None) => {
                let mut message =
                    format!("no file is given for this {}{}", value.dtype, value.shape);
                for (i, name) in self.descriptor.ifm_name.iter().take(8).enumerate() {
                    message += &format!(
                        "{} {}",
                        if i == 0 { "; ifm_name has" } else { "," },
                        Quoted(name)
                    );
                }
                Err(Error::Input(message))
            }
        }
    }

    /// Every file that the test reads.
    pub(crate) fn source_files(&self) -> impl Iterator<Item = PathBuf> {
        let listed = self.descriptor.ifm_file.iter().map(|file| self.folder.join(file));
        let inputs = listed.chain(self.given.values().cloned());
        let inputs = inputs.flat_map(|file| {
            let scales = [scale_path(&file), TensorFormat::Bin.scale_path(&file)];
            scales.into_iter().chain([file.with_extension("json"), file])
        });
        let graphs = dumped_partitions(&self.graph_path()).into_iter().chain([self.graph_path()]);
        inputs.chain(graphs).chain(self.descriptor_path.clone())
    }

    /// The source files that no output may overwrite. Arm's tests of CONST name one file as both
    /// the input and the output of the same tensor. Such a file is left out: rewriting it loses
    /// nothing.
    pub(crate) fn files_to_keep(&self) -> impl Iterator<Item = PathBuf> {
        let Descriptor { ofm_name, ofm_file, .. } = &self.descriptor;
        let inputs = self.input_files();
        let echoed: HashSet<_> = (ofm_name.iter().zip(ofm_file))
            .filter_map(|(name, file)| {
                inputs.get(&**name).filter(|&read| *read == self.folder.join(file))
            })
            .flat_map(|file| [scale_path(file), file.clone()])
            .collect();
        self.source_files().filter(move |file| !echoed.contains(file))
    }

    /// The tensors to write, each with its file's name: those that the descriptor lists or, if it
    /// lists none, the graph's outputs. Then come the `extra` ones.
    pub(crate) fn output_files(&self, graph: &Graph, extra: &[String]) -> Vec<(String, String)> {
        let Descriptor { ofm_name, ofm_file, .. } = &self.descriptor;
        let mut outputs: Vec<_> = ofm_name.iter().cloned().zip(ofm_file.iter().cloned()).collect();
        let mut names = FileNames::default();
        ofm_file.iter().for_each(|file| names.reserve(file));
        let unlisted = graph.outputs().map(|value| &value.name).filter(|_| ofm_name.is_empty());
        for name in unlisted.chain(extra) {
            if outputs.iter().all(|(known, _)| known != name) {
                outputs.push((name.clone(), names.for_tensor(name)));
            }
        }
        outputs
            .into_iter()
            .map(|(name, file)| (name, self.output_format.file_name(&file)))
            .collect()
    }

    /// Reads the outputs that another implementation wrote into `folder`. `files` comes from
    /// [`output_files`](Self::output_files), and must match the graph's outputs in order.
    pub(crate) fn read_outputs(
        graph: &Graph,
        files: &[(String, String)],
        folder: &Path,
    ) -> Result<Vec<Tensor>> {
        let read = |(value, (_, file)): (&Value, &(String, String))| {
            let tensor = read_value(&inside(folder, file)?, value, Mode::Native);
            tensor.map_err(|error| error.about(format_args!("output {}", Quoted(&value.name))))
        };
        graph.outputs().zip(files).map(read).collect()
    }
}

/// The JSON file that stands in for `path`, if that is missing.
fn json_twin(path: &Path) -> Option<PathBuf> {
    Some(path.with_extension("json")).filter(|json| !path.exists() && json.is_file())
}
