//! The verdict on the outputs of one node.
//!
//! An element is allowed if the rule allows it for some precise result that the node can reach. All
//! the outputs are judged under one reading of the operands at a time, and the best reading counts.

use super::claim::{Claim, Expected, FLUSHED, UNDEFINED_IF_FLUSHED};
use super::criterion::Criterion;
use super::judgement::{Marks, worst_verdict};
use super::node::Node;
use super::reach::Reach;
use super::reading::Reading;
use super::span::Span;
use super::{OutputJudgement, Verdict, blocks};
use crate::error::{Error, Result};
use crate::numeric::{exp2, ilog2};
use crate::ops::Mode;
use crate::ops::spec::Accuracy;
use crate::tensor::{Tensor, element_count};

const UNROUNDED: &str = "for operands that are more precise than they were written";
const ORDERED_ZEROS: &str = "for a comparison that takes -0 to be less than +0";
const UNEVEN: &str = "it is right only if the subnormals of one operand are flushed, and those of \
    another are not";
const UNCERTAIN: &str = "it may be right for operands that the outputs neither show nor rule out; \
    `tosa-oracle diagnose` judges each node by itself";
const OUT_OF_RANGE: &str =
    "the reference's own result breaks the rule, as when a partial result overflows";

/// The verdicts under one reading, and what they were compared with.
pub(super) struct Judged {
    pub outputs: Vec<OutputJudgement>,
    pub expected: Expected,
}

/// The elements that break the rule for the plain operands, but are or may be right for others.
#[derive(Default)]
pub(super) struct Excused {
    /// Those that some conforming implementation gives.
    sure: Marks,
    /// Those, and the ones that cannot be ruled out.
    possible: Marks,
}

impl Excused {
    pub fn add(&mut self, offset: usize, is_sure: bool) {
        self.possible.set(offset);
        if is_sure {
            self.sure.set(offset);
        }
    }
}

