//! Making a reproducer smaller while its graph stays valid and its fault stays.
//!
//! Each step changes `best` only when a run has shown the fault again, so whenever the budget runs
//! out, `best` is the smallest so far.

use super::axes::Tie;
use super::symptom::{Sighting, Symptom};
use super::{Experiment, Lab};
use crate::error::Result;
use crate::graph::Block;
use crate::ops::Attributes;
use crate::tensor::{DType, Tensor};

/// Drops the nodes that the fault does not need.
pub(super) fn drop_nodes(lab: &mut Lab, best: &mut Sighting) -> Result<()> {
    // Runs of nodes first, and then ever shorter ones.
    let mut run = best.experiment.nodes().len() / 2;
    while run > 0 {
        let mut end = best.experiment.nodes().len();
        while end > 0 {
            let (mut nodes, start) = (best.experiment.nodes(), end.saturating_sub(run));
            nodes.drain(start..end);
            if !nodes.is_empty() {
                let candidate = best
                    .experiment
                    .part(&nodes, &best.experiment.reference_tensors(&lab.options)?)?;
                attempt(lab, best, Some(candidate), "dropping nodes")?;
            }
            end = start;
        }
        run /= 2;
    }
    Ok(())
}

/// Shrinks the shapes, and simplifies the attributes and the values.
pub(super) fn simplify(lab: &mut Lab, best: &mut Sighting) -> Result<()> {
    // In a few elements, an error can be far larger than the usual one by chance alone.
    if best.symptom == Symptom::Far {
        return Ok(());
    }
    crop_axes(lab, best)?;
    if simplify_attributes(lab, best)? {
        crop_axes(lab, best)?;
    }
    if simplify_values(lab, best)? {
        crop_axes(lab, best)?;
    }
    Ok(())
}

/// Takes `candidate` as the best if it shows the fault.
fn attempt(
    lab: &mut Lab,
    best: &mut Sighting,
    candidate: Option<Experiment>,
    purpose: &str,
) -> Result<bool> {
    let Some(candidate) = candidate else { return Ok(false) };
    Ok(best.again(lab, &candidate, purpose)?.map(|seen| *best = seen).is_some())
}

fn crop_axes(lab: &mut Lab, best: &mut Sighting) -> Result<()> {
    // Cropping changes the sizes, and so the ties.
    let mut exhausted = Vec::new();
    while let Some(tie) =
        best.experiment.ties(&lab.options).into_iter().find(|tie| !exhausted.contains(tie))
    {
        if !crop(lab, best, &tie)? {
            exhausted.push(tie);
        }
    }
    Ok(())
}

/// Tries the smallest valid size, then half, then a little less than now. Tells if any worked.
fn crop(lab: &mut Lab, best: &mut Sighting, tie: &Tie) -> Result<bool> {
    let valid_from = |least: usize| {
        let near = (least..tie.valid_size).take(2 * crate::tensor::BLOCK_SIZE);
        near.chain([tie.valid_size])
            .find(|&len| best.experiment.cropped(tie, 0, len, &lab.options).is_some())
    };
    let mut lens: Vec<usize> = [1, tie.size.div_ceil(2), tie.size - tie.size.div_ceil(4)]
        .into_iter()
        .filter_map(valid_from)
        .collect();
    lens.dedup();
    for len in lens {
        for start in starts(lab, best, tie, len) {
            let candidate = best.experiment.cropped(tie, start, len, &lab.options);
            if attempt(lab, best, candidate, "shrinking shapes")? {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// Where `len` elements might be kept: around the worst element if the axes reach the wrong output,
/// and otherwise at either end.
fn starts(lab: &Lab, best: &Sighting, tie: &Tie, len: usize) -> Vec<usize> {
    let last = tie.size - len;
    let around_worst = || {
        let output = best.output.as_ref()?;
        let shape_in = |experiment: &Experiment| {
            Some(
                experiment
                    .graph
                    .outputs()
                    .find(|value| value.name == output.name)?
                    .shape
                    .as_static()?
                    .to_vec(),
            )
        };
        let (old, new) = (
            shape_in(&best.experiment)?,
            shape_in(&best.experiment.cropped(tie, 0, len, &lab.options)?)?,
        );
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

fn simplify_attributes(lab: &mut Lab, best: &mut Sighting) -> Result<bool> {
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
            best.experiment.changed(&lab.options, change_block, |_, leaf| Some(leaf.clone()));
        let is_new = |candidate: &Experiment| {
            candidate.graph.main().nodes != best.experiment.graph.main().nodes
        };
        has_changed |=
            attempt(lab, best, candidate.clone().filter(is_new), "simplifying attributes")?;
    }
    Ok(has_changed)
}

/// Tries all zeros, and then all ones, for each input and constant that has several elements.
fn simplify_values(lab: &mut Lab, best: &mut Sighting) -> Result<bool> {
    let is_data = |leaf: &Tensor| {
        leaf.len() > 1 && leaf.dtype() != DType::Shape && leaf.dtype().block_values().is_none()
    };
    let leaves: Vec<_> = best
        .experiment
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
            let candidate = best.experiment.changed(
                &lab.options,
                |_| (),
                |leaf, kept| Some(if leaf == id { &new } else { kept }.clone()),
            );
            if attempt(lab, best, candidate, "simplifying values")? {
                has_changed = true;
                break;
            }
        }
    }
    Ok(has_changed)
}
