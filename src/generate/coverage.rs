//! Which type rows and rules a suite has tests of.

use std::collections::BTreeMap;

use serde::Serialize;

use super::case::{Case, Subject};

/// What became of a case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fate {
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
    pub(super) fn of<'a>(cases: impl Iterator<Item = (&'a Case, Fate)>) -> Self {
        let (mut coverage, mut best) = (Self::default(), BTreeMap::new());
        for (case, fate) in cases {
            let count = match &case.subject {
                Subject::Valid(order) => {
                    let op = if order.custom.is_empty() { order.op.name() } else { order.custom };
                    coverage.type_rows.entry(op).or_default().entry(order.type_names()).or_default()
                }
                Subject::Broken(rule, orders) => {
                    let name = orders[0].op.rule_name(rule.name);
                    let known = best.entry(name.clone()).or_insert(fate);
                    *known = fate.max(*known);
                    coverage.rules.entry(name).or_default()
                }
                Subject::Relaxed(_) | Subject::Random(..) => continue,
            };
            *count += usize::from(fate == Fate::Written);
        }
        for (name, fate) in best {
            let reason = match fate {
                Fate::Impossible => {
                    "no graph of this version breaks it with less than 2 GiB of data"
                }
                Fate::Unwritable => "no files can hold what breaks it",
                Fate::Filtered | Fate::Written => continue,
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
