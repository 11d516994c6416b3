//! The pieces from which a set of values is made.

use std::cmp::{max_by, min_by};

use super::allowed::may_flush;
use crate::numeric::{FloatFormat, exp2};

/// Say an fp16 ADD of 60000 and 60000 overflows and writes infinity. The next node may still see
/// 120000, if the implementation works in fp32. This is the largest value that surely can be behind
/// a written infinity. It is twice the largest fp32, because a fused multiply-add can bring a
/// product of that size back into range. Larger values need fp64, and are not sure.
const LARGEST_OVERFLOW: f64 = 2.0 * f32::MAX as f64;
/// Likewise, the smallest magnitude that surely can be behind a written zero: the smallest product
/// of two fp32 values.
const LEAST_UNDERFLOW: f64 = exp2(-2 * 149);
/// The smallest magnitude in fp64. The specification does not say whether an implementation may
/// work in fp64, so the values from here to `LEAST_UNDERFLOW` are not sure.
const LEAST_MAGNITUDE: f64 = 0.0_f64.next_up();

/// Every value from `low` to `high`. If those are NaN, it is any NaN.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    pub low: f64,
    pub high: f64,
    /// Whether some conforming implementation has each of these values. If not, they merely
    /// cannot be ruled out, and a verdict that rests on them is inconclusive.
    pub is_sure: bool,
}

impl Span {
    /// The set of an element about which nothing is known: any number, or a NaN.
    pub const ANYTHING: [Self; 2] = [
        Self { low: f64::NEG_INFINITY, high: f64::INFINITY, is_sure: false },
        Self { low: f64::NAN, high: f64::NAN, is_sure: false },
    ];

    pub fn point(value: f64) -> Self {
        Self { low: value, high: value, is_sure: true }
    }

    /// From one number to the other, in either order. -0 lies below +0.
    pub fn between(a: f64, b: f64) -> Self {
        let (low, high) = if a.total_cmp(&b).is_le() { (a, b) } else { (b, a) };
        Self { low, high, is_sure: true }
    }

    fn of_magnitudes(least: f64, greatest: f64, sign: f64) -> Self {
        Self::between(least.copysign(sign), greatest.copysign(sign))
    }

    pub fn sure_if(self, condition: bool) -> Self {
        Self { is_sure: self.is_sure && condition, ..self }
    }

    pub fn is_nan(&self) -> bool {
        self.low.is_nan()
    }

    pub fn is_point(&self) -> bool {
        self.is_nan() || self.low == self.high
    }

    /// Whether this is `value` and nothing else. The two zeros differ.
    pub fn is_only(&self, value: f64) -> bool {
        self.is_nan() && value.is_nan()
            || [self.low, self.high].map(f64::to_bits) == [value.to_bits(); 2]
    }

    /// The value in the span that is nearest to `value`, or its lowest for a NaN.
    pub fn nearest(&self, value: f64) -> f64 {
        if self.is_nan() || value.is_nan() {
            return self.low;
        }
        min_by(max_by(value, self.low, f64::total_cmp), self.high, f64::total_cmp)
    }

    /// Appends the same values as spans that are each a point, or finite and on one side of zero.
    /// Nearly every operator is monotonic on such a span.
    pub fn split_floats(self, spans: &mut Vec<Self>) {
        if self.is_nan() {
            return spans.push(self);
        }
        let pieces = [
            (f64::NEG_INFINITY, f64::NEG_INFINITY),
            (f64::MIN, -LEAST_MAGNITUDE),
            (-0.0, -0.0),
            (0.0, 0.0),
            (LEAST_MAGNITUDE, f64::MAX),
            (f64::INFINITY, f64::INFINITY),
        ];
        for (start, end) in pieces {
            let low = max_by(self.low, start, f64::total_cmp);
            let high = min_by(self.high, end, f64::total_cmp);
            if low.total_cmp(&high).is_le() {
                spans.push(Self { low, high, ..self });
            }
        }
    }
}

/// Replaces -0 by the negative number nearest to zero, so that it compares as less than +0.
pub(super) fn with_ordered_zeros(x: f64) -> f64 {
    if x == 0.0 && x.is_sign_negative() { -LEAST_MAGNITUDE } else { x }
}

/// Appends the values that round to `written`, which is a value of `format`.
pub(super) fn rounding_to(format: &FloatFormat, written: f64, spans: &mut Vec<Span>) {
    if written == 0.0 {
        let greatest = magnitudes_rounding_to(format, 0.0)[1];
        let from = |least| Span::of_magnitudes(least, greatest, written);
        spans.extend([
            Span::point(written),
            from(LEAST_UNDERFLOW),
            from(LEAST_MAGNITUDE).sure_if(false),
        ]);
        // A subnormal may have been handed on, and flushed only as it was written.
        if may_flush(format) {
            spans.push(Span::of_magnitudes(greatest, format.normal_min(), written).sure_if(false));
        }
    } else if written.is_finite() {
        let [least, greatest] = magnitudes_rounding_to(format, written.abs());
        spans.push(Span::of_magnitudes(least, greatest, written));
    } else if written.is_infinite() {
        overflowing(format, written, spans);
    } else {
        spans.push(Span::point(written));
        // fp8e4m3 writes an overflow of either sign as a NaN.
        if !format.has_infinity() {
            overflowing(format, f64::INFINITY, spans);
            overflowing(format, f64::NEG_INFINITY, spans);
        }
    }
}

fn overflowing(format: &FloatFormat, infinity: f64, spans: &mut Vec<Span>) {
    let least = magnitudes_rounding_to(format, format.normal_max)[1].next_up();
    let up_to = |greatest| Span::of_magnitudes(least, greatest, infinity);
    spans.extend([up_to(LARGEST_OVERFLOW), up_to(f64::MAX).sure_if(false), Span::point(infinity)]);
}

/// The least and the greatest magnitude that round to `magnitude`, with ties to even.
fn magnitudes_rounding_to(format: &FloatFormat, magnitude: f64) -> [f64; 2] {
    // Below a power of two, the values lie twice as close.
    let below = magnitude - format.ulp(magnitude.next_down()) / 2.0;
    let above = magnitude + format.ulp(magnitude) / 2.0;
    let is_even = magnitude / format.ulp(magnitude) % 2.0 == 0.0;
    if is_even { [below, above] } else { [below.next_up(), above.next_down()] }
}
