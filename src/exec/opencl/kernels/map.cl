// Elementwise operators by themselves. The host generates `finish`, which does all the work.

kernel void map(uint count, FINISH_PARAMETERS) {
    const size_t index = get_global_id(0) * LANES;
    if (index < count) finish(index, 0, true, FINISH_ARGUMENTS);
}
