//! Faults in the kernels that libraries keep for particular convolutions, products and pools.

use super::prelude::*;

pub const FAULTS: &[Fault] = &[
    // Dense convolutions.
    fault(
        "winograd_leaves_the_bias_out_of_a_partial_tile",
        &[Conv2d],
        |n| {
            matches!(n.dtype(), Fp32 | Fp16)
                && matches!(n.shape(1), &[_, 3, 3, depth] if depth >= 16)
                && steps_by(n, 1)
                && matches!(n.out_shape(), &[_, _, width, _] if has_tail(width, 4))
        },
        |n| {
            let whole = n.out_shape()[2] / 4 * 4;
            partly(n, &n.with_input(2, |_, _| 0.0)?, |at| at[2] >= whole)
        },
    ),
    fault(
        "rgb_stem_reads_the_next_row_as_padding",
        &[Conv2d],
        |n| {
            n.is_float()
                && matches!(n.shape(1), [_, 3, 3, 3])
                && steps_by(n, 2)
                && n.attributes.pad[3] == 1
        },
        |n| {
            let [batches, height, width, depth] = n.dims::<4>(0);
            let (x, row, shape) =
                (n.elements(0), width * depth, [batches, height, width + 1, depth]);
            let read = |i: usize| x[(i / (row + depth) * row + i % (row + depth)) % x.len()];
            let wide: Vec<f64> = (0..count(&shape)).map(read).collect();
            n.with(|a, operands| (a.pad[3], operands[0]) = (0, tensor(n.dtype(), &shape, &wide)))
        },
    ),
    fault(
        "one_row_conv_clips_the_wrong_end_of_its_filter",
        &[Conv2d],
        |n| {
            let ([_, height, _, depth], a) = (n.dims::<4>(0), &n.attributes);
            n.dtype() == Int8
                && height == 1
                && matches!(n.shape(1), &[_, 1, taps, _] if taps > 1)
                && a.dilation[1] == 1
                && matches!(a.pad[..], [0, 0, left, _] if left > 0)
                && (depth * a.stride[1] as usize).is_multiple_of(4)
        },
        |n| {
            // A window that starts in the padding is shortened, but still starts at the first tap.
            let [x, weights, bias, x_zp, weight_zp] =
                [0, 1, 2, 3, 4].map(|input| n.elements(input));
            let ([_, _, width, depth], taps) = (n.dims::<4>(0), n.shape(1)[2]);
            let (pad, stride) = (n.attributes.pad[2] as usize, n.attributes.stride[1] as usize);
            n.edit(|i, right| {
                let at = coordinates(n.out_shape(), i);
                let skipped = pad.saturating_sub(at[2] * stride);
                if skipped == 0 {
                    return right;
                }
                let (row, filter) = (&x[at[0] * width * depth..], &weights[at[3] * taps * depth..]);
                let terms = (0..taps.saturating_sub(skipped).min(width) * depth)
                    .map(|k| (row[k] - x_zp[0]) * (filter[k] - weight_zp[0]));
                terms.sum::<f64>() + bias[at[3] % bias.len()]
            })
        },
    ),
    fault(
        "patch_embedding_flattens_channels_first",
        &[Conv2d],
        |n| {
            // Windows that tile the image make a reshape and a matrix product.
            let [_, height, width, depth] = n.dims::<4>(1);
            height >= 4
                && height == width
                && depth > 1
                && steps_by(n, height as i32)
                && !has_padding(&n.attributes)
        },
        |n| {
            let (length, depth) = (count(&n.shape(1)[1..]), n.shape(1)[3]);
            misread(n, 1, |i| i - i % length + i % depth * (length / depth) + i % length / depth)
        },
    ),
    fault(
        "fully_connected_tail_ignores_the_zero_point",
        &[Conv2d],
        |n| {
            n.dtype() == Int8
                && matches!(n.shape(0), [_, 1, 1, _])
                && matches!(n.shape(1), &[units, 1, 1, _] if has_tail(units, 4))
                && !has_padding(&n.attributes)
        },
        |n| partly(n, &n.with_input(3, |_, _| 0.0)?, |at| at[3] >= n.channels() / 4 * 4),
    ),
    fault(
        "sparse_pointwise_conv_tests_half_of_each_block",
        &[Conv2d],
        |n| {
            matches!(n.dtype(), Fp32 | Fp16)
                && matches!(n.shape(1), &[filters, 1, 1, _] if filters > 1)
                && n.is_constant(1)
                && steps_by(n, 1)
                && !has_padding(&n.attributes)
        },
        |n| {
            // Pruned weights are stored in blocks of two filters, without the blocks that are zero.
            let (weights, depth) = (n.elements(1), n.shape(1)[3]);
            let zeros = weights.iter().filter(|&&w| w == 0.0).count();
            let stored =
                |i: usize, w: f64| if weights[i - i / depth % 2 * depth] == 0.0 { 0.0 } else { w };
            (3 * zeros > 2 * weights.len()).then(|| n.with_input(1, stored))?
        },
    ),
    fault(
        "odd_int4_filters_are_taken_to_start_on_a_byte",
        &[Conv2d],
        |n| {
            let [filters, height, width, depth] = n.dims::<4>(1);
            n.block[n.inputs[1]].dtype == Int4 && filters > 1 && height * width * depth % 2 == 1
        },
        |n| misread(n, 1, |i| i + i / count(&n.shape(1)[1..])),
    ),
    fault(
        "conv3d_run_frame_by_frame_ignores_its_depth_stride",
        &[Conv3d],
        |n| {
            n.dims::<5>(1)[1] == 1
                && n.dims::<5>(0)[1] > 1
                && n.attributes.stride[0] > 1
                && n.attributes.pad[..2] == [0; 2]
        },
        |n| {
            let (frames, size) = (n.shape(0)[1], count(&n.shape(0)[2..]));
            let stride = n.attributes.stride[0] as usize;
            misread(n, 0, |i| {
                let frame = i / size % frames;
                i - (frame - frame / stride) * size
            })
        },
    ),
    // Depthwise convolutions.
    fault(
        "depthwise_3x3_stride_2_always_pads_in_front",
        &[DepthwiseConv2d],
        |n| {
            n.dtype() == Int8
                && matches!(n.shape(1), [3, 3, _, 1])
                && steps_by(n, 2)
                && n.attributes.pad == [0, 1, 0, 1]
        },
        |n| n.with_attributes(|a| a.pad.reverse()),
    ),
    fault(
        "one_channel_depthwise_keeps_its_weight_order",
        &[DepthwiseConv2d],
        |n| {
            // It runs as a CONV2D, whose weights have the filters outermost.
            let [height, width, depth, filters] = n.dims::<4>(1);
            n.dtype() == Int8 && depth == 1 && filters >= 8 && height * width > 1
        },
        |n| {
            let [height, width, _, filters] = n.dims::<4>(1);
            misread(n, 1, |i| i % filters * height * width + i / filters)
        },
    ),
    fault(
        "depthwise_past_25_taps_adds_the_bias_in_each_pass",
        &[DepthwiseConv2d],
        |n| n.is_float() && matches!(n.shape(1), &[height, width, _, 1] if height * width > 25),
        |n| {
            let passes = count(&n.shape(1)[..2]).div_ceil(25) as f64;
            n.with_input(2, |_, bias| bias * passes)
        },
    ),
    fault(
        "wide_dilation_fills_its_gaps_with_0_not_weight_zp",
        &[DepthwiseConv2d],
        |n| {
            n.dtype() == Int8
                && matches!(n.shape(1), [3, 3, _, _])
                && matches!(n.attributes.dilation[..], [y, x] if y == x && (3..=16).contains(&x))
        },
        |n| {
            // The hardware dilates by 2 at most, so the compiler spreads the filter out.
            let (weights, step) = (n.elements(1), n.attributes.dilation[0] as usize);
            let [_, _, depth, multiplier] = n.dims::<4>(1);
            let shape = [2 * step + 1, 2 * step + 1, depth, multiplier];
            let weight = |i: usize| {
                let (at, channels) = (coordinates(&shape, i), depth * multiplier);
                let is_tap = at[0].is_multiple_of(step) && at[1].is_multiple_of(step);
                let tap = at[0] / step * 3 + at[1] / step;
                if is_tap { weights[tap * channels + i % channels] } else { 0.0 }
            };
            let spread: Vec<f64> = (0..count(&shape)).map(weight).collect();
            (n.elements(4) != [0.0]).then(|| {
                n.with(|a, x| {
                    a.dilation.fill(1);
                    x[1] = tensor(x[1].dtype(), &shape, &spread);
                })
            })?
        },
    ),
    // Transposed convolutions.
    fault(
        "upsampling_2x2_swaps_rows_and_columns_in_a_block",
        &[TransposeConv2d],
        |n| {
            matches!(n.shape(1), [_, 2, 2, _])
                && n.attributes.stride == [2; 2]
                && n.attributes.out_pad == [0; 4]
        },
        |n| {
            // The windows do not overlap, so it is a matrix product and a depth-to-space.
            let depth = n.shape(1)[3];
            misread(n, 1, |i| i - i % (4 * depth) + [0, 2, 1, 3][i / depth % 4] * depth + i % depth)
        },
    ),
    fault(
        "subconvolutions_all_have_the_shorter_filter",
        &[TransposeConv2d],
        |n| n.attributes.stride == [2; 2] && matches!(n.shape(1), [_, 3, 3, _] | [_, 5, 5, _]),
        |n| {
            // Even and odd columns each get a dense convolution. The even one needs a tap more.
            let ([_, _, width, depth], zero) = (n.dims::<4>(1), n.elements(4)[0]);
            n.with_input(1, |i, w| if i / depth % width == width - 1 { zero } else { w })
        },
    ),
    // Matrix products.
    fault(
        "split_matrix_vector_product_overwrites_its_first_part",
        &[MatMul],
        |n| n.is_float() && matches!(n.shape(0), &[_, 1, depth] if depth >= 1024),
        |n| {
            // One row is too little work for the cores, so they share the depth in parts of 512.
            let depth = n.shape(0)[2];
            n.with_input(0, |i, x| if i % depth < 512 { 0.0 } else { x })
        },
    ),
    fault(
        "attention_heads_share_the_first_column_sums",
        &[MatMul],
        |n| {
            let [heads, _, depth] = n.dims::<3>(0);
            n.dtype() == Int8
                && heads > 1
                && n.dims::<3>(1)[0] == heads
                && matches!(depth, 32 | 64 | 128)
                && !n.is_constant(1)
        },
        |n| {
            // The sums of B's columns correct for A's zero point.
            let ([_, rows, depth], columns) = (n.dims::<3>(0), n.shape(1)[2]);
            let (b, zero) = (n.elements(1), n.elements(2)[0]);
            let sum = |head: usize, column: usize| -> f64 {
                (0..depth).map(|k| b[(head * depth + k) * columns + column]).sum()
            };
            n.edit(|i, x| x + zero * (sum(i / columns / rows, i % columns) - sum(0, i % columns)))
        },
    ),
    fault(
        "fused_transpose_of_a_square_operand_is_lost",
        &[MatMul],
        |n| {
            // The kernel tells from B's sizes which way round it is stored.
            matches!(n.shape(1), &[_, depth, columns] if depth > 1 && depth == columns)
                && n.writer(n.inputs[1])
                    .is_some_and(|b| b.op == Transpose && b.attributes.perms == [0, 2, 1])
        },
        |n| {
            let stored = n.source(1)?.operand(0);
            n.with(|_, x| x[1] = stored)
        },
    ),
    // Pools.
    fault(
        "global_avg_pool_takes_the_zero_point_from_unused_rows",
        &[AvgPool2d],
        |n| {
            let [_, height, width, _] = n.dims::<4>(0);
            n.dtype() == Int8
                && n.attributes.kernel == [height as i32, width as i32]
                && !has_padding(&n.attributes)
                && has_tail(height * width, 7)
        },
        |n| {
            // Each pass sums 7 pixels, and the last is filled up with zeros.
            let pixels = count(&n.shape(0)[1..3]);
            let excess = n.elements(1)[0] * (7 - pixels % 7) as f64 / pixels as f64;
            n.edit(|_, x| saturate(Int8, (x - excess).round()))
        },
    ),
    fault(
        "avg_pool_3x3_divides_corners_as_edges",
        &[AvgPool2d],
        |n| {
            let ([_, height, width, _], a) = (n.dims::<4>(0), &n.attributes);
            n.is_float()
                && height.min(width) >= 3
                && a.kernel == [3; 2]
                && a.stride == [1; 2]
                && a.pad == [1; 4]
        },
        |n| {
            n.edit(|i, x| {
                let at = coordinates(n.out_shape(), i);
                let is_edge = |axis: usize| at[axis] == 0 || at[axis] + 1 == n.out_shape()[axis];
                if is_edge(1) && is_edge(2) { x * 4.0 / 6.0 } else { x }
            })
        },
    ),
    fault(
        "max_pool_2x2_compares_its_tail_as_unsigned",
        &[MaxPool2d],
        |n| {
            n.dtype() == Int8
                && n.attributes.kernel == [2; 2]
                && n.attributes.stride == [2; 2]
                && has_tail(n.channels(), 16)
        },
        |n| {
            let flip = |_: usize, x: f64| x + 128.0;
            partly(n, &edited(&n.with_input(0, flip)?, flip), |at| at[3] >= n.channels() / 16 * 16)
        },
    ),
    fault(
        "running_max_pool_is_one_column_short",
        &[MaxPool2d],
        |n| {
            // A wide window that moves by 1, as in a pyramid pool, is kept from step to step.
            let (a, size) = (&n.attributes, n.attributes.kernel[0]);
            size >= 5 && a.kernel == [size; 2] && a.stride == [1; 2] && a.pad == [size / 2; 4]
        },
        |n| n.with_attributes(|a| (a.kernel[1], a.pad[3]) = (a.kernel[1] - 1, a.pad[3] - 1)),
    ),
];
