//! The known answers: calls of the functions that kernels are made of, each with what the host's
//! own arithmetic gives.

use super::operands::Operands;
use crate::exec::opencl::driver::Feature;
use crate::tensor::DType;

/// The value of an OpenCL C expression, or `None` where it must find a `REQUIRE` broken.
type Answer = fn(&Operands) -> Option<i64>;

pub(super) type Check = (&'static str, Answer);

pub(super) fn of(feature: Feature) -> &'static [Check] {
    match feature {
        Feature::Comparison => COMPARISON,
        Feature::Integers => INTEGERS,
        Feature::Rounding => ROUNDING,
        Feature::Denormals => DENORMALS,
        Feature::Division => DIVISION,
        Feature::Halves => HALVES,
        Feature::Fp64 => FP64,
        Feature::Loops => LOOPS,
        Feature::TensorCores | Feature::LocalMemory => &[],
    }
}

fn int(value: impl Into<i64>) -> Option<i64> {
    Some(value.into())
}

fn fitting(value: i128, bits: u32) -> Option<i64> {
    (-(1 << (bits - 1))..1 << (bits - 1)).contains(&value).then_some(value as i64)
}

/// The code of the nearest value of a float type.
fn code(dtype: DType, value: f32) -> Option<i64> {
    int(dtype.float_format()?.encode(value.into()))
}

fn fp32(value: f32) -> Option<i64> {
    int(if value.is_nan() { 0x7fc0_0000 } else { value.to_bits() })
}

/// The fp32 code of the value that has this code in a narrower type.
fn widened(dtype: DType, code: i32) -> Option<i64> {
    fp32(dtype.float_format()?.decode(code as u32) as f32)
}

fn in_fp64(function: fn(f64) -> f64, x: f32) -> Option<i64> {
    fp32(function(x.into()) as f32)
}

/// The specification's `apply_scale_32`, with a multiplier and a shift made from other operands.
fn scaled(o: &Operands, is_double: bool) -> Option<i64> {
    let (value, shift) = (i128::from(o.x), 2 + (o.b & 31) as u32 + (o.a & 15) as u32);
    let mut round = 1 << (shift - 1);
    if is_double && shift > 31 {
        round += if value >= 0 { 1 << 30 } else { -(1 << 30) };
    }
    fitting(value, shift)?;
    Some(((value * i128::from(o.y & i32::MAX) + round) >> shift) as i64)
}

const COMPARISON: &[Check] = &[
    ("is_less(a, b)", |o| int(o.a < o.b)),
    ("is_less(a, 0)", |o| int(o.a < 0)),
    ("is_less(x, y)", |o| int(o.x < o.y)),
    ("is_less(x, 0)", |o| int(o.x < 0)),
    ("is_less(3, x)", |o| int(3 < o.x)),
    ("is_less((short)x, -3)", |o| int((o.x as i16) < -3)),
    ("clip_int(x, 8)", |o| int(o.x.clamp(-128, 127))),
    ("clip_int(a, 32)", |o| int(o.a.clamp(i32::MIN.into(), i32::MAX.into()))),
];

