//! How a graph is to be run.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{Cpu, Executor, host};
use crate::error::{Error, Result};
use crate::ops::{CustomOperators, Level, Mode};

/// How much a graph may ask for. The depth of control flow is limited by the [`Level`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The most bytes that a run may take at one time, for tensors other than constants and for
    /// its operators' working space. It is 16 GiB or, if that is less, three quarters of what the
    /// machine, the container and the process's limits allow.
    pub memory: u64,
    /// The most loop iterations and branches, all together, in one run: 1,000,000.
    pub iterations: u64,
}

impl Default for Limits {
    fn default() -> Self {
        // The rest is for the program, its constants and its threads.
        let allowed = host::memory().map_or(u64::MAX, |bytes| bytes / 4 * 3);
        Self { memory: allowed.min(16 << 30), iterations: 1_000_000 }
    }
}

/// How a [`Session`](super::Session) runs its graph.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// What does the work: by default [`Cpu`], on every core.
    pub executor: Arc<dyn Executor>,
    /// The arithmetic.
    pub mode: Mode,
    /// The level whose limits apply.
    pub level: Level,
    /// Whether these are illegal, not warnings: something newer than the graph's stamped version,
    /// a `shape_t` as the graph's input or output, and an int4 value of -8.
    pub strict: bool,
    /// How much the graph may ask for.
    pub limits: Limits,
    /// What CUSTOM nodes can name, besides the built-in operators.
    pub custom_operators: CustomOperators,
    /// Once this is set, a run ends with [`Error::Interrupted`](crate::Error::Interrupted), even
    /// in the middle of a long node.
    pub interrupt: Option<Arc<AtomicBool>>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            executor: Arc::new(Cpu::default()),
            mode: Mode::default(),
            level: Level::default(),
            strict: false,
            limits: Limits::default(),
            custom_operators: CustomOperators::default(),
            interrupt: None,
        }
    }
}

impl Options {
    /// These options with another executor.
    #[must_use]
    pub fn with_executor(self, executor: impl Executor + 'static) -> Self {
        Self { executor: Arc::new(executor), ..self }
    }

    /// These options with another mode.
    #[must_use]
    pub fn with_mode(self, mode: Mode) -> Self {
        Self { mode, ..self }
    }

    /// These options with another level.
    #[must_use]
    pub fn with_level(self, level: Level) -> Self {
        Self { level, ..self }
    }

    pub(crate) fn check_interrupt(&self) -> Result<()> {
        match &self.interrupt {
            Some(flag) if flag.load(Ordering::Relaxed) => Err(Error::Interrupted),
            _ => Ok(()),
        }
    }
}
