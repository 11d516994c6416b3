//! The values that one floating-point element may have.

use crate::numeric::{FloatFormat, exp2};

/// An interval around a precise value, and the exceptions at the ends of a format's range.
#[derive(Clone, Copy, Debug)]
pub(super) struct Allowed {
    pub reference: f64,
    pub low: f64,
    pub high: f64,
    /// Whether zero is allowed, because the result may be subnormal and flushed.
    pub zero: bool,
    /// Whether a NaN is allowed.
    pub nan: bool,
    /// Whether the infinity with the reference's sign is allowed.
    pub infinity: bool,
}

impl Allowed {
    pub fn anything(reference: f64) -> Self {
        Self { nan: true, ..Self::between(reference, f64::NEG_INFINITY, f64::INFINITY) }
    }

    /// The reference itself, with any NaN for a NaN and either sign for a zero.
    pub fn only(reference: f64) -> Self {
        Self { nan: reference.is_nan(), ..Self::between(reference, reference, reference) }
    }

    pub fn between(reference: f64, low: f64, high: f64) -> Self {
        Self { reference, low, high, zero: false, nan: false, infinity: false }
    }

    /// `tosa_reference_check_fp_bnd`.
    #[inline]
    pub fn within(format: &FloatFormat, reference: f64, bound: f64) -> Self {
        Self::around(format, reference, bound, bound)
    }

    /// [`within`](Self::within), with one bound towards zero and another away from it.
    #[inline]
    pub fn around(format: &FloatFormat, reference: f64, inward: f64, outward: f64) -> Self {
        if reference.is_nan() && format.has_nan() {
            return Self::only(reference);
        }
        if reference.is_nan() || !outward.is_finite() {
            return Self::anything(reference);
        }
        // Work on the reference's magnitude, and mirror the interval at the end if it is negative.
        let (top, bottom) = if reference < 0.0 {
            (-format.normal_lowest(), -format.normal_max)
        } else {
            (format.normal_max, format.normal_lowest())
        };
        let overflow = |x: f64| match x {
            _ if !format.has_nan() => x.clamp(bottom, top),
            _ if x > top || x < bottom => x * f64::INFINITY,
            _ => x,
        };
        let (low, high) = (overflow(reference.abs() - inward), overflow(reference.abs() + outward));
        let zero = may_flush(format) && low < format.normal_min();
        let nan = !format.has_infinity() && high == f64::INFINITY;
        let (low, high) = if reference < 0.0 { (-high, -low) } else { (low, high) };
        Self { reference, low, high, zero, nan, infinity: false }
    }

    /// `tosa_reference_check_fp`, with a number of units towards zero and one away from it.
    #[inline]
    pub fn ulps(format: &FloatFormat, reference: f64, inward: f64, outward: f64) -> Self {
        let ulp = reference_ulp(format, reference);
        Self::around(format, reference, inward * ulp, outward * ulp)
    }

    /// A CAST between floats, which may round to the nearest or towards zero, and keeps the sign.
    /// It overflows if the rounded value is out of range. So as fp16, 65520 may become 65504 or
    /// infinity, depending on the rounding, but 65536 must become infinity.
    #[inline]
    pub fn narrowed(format: &FloatFormat, reference: f64) -> Self {
        let magnitude = reference.abs();
        let max = format.normal_max;
        if magnitude.is_nan() || magnitude >= max + format.ulp(max) {
            return Self::within(format, reference, 0.0);
        }
        let ulp = reference_ulp(format, reference);
        let (low, high) = ((magnitude - ulp).max(0.0), (magnitude + ulp / 2.0).min(max));
        let zero = may_flush(format) && low <= format.normal_min() - format.ulp(0.0);
        let may_overflow = magnitude >= max + ulp / 2.0;
        let (low, high) = if reference < 0.0 { (-high, -low) } else { (low, high) };
        let (infinity, nan) = (may_overflow, may_overflow && !format.has_infinity());
        Self { reference, low, high, zero, nan, infinity }
    }

    /// `tosa_reference_check_from_block`.
    pub fn from_block(format: &FloatFormat, reference: f64, scale: f64) -> Self {
        let ulp = reference_ulp(format, reference / scale);
        let bound = if ulp == 0.0 { 0.0 } else { (ulp * scale).max(format.normal_min()) };
        Self::within(format, reference, bound)
    }

    /// Any value of the reference's class: a NaN, the same infinity, or a finite value of the same
    /// sign. If `bound` is a NaN, a NaN is allowed too. It comes from multiplying padding by an
    /// infinity or a NaN, which an implementation may do or skip.
    pub fn same_class(reference: f64, bound: f64) -> Self {
        let class = match reference {
            _ if !reference.is_finite() => Self::only(reference),
            _ if reference.is_sign_negative() => Self::between(reference, f64::MIN, 0.0),
            _ => Self::between(reference, 0.0, f64::MAX),
        };
        Self { nan: class.nan || bound.is_nan(), ..class }
    }

    #[inline]
    pub fn contains(&self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
            || self.zero && value == 0.0
            || self.nan && value.is_nan()
            || self.infinity && value == f64::INFINITY.copysign(self.reference)
    }

    /// The distance of `value` from the reference, and its *share*: that distance divided by the
    /// largest that is allowed in the same direction. A value that is allowed only as an exception,
    /// such as a flushed zero, has a share of 0.
    #[inline]
    pub fn error_and_share(&self, value: f64) -> (f64, f64) {
        let Self { reference, low, high, .. } = *self;
        if value == reference || value.is_nan() && reference.is_nan() {
            return (0.0, 0.0);
        }
        // `min` turns a NaN into the other operand.
        let error = (value - reference).abs().min(f64::INFINITY);
        let room = if value > reference { high - reference } else { reference - low };
        let share = error / room.max(0.0);
        match (self.contains(value), share <= 1.0) {
            (true, true) => (error, share),
            (true, false) => (error, 0.0),
            (false, true) => (error, f64::INFINITY),
            (false, false) => (error, share.min(f64::INFINITY)),
        }
    }
}

/// Whether an implementation may flush the subnormals of this format to zero.
#[inline]
pub(super) fn may_flush(format: &FloatFormat) -> bool {
    // Only bf16, fp16 and fp32 have this many fraction bits.
    format.frac_bits >= FloatFormat::BF16.frac_bits
}

/// The largest relative error of rounding to the nearest.
#[inline]
pub(super) fn unit_roundoff(format: &FloatFormat) -> f64 {
    exp2(-1 - format.frac_bits as i32)
}

/// `tosa_reference_ulp`. It is 0 for zero and the infinities, except in fixed-point mxint8.
#[inline]
pub(super) fn reference_ulp(format: &FloatFormat, reference: f64) -> f64 {
    let has_ulp = reference.is_finite() && reference != 0.0 || *format == FloatFormat::MXINT8;
    if has_ulp { format.ulp(reference) } else { 0.0 }
}
