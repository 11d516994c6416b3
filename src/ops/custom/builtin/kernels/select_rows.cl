typedef struct {
    uint count, row;  // The words in the output, and for each condition.
} Selection;

kernel void select_rows(global const uchar *restrict condition, global const word_t *x,
                        global const word_t *y, Selection layout, global word_t *restrict output) {
    const uint first = get_global_id(0) * PER_VECTOR;
    if (first >= layout.count) return;
    Vector chosen;
    UNROLL for (uint lane = 0; lane < PER_VECTOR; lane++) {
        const uint i = min(first + lane, layout.count - 1);
        chosen.at[lane] = (condition[i / layout.row] ? x : y)[i];
    }
    store_vector(&chosen, first, layout.count, output);
}
