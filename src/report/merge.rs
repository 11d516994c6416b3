//! Joining reports, so that no failure and no gap is lost.

use std::collections::HashMap;

use super::Report;
use crate::error::{Error, Quoted, Result};
use crate::suite::{Status, TestId};

/// A set of tests.
pub(crate) struct TestSet<'a>(HashMap<&'a str, Vec<&'a TestId>>);

impl<'a> TestSet<'a> {
    pub fn new(ids: impl IntoIterator<Item = &'a TestId>) -> Self {
        let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
        ids.into_iter().for_each(|id| by_name.entry(&*id.name).or_default().push(id));
        Self(by_name)
    }

    pub fn contains(&self, id: &TestId) -> bool {
        self.0.get(&*id.name).is_some_and(|namesakes| namesakes.iter().any(|own| own.is_same(id)))
    }

    pub fn has_name(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }
}

impl Report {
    /// This report and a later one. Of a test that both have a result for, the later one counts,
    /// except that a skip does not clear a failure.
    /// A test that neither has one for stays among those that were not run.
    pub fn merged(mut self, mut later: Self) -> Result<Self> {
        if self.implementation != later.implementation {
            let (first, second) = (Quoted(&self.implementation), Quoted(&later.implementation));
            return Err(Error::Input(format!(
                "the reports are of two implementations, {first} and {second}"
            )));
        }
        self.close_unnamed_gaps(&later);
        later.close_unnamed_gaps(&self);

        let failed = self.tests.iter().filter(|test| test.outcome.status == Status::Failed);
        let failed = TestSet::new(failed.map(|test| &test.id));
        later
            .tests
            .retain(|test| test.outcome.status != Status::Skipped || !failed.contains(&test.id));
        let repeated = later.results();
        self.tests.retain(|test| !repeated.contains(&test.id));
        let relisted = TestSet::new(later.ids());
        self.not_run.retain(|test| !relisted.contains(&test.id));
        let settled = self.results();
        later.not_run.retain(|test| !settled.contains(&test.id));

        self.tests.extend(later.tests);
        self.not_run.extend(later.not_run);
        self.parts.extend(later.parts);
        self.lists_all_tests &= later.lists_all_tests;
        self.seconds += later.seconds;
        self.settings = self.settings.filter(|own| Some(own) == later.settings.as_ref());
        Ok(self.updated())
    }

    /// The tests that have a result.
    pub fn results(&self) -> TestSet<'_> {
        TestSet::new(self.tests.iter().map(|test| &test.id))
    }

    /// A report of release 0.1.0 says neither which tests it lacks nor how they were chosen. A
    /// finished run of all its tests and more is taken to be the whole. A rerun never has more.
    fn close_unnamed_gaps(&mut self, other: &Self) {
        let is_old = |report: &Self| report.ids().all(|id| id.digest.is_none());
        let results = other.results();
        let is_covered = !other.interrupted
            && other.tests.len() > self.ids().count()
            && self.ids().all(|id| results.contains(id));
        if !is_covered {
            return;
        }
        self.lists_all_tests |= other.shards.is_empty() || other.shards == self.shards;
        if other.shards.is_empty() && !self.tests.is_empty() && (is_old(self) || is_old(other)) {
            self.parts.clear();
        }
    }
}
