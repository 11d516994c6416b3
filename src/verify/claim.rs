//! An output that an implementation gave, and its comparison with a precise result.

use super::check::{ComparedTensors, check, scale_ratios};
use super::criterion::Criterion;
use super::judgement::Marks;
use super::{OutputJudgement, Verdict};
use crate::error::{Error, Quoted, Result};
use crate::graph::Value;
use crate::tensor::Tensor;

pub(super) const FLUSHED: &str = "for inputs whose subnormals are flushed to zero";
pub(super) const UNDEFINED_IF_FLUSHED: &str =
    "the result is undefined if subnormal inputs are flushed";

/// What an implementation gave for an output, and the rule for it.
#[derive(Clone, Copy)]
pub(super) struct Claim<'a> {
    /// The position among the outputs of the node or graph that is judged.
    pub output: usize,
    pub name: &'a str,
    pub actual: &'a Tensor,
    pub criterion: Criterion,
    /// The position and the elements of the values' scales, where those are an output of their own.
    pub scales: Option<(usize, &'a Tensor)>,
}

/// For each output of a node or graph, its precise value and its bounds.
#[derive(Clone)]
pub(super) struct Expected {
    pub references: Vec<Tensor>,
    pub bounds: Vec<Option<Tensor>>,
}

impl Claim<'_> {
    /// Applies the rule to every element but those that are `excused`.
    pub fn compare(&self, expected: &Expected, excused: &Marks) -> Result<OutputJudgement> {
        let Self { output, name, actual, criterion, scales } = *self;
        let unfit = |what| {
            let name = Quoted(name);
            Error::Input(format!("{name} cannot be judged as '{criterion}': it has no {what}"))
        };
        let bounds = if criterion.needs_bounds() {
            Some(expected.bounds[output].clone().ok_or_else(|| unfit("bounds"))?)
        } else if criterion.needs_scales() && actual.dtype().block_values().is_none() {
            let ratios =
                |(i, scales)| scale_ratios(actual.shape(), scales, &expected.references[i]);
            Some(scales.and_then(ratios).ok_or_else(|| unfit("scales"))?)
        } else {
            None
        };
        let reference = &expected.references[output];
        Ok(check(
            &criterion,
            ComparedTensors { actual, reference, bounds: bounds.as_ref() },
            excused,
        ))
    }
}

/// The failure of an output whose type or shape is wrong.
pub(super) fn misfit(value: &Value, actual: &Tensor) -> Option<OutputJudgement> {
    let error = value.check_fits("output", actual, value.dtype).err()?;
    Some(OutputJudgement::new(Verdict::Fail, "type and shape".into(), Some(error.to_string())))
}
