// How the tiled product divides its work.
//
// A work-group makes a tile of TILE_ROWS pixels by TILE_COLUMNS channels. It is WARPS_DOWN by
// WARPS_ACROSS "warps" of 32 work-items, which stand in 8 rows of 4. A work-item keeps ROWS by
// COLUMNS sums: of every 8th row of its warp, and of neighbouring columns. That is how NVIDIA's
// matrix instruction spreads its results, and it suits plain arithmetic too.
//
// The sums advance by one "line" at a time: 4 chunks of 16 bytes from each row of both factors.

#define COLUMNS 8
#define GROUP_SIZE (32 * WARPS_DOWN * WARPS_ACROSS)
#define TILE_ROWS (8 * ROWS * WARPS_DOWN)
#define TILE_COLUMNS (4 * COLUMNS * WARPS_ACROSS)

#if ACC_IS_FLOAT
typedef float Factor;
typedef float Partial;
#define CHUNK 4
#else
// The host has shown that no sum can overflow.
typedef char Factor;
typedef int Partial;
#define CHUNK 16
#endif
#define LINE (4 * CHUNK)

typedef union { uint4 whole; Factor at[CHUNK]; } Chunk;

// Where local memory has a chunk. The order within a line varies, so that work-items which read
// lines 8 apart meet different banks.
INLINE uint slot(uint line, uint chunk) { return 4 * line + (chunk ^ (line / 8 % 4)); }

typedef struct { int input, weight; } ZeroPoints;

// A work-item's first row and column within the tile.
INLINE uint first_row(uint item) { return item / 32 / WARPS_ACROSS * 8 * ROWS + item % 32 / 4; }
INLINE uint first_column(uint item) { return (item / 32 % WARPS_ACROSS * 4 + item % 4) * COLUMNS; }
