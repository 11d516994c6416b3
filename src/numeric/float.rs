//! The one codec for every floating-point format: decoding, rounding and encoding through `f64`.
//!
//! `f64` holds every value of the narrower formats exactly, and has more than twice their
//! precision. So a sum, product, quotient or root computed in `f64` and then rounded here is the
//! correctly rounded result in the narrow format.

/// What a format does at the ends of its range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Encoding {
    /// The top exponent holds the infinities and NaNs.
    Ieee,
    /// The top code is NaN, which also stands for overflow.
    NanOnly,
    /// Every code is a number; overflow saturates.
    Finite,
    /// An unsigned exponent, with no zero. The top code is NaN.
    PowerOfTwo,
    /// A two's complement integer in units of 2^-bias; overflow saturates.
    FixedPoint,
}

/// A floating-point format.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct FloatFormat {
    encoding: Encoding,
    exponent_bits: u32,
    /// The specification's `normal_frac`: the number of stored fraction bits.
    pub frac_bits: u32,
    bias: i32,
    /// The largest finite value.
    pub normal_max: f64,
}

/// 2^n, for the exponents of normal `f64` values.
#[inline]
pub(crate) const fn exp2(n: i32) -> f64 {
    f64::from_bits(((n + 1023) as u64) << 52)
}

/// floor(log2(|x|)) for normal values; -1023 for zero and subnormals, 1024 for the rest.
#[inline]
pub(crate) const fn ilog2(x: f64) -> i32 {
    ((x.to_bits() >> 52) & 0x7ff) as i32 - 1023
}

impl FloatFormat {
    pub const FP64: Self = Self::new(Encoding::Ieee, 11, 52, 1023, f64::MAX);
    pub const FP32: Self = Self::new(Encoding::Ieee, 8, 23, 127, f32::MAX as f64);
    pub const FP16: Self = Self::new(Encoding::Ieee, 5, 10, 15, 65504.0);
    pub const BF16: Self = Self::new(Encoding::Ieee, 8, 7, 127, exp2(128) - exp2(120));
    pub const FP8E4M3: Self = Self::new(Encoding::NanOnly, 4, 3, 7, 448.0);
    pub const FP8E5M2: Self = Self::new(Encoding::Ieee, 5, 2, 15, 57344.0);
    pub const FP6E2M3: Self = Self::new(Encoding::Finite, 2, 3, 1, 7.5);
    pub const FP6E3M2: Self = Self::new(Encoding::Finite, 3, 2, 3, 28.0);
    pub const FP4E2M1: Self = Self::new(Encoding::Finite, 2, 1, 1, 6.0);
    pub const FP8UE8M0: Self = Self::new(Encoding::PowerOfTwo, 8, 0, 127, exp2(127));
    pub const MXINT8: Self = Self::new(Encoding::FixedPoint, 0, 0, 6, 127.0 / 64.0);

    const fn new(
        encoding: Encoding,
        exponent_bits: u32,
        frac_bits: u32,
        bias: i32,
        normal_max: f64,
    ) -> Self {
        Self { encoding, exponent_bits, frac_bits, bias, normal_max }
    }

    pub const fn has_infinity(&self) -> bool {
        matches!(self.encoding, Encoding::Ieee)
    }

    pub const fn has_nan(&self) -> bool {
        !matches!(self.encoding, Encoding::Finite | Encoding::FixedPoint)
    }

    /// The exponent of the smallest normal value.
    #[inline]
    const fn min_exponent(&self) -> i32 {
        match self.encoding {
            Encoding::PowerOfTwo | Encoding::FixedPoint => -self.bias,
            _ => 1 - self.bias,
        }
    }

    #[inline]
    pub const fn normal_min(&self) -> f64 {
        exp2(self.min_exponent())
    }

    /// The most negative finite value, as the accuracy rules see it.
    pub const fn normal_lowest(&self) -> f64 {
        match self.encoding {
            Encoding::FixedPoint => -self.normal_max - self.normal_min(),
            _ => -self.normal_max,
        }
    }

