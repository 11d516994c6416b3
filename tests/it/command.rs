//! Running our commands on files in a scratch folder.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::{Value, json};
use tempfile::TempDir;
use tosa_oracle::{DType, Graph, Shape, Tensor};

pub const ORACLE: &str = env!("CARGO_BIN_EXE_tosa-oracle");
pub const DROP_IN: &str = env!("CARGO_BIN_EXE_tosa-oracle-ref");

/// A folder in which commands run, with `tmp` in it as their folder for scratch files.
pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        fs::create_dir(sandbox.path("tmp")).unwrap();
        sandbox
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(relative)
    }

    pub fn write(&self, relative: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub fn text(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    pub fn tensor(&self, relative: &str, dtype: DType) -> Tensor {
        Tensor::read_npy(self.path(relative), dtype, &Shape::Unranked).unwrap()
    }

    /// The files at any depth below a folder, sorted. There are none if it does not exist.
    pub fn files(&self, relative: &str) -> Vec<String> {
        let mut files = Vec::new();
        for entry in fs::read_dir(self.path(relative)).into_iter().flatten().flatten() {
            let name = entry.file_name().into_string().unwrap();
            if entry.path().is_dir() {
                files.extend(
                    self.files(&format!("{relative}/{name}"))
                        .iter()
                        .map(|file| format!("{name}/{file}")),
                );
            } else {
                files.push(name);
            }
        }
        files.sort();
        files
    }

    /// Writes a test whose files are `input-N.npy` and `output-N.npy`, with `more` in its descriptor.
    pub fn test(&self, folder: &str, graph: &Graph, inputs: &[Tensor], more: Value) {
        let files =
            |stem: &str, count| (0..count).map(|i| format!("{stem}-{i}.npy")).collect::<Vec<_>>();
        let mut descriptor = json!({
            "tosa_file": "graph.tosa",
            "ifm_name": graph.inputs().map(|value| &value.name).collect::<Vec<_>>(),
            "ifm_file": files("input", graph.inputs().len()),
            "ofm_name": graph.outputs().map(|value| &value.name).collect::<Vec<_>>(),
            "ofm_file": files("output", graph.outputs().len()),
        });
        for (key, value) in more.as_object().into_iter().flatten() {
            descriptor[key] = value.clone();
        }
        self.write(&format!("{folder}/desc.json"), descriptor.to_string());
        graph.write(self.path(folder).join("graph.tosa")).unwrap();
        for (file, input) in files("input", inputs.len()).iter().zip(inputs) {
            input.write_npy(self.path(folder).join(file)).unwrap();
        }
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.0.path())
            .env("TMPDIR", self.path("tmp"))
            .env_remove("TOSA_ORACLE_EXECUTOR");
        command
    }

    /// Runs a program with arguments that are split as a shell would.
    pub fn run(&self, program: &str, arguments: &str) -> Ran {
        self.command(program).args(shlex::split(arguments).unwrap()).output().unwrap().into()
    }

    pub fn oracle(&self, arguments: &str) -> Ran {
        self.run(ORACLE, arguments)
    }
}

/// What a command did.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that standard error has this text.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in:\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no JSON: {self:?}"))
    }
}
