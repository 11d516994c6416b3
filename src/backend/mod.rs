//! Running someone else's command on a test folder.

mod process;
mod response;
mod strays;
mod watchdog;

use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use crate::error::{Error, Result};
use crate::format::DESCRIPTOR;
use crate::format::mlir::MlirSyntax;
use process::Ending;
pub(crate) use process::KEPT_OUTPUT;
pub(crate) use response::Answer;
pub use response::Response;

/// What a command's words contain where the descriptor's path goes.
const DESCRIPTOR_PLACEHOLDER: &str = "{desc}";
/// And where the path of [`MLIR_FILE`] goes.
const MLIR_PLACEHOLDER: &str = "{mlir}";
/// The graph as text, which lies beside the descriptor.
pub(crate) const MLIR_FILE: &str = "test.mlir";

/// A command that runs the test of a `desc.json`, and writes its `ofm_file`s beside it.
#[derive(Clone, Debug)]
pub(crate) struct BackendCommand {
    pub command: String,
    words: Vec<String>,
    pub timeout: Duration,
    /// The most bytes that it may print.
    pub max_output: u64,
    /// The spelling of the MLIR that it takes, if it takes any.
    pub mlir: Option<MlirSyntax>,
}

impl BackendCommand {
    /// Splits `command` into words as a shell would. No shell ever runs them.
    pub fn new(
        command: &str,
        timeout: Duration,
        max_output: u64,
        syntax: MlirSyntax,
    ) -> Result<Self> {
        let words = shlex::split(command)
            .ok_or_else(|| Error::Input("the back end's command has an open quote".into()))?;
        let has = |placeholder| words.iter().skip(1).any(|word| word.contains(placeholder));
        let mlir = has(MLIR_PLACEHOLDER).then_some(syntax);
        if !has(DESCRIPTOR_PLACEHOLDER) && mlir.is_none() {
            return Err(Error::Input(
                "the back end's command needs {desc} among its arguments, as in 'my-simulator {desc}', or {mlir}".into()
            ));
        }
        Ok(Self { command: command.to_owned(), words, timeout, max_output, mlir })
    }

    /// Runs the command on the test in a scratch folder. When this returns, none of its processes is
    /// left. If we are killed first, they are ended and the folder is removed.
    ///
    /// # Errors
    /// [`Error::Io`] if it cannot be started, or [`Error::Interrupted`].
    pub fn run(&self, scratch: &Path, interrupt: &AtomicBool) -> Result<Response> {
        let descriptor = scratch.join(DESCRIPTOR);
        let path = descriptor.to_string_lossy();
        let mut command = std::process::Command::new(&self.words[0]);
        let text = scratch.join(MLIR_FILE);
        // A path is never searched for placeholders, though the temporary folder's name may have one.
        let fill = |word: &String| {
            let parts = word
                .split(DESCRIPTOR_PLACEHOLDER)
                .map(|part| part.replace(MLIR_PLACEHOLDER, &text.to_string_lossy()));
            parts.collect::<Vec<_>>().join(&path)
        };
        command.args(self.words[1..].iter().map(fill));
        let finished = process::run(command, &path, scratch, self, interrupt)
            .map_err(Error::io(Path::new(&self.words[0])))?;
        let misbehaved = |how: String| Answer::Misbehaved(format!("the back end {how}"));
        let answer = match finished.ending {
            Ending::Interrupted => return Err(Error::Interrupted),
            Ending::TimedOut => misbehaved(format!("timed out after {:?}", self.timeout)),
            Ending::Flooded => {
                misbehaved(format!("flooded its output with more than {} bytes", self.max_output))
            }
            Ending::LeftChildren => misbehaved("left child processes running".into()),
            Ending::Exited(status) => match status.code() {
                Some(0) => Answer::Valid,
                Some(1) => Answer::Unpredictable,
                Some(2) => Answer::Illegal,
                Some(77) => Answer::Unsupported,
                Some(code) => misbehaved(format!("exited with code {code}")),
                None => misbehaved(format!("crashed with {status}")),
            },
        };
        Ok(Response::new(answer, String::from_utf8_lossy(&finished.output)))
    }
}