    /// The distance between the format's values around a finite `x`, were its range unlimited.
    pub fn ulp(&self, x: f64) -> f64 {
        match self.encoding {
            Encoding::FixedPoint => self.normal_min(),
            _ => exp2(ilog2(x).max(self.min_exponent())) * exp2(-(self.frac_bits as i32)),
        }
    }

    /// `calcAbsErrorBound`.
    pub fn abs_error_bound(
        &self,
        magnitude: f64,
        bounds_value: f64,
        lower_bound: f64,
        normal_divisor: f64,
    ) -> f64 {
        if !bounds_value.is_finite() && magnitude == 0.0 {
            return 0.0;
        }
        let mut value_bound = magnitude.abs().max(self.normal_min());
        if lower_bound > 0.0 {
            value_bound = value_bound.max(lower_bound / bounds_value);
        }
        // The specification's `exp2` takes an integer, so the quotient is truncated.
        exp2(-((f64::from(self.frac_bits) / normal_divisor) as i32)) * value_bound * bounds_value
    }

    /// The nearest value of the format, ties to even.
    #[inline]
    pub fn round(&self, x: f64) -> f64 {
        match self.encoding {
            Encoding::Ieee if self.frac_bits == 52 => x,
            Encoding::Ieee if self.frac_bits == 23 => f64::from(x as f32),
            Encoding::FixedPoint => self.decode(self.encode(x)),
            Encoding::PowerOfTwo if x <= 0.0 => f64::NAN,
            Encoding::PowerOfTwo if x < self.normal_min() => self.normal_min(),
            _ => self.round_magnitude(x.abs()).copysign(x),
        }
    }

    #[inline]
    fn round_magnitude(&self, magnitude: f64) -> f64 {
        // Adding a number whose last place is the format's makes the hardware do the rounding.
        let exponent = ilog2(magnitude).max(self.min_exponent()).min(self.bias + 2);
        let shifter = exp2(exponent + 52 - self.frac_bits as i32);
        let rounded = (magnitude + shifter) - shifter;
        if rounded > self.normal_max {
            return match self.encoding {
                Encoding::Ieee => f64::INFINITY,
                Encoding::Finite => self.normal_max,
                _ => f64::NAN,
            };
        }
        rounded
    }

    /// The value of a code, for formats of 32 bits or fewer.
    #[inline]
    pub fn decode(&self, code: u32) -> f64 {
        let sign_bit = 1 << (self.exponent_bits + self.frac_bits);
        let magnitude = code & (sign_bit - 1);
        let exponent = magnitude >> self.frac_bits;
        let fraction = magnitude & ((1 << self.frac_bits) - 1);
        let value = match self.encoding {
            Encoding::FixedPoint => return f64::from(code as i8) * self.normal_min(),
            Encoding::NanOnly | Encoding::PowerOfTwo if magnitude == sign_bit - 1 => f64::NAN,
            Encoding::PowerOfTwo => exp2(exponent as i32 - self.bias),
            Encoding::Ieee if magnitude > self.infinity_code() => f64::NAN,
            Encoding::Ieee if magnitude == self.infinity_code() => f64::INFINITY,
            _ => {
                let significand = fraction | u32::from(exponent != 0) << self.frac_bits;
                let scale = exponent.max(1) as i32 - self.bias - self.frac_bits as i32;
                f64::from(significand) * exp2(scale)
            }
        };
        if code & sign_bit == 0 { value } else { -value }
    }

