//! The result of one test, as reports store it.

use serde::{Deserialize, Serialize};

use super::info::TestInfo;
use super::{Cause, Implementation, TestId};
use crate::backend::Response;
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
    /// What the run's baseline says of it, if that lists it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Listed>,
}

/// What became of a test that a baseline lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Listed {
    /// It failed, or had no verdict, in the way that is listed.
    Known,
    /// It passed.
    Fixed,
}

impl Record {
    pub fn is_known(&self) -> bool {
        self.baseline == Some(Listed::Known)
    }

    /// Whether it keeps a run from passing: it failed or has no verdict, and no baseline expects that.
    pub fn is_problem(&self) -> bool {
        self.outcome.status > Status::Skipped && !self.is_known()
    }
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
    /// Why it failed. There is none for a broken test, nor in the reports of release 0.1.0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    /// Whether a transform changed the graph.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed: Option<bool>,
}

impl Outcome {
    pub fn new(status: Status, reason: impl ToString) -> Self {
        Self {
            status,
            reason: reason.to_string(),
            judgement: None,
            backend_output: String::new(),
            fallback_nodes: Vec::new(),
            cause: None,
            changed: None,
        }
    }

    pub fn passed() -> Self {
        Self::new(Status::Passed, "")
    }

    pub fn skipped() -> Self {
        Self::new(Status::Skipped, "not supported")
    }

    pub fn failed(cause: Cause, reason: impl ToString) -> Self {
        Self { cause: Some(cause), ..Self::new(Status::Failed, reason) }
    }

    /// Adds what the implementation said and did, beside its answer.
    pub fn with_details(
        mut self,
        response: &Response,
        implementation: &dyn Implementation,
    ) -> Self {
        self.fallback_nodes.clone_from(&response.fallback_nodes);
        self.changed = response.changed;
        match (self.status, implementation.as_executor()) {
            (Status::Passed, _) => {}
            (_, None) => self.backend_output = response.log(),
            (_, Some(_)) if self.reason.contains(&response.message) => {}
            (_, Some(_)) => self.reason += &format!("\n{}", response.message),
        }
        self
    }
}
