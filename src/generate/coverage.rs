//! Which type rows and rules a suite has tests of.

use std::collections::BTreeMap;

use serde::Serialize;

use super::case::{Case, CaseKind};

/// What became of a case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum CaseStatus {
    /// No node of its version breaks its rule.
    Impossible,
    /// A node does, but no files could hold it.
    Unwritable,
    /// A filter left it out.
    Filtered,
    Written,
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct Coverage {
    /// For each operator, the number of valid tests of each combination of types.
    pub type_rows: BTreeMap<&'static str, BTreeMap<String, usize>>,
    /// The number of tests that break each rule.
    pub rules: BTreeMap<String, usize>,
    /// The rules that have no test whatever the filters, each with the reason.
    pub untestable_rules: BTreeMap<String, &'static str>,
}

impl Coverage {
    pub(super) fn of<'a>(cases: impl Iterator<Item = (&'a Case, CaseStatus)>) -> Self {
        let mut coverage = Self::default();
        let mut best = BTreeMap::new();
        for (case, status) in cases {
            let count = match &case.kind {
                CaseKind::Valid(request) => {
                    let op =
                        if request.custom.is_empty() { request.op.name() } else { request.custom };
                    coverage
                        .type_rows
                        .entry(op)
                        .or_default()
                        .entry(request.type_names())
                        .or_default()
                }
                CaseKind::Broken(rule, requests) => {
                    let name = requests[0].op.rule_name(rule.name);
                    let known = best.entry(name.clone()).or_insert(status);
                    *known = status.max(*known);
                    coverage.rules.entry(name).or_default()
                }
                CaseKind::Relaxed(_) | CaseKind::Random(..) | CaseKind::Part(_) => continue,
            };
            *count += usize::from(status == CaseStatus::Written);
        }
        for (name, status) in best {
            let reason = match status {
                CaseStatus::Impossible => {
                    "no graph of this version breaks it with less than 2 GiB of data"
                }
                CaseStatus::Unwritable => "no files can hold what breaks it",
                CaseStatus::Filtered | CaseStatus::Written => continue,
            };
            coverage.rules.remove(&name);
            coverage.untestable_rules.insert(name, reason);
        }
        coverage
    }

    /// How many type rows have a test, and how many there are.
    pub fn type_row_counts(&self) -> (usize, usize) {
        covered(self.type_rows.values().flat_map(BTreeMap::values))
    }

    /// Likewise the rules that can have one.
    pub fn rule_counts(&self) -> (usize, usize) {
        covered(self.rules.values())
    }
}

fn covered<'a>(counts: impl Iterator<Item = &'a usize>) -> (usize, usize) {
    counts.fold((0, 0), |(some, all), &count| (some + usize::from(count > 0), all + 1))
}