impl Node<'_> {
    /// A verdict on each claim.
    pub fn judge(&self, claims: &[Claim]) -> Result<Judged> {
        // Try the plain operands first. That costs one run of the node, and nearly always gives a
        // pass.
        let mut failed: Vec<(Reading, Option<Judged>)> = Vec::new();
        for reading in self.readings() {
            let judged = match self.judge_plain(&reading, claims) {
                Err(Error::Fault(_)) if reading.is_flushed() => None,
                judged => Some(judged?),
            };
            match judged {
                Some(judged)
                    if worst_verdict(&judged.outputs) == Verdict::Pass
                        && !self.flushes_unevenly(&reading) =>
                {
                    return Ok(judged);
                }
                judged => failed.push((reading, judged)),
            }
        }
        let mut best: Option<Judged> = None;
        for (reading, plain) in &failed {
            // Flushing can make the node undefined, as when it leads to POW(0, 0). Then there is no
            // flushed result, so the comparison with the unflushed one is used.
            let is_defined = plain.is_some();
            let plain = plain.as_ref().or(failed[0].1.as_ref()).expect("the first is not flushed");
            let pairs = claims.iter().zip(&plain.outputs);
            let outputs = pairs.map(|(claim, judged)| {
                self.judge_sets(reading, is_defined, claim, &plain.expected, judged)
            });
            let mut outputs = outputs.collect::<Result<Vec<_>>>()?;
            if self.flushes_unevenly(reading) && worst_verdict(&outputs) == Verdict::Pass {
                for output in &mut outputs {
                    (output.verdict, output.reason) = (Verdict::Inconclusive, Some(UNEVEN.into()));
                }
            }
            if best.as_ref().is_none_or(|best| badness(&outputs) < badness(&best.outputs)) {
                best = Some(Judged { outputs, expected: plain.expected.clone() });
            }
            if best.as_ref().is_some_and(|best| worst_verdict(&best.outputs) == Verdict::Pass) {
                break;
            }
        }
        Ok(best.expect("there is a first reading"))
    }

    fn judge_plain(&self, reading: &Reading, claims: &[Claim]) -> Result<Judged> {
        let needs_bounds = claims.iter().any(|claim| claim.criterion.needs_bounds());
        let expected = self.expected(reading, needs_bounds)?;
        let mut outputs = Vec::new();
        for claim in claims {
            let mut judged = claim.compare(&expected, &Marks::default())?;
            if reading.is_flushed() && judged.verdict == Verdict::Pass {
                judged.reason = Some(FLUSHED.into());
            }
            outputs.push(judged);
        }
        Ok(Judged { outputs, expected })
    }

    /// Judges again the elements that failed for the `plain` operands, now for every value in the
    /// operands' sets.
    fn judge_sets(
        &self,
        reading: &Reading,
        is_defined: bool,
        claim: &Claim,
        expected: &Expected,
        plain: &OutputJudgement,
    ) -> Result<OutputJudgement> {
        let offsets: Vec<usize> = plain.marks.offsets().collect();
        if offsets.is_empty() {
            return Ok(plain.clone());
        }
        let mut excused = Excused::default();
        let mut doubt = if is_defined { UNCERTAIN } else { UNDEFINED_IF_FLUSHED };
        let may_differ = reading.operands.iter().any(|held| held.may_differ());
        match Reach::new(self, reading) {
            Some(reach) if self.accuracy == Accuracy::ToBlock => {
                let is_open = may_differ && !self.is_described;
                if is_open && plain.elements == element_count(self.output_shape(0)) {
                    blocks::excuse_values(&reach, claim, &offsets, &mut excused)?;
                } else if is_open && blocks::may_have_scales(self, &reach, claim, &offsets)? {
                    return Ok(plain.clone().with_doubt(doubt));
                }
            }
            // The node only moves block-scaled values. Rounding before or after the move gives the
            // same result, so more precise operands excuse nothing.
            Some(_) if claim.actual.dtype().block_values().is_some() => {}
            Some(reach) => {
                let criterion = self.criterion_for_sets(claim, reading);
                let is_whole = reach.gives_whole_numbers();
                reach.visit(claim.output, &offsets, &mut |offset, span, bound| {
                    if allows(&criterion, claim.actual, offset, span, bound, is_whole) {
                        excused.add(offset, span.is_sure && is_defined);
                    }
                })?;
            }
            None if may_differ || !is_defined => return Ok(plain.clone().with_doubt(doubt)),
            None => {}
        }
        let needs_unrounded = may_differ && !excused.sure.is_empty();
        let excuse = if needs_unrounded {
            UNROUNDED
        } else if self.may_order_zeros() {
            ORDERED_ZEROS
        } else {
            OUT_OF_RANGE
        };
        if self.excuse_overflows(reading, claim, expected, &offsets, &mut excused)? {
            doubt = OUT_OF_RANGE;
        }
        if excused.possible.is_empty() {
            return Ok(plain.clone());
        }
        let wrong = claim.compare(expected, &excused.possible)?;
        if wrong.verdict == Verdict::Fail {
            return Ok(wrong);
        }
        Ok(match claim.compare(expected, &excused.sure)? {
            right if right.verdict == Verdict::Pass => {
                OutputJudgement { reason: Some(excuse.into()), needs_unrounded, ..right }
            }
            undecided => undecided.with_doubt(doubt),
        })
    }

    /// The claim's criterion, adjusted for the operands' sets. RESIZE's bound is relative to its
    /// largest input, so it grows if that input may have been larger than it was written.
    fn criterion_for_sets(&self, claim: &Claim, reading: &Reading) -> Criterion {
        let mut criterion = claim.criterion;
        let held = &reading.operands[0];
        let mut spans = Vec::new();
        if let Criterion::MaxRelative { max, .. } = &mut criterion {
            for offset in 0..held.plain.len() {
                held.spans(offset, &mut spans);
                let sure = spans.iter().filter(|span| span.is_sure && !span.is_point());
                *max = sure.fold(*max, |max, span| max.max(-span.low).max(span.high));
            }
        }
        criterion
    }

    /// The bounds of sums and products assume that no partial result overflows the accumulator.
    /// When one does, even the pseudocode's own result can break the bound. In such an element that
    /// result passes, and any other value is inconclusive. Returns whether there is such an
    /// element.
    fn excuse_overflows(
        &self,
        reading: &Reading,
        claim: &Claim,
        expected: &Expected,
        offsets: &[usize],
        excused: &mut Excused,
    ) -> Result<bool> {
        let accumulates =
            matches!(self.accuracy, Accuracy::DotProduct { .. } | Accuracy::ReduceProduct { .. });
        if !accumulates || self.is_described || offsets.iter().all(|&i| excused.sure.contains(i)) {
            return Ok(false);
        }
        let native = self.run(&reading.tensors(), Mode::Native)?.swap_remove(claim.output);
        let broken =
            Claim { actual: &native, ..*claim }.compare(expected, &Marks::default())?.marks;
        let mut has_any = false;
        for &offset in offsets.iter().filter(|&&offset| broken.contains(offset)) {
            let (ours, theirs): (f64, f64) = (native.at(offset), claim.actual.at(offset));
            excused.add(offset, ours == theirs || ours.is_nan() && theirs.is_nan());
            has_any = true;
        }
        Ok(has_any)
    }
}

/// Whether the rule allows an element for some precise result in `span`. With `is_whole`, only
/// the span's whole numbers are results.
pub(super) fn allows(
    criterion: &Criterion,
    actual: &Tensor,
    offset: usize,
    span: Span,
    bound: f64,
    is_whole: bool,
) -> bool {
    let value: f64 = actual.at(offset);
    let nearest = span.nearest(value);
    let Some(format) = actual.dtype().float_format() else { return nearest == value };
    // The nearest result is not always the most lenient. The ulp doubles at the next power of two,
    // so the bound around that result may reach `value` too.
    let power = span.nearest((2.0 * exp2(ilog2(nearest).clamp(-1022, 1023))).copysign(nearest));
    // fp8e4m3 writes an overflow as a NaN. For a NaN, try the result of the greatest magnitude.
    let furthest = if span.high > 0.0 { span.high } else { span.low };
    let results = if value.is_nan() { [furthest; 2] } else { [nearest, power] };
    results.into_iter().any(|result| {
        let result = if is_whole { result.round() } else { result };
        criterion.measure(&criterion.allowed(format, result, bound), value).1 <= 1.0
    })
}

/// A sort key, with the best first: the worst verdict, and then the number of rejected elements.
fn badness(outputs: &[OutputJudgement]) -> (Verdict, usize) {
    (worst_verdict(outputs), outputs.iter().map(|output| output.outside).sum())
}
