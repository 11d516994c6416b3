//! Choosing tests, and writing them as a suite.

use std::collections::BTreeSet;
use std::path::Path;

use rayon::prelude::*;
use serde_json::json;

use super::case::{Case, Test};
use super::coverage::{Coverage, Fate};
use super::write::{serialize, write};
use crate::error::{Error, FaultKind, Result};
use crate::exec::Options;
use crate::format::mlir::MlirSyntax;
use crate::format::output::{Staging, Transaction, remove_if_there};
use crate::format::write_json;
use crate::ops::spec::Kind;
use crate::ops::{Feature, Op, Version};

/// The version of `manifest.json` and `coverage.json`.
const FORMAT_VERSION: u32 = 1;
const MANIFEST: &str = "manifest.json";
const COVERAGE: &str = "coverage.json";
/// How many random graphs in a row the filters may refuse before the search ends.
const PATIENCE: usize = 2000;

/// The kinds of test, which are never mixed in one suite.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Contents {
    /// Valid operator tests, and those that break an `ERROR_IF`.
    Operators,
    /// Those that break a `REQUIRE` or a `LEVEL_CHECK`.
    Unpredictable,
    /// Graphs stamped 1.0 that only the draft allows.
    Strict,
    Graphs(usize),
}

/// The suite to make. An empty filter chooses everything.
#[derive(Clone, Debug)]
pub(crate) struct Request {
    pub contents: Contents,
    pub seed: u64,
    pub version: Version,
    pub ops: Vec<Op>,
    pub profiles: Vec<Feature>,
    /// A test must need one of these and no other; `None` stands for needing no extension.
    pub extensions: Vec<Option<Feature>>,
    /// Whether to write the reference's outputs too.
    pub with_expected: bool,
    /// The spelling in which the graphs are written, if they are text.
    pub mlir: Option<MlirSyntax>,
    /// Whether tests and reports that are already there may be replaced.
    pub overwrites: bool,
}

/// What was written.
pub(crate) struct Summary {
    pub tests: usize,
    pub coverage: Coverage,
}

impl Request {
    /// Writes the suite on the current thread pool, running nodes with `options`. `on_progress` is
    /// told how many tests there may be in all, each time that one is done.
    ///
    /// # Errors
    /// [`Error::Input`] if no test is chosen or a file is in the way, [`Error::Io`], or
    /// [`Error::Interrupted`]. The tests that were finished stay, but only a whole suite has a manifest.
    pub fn write(
        &self,
        folder: &Path,
        options: &Options,
        on_progress: &(dyn Fn(usize) + Sync),
    ) -> Result<Summary> {
        self.check_free(folder, [MANIFEST, COVERAGE].into_iter())?;
        let cases = self.cases(options)?;
        self.check_free(folder, cases.iter().map(|case| &*case.name))?;
        let parents: BTreeSet<_> =
            cases.iter().filter_map(|case| Path::new(&case.name).parent()).collect();
        parents.iter().for_each(|parent| Staging::sweep(&folder.join(parent)));
        let finish =
            |case| self.write_case(case, folder, options).inspect(|_| on_progress(cases.len()));
        let fates: Vec<Fate> =
            cases.par_iter().with_max_len(1).map(finish).collect::<Result<_>>()?;
        let tests = fates.iter().filter(|&&fate| fate == Fate::Written).count();
        if tests == 0 {
            return Err(Error::Input(format!(
                "TOSA {} has no test of this kind that passes the filters",
                self.version
            )));
        }
        let coverage = Coverage::of(cases.iter().zip(fates));
        let mut report = json!(coverage);
        report["format_version"] = json!(FORMAT_VERSION);
        let mut files = Transaction::protecting([]);
        files.stage(&folder.join(COVERAGE), |file| write_json(file, &report))?;
        files.stage(&folder.join(MANIFEST), |file| write_json(file, &self.manifest(tests)))?;
        files.commit()?;
        Ok(Summary { tests, coverage })
    }

