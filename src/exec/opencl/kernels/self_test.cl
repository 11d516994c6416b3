// The known-answer tests. The host defines CHECKS, a list of CHECK(expression). Each work-item
// evaluates all of them on its own operands, which it reads as the real kernels do.

#define CHECK(expression)                   \
    {                                       \
        bool ok = true;                     \
        const long value = (expression);    \
        *results++ = ok ? value : BROKEN;   \
    }

INLINE uint stirred(uint turns) {
    uint word = 1;
    for (uint turn = 0; turn < turns; turn++) word = word * 5 ^ turn;
    return word;
}

kernel void self_test(global const long *longs, global const int *ints, global const uint *normals,
                      global const uint *floats, global const uint *divisors, global long *results,
                      uint count, uint checks) {
    const uint i = get_global_id(0);
    if (i >= count) return;
    const long a = longs[2 * i], b = longs[2 * i + 1];
    const int x = ints[2 * i], y = ints[2 * i + 1];
    const float f = decode_fp32(normals[2 * i]), g = decode_fp32(normals[2 * i + 1]);
    const float u = decode_fp32(floats[2 * i]), v = decode_fp32(floats[2 * i + 1]);
    const Divisor divisor = {divisors[3 * i], divisors[3 * i + 1], divisors[3 * i + 2]};
    results += i * checks;
    CHECKS
}