const INTEGERS: &[Check] = &[
    ("quotient(x & INT_MAX, divisor)", |o| int((o.x & i32::MAX) as u32 / o.divisor)),
    ("add_int(x, y, 32, &ok)", |o| int(o.x.checked_add(o.y)?)),
    ("add_int(a >> 16, x, 48, &ok)", |o| fitting(i128::from(o.a >> 16) + i128::from(o.x), 48)),
    ("add_int(a, b, 64, &ok)", |o| o.a.checked_add(o.b)),
    ("sub_int(x, y, 32, &ok)", |o| int(o.x.checked_sub(o.y)?)),
    ("sub_int(a, b, 64, &ok)", |o| o.a.checked_sub(o.b)),
    ("abs_int(x, 32, &ok)", |o| int(o.x.checked_abs()?)),
    ("abs_int(a, 64, &ok)", |o| o.a.checked_abs()),
    ("negate_int((char)x, 3, -7, 8, &ok)", |o| int((-4 - i32::from(o.x as i8)).clamp(-128, 127))),
    ("mul_int(a, b, 0, 64, &ok)", |o| int(o.a.wrapping_mul(o.b))),
    ("mul_int(x, y, 1 + (a & 31), 32, &ok)", |o| {
        let shift = 1 + (o.a & 31);
        fitting((i128::from(o.x) * i128::from(o.y) + (1 << (shift - 1))) >> shift, 32)
    }),
    ("div_int(x, y, 32, &ok)", |o| int(o.x.checked_div(o.y)?)),
    ("div_int(a, b, 64, &ok)", |o| o.a.checked_div(o.b)),
    ("shift_count(y, 32, &ok)", |o| (0..32).contains(&o.y).then_some(o.y.into())),
    ("shift_right(x, y & 31, true)", |o| {
        int((i64::from(o.x) + (1 << (o.y & 31) >> 1)) >> (o.y & 31))
    }),
    ("shift_right(a, y & 63, false)", |o| int(o.a >> (o.y & 63))),
    ("(ulong)a << (y & 63)", |o| int(o.a << (o.y & 63))),
    ("(ulong)zero_extend(x, 32) >> (y & 31)", |o| int(o.x as u32 >> (o.y & 31))),
    ("clz(x)", |o| int(o.x.leading_zeros())),
    ("clz(a)", |o| int(o.a.leading_zeros())),
    ("clamp(x, -128, 127)", |o| int(o.x.clamp(-128, 127))),
    ("scale_32(x, y & INT_MAX, 2 + (b & 31) + (a & 15), false, &ok)", |o| scaled(o, false)),
    ("scale_32(x, y & INT_MAX, 2 + (b & 31) + (a & 15), true, &ok)", |o| scaled(o, true)),
    ("scale_16(a >> 16, y & 0x7fff, 20, 0, &ok)", |o| {
        fitting((i128::from(o.a >> 16) * i128::from(o.y & 0x7fff) + (1 << 19)) >> 20, 32)
    }),
];

const ROUNDING: &[Check] = &[
    ("encode_fp32(add_float(f, g))", |o| fp32(o.f + o.g)),
    ("encode_fp32(add_float(f, negate_float(g)))", |o| fp32(o.f - o.g)),
    ("encode_fp32(add_float(0.0f, f))", |o| fp32(0.0 + o.f)),
    ("encode_fp32(product(f, g))", |o| fp32(o.f * o.g)),
    ("encode_fp32(add_float(product(f, f), g))", |o| fp32(o.f * o.f + o.g)),
    ("encode_fp32(add_float(add_float(g, f), negate_float(g)))", |o| fp32(o.g + o.f - o.g)),
    ("encode_fp32(ceil_float(f))", |o| fp32(o.f.ceil())),
    ("encode_fp32(floor_float(f))", |o| fp32(o.f.floor())),
    ("equal_float(f, g)", |o| int(o.f == o.g)),
    ("greater_float(f, g)", |o| int(o.f > o.g)),
    ("greater_equal_float(f, g)", |o| int(o.f >= o.g)),
    ("encode_fp32(max_float(f, g, true))", |o| {
        fp32(if o.f.is_nan() || o.f >= o.g { o.f } else { o.g })
    }),
    ("encode_fp32(min_float(f, g, false))", |o| {
        fp32(if o.g.is_nan() || o.f < o.g { o.f } else { o.g })
    }),
    ("encode_fp32(float_from_int(x))", |o| fp32(o.x as f32)),
    ("encode_fp32(float_from_int(a))", |o| fp32(o.a as f32)),
    ("int_from_float(f, 32, &ok)", |o| {
        (!o.f.is_nan()).then(|| (o.f.round_ties_even() as i32).into())
    }),
    ("encode_bf16(f)", |o| code(DType::Bf16, o.f)),
    ("encode_bf16(sticky_float(x))", |o| int(DType::Bf16.float_format()?.encode(o.x.into()))),
    ("encode_fp8e4m3(f)", |o| code(DType::Fp8E4M3, o.f)),
    ("encode_fp32(decode_fp8e5m2(x & 0xff))", |o| widened(DType::Fp8E5M2, o.x & 0xff)),
];

