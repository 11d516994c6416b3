//! A suite's failures, grouped by their causes.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Serialize;

use crate::backend::FailureKind;
use crate::error::Printable;
use crate::suite::{Cause, Record};
use crate::verify::Verdict;

/// How many of a group's operators are named in a line of text.
const OPS_NAMED: usize = 4;

/// The failures that have one cause.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct FailureGroup {
    pub count: usize,
    /// How many of them a baseline lists.
    pub known: usize,
    pub kind: FailureKind,
    pub ops: BTreeSet<String>,
    pub message: String,
    /// The name of the first test that no baseline lists, or else of the first.
    pub example: String,
    /// That test's position in the report.
    #[serde(skip)]
    pub position: usize,
}

impl FailureGroup {
    /// The groups of these tests, the largest first.
    pub fn all(tests: &[Record]) -> Vec<Self> {
        let mut groups: BTreeMap<(&Cause, &str), Vec<(usize, &Record)>> = BTreeMap::new();
        for (position, test) in tests.iter().enumerate() {
            if let Some(cause) = &test.outcome.cause {
                let op = if cause.per_operator { operator(test) } else { "" };
                groups.entry((cause, op)).or_default().push((position, test));
            }
        }
        let group = |((cause, _), tests): ((&Cause, _), Vec<(usize, &Record)>)| {
            let (position, example) =
                *tests.iter().find(|(_, t)| !t.is_known()).unwrap_or(&tests[0]);
            Self {
                count: tests.len(),
                known: tests.iter().filter(|(_, test)| test.is_known()).count(),
                kind: cause.kind,
                ops: tests.iter().map(|(_, test)| operator(test).to_owned()).collect(),
                message: cause.message.clone(),
                example: example.id.name.clone(),
                position,
            }
        };
        let mut groups: Vec<Self> = groups.into_iter().map(group).collect();
        groups.sort_by_key(|group| std::cmp::Reverse(group.count));
        groups
    }

    /// Its first few operators.
    pub fn operators(&self) -> String {
        let named: Vec<&str> = self.ops.iter().take(OPS_NAMED).map(String::as_str).collect();
        match self.ops.len() - named.len() {
            0 => named.join(", "),
            more => format!("{} and {more} more", named.join(", ")),
        }
    }
}

impl fmt::Display for FailureGroup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = Printable(&format!("{}: {}", self.operators(), self.message)).to_string();
        write!(f, "{:6} {:8} {what:.200}", self.count - self.known, self.kind.name())?;
        write!(f, "\n{:16}such as {}", "", Printable(&self.example))
    }
}

/// A line that is the same for the tests that fail with this one's cause.
pub(super) fn heading(test: &Record) -> Option<String> {
    let Cause { message, per_operator, .. } = test.outcome.cause.as_ref()?;
    Some(if *per_operator { format!("{}: {message}", operator(test)) } else { message.clone() })
}

/// The operator that wrote the first wrong output, or else the one that the test is of.
fn operator(test: &Record) -> &str {
    let mut outputs = test.outcome.judgement.iter().flat_map(|judgement| &judgement.outputs);
    let wrong = outputs.find(|output| output.verdict == Verdict::Fail);
    wrong.and_then(|output| output.op.as_deref()).unwrap_or(&test.info.operator)
}
