//! A command that is started once for each test.

use std::fs::File;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::AtomicBool;

use super::process::{self, Ending, ProcessLimits};
use super::{Answer, Response, cannot_start, split};
use crate::error::{Error, Result};
use crate::format::DESCRIPTOR;
use crate::platform::Mark;

/// What a command's words contain where the path of a file in the scratch folder goes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Placeholder {
    Descriptor,
    Mlir,
    Tosa,
    /// A file for the command to write.
    Out,
}

impl Placeholder {
    fn text(self) -> &'static str {
        match self {
            Self::Descriptor => "{desc}",
            Self::Mlir => "{mlir}",
            Self::Tosa => "{tosa}",
            Self::Out => "{out}",
        }
    }

    /// The name of the file in the scratch folder.
    pub const fn file(self) -> &'static str {
        match self {
            Self::Descriptor => DESCRIPTOR,
            Self::Mlir => "test.mlir",
            Self::Tosa => "test.tosa",
            Self::Out => "out",
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct BackendCommand {
    words: Vec<String>,
    /// Those that are filled in. Any other stays as it is, like the `${out}` of a shell script.
    placeholders: &'static [Placeholder],
    pub limits: ProcessLimits,
}

impl BackendCommand {
    /// A back end, which runs the test of a `desc.json` and writes its `ofm_file`s beside it.
    pub fn runner(command: &str, limits: ProcessLimits) -> Result<Self> {
        use Placeholder::{Descriptor, Mlir};
        let needs = "the back end's command needs {desc} among its arguments, as in 'my-simulator {desc}', or {mlir}";
        Self::new(command, &[Descriptor, Mlir], limits, needs)
    }

    /// A compiler or a transform, which only reads the graph.
    pub fn compiler(command: &str, limits: ProcessLimits) -> Result<Self> {
        use Placeholder::{Descriptor, Mlir, Out, Tosa};
        let needs = "the command needs {mlir} or {tosa} among its arguments, as in 'mlir-opt --canonicalize {mlir}'";
        Self::new(command, &[Descriptor, Mlir, Tosa, Out], limits, needs)
    }

    fn new(
        command: &str,
        placeholders: &'static [Placeholder],
        limits: ProcessLimits,
        needs: &str,
    ) -> Result<Self> {
        let command = Self { words: split(command)?, placeholders, limits };
        let mut inputs =
            placeholders.iter().filter(|&&placeholder| placeholder != Placeholder::Out);
        match inputs.any(|&placeholder| command.has(placeholder)) {
            true => Ok(command),
            false => Err(Error::Input(needs.into())),
        }
    }

    pub fn has(&self, placeholder: Placeholder) -> bool {
        self.placeholders.contains(&placeholder)
            && self.words[1..].iter().any(|word| word.contains(placeholder.text()))
    }

    /// Runs the command on the test in a scratch folder. Its standard output goes to `printed`, if that
    /// is given. When this returns, none of its processes is left. If we are killed first, they are
    /// ended and the folder is removed.
    ///
    /// # Errors
    /// [`Error::Executor`] if it cannot be started, or [`Error::Interrupted`].
    pub fn run(
        &self,
        scratch: &Path,
        printed: Option<&File>,
        interrupt: &AtomicBool,
    ) -> Result<Response> {
        let mut command = Command::new(&self.words[0]);
        command.args(self.words[1..].iter().map(|word| filled(word, self.placeholders, scratch)));
        let descriptor = scratch.join(DESCRIPTOR).to_string_lossy().into_owned();
        let mark = Mark { name: "TOSA_ORACLE_DESC", value: descriptor };
        let (ending, log) = process::run(command, &mark, scratch, printed, self.limits, interrupt)
            .map_err(cannot_start(&self.words[0]))?;
        let code = match ending {
            Ending::Exited(status) => status.code(),
            _ => None,
        };
        let answer = match code {
            Some(0) => Answer::Valid,
            Some(1) => Answer::Unpredictable,
            Some(2) => Answer::Illegal,
            Some(77) => Answer::Unsupported,
            _ => ending.failure(self.limits)?,
        };
        Ok(Response::new(answer, log))
    }
}

/// A path is never searched for placeholders, though the temporary folder's name may have one.
fn filled(word: &str, placeholders: &[Placeholder], scratch: &Path) -> String {
    let Some((first, rest)) = placeholders.split_first() else { return word.to_owned() };
    let parts: Vec<_> = word.split(first.text()).map(|part| filled(part, rest, scratch)).collect();
    parts.join(&scratch.join(first.file()).to_string_lossy())
}
