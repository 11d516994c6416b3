//! Which executor computes the expected values, and the reference's last word on a failure.

use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::exec::{Cpu, Executor, Options, Reference};
use crate::tensor::memory;

/// The executor that computes what an implementation's outputs are compared with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Judge {
    /// The fast one. What it fails is judged again by the reference.
    Cpu,
    /// The definition of right, for passes too.
    Reference,
}

impl Judge {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Reference => "reference",
        }
    }

    /// The executor. With 0 `threads`, `cpu` has one for each core.
    #[doc(hidden)]
    pub fn executor(self, threads: usize) -> Arc<dyn Executor> {
        match self {
            Self::Cpu => Arc::new(Cpu::new(threads)),
            Self::Reference => Arc::new(Reference),
        }
    }
}

impl FromStr for Judge {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut judges = [Self::Cpu, Self::Reference].into_iter();
        judges
            .find(|judge| judge.name().eq_ignore_ascii_case(text))
            .ok_or_else(|| "expected cpu or reference".into())
    }
}

/// What `assess` finds with `options`. If that is a failure of the implementation or a fault of the
/// graph, it is instead what `assess` finds with the reference executor.
pub(crate) fn confirmed<T>(
    options: &Options,
    is_failure: impl FnOnce(&T) -> bool,
    assess: impl Fn(&Options) -> Result<T>,
) -> Result<T> {
    let assess = |options: &Options| memory::catch(|| assess(options));
    let found = assess(options);
    let is_accusation = match &found {
        Ok(found) => is_failure(found),
        Err(error) => matches!(error, Error::Fault(_)),
    };
    if !is_accusation || options.executor.name() == Judge::Reference.name() {
        return found;
    }
    drop(found);
    assess(&options.clone().with_executor(Reference))
}