const DENORMALS: &[Check] = &[
    ("encode_fp32(add_float(u, v))", |o| fp32(o.u + o.v)),
    ("encode_fp32(product(u, v))", |o| fp32(o.u * o.v)),
    ("encode_fp32(negate_float(abs_float(u)))", |o| fp32(-o.u.abs())),
    ("encode_fp32(ceil_float(u))", |o| fp32(o.u.ceil())),
    ("encode_fp32(floor_float(u))", |o| fp32(o.u.floor())),
    ("equal_float(u, v)", |o| int(o.u == o.v)),
    ("greater_float(u, v)", |o| int(o.u > o.v)),
    ("encode_fp32(max_float(u, v, false))", |o| {
        fp32(if o.v.is_nan() || o.u >= o.v { o.u } else { o.v })
    }),
    ("encode_fp8e5m2(u)", |o| code(DType::Fp8E5M2, o.u)),
];

const DIVISION: &[Check] = &[
    ("encode_fp32(div_float(f, g))", |o| fp32(o.f / o.g)),
    ("encode_fp32(div_float(u, v))", |o| fp32(o.u / o.v)),
    ("encode_fp32(div_float(1.0f, v))", |o| fp32(1.0 / o.v)),
    ("encode_fp32(div_float(1.0f, sqrt_float(u)))", |o| fp32(1.0 / o.u.sqrt())),
];

const HALVES: &[Check] = &[
    ("encode_fp16(f)", |o| code(DType::Fp16, o.f)),
    ("encode_fp16(u)", |o| code(DType::Fp16, o.u)),
    ("encode_fp32(decode_fp16(x & 0xffff))", |o| widened(DType::Fp16, o.x & 0xffff)),
    ("encode_fp32(decode_fp16(as_uint(u) >> 16))", |o| {
        widened(DType::Fp16, (o.u.to_bits() >> 16) as i32)
    }),
];

/// The transcendentals, which may miss by one unit in the last place.
const FP64: &[Check] = &[
    ("encode_fp32(cos_float(u))", |o| in_fp64(f64::cos, o.u)),
    ("encode_fp32(sin_float(u))", |o| in_fp64(f64::sin, o.u)),
    ("encode_fp32(erf_float(f))", |o| in_fp64(pxfm::f_erf, o.f)),
    ("encode_fp32(exp_float(f))", |o| in_fp64(f64::exp, o.f)),
    ("encode_fp32(sigmoid_float(f))", |o| in_fp64(|x| 1.0 / (1.0 + (-x).exp()), o.f)),
    ("encode_fp32(log_float(u))", |o| in_fp64(f64::ln, o.u)),
    ("encode_fp32(tanh_float(u))", |o| in_fp64(f64::tanh, o.u)),
    ("encode_fp32(pow_float(u, f, &ok))", |o| {
        let is_positive = o.u > 0.0 || (o.u == 0.0 && o.f > 0.0);
        let is_defined = o.u.is_finite() && o.f.is_finite() && is_positive;
        fp32(f64::from(o.u).powf(o.f.into()) as f32).filter(|_| is_defined)
    }),
];

/// Mesa's llvmpipe silently ends all of a work-item's loops after 65,535 turns in all. So this check
/// comes last in its kernel.
const LOOPS: &[Check] = &[("stirred((a | b) == 0 ? 100000 : 3)", |o| {
    let turns = if o.a | o.b == 0 { 100_000 } else { 3 };
    int((0..turns).fold(1_u32, |word, turn| word.wrapping_mul(5) ^ turn))
})];
