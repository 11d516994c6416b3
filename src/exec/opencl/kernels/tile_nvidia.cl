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

// Each 8 work-items of the warp name the 8 chunks of one matrix. Each gets a word of all four.
INLINE uint4 load_matrices(local const uint4 *chunk) {
    uint x, y, z, w;
    __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
                     : "r"((uint)(size_t)chunk)
                     : "memory");
    return (uint4)(x, y, z, w);
}

// Adds a 16 x 32 by 32 x 8 product, to which every work-item of the warp gives its share.
INLINE void mma(int *upper, int *lower, uint4 a, uint2 b) {
    __asm__ volatile("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 "
                     "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                     : "+r"(upper[0]), "+r"(upper[1]), "+r"(lower[0]), "+r"(lower[1])
                     : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
}

INLINE void add_line(Sums *sums, local const uint4 *stage, uint item, ZeroPoints zero) {
    const uint4 ones = 0x01010101u;
    const uint lane = item % 32;
    UNROLL for (uint chunk = 0; chunk < CHUNKS; chunk += 4) {
        // Four chunks of 8 columns.
        uint4 b[COLUMNS / 2];
        const uint weights = slot(warp_weights(item) + lane % 8, chunk + lane / 8);
        UNROLL for (uint n = 0; n < COLUMNS / 2; n++) {
            b[n] = load_matrices(stage + weights + n * EIGHT_LINES);
        }
        UNROLL for (uint pair = 0; pair < 2; pair++) {
            // Two chunks of 16 rows.
            const uint inputs = slot(warp_inputs(item) + lane % 16, chunk + 2 * pair + lane / 16);
            UNROLL for (uint r = 0; r < ROWS; r += 2) {
                const uint4 a = load_matrices(stage + inputs + r * EIGHT_LINES);
                UNROLL for (uint c = 0; c < COLUMNS; c += 2) {
                    const uint2 factors = pair == 0 ? b[c / 2].lo : b[c / 2].hi;
                    mma(sums->at[r] + c, sums->at[r + 1] + c, a, factors);
                    if (HAS_INPUT_ZP && r == 0) {
                        mma(sums->weights[0] + c, sums->weights[1] + c, ones, factors);
                    }
                }
                if (HAS_WEIGHT_ZP) mma(sums->inputs[r], sums->inputs[r + 1], a, ones.lo);
            }
        }
    }
}

INLINE Sum total(const Sums *sums, uint r, uint c, uint depth, ZeroPoints zero) {
    const uint za = HAS_INPUT_ZP ? zero.input : 0, zb = HAS_WEIGHT_ZP ? zero.weight : 0;
    return sums->at[r][c] - zb * sums->inputs[r][0] - za * sums->weights[0][c] + depth * za * zb;
}
