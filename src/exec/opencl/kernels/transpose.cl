// A copy in which the source is contiguous along one axis, x, and the target along another, y.
//
// A work-item turns a square of LANES by LANES elements in its registers. 256 neighbouring
// work-items take 16 by 16 squares, and each 32 of them 8 by 4, so both sides move whole sectors.

typedef struct {
    Divisor tiles_x, tiles_y;
    uint width, height;
    uint source_stride, target_stride;  // Along y and along x.
    uint tiles;                         // In all.
} Plane;

typedef union {
    whole_t whole;
    element_t at[LANES];
    uint words[(sizeof(whole_t) + 3) / 4];
} Row;

// Transposes 4 by 4 bytes, in a quarter of the steps that moving each by itself would take.
INLINE uint4 turn_bytes(uint4 rows) {
    const uint2 even = (rows.even & 0x00ff00ffu) | (rows.odd << 8 & 0xff00ff00u);
    const uint2 odd = (rows.even >> 8 & 0x00ff00ffu) | (rows.odd & 0xff00ff00u);
    const uint2 top = (uint2)(even.x, odd.x), bottom = (uint2)(even.y, odd.y);
    return (uint4)((top & 0xffffu) | bottom << 16, top >> 16 | (bottom & 0xffff0000u));
}

INLINE void turn(const Row *rows, Row *columns) {
    if (sizeof(element_t) == 1 && LANES >= 4) {
        UNROLL for (uint i = 0; i < LANES; i += 4) {
            UNROLL for (uint j = 0; j < LANES; j += 4) {
                union { uint4 whole; uint at[4]; } square;
                UNROLL for (uint n = 0; n < 4; n++) square.at[n] = rows[i + n].words[j / 4];
                square.whole = turn_bytes(square.whole);
                UNROLL for (uint n = 0; n < 4; n++) columns[j + n].words[i / 4] = square.at[n];
            }
        }
    } else if (sizeof(element_t) == 2 && LANES >= 2) {
        UNROLL for (uint i = 0; i < LANES; i += 2) {
            UNROLL for (uint j = 0; j < LANES; j += 2) {
                const uint top = rows[i].words[j / 2], bottom = rows[i + 1].words[j / 2];
                columns[j].words[i / 2] = (top & 0xffffu) | bottom << 16;
                columns[j + 1].words[i / 2] = top >> 16 | (bottom & 0xffff0000u);
            }
        }
    } else {
        UNROLL for (uint i = 0; i < LANES; i++) {
            UNROLL for (uint j = 0; j < LANES; j++) columns[j].at[i] = rows[i].at[j];
        }
    }
}

kernel void transpose(global const element_t *restrict source, global element_t *restrict target,
                      Box others, Plane plane) {
    if (get_global_id(0) / 256 >= plane.tiles) return;
    uint tile = get_global_id(0) / 256;
    const uint item = get_global_id(0) % 256;
    const uint x = (split(&tile, plane.tiles_x) * 16 + item / 8 % 4 + item / 64 * 4) * LANES;
    const uint y = (split(&tile, plane.tiles_y) * 16 + item % 8 + item / 32 % 2 * 8) * LANES;
    if (x >= plane.width || y >= plane.height) return;
    const uint2 offsets = offsets_of(tile, others);

    Row rows[LANES], columns[LANES];
    UNROLL for (uint i = 0; i < LANES; i++) {
        const uint offset = offsets.x + (y + i) * plane.source_stride + x;
        rows[i].whole = *(global const whole_t *)(source + offset);
    }
    turn(rows, columns);
    UNROLL for (uint j = 0; j < LANES; j++) {
        const uint offset = offsets.y + (x + j) * plane.target_stride + y;
        *(global whole_t *)(target + offset) = columns[j].whole;
    }
}
