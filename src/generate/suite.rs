//! Choosing tests, and writing them as a suite.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use serde_json::json;

use super::case::{Case, Test};
use super::coverage::{CaseStatus, Coverage};
use super::graph_request::GraphRequest;
use super::write::{serialize, write};
use super::{GraphSettings, TestGraph, like};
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
    /// A test or a graph, whose layers become the tests in place of those of the operators.
    pub like: Option<PathBuf>,
    #[doc(hidden)]
    pub graphs: GraphSettings,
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
            like: None,
            graphs: GraphSettings::default(),
        }
    }
}

impl GenerateJob {
    /// Writes the suite on the current thread pool, running nodes with `options`. `on_progress` is
    /// told how many tests there may be in all, each time that one is done. Gives the number written.
    /// `network` is the one that `like` names.
    ///
    /// # Errors
    /// [`Error::Input`] if no test is chosen or a file is in the way, [`Error::Io`], or
    /// [`Error::Interrupted`]. The tests that were finished stay, but only a whole suite has a manifest.
    pub(crate) fn write(
        &self,
        folder: &Path,
        network: Option<&TestGraph>,
        options: &Options,
        on_progress: &(dyn Fn(usize) + Sync),
    ) -> Result<(usize, Coverage)> {
        self.check_free(folder, [MANIFEST, COVERAGE].into_iter())?;
        let cases = match network {
            Some(network) => like::cases(network, self.seed, options)?,
            None => self.cases(options)?,
        };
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

    /// The operators whose own tests are chosen. Other implementations need not have our custom
    /// operators, so those are tested only if named.
    pub(super) fn ops(&self) -> impl Iterator<Item = Op> {
        let Selection { ops: named, excluded_ops, .. } = &self.selection;
        let is_chosen =
            |op: &Op| named.is_empty() && op.kind() != Kind::Custom || named.contains(op);
        Op::ALL.iter().copied().filter(is_chosen).filter(|op| !excluded_ops.contains(op))
    }

    pub(super) fn graph_request(&self) -> Arc<GraphRequest> {
        Arc::new(GraphRequest::new(self.version, &self.graphs, &self.selection))
    }

    fn cases(&self, options: &Options) -> Result<Vec<Case>> {
        let ops = self.ops();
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
        let request = self.graph_request();
        let all = (0..).map(|number| Case::random(number, &request));
        if self.selection.is_everything() && self.graphs.nodes.is_none() {
            return Ok(all.take(count).collect());
        }
        let mut chosen = Vec::new();
        let mut refused = 0;
        for case in all {
            if chosen.len() == count || refused == MOST_REFUSED_IN_A_ROW {
                break;
            }
            refused += 1;
            if self.make(&case, options)?.is_some_and(|test| test.is_selected(&self.selection)) {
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

    fn write_case(&self, case: &Case, folder: &Path, options: &Options) -> Result<CaseStatus> {
        options.check_interrupt()?;
        let Some(test) = self.make(case, options)? else { return Ok(CaseStatus::Impossible) };
        let Some(graph) = serialize(&test, self.mlir, options)? else {
            return Ok(CaseStatus::Unwritable);
        };
        if !test.is_selected(&self.selection) {
            return Ok(CaseStatus::Filtered);
        }
        if self.overwrites {
            // Remove the earlier suite's reports, which are out of date once any test is replaced.
            [MANIFEST, COVERAGE].iter().try_for_each(|file| remove_if_there(&folder.join(file)))?;
        }
        write(case, &test, (&graph, self.mlir), &folder.join(&case.name), self.with_expected)?;
        Ok(CaseStatus::Written)
    }

    /// The choices that decide which tests there are, other than the seed.
    pub(super) fn choices(&self) -> serde_json::Value {
        let Selection { ops, profiles, extensions, excluded_ops, excluded_types } = &self.selection;
        let extensions = extensions.iter().map(|extension| extension.map_or("none", Feature::name));
        let names = |ops: &[Op]| ops.iter().map(|op| op.name()).collect::<Vec<_>>();
        json!({
            "tosa_version": self.version.to_string(),
            "ops": names(ops),
            "profiles": profiles.iter().map(|profile| profile.name()).collect::<Vec<_>>(),
            "extensions": extensions.collect::<Vec<_>>(),
            "excluded_ops": names(excluded_ops),
            "excluded_types": excluded_types.iter().map(|dtype| dtype.name()).collect::<Vec<_>>(),
            "patterns": self.graphs.patterns,
            "nodes": self.graphs.nodes.as_ref().map(|nodes| [nodes.start(), nodes.end()]),
        })
    }

    fn manifest(&self, tests: usize) -> serde_json::Value {
        let mut options = self.choices();
        options["kind"] = json!(self.contents);
        options["like"] = json!(self.like.as_ref().map(|path| path.to_string_lossy()));
        options["expected"] = json!(self.with_expected);
        options["mlir_syntax"] = json!(self.mlir.map(MlirSyntax::name));
        json!({
            "format_version": FORMAT_VERSION,
            "generator": concat!("tosa-oracle ", env!("CARGO_PKG_VERSION")),
            "seed": self.seed,
            "tests": tests,
            "options": options,
        })
    }
}
