// How the tiled product brings its factors into local memory.
//
// A chunk is read in pieces of INPUT_PIECE or WEIGHT_PIECE elements, which are contiguous and
// aligned. It waits in registers while the line before it is multiplied, and is then decoded and
// stored. Where the host sets COPIES_INPUTS or COPIES_WEIGHTS, NVIDIA's asynchronous copies take
// the pieces straight to local memory instead, several lines ahead.

typedef struct {
    Divisor column_tiles, row_tiles;
    uint rows, columns, depth;  // Of one batch.
    Divisor input_channels;
    uint batch_stride;          // Within the weights.
    uint bias_stride;
    ZeroPoints zero;
} Tiling;

// Where an output pixel's window starts. In padding, the offset wraps.
typedef struct { uint offset; int y, x; } Origin;

INLINE Origin origin_of_row(uint row, Window window, Tiling tiling) {
    Origin origin = {row, 0, 0};
#if !IS_POINTWISE
    origin.x = origin_of(window.x, split(&row, window.x.output));
    origin.y = origin_of(window.y, split(&row, window.y.output));
    origin.offset = (row * window.y.input + origin.y) * window.x.input + origin.x;
#endif
    origin.offset *= tiling.input_channels.size;
    return origin;
}

// Finds the input that is the `k`th factor of a row, unless that is padding.
INLINE bool locate(Origin origin, uint k, Window window, Tiling tiling, uint *offset) {
#if IS_POINTWISE
    *offset = origin.offset + k;
    return k < tiling.depth;
#else
    uint tap = k;
    const uint channel = split(&tap, tiling.input_channels);
    const uint dx = split(&tap, window.x.taps) * window.x.dilation, dy = tap * window.y.dilation;
    *offset = origin.offset + ((dy * window.x.input + dx) * tiling.input_channels.size + channel);
    return (k < tiling.depth) & is_inside(window.y, origin.y + dy) &
           is_inside(window.x, origin.x + dx);
#endif
}

typedef union {
    uint4 whole;
    in_t inputs[CHUNK];
    weight_t weights[CHUNK];
    in_piece_t input_pieces[CHUNK / INPUT_PIECE];
    weight_piece_t weight_pieces[CHUNK / WEIGHT_PIECE];
} Chunk;

#if COPIES_INPUTS || COPIES_WEIGHTS
#define START_COPY(cache, bytes)                                                   \
    __asm__ volatile("cp.async." cache ".shared.global [%0], [%1], " bytes ", %2;" \
                     :: "r"((uint)(size_t)to), "l"(from), "r"(read) : "memory")

// Starts to copy a piece or, unless it `is_read`, to fill its place: with zeros, or from a chunk of
// zero points. Only whole chunks can pass by the first cache.
INLINE void start_copy(local void *to, global const void *from, uint bytes, bool is_read,
                       global const uint4 *zero_point, bool has_zero_point, bool is_read_again) {
    const uint read = is_read || has_zero_point ? bytes : 0;
    if (has_zero_point) from = is_read ? from : (global const void *)zero_point;
    if (bytes == 4) START_COPY("ca", "4");
    else if (bytes == 8) START_COPY("ca", "8");
    else if (is_read_again || has_zero_point) START_COPY("ca", "16");
    else START_COPY("cg", "16");
}

INLINE void end_stage(void) { __asm__ volatile("cp.async.commit_group;" ::: "memory"); }

INLINE void await_stage(void) {
    __asm__ volatile("cp.async.wait_group %0;" :: "n"(STAGES - 2) : "memory");
}
#else
INLINE void end_stage(void) {}
INLINE void await_stage(void) {}
#endif

// Padding, and what lies beyond the end of a row, is read as the zero point. For the copies,
// `fillers` has a chunk of each.
INLINE uint4 filler(int zero_point) { return (zero_point & 0xff) * 0x01010101u; }

INLINE uint4 fetch_input(local uint4 *place, global const in_t *input, Origin origin, uint k,
                         Window window, Tiling tiling, global const uint4 *fillers) {
    Chunk chunk = {filler(tiling.zero.input)};
    UNROLL for (uint i = 0; i < CHUNK / INPUT_PIECE; i++) {
        uint offset;
        const bool is_read = locate(origin, k + i * INPUT_PIECE, window, tiling, &offset);
#if COPIES_INPUTS
        start_copy((local in_piece_t *)place + i, input + offset, sizeof(in_piece_t), is_read,
                   fillers, HAS_INPUT_ZP, !IS_POINTWISE);
#else
        if (is_read) chunk.input_pieces[i] = *(global const in_piece_t *)(input + offset);
#endif
    }
    return chunk.whole;
}

INLINE uint4 fetch_weight(local uint4 *place, global const weight_t *weight, uint filter, uint k,
                          Tiling tiling, global const uint4 *fillers) {
    Chunk chunk = {filler(tiling.zero.weight)};
    UNROLL for (uint i = 0; i < CHUNK / WEIGHT_PIECE; i++) {
        const uint offset = filter + k + i * WEIGHT_PIECE;
        const bool is_read = k + i * WEIGHT_PIECE < tiling.depth;
#if COPIES_WEIGHTS
        start_copy((local weight_piece_t *)place + i, weight + offset, sizeof(weight_piece_t),
                   is_read, fillers + 1, HAS_WEIGHT_ZP, false);
#else
        if (is_read) chunk.weight_pieces[i] = *(global const weight_piece_t *)(weight + offset);
#endif
    }
    return chunk.whole;
}

// A fetched chunk as the arithmetic takes it: 16 bytes, or 4 floats.
INLINE uint4 decoded(uint4 fetched, bool is_input) {
#if ACC_IS_FLOAT
    const Chunk chunk = {fetched};
#define AT(i) (is_input ? decode_in(chunk.inputs[i]) : decode_weight(chunk.weights[i]))
    return as_uint4((float4)(AT(0), AT(1), AT(2), AT(3)));
#else
    return fetched;
#endif
}
