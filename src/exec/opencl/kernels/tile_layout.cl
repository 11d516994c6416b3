// How the tiled product divides its work.
//
// A work-group makes a tile of TILE_ROWS pixels by TILE_COLUMNS channels. It is WARPS_DOWN by
// WARPS_ACROSS "warps" of 32 work-items, which stand in 8 rows of 4. A work-item keeps ROWS by
// COLUMNS sums: of every 8th row of its warp, and of runs of neighbouring columns. That is how
// NVIDIA's matrix instruction spreads its results, and it suits plain arithmetic too.
//
// The sums advance by one "line" at a time: CHUNKS chunks of 16 bytes from each row of both
// factors. Local memory holds STAGES steps, each with the inputs' lines and then the weights'.

#define GROUP_SIZE (32 * WARPS_DOWN * WARPS_ACROSS)
#define TILE_ROWS (8 * ROWS * WARPS_DOWN)
#define TILE_COLUMNS (4 * COLUMNS * WARPS_ACROSS)

// The host has shown that no integer sum can overflow.
#if ACC_IS_FLOAT
#define CHUNK 4
#else
#define CHUNK 16
#endif
#define LINE (CHUNKS * CHUNK)

// Where a stage has a chunk. The same chunk of 8 neighbouring lines must lie in different banks, so
// lines are padded or have their chunks in varying order. Padding takes fewer instructions, but
// slows the asynchronous copies.
#define PITCH (CHUNKS + IS_PADDED)
#define EIGHT_LINES (8 * PITCH)
INLINE uint slot(uint line, uint chunk) {
    return PITCH * line + (IS_PADDED ? chunk : chunk ^ (CHUNKS == 4 ? line / 2 % 4 : line % 8));
}

typedef struct { int input, weight; } ZeroPoints;

// The first lines of a work-item's warp.
INLINE uint warp_inputs(uint item) { return item / 32 / WARPS_ACROSS * 8 * ROWS; }
INLINE uint warp_weights(uint item) { return TILE_ROWS + item / 32 % WARPS_ACROSS * 4 * COLUMNS; }

// A work-item's first lines. Its row r is 8 * r lines further, and its columns 2n and 2n + 1 are
// 8 * n and 8 * n + 1 further.
#if ON_TENSOR_CORES
INLINE uint first_input(uint item) { return warp_inputs(item) + item % 32 / 4; }
INLINE uint first_weight(uint item) { return warp_weights(item) + item % 4 * 2; }
#else
// Each four neighbours read two lines of both factors, which NVIDIA's memory serves twice as fast.
INLINE uint first_input(uint item) { return warp_inputs(item) + item % 32 / 8 * 2 + item % 2; }
INLINE uint first_weight(uint item) { return warp_weights(item) + item % 8 / 2 * 2; }
#endif

// The tile's column whose weights are in a line. They are shuffled so that a work-item has runs of
// LANES neighbours, and a row of work-items stores whole sectors.
INLINE uint column_in(uint line) {
    const uint run = LANES < 2 ? 2 : LANES, within = (line - TILE_ROWS) % (4 * COLUMNS);
    const uint c = within / 8 * 2 + within % 2, place = within % 8 / 2;
    return line - TILE_ROWS - within + (c / run * 4 + place) * run + c % run;
}
