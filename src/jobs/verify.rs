//! Judging outputs that are already there.

use super::judge_outputs;
use crate::error::Result;
use crate::exec::Options;
use crate::graph::Graph;
use crate::suite::confirmed;
use crate::tensor::Tensor;
use crate::verify::{Judgement, Verdict};

/// [`judge_outputs`], in which the reference executor has the last word on a failure.
pub fn verify(
    graph: &Graph,
    inputs: &[Tensor],
    outputs: &[Result<Tensor, String>],
    compliance: Option<&serde_json::Value>,
    options: &Options,
) -> Result<Judgement> {
    confirmed(
        options,
        |judgement: &Judgement| judgement.verdict == Verdict::Fail,
        |options| judge_outputs(graph, inputs, outputs.to_vec(), compliance, options),
    )
}
