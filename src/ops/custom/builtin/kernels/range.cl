// Four doubles, each as its low and its high half.
typedef struct { uint start[2], step[2], scale[2], zero_point[2]; } Sequence;

#define DOUBLE(halves) as_double(upsample(halves[1], halves[0]))

INLINE out_t element(uint i, Sequence sequence) {
    // Adding zero rounds the product by itself: no compiler can fuse it into the next sum.
    const double value = DOUBLE(sequence.start) + fma((double)i, DOUBLE(sequence.step), 0.0);
#if !OUT_IS_FLOAT
    return encode_out((long)(rint(value / DOUBLE(sequence.scale)) + DOUBLE(sequence.zero_point)));
#elif OUT_BITS == 32
    return encode_out(float_from_double(value));
#else
    // Rounding to an odd last bit first keeps the second rounding from being a double one.
    uint bits = as_uint(float_from_double(value));
    const double nearest = double_from_float(as_float(bits));
    if (nearest != value && !(bits & 1)) bits += fabs(nearest) < fabs(value) ? 1 : -1;
    return encode_out(as_float(bits));
#endif
}

kernel void range(Sequence sequence, uint count, global word_t *output) {
    const uint first = get_global_id(0) * PER_VECTOR;
    if (first >= count) return;
    Vector values;
    UNROLL for (uint lane = 0; lane < PER_VECTOR; lane++) {
        values.at[lane] = element(min(first + lane, count - 1), sequence);
    }
    store_vector(&values, first, count, output);
}
