// The tiled product's arithmetic for any device. Each sum takes its products in order.

typedef struct { Sum at[ROWS][COLUMNS]; } Sums;

#if ACC_IS_FLOAT
// The device's own arithmetic. If it flushes denormals, `tiled.cl` repairs the result.
INLINE float add_product(float acc, float a, float b) {
    return IS_NVIDIA && HAS_EXACT_PRODUCTS ? fma(a, b, acc) : acc + device_product(a, b);
}

INLINE Sum add_chunk(Sum acc, uint4 inputs, uint4 weights, ZeroPoints zero) {
    const float4 a = as_float4(inputs), b = as_float4(weights);
    acc = add_product(add_product(acc, a.x, b.x), a.y, b.y);
    return add_product(add_product(acc, a.z, b.z), a.w, b.w);
}
#else
INLINE Sum add_chunk(Sum acc, uint4 inputs, uint4 weights, ZeroPoints zero) {
    const int16 products = (convert_int16(as_char16(inputs)) - zero.input) *
                           (convert_int16(as_char16(weights)) - zero.weight);
    const int8 eight = products.lo + products.hi;
    const int4 four = eight.lo + eight.hi;
    return acc + four.x + four.y + four.z + four.w;
}
#endif

#if ACC_IS_FLOAT
#define UNROLL_CHUNKS UNROLL
#else
#define UNROLL_CHUNKS NO_UNROLL
#endif

INLINE void add_line(Sums *sums, local const uint4 *stage, uint item, ZeroPoints zero) {
    UNROLL_CHUNKS for (uint chunk = 0; chunk < CHUNKS; chunk++) {
        uint4 b[COLUMNS];
        UNROLL for (uint c = 0; c < COLUMNS; c++) {
            b[c] = (stage + slot(first_weight(item) + c % 2, chunk))[c / 2 * EIGHT_LINES];
        }
        UNROLL for (uint r = 0; r < ROWS; r++) {
            const uint4 a = (stage + slot(first_input(item), chunk))[r * EIGHT_LINES];
            UNROLL for (uint c = 0; c < COLUMNS; c++) {
                sums->at[r][c] = add_chunk(sums->at[r][c], a, b[c], zero);
            }
        }
    }
}

INLINE Sum total(const Sums *sums, uint r, uint c, uint depth, ZeroPoints zero) {
    return sums->at[r][c];
}
