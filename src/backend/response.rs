//! What an implementation made of a test.

use serde::{Deserialize, Serialize};

use crate::tensor::Tensor;

/// How much of the end of what a back end printed goes into a report.
const REPORTED_BYTES: usize = 4096;

/// The ways in which an implementation fails a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum FailureKind {
    /// Its outputs break the specification's rule.
    Wrong,
    /// It died, or broke the protocol.
    Crash,
    Timeout,
    /// It would not take a valid graph.
    Refused,
    /// It took an illegal graph or, as a transform, made one.
    Illegal,
}

impl FailureKind {
    pub const ALL: [Self; 5] =
        [Self::Wrong, Self::Crash, Self::Timeout, Self::Refused, Self::Illegal];

    pub fn name(self) -> &'static str {
        match self {
            Self::Wrong => "wrong",
            Self::Crash => "crash",
            Self::Timeout => "timeout",
            Self::Refused => "refused",
            Self::Illegal => "illegal",
        }
    }
}

/// What an implementation says of a graph.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Answer {
    Valid,
    Unpredictable,
    Illegal,
    Unsupported,
    /// It broke the protocol, in this way.
    Misbehaved(FailureKind, String),
}

impl Answer {
    /// `how` completes "the back end ...".
    pub fn crash(how: &str) -> Self {
        Self::Misbehaved(FailureKind::Crash, format!("the back end {how}"))
    }

    /// The kind of the failure, for a valid graph on which this answer failed.
    pub fn failure_kind(&self) -> FailureKind {
        match self {
            Self::Valid => FailureKind::Wrong,
            Self::Unpredictable | Self::Illegal | Self::Unsupported => FailureKind::Refused,
            Self::Misbehaved(kind, _) => *kind,
        }
    }
}

impl std::fmt::Display for Answer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Valid => "the answer was \"valid\" (exit code 0)",
            Self::Unpredictable => "the answer was \"unpredictable\" (exit code 1)",
            Self::Illegal => "the answer was \"illegal\" (exit code 2)",
            Self::Unsupported => "the answer was \"unsupported\" (exit code 77)",
            Self::Misbehaved(_, how) => how,
        })
    }
}

/// What a [back end that is a function](crate::Backend::function) made of a graph.
#[derive(Clone, Debug)]
pub struct Response {
    pub(crate) answer: Answer,
    pub(crate) outputs: Vec<Tensor>,
    /// What it said, or the end of what it printed.
    pub(crate) message: String,
    /// The nodes that an executor for a device left to the CPU.
    pub(crate) fallback_nodes: Vec<String>,
    /// For a transform that gave a graph, whether that differs from the one that it was given.
    pub(crate) changed: Option<bool>,
}

impl Response {
    pub(crate) fn new(answer: Answer, message: impl Into<String>) -> Self {
        Self {
            answer,
            outputs: Vec::new(),
            message: message.into(),
            fallback_nodes: Vec::new(),
            changed: None,
        }
    }

    /// The end of the message, for a report.
    pub(crate) fn log(&self) -> String {
        let start = self.message.len().saturating_sub(REPORTED_BYTES);
        self.message[self.message.ceil_char_boundary(start)..].to_owned()
    }

    /// The graph is valid, and has these outputs.
    pub fn valid(outputs: Vec<Tensor>) -> Self {
        Self { outputs, ..Self::new(Answer::Valid, "") }
    }

    /// The graph is illegal.
    pub fn illegal(message: impl Into<String>) -> Self {
        Self::new(Answer::Illegal, message)
    }

    /// The result is unpredictable.
    pub fn unpredictable(message: impl Into<String>) -> Self {
        Self::new(Answer::Unpredictable, message)
    }

    /// The back end does not support the graph, so the test is skipped.
    pub fn unsupported(message: impl Into<String>) -> Self {
        Self::new(Answer::Unsupported, message)
    }

    /// The back end went wrong, so the test fails. `how` completes "the back end ...", as "could not
    /// compile the graph" does. `details` is a longer account, such as a log.
    pub fn failed(how: &str, details: impl Into<String>) -> Self {
        Self::new(Answer::crash(how), details)
    }
}
