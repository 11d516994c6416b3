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

kernel void transpose(global const element_t *restrict source, global element_t *restrict target,
                      Box others, Plane plane) {
    if (get_global_id(0) / 256 >= plane.tiles) return;
    uint tile = get_global_id(0) / 256;
    const uint item = get_global_id(0) % 256;
    const uint x = (split(&tile, plane.tiles_x) * 16 + item / 8 % 4 + item / 64 * 4) * LANES;
    const uint y = (split(&tile, plane.tiles_y) * 16 + item % 8 + item / 32 % 2 * 8) * LANES;
    if (x >= plane.width || y >= plane.height) return;
    const uint2 offsets = offsets_of(tile, others);

    LANES_OF(element_t, whole_t) rows[LANES], column;
    UNROLL for (uint i = 0; i < LANES; i++) {
        const uint offset = offsets.x + (y + i) * plane.source_stride + x;
        rows[i].whole = *(global const whole_t *)(source + offset);
    }
    UNROLL for (uint j = 0; j < LANES; j++) {
        UNROLL for (uint i = 0; i < LANES; i++) column.at[i] = rows[i].at[j];
        const uint offset = offsets.y + (x + j) * plane.target_stride + y;
        *(global whole_t *)(target + offset) = column.whole;
    }
}
