//! The JSON report, from which the others are made.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::tally::Tally;
use crate::error::{Error, Quoted, Result};
use crate::format::read_text;
use crate::suite::{Record, Shard};

const FORMAT_VERSION: u64 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Report {
    format_version: u64,
    /// The version of tosa-oracle that judged.
    pub oracle_version: String,
    /// The back end's command, or the executor's name.
    pub implementation: String,
    #[serde(flatten)]
    pub tally: Tally,
    /// Whether the run was ended before all its tests.
    pub interrupted: bool,
    /// The shards that the report covers; none if the suite was not divided.
    pub shards: BTreeSet<Shard>,
    /// The time of the run, or of all the merged runs together.
    pub seconds: f64,
    pub tests: Vec<Record>,
}

impl Report {
    pub fn new(
        implementation: String,
        tests: Vec<Record>,
        shard: Option<Shard>,
        seconds: f64,
        interrupted: bool,
    ) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            oracle_version: env!("CARGO_PKG_VERSION").into(),
            implementation,
            tally: Tally::of(&tests),
            interrupted,
            shards: shard.into_iter().collect(),
            seconds,
            tests,
        }
    }

    pub fn read(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Stamp {
            format_version: u64,
        }
        let text = read_text(path)?;
        let damaged =
            |error| Error::Format(format!("{}: not a test report: {error}", path.display()));
        let Stamp { format_version } = serde_json::from_str(&text).map_err(damaged)?;
        if format_version > FORMAT_VERSION {
            let path = path.display();
            return Err(Error::Format(format!(
                "{path}: format version {format_version} needs a newer tosa-oracle"
            )));
        }
        let report: Self = serde_json::from_str(&text).map_err(damaged)?;
        Ok(Self { tally: Tally::of(&report.tests), ..report })
    }

    /// This report and a later one. Of a test that both have, the later result counts.
    pub fn merged(mut self, later: Self) -> Result<Self> {
        if self.implementation != later.implementation {
            let (first, second) = (Quoted(&self.implementation), Quoted(&later.implementation));
            return Err(Error::Input(format!(
                "the reports are of two implementations, {first} and {second}"
            )));
        }
        // A shard that was run again in full makes up for its interrupted run.
        let is_replaced = !later.shards.is_empty() && later.shards == self.shards;
        self.interrupted = later.interrupted || (self.interrupted && !is_replaced);
        self.shards.extend(later.shards);
        self.seconds += later.seconds;
        let tests = self.tests.into_iter().chain(later.tests).map(|test| (test.name.clone(), test));
        self.tests = tests.collect::<BTreeMap<_, _>>().into_values().collect();
        self.tally = Tally::of(&self.tests);
        Ok(self)
    }

    /// Why the report does not cover all the tests that were chosen, if it does not.
    pub fn gap(&self) -> Option<String> {
        if self.interrupted {
            return Some("the run was interrupted".into());
        }
        let count = self.shards.first()?.count;
        let missing = (1..=count).find(|&index| !self.shards.contains(&Shard { index, count }))?;
        Some(format!("{} of {count} shards, without {missing}/{count}", self.shards.len()))
    }
}
