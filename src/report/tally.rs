//! Counting outcomes.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::ops::Feature;
use crate::suite::{Record, Status};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
    pub unpredictable: usize,
    pub inconclusive: usize,
}

impl Tally {
    pub fn of<'a>(records: impl IntoIterator<Item = &'a Record>) -> Self {
        let mut tally = Self::default();
        records.into_iter().for_each(|record| *tally.count_mut(record.outcome.status) += 1);
        tally
    }

    pub fn count_mut(&mut self, status: Status) -> &mut usize {
        match status {
            Status::Passed => &mut self.passed,
            Status::Failed => &mut self.failed,
            Status::Skipped => &mut self.skipped,
            Status::Unpredictable => &mut self.unpredictable,
            Status::Inconclusive => &mut self.inconclusive,
        }
    }

    pub fn count(mut self, status: Status) -> usize {
        *self.count_mut(status)
    }

    pub fn total(self) -> usize {
        Status::ALL.iter().map(|&status| self.count(status)).sum()
    }

    /// The status of all the tests together.
    pub fn worst(self) -> Status {
        Status::ALL
            .into_iter()
            .filter(|&status| self.count(status) > 0)
            .max()
            .unwrap_or(Status::Skipped)
    }

    /// Whether these tests show conformance. One that allows any result shows nothing either way.
    pub fn conformance(self) -> &'static str {
        match self.worst() {
            Status::Failed => "fails",
            _ if self.skipped == self.total() => "not supported",
            _ if self.skipped + self.inconclusive > 0 || self.passed == 0 => "incomplete",
            _ => "passes",
        }
    }

    /// The tally of each profile and extension that has tests, in the specification's order. A
    /// profile's tests are those that need no extension.
    pub fn by_feature(records: &[Record]) -> Vec<(&str, Self)> {
        let mut tallies: BTreeMap<_, Self> = BTreeMap::new();
        for Record { info, outcome, .. } in records {
            for name in if info.extensions.is_empty() { &info.profiles } else { &info.extensions } {
                let order = Feature::from_name(name).map_or(usize::MAX, |feature| feature as usize);
                *tallies.entry((order, &**name)).or_default().count_mut(outcome.status) += 1;
            }
        }
        tallies.into_iter().map(|((_, name), tally)| (name, tally)).collect()
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = Status::ALL.map(|status| format!("{} {}", self.count(status), status.name()));
        f.write_str(&parts.join(", "))
    }
}
