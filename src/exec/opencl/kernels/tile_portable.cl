// The tiled product's arithmetic for any device. Each sum takes its products in order.

typedef struct { Partial at[ROWS][COLUMNS]; } Sums;

INLINE Partial add_chunk(Partial acc, uint4 inputs, uint4 weights, ZeroPoints zero) {
#if ACC_IS_FLOAT
    const float4 a = as_float4(inputs), b = as_float4(weights);
    return acc + product(a.x, b.x) + product(a.y, b.y) + product(a.z, b.z) + product(a.w, b.w);
#else
    const int16 products = (convert_int16(as_char16(inputs)) - zero.input) *
                           (convert_int16(as_char16(weights)) - zero.weight);
    const int8 eight = products.lo + products.hi;
    const int4 four = eight.lo + eight.hi;
    return acc + four.x + four.y + four.z + four.w;
#endif
}

INLINE void add_line(Sums *sums, local const uint4 *inputs, local const uint4 *weights, uint item,
                     ZeroPoints zero) {
    for (uint chunk = 0; chunk < 4; chunk++) {
        uint4 b[COLUMNS];
        UNROLL for (uint c = 0; c < COLUMNS; c++) {
            b[c] = weights[slot(first_column(item), chunk) + 4 * c];
        }
        UNROLL for (uint r = 0; r < ROWS; r++) {
            const uint4 a = inputs[slot(first_row(item) + 8 * r, chunk)];
            UNROLL for (uint c = 0; c < COLUMNS; c++) {
                sums->at[r][c] = add_chunk(sums->at[r][c], a, b[c], zero);
            }
        }
    }
}

INLINE Partial total(const Sums *sums, uint r, uint c, uint depth, ZeroPoints zero) {
    return sums->at[r][c];
}
