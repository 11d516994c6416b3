// The reductions, ARGMAX and ARGMIN: a work-item takes one line along the axis, in order.

kernel void reduce(global const in_t *restrict input, uint line_length, Divisor inner, uint count,
                   FINISH_PARAMETERS) {
    const uint index = get_global_id(0);
    if (index >= count) return;
    uint outer = index;
    const uint within = split(&outer, inner);
    global const in_t *line = input + outer * line_length * inner.size + within;

    bool ok = true;
    Running running = started(decode_in(line[0]));
    for (uint i = 0; i < line_length; i++) take(&running, decode_in(line[i * inner.size]), i, &ok);
    const out_t result = result_of(running);
    finish(index, &result, ok, FINISH_ARGUMENTS);
}
