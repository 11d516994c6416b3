// SCATTER's second pass: each row comes from the input that claimed it, or else stays as it was.

kernel void scatter(global const word_t *restrict values, global const word_t *restrict input,
                    global const int *restrict owners, Divisor row, uint count,
                    global word_t *restrict output) {
    const uint offset = get_global_id(0);
    if (offset >= count) return;
    uint k = offset;
    const uint within = split(&k, row);
    const int owner = owners[k];
    output[offset] = owner < 0 ? values[offset] : input[owner * row.size + within];
}
