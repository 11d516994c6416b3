//! Faults in the arithmetic on single elements and on sums.

use super::prelude::*;

pub const FAULTS: &[Fault] = &[
    fault(
        "double_round_adds_for_negative_values_too",
        &[Rescale],
        |n| n.attributes.rounding_mode == Some(RoundingMode::Double),
        |n| {
            rescale(n, |s| {
                s.finish(
                    (s.product() + (1 << (s.shift - 1)) + (i64::from(s.shift > 31) << 30))
                        >> s.shift,
                )
            })
        },
    ),
    fault(
        "double_round_starts_at_shift_31",
        &[Rescale],
        |n| n.attributes.rounding_mode == Some(RoundingMode::Double),
        |n| {
            let early =
                |s: Scaling| (s.product() + if s.value >= s.input_zp { 1 << 31 } else { 0 }) >> 31;
            rescale(n, |s| if s.shift == 31 { s.finish(early(s)) } else { s.result() })
        },
    ),
    fault(
        "rescale_rounding_term_has_32_bits",
        &[Rescale],
        |n| n.dtype() == Int48,
        |n| {
            rescale(n, |s| if s.shift > 32 { s.finish(s.product() >> s.shift) } else { s.result() })
        },
    ),
    fault(
        "rescale_multiplier_has_24_bits",
        &[Rescale],
        |n| n.attributes.scale32 && n.out_type() == Int16,
        |n| rescale(n, |s| Scaling { multiplier: s.multiplier & !127, ..s }.result()),
    ),
    fault(
        "rescale_takes_channel_0s_shift",
        &[Rescale],
        |n| n.attributes.per_channel && n.dtype() == Int16,
        |n| {
            let shift = n.elements(2)[0] as i64;
            rescale(n, |s| Scaling { shift, ..s }.result())
        },
    ),
    fault(
        "unsigned_int16_zero_point_is_dropped",
        &[Rescale],
        |n| n.attributes.input_unsigned && n.dtype() == Int16,
        |n| rescale(n, |s| Scaling { input_zp: 0, ..s }.result()),
    ),
    fault(
        "mul_rounds_negative_ties_away",
        &[Mul],
        |n| n.dtype() == Int32,
        |n| {
            let shift = Some(n.elements(2)[0] as u32).filter(|&shift| shift > 0)?;
            n.integers(|a, b| (a * b).signum() * (((a * b).abs() + (1 << (shift - 1))) >> shift))
        },
    ),
    fault(
        "mul_without_shift_saturates",
        &[Mul],
        |n| n.dtype() == Int32,
        |n| (n.elements(2) == [0.0]).then(|| n.binary(|a, b| saturate(Int32, a * b)))?,
    ),
    fault("intdiv_goes_through_fp32", &[IntDiv], ALWAYS, |n| {
        n.binary(|a, b| f64::from(a as f32 / b as f32).trunc())
    }),
    fault("clz_of_zero_is_31", &[Clz], ALWAYS, |n| n.edit(|_, x| x.min(31.0))),
    fault(
        "rounding_shift_adds_before_it_shifts",
        &[ArithmeticRightShift],
        |n| n.attributes.round && n.dtype() == Int16,
        |n| n.integers(|a, b| wrap(a + (1 << b >> 1), 16) >> b),
    ),
    fault(
        "int16_table_lacks_its_last_entry",
        &[Table],
        |n| n.dtype() == Int16,
        |n| {
            let last = n.elements(1)[511];
            n.with_input(1, |i, x| if i == 512 { last } else { x })
        },
    ),
    fault(
        "negate_cannot_negate_zero_point_minus_128",
        &[Negate],
        |n| n.dtype() == Int8,
        |n| n.with_input(1, |_, zero| zero.max(-127.0)),
    ),
    fault(
        "avg_pool_forgets_to_saturate",
        &[AvgPool2d],
        |n| n.dtype() == Int8,
        |n| {
            let zero = n.elements(2)[0];
            Some(edited(&n.with_input(2, |_, _| 0.0)?, |_, x| x + zero))
        },
    ),
    fault(
        "int16_avg_pool_sums_in_24_bits",
        &[AvgPool2d],
        |n| n.dtype() == Int16 && !has_padding(&n.attributes),
        |n| {
            let size = f64::from(n.attributes.kernel[0] * n.attributes.kernel[1]);
            n.edit(|_, x| (wrap((x * size) as i64, 24) as f64 / size).round())
        },
    ),
    fault(
        "int4_weights_are_read_as_unsigned",
        &[TransposeConv2d],
        |n| n.block[n.inputs[1]].dtype == Int4,
        |n| {
            let weights: Vec<f64> = n.elements(1).into_iter().map(|w| w.rem_euclid(16.0)).collect();
            n.with(|_, x| {
                (x[1], x[4]) = (tensor(Int8, n.shape(1), &weights), tensor(Int8, &[1], &[0.0]))
            })
        },
    ),
    fault(
        "int48_bias_has_32_bits",
        &[DepthwiseConv2d],
        |n| n.out_type() == Int48,
        |n| n.with_input(2, |_, x| wrap(x as i64, 32) as f64),
    ),
    fault(
        "fp32_matmul_rounds_its_inputs_to_tf32",
        &[MatMul],
        |n| n.dtype() == Fp32,
        |n| {
            let tf32 = |_, x: f64| {
                f64::from(f32::from_bits((x as f32).to_bits().wrapping_add(0x1000) & !0x1fff))
            };
            n.with(|_, x| (x[0], x[1]) = (edited(&x[0], tf32), edited(&x[1], tf32)))
        },
    ),
    fault(
        "reduce_sum_truncates_each_step",
        &[ReduceSum],
        |n| n.dtype() == Fp32,
        |n| {
            let down =
                |x: f64| if f64::from(x as f32) > x { (x as f32).next_down() } else { x as f32 };
            n.lines(|line| line.iter().fold(0.0, |sum, x| down(sum + x).into()))
        },
    ),
    fault(
        "bf16_add_truncates",
        &[Add],
        |n| n.dtype() == Bf16,
        |n| n.binary(|a, b| f32::from_bits(((a + b) as f32).to_bits() & !0xffff).into()),
    ),
    fault(
        "int32_to_fp32_truncates",
        &[Cast],
        |n| n.dtype() == Int32 && n.out_type() == Fp32,
        |n| n.unary(|x| f64::from_bits(x.to_bits() & !((1 << 29) - 1))),
    ),
    fault(
        "fp8e4m3_top_binade_is_read_as_infinite",
        &[Cast],
        |n| n.dtype() == Fp8E4M3,
        |n| n.unary(|x| if x.abs() >= 256.0 { x * f64::INFINITY } else { x }),
    ),
    fault(
        "floor_goes_through_int32",
        &[Floor],
        |n| n.dtype() == Fp32,
        |n| n.edit(|_, x| if x.is_finite() { saturate(Int32, x) } else { x }),
    ),
    fault(
        "tanh_overflows_to_nan",
        &[Tanh],
        |n| n.dtype() == Fp32,
        |n| {
            let x = n.elements(0);
            n.edit(|i, right| {
                if x[i].is_finite() && (2.0 * x[i] as f32).exp().is_infinite() {
                    f64::NAN
                } else {
                    right
                }
            })
        },
    ),
    fault(
        "reciprocal_has_one_newton_step_too_few",
        &[Reciprocal],
        |n| n.dtype() == Fp32,
        |n| n.edit(|_, x| x * (1.0 - 2.5e-7)),
    ),
    fault("rsqrt_of_minus_zero_is_nan", &[Rsqrt], ALWAYS, |n| {
        n.edit(|_, x| if x < 0.0 { f64::NAN } else { x })
    }),
    fault("pow_of_zero_is_nan", &[Pow], ALWAYS, |n| {
        let base = n.broadcast(0)?;
        n.edit(|i, x| if base[i] == 0.0 { f64::NAN } else { x })
    }),
    fault(
        "clamp_ignoring_nan_gives_max_val",
        &[Clamp],
        |n| n.is_float() && n.attributes.nan_mode == NanMode::Ignore,
        |n| n.with_input(0, |_, x| if x.is_nan() { n.attributes.max_val } else { x }),
    ),
    fault(
        "max_pool_of_only_nans_gives_minus_infinity",
        &[MaxPool2d],
        |n| n.dtype() == Fp16 && n.attributes.nan_mode == NanMode::Ignore,
        |n| n.edit(|_, x| if x.is_nan() { f64::NEG_INFINITY } else { x }),
    ),
    fault(
        "argmax_takes_the_last_of_equals",
        &[ArgMax],
        |n| n.dtype() == Int16,
        |n| n.lines(|line| search(line, |x, best| x >= best)),
    ),
    fault(
        "select_blends_by_multiplying",
        &[Select],
        |n| n.out_type() == Fp16,
        |n| {
            let (c, a, b) = (n.broadcast(0)?, n.broadcast(1)?, n.broadcast(2)?);
            n.each(|i| c[i] * a[i] + (1.0 - c[i]) * b[i])
        },
    ),
    fault(
        "int32_greater_compares_as_fp32",
        &[Greater],
        |n| n.dtype() == Int32,
        |n| n.binary(|a, b| f64::from(a as f32 > b as f32)),
    ),
];
