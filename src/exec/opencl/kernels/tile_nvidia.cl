// The tiled product's int8 arithmetic on NVIDIA's tensor cores (compute capability 8.0 and up).
//
// They multiply the stored values, so zero points are taken out afterwards:
//   sum((a - za) * (b - zb)) = sum(a * b) - zb * sum(a) - za * sum(b) + depth * za * zb.
// The terms may wrap, since the result is known to fit.

typedef struct {
    int at[ROWS][COLUMNS];
    // sum(a) and sum(b), as products with ones. The instruction gives each of them twice.
    int inputs[ROWS][2], weights[2][COLUMNS];
} Sums;

// Adds a 16 x 32 by 32 x 8 product, to which every work-item of the warp gives its share.
INLINE void mma(int *upper, int *lower, uint2 a_upper, uint2 a_lower, uint2 b) {
    __asm__ volatile("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 "
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+r"(upper[0]), "+r"(upper[1]), "+r"(lower[0]), "+r"(lower[1])
                 : "r"(a_upper.x), "r"(a_lower.x), "r"(a_upper.y), "r"(a_lower.y),
                   "r"(b.x), "r"(b.y));
}

// The same for a whole line. Integer sums have no order, so each work-item can give one chunk as
// it lies in memory, where the instruction's own layout would interleave them.
INLINE void mma_line(int *upper, int *lower, uint4 a_upper, uint4 a_lower, uint4 b) {
    mma(upper, lower, a_upper.lo, a_lower.lo, b.lo);
    mma(upper, lower, a_upper.hi, a_lower.hi, b.hi);
}

INLINE void add_line(Sums *sums, local const uint4 *inputs, local const uint4 *weights, uint item,
                     ZeroPoints zero) {
    const uint4 ones = 0x01010101u;
    const uint chunk = item % 4, share = item % 32 / 4;
    // Shares 2n and 2n + 1 become the two columns of the warp's nth column of work-items.
    const uint column = first_column(item - chunk + share / 2) + share % 2;
    uint4 b[COLUMNS / 2];
    UNROLL for (uint c = 0; c < COLUMNS; c += 2) {
        b[c / 2] = weights[slot(column + c, chunk)];
        if (HAS_INPUT_ZP)
            mma_line(sums->weights[0] + c, sums->weights[1] + c, ones, ones, b[c / 2]);
    }
    UNROLL for (uint r = 0; r < ROWS; r += 2) {
        const uint4 upper = inputs[slot(first_row(item) + 8 * r, chunk)];
        const uint4 lower = inputs[slot(first_row(item) + 8 * r + 8, chunk)];
        UNROLL for (uint c = 0; c < COLUMNS; c += 2) {
            mma_line(sums->at[r] + c, sums->at[r + 1] + c, upper, lower, b[c / 2]);
        }
        if (HAS_WEIGHT_ZP) mma_line(sums->inputs[r], sums->inputs[r + 1], upper, lower, ones);
    }
}

INLINE Partial total(const Sums *sums, uint r, uint c, uint depth, ZeroPoints zero) {
    const uint za = HAS_INPUT_ZP ? zero.input : 0, zb = HAS_WEIGHT_ZP ? zero.weight : 0;
    return sums->at[r][c] - zb * sums->inputs[r][0] - za * sums->weights[0][c] + depth * za * zb;
}
