// Reductions and searches along long lines, and products of a matrix and a vector.
//
// A line must be taken in order, by one work-item, and so few of them could not keep the memory
// busy. So a whole group reads LINES lines, SPAN positions at a time, and leaves their terms in
// local memory. While it reads the next span, one work-item for each line combines the terms.
//
// A work-item reads TURNS vectors of VECTOR elements. If IS_ALONG they lie along a line, and
// otherwise across neighbouring lines. Either way it then has RUNS runs of RUN successive terms.
// With FOLDS the combination is associative, and a run is made into one term at once. A search
// then finds the best run, and reads that again.

#if IS_ALONG
#define RUNS TURNS
#define RUN VECTOR
#define SHARERS (GROUP_SIZE / LINES)  // The work-items that read from one line.
#else
#define RUNS VECTOR
#define RUN TURNS
#define SHARERS (GROUP_SIZE * VECTOR / LINES)
#endif
#define SPAN (SHARERS * TURNS * (IS_ALONG ? VECTOR : 1))
#define FOLDED (FOLDS ? RUN : 1)  // The positions that one stored term stands for.
// In fours of terms. The last is unused, so that neighbouring lines start in different banks.
#define ROW (SPAN / FOLDED / 4 + 1)
// The terms that are combined without a branch between them.
#define BLOCK (SPAN / FOLDED < 32 ? SPAN / FOLDED : 32)

typedef struct {
    uint count, length;  // The number of lines, and of positions in each.
    Divisor inner;       // The distance between two positions.
    Divisor sharing;     // The lines that are multiplied by one vector.
    Divisor biases;      // The lines after which the biases repeat.
} Lines;

typedef union { Sum4 whole; Sum at[4]; } Four;

// What a work-item has read of a span.
typedef struct {
    union { in_vector_t whole; in_t at[VECTOR]; } elements[TURNS];
#if IS_PRODUCT
    union { weight_vector_t whole; weight_t at[IS_ALONG ? VECTOR : 1]; } factors[TURNS];
#endif
} Share;

// The position within a span of the vector that a work-item reads in a turn.
INLINE uint position_of(uint item, uint turn) {
#if IS_ALONG
    return (turn * SHARERS + item % SHARERS) * VECTOR;
#else
    return item / (LINES / VECTOR) * TURNS + turn;
#endif
}

// The offset of a line's first element.
INLINE uint start_of(uint line, Lines lines) {
    const uint within = split(&line, lines.inner);
    return line * lines.length * lines.inner.size + within;
}

kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))
void long_lines(global const in_t *restrict input,
#if IS_PRODUCT
                global const in_t *restrict input_zp, global const weight_t *restrict weight,
                global const weight_t *restrict weight_zp,
#endif
                Lines lines, FINISH_PARAMETERS) {
    // Two spans, so that one can be written while the one before it is still being read.
    local Sum4 terms[2][LINES][ROW];
    const uint item = get_local_id(0), first = get_group_id(0) * LINES;
#if IS_ALONG
    const uint own = item / SHARERS;
#else
    const uint own = item % (LINES / VECTOR) * VECTOR;
#endif
    // A group that overhangs the lines or their ends repeats the last vector.
    const uint line = min(first + own, lines.count - (IS_ALONG ? 1 : VECTOR));
    const uint last = lines.length - (IS_ALONG ? VECTOR : 1);
    global const in_t *elements = input + start_of(line, lines);
#if IS_PRODUCT
    weight += quotient(line, lines.sharing) * lines.length;
    const Sum zero[2] = {decode_in(*input_zp), decode_weight(*weight_zp)};
#endif
    // The line that this work-item combines, if it is below LINES. Groups differ in the warp that
    // does so, to spread the work over a compute unit's schedulers.
    const uint combining = (item + ((uint)get_group_id(0) * 0x9e3779b9u >> 29) * 32) % GROUP_SIZE;

    bool ok = true;
    Running running = started(0);
    Share share;
    // Each turn of this loop reads the span at `next`, and combines the one before it.
    for (uint next = 0; next < lines.length + SPAN; next += SPAN) {
        const uint side = next / SPAN % 2, start = next - SPAN;
        if (next > 0) {
            UNROLL for (uint run = 0; run < RUNS; run++) {
                const uint position = position_of(item, IS_ALONG ? run : 0);
                local Sum *row = (local Sum *)terms[side][own + (IS_ALONG ? 0 : run)];
                Four four;
                UNROLL for (uint i = 0; i < RUN; i++) {
                    const uint turn = IS_ALONG ? run : i, lane = IS_ALONG ? i : run;
                    Sum term = decode_in(share.elements[turn].at[lane]);
#if IS_PRODUCT
                    const Sum factor = decode_weight(share.factors[turn].at[IS_ALONG ? i : 0]);
                    term = times(centred(round_acc(term), zero[0]),
                                 centred(round_acc(factor), zero[1]));
#endif
#if FOLDS
                    // A repeated element changes no maximum, but must not be added.
                    if (IS_PRODUCT && !IS_ALONG && start + position + i > last) term = 0;
                    four.at[0] = i == 0 ? term : combined(four.at[0], term, &ok);
                    if (i == RUN - 1) row[position / RUN] = four.at[0];
#elif RUN % 4 == 0
                    four.at[i % 4] = term;
                    if (i % 4 == 3) ((local Sum4 *)row)[(position + i) / 4] = four.whole;
#else
                    row[position + i] = term;
#endif
                }
            }
        }
        if (next < lines.length) {
            UNROLL for (uint turn = 0; turn < TURNS; turn++) {
                const uint position = min(next + position_of(item, turn), last);
                const uint offset = IS_ALONG ? position : position * lines.inner.size;
                share.elements[turn].whole = *(global const in_vector_t *)(elements + offset);
#if IS_PRODUCT
                share.factors[turn].whole = *(global const weight_vector_t *)(weight + position);
#endif
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (next > 0 && combining < LINES) {
            local const Sum4 *fours = terms[side][combining];
            local const Sum *row = (local const Sum *)fours;
            const uint count = (min(lines.length - start, (uint)SPAN) + FOLDED - 1) / FOLDED;
            if (start == 0) running = started(row[0]);
            uint i = 0;
            for (; i + BLOCK <= count; i += BLOCK) {
                UNROLL for (uint j = 0; j < BLOCK; j += 4) {
                    const Sum4 four = fours[(i + j) / 4];
                    take(&running, four.x, start + (i + j) * FOLDED, &ok);
                    take(&running, four.y, start + (i + j + 1) * FOLDED, &ok);
                    take(&running, four.z, start + (i + j + 2) * FOLDED, &ok);
                    take(&running, four.w, start + (i + j + 3) * FOLDED, &ok);
                }
            }
            NO_UNROLL for (; i < count; i++) take(&running, row[i], start + i * FOLDED, &ok);
        }
    }

    const uint index = first + combining;
    if (combining >= LINES || index >= lines.count) return;
#if FOLDS && defined(FINDS_MAX)
    const uint best_run = running.position;
    elements = input + start_of(index, lines);
    running.value = decode_in(elements[best_run * lines.inner.size]);
    UNROLL for (uint i = 1; i < RUN; i++) {
        const uint position = min(best_run + i, lines.length - 1);
        take(&running, decode_in(elements[position * lines.inner.size]), position, &ok);
    }
#endif
#if HAS_BIAS
    uint pixel = index;
    running.value = with_bias(running.value, BIAS[split(&pixel, lines.biases)], &ok);
#endif
    const out_t result = result_of(running);
    finish(index, &result, ok, FINISH_ARGUMENTS);
}
