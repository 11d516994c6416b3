//! Making a reproducer smaller while its graph stays valid and its fault stays.
//!
//! Each step changes `best` only when a run has shown the fault again, so whenever the budget runs
//! out, `best` is the smallest so far.

use super::axes::TiedAxes;
use super::symptom::{FailingCase, Symptom};
use super::{Runner, TestGraph};
use crate::error::Result;
use crate::graph::Block;
use crate::ops::Attributes;
use crate::tensor::{DType, Tensor};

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
                let candidate =
                    best.test.part(&nodes, &best.test.reference_tensors(&runner.options)?)?;
                try_candidate(runner, best, Some(candidate), "dropping nodes")?;
            }
            end = start;
        }
        run /= 2;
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
    crop_axes(runner, best)?;
    if simplify_attributes(runner, best)? {
        crop_axes(runner, best)?;
    }
    if simplify_values(runner, best)? {
        crop_axes(runner, best)?;
    }
    Ok(())
}

/// Takes `candidate` as the best if it shows the fault.
fn try_candidate(
    runner: &mut Runner,
    best: &mut FailingCase,
    candidate: Option<TestGraph>,
    purpose: &str,
) -> Result<bool> {
    let Some(candidate) = candidate else { return Ok(false) };
    Ok(best.again(runner, &candidate, purpose)?.map(|seen| *best = seen).is_some())
}

fn crop_axes(runner: &mut Runner, best: &mut FailingCase) -> Result<()> {
    // Cropping changes the sizes, and so the ties.
    let mut exhausted = Vec::new();
    while let Some(tie) =
        best.test.ties(&runner.options).into_iter().find(|tie| !exhausted.contains(tie))
    {
        if !crop(runner, best, &tie)? {
            exhausted.push(tie);
        }
    }
    Ok(())
}

/// Crops the tied axes to the smallest valid size or, failing that, to about a half or three
/// quarters. Returns whether one of those still shows the fault.
fn crop(runner: &mut Runner, best: &mut FailingCase, tie: &TiedAxes) -> Result<bool> {
    let valid_from = |least: usize| {
        let near = (least..tie.valid_size).take(2 * crate::tensor::BLOCK_SIZE);
        near.chain([tie.valid_size])
            .find(|&len| best.test.cropped(tie, 0, len, &runner.options).is_some())
    };
    let mut lens: Vec<usize> = [1, tie.size.div_ceil(2), tie.size - tie.size.div_ceil(4)]
        .into_iter()
        .filter_map(valid_from)
        .collect();
    lens.dedup();
    for len in lens {
        for start in starts(runner, best, tie, len) {
            let candidate = best.test.cropped(tie, start, len, &runner.options);
            if try_candidate(runner, best, candidate, "shrinking shapes")? {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// The offsets at which to try keeping `len` elements of the tied axes. If cropping them also
/// shrinks the wrong output, keep the part around its worst element. Otherwise try both ends, or
/// only the start for a crash.
fn starts(runner: &Runner, best: &FailingCase, tie: &TiedAxes, len: usize) -> Vec<usize> {
    let last = tie.size - len;
    let around_worst = || {
        let output = best.output.as_ref()?;
        let shape_in = |test: &TestGraph| {
            Some(
                test.graph
                    .outputs()
                    .find(|value| value.name == output.name)?
                    .shape
                    .as_static()?
                    .to_vec(),
            )
        };
        let (old, new) =
            (shape_in(&best.test)?, shape_in(&best.test.cropped(tie, 0, len, &runner.options)?)?);
        let axis = (0..old.len()).find(|&axis| new.get(axis) != Some(&old[axis]))?;
        let centre = (2 * output.worst.as_ref()?.index.get(axis)? + 1) * tie.size / (2 * old[axis]);
        Some(centre.saturating_sub(len / 2).min(last))
    };
    match (around_worst(), &best.symptom) {
        (Some(start), _) => vec![start],
        (None, Symptom::Refused(_)) => vec![0],
        (None, _) => vec![0, last],
    }
}

fn simplify_attributes(runner: &mut Runner, best: &mut FailingCase) -> Result<bool> {
    let changes: [fn(&mut Attributes); 4] = [
        |attributes| {
            attributes.pad.iter_mut().chain(&mut attributes.out_pad).for_each(|pad| *pad = 0)
        },
        |attributes| attributes.stride.fill(1),
        |attributes| attributes.dilation.fill(1),
        |attributes| attributes.kernel.iter_mut().for_each(|size| *size = (*size).min(2)),
    ];
    let mut has_changed = false;
    for change in changes {
        let change_block = |block: &mut Block| {
            block.nodes.iter_mut().for_each(|node| change(&mut node.attributes))
        };
        let candidate =
            best.test.changed(&runner.options, change_block, |_, leaf| Some(leaf.clone()));
        let is_new =
            |candidate: &TestGraph| candidate.graph.main().nodes != best.test.graph.main().nodes;
        has_changed |= try_candidate(
            runner,
            best,
            candidate.clone().filter(is_new),
            "simplifying attributes",
        )?;
    }
    Ok(has_changed)
}

/// Tries all zeros, and then all ones, for each input and constant that has several elements.
fn simplify_values(runner: &mut Runner, best: &mut FailingCase) -> Result<bool> {
    let is_data = |leaf: &Tensor| {
        leaf.len() > 1 && leaf.dtype() != DType::Shape && leaf.dtype().block_values().is_none()
    };
    let leaves: Vec<_> = best
        .test
        .leaves()
        .filter(|(_, leaf)| is_data(leaf))
        .map(|(id, leaf)| (id, leaf.clone()))
        .collect();
    let mut has_changed = false;
    for (id, old) in leaves {
        for fill in [0_i64, 1] {
            let new = Tensor::narrowed(old.dtype(), old.shape(), &vec![fill; old.len()]);
            if new == old {
                break;
            }
            let candidate = best.test.changed(
                &runner.options,
                |_| (),
                |leaf, kept| Some(if leaf == id { &new } else { kept }.clone()),
            );
            if try_candidate(runner, best, candidate, "simplifying values")? {
                has_changed = true;
                break;
            }
        }
    }
    Ok(has_changed)
}
