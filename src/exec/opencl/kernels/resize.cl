// RESIZE. The host has worked out the sample of each output row and column.

// The two input positions that are blended, the nearest first if only that is wanted. The weights
// are fp32 even for integers, whose weights are at most 2048.
typedef struct { uint inputs[2]; float weights[2]; } Sample;

typedef struct { uint count, height, width; Divisor rows, columns, channels; } Image;

kernel void resize(global const in_t *input, global const Sample *rows,
                   global const Sample *columns, Image image, FINISH_PARAMETERS) {
    const uint index = get_global_id(0);
    if (index >= image.count) return;
    uint n = index;
    const uint c = split(&n, image.channels);
    const Sample x = columns[split(&n, image.columns)], y = rows[split(&n, image.rows)];
#define AT(i, j) \
    input[((n * image.height + y.inputs[i]) * image.width + x.inputs[j]) * image.channels.size + c]

    bool ok = true;
#if IS_NEAREST
    const out_t result = AT(0, 0);
#else
#define TERM(i, j) times(times(decode_in(AT(i, j)), y.weights[i]), x.weights[j])
    const Sum sum = plus(plus(plus(TERM(0, 0), TERM(0, 1), &ok), TERM(1, 0), &ok), TERM(1, 1), &ok);
    const out_t result = encode_out(sum);
#endif
    finish(index, &result, ok, FINISH_ARGUMENTS);
}
