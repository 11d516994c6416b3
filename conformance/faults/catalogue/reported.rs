//! Faults that back ends shipped, from public reports against LLVM's TOSA dialect, TensorFlow,
//! ExecuTorch and Arm's Vulkan emulation layer. `tests/it/field_reports.rs` has the right results.

use super::prelude::*;

pub const FAULTS: &[Fault] = &[
    fault(
        "rescale_sign_extends_unsigned_input_zp",
        &[Rescale],
        |n| n.attributes.input_unsigned,
        |n| rescale(n, |s| Scaling { input_zp: wrap(s.input_zp, n.dtype().bits()), ..s }.result()),
    ),
    fault(
        "rescale_sign_extends_unsigned_output_zp",
        &[Rescale],
        |n| n.attributes.output_unsigned,
        |n| {
            rescale(n, |s| {
                Scaling { output_zp: wrap(s.output_zp, n.out_type().bits()), ..s }.result()
            })
        },
    ),
    fault(
        "double_round_is_single",
        &[Rescale],
        |n| n.attributes.rounding_mode == Some(RoundingMode::Double),
        |n| rescale(n, |s| Scaling { is_double: false, ..s }.result()),
    ),
    fault(
        "folded_mul_does_not_round",
        &[Mul],
        |n| n.dtype() == Int32 && n.is_folded(),
        |n| {
            let shift = n.elements(2)[0] as u32;
            n.integers(|a, b| (a * b) >> shift)
        },
    ),
    fault(
        "rounding_shift_by_zero_reads_bit_31",
        &[ArithmeticRightShift],
        |n| n.attributes.round,
        |n| n.integers(|a, b| (a >> b) + ((a >> ((b - 1) & 31)) & 1)),
    ),
    fault(
        "table_is_one_off_below_zero",
        &[Table],
        |n| n.dtype() == Int8,
        |n| n.with_input(0, |_, x| if x < 0.0 { x + 1.0 } else { x }),
    ),
    fault(
        "cast_to_integer_truncates",
        &[Cast],
        |n| n.is_float() && !n.out_type().is_float(),
        |n| n.unary(|x| saturate(n.out_type(), x.trunc())),
    ),
    fault(
        "cast_to_integer_rounds_ties_away",
        &[Cast],
        |n| n.is_float() && !n.out_type().is_float(),
        |n| n.unary(|x| saturate(n.out_type(), x.round())),
    ),
    fault(
        "folded_cast_to_bool_keeps_bit_0",
        &[Cast],
        |n| n.out_type() == Bool && n.is_folded(),
        |n| n.unary(|x| (x as i64 & 1) as f64),
    ),
    fault(
        "folded_cast_from_bool_sign_extends",
        &[Cast],
        |n| n.dtype() == Bool && n.is_folded(),
        |n| n.unary(|x| -x),
    ),
    fault(
        "narrowing_cast_saturates",
        &[Cast],
        |n| n.dtype() == Fp32 && n.out_type() == Fp16,
        |n| n.unary(|x| if x.is_finite() { x.clamp(-65504.0, 65504.0) } else { x }),
    ),
    fault(
        "argmax_takes_the_last_nan",
        &[ArgMax],
        |n| n.is_float() && n.attributes.nan_mode == NanMode::Propagate,
        |n| n.lines(|line| search(line, |x, best| x.is_nan() || x > best)),
    ),
    fault(
        "reduce_max_compares_by_subtracting",
        &[ReduceMax],
        |n| n.dtype() == Int32,
        |n| n.lines(|line| line[search(line, |x, best| wrap((x - best) as i64, 32) > 0) as usize]),
    ),
    fault(
        "clamp_to_the_finite_range_is_dropped",
        &[Clamp],
        |n| n.attributes.max_val.min(-n.attributes.min_val) == f64::from(f32::MAX),
        |n| Some(n.operand(0)),
    ),
    fault("pad_is_merged_into_avg_pool", &[AvgPool2d], |n| n.follows(Pad), merge_padding),
    fault(
        "avg_pool_counts_its_padding",
        &[AvgPool2d],
        |n| has_padding(&n.attributes),
        |n| padded_with(n, n.elements(1)[0]),
    ),
    fault(
        "conv3d_skips_a_negative_origin",
        &[Conv3d],
        |n| n.attributes.pad[4] > 0,
        |n| {
            let (pad, stride) = (n.attributes.pad[4] as usize, n.attributes.stride[2] as usize);
            let bias = n.elements(2);
            n.edit(|i, x| {
                if coordinates(n.out_shape(), i)[3] * stride < pad {
                    bias[i % bias.len()]
                } else {
                    x
                }
            })
        },
    ),
    fault(
        "one_bias_reaches_channel_0_only",
        &[DepthwiseConv2d],
        |n| n.shape(2) == [1],
        |n| {
            let bias = n.elements(2)[0];
            n.edit(|i, x| if i % n.channels() == 0 { x } else { x - bias })
        },
    ),
    fault(
        "reduce_sum_accumulates_in_bf16",
        &[ReduceSum],
        |n| n.dtype() == Bf16,
        |n| n.lines(|line| line.iter().fold(0.0, |sum, x| round_to(Bf16, sum + x))),
    ),
    fault(
        "conv2d_accumulates_in_fp16",
        &[Conv2d],
        |n| n.dtype() == Fp16 && n.attributes.acc_type == Some(Fp32),
        |n| n.with_attributes(|a| a.acc_type = Some(Fp16)),
    ),
    fault("log_of_exp_is_folded", &[Log], |n| n.follows(Exp), |n| Some(n.previous()?.operand(0))),
    fault(
        "conv2d_runs_out_of_work_groups",
        &[Conv2d],
        |n| n.channels() > 65535 * 4,
        |n| n.edit(|i, x| if i % n.channels() < 65535 * 4 { x } else { 0.0 }),
    ),
    fault(
        "tensor_is_freed_after_its_first_read",
        &[],
        |n| n.block.nodes[..n.position].iter().any(|earlier| earlier.inputs.contains(&n.inputs[0])),
        |n| {
            // Its memory goes to the next tensor of its type that is written after that read.
            let nodes = &n.block.nodes[..n.position];
            let first_read = nodes.iter().position(|node| node.inputs.contains(&n.inputs[0]))?;
            let later = nodes[first_read + 1..]
                .iter()
                .filter(|node| node.op != Const)
                .flat_map(|node| &node.outputs);
            let heir = later
                .filter_map(|id| n.values[id.index()].as_ref())
                .find(|heir| heir.dtype() == n.dtype())?;
            overwritten(n, 0, heir)
        },
    ),
    fault(
        "fft_angle_is_not_reduced",
        &[Rfft2d],
        |n| n.shape(0)[1] == 1 || n.shape(0)[2] >= 1024,
        |n| {
            // The first row of the real output, with an fp32 angle that grows with both positions.
            let (x, &[_, height, width]) = (n.elements(0), n.shape(0)) else { return None };
            let term = |i: usize, ox: usize| {
                x[i] * f64::from(
                    (std::f32::consts::TAU * (i % width * ox) as f32 / width as f32).cos(),
                )
            };
            n.edit(|ox, right| {
                if ox < n.channels() {
                    (0..height * width).map(|i| term(i, ox)).sum()
                } else {
                    right
                }
            })
        },
    ),
    fault(
        "folded_select_does_not_broadcast",
        &[Select],
        |n| n.is_folded(),
        |n| {
            let [condition, on_true, on_false] = [0, 1, 2].map(|input| n.elements(input));
            let at = |values: &[f64], i: usize| values[i.min(values.len() - 1)];
            n.each(|i| if at(&condition, i) != 0.0 { at(&on_true, i) } else { at(&on_false, i) })
        },
    ),
];