    /// The code of the value nearest to `x`, for formats of 32 bits or fewer.
    ///
    /// Every NaN becomes the one canonical NaN. Where the format has none, which matters only
    /// under a NaN scale, it becomes what Arm's model writes: the top exponent, or the top integer.
    #[inline]
    pub fn encode(&self, x: f64) -> u32 {
        if self.encoding == Encoding::FixedPoint {
            // `min` turns a NaN into the other operand.
            let scaled = x.min(self.normal_max) * exp2(self.bias);
            return u32::from(scaled.round_ties_even() as i8 as u8);
        }
        let value = self.round(x);
        let sign_bit = 1 << (self.exponent_bits + self.frac_bits);
        let magnitude = value.abs();
        let code = if value.is_nan() {
            return match self.encoding {
                Encoding::Ieee => self.infinity_code() | 1 << (self.frac_bits - 1),
                Encoding::Finite => self.infinity_code(),
                _ => sign_bit - 1,
            };
        } else if value.is_infinite() {
            self.infinity_code()
        } else if magnitude < self.normal_min() {
            (magnitude * exp2(self.frac_bits as i32 - self.min_exponent())) as u32
        } else {
            let rebias = ((1023 - self.bias) as u64) << 52;
            ((magnitude.to_bits() - rebias) >> (52 - self.frac_bits)) as u32
        };
        if value.is_sign_negative() { code | sign_bit } else { code }
    }

    #[inline]
    const fn infinity_code(&self) -> u32 {
        ((1 << self.exponent_bits) - 1) << self.frac_bits
    }
}

#[cfg(test)]
mod tests {
    use super::FloatFormat as F;
    use super::*;

    const SIGNED: [F; 7] =
        [F::FP16, F::BF16, F::FP8E4M3, F::FP8E5M2, F::FP6E2M3, F::FP6E3M2, F::FP4E2M1];

    #[test]
    fn known_codes() {
        for (format, code, value) in [
            (F::FP16, 0x3c00, 1.0),
            (F::FP16, 0x0001, exp2(-24)),
            (F::FP16, 0xfc00, f64::NEG_INFINITY),
            (F::BF16, 0x4049, 3.140625),
            (F::FP32, 0xc049_0fdb, -f64::from(std::f32::consts::PI)),
            (F::FP8E4M3, 0x7e, 448.0),
            (F::FP8E5M2, 0x7b, 57344.0),
            (F::FP6E2M3, 0x01, 0.125),
            (F::FP6E3M2, 0x3f, -28.0),
            (F::FP4E2M1, 0x5, 3.0),
            (F::FP8UE8M0, 0x00, exp2(-127)),
            (F::FP8UE8M0, 0x80, 2.0),
            (F::MXINT8, 0x80, -2.0),
        ] {
            assert_eq!((format.decode(code), format.encode(value)), (value, code));
        }
    }

    #[test]
    fn every_boundary_rounds_to_the_nearest_and_ties_to_even() {
        for format in SIGNED {
            let sign_bit = 1 << (format.exponent_bits + format.frac_bits);
            for code in 0..format.encode(format.normal_max) {
                let (low, high) = (format.decode(code), format.decode(code + 1));
                let middle = (low + high) / 2.0;
                assert_eq!(format.encode(low), code);
                assert_eq!(format.encode(-low), code | sign_bit);
                assert_eq!(format.encode(middle.next_down()), code);
                assert_eq!(format.encode(middle), code + code % 2);
                assert_eq!(format.encode(middle.next_up()), code + 1);
            }
        }
    }

    #[test]
    fn overflow_follows_the_format() {
        assert_eq!(F::FP16.round(65519.9), 65504.0);
        assert_eq!(F::FP16.round(-65520.0), f64::NEG_INFINITY);
        assert_eq!(F::BF16.round(f64::MAX), f64::INFINITY);
        assert_eq!(F::FP8E4M3.round(464.0), 448.0);
        assert_eq!(F::FP8E4M3.encode(-464.1), 0x7f);
        assert_eq!(F::FP4E2M1.round(f64::NEG_INFINITY), -6.0);
        assert_eq!(F::MXINT8.round(2.0), 127.0 / 64.0);
    }

    #[test]
    fn nans_are_canonical() {
        let formats = [F::FP32, F::FP16, F::BF16, F::FP8E5M2, F::FP8E4M3, F::FP8UE8M0];
        let codes = formats.map(|format| format.encode(-f64::NAN));
        assert_eq!(codes, [0x7fc0_0000, 0x7e00, 0x7fc0, 0x7e, 0x7f, 0xff]);
    }
}
