//! Cutting a reproducer's axes short.

use super::try_candidate;
use crate::diagnose::axes::TiedAxes;
use crate::diagnose::symptom::{FailingCase, Symptom};
use crate::diagnose::{Runner, TestGraph};
use crate::error::Result;

pub(super) fn crop_axes(runner: &mut Runner, best: &mut FailingCase) -> Result<()> {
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
