//! Writing a suite.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::Choice;
use crate::error::{Error, Result};
use crate::exec::{Options, Reference};
use crate::format::mlir::MlirSyntax;
use crate::generate::{Contents, Request, Summary};
use crate::ops::Version;

/// The suite to write: that of the operators, unless one of the other three kinds is asked for.
pub struct GenerateJob {
    pub seed: u64,
    pub version: Version,
    pub choice: Choice,
    /// This many random graphs.
    pub graphs: Option<usize>,
    /// The tests that break a `REQUIRE` or a `LEVEL_CHECK`.
    pub unpredictable: bool,
    /// The 1.0 graphs that are illegal but for the draft.
    pub strict: bool,
    /// Whether to write the reference's outputs too.
    pub with_expected: bool,
    /// The spelling in which the graphs are written, if they are text.
    pub mlir: Option<MlirSyntax>,
    /// Whether tests and reports that are already there may be replaced.
    pub overwrites: bool,
    /// With 0, one for each core.
    pub threads: usize,
}

/// What was written.
pub struct Generated {
    pub tests: usize,
    /// How many have a test, of how many.
    pub type_rows: (usize, usize),
    pub rules: (usize, usize),
}

impl GenerateJob {
    /// `on_progress` is told how many tests there may be in all, each time that one is done.
    pub fn run(
        &self,
        folder: &Path,
        interrupt: Arc<AtomicBool>,
        on_progress: &(dyn Fn(usize) + Sync),
    ) -> Result<Generated> {
        let contents = match (self.graphs, self.unpredictable, self.strict) {
            (None, false, false) => Contents::Operators,
            (Some(count), false, false) => Contents::Graphs(count),
            (None, true, false) => Contents::Unpredictable,
            (None, false, true) => Contents::Strict,
            _ => {
                return Err(Error::Input(
                    "graphs, unpredictable and strict exclude each other".into(),
                ));
            }
        };
        let Self { seed, version, with_expected, mlir, overwrites, .. } = *self;
        let Choice { ops, profiles, extensions } = self.choice.clone();
        let request = Request {
            contents,
            seed,
            version,
            ops,
            profiles,
            extensions,
            with_expected,
            mlir,
            overwrites,
        };
        let options =
            Options { interrupt: Some(interrupt), ..Options::default().with_executor(Reference) };
        // The global pool would have no threads in a forked process.
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads).build();
        let pool = pool.map_err(|error| Error::Executor(format!("no threads: {error}")))?;
        let Summary { tests, coverage } =
            pool.install(|| request.write(folder, &options, on_progress))?;
        Ok(Generated {
            tests,
            type_rows: coverage.type_row_counts(),
            rules: coverage.rule_counts(),
        })
    }
}
