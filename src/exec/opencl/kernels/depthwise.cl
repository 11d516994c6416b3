// DEPTHWISE_CONV2D with one output channel for each input channel, and a small window.
//
// A work-item makes LANES neighbouring channels of PIXELS neighbouring pixels, which share their
// weights and most of their inputs. With more than one pixel, a row has no dilation.

typedef struct {
    uint items;        // The results of the work-items' first pixels, in all.
    Divisor channels;
    Divisor strips;    // The work-items along a row.
    uint bias_stride;
    int input_zp, weight_zp;
} Strips;

// The inputs that a work-item reads in each row.
#define SPAN ((PIXELS - 1) * STRIDE + TAPS_X)

typedef LANES_OF(in_t, in_lanes_t) Inputs;
typedef LANES_OF(weight_t, weight_lanes_t) Weights;

// So few integer products cannot overflow.
INLINE Sum add_product(Sum acc, Sum value, Sum weight) {
    bool ok = true;
    return plus(acc, times(value, weight), &ok);
}

kernel void depthwise(global const in_t *restrict input, global const weight_t *restrict weight,
                      Window window, Strips strips, FINISH_PARAMETERS) {
    if (get_global_id(0) * LANES >= strips.items) return;
    uint n = get_global_id(0) * LANES;
    const uint channels = strips.channels.size, c = split(&n, strips.channels);
    const uint ox = split(&n, strips.strips) * PIXELS, output_row = n;
    const int left = origin_of(window.x, ox), top = origin_of(window.y, split(&n, window.y.output));
    const Sum zero[2] = {strips.input_zp, strips.weight_zp};
    Inputs padding;
    UNROLL for (uint lane = 0; lane < LANES; lane++) padding.at[lane] = strips.input_zp;

    Sum acc[PIXELS][LANES] = {{0}};
    UNROLL for (uint ky = 0; ky < TAPS_Y; ky++) {
        const int y = top + ky * window.y.dilation;
        const uint row = (n * window.y.input + y) * window.x.input;
        Inputs inputs[SPAN];
        bool is_read[SPAN];
        UNROLL for (uint i = 0; i < SPAN; i++) {
            const int x = left + i * (PIXELS == 1 ? window.x.dilation : 1);
            global const in_t *pixel = input + ((row + x) * channels + c);
            is_read[i] = is_inside(window.y, y) & is_inside(window.x, x);
            inputs[i].whole = is_read[i] ? *(global const in_lanes_t *)pixel : padding.whole;
        }
        UNROLL for (uint kx = 0; kx < TAPS_X; kx++) {
            global const weight_t *tap = weight + ((ky * TAPS_X + kx) * channels + c);
            const Weights weights = {*(global const weight_lanes_t *)tap};
            UNROLL for (uint p = 0; p < PIXELS; p++) {
                const uint i = p * STRIDE + kx;
                if (SKIPS_PADDING && !is_read[i]) continue;
                UNROLL for (uint lane = 0; lane < LANES; lane++) {
                    const Sum value = centred(round_acc(decode_in(inputs[i].at[lane])), zero[0]);
                    const Sum factor = centred(round_acc(decode_weight(weights.at[lane])), zero[1]);
                    acc[p][lane] = add_product(acc[p][lane], value, factor);
                }
            }
        }
    }

    UNROLL for (uint p = 0; p < PIXELS; p++) {
        if (ox + p >= window.x.output.size) return;
        bool ok = true;
        out_t results[LANES];
        UNROLL for (uint lane = 0; lane < LANES; lane++) {
            const out_t offset = BIAS[(c + lane) * strips.bias_stride];
            results[lane] = encode_out(with_bias(acc[p][lane], offset, &ok));
        }
        finish((output_row * window.x.output.size + ox + p) * channels + c, results, ok,
               FINISH_ARGUMENTS);
    }
}
