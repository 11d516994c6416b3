//! A few faults of each common kind.

use super::prelude::*;

pub const FAULTS: &[Fault] = &[
    // Rounding and saturation.
    fault(
        "rescale_rounds_ties_to_even",
        &[Rescale],
        |n| n.attributes.rounding_mode == Some(RoundingMode::Single),
        |n| {
            rescale(n, |s| {
                let is_tie = s.product() & ((1 << s.shift) - 1) == 1 << (s.shift - 1);
                s.finish(s.scaled() - i64::from(is_tie) * (s.scaled() & 1))
            })
        },
    ),
    fault(
        "rescale_clamps_before_the_zero_point",
        &[Rescale],
        |n| n.out_type() == Int8 && !n.attributes.output_unsigned,
        |n| rescale(n, |s| s.finish(s.scaled().clamp(-128, 127))),
    ),
    fault(
        "rescale_saturates_symmetrically",
        &[Rescale],
        |n| n.out_type() == Int16,
        |n| rescale(n, |s| s.result().max(-32767)),
    ),
    fault("negate_wraps", &[Negate], |n| n.dtype() == Int16, |n| n.unary(|x| -x)),
    fault("intdiv_rounds_down", &[IntDiv], ALWAYS, |n| n.binary(|a, b| (a / b).floor())),
    fault(
        "cast_to_int32_wraps_at_the_top",
        &[Cast],
        |n| n.dtype() == Fp32 && n.out_type() == Int32,
        |n| n.unary(|x| x.round_ties_even().clamp(-2147483648.0, 2147483648.0)),
    ),
    fault(
        "cast_between_integers_saturates",
        &[Cast],
        |n| !n.is_float() && n.out_type() == Int8,
        |n| n.unary(|x| saturate(Int8, x)),
    ),
    fault(
        "int16_table_does_not_interpolate",
        &[Table],
        |n| n.dtype() == Int16,
        |n| n.with_input(0, |_, x| (x as i64 & !127) as f64),
    ),
    // Zero points and padding.
    fault(
        "conv2d_pads_with_0_not_the_zero_point",
        &[Conv2d],
        |n| n.dtype() == Int8 && has_padding(&n.attributes),
        |n| padded_with(n, 0.0),
    ),
    fault(
        "depthwise_ignores_weight_zp",
        &[DepthwiseConv2d],
        |n| n.dtype() == Int8,
        |n| n.with_input(4, |_, _| 0.0),
    ),
    fault(
        "matmul_swaps_its_zero_points",
        &[MatMul],
        |n| n.dtype() == Int8,
        |n| n.with(|_, x| x.swap(2, 3)),
    ),
    fault(
        "zero_point_is_subtracted_in_8_bits",
        &[MatMul],
        |n| n.dtype() == Int8,
        |n| {
            let zero = n.elements(2)[0];
            n.with(|_, x| {
                (x[0], x[2]) = (edited(&x[0], |_, a| a - zero), edited(&x[2], |_, _| 0.0))
            })
        },
    ),
    fault(
        "max_pool_pads_with_zero",
        &[MaxPool2d],
        |n| has_padding(&n.attributes),
        |n| padded_with(n, 0.0),
    ),
    fault(
        "conv2d_swaps_left_and_right_padding",
        &[Conv2d],
        |n| n.attributes.pad[2] != n.attributes.pad[3],
        |n| n.with_attributes(|a| a.pad.swap(2, 3)),
    ),
    fault(
        "transpose_conv_swaps_top_and_bottom",
        &[TransposeConv2d],
        |n| n.attributes.out_pad[0] != n.attributes.out_pad[1],
        |n| n.with_attributes(|a| a.out_pad.swap(0, 1)),
    ),
    fault("pad_ignores_its_constant", &[Pad], ALWAYS, |n| n.with_input(2, |_, _| 0.0)),
    // Broadcasting.
    fault(
        "broadcast_wraps_the_flat_offset",
        &[Add],
        |n| n.shape(0) != n.shape(1),
        |n| {
            let (a, b) = (n.elements(0), n.elements(1));
            n.each(|i| a[i % a.len()] + b[i % b.len()])
        },
    ),
    fault(
        "sub_swaps_to_broadcast_its_first_operand",
        &[Sub],
        |n| count(n.shape(0)) < count(n.shape(1)),
        |n| n.with(|_, x| x.swap(0, 1)),
    ),
    // NaNs and special values.
    fault("maximum_never_propagates_nan", &[Maximum], FLOATS, |n| {
        n.with_attributes(|a| a.nan_mode = NanMode::Ignore)
    }),
    fault("reduce_min_never_ignores_nan", &[ReduceMin], FLOATS, |n| {
        n.with_attributes(|a| a.nan_mode = NanMode::Propagate)
    }),
    fault("greater_equal_is_not_less", &[GreaterEqual], FLOATS, |n| {
        n.binary(|a, b| f64::from(a >= b || a.is_nan() || b.is_nan()))
    }),
    fault("equal_compares_bits", &[Equal], FLOATS, |n| {
        n.binary(|a, b| f64::from(a.to_bits() == b.to_bits()))
    }),
    fault(
        "max_pool_starts_from_the_lowest_finite",
        &[MaxPool2d],
        |n| n.dtype() == Fp32,
        |n| n.edit(|_, x| if x.is_nan() { x } else { x.max(f32::MIN.into()) }),
    ),
    // Narrow accumulators and indices.
    fault(
        "int8_matmul_sums_in_fp32",
        &[MatMul],
        |n| n.dtype() == Int8,
        |n| n.edit(|_, x| f64::from(x as f32)),
    ),
    fault(
        "int48_accumulator_has_32_bits",
        &[Conv2d],
        |n| n.out_type() == Int48,
        |n| n.edit(|_, x| wrap(x as i64, 32) as f64),
    ),
    fault(
        "gather_index_has_16_bits",
        &[Gather],
        |n| n.shape(0)[1] > 65536,
        |n| n.with_input(1, |_, k| k % 65536.0),
    ),
    fault(
        "argmax_index_has_16_bits",
        &[ArgMax],
        |n| n.shape(0)[n.axis()] > 65536,
        |n| n.edit(|_, x| x % 65536.0),
    ),
    fault(
        "element_counter_has_16_bits",
        &[Abs],
        |n| count(n.shape(0)) > 65536,
        |n| n.edit(|i, x| if i < 65536 { x } else { 0.0 }),
    ),
    fault(
        "logical_right_shift_extends_the_sign",
        &[LogicalRightShift],
        |n| n.dtype() == Int8,
        |n| n.integers(|a, b| (a as u32 >> b).into()),
    ),
    // Vector tails.
    fault("mul_drops_the_tail_of_16", &[Mul], |n| n.dtype() == Fp16, |n| without_tail(n, 16)),
    fault(
        "conv2d_drops_input_channels_past_32",
        &[Conv2d],
        |n| n.dtype() == Int8 && n.shape(0)[3] > 32,
        |n| without_channel_tail(n, 32, 3),
    ),
    fault(
        "reduce_max_drops_the_tail_of_8",
        &[ReduceMax],
        |n| n.dtype() == Int16 && n.shape(0)[n.axis()] > 8,
        |n| n.lines(|line| line[..line.len() / 8 * 8].iter().copied().fold(f64::MIN, f64::max)),
    ),
    // Folding, fusion and buffers.
    fault(
        "transposes_are_merged_in_the_wrong_order",
        &[Transpose],
        |n| n.follows(Transpose),
        |n| {
            let first = n.previous()?;
            let perms = first
                .attributes
                .perms
                .iter()
                .map(|&axis| n.attributes.perms[axis as usize])
                .collect();
            let moved = numbers(&first.with_attributes(|a| a.perms = perms)?);
            n.each(|i| moved[i])
        },
    ),
    fault(
        "casts_there_and_back_are_dropped",
        &[Cast],
        |n| n.follows(Cast),
        |n| Some(n.previous()?.operand(0)),
    ),
    fault(
        "second_clamp_replaces_the_first",
        &[Clamp],
        |n| n.follows(Clamp),
        |n| {
            let input = n.previous()?.operand(0);
            n.with(|_, x| x[0] = input)
        },
    ),
    fault("loop_body_runs_before_the_test", &[WhileLoop], INTEGERS, |n| {
        let goes_on = n.call(&n.attributes.cond_graph, &n.operands())?;
        (numbers(&goes_on[0]) == [0.0])
            .then(|| n.call(&n.attributes.body_graph, &n.operands())?.into_iter().next())?
    }),
    fault(
        "nearest_resize_rounds_ties_down",
        &[Resize],
        |n| n.attributes.mode == Some(ResizeMode::Nearest),
        |n| {
            // Doubling the scale and moving back by one of its steps changes only the ties.
            let [scale, offset, border] = [1, 2, 3].map(|input| n.operand(input));
            let [offset, border] =
                [offset, border].map(|entries| edited(&entries, |_, x| 2.0 * x - 1.0));
            n.with(|_, x| (x[1], x[2], x[3]) = (edited(&scale, |_, x| 2.0 * x), offset, border))
        },
    ),
];
