//! Making a reproducer smaller while its graph stays valid and its fault stays.
//!
//! Each step changes `best` only when a run has shown the fault again, so whenever the budget runs
//! out, `best` is the smallest so far.

mod crop;
mod edits;

use self::crop::crop_axes;
use self::edits::Edit;
use super::symptom::{FailingCase, Symptom};
use super::{Runner, TestGraph};
use crate::error::Result;
use crate::verify::OutputJudgement;

/// Drops the nodes that the fault does not need.
pub(super) fn drop_nodes(runner: &mut Runner, best: &mut FailingCase) -> Result<()> {
    // Drop long sequences of nodes first, and then halve their length.
    let mut run = best.test.nodes().len() / 2;
    while run > 0 {
        let mut end = best.test.nodes().len();
        while end > 0 {
            let mut nodes = best.test.nodes();
            let start = end.saturating_sub(run);
            nodes.drain(start..end);
            if !nodes.is_empty() {
                keep_only(runner, best, &nodes)?;
            }
            end = start;
        }
        run /= 2;
    }
    Ok(())
}

/// Tries these nodes alone. What the others computed becomes an input. If that loses the fault, it
/// may be in a constant folder, so what they computed from constants becomes a constant.
fn keep_only(runner: &mut Runner, best: &mut FailingCase, nodes: &[usize]) -> Result<()> {
    let part = best.test.part(nodes, &best.test.reference_tensors(&runner.options)?)?;
    let folded = part.clone().with_constants(&best.test.computed_from_constants());
    for candidate in [Some(part), folded].into_iter().flatten() {
        if let Some(seen) = best.again(runner, &candidate, "dropping nodes")? {
            *best = seen;
            break;
        }
    }
    Ok(())
}

/// Shrinks the shapes, and simplifies the attributes and the values.
pub(super) fn simplify(runner: &mut Runner, best: &mut FailingCase) -> Result<()> {
    // This symptom is only an estimate. In a tensor of a few elements, the error can be far larger
    // than the usual one by chance, so a smaller test would prove nothing.
    if best.symptom == Symptom::Far {
        return Ok(());
    }
    // This comes before cropping, while a fault that needs rare values still has many elements to
    // show in. Later, any change might lose it by chance.
    if runner.is_for_grouping {
        try_edits(runner, best, edits::windows)?;
        try_edits(runner, best, edits::traits)?;
    }
    // A window that is cropped first may have nothing left to cover but its padding.
    try_edits(runner, best, edits::padding)?;
    crop_axes(runner, best)?;
    if try_edits(runner, best, edits::windows)? {
        crop_axes(runner, best)?;
    }
    if try_edits(runner, best, edits::values)? {
        crop_axes(runner, best)?;
    }
    try_edits(runner, best, edits::ranks)?;
    if runner.is_for_grouping {
        try_edits(runner, best, edits::traits)?;
    }
    try_edits(runner, best, edits::equal_constants).map(drop)
}

/// Makes each of the edits that keeps the fault, and tells whether any did.
fn try_edits(
    runner: &mut Runner,
    best: &mut FailingCase,
    edits_of: fn(&TestGraph) -> (&'static str, Vec<Edit>),
) -> Result<bool> {
    let (purpose, edits) = edits_of(&best.test);
    let mut has_changed = false;
    for edit in edits {
        let is_new =
            |new: &TestGraph| new.graph != best.test.graph || new.inputs != best.test.inputs;
        let candidate = edit(&best.test, &runner.options).filter(is_new);
        has_changed |= try_candidate(runner, best, candidate, purpose)?;
    }
    Ok(has_changed)
}

/// Takes `candidate` as the best if it shows the fault.
fn try_candidate(
    runner: &mut Runner,
    best: &mut FailingCase,
    candidate: Option<TestGraph>,
    purpose: &str,
) -> Result<bool> {
    let Some(candidate) = candidate else { return Ok(false) };
    let is_slight = |case: &FailingCase| case.output.as_ref().map(OutputJudgement::is_slight);
    // One operator may have both a wrong rounding and a gross fault. Do not slip from one to the other.
    let keeps_size = |seen: &FailingCase| is_slight(seen) == is_slight(best);
    let seen = best.again(runner, &candidate, purpose)?;
    let seen = seen.filter(|seen| !runner.is_for_grouping || keeps_size(seen));
    Ok(seen.map(|seen| *best = seen).is_some())
}
