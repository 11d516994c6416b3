//! The specification's scaling helpers. Their `REQUIRE`s are checked by the operators, which can
//! name the offending element.

use super::{FloatFormat, exp2, ilog2};

/// Whether `value` meets `apply_scale_32`'s requirement on its range.
#[inline]
pub(crate) fn fits_scale_32(value: i64, shift: i64) -> bool {
    (-1 << (shift - 1)..1 << (shift - 1)).contains(&value)
}

/// `apply_scale_32` and `apply_scale_16`: `value * multiplier / 2^shift`, rounded half up.
///
/// The operands' types keep the product within 63 bits.
#[inline]
pub(crate) fn apply_scale(value: i64, multiplier: i64, shift: i64, double_round: bool) -> i64 {
    let mut round = 1 << (shift - 1);
    if double_round && shift > 31 {
        round += if value >= 0 { 1 << 30 } else { -(1 << 30) };
    }
    (value * multiplier + round) >> shift
}

/// The multiplier and shift that divide by a positive `value`.
pub(crate) fn reciprocal_scale(value: u32) -> (i64, i64) {
    let k = 32 - (value - 1).leading_zeros();
    let numerator = ((1_i64 << 30) + 1) << k;
    (numerator / i64::from(value), 30 + i64::from(k))
}

/// `calc_block_scale`: the smallest power of two that lets `max_abs` round into `format`.
pub(crate) fn block_scale(max_abs: f64, format: &FloatFormat) -> f64 {
    if !max_abs.is_finite() {
        return f64::NAN;
    }
    let out_max = format.normal_max + 0.5 * format.ulp(format.normal_max);
    let ratio = max_abs / out_max;
    // Only in E4M3 does the tie at `out_max` itself round down.
    let tie_fits = *format == FloatFormat::FP8E4M3 && ratio == exp2(ilog2(ratio));
    exp2((ilog2(ratio) + i32::from(!tie_fits)).clamp(-127, 127))
}

/// Divides a block by the scale that lets its values round into `format`, and returns that scale.
pub(crate) fn scale_block(block: &mut [f64], format: &FloatFormat) -> f64 {
    // The bits of NaNs sort above infinity's, so one of them makes the scale NaN.
    let max_abs = block.iter().map(|x| x.abs().to_bits()).max().unwrap_or(0);
    let scale = block_scale(f64::from_bits(max_abs), format);
    block.iter_mut().for_each(|value| *value /= scale);
    scale
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ties_round_up_and_double_rounding_moves_them() {
        assert_eq!(apply_scale(1, 1 << 30, 31, false), 1);
        assert_eq!(apply_scale(-1, 1 << 30, 31, false), 0);
        assert_eq!(apply_scale(1, 1 << 30, 32, false), 0);
        assert_eq!(apply_scale(1, 1 << 30, 32, true), 1);
    }

    #[test]
    fn reciprocals() {
        assert_eq!(reciprocal_scale(1), ((1 << 30) + 1, 30));
        assert_eq!(reciprocal_scale(3), (1_431_655_766, 32));
    }

    #[test]
    fn block_scales_change_where_rounding_would_overflow() {
        assert_eq!(block_scale(0.0, &FloatFormat::FP4E2M1), exp2(-127));
        assert_eq!(block_scale(6.9, &FloatFormat::FP4E2M1), 1.0);
        assert_eq!(block_scale(7.0, &FloatFormat::FP4E2M1), 2.0);
        assert_eq!(block_scale(464.0, &FloatFormat::FP8E4M3), 1.0);
        assert_eq!(block_scale(464.5, &FloatFormat::FP8E4M3), 2.0);
    }
}
