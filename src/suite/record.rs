//! The result of one test, as reports store it.

use serde::{Deserialize, Serialize};

use super::TestId;
use super::info::TestInfo;
use crate::verify::Judgement;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Status {
    Passed,
    /// The implementation does not support the test.
    Skipped,
    /// The specification allows any result for these inputs.
    Unpredictable,
    /// No sound verdict exists.
    Inconclusive,
    /// The implementation is wrong, or the test is broken.
    Failed,
}

impl Status {
    pub const ALL: [Self; 5] =
        [Self::Passed, Self::Failed, Self::Skipped, Self::Unpredictable, Self::Inconclusive];

    pub fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Skipped => "skipped",
            Self::Unpredictable => "unpredictable",
            Self::Inconclusive => "inconclusive",
            Self::Failed => "failed",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    #[serde(flatten)]
    pub id: TestId,
    #[serde(flatten)]
    pub info: TestInfo,
    /// Whether the test expects a refusal, not outputs.
    pub negative: bool,
    pub seconds: f64,
    #[serde(flatten)]
    pub outcome: Outcome,
    /// For a test that did not pass, the command that runs it again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeat: Option<String>,
}

/// A test that was chosen, and has no result.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct NotRun {
    #[serde(flatten)]
    pub id: TestId,
    pub reason: String,
}

impl NotRun {
    /// The reason given for a test that an interrupt kept from running.
    pub const INTERRUPTED: &str = "the run was interrupted";

    pub fn new(id: TestId, reason: impl ToString) -> Self {
        Self { id, reason: reason.to_string() }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Outcome {
    pub status: Status,
    /// Why the test did not pass.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reason: String,
    /// The verifier's findings, if they are the reason.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub judgement: Option<Box<Judgement>>,
    /// The end of what the back end printed.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub backend_output: String,
    /// The nodes that an executor for a device left to the CPU, each with the reason.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fallback_nodes: Vec<String>,
}

impl Outcome {
    pub fn new(status: Status, reason: impl ToString) -> Self {
        Self {
            status,
            reason: reason.to_string(),
            judgement: None,
            backend_output: String::new(),
            fallback_nodes: Vec::new(),
        }
    }
}
