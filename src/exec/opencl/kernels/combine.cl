// One step along a line. The host defines COMBINED, an expression of `acc` and `value`, and for a
// search also FINDS_MAX. It defines START unless the first element may be taken twice.

typedef struct { Sum value; uint position; } Running;

INLINE Running started(Sum first) {
#ifdef START
    first = START;
#endif
    const Running running = {first, 0};
    return running;
}

INLINE Sum combined(Sum acc, Sum value, bool *ok) { return COMBINED; }

#ifndef FINDS_MAX

INLINE void take(Running *running, Sum value, uint position, bool *ok) {
    running->value = combined(running->value, value, ok);
}

INLINE out_t result_of(Running running) { return encode_out(running.value); }

#else

// A NaN beats every number when it propagates, and loses to every number when it is ignored.
INLINE void take(Running *running, Sum value, uint position, bool *ok) {
    const Sum best = running->value;
    const bool is_beyond = FINDS_MAX ? exceeds(value, best) : exceeds(best, value);
    if (is_nan(value) == is_nan(best) ? is_beyond : is_nan(value) == PROPAGATE) {
        running->value = value;
        running->position = position;
    }
}

INLINE out_t result_of(Running running) { return running.position; }

#endif
