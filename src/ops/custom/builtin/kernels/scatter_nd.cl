// Each work-item owns one position of every slice, and applies the updates to it in their order.
// So duplicate indices neither race nor change the order of a sum.

#define UPDATE 0
#define ADD 1
#define SUB 2
#define MAX 3

typedef struct {
    uint slice, updates;  // The elements in a slice, and the number of indices.
    uint depth, dims[6];  // The axes that an index chooses along.
} Scattering;

INLINE out_t combined(out_t old, out_t update, global uint *status) {
#if FUNCTION == UPDATE
    return update;
#elif OUT_IS_FLOAT
    const float a = decode_out(old), b = decode_out(update);
    if (FUNCTION == ADD) return encode_out(add_float(a, b));
    if (FUNCTION == SUB) return encode_out(add_float(a, negate_float(b)));
    if (isnan(a) || isnan(b)) return encode_out(NAN);
    return greater_equal_float(a, b) == (FUNCTION == MAX) ? old : update;
#else
    const long a = old, b = update;
    const long result = FUNCTION == ADD   ? a + b
                        : FUNCTION == SUB ? a - b
                        : FUNCTION == MAX ? max_int(a, b, false)
                                          : min_int(a, b, false);
    report(result == (out_t)result, status);
    return (out_t)result;
#endif
}

kernel void scatter_nd(global const int *restrict indices, global const out_t *restrict updates,
                       Scattering layout, global uint *status, global out_t *restrict output) {
    const uint within = get_global_id(0);
    if (within >= layout.slice) return;
    for (uint update = 0; update < layout.updates; update++) {
        uint position = 0;
        bool in_range = true;
        for (uint axis = 0; axis < layout.depth; axis++) {
            // As an unsigned number, a negative index is too large.
            const uint index = indices[update * layout.depth + axis];
            in_range &= index < layout.dims[axis];
            position = position * layout.dims[axis] + index;
        }
        if (!in_range) continue;
        global out_t *element = output + position * layout.slice + within;
        *element = combined(*element, updates[update * layout.slice + within], status);
    }
}
