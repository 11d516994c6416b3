// FFT2D and RFFT2D, as the plain sums that define them, with the reference's cosines and sines.

kernel void fft(global const float *input_real,
#if !IS_REAL
                global const float *input_imag,
#endif
                global const float2 *coefficients, Divisor rows, Divisor columns, uint width,
                uint count, global uint *output_real, global uint *output_imag) {
    const uint index = get_global_id(0);
    if (index >= count) return;
    uint n = index;
    const uint ox = split(&n, columns), oy = split(&n, rows), height = rows.size;
    const uint period = max(height, width), step_y = period / height, step_x = period / width;

    float sum_real = 0.0f, sum_imag = 0.0f;
    for (uint iy = 0; iy < height; iy++) {
        for (uint ix = 0; ix < width; ix++) {
            const uint offset = (n * height + iy) * width + ix;
            const uint ay = iy * oy & (height - 1), ax = ix * ox & (width - 1);
            const float2 turn = coefficients[ay * step_y + ax * step_x];
            const float real = input_real[offset];
#if IS_REAL
            sum_real = add_float(sum_real, product(real, turn.x));
            // At a whole number of half turns on both axes, the sine is exactly zero.
            if ((2 * ay & (height - 1)) || (2 * ax & (width - 1))) {
                sum_imag = add_float(sum_imag, product(real, -turn.y));
            }
#else
            const float imag = input_imag[offset];
            sum_real =
                add_float(sum_real, add_float(product(real, turn.x), product(imag, turn.y)));
            sum_imag =
                add_float(sum_imag, add_float(product(real, -turn.y), product(imag, turn.x)));
#endif
        }
    }
    output_real[index] = encode_fp32(sum_real);
    output_imag[index] = encode_fp32(sum_imag);
}
