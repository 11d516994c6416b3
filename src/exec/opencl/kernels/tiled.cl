// CONV2D and matrix products with int32 or fp32 sums, in tiles that pass through local memory.
//
// Both are products of a matrix with a row for each output pixel, which is gathered from the input
// on the way, and of weights with a row for each output channel.

// The group fetches this many lines at once, and takes several turns for a tile.
#define FETCHED (GROUP_SIZE / CHUNKS)
#define INPUT_TURNS (TILE_ROWS / FETCHED)
#define TURNS ((TILE_ROWS + TILE_COLUMNS) / FETCHED)

// A device that flushes denormals sums natively, while the smallest factors of each row and column
// are noted. Only the sums that could then have met a denormal are made again.
#define REPAIRS (ACC_IS_FLOAT && !HAS_DENORMALS)

#if REPAIRS
// No more than the exponent field of any of these floats that is not zero.
INLINE uint least_field(uint4 floats) {
    const uint4 fields = ((floats << 1) - 1) >> 24;
    return min(min(fields.x, fields.y), min(fields.z, fields.w));
}

// With these fields, are all products, and so all sums, multiples of the least normal number?
INLINE bool stays_normal(uint input, uint weight) {
    return min(input, weight) > 0 && input + weight >= 2 * 127 - 103;
}

INLINE uint noted_field(local const uint4 *stage, uint line) {
    uint least = UINT_MAX;
    for (uint chunk = 0; chunk < CHUNKS; chunk++) least = min(least, stage[slot(line, chunk)].x);
    return least;
}

RARELY_CALLED float repaired(global const in_t *input, global const weight_t *filter, uint row,
                             Window window, Tiling tiling) {
    const Origin origin = origin_of_row(row, window, tiling);
    float acc = 0.0f;
    for (uint k = 0, offset; k < tiling.depth; k++) {
        if (locate(origin, k, window, tiling, &offset)) {
            acc = add_float(acc, product(decode_in(input[offset]), decode_weight(filter[k])));
        }
    }
    return acc;
}
#endif

kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))
void tiled(global const in_t *restrict input, global const weight_t *restrict weight,
           Window window, Tiling tiling, FINISH_PARAMETERS) {
    // NVIDIA's asynchronous copies are much slower unless they are aligned as cache lines are.
    local uint4 stages[STAGES][PITCH * (TILE_ROWS + TILE_COLUMNS)] __attribute__((aligned(128)));
    const uint item = get_local_id(0), line = item / CHUNKS, chunk = item % CHUNKS;
    uint batch = get_group_id(0);
    const uint left = split(&batch, tiling.column_tiles) * TILE_COLUMNS;
    const uint top = split(&batch, tiling.row_tiles) * TILE_ROWS;
    weight += batch * tiling.batch_stride;

    // A tile that overhangs the output repeats its last row or column, and drops those sums.
    Origin origins[TURNS];
    uint least[TURNS];
    UNROLL for (uint i = 0; i < TURNS; i++) {
        if (i < INPUT_TURNS) {
            const uint row = min(top + line + i * FETCHED, tiling.rows - 1);
            origins[i] = origin_of_row(batch * tiling.rows + row, window, tiling);
        } else {
            const uint column = min(left + column_in(line + i * FETCHED), tiling.columns - 1);
            origins[i].offset = column * tiling.depth;
        }
        least[i] = UINT_MAX;
    }

    // Each step fetches one line, and multiplies the one that is STAGES - 1 before it.
    Sums sums = {{{0}}};
    const uint lines = (tiling.depth + LINE - 1) / LINE;
    for (uint step = 0, side = 0; step < lines + STAGES - 1; step++) {
        local uint4 *place = stages[side] + slot(line, chunk);
        const uint k = step * LINE + chunk * CHUNK;
        side = side == STAGES - 1 ? 0 : side + 1;
        await_stage();
        barrier(CLK_LOCAL_MEM_FENCE);
        uint4 fetched[TURNS];
        if (step < lines) {
            UNROLL for (uint i = 0; i < TURNS; i++) {
                local uint4 *own = place + i * FETCHED * PITCH;
                if (i < INPUT_TURNS) {
                    fetched[i] = fetch_input(own, input, origins[i], k, window, tiling, FILLERS);
                } else {
                    fetched[i] = fetch_weight(own, weight, origins[i].offset, k, tiling, FILLERS);
                }
            }
        }
        end_stage();
        if (step >= STAGES - 1) add_line(&sums, stages[side], item, tiling.zero);
        if (step < lines) {
            UNROLL for (uint i = 0; i < TURNS; i++) {
                if (i < INPUT_TURNS ? COPIES_INPUTS : COPIES_WEIGHTS) continue;
                const uint4 factors = decoded(fetched[i], i < INPUT_TURNS);
                place[i * FETCHED * PITCH] = factors;
#if REPAIRS
                least[i] = min(least[i], least_field(factors));
#endif
            }
        }
    }
#if REPAIRS
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL for (uint i = 0; i < TURNS; i++) stages[0][slot(line + i * FETCHED, chunk)] = least[i];
    barrier(CLK_LOCAL_MEM_FENCE);
#endif

    UNROLL for (uint c = 0; c < COLUMNS; c += LANES) {
        const uint column = left + column_in(first_weight(item) + c / 2 * 8 + c % 2);
        if (column >= tiling.columns) continue;
        UNROLL for (uint r = 0; r < ROWS; r++) {
            const uint row = top + first_input(item) + 8 * r;
            if (row >= tiling.rows) continue;
            bool ok = true;
            out_t results[LANES];
            UNROLL for (uint lane = 0; lane < LANES; lane++) {
                Sum acc = total(&sums, r, c + lane, lines * LINE, tiling.zero);
#if REPAIRS
                const uint filter = first_weight(item) + (c + lane) / 2 * 8 + (c + lane) % 2;
                if (!stays_normal(noted_field(stages[0], row - top),
                                  noted_field(stages[0], filter))) {
                    acc = repaired(input, weight + (column + lane) * tiling.depth,
                                   batch * tiling.rows + row, window, tiling);
                }
#endif
#if HAS_BIAS
                acc = with_bias(acc, BIAS[(column + lane) * tiling.bias_stride], &ok);
#endif
                results[lane] = encode_out(acc);
            }
            const uint index = (batch * tiling.rows + row) * tiling.columns + column;
            finish(index, results, ok, FINISH_ARGUMENTS);
        }
    }
}
