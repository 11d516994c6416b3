//! What can be reached by operators whose results each depend on many elements, such as CONV2D.
//!
//! Each element's set is replaced by a single span, and the node is run on the ends of those spans.
//! That is done twice: with each set's widest sure span, which can prove a pass, and with a span
//! that covers the whole set, which can prove a failure.

use super::{Dependence, Reach, Sink, anything, corners_and_between};
use crate::error::{Error, Result};
use crate::ops::Mode;
use crate::ops::spec::Kind;
use crate::tensor::Tensor;
use crate::verify::held::Held;
use crate::verify::span::Span;

/// For each operand that is data, a span for each element.
type Spans = Vec<Vec<Span>>;

impl Reach<'_> {
    pub(super) fn whole_tensor(
        &self,
        output: usize,
        offsets: &[usize],
        sink: &mut Sink,
    ) -> Result<()> {
        let sizes = self.data.iter().map(|&i| self.reading.operands[i].plain.len());
        // Each element has two spans here, not a whole set.
        self.node.check_room_for_sets(sizes.sum::<usize>() / 4)?;
        let spans_by = |choose: &dyn Fn(&[Span], f64) -> Option<Span>| -> Option<Spans> {
            self.data.iter().map(|&i| one_span_each(&self.reading.operands[i], choose)).collect()
        };
        let sure = spans_by(&|set, _| widest_sure(set));
        let whole = spans_by(&|set, plain| hull(set, plain).filter(|span| self.can_follow(span)));
        let is_all_sure = whole.iter().flatten().flatten().all(|span| span.is_sure);
        let mut is_complete = whole.is_some();
        for (spans, is_sure) in [(sure, true), (whole.filter(|_| !is_all_sure), false)] {
            let Some(spans) = spans else { continue };
            let visited = match self.dependence {
                Dependence::Sum => self.sums(&spans, is_sure, output, offsets, sink),
                _ => self.extremes(&spans, is_sure, offsets, sink),
            };
            match visited {
                Err(Error::Fault(_)) => is_complete = false,
                other => other?,
            }
        }
        offsets.iter().filter(|_| !is_complete).for_each(|&offset| anything(offset, sink));
        Ok(())
    }

    /// A factor whose span crosses zero leaves a product's sign unknown, so its ends bound nothing.
    fn can_follow(&self, span: &Span) -> bool {
        self.dependence != Dependence::Product || !(span.low < 0.0 && span.high > 0.0)
    }

    /// Runs the node with each data element set to the value that `choose` takes from its span.
    fn run_at(
        &self,
        spans: &Spans,
        mode: Mode,
        choose: impl Fn(&Span) -> f64,
    ) -> Result<Vec<Tensor>> {
        let mut operands = self.reading.tensors();
        for (&position, spans) in self.data.iter().zip(spans) {
            let values: Vec<f64> = spans.iter().map(&choose).collect();
            operands[position] = self.reading.operands[position].with_values(&values);
        }
        self.node.run(&operands, mode)
    }

    /// The results lie between those for the least and the greatest operands.
    fn extremes(
        &self,
        spans: &Spans,
        is_sure: bool,
        offsets: &[usize],
        sink: &mut Sink,
    ) -> Result<()> {
        let ends = |span: &Span| match self.dependence {
            Dependence::Product if span.low < 0.0 => [span.high, span.low],
            _ => [span.low, span.high],
        };
        let least = self.run_at(spans, Mode::Compliance, |span| ends(span)[0])?.remove(0);
        let greatest = self.run_at(spans, Mode::Compliance, |span| ends(span)[1])?.remove(0);
        let bounds = match self.node.criterion(0).needs_bounds() {
            true => Some(self.node.run(&self.reading.tensors(), Mode::Bounds)?.remove(0)),
            false => None,
        };
        for &offset in offsets {
            let bound = bounds.as_ref().map_or(0.0, |bounds| bounds.at(offset));
            let corners = [&least, &greatest].map(|results| (results.at::<f64>(offset), bound));
            // Integers go in steps, so a result between two others need not be reached.
            let is_between_sure = is_sure && least.dtype().is_float();
            corners_and_between(offset, &corners, [is_sure, is_between_sure], sink);
            if corners[0].0.is_nan() != corners[1].0.is_nan() {
                anything(offset, sink);
            }
        }
        Ok(())
    }

    /// For sums of products. Each term can vary independently, so a sum can move from its value at
    /// the spans' midpoints by as much as the sum of its terms' magnitudes can grow.
    fn sums(
        &self,
        spans: &Spans,
        is_sure: bool,
        output: usize,
        offsets: &[usize],
        sink: &mut Sink,
    ) -> Result<()> {
        let middle = |span: &Span| span.low.midpoint(span.high);
        let largest = |span: &Span| span.low.abs().max(span.high.abs());
        let run = |mode, choose: &dyn Fn(&Span) -> f64| {
            Ok::<_, Error>(self.run_at(spans, mode, choose)?.swap_remove(output))
        };
        let (sums, bounds) = (run(Mode::Compliance, &middle)?, run(Mode::Bounds, &largest)?);
        let (far, near) = if self.node.op.kind() == Kind::Fft {
            // An FFT's coefficients have both signs, and only its bounds function takes their
            // magnitudes.
            (run(Mode::Bounds, &|span| largest(span) - middle(span).abs())?, None)
        } else {
            let near = run(Mode::Compliance, &|span| middle(span).abs())?;
            (run(Mode::Compliance, &largest)?, Some(near))
        };
        for &offset in offsets {
            let (sum, bound): (f64, f64) = (sums.at(offset), bounds.at(offset));
            let reach = far.at::<f64>(offset) - near.as_ref().map_or(0.0, |near| near.at(offset));
            if reach.is_finite() {
                // The bound was computed for the largest operands, and is too wide for much smaller
                // ones. So the span is sure only if it is narrow.
                let is_sure = is_sure && reach <= bound / 4.0;
                sink(offset, Span::between(sum - reach, sum + reach).sure_if(is_sure), bound);
            } else {
                sink(offset, Span::point(sum).sure_if(is_sure), bound);
            }
            // The largest operands overflow even fp64, so this says nothing about the smaller ones.
            if bound.is_infinite() {
                anything(offset, sink);
            }
        }
        Ok(())
    }
}

