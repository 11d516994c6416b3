// The data layout operators. Where the target allows it, LANES neighbours along the box's
// innermost axis are written at once, and read so too if they are contiguous and aligned.
//
// A work-item takes TURNS turns, and starts all its reads before it waits for one.

kernel void copy(global const element_t *restrict source, global element_t *restrict target,
                 Box box, uint count) {
    const uint group_size = get_local_size(0);
    const uint first = (get_group_id(0) * TURNS * group_size + get_local_id(0)) * LANES;
    LANES_OF(element_t, whole_t) moved[TURNS];
    uint targets[TURNS];
    UNROLL for (uint turn = 0; turn < TURNS; turn++) {
        const uint2 offsets =
            offsets_of(min(first + turn * group_size * LANES, count - LANES), box);
        targets[turn] = offsets.y;
#if READS_WHOLE
        moved[turn].whole = *(global const whole_t *)(source + offsets.x);
#else
        UNROLL for (uint i = 0; i < LANES; i++) {
            moved[turn].at[i] = source[offsets.x + i * box.axes[0].from];
        }
#endif
    }
    UNROLL for (uint turn = 0; turn < TURNS; turn++) {
        if (first + turn * group_size * LANES < count) {
            *(global whole_t *)(target + targets[turn]) = moved[turn].whole;
        }
    }
}
