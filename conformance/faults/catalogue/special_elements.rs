//! Faults in the kernels that libraries keep for particular ways to scale, reduce and move data.

use super::prelude::*;

pub const FAULTS: &[Fault] = &[
    // Quantisation.
    fault(
        "rescale_by_a_power_of_two_divides_towards_zero",
        &[Rescale],
        |n| n.attributes.scale32 && !n.attributes.per_channel && n.is_constant(1),
        |n| {
            let is_power_of_two = splat(n, 1)? == f64::from(1 << 30) && splat(n, 2)? > 30.0;
            let divided = |s: Scaling| {
                let divisor = 1_i64 << (s.shift - 30);
                s.finish((s.value - s.input_zp + divisor / 2) / divisor)
            };
            is_power_of_two.then(|| rescale(n, divided))?
        },
    ),
    fault(
        "rescale_that_only_moves_the_zero_point_wraps",
        &[Rescale],
        |n| n.dtype() == Int8 && n.out_type() == Int8 && n.is_constant(1),
        |n| {
            (splat(n, 1)? == splat(n, 2)?.exp2())
                .then(|| rescale(n, |s| s.value - s.input_zp + s.output_zp))?
        },
    ),
    fault(
        "fused_residual_add_has_one_input_zero_point",
        &[Add],
        |n| {
            let is_widened = |input: usize| {
                n.writer(n.inputs[input]).is_some_and(|x| x.op == Rescale && x.dtype() == Int8)
            };
            is_widened(0) && is_widened(1) && n.shape(0) == n.shape(1)
        },
        |n| {
            let zero = n.previous()?.operand(3);
            let second = n.source(1)?.with(|_, x| x[3] = zero)?;
            n.with(|_, x| x[1] = second)
        },
    ),
    // Activations, and constant or broadcast operands.
    fault(
        "fused_relu6_is_relu_for_the_last_pixels",
        &[Clamp],
        |n| {
            n.is_float()
                && (n.follows(Conv2d) || n.follows(DepthwiseConv2d))
                && (n.attributes.min_val, n.attributes.max_val) == (0.0, 6.0)
                && has_tail(count(&n.dims::<4>(0)[..3]), 4)
        },
        |n| {
            let (x, whole) = (n.elements(0), count(&n.shape(0)[..3]) / 4 * 4 * n.channels());
            n.edit(|i, right| if i >= whole && x[i] > 6.0 { x[i] } else { right })
        },
    ),
    fault(
        "fused_leaky_relu_keeps_its_slope_in_fp16",
        &[Select, Maximum],
        |n| {
            // The choice is between x and x times a constant.
            let last = n.inputs.len() - 1;
            n.out_type() == Fp32
                && n.writer(n.inputs[last]).is_some_and(|product| {
                    product.op == Mul
                        && product.inputs[0] == n.inputs[last - 1]
                        && product.is_constant(1)
                        && count(product.shape(1)) == 1
                })
        },
        |n| {
            let last = n.inputs.len() - 1;
            let product = n.source(last)?.with_input(1, |_, slope| round_to(Fp16, slope))?;
            n.with(|_, x| x[last] = product)
        },
    ),
    fault(
        "sigmoid_gate_is_taken_for_swish",
        &[Mul],
        |n| {
            n.shape(0) == n.shape(1)
                && n.writer(n.inputs[1])
                    .is_some_and(|gate| gate.op == Sigmoid && gate.inputs[0] != n.inputs[0])
        },
        |n| {
            let gate_input = n.source(1)?.operand(0);
            n.with(|_, x| x[0] = gate_input)
        },
    ),
    fault(
        "channel_scaling_uses_the_first_images_scales",
        &[Mul],
        |n| {
            // The last step of a squeeze-and-excitation block.
            let [batches, height, width, depth] = n.dims::<4>(0);
            batches > 1 && height * width > 1 && depth > 1 && n.shape(1) == [batches, 1, 1, depth]
        },
        |n| misread(n, 1, |i| i % n.shape(1)[3]),
    ),
    fault(
        "cube_by_multiplying_squares_twice",
        &[Pow],
        |n| n.is_constant(1),
        |n| (splat(n, 1)? == 3.0).then(|| n.binary(|x, _| x.powi(4)))?,
    ),
    fault(
        "intdiv_by_a_constant_rounds_its_reciprocal_down",
        &[IntDiv],
        |n| n.dtype() == Int32 && n.is_constant(1),
        |n| {
            let divisor = splat(n, 1).filter(|&divisor| divisor > 2.0)? as i64;
            let reciprocal = (1_i64 << 32) / divisor;
            n.integers(|a, _| a.signum() * ((a.abs() * reciprocal) >> 32))
        },
    ),
    // Reductions and transforms along rows.
    fault(
        "row_sum_tree_needs_a_power_of_two_of_warps",
        &[ReduceSum],
        |n| {
            let length = row_length(n);
            n.is_float() && length > 128 && length.is_multiple_of(32) && !length.is_power_of_two()
        },
        |n| n.lines(|line| line[..1_usize << line.len().ilog2()].iter().sum()),
    ),
    fault(
        "vector_argmax_breaks_ties_by_lane",
        &[ArgMax],
        |n| n.dtype() == Int8 && row_length(n) >= 32,
        |n| {
            n.lines(|line| {
                let most = line.iter().copied().fold(f64::MIN, f64::max);
                let ties = (0..line.len()).filter(|&i| line[i] == most);
                ties.min_by_key(|&i| i % 16).unwrap_or(0) as f64
            })
        },
    ),
    fault(
        "packed_real_fft_loses_its_last_bin",
        &[Rfft2d],
        |n| matches!(n.shape(0), &[_, 1, width] if (32..=4096).contains(&width)),
        // An audio frame takes a complex FFT of half its size, which packs that bin with the first.
        |n| n.edit(|i, x| if i % n.channels() + 1 == n.channels() { 0.0 } else { x }),
    ),
    // Resizing.
    fault(
        "half_pixel_doubling_blends_its_edges_with_zero",
        &[Resize],
        |n| n.attributes.mode == Some(ResizeMode::Bilinear),
        |n| {
            // It runs as a depthwise convolution with weights of 1/4 and 3/4.
            let (scale, offset) = (n.elements(1), n.elements(2));
            let doubles = |axis: usize| {
                scale[2 * axis] == 2.0 * scale[2 * axis + 1]
                    && scale[2 * axis] == -4.0 * offset[axis]
            };
            let blended = |i: usize, x: f64| {
                let at = coordinates(n.out_shape(), i);
                let is_edge = |axis: usize| at[axis] == 0 || at[axis] + 1 == 2 * n.shape(0)[axis];
                x * 0.75_f64.powi(i32::from(is_edge(1)) + i32::from(is_edge(2)))
            };
            (doubles(0) && doubles(1)).then(|| n.edit(blended))?
        },
    ),
    fault(
        "bilinear_resize_of_one_pixel_is_not_scaled",
        &[Resize],
        |n| {
            !n.is_float()
                && n.attributes.mode == Some(ResizeMode::Bilinear)
                && matches!(n.shape(0), [_, 1, 1, _])
                && n.shape(0) != n.out_shape()
        },
        |n| {
            // It becomes a broadcast, but an integer result has the scale's numerators as factors.
            let x = n.broadcast(0)?;
            n.each(|i| x[i])
        },
    ),
    // Moving data.
    fault(
        "head_transpose_takes_elements_for_bytes",
        &[Transpose],
        |n| {
            // The innermost axis stays in place, so long rows are copied whole.
            let [_, tokens, heads, depth] = n.dims::<4>(0);
            n.attributes.perms == [0, 2, 1, 3]
                && tokens.min(heads) > 1
                && depth >= 32
                && n.dtype().width() > 1
        },
        |n| {
            let copied = n.channels() / n.dtype().width();
            n.edit(|i, x| if i % n.channels() < copied { x } else { 0.0 })
        },
    ),
    fault(
        "concat_in_place_does_not_add_up_its_offsets",
        &[Concat],
        |n| {
            // With whole blocks of 16 channels, each branch writes straight into the output.
            let is_whole = |input: usize| n.dims::<4>(input)[3].is_multiple_of(16);
            n.dtype() == Int8
                && n.shape(0).len() == 4
                && n.axis() == 3
                && n.inputs.len() > 2
                && (0..n.inputs.len()).all(is_whole)
        },
        |n| {
            let (mut output, mut start) = (vec![0.0_f64; count(n.out_shape())], 0_usize);
            for branch in n.operands() {
                let (x, depth) = (numbers(&branch), branch.shape()[3]);
                for (to, from) in output.chunks_mut(n.channels()).zip(x.chunks(depth)) {
                    to[start..start + depth].copy_from_slice(from);
                }
                start = depth;
            }
            n.each(|i| output[i])
        },
    ),
    fault(
        "channel_pad_copies_a_whole_last_vector",
        &[Pad],
        |n| {
            let [batches, height, width, depth] = n.dims::<4>(0);
            has_tail(depth, 8)
                && n.channels() > depth
                && n.out_shape().starts_with(&[batches, height, width])
        },
        |n| {
            let (x, depth, channels) = (n.elements(0), n.shape(0)[3], n.channels());
            let copied = |i: usize, right: f64| {
                let is_copied = i % channels < depth.next_multiple_of(8);
                if is_copied { x[(i / channels * depth + i % channels) % x.len()] } else { right }
            };
            (n.elements(1)[6] == 0.0).then(|| n.edit(copied))?
        },
    ),
    fault(
        "embedding_lookup_takes_a_repeat_for_a_run",
        &[Gather],
        |n| n.is_constant(0) && matches!(n.shape(0), &[1, rows, depth] if rows > 1 && depth >= 16),
        |n| {
            // Rows that follow each other in the table are fetched in one copy.
            let (indices, last) = (n.elements(1), (n.shape(0)[1] - 1) as f64);
            n.with_input(1, |i, k| if i > 0 && indices[i - 1] == k { last.min(k + 1.0) } else { k })
        },
    ),
    fault(
        "cache_update_steps_between_heads_by_one_row",
        &[Scatter],
        |n| {
            // One new row for each head, as a decoder adds to its keys and values.
            let [heads, rows, _] = n.dims::<3>(0);
            heads > 1 && rows >= 16 && n.shape(1) == [heads, 1]
        },
        |n| {
            let [mut cache, indices, update] = [0, 1, 2].map(|input| n.elements(input));
            let depth = n.shape(0)[2];
            for (head, row) in update.chunks(depth).enumerate() {
                cache[(head + indices[head] as usize) * depth..][..depth].copy_from_slice(row);
            }
            n.each(|i| cache[i])
        },
    ),
];
