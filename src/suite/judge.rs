//! Which executor computes the expected values, and how the reference confirms a failure.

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
    /// The fast executor. The reference confirms every failure that it finds.
    Cpu,
    /// The reference executor, which then decides the passes too.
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

/// Runs `assess` with `options`. If it finds that the implementation fails or that the graph breaks
/// a rule, it is run again with the reference executor, and that result counts.
pub(crate) fn confirmed<T>(
    options: &Options,
    is_failure: impl FnOnce(&T) -> bool,
    assess: impl Fn(&Options) -> Result<T>,
) -> Result<T> {
    let assess = |options: &Options| memory::catch(|| assess(options));
    let found = assess(options);
    let needs_confirming = match &found {
        Ok(found) => is_failure(found),
        Err(error) => matches!(error, Error::Fault(_)),
    };
    if !needs_confirming || options.executor.name() == Judge::Reference.name() {
        return found;
    }
    drop(found);
    assess(&options.clone().with_executor(Reference))
}
