// The gathers. Rows are moved as words of the widest type that divides them.

typedef struct {
    uint count;       // The words of the output.
    Divisor taken;    // The words for one index.
    Divisor width;    // The indices in a batch.
    uint rows, row;   // The rows in a batch of values, and the words in each.
    int last;         // The largest index that is allowed.
} Rows;

kernel void gather(global const word_t *restrict values, global const index_t *restrict indices,
                   Rows layout, global word_t *restrict output, global uint *status) {
    const uint offset = get_global_id(0);
    if (offset >= layout.count) return;
    uint i = offset;
    const uint within = split(&i, layout.taken), n = quotient(i, layout.width);
    const index_t k = indices[i];
    const bool ok = !is_less(k, 0) && !is_less(layout.last, k);
    output[offset] = ok ? values[(n * layout.rows + (uint)k) * layout.row + within] : (word_t)0;
    report(ok, status);
}
