//! A graph's file in any of our formats: `.tosa`, flatc's JSON, MLIR text, or an ExecuTorch program.

use std::borrow::Cow;
use std::io::Read;
use std::path::Path;
use std::sync::OnceLock;

use super::executorch::{self, Delegate};
use super::graph::{self as flatbuffer, Contents};
use super::input::{self, map_file};
use super::mlir::{self, MlirSyntax, Style};
use super::output::Transaction;
use super::recognise::other_format;
use crate::error::{Error, Printable, Quoted, Result};
use crate::graph::Graph;
use crate::tensor::Buffer;

/// The path that stands for standard input in the commands.
pub(crate) const STANDARD_INPUT: &str = "-";

/// The bytes of a graph's file. They tell its format, and its name does not.
#[derive(Clone)]
pub(crate) struct GraphFile {
    bytes: Buffer,
    /// What messages call it.
    name: Option<String>,
    /// The number of the partition that is meant, if the file is a program.
    partition: Option<usize>,
}

impl GraphFile {
    fn named(path: &Path, bytes: Buffer) -> Self {
        Self { bytes, name: Some(path.to_string_lossy().into_owned()), partition: None }
    }

    pub fn of_bytes(bytes: Vec<u8>) -> Self {
        Self { bytes: Buffer::from_vec(bytes), name: None, partition: None }
    }

    pub fn with_partition(self, partition: Option<usize>) -> Self {
        Self { partition, ..self }
    }

    /// For each partition of a program, the method that it is in. Other files have none.
    pub fn partitions(&self) -> Result<Vec<String>> {
        if !executorch::is_program(self.bytes.bytes()) {
            return Ok(Vec::new());
        }
        let delegates = executorch::delegates(&self.bytes).map_err(|error| self.blame(error))?;
        Ok(delegates.into_iter().map(|delegate| delegate.method).collect())
    }

    /// The partition that is meant, if the file is a program.
    fn delegate(&self) -> Result<Option<Delegate>> {
        let chosen = match executorch::is_program(self.bytes.bytes()) {
            true => executorch::delegates(&self.bytes)
                .and_then(|delegates| executorch::choose(delegates, self.partition).map(Some)),
            false => executorch::choose(vec![None], self.partition),
        };
        chosen.map_err(|error| self.blame(error))
    }

    /// A copy of the file, which is safe from whatever happens to that.
    pub fn read(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        input::open(path)?.read_to_end(&mut bytes).map_err(Error::io(path))?;
        Ok(Self::named(path, Buffer::from_vec(bytes)))
    }

    /// The file in place, or standard input. Only the commands may use this: overwriting a file
    /// that is mapped ends the process.
    pub fn map(path: &Path) -> Result<Self> {
        static PIPED: OnceLock<Buffer> = OnceLock::new();
        if path != STANDARD_INPUT {
            return Ok(Self::named(path, map_file(path)?));
        }
        let (name, mut bytes) = (Path::new("<stdin>"), Vec::new());
        if PIPED.get().is_none() {
            std::io::stdin().read_to_end(&mut bytes).map_err(Error::io(name))?;
        }
        Ok(Self::named(name, PIPED.get_or_init(|| Buffer::from_vec(bytes)).clone()))
    }

    fn mlir(&self) -> Option<Cow<'_, str>> {
        let is_text = !flatbuffer::is_binary(&self.bytes);
        is_text.then(|| input::text(self.bytes.bytes()))?.filter(|text| mlir::is_mlir(text))
    }

    fn blame(&self, error: Error) -> Error {
        match &self.name {
            Some(name) => error.about(Printable(name)),
            None => error,
        }
    }

    /// The graph. In MLIR, `function` chooses among several.
    pub fn graph(&self, function: Option<&str>) -> Result<Graph> {
        let delegate = self.delegate()?;
        let other =
            other_format(self.bytes.bytes()).filter(|_| !flatbuffer::is_binary(&self.bytes));
        let text = if delegate.is_some() { None } else { self.mlir() };
        let graph = match (other.filter(|_| delegate.is_none()), text, function) {
            (Some(advice), ..) => Err(Error::Format(advice.into())),
            (_, Some(text), _) => {
                return mlir::read(&text, self.name.as_deref().unwrap_or(TEXT), function);
            }
            (_, None, Some(function)) if function != "main" => Err(Error::Input(format!(
                "it is not MLIR, and so has no function {}",
                Quoted(function)
            ))),
            (_, None, _) => delegate.map_or_else(|| flatbuffer::read(&self.bytes), Delegate::read),
        };
        graph.map_err(|error| self.blame(error))
    }

    /// The bytes of a `.tosa` file that says what this says, however illegal that is. A binary
    /// file is given as it is, even if damaged.
    pub fn as_binary(&self, function: Option<&str>) -> Result<Buffer> {
        if let Some(delegate) = self.delegate()? {
            return Ok(delegate.graph);
        }
        let bytes = match self.mlir() {
            _ if flatbuffer::is_binary(&self.bytes) => return Ok(self.bytes.clone()),
            Some(_) => self.graph(function)?.to_bytes(),
            None => flatbuffer::json_to_binary(&self.bytes),
        };
        bytes.map(Buffer::from_vec).map_err(|error| self.blame(error))
    }
}

