// The casts to block-scaled values: a work-item chooses one block's scale and converts its values.

// calc_block_scale, as an exponent. `limit` is the magnitude from which values no longer round
// into their type, and TIE_FITS whether it still does so itself.
INLINE int scale_exponent(float max_abs, float limit) {
    if (as_uint(max_abs) == 0) return -127;
    // Normal numbers compare as their bits do, so the difference holds the ratio's exponent.
    const int boost = max_abs < 1.0f ? 64 : 0;
    const int difference = as_int(product(max_abs, power_of_two(boost))) - as_int(limit);
    return clamp(((difference - TIE_FITS) >> 23) + 1 - boost, -127, 127);
}

kernel void to_blocks(global const in_t *input, float limit, uint blocks, global out_t *output
#if HAS_SCALES
                      , global uchar *scales
#endif
) {
    if (get_global_id(0) >= blocks) return;
    const uint block = get_global_id(0), start = block * BLOCK_SIZE;

    // The bits of NaNs sort above infinity's, so one of them makes the scale NaN.
    uint largest = 0;
    for (uint i = start; i < start + BLOCK_SIZE; i++) {
        largest = max(largest, magnitude_of(decode_in(input[i])));
    }
    const bool is_finite = isfinite(as_float(largest));
    const int exponent = is_finite ? scale_exponent(as_float(largest), limit) : 128;
    const float inverse = is_finite ? power_of_two(-exponent) : NAN;

    for (uint i = start; i < start + BLOCK_SIZE; i++) {
        const uint code = encode_value(product(decode_in(input[i]), inverse));
        output[i] = HAS_SCALES ? code : code | (exponent + 127) << 8;
    }
#if HAS_SCALES
    scales[block] = exponent + 127;
#endif
}
