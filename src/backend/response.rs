//! What an implementation made of a test.

use crate::tensor::Tensor;

/// What an implementation says of a graph.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Answer {
    Valid,
    Unpredictable,
    Illegal,
    Unsupported,
    /// It broke the protocol, in this way.
    Misbehaved(String),
}

impl std::fmt::Display for Answer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Valid => "the answer was \"valid\" (exit code 0)",
            Self::Unpredictable => "the answer was \"unpredictable\" (exit code 1)",
            Self::Illegal => "the answer was \"illegal\" (exit code 2)",
            Self::Unsupported => "the answer was \"unsupported\" (exit code 77)",
            Self::Misbehaved(how) => how,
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
}

impl Response {
    pub(crate) fn new(answer: Answer, message: impl Into<String>) -> Self {
        Self { answer, outputs: Vec::new(), message: message.into(), fallback_nodes: Vec::new() }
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
        Self::new(Answer::Misbehaved(format!("the back end {how}")), details)
    }
}
