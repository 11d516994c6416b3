// The maximum and average pools. A work-item makes LANES neighbouring channels.

#if IS_AVERAGE
INLINE Sum average(Sum sum, uint count, Sum output_zp) {
#if ACC_IS_FLOAT
    return round_acc(div_float(sum, round_acc(float_from_int(count))));
#else
    // reciprocal_scale
    const int k = 32 - clz(count - 1), multiplier = (((1L << 30) + 1) << k) / count;
    return clip_int(apply_scale(sum, multiplier, 30 + k, false) + output_zp, OUT_BITS);
#endif
}
#endif

kernel void pool(global const out_t *input,
#if IS_AVERAGE
                 global const out_t *input_zp, global const out_t *output_zp,
#endif
                 Window window, Divisor channels, uint count, FINISH_PARAMETERS) {
    if (get_global_id(0) * LANES >= count) return;
    const uint index = get_global_id(0) * LANES;
    uint n = index;
    const uint c = split(&n, channels);
    const int left = origin_of(window.x, split(&n, window.x.output));
    const int top = origin_of(window.y, split(&n, window.y.output));
    const int x_start = max(left, 0), x_end = min(left + (int)window.x.taps.size, window.x.input);
    const int y_start = max(top, 0), y_end = min(top + (int)window.y.taps.size, window.y.input);

    bool ok = true;
    Sum acc[LANES] = {0};
    for (int y = y_start; y < y_end; y++) {
        for (int x = x_start; x < x_end; x++) {
            const uint pixel = (n * window.y.input + y) * window.x.input + x;
            LANES_OF(out_t, results_t) values;
            values.whole = *(global const results_t *)(input + pixel * channels.size + c);
            UNROLL for (uint lane = 0; lane < LANES; lane++) {
                const Sum value = decode_out(values.at[lane]);
#if IS_AVERAGE
                acc[lane] = plus(acc[lane], centred(value, decode_out(*input_zp)), &ok);
#else
                const bool is_first = y == y_start && x == x_start;
                acc[lane] = is_first ? value : larger(acc[lane], value, PROPAGATE);
#endif
            }
        }
    }

    out_t results[LANES];
    UNROLL for (uint lane = 0; lane < LANES; lane++) {
#if IS_AVERAGE
        const uint taps = (y_end - y_start) * (x_end - x_start);
        acc[lane] = average(acc[lane], taps, decode_out(*output_zp));
#endif
        results[lane] = encode_out(acc[lane]);
    }
    finish(index, results, ok, FINISH_ARGUMENTS);
}
