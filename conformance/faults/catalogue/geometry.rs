//! Faults in windows, indices, layouts and tails.

use super::prelude::*;

pub const FAULTS: &[Fault] = &[
    fault(
        "depthwise_multiplier_is_the_outer_axis",
        &[DepthwiseConv2d],
        |n| n.shape(1)[2].min(n.shape(1)[3]) > 1,
        |n| {
            let (right, channels, multiplier) =
                (numbers(&n.right[0]), n.shape(1)[2], n.shape(1)[3]);
            let source = |oc: usize| oc % channels * multiplier + oc / channels;
            n.each(|i| right[i - i % n.channels() + source(i % n.channels())])
        },
    ),
    fault(
        "strided_pointwise_conv_ignores_padding",
        &[Conv2d],
        |n| n.shape(1)[1..3] == [1, 1] && n.attributes.pad[0] > 0 && n.attributes.stride[0] > 1,
        |n| n.with_attributes(|a| (a.pad[0], a.pad[1]) = (0, a.pad[0] + a.pad[1])),
    ),
    fault(
        "conv3d_ignores_its_depth_dilation",
        &[Conv3d],
        |n| n.dtype() == Int16 && n.attributes.dilation[0] > 1 && n.shape(1)[1] > 1,
        |n| {
            let wide = numbers(&n.with_attributes(|a| {
                (a.dilation[0], a.pad[1]) = (
                    1,
                    a.pad[1] + (a.dilation[0] - 1) * (n.shape(1)[1] as i32 - 1) * (a.stride[0] - 1),
                )
            })?);
            n.each(|i| wide[i])
        },
    ),
    fault(
        "transpose_conv_leaves_gaps_without_bias",
        &[TransposeConv2d],
        |n| n.attributes.stride[1] as usize > n.shape(1)[2],
        |n| {
            let (stride, pad) = (n.attributes.stride[1], n.attributes.out_pad[2]);
            let is_gap = |i| {
                (coordinates(n.out_shape(), i)[2] as i32 - pad).rem_euclid(stride)
                    >= n.shape(1)[2] as i32
            };
            n.edit(|i, x| if is_gap(i) { 0.0 } else { x })
        },
    ),
    fault(
        "conv2d_3x3_fast_path_swaps_channel_blocks",
        &[Conv2d],
        |n| n.dtype() == Fp32 && n.shape(1)[1..3] == [3, 3] && n.channels().is_multiple_of(16),
        |n| {
            let right = numbers(&n.right[0]);
            n.each(|i| right[i ^ 8])
        },
    ),
    fault(
        "second_batch_reads_the_first",
        &[TransposeConv2d],
        |n| n.dtype() == Bf16 && n.shape(0)[0] > 1,
        |n| {
            let x = n.elements(0);
            n.with_input(0, |i, _| x[i % count(&n.shape(0)[1..])])
        },
    ),
    fault(
        "stride_has_8_bits",
        &[MaxPool2d],
        |n| n.attributes.stride.iter().any(|&stride| stride > 255),
        |n| {
            let dense = numbers(&n.with_attributes(|a| a.stride.fill(1))?);
            n.each(|i| dense[i])
        },
    ),
    fault(
        "matmul_drops_rows_past_a_tile_of_64",
        &[MatMul],
        |n| n.dtype() == Bf16 && n.shape(0)[1] > 64,
        |n| {
            let rows = n.shape(0)[1];
            n.edit(|i, x| if i / n.channels() % rows >= rows - rows % 64 { 0.0 } else { x })
        },
    ),
    fault(
        "matmul_drops_an_odd_last_product",
        &[MatMul],
        |n| n.dtype() == Int16,
        |n| without_channel_tail(n, 2, 2),
    ),
    fault(
        "rescale_channel_index_has_8_bits",
        &[Rescale],
        |n| n.shape(1)[0] > 256,
        |n| {
            let multipliers = n.elements(1);
            n.with_input(1, |c, _| multipliers[c % 256])
        },
    ),
    fault(
        "cast_drops_a_tail_of_one",
        &[Cast],
        |n| n.out_type() == Fp8E5M2 && count(n.shape(0)) % 8 == 1,
        |n| n.edit(|i, x| if i > 0 && i + 1 == count(n.shape(0)) { 0.0 } else { x }),
    ),
    fault(
        "reduce_any_looks_at_256_elements",
        &[ReduceAny],
        |n| n.shape(0)[n.axis()] > 256,
        |n| n.lines(|line| f64::from(line[..256].contains(&1.0))),
    ),
    fault(
        "broadcast_merges_axes_past_rank_4",
        &[Maximum],
        |n| {
            n.out_shape().len() > 4
                && n.shape(1)[0] != n.shape(1)[1]
                && n.shape(1)[..2] != n.out_shape()[..2]
        },
        |n| {
            // The two outermost axes are walked as one, which wraps around in the smaller operand.
            let (a, b, inner) = (n.broadcast(0)?, n.broadcast(1)?, count(&n.out_shape()[2..]));
            let (rows, columns) = (count(&n.shape(1)[..2]), n.out_shape()[1]);
            let outer =
                |row: usize| if n.shape(1)[1] == 1 { row % rows * columns } else { row % rows };
            n.each(|i| a[i].max(b[outer(i / inner) * inner + i % inner]))
        },
    ),
    fault(
        "transpose_applies_the_inverse",
        &[Transpose],
        |n| n.dtype() == Int16,
        |n| {
            let perms = &n.attributes.perms;
            let inverse = (0..perms.len() as i32)
                .filter_map(|axis| Some(perms.iter().position(|&p| p == axis)? as i32));
            let moved = numbers(&n.with_attributes(|a| a.perms = inverse.collect())?);
            n.each(|i| moved[i])
        },
    ),
    fault(
        "tile_repeats_each_element",
        &[Tile],
        |n| n.dtype() == Bool,
        |n| {
            let (x, size) = (n.operand(0).to_f64(), n.shape(0));
            let source = |i| {
                coordinates(n.out_shape(), i)
                    .into_iter()
                    .enumerate()
                    .map(|(axis, at)| at * size[axis] / n.out_shape()[axis])
            };
            n.each(|i| x[&source(i).collect::<Vec<_>>()[..]])
        },
    ),
    fault(
        "concat_takes_32_inputs",
        &[Concat],
        |n| n.inputs.len() > 32,
        |n| n.with(|_, x| x[32..].iter_mut().for_each(|x| *x = edited(x, |_, _| 0.0))),
    ),
    fault(
        "scatter_starts_from_zeros",
        &[Scatter],
        |n| n.dtype() == Fp8E4M3,
        |n| n.with_input(0, |_, _| 0.0),
    ),
    fault(
        "resize_truncates_negative_offsets",
        &[Resize],
        |n| n.out_type() == Int48,
        |n| {
            // Division towards zero makes the positions before the first row extrapolate from it.
            let (scale, offset) = (n.elements(1), n.elements(2)[0]);
            let is_before = |i| coordinates(n.out_shape(), i)[1] as f64 * scale[1] + offset < 0.0;
            n.edit(|i, x| if is_before(i) { x + offset } else { x })
        },
    ),
    fault(
        "bilinear_resize_sums_in_32_bits",
        &[Resize],
        |n| n.out_type() == Int48,
        |n| n.edit(|_, x| wrap(x as i64, 32) as f64),
    ),
    fault(
        "inverse_fft_divides_by_its_size",
        &[Fft2d],
        |n| n.attributes.inverse,
        |n| n.edit(|_, x| x / count(&n.shape(0)[1..]) as f64),
    ),
    fault(
        "dynamic_zero_point_is_read_as_0",
        &[AvgPool2d],
        |n| n.dtype() == Int8 && !n.is_constant(1),
        |n| n.with_input(1, |_, _| 0.0),
    ),
    fault("scalar_is_taken_for_empty", &[Sigmoid], |n| n.shape(0).is_empty(), |n| n.each(|_| 0.0)),
];
