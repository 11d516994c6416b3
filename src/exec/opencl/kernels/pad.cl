// PAD. A work-item writes LANES neighbours of the output, even across the end of a row. They come
// in runs of RUN, each of which is all padding, or all input and aligned there.

// From the innermost out.
typedef struct { struct { Divisor size; uint before, kept; } axes[RANK]; } Padding;

kernel void pad(global const element_t *restrict source, global const element_t *restrict value,
                Padding padding, uint count, global element_t *restrict target) {
    if (get_global_id(0) * LANES >= count) return;
    const uint first = get_global_id(0) * LANES;
    union { run_t whole; element_t at[RUN]; } filler;
    UNROLL for (uint i = 0; i < RUN; i++) filler.at[i] = *value;

    union { whole_t whole; run_t runs[LANES / RUN]; } moved;
    UNROLL for (uint run = 0; run < LANES / RUN; run++) {
        uint index = first + run * RUN, offset = 0, stride = 1;
        bool is_input = true;
        UNROLL for (uint axis = 0; axis < RANK; axis++) {
            const uint position =
                split(&index, padding.axes[axis].size) - padding.axes[axis].before;
            is_input &= position < padding.axes[axis].kept;
            offset += position * stride;
            stride *= padding.axes[axis].kept;
        }
        moved.runs[run] = is_input ? *(global const run_t *)(source + offset) : filler.whole;
    }
    *(global whole_t *)(target + first) = moved.whole;
}
