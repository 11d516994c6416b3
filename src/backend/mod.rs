//! Running someone else's program on a test folder: as a command for each test, or as a worker that
//! stays alive between tests.

mod adapter;
mod command;
mod output;
mod process;
mod response;
mod signature;
mod worker;

pub(crate) use adapter::Adapter;
pub(crate) use command::{BackendCommand, Placeholder};
pub(crate) use process::ProcessLimits;
pub use response::Response;
pub(crate) use response::{Answer, FailureKind};
pub(crate) use signature::CrashSignature;
pub(crate) use worker::WorkerPool;

use crate::error::{Error, Result};

/// Splits `command` into words as a shell would. No shell ever runs them.
fn split(command: &str) -> Result<Vec<String>> {
    match crate::platform::split_command(command) {
        Some(words) if words.is_empty() => {
            Err(Error::Input("the back end's command is empty".into()))
        }
        Some(words) => Ok(words),
        None => Err(Error::Input("the back end's command has an open quote".into())),
    }
}

/// For `map_err`: the error for a program that cannot be started or watched.
fn cannot_start(program: &str) -> impl FnOnce(std::io::Error) -> Error {
    move |cause| {
        let error = Error::io(program.as_ref())(cause);
        Error::Executor(format!("the back end cannot be started: {error}"))
    }
}
