//! Why a test failed, as far as one run can tell.

use serde::{Deserialize, Serialize};

use crate::backend::{CrashSignature, FailureKind, Response};
use crate::graph::Graph;

/// Tests that fail with equal causes are reported together.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Cause {
    pub kind: FailureKind,
    /// What went wrong, without the words that change from test to test.
    pub message: String,
    /// Whether the message says so little that each operator is taken to have a cause of its own.
    pub per_operator: bool,
}

impl Cause {
    pub fn of_operator(kind: FailureKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), per_operator: true }
    }

    pub fn of_all(kind: FailureKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), per_operator: false }
    }

    /// For a crash, a timeout or a refusal.
    pub fn of_response(graph: Option<&Graph>, response: &Response) -> Self {
        let (kind, signature) =
            (response.answer.failure_kind(), CrashSignature::new(graph, response));
        // What a transform gave is described by us, and the details add only this graph's own.
        if kind == FailureKind::Illegal {
            return Self::of_all(kind, response.answer.to_string());
        }
        match signature.error() {
            Some(error) => Self::of_all(kind, error),
            None => Self::of_operator(kind, signature.answer()),
        }
    }
}