    fn check_free<'a>(&self, folder: &Path, names: impl Iterator<Item = &'a str>) -> Result<()> {
        match names.map(|name| folder.join(name)).find(|path| path.symlink_metadata().is_ok()) {
            Some(path) if !self.overwrites => Err(Error::Input(format!(
                "{} is already there; --force replaces it",
                path.display()
            ))),
            _ => Ok(()),
        }
    }

    fn cases(&self, options: &Options) -> Result<Vec<Case>> {
        // Other implementations need not know our custom operators, so they must be asked for.
        let is_chosen =
            |op: &Op| self.ops.is_empty() && op.kind() != Kind::Custom || self.ops.contains(op);
        let ops = Op::ALL.iter().copied().filter(is_chosen);
        let breaking = |op, kind| {
            Case::broken(op, self.version)
                .into_iter()
                .filter(move |case| case.expected_fault() == Some(kind))
        };
        Ok(match self.contents {
            Contents::Operators => ops
                .flat_map(|op| {
                    Case::valid(op, self.version)
                        .into_iter()
                        .chain(breaking(op, FaultKind::Illegal))
                })
                .collect(),
            Contents::Unpredictable => {
                ops.flat_map(|op| breaking(op, FaultKind::Unpredictable)).collect()
            }
            Contents::Strict if self.version == Version::V1_0 => {
                ops.flat_map(Case::relaxed).collect()
            }
            Contents::Strict => Vec::new(),
            Contents::Graphs(count) => self.graphs(count, options)?,
        })
    }

    /// The first `count` random graphs that pass the filters.
    fn graphs(&self, count: usize, options: &Options) -> Result<Vec<Case>> {
        let all = (0..).map(|number| Case::random(number, self.version));
        if self.ops.is_empty() && self.profiles.is_empty() && self.extensions.is_empty() {
            return Ok(all.take(count).collect());
        }
        let (mut chosen, mut refused) = (Vec::new(), 0);
        for case in all {
            if chosen.len() == count || refused == PATIENCE {
                break;
            }
            refused += 1;
            if self.make(&case, options)?.is_some_and(|test| self.admits(&test)) {
                chosen.push(case);
                refused = 0;
            }
        }
        Ok(chosen)
    }

    /// A node whose run is interrupted looks like one that does not fit, and is left out. So what was
    /// made during an interrupt is not the seed's test.
    fn make(&self, case: &Case, options: &Options) -> Result<Option<Test>> {
        let made = case.make(self.seed, options);
        options.check_interrupt().and(made)
    }

    fn admits(&self, test: &Test) -> bool {
        let mut nodes = test.loaded.graph.blocks().iter().flat_map(|block| &block.nodes);
        let needed = test.requirements.extensions;
        let has_extensions = match needed.is_empty() {
            true => self.extensions.contains(&None),
            false => needed.iter().all(|extension| self.extensions.contains(&Some(extension))),
        };
        // A test that needs both profiles is for an implementation that has both.
        let has_profiles =
            test.requirements.profiles.iter().all(|profile| self.profiles.contains(&profile));
        (self.ops.is_empty() || nodes.any(|node| self.ops.contains(&node.op)))
            && (self.profiles.is_empty() || has_profiles)
            && (self.extensions.is_empty() || has_extensions)
    }

    fn write_case(&self, case: &Case, folder: &Path, options: &Options) -> Result<Fate> {
        options.check_interrupt()?;
        let Some(test) = self.make(case, options)? else { return Ok(Fate::Impossible) };
        let Some(graph) = serialize(&test, self.mlir, options)? else {
            return Ok(Fate::Unwritable);
        };
        if !self.admits(&test) {
            return Ok(Fate::Filtered);
        }
        if self.overwrites {
            // An earlier suite's reports stop being true with the first test that is replaced.
            [MANIFEST, COVERAGE].iter().try_for_each(|file| remove_if_there(&folder.join(file)))?;
        }
        write(case, &test, (&graph, self.mlir), &folder.join(&case.name), self.with_expected)?;
        Ok(Fate::Written)
    }

    fn manifest(&self, tests: usize) -> serde_json::Value {
        let extensions =
            self.extensions.iter().map(|extension| extension.map_or("none", Feature::name));
        json!({
            "format_version": FORMAT_VERSION,
            "generator": concat!("tosa-oracle ", env!("CARGO_PKG_VERSION")),
            "seed": self.seed,
            "tests": tests,
            "options": {
                "kind": self.contents,
                "tosa_version": self.version.to_string(),
                "ops": self.ops.iter().map(|op| op.name()).collect::<Vec<_>>(),
                "profiles": self.profiles.iter().map(|profile| profile.name()).collect::<Vec<_>>(),
                "extensions": extensions.collect::<Vec<_>>(),
                "expected": self.with_expected,
                "mlir_syntax": self.mlir.map(MlirSyntax::name),
            },
        })
    }
}
