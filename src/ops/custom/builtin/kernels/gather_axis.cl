typedef struct {
    uint count, run;     // The words in the output, and for each index.
    uint indices, size;  // The number of indices, and the size of the axis.
} Gathering;

kernel void gather_axis(global const word_t *restrict values, global const int *restrict indices,
                        Gathering layout, global word_t *restrict output, global uint *status) {
    const uint offset = get_global_id(0);
    if (offset >= layout.count) return;
    const uint run = offset / layout.run, within = offset % layout.run;
    // As an unsigned number, a negative index is too large.
    const uint outer = run / layout.indices, index = indices[run % layout.indices];
    const bool ok = index < layout.size;
    output[offset] = ok ? values[(outer * layout.size + index) * layout.run + within] : (word_t)0;
    report(ok, status);
}
