// The reductions, ARGMAX and ARGMIN: a work-item takes one line along the axis, in order.

#ifdef BEATS
// A NaN beats every number when it propagates, and loses to every number when it is ignored.
INLINE bool is_better(Sum value, Sum best) {
    const bool is_nan = value != value, best_is_nan = best != best;
    return is_nan == best_is_nan ? value BEATS best : is_nan == PROPAGATE;
}
#endif

kernel void reduce(global const in_t *input, uint line_length, Divisor inner, uint count,
                   FINISH_PARAMETERS) {
    const uint index = get_global_id(0);
    if (index >= count) return;
    uint outer = index;
    const uint within = split(&outer, inner);
    global const in_t *line = input + outer * line_length * inner.size + within;

    bool ok = true;
    Sum acc = STARTS_AT_ZERO ? 0 : decode_in(line[0]);
    uint position = 0;
    for (uint i = STARTS_AT_ZERO ? 0 : 1; i < line_length; i++) {
        const Sum value = decode_in(line[i * inner.size]);
#ifdef BEATS
        if (is_better(value, acc)) {
            acc = value;
            position = i;
        }
#else
        acc = COMBINED;
#endif
    }
#ifdef BEATS
    const out_t result = position;
#else
    const out_t result = encode_out(acc);
#endif
    finish(index, &result, ok, FINISH_ARGUMENTS);
}
