kernel void zeros(uint count, global word_t *output) {
    if (get_global_id(0) < count) output[get_global_id(0)] = (word_t)0;
}