/// The span that `choose` makes of each element's set and plain value. `None` if it fails for any.
fn one_span_each(held: &Held, choose: &dyn Fn(&[Span], f64) -> Option<Span>) -> Option<Vec<Span>> {
    let mut set = Vec::new();
    let span = |(offset, plain)| {
        held.spans(offset, &mut set);
        choose(&set, plain)
    };
    held.plain.to_vec().into_iter().enumerate().map(span).collect()
}

fn widest_sure(set: &[Span]) -> Option<Span> {
    let width = |span: &Span| if span.is_point() { 0.0 } else { span.high - span.low };
    // Of equally wide ones this takes the first, which has the plain value.
    set.iter().filter(|span| span.is_sure).min_by(|a, b| width(b).total_cmp(&width(a))).copied()
}

/// One span that covers the whole set, with an infinity replaced by the largest finite value. It is
/// sure only if the set is a single sure span. `None` if the set mixes NaNs and numbers, or has an
/// infinity other than the plain value: that could give a NaN, which the span's ends would miss.
fn hull(set: &[Span], plain: f64) -> Option<Span> {
    if set.len() == 1 || set.iter().all(Span::is_nan) {
        return Some(set[0]);
    }
    let is_new = |span: &Span| span.is_nan() || span.low.is_infinite() && span.low != plain;
    let low = set.iter().map(|span| span.low).fold(f64::MAX, f64::min).max(f64::MIN);
    let high = set.iter().map(|span| span.high).fold(f64::MIN, f64::max).min(f64::MAX);
    (!set.iter().any(is_new)).then_some(Span { low, high, is_sure: false })
}
