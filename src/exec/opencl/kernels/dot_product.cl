// Every convolution and matrix product, in any types: one work-item sums one output, in the
// specification's order. A matrix product is a convolution whose pixels are the rows of A.

typedef struct {
    uint count;              // Of the outputs.
    Divisor output_channels;
    uint input_channels;
    uint depth;              // The input channels that one output reads.
    Divisor sharing;         // The output channels that read the same ones.
    Divisor batch_rows;      // The images that share one matrix of weights.
    uint batch_stride, output_stride, tap_stride;  // Within the weights.
    uint bias_stride;
} Layout;

// The input position that a tap reads, which lies outside the axis if it is padding.
INLINE int position_of(WindowAxis axis, int output, int tap) {
#if IS_TRANSPOSED
    const int spread = output - axis.pad - tap;
    return spread >= 0 && spread % axis.stride == 0 ? spread / axis.stride : -1;
#else
    return origin_of(axis, output) + tap * axis.dilation;
#endif
}

// Beside its values, each factor has either a zero point or a scale for each block.
#if IS_SCALED
typedef stored_fp8ue8m0 in_extra_t;
typedef stored_fp8ue8m0 weight_extra_t;
#else
typedef in_t in_extra_t;
typedef weight_t weight_extra_t;
#endif

typedef struct {
    global const in_t *input;
    global const in_extra_t *input_extra;
    global const weight_t *weight;
    global const weight_extra_t *weight_extra;
} Factors;

// Adds the products of one tap, whose factors start at the offsets `a` and `b`.
INLINE Sum add_tap(Sum acc, Factors factors, uint a, uint b, Layout layout, bool *ok) {
#if IS_SCALED
    for (const uint end = a + layout.depth; a < end; a += BLOCK_SIZE, b += BLOCK_SIZE) {
        Sum block = 0;
        for (uint c = 0; c < BLOCK_SIZE; c++) {
            const Sum value = decode_in(factors.input[a + c]);
            block = plus(block, times(value, decode_weight(factors.weight[b + c])), ok);
        }
        const Sum scale = times(decode_fp8ue8m0(factors.input_extra[a / BLOCK_SIZE]),
                                decode_fp8ue8m0(factors.weight_extra[b / BLOCK_SIZE]));
        acc = plus(acc, times(block, scale), ok);
    }
#else
    const Sum input_zp = decode_in(*factors.input_extra);
    const Sum weight_zp = decode_weight(*factors.weight_extra);
    for (uint c = 0; c < layout.depth; c++) {
        const Sum value = centred(round_acc(decode_in(factors.input[a + c])), input_zp);
        const Sum weight = centred(round_acc(decode_weight(factors.weight[b + c])), weight_zp);
        acc = plus(acc, times(value, weight), ok);
    }
#endif
    return acc;
}

kernel void dot_product(global const in_t *input, global const in_extra_t *input_extra,
                        global const weight_t *weight, global const weight_extra_t *weight_extra,
                        Window window, Layout layout, FINISH_PARAMETERS) {
    const uint index = get_global_id(0);
    if (index >= layout.count) return;
    uint n = index;
    const uint oc = split(&n, layout.output_channels);
    const int ox = split(&n, window.x.output), oy = split(&n, window.y.output);
    const int oz = split(&n, window.z.output);

    const Factors factors = {input, input_extra, weight, weight_extra};
    const uint channel = quotient(oc, layout.sharing);
    const uint filter =
        quotient(n, layout.batch_rows) * layout.batch_stride + oc * layout.output_stride;
    bool ok = true;
    Sum acc = 0;
    for (uint kz = 0; kz < window.z.taps.size; kz++) {
        const int z = position_of(window.z, oz, kz);
        for (uint ky = 0; is_inside(window.z, z) && ky < window.y.taps.size; ky++) {
            const int y = position_of(window.y, oy, ky);
            for (uint kx = 0; is_inside(window.y, y) && kx < window.x.taps.size; kx++) {
                const int x = position_of(window.x, ox, kx);
                if (!is_inside(window.x, x)) continue;
                const uint pixel =
                    ((n * window.z.input + z) * window.y.input + y) * window.x.input + x;
                const uint tap = (kz * window.y.taps.size + ky) * window.x.taps.size + kx;
                acc = add_tap(acc, factors, pixel * layout.input_channels + channel,
                              filter + tap * layout.tap_stride, layout, &ok);
            }
        }
    }
#if HAS_BIAS
    acc = with_bias(acc, BIAS[oc * layout.bias_stride], &ok);
#endif
    const out_t result = encode_out(acc);
    finish(index, &result, ok, FINISH_ARGUMENTS);
}
