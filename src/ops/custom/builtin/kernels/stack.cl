typedef struct {
    uint count, run;     // The words in the input, and in each of its runs.
    uint inputs, which;  // The number of inputs, and this one's position among them.
} Stacking;

kernel void stack(global const word_t *restrict input, Stacking layout,
                  global word_t *restrict output) {
    const uint offset = get_global_id(0);
    if (offset >= layout.count) return;
    const uint run = offset / layout.run, within = offset % layout.run;
    output[(run * layout.inputs + layout.which) * layout.run + within] = input[offset];
}
