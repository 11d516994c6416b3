//! The JSON report, from which the others are made.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::causes::FailureGroup;
use super::tally::Tally;
use crate::error::{Error, Result};
use crate::format::read_text;
use crate::suite::{Judge, Listed, NotRun, Record, Shard, Status, TestId};

const FORMAT_VERSION: u64 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Report {
    format_version: u64,
    /// The version of tosa-oracle that judged.
    pub oracle_version: String,
    /// The back end's command, or the executor's name.
    pub implementation: String,
    /// `None` if they are not known, or if the merged runs differ in them.
    #[serde(default)]
    pub settings: Option<Settings>,
    #[serde(flatten)]
    pub tally: Tally,
    /// How many graphs a transform changed. `None` for anything else under test.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed: Option<usize>,
    /// How many of the tests that did not pass a baseline lists.
    #[serde(skip_deserializing)]
    pub known: usize,
    /// The names of the tests that a baseline lists, and that passed.
    #[serde(skip_deserializing)]
    pub fixed: Vec<String>,
    #[serde(skip_deserializing)]
    pub(super) causes: Vec<FailureGroup>,
    /// Whether some of the chosen tests have no result.
    pub interrupted: bool,
    /// Whether `not_run` has all of those. Release 0.1.0 did not list them.
    #[serde(default)]
    pub(super) lists_all_tests: bool,
    /// The shards that the report covers; none if the suite was not divided.
    pub shards: BTreeSet<Shard>,
    /// What each of the merged runs set out to do.
    #[serde(default)]
    pub parts: BTreeSet<Part>,
    /// The time of the run, or of all the merged runs together.
    pub seconds: f64,
    #[serde(default)]
    pub not_run: Vec<NotRun>,
    pub tests: Vec<Record>,
}

/// What a verdict depends on, besides the test and the implementation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Settings {
    pub judge: Judge,
    pub level: String,
    pub strict: bool,
}

/// A choice of tests, or one shard of it. Shards of different choices do not complete each other.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Part {
    /// A digest of the names that were chosen, in all the shards. Release 0.1.0 did not store it.
    pub choice: Option<String>,
    pub shard: Option<Shard>,
}

impl Report {
    /// A report on no tests.
    pub fn new(implementation: String, settings: Settings) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            oracle_version: env!("CARGO_PKG_VERSION").into(),
            implementation,
            settings: Some(settings),
            tally: Tally::default(),
            changed: None,
            known: 0,
            fixed: Vec::new(),
            causes: Vec::new(),
            interrupted: false,
            lists_all_tests: true,
            shards: BTreeSet::new(),
            parts: BTreeSet::new(),
            seconds: 0.0,
            not_run: Vec::new(),
            tests: Vec::new(),
        }
    }

    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&read_text(path)?).map_err(|error| error.in_file(path))
    }

    pub fn parse(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Stamp {
            format_version: u64,
        }
        let damaged = |error| Error::Format(format!("not a test report: {error}"));
        let Stamp { format_version } = serde_json::from_str(text).map_err(damaged)?;
        if format_version > FORMAT_VERSION {
            return Err(Error::Format(format!(
                "format version {format_version} needs a newer tosa-oracle"
            )));
        }
        let mut report: Self = serde_json::from_str(text).map_err(damaged)?;
        if report.parts.is_empty() {
            let part = |&shard| Part { choice: None, shard: Some(shard) };
            report.parts = report.shards.iter().map(part).collect();
        }
        report.lists_all_tests |= !report.interrupted;
        Ok(report.updated())
    }

    /// The report with its lists in order, and with the keys that follow from them.
    pub fn updated(mut self) -> Self {
        self.tests.sort_by(|a, b| a.id.name.cmp(&b.id.name));
        self.not_run.sort_by(|a, b| a.id.name.cmp(&b.id.name));
        self.tally = Tally::of(&self.tests);
        let changed = self.tests.iter().filter(|test| test.outcome.changed == Some(true)).count();
        self.changed = self.changed.map(|_| changed);
        self.known = self.tests.iter().filter(|test| test.is_known()).count();
        let fixed = self.tests.iter().filter(|test| test.baseline == Some(Listed::Fixed));
        self.fixed = fixed.map(|test| test.id.name.clone()).collect();
        self.causes = FailureGroup::all(&self.tests);
        self.interrupted = !self.not_run.is_empty() || !self.lists_all_tests;
        self.shards = self.parts.iter().filter_map(|part| part.shard).collect();
        self
    }

    /// The tally of the tests other than the known failures. It decides whether the run passes.
    pub fn tally_without_known(&self) -> Tally {
        Tally::of(self.tests.iter().filter(|test| !test.is_known()))
    }

    /// Every test that the report names, with a result or without.
    pub fn ids(&self) -> impl Iterator<Item = &TestId> {
        self.tests.iter().map(|test| &test.id).chain(self.not_run.iter().map(|test| &test.id))
    }

    /// Whether tests are missing that the report cannot name. One shard alone does not count.
    pub fn lacks_unnamed_tests(&self) -> bool {
        !self.lists_all_tests || (self.shards.len() > 1 && self.missing_shard().is_some())
    }

    /// Whether the only passes are on negative tests, as a back end that refuses all would have.
    pub fn has_only_refusals(&self) -> bool {
        let passes = || self.tests.iter().filter(|test| test.outcome.status == Status::Passed);
        passes().next().is_some() && passes().all(|test| test.negative)
    }

    /// Why some of the tests that were begun on have no result, if any has none.
    pub fn unfinished(&self) -> Option<String> {
        if !self.lists_all_tests {
            return Some("the run was interrupted".into());
        }
        let count = self.not_run.len();
        let cause = match self.not_run.iter().any(|test| test.reason == NotRun::INTERRUPTED) {
            true => "the run was interrupted, and ",
            false => "",
        };
        let (all, verb) = (count + self.tests.len(), if count == 1 { "was" } else { "were" });
        (count > 0).then(|| format!("{cause}{count} of {all} tests {verb} not run"))
    }

    /// Why the report does not cover all the tests that were chosen, if it does not.
    pub fn gap(&self) -> Option<String> {
        self.unfinished().or_else(|| self.missing_shard())
    }

    fn missing_shard(&self) -> Option<String> {
        self.parts.iter().find_map(|Part { choice, shard }| {
            let count = shard.as_ref()?.count;
            if self.parts.contains(&Part { choice: choice.clone(), shard: None }) {
                return None;
            }
            let fellows = self.parts.iter().filter(|other| {
                other.choice == *choice || other.choice.is_none() || choice.is_none()
            });
            let present: BTreeSet<u32> = fellows
                .filter_map(|other| other.shard.filter(|shard| shard.count == count))
                .map(|shard| shard.index)
                .collect();
            let missing = (1..=count).find(|index| !present.contains(index))?;
            Some(format!("{} of {count} shards, without {missing}/{count}", present.len()))
        })
    }

    /// Whether the tests of `tally` show conformance. They cannot while others are missing.
    pub(super) fn conformance(&self, tally: Tally) -> &'static str {
        if self.interrupted && tally.failed == 0 { "incomplete" } else { tally.conformance() }
    }
}
