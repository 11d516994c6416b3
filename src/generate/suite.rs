//! Choosing tests, and writing them as a suite.

use std::collections::BTreeSet;
use std::path::Path;

use rayon::prelude::*;
use serde_json::json;

use super::case::{Case, Test};
use super::coverage::{CaseStatus, Coverage};
use super::write::{serialize, write};
use crate::error::{Error, FaultKind, Result};
use crate::exec::Options;
use crate::format::mlir::MlirSyntax;
use crate::format::output::{Staging, Transaction, remove_if_there};
use crate::format::write_json;
use crate::ops::spec::Kind;
use crate::ops::{Feature, Op, Selection, Version};

/// The version of `manifest.json` and `coverage.json`.
const FORMAT_VERSION: u32 = 1;
const MANIFEST: &str = "manifest.json";
const COVERAGE: &str = "coverage.json";
/// How many random graphs in a row the filters may refuse before the search ends.
const MOST_REFUSED_IN_A_ROW: usize = 2000;

/// The kinds of test, which are never mixed in one suite.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Contents {
    /// Valid operator tests, and those that break an `ERROR_IF`.
    Operators,
    /// Those that break a `REQUIRE` or a `LEVEL_CHECK`.
    Unpredictable,
    /// Graphs stamped 1.0 that only the draft allows.
    Strict,
    /// This many random graphs, up to a million.
    Graphs(usize),
}

/// A suite to write. The default is what `tosa-oracle generate` writes without flags.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GenerateJob {
    /// The kind of its tests.
    pub contents: Contents,
    /// The same seed gives the same bytes.
    pub seed: u64,
    /// [`Version::V1_0`] or [`Version::V1_1`].
    pub version: Version,
    /// Which of the tests to write.
    pub selection: Selection,
    /// Whether to write the reference's outputs too.
    pub with_expected: bool,
    /// The spelling in which the graphs are written, if they are to be text.
    pub mlir: Option<MlirSyntax>,
    /// Whether tests and reports that are already there may be replaced.
    pub overwrites: bool,
    /// How many tests are made at one time. With 0, one for each core.
    pub threads: usize,
}

impl Default for GenerateJob {
    fn default() -> Self {
        Self {
            contents: Contents::Operators,
            seed: 0,
            version: Version::V1_0,
            selection: Selection::default(),
            with_expected: false,
            mlir: None,
            overwrites: false,
            threads: 0,
        }
    }
}

impl GenerateJob {
    /// Writes the suite on the current thread pool, running nodes with `options`. `on_progress` is
    /// told how many tests there may be in all, each time that one is done. Gives the number written.
    ///
    /// # Errors
    /// [`Error::Input`] if no test is chosen or a file is in the way, [`Error::Io`], or
    /// [`Error::Interrupted`]. The tests that were finished stay, but only a whole suite has a manifest.
    pub(crate) fn write(
        &self,
        folder: &Path,
        options: &Options,
        on_progress: &(dyn Fn(usize) + Sync),
    ) -> Result<(usize, Coverage)> {
        self.check_free(folder, [MANIFEST, COVERAGE].into_iter())?;
        let cases = self.cases(options)?;
        self.check_free(folder, cases.iter().map(|case| &*case.name))?;
        let parents: BTreeSet<_> =
            cases.iter().filter_map(|case| Path::new(&case.name).parent()).collect();
        parents.iter().for_each(|parent| Staging::sweep(&folder.join(parent)));
        let finish =
            |case| self.write_case(case, folder, options).inspect(|_| on_progress(cases.len()));
        let statuses: Vec<CaseStatus> =
            cases.par_iter().with_max_len(1).map(finish).collect::<Result<_>>()?;
        let tests = statuses.iter().filter(|&&status| status == CaseStatus::Written).count();
        if tests == 0 {
            return Err(Error::Input(format!(
                "TOSA {} has no test of this kind that passes the filters",
                self.version
            )));
        }
        let coverage = Coverage::of(cases.iter().zip(statuses));
        let mut report = json!(coverage);
        report["format_version"] = json!(FORMAT_VERSION);
        let mut files = Transaction::protecting([]);
        files.stage(&folder.join(COVERAGE), |file| write_json(file, &report))?;
        files.stage(&folder.join(MANIFEST), |file| write_json(file, &self.manifest(tests)))?;
        files.commit()?;
        Ok((tests, coverage))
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
        // Other implementations need not have our custom operators, so they are tested only if
        // named.
        let named = &self.selection.ops;
        let is_chosen =
            |op: &Op| named.is_empty() && op.kind() != Kind::Custom || named.contains(op);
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
        if self.selection.is_everything() {
            return Ok(all.take(count).collect());
        }
        let mut chosen = Vec::new();
        let mut refused = 0;
        for case in all {
            if chosen.len() == count || refused == MOST_REFUSED_IN_A_ROW {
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

    /// Makes a case's test, unless there was an interrupt. The generator takes an interrupted node
    /// for an invalid one and leaves it out, so the test would differ from the one that the seed
    /// defines.
    fn make(&self, case: &Case, options: &Options) -> Result<Option<Test>> {
        let made = case.make(self.seed, options);
        options.check_interrupt().and(made)
    }

    fn admits(&self, test: &Test) -> bool {
        let Selection { ops, profiles, extensions } = &self.selection;
        let mut nodes = test.test_graph.graph.blocks().iter().flat_map(|block| &block.nodes);
        let needed = test.requirements.extensions;
        let has_extensions = match needed.is_empty() {
            true => extensions.contains(&None),
            false => needed.iter().all(|extension| extensions.contains(&Some(extension))),
        };
        // A test that needs both profiles is for an implementation that has both.
        let has_profiles =
            test.requirements.profiles.iter().all(|profile| profiles.contains(&profile));
        (ops.is_empty() || nodes.any(|node| ops.contains(&node.op)))
            && (profiles.is_empty() || has_profiles)
            && (extensions.is_empty() || has_extensions)
    }

    fn write_case(&self, case: &Case, folder: &Path, options: &Options) -> Result<CaseStatus> {
        options.check_interrupt()?;
        let Some(test) = self.make(case, options)? else { return Ok(CaseStatus::Impossible) };
        let Some(graph) = serialize(&test, self.mlir, options)? else {
            return Ok(CaseStatus::Unwritable);
        };
        if !self.admits(&test) {
            return Ok(CaseStatus::Filtered);
        }
        if self.overwrites {
            // Remove the earlier suite's reports, which are out of date once any test is replaced.
            [MANIFEST, COVERAGE].iter().try_for_each(|file| remove_if_there(&folder.join(file)))?;
        }
        write(case, &test, (&graph, self.mlir), &folder.join(&case.name), self.with_expected)?;
        Ok(CaseStatus::Written)
    }

    fn manifest(&self, tests: usize) -> serde_json::Value {
        let Selection { ops, profiles, extensions } = &self.selection;
        let extensions = extensions.iter().map(|extension| extension.map_or("none", Feature::name));
        json!({
            "format_version": FORMAT_VERSION,
            "generator": concat!("tosa-oracle ", env!("CARGO_PKG_VERSION")),
            "seed": self.seed,
            "tests": tests,
            "options": {
                "kind": self.contents,
                "tosa_version": self.version.to_string(),
                "ops": ops.iter().map(|op| op.name()).collect::<Vec<_>>(),
                "profiles": profiles.iter().map(|profile| profile.name()).collect::<Vec<_>>(),
                "extensions": extensions.collect::<Vec<_>>(),
                "expected": self.with_expected,
                "mlir_syntax": self.mlir.map(MlirSyntax::name),
            },
        })
    }
}
