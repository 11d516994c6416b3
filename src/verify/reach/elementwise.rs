//! What an elementwise operator can reach.
//!
//! Taking one span from each operand's set makes a *box*, such as 1..2 by 3..4 for an ADD. Inside a
//! box the operator is monotonic in each operand, so its results lie between those at the corners:
//! here 4 and 6. EQUAL, SIN and COS are not monotonic, and need a few more points.

use std::f64::consts::{FRAC_PI_2, TAU};
use std::ops::Range;

use super::{Reach, Sink, anything, corners_and_between};
use crate::error::Result;
use crate::ops::spec::Accuracy;
use crate::ops::{Mode, Op};
use crate::tensor::{Tensor, index_of};
use crate::verify::node::is_in_table;
use crate::verify::span::{Span, with_ordered_zeros};

/// The operator is evaluated on the points of this many elements at a time.
const ELEMENTS_AT_ONCE: usize = 1024;

/// A value for each operand. No operator has more than SELECT's three.
type Point = [f64; 3];

/// A box of operands for one element.
struct OperandBox {
    offset: usize,
    /// Where its points are in the list.
    points: Range<usize>,
    is_sure: bool,
    /// Whether the first operand is too large for its type, and so was written as an overflow.
    is_overflow: bool,
}

impl Reach<'_> {
    /// Whether the node's results are whole numbers, so that a span from 1 to 2 does not include
    /// 1.5.
    pub fn gives_whole_numbers(&self) -> bool {
        matches!(self.node.op, Op::Floor | Op::Ceil)
    }

    pub(super) fn elementwise(&self, offsets: &[usize], sink: &mut Sink) -> Result<()> {
        let mut sets = vec![Vec::new(); self.data.len()];
        for offsets in offsets.chunks(ELEMENTS_AT_ONCE) {
            self.node.options.check_interrupt()?;
            let mut boxes = Vec::new();
            let mut points = Vec::new();
            for &offset in offsets {
                if !self.read_sets(offset, &mut sets) {
                    anything(offset, sink);
                }
                for spans in self.combinations(&sets) {
                    let start = points.len();
                    self.add_points(&spans, &mut points);
                    let is_sure = spans.iter().all(|span| span.is_sure);
                    let is_overflow = self.is_overflow(spans[0].nearest(0.0));
                    boxes.push(OperandBox {
                        offset,
                        points: start..points.len(),
                        is_sure,
                        is_overflow,
                    });
                }
            }
            self.report(&boxes, &points, sink);
        }
        Ok(())
    }

    /// Fills `sets` with the operands' sets for one element of the output. A range of integers is
    /// left out, since the results at its ends say nothing of those between. Returns `false` if so.
    fn read_sets(&self, offset: usize, sets: &mut [Vec<Span>]) -> bool {
        let shape = self.node.output_shape(0);
        let mut is_complete = true;
        for (&position, set) in self.data.iter().zip(sets) {
            let held = &self.reading.operands[position];
            held.spans(broadcast_offset(offset, shape, held.plain.shape()), set);
            if !held.plain.dtype().is_float() && !set.iter().all(Span::is_point) {
                is_complete = false;
                set.retain(Span::is_point);
            }
        }
        is_complete
    }

    /// The earlier operand that is the same tensor, as in `x * x`, and so has the same value. ADD
    /// and SUB are exceptions: in `p - p`, where `p` is a product, a fused multiply-add sees one
    /// term unrounded and the other rounded.
    fn twin(&self, operand: usize) -> Option<usize> {
        let id = |operand: usize| self.node.inputs[self.data[operand]];
        (0..operand).find(|&i| id(i) == id(operand) && !matches!(self.node.op, Op::Add | Op::Sub))
    }

    /// Each way to take one span from each set.
    fn combinations(&self, sets: &[Vec<Span>]) -> impl Iterator<Item = [Span; 3]> {
        let choices = |i: usize| if self.twin(i).is_some() { 1 } else { sets[i].len() };
        (0..(0..sets.len()).map(choices).product()).map(move |mut number: usize| {
            let mut spans = [Span::point(0.0); 3];
            for (i, set) in sets.iter().enumerate() {
                spans[i] = self.twin(i).map_or(set[number % choices(i)], |twin| spans[twin]);
                number /= choices(i);
            }
            spans
        })
    }

    fn add_points(&self, spans: &[Span; 3], points: &mut Vec<Point>) {
        let start = points.len();
        points.push(spans.map(|span| span.low));
        for (i, span) in spans.iter().enumerate().filter(|(_, span)| !span.is_point()) {
            let twin = self.twin(i);
            if twin.is_none() {
                let end = points.len();
                points.extend_from_within(start..);
                points[end..].iter_mut().for_each(|point| point[i] = span.high);
            }
            twin.inspect(|&twin| {
                points[start..].iter_mut().for_each(|point| point[i] = point[twin])
            });
        }
        let [first, second, _] = spans;
        match self.node.op {
            Op::Equal => {
                let x = first.nearest(second.low);
                points.push([x, second.nearest(x), 0.0]);
            }
            Op::Sin | Op::Cos => points.extend(self.turning_points(first).map(|x| [x, 0.0, 0.0])),
            _ => {}
        }
        if self.node.may_order_zeros() {
            let end = points.len();
            points.extend_from_within(start..);
            points[end..].iter_mut().for_each(|point| *point = point.map(with_ordered_zeros));
        }
    }

    /// The angles in `span` at which the interval that SIN or COS allows is highest and lowest. The
    /// bound grows with the angle, so only the peak and the trough furthest from zero matter.
    fn turning_points(&self, span: &Span) -> impl Iterator<Item = f64> {
        let slope = match self.node.accuracy {
            Accuracy::AbsError(rule) => Mode::Native
                .format(self.node.operands.dtype(0))
                .abs_error_bound(1.0, rule.base_bound, 0.0, rule.normal_divisor),
            _ => 0.0,
        };
        // Since the bound grows, the interval's edge turns this far after the function itself does.
        let shift = pxfm::f_asin(slope);
        let peak = if self.node.op == Op::Sin { FRAC_PI_2 } else { 0.0 };
        let (least, greatest) = (span.nearest(0.0).abs(), span.low.abs().max(span.high.abs()));
        let angle = pxfm::f_atan2(pxfm::f_sin(greatest), pxfm::f_cos(greatest));
        let last = move |phase: f64| greatest - (angle - phase).rem_euclid(TAU);
        let magnitudes = [peak + shift, peak + shift + TAU / 2.0].map(last);
        let sign = span.low;
        magnitudes.into_iter().filter(move |&x| x > least).map(move |x| x.copysign(sign))
    }

    fn is_overflow(&self, x: f64) -> bool {
        let format = self.node.operands.dtype(0).float_format();
        x.is_finite() && format.is_some_and(|format| !format.round(x).is_finite())
    }

    fn report(&self, boxes: &[OperandBox], points: &[Point], sink: &mut Sink) {
        let (results, bounds) = (self.evaluate(points, Mode::Compliance), self.bounds(points));
        let has_table = matches!(self.node.accuracy, Accuracy::AbsError(_));
        // Say an fp16 operand overflowed, and was written as infinity. A bound that grows with the
        // operand would allow almost anything for the huge values behind it, though the table
        // allows only one result for infinity. So such an operand gets the bound of a zero.
        let overflow_bound = self.bounds(&[[0.0; 3]])[0].filter(|_| has_table);
        let mut corners = Vec::new();
        for &OperandBox { offset, points: ref range, is_sure, is_overflow } in boxes {
            corners.clear();
            for i in range.clone() {
                let (Some(result), Some(bound)) = (results[i], bounds[i]) else {
                    anything(offset, sink);
                    continue;
                };
                corners.push(match overflow_bound {
                    Some(_) if is_in_table(points[i][0]) => (result, f64::NAN),
                    Some(_) if is_overflow && result.is_infinite() => (result, f64::NAN),
                    Some(bound) if is_overflow => (result, bound),
                    _ => (result, bound),
                });
            }
            if is_overflow && matches!(self.node.op, Op::Sin | Op::Cos) {
                corners.extend([-1.0, 1.0].map(|peak| (peak, overflow_bound.unwrap_or_default())));
            }
            corners_and_between(offset, &corners, [is_sure; 2], sink);
        }
    }

    fn bounds(&self, points: &[Point]) -> Vec<Option<f64>> {
        match self.node.criterion(0).needs_bounds() {
            true => self.evaluate(points, Mode::Bounds),
            false => vec![Some(0.0); points.len()],
        }
    }

    /// The operator at each point, or `None` where it is undefined.
    fn evaluate(&self, points: &[Point], mode: Mode) -> Vec<Option<f64>> {
        let mut operands = self.reading.tensors();
        let shape = [points.len()];
        for (i, &position) in self.data.iter().enumerate() {
            let values: Vec<f64> = points.iter().map(|point| point[i]).collect();
            operands[position] =
                Tensor::narrowed(operands[position].dtype().precise(), &shape, &values);
        }
        match self.node.eval_unchecked(&operands, Some(&shape), mode) {
            Some(outputs) => outputs[0].to_vec().into_iter().map(Some).collect(),
            None if points.len() <= 1 => vec![None; points.len()],
            None => {
                let (first, second) = points.split_at(points.len() / 2);
                [self.evaluate(first, mode), self.evaluate(second, mode)].concat()
            }
        }
    }
}

/// The offset in an operand of the element that is broadcast to `offset` in the output.
fn broadcast_offset(offset: usize, output_shape: &[usize], shape: &[usize]) -> usize {
    if shape == output_shape {
        return offset;
    }
    let index = index_of(output_shape, offset);
    index.iter().zip(shape).fold(0, |offset, (i, dim)| offset * dim + i % dim)
}
