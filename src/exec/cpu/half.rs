//! fp16 and bf16 held in `f32`. The functions have no branches, so that loops over them vectorise.
//!
//! The tests hold each function equal to the codec in `numeric`.

const SIGN: u32 = 1 << 31;
const EXPONENT: u32 = 0xff << 23;
/// 2^-14, the least normal fp16.
const FP16_NORMAL_MIN: f32 = f32::from_bits(113 << 23);
/// The difference between the exponent biases of fp32 and fp16, shifted to the exponent's bits.
const REBIAS: u32 = (127 - 15) << 23;

#[inline(always)]
pub(super) fn round_to_fp16(x: f32) -> f32 {
    // Adding a number whose ulp in fp32 is that of `x` in fp16 makes the hardware do the rounding.
    let exponent = (x.to_bits() & EXPONENT).clamp(FP16_NORMAL_MIN.to_bits(), (127 + 16) << 23);
    let shifter = f32::from_bits(exponent + (13 << 23));
    let rounded = (x.abs() + shifter) - shifter;
    (if rounded > 65504.0 { f32::INFINITY } else { rounded }).copysign(x)
}

#[inline(always)]
pub(super) fn round_to_bf16(x: f32) -> f32 {
    let bits = x.to_bits();
    let rounded = bits.wrapping_add(0x7fff + (bits >> 16 & 1)) & 0xffff_0000;
    if x.is_nan() { x } else { f32::from_bits(rounded) }
}

#[inline(always)]
pub(super) fn decode_fp16(code: u16) -> f32 {
    let magnitude = u32::from(code & 0x7fff) << 13;
    let subnormal = f32::from_bits(magnitude | FP16_NORMAL_MIN.to_bits()) - FP16_NORMAL_MIN;
    let bits = match magnitude >> 23 {
        0 => subnormal.to_bits(),
        31 => magnitude | EXPONENT,
        _ => magnitude + REBIAS,
    };
    f32::from_bits(bits | u32::from(code) << 16 & SIGN)
}

#[inline(always)]
pub(super) fn decode_bf16(code: u16) -> f32 {
    f32::from_bits(u32::from(code) << 16)
}

/// The code of a value that fp16 has. NaNs become canonical.
#[inline(always)]
pub(super) fn encode_fp16(x: f32) -> u16 {
    let magnitude = if x.abs() < FP16_NORMAL_MIN {
        (x.abs() + FP16_NORMAL_MIN).to_bits() - FP16_NORMAL_MIN.to_bits()
    } else {
        x.abs().to_bits().wrapping_sub(REBIAS)
    };
    let code = (magnitude >> 13).min(0x7c00) | (x.to_bits() & SIGN) >> 16;
    (if x.is_nan() { 0x7e00 } else { code }) as u16
}

/// The code of a value that bf16 has. NaNs become canonical.
#[inline(always)]
pub(super) fn encode_bf16(x: f32) -> u16 {
    (if x.is_nan() { 0x7fc0 } else { x.to_bits() >> 16 }) as u16
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::FloatFormat;

    fn check(
        format: &FloatFormat,
        decode: fn(u16) -> f32,
        round: fn(f32) -> f32,
        encode: fn(f32) -> u16,
    ) {
        for code in 0..=u16::MAX {
            let (value, expected) = (decode(code), format.decode(code.into()) as f32);
            assert!(value.to_bits() == expected.to_bits() || value.is_nan() && expected.is_nan());
            // Each value, the tie above it, and a sample of all of fp32, with their neighbours.
            let tie = f64::from(value) + (format.ulp(value.into()) / 2.0).copysign(value.into());
            for x in [value, tie as f32, decode_bf16(code)] {
                for x in [x.next_down(), x, x.next_up()] {
                    assert_eq!(u32::from(encode(round(x))), format.encode(x.into()), "{x:e}");
                }
            }
        }
    }

    #[test]
    fn fp16_agrees_with_the_codec() {
        check(&FloatFormat::FP16, decode_fp16, round_to_fp16, encode_fp16);
    }

    #[test]
    fn bf16_agrees_with_the_codec() {
        check(&FloatFormat::BF16, decode_bf16, round_to_bf16, encode_bf16);
    }
}