/// What messages call text that comes from no file.
const TEXT: &str = "<text>";

fn to_vec(contents: Contents) -> Vec<u8> {
    let mut bytes = Vec::new();
    contents(&mut bytes).expect("a vector takes every byte");
    bytes
}

impl Graph {
    /// Reads a `.tosa` file, flatc's JSON for one, MLIR text in any version's spelling, or an
    /// ExecuTorch program with one TOSA partition. The content tells which, not the extension.
    ///
    /// # Errors
    /// [`Error::Io`]; [`Error::Format`] if the file is damaged, or is a `.tosa` file older than
    /// TOSA 1.0; [`Error::Fault`] if the graph's structure is broken, as by an unknown operator or a
    /// cycle; and for MLIR, those of [`from_mlir`](Self::from_mlir).
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        GraphFile::read(path.as_ref())?.graph(None)
    }

    /// [`read`](Self::read), from a file's bytes.
    ///
    /// ```
    /// use tosa_oracle::{DType, Graph, GraphBuilder};
    ///
    /// let mut builder = GraphBuilder::new();
    /// let x = builder.input("x", DType::Int8, [4]);
    /// builder.output(x);
    /// let graph = builder.build()?;
    /// assert_eq!(Graph::from_bytes(graph.to_bytes()?)?, graph);
    /// assert_eq!(Graph::from_bytes(graph.to_json()?.into_bytes())?, graph);
    /// # Ok::<(), tosa_oracle::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`read`](Self::read).
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        GraphFile::of_bytes(bytes).graph(None)
    }

    /// The graph of a function in MLIR text: the one named `function`, or the only one that can be meant.
    ///
    /// ```
    /// use tosa_oracle::{Graph, MlirSyntax};
    ///
    /// let text = r#"func.func @f(%x: tensor<?x3xf32>) -> tensor<?xi32> {
    ///   %0 = tosa.argmax %x {axis = 1 : i32} : (tensor<?x3xf32>) -> tensor<?xi32>
    ///   return %0 : tensor<?xi32>
    /// }"#;
    /// let graph = Graph::from_mlir(text, None)?;
    /// assert!(graph.to_mlir(MlirSyntax::Latest)?.contains("%0 = tosa.argmax %x axis(1)"));
    /// # Ok::<(), tosa_oracle::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Format`] if the text is wrong, [`Error::Input`] if it is not clear which function is
    /// meant, [`Error::Unsupported`] if an output depends on another dialect, and [`Error::Fault`].
    pub fn from_mlir(text: &str, function: Option<&str>) -> Result<Self> {
        mlir::read(text.trim_start_matches('\u{feff}'), TEXT, function)
    }

    /// The bytes of a `.tosa` file. Equal graphs give equal bytes. Reading them gives a graph that
    /// computes the same, though its [`ValueId`](crate::ValueId)s may differ.
    ///
    /// # Errors
    /// [`Error::Input`] or [`Error::Limit`] if the format cannot hold the graph: it has fp64, a
    /// size of 2³¹ or more, or a CLAMP whose bounds are not of its type.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        flatbuffer::binary(self).map(to_vec)
    }

    /// The graph as JSON, which flatc can turn into a `.tosa` file.
    ///
    /// # Errors
    /// As for [`to_bytes`](Self::to_bytes).
    pub fn to_json(&self) -> Result<String> {
        Ok(String::from_utf8(to_vec(flatbuffer::json(self)?)).expect("JSON is UTF-8"))
    }

    /// The graph as MLIR text, in custom form.
    ///
    /// # Errors
    /// [`Error::Input`] if the text cannot say what the graph does: it has fp64, or breaks a rule in
    /// a way that MLIR has no spelling for, such as a missing operand.
    pub fn to_mlir(&self, syntax: MlirSyntax) -> Result<String> {
        mlir::write(self, Style { syntax, is_generic: false })
    }

    /// [`to_mlir`](Self::to_mlir), in generic form.
    ///
    /// # Errors
    /// As for [`to_mlir`](Self::to_mlir).
    pub fn to_generic_mlir(&self, syntax: MlirSyntax) -> Result<String> {
        mlir::write(self, Style { syntax, is_generic: true })
    }

    /// Writes the graph, whole or not at all: as JSON if `path` ends in `.json`, as MLIR in the
    /// default syntax if it ends in `.mlir`, and else as `.tosa`.
    ///
    /// # Errors
    /// [`Error::Io`], or as for [`to_bytes`](Self::to_bytes) and [`to_mlir`](Self::to_mlir).
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        let mut files = Transaction::default();
        self.stage(&mut files, path.as_ref(), Style::default())?;
        files.commit()
    }

    /// [`write`](Self::write), as one of `files`.
    pub(crate) fn stage(&self, files: &mut Transaction, path: &Path, style: Style) -> Result<()> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let contents: Contents = match extension.to_str() {
            Some("json") => flatbuffer::json(self)?,
            Some("mlir") => {
                let text = mlir::write(self, style)?;
                Box::new(move |output| output.write_all(text.as_bytes()))
            }
            _ => flatbuffer::binary(self)?,
        };
        files.stage(path, |output| contents(output))
    }
}
