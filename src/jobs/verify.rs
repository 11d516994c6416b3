//! Judging outputs that are already there, and the JSON that tells of it.

use serde_json::{Value, json};

use crate::error::{Fault, FaultKind, Result};
use crate::exec::Options;
use crate::graph::Graph;
use crate::suite::confirmed;
use crate::tensor::{DType, Tensor};
use crate::verify::{Judgement, Verdict, judge};

/// The version of what `verify --json` prints.
const FORMAT_VERSION: u32 = 1;

/// [`judge`], in which the reference executor has the last word on a failure. An output that is no
/// tensor of the right type and shape comes with the reason, and fails.
pub fn verify(
    graph: &Graph,
    inputs: &[Tensor],
    outputs: &[Result<Tensor, String>],
    compliance: Option<&Value>,
    options: &Options,
) -> Result<Judgement> {
    // No graph declares this type, so it fails whatever the others do.
    let misfit = || Tensor::narrowed::<f64>(DType::Fp64, &[0], &[]);
    let tensors: Vec<_> =
        outputs.iter().map(|output| output.clone().unwrap_or_else(|_| misfit())).collect();
    let mut judgement = confirmed(
        options,
        |judgement: &Judgement| judgement.verdict == Verdict::Fail,
        |options| judge(graph, inputs, &tensors, compliance, options),
    )?;
    for (judged, output) in judgement.outputs.iter_mut().zip(outputs) {
        judged.reason = output.clone().err().or(judged.reason.take());
    }
    Ok(judgement)
}

pub fn judgement_json(Judgement { verdict, outputs }: &Judgement) -> Value {
    json!({ "format_version": FORMAT_VERSION, "verdict": verdict, "outputs": outputs })
}

/// Any output will do for an unpredictable graph, and an illegal one has none to judge.
pub fn no_judgement_json(message: &str, fault: Option<&Fault>) -> Value {
    let mut report = failure_json(message, fault);
    report["format_version"] = FORMAT_VERSION.into();
    report["verdict"] = is_unpredictable(fault).then_some("unpredictable").into();
    report
}

/// What every job says when it ends with an error. There is no `fault` unless the graph is to blame.
pub fn failure_json(message: &str, fault: Option<&Fault>) -> Value {
    let status = if is_unpredictable(fault) { "unpredictable" } else { "error" };
    let fault = fault.map(|Fault { rule, op, output, location, message, .. }| {
        json!({ "rule": rule, "op": op, "output": output, "location": location, "message": message })
    });
    json!({ "status": status, "message": message, "fault": fault })
}

fn is_unpredictable(fault: Option<&Fault>) -> bool {
    fault.is_some_and(|fault| fault.kind == FaultKind::Unpredictable)
}
