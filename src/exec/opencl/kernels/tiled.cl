// CONV2D and matrix products with int32 or fp32 sums, in tiles that pass through local memory.
//
// Both are products of a matrix with a row for each output pixel, which is gathered from the input
// on the way, and of weights with a row for each output channel. Padding, and what lies beyond the
// end of a row, is read as the zero point.

typedef struct {
    Divisor column_tiles, row_tiles;
    uint rows, columns, depth;  // Of one batch.
    Divisor input_channels;
    uint batch_stride;          // Within the weights.
    uint bias_stride;
    ZeroPoints zero;
} Tiling;

// Where an output pixel's window starts.
typedef struct { uint image; int y, x; } Origin;

INLINE Origin origin_of_row(uint row, Window window) {
    const int ox = split(&row, window.x.output), oy = split(&row, window.y.output);
    const Origin origin = {row * window.y.input, origin_of(window.y, oy), origin_of(window.x, ox)};
    return origin;
}

// Finds the input that is the `k`th factor of a row, unless that is padding.
INLINE bool locate(Origin origin, uint k, Window window, Tiling tiling, uint *offset) {
    uint tap = k;
    const uint channel = split(&tap, tiling.input_channels);
    const int x = origin.x + split(&tap, window.x.taps) * window.x.dilation;
    const int y = origin.y + tap * window.y.dilation;
    *offset = ((origin.image + y) * window.x.input + x) * tiling.input_channels.size + channel;
    return (k < tiling.depth) & is_inside(window.y, y) & is_inside(window.x, x);
}

INLINE uint4 chunk_of(int zero_point) { return (zero_point & 0xff) * 0x01010101u; }

INLINE uint4 fetch_input(global const in_t *input, Origin origin, uint k, Window window,
                         Tiling tiling) {
    uint offset;
    Chunk chunk = {chunk_of(tiling.zero.input)};
#if INPUT_IN_CHUNKS
    if (locate(origin, k, window, tiling, &offset)) {
        chunk.whole = *(global const uint4 *)(input + offset);
    }
#else
    UNROLL for (uint i = 0; i < CHUNK; i++) {
        const bool is_read = locate(origin, k + i, window, tiling, &offset);
        chunk.at[i] = is_read ? decode_in(input[offset]) : tiling.zero.input;
    }
#endif
    return chunk.whole;
}

INLINE uint4 fetch_weight(global const weight_t *row, uint k, Tiling tiling) {
    Chunk chunk = {chunk_of(tiling.zero.weight)};
#if WEIGHT_IN_CHUNKS
    if (k < tiling.depth) chunk.whole = *(global const uint4 *)(row + k);
#else
    UNROLL for (uint i = 0; i < CHUNK; i++) {
        chunk.at[i] = k + i < tiling.depth ? decode_weight(row[k + i]) : tiling.zero.weight;
    }
#endif
    return chunk.whole;
}

// The group fetches this many lines at once, and takes several turns for a tile.
#define FETCHED (GROUP_SIZE / 4)
#define INPUT_TURNS (TILE_ROWS / FETCHED)
#define WEIGHT_TURNS (TILE_COLUMNS / FETCHED)

kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))
void tiled(global const in_t *restrict input, global const weight_t *restrict weight,
#if HAS_BIAS
           global const out_t *restrict bias,
#endif
           Window window, Tiling tiling, FINISH_PARAMETERS) {
    // Two of each, so that a line can be written while the one before it is still being read.
    local uint4 inputs[2][4 * TILE_ROWS], weights[2][4 * TILE_COLUMNS];
    const uint item = get_local_id(0), line = item / 4, chunk = item % 4;
    uint batch = get_group_id(0);
    const uint left = split(&batch, tiling.column_tiles) * TILE_COLUMNS;
    const uint top = split(&batch, tiling.row_tiles) * TILE_ROWS;

    // A tile that overhangs the output repeats its last row or column, and drops those sums.
    Origin origins[INPUT_TURNS];
    uint filters[WEIGHT_TURNS];
    uint4 next_inputs[INPUT_TURNS], next_weights[WEIGHT_TURNS];
    UNROLL for (uint i = 0; i < INPUT_TURNS; i++) {
        const uint row = min(top + line + i * FETCHED, tiling.rows - 1);
        origins[i] = origin_of_row(batch * tiling.rows + row, window);
        next_inputs[i] = fetch_input(input, origins[i], chunk * CHUNK, window, tiling);
    }
    UNROLL for (uint i = 0; i < WEIGHT_TURNS; i++) {
        const uint column = min(left + line + i * FETCHED, tiling.columns - 1);
        filters[i] = batch * tiling.batch_stride + column * tiling.depth;
        next_weights[i] = fetch_weight(weight + filters[i], chunk * CHUNK, tiling);
    }

    Sums sums = {{{0}}};
    const uint lines = (tiling.depth + LINE - 1) / LINE;
    for (uint step = 0; step < lines; step++) {
        const uint side = step % 2, k = (step + 1) * LINE + chunk * CHUNK;
        UNROLL for (uint i = 0; i < INPUT_TURNS; i++) {
            inputs[side][slot(line + i * FETCHED, chunk)] = next_inputs[i];
            next_inputs[i] = fetch_input(input, origins[i], k, window, tiling);
        }
        UNROLL for (uint i = 0; i < WEIGHT_TURNS; i++) {
            weights[side][slot(line + i * FETCHED, chunk)] = next_weights[i];
            next_weights[i] = fetch_weight(weight + filters[i], k, tiling);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        add_line(&sums, inputs[side], weights[side], item, tiling.zero);
    }

    UNROLL for (uint r = 0; r < ROWS; r++) {
        UNROLL for (uint c = 0; c < COLUMNS; c += LANES) {
            const uint row = top + first_row(item) + 8 * r, column = left + first_column(item) + c;
            if (row >= tiling.rows || column >= tiling.columns) continue;
            bool ok = true;
            out_t results[LANES];
            UNROLL for (uint lane = 0; lane < LANES; lane++) {
                Sum acc = total(&sums, r, c + lane, lines * LINE, tiling.zero);
#if HAS_BIAS
                const Sum offset = decode_out(bias[(column + lane) * tiling.bias_stride]);
                acc = add_unrounded(round_out(acc), offset, &ok);
#endif
                results[lane] = encode_out(acc);
            }
            const uint index = (batch * tiling.rows + row) * tiling.columns + column;
            finish(index, results, ok, FINISH_ARGUMENTS);
        }
    }
}
