// The transcendental functions for a device without fp64: plain series, in floats that are made of
// 64-bit integers. Each operation on those errs by about 2^-57.

#if !HAS_FP64

// significand * 2^exponent. Unless it is zero, the significand's magnitude has 62 bits.
typedef struct { long significand; int exponent; } Wide;

INLINE Wide wide(long significand, int exponent) {
    const int shift = (int)clz(abs(significand)) - 2;
    const Wide x = {shift < 0 ? significand >> -shift : (long)((ulong)significand << shift),
                    significand == 0 ? -9999 : exponent - shift};
    return x;
}

#define WIDE_ONE wide(1, 0)
#define WIDE_LN_2 wide(0x2c5c85fdf473de6bL, -62)
#define WIDE_LOG2_E wide(0x2e2a8eca5705fc2fL, -61)
#define WIDE_TWO_PI wide(0x3243f6a8885a308dL, -59)
#define WIDE_TWO_BY_ROOT_PI wide(0x241baea08536da23L, -61)

// An infinity becomes 2^128.
INLINE Wide wide_from_float(float x) {
    const Unpacked unpacked = unpack_float(x);
    const long magnitude = unpacked.significand;
    return wide(sign_bit_of(x) ? -magnitude : magnitude, unpacked.exponent);
}

INLINE float float_from_wide(Wide x) {
    int lost;
    const uint kept = sticky_bits(abs(x.significand), 32, &lost);
    return pack_float(is_less(x.significand, 0) ? 0x80000000u : 0, kept, x.exponent + lost);
}

INLINE Wide wide_negated(Wide x) {
    x.significand = -x.significand;
    return x;
}

INLINE Wide wide_sum(Wide a, Wide b) {
    const int exponent = max(a.exponent, b.exponent);
    return wide((a.significand >> min(exponent - a.exponent, 63)) +
                    (b.significand >> min(exponent - b.exponent, 63)),
                exponent);
}

INLINE Wide wide_product(Wide a, Wide b) {
    return wide(mul_hi(a.significand, b.significand), a.exponent + b.exponent + 64);
}

INLINE Wide wide_part(Wide x, int parts) { return wide(x.significand / parts, x.exponent); }

// One of Newton's steps doubles the 30 bits of the first reciprocal.
INLINE Wide wide_quotient(Wide a, Wide b) {
    const Wide first = wide((1L << 62) / (b.significand >> 31), -93 - b.exponent);
    const Wide error = wide_sum(WIDE_ONE, wide_negated(wide_product(b, first)));
    return wide_product(a, wide_sum(first, wide_product(first, error)));
}

RARELY_CALLED Wide wide_exp(Wide x) {
    Wide power = wide_product(x, WIDE_LOG2_E);
    // From 2^512 on, every result is out of fp32's range.
    power.exponent = min(power.exponent, 9 - 61);
    const int whole = power.significand >> min(-power.exponent, 63);
    const Wide rest = wide_product(wide_sum(power, wide(-whole, 0)), WIDE_LN_2);
    Wide sum = WIDE_ONE;
    NO_UNROLL for (int k = 17; k > 0; k--) {
        sum = wide_sum(WIDE_ONE, wide_part(wide_product(sum, rest), k));
    }
    sum.exponent += whole;
    return sum;
}

// For x = 2^n * (1 + s) / (1 - s), this is n ln 2 + 2 (s + s^3 / 3 + ...).
RARELY_CALLED Wide wide_log(float x) {
    const Unpacked unpacked = unpack_float(x);
    const int m = unpacked.significand, point = m > 0xb504f3 ? 24 : 23;  // At the root of 2.
    const Wide s = wide_quotient(wide(m - (1 << point), 0), wide(m + (1 << point), 0));
    Wide sum = wide(0, 0);
    NO_UNROLL for (int k = 23; k > 0; k -= 2) {
        sum = wide_sum(wide_part(wide(2, 0), k), wide_product(sum, wide_product(s, s)));
    }
    return wide_sum(wide_product(wide(unpacked.exponent + point, 0), WIDE_LN_2),
                    wide_product(s, sum));
}

// 1 / (2 pi), from the 64 bits before its point.
constant ulong TURNS_PER_RADIAN[5] = {
    0, 0x28be60db9391054aUL, 0x7f09d5f47d4d3770UL, 0x36d8a5664f10e410UL, 0x7f9458eaf7aef158UL};

// The sine of a finite magnitude, plus so many quarter turns.
RARELY_CALLED Wide wide_sine(float x, uint quarters) {
    Wide angle = wide_from_float(x);
    if (magnitude_of(x) >= as_uint(0.5f)) {
        // Whole turns fall away, so only 128 bits of the constant count.
        const Unpacked unpacked = unpack_float(x);
        const int start = unpacked.exponent + 64, shift = start % 64;
        constant ulong *words = TURNS_PER_RADIAN + start / 64;
        const ulong upper = words[0] << shift | words[1] >> 1 >> (63 - shift);
        const ulong lower = words[1] << shift | words[2] >> 1 >> (63 - shift);
        const ulong m = unpacked.significand, turns = m * upper + mul_hi(m, lower);
        const ulong nearest = (turns + (1UL << 61)) >> 62;
        const Wide rest = wide_sum(wide(turns - (nearest << 62), -64), wide(m * lower >> 2, -126));
        angle = wide_product(rest, WIDE_TWO_PI);
        quarters += nearest;
    }
    const Wide step = wide_negated(wide_product(angle, angle));
    Wide sum = WIDE_ONE;
    NO_UNROLL for (int k = 18 - (int)(quarters % 2); k > 0; k -= 2) {
        sum = wide_sum(WIDE_ONE, wide_part(wide_product(sum, step), k * (k + 1)));
    }
    if (quarters % 2 == 0) sum = wide_product(sum, angle);
    if (quarters % 4 >= 2) sum = wide_negated(sum);
    return sum;
}

// The value of an odd function, from that for the magnitude.
INLINE float with_sign_of(float x, Wide value) {
    return as_float(as_uint(float_from_wide(value)) ^ sign_bit_of(x));
}

INLINE float exp_float(float x) {
    return isnan(x) ? x : float_from_wide(wide_exp(wide_from_float(x)));
}

INLINE float sigmoid_float(float x) {
    const Wide below = wide_sum(WIDE_ONE, wide_exp(wide_negated(wide_from_float(x))));
    return isnan(x) ? x : float_from_wide(wide_quotient(WIDE_ONE, below));
}

INLINE float tanh_float(float x) {
    if (isnan(x) || magnitude_of(x) < as_uint(0x1p-13f)) return x;
    const Wide e = wide_exp(wide_product(wide_from_float(abs_float(x)), wide(-2, 0)));
    const Wide above = wide_sum(WIDE_ONE, wide_negated(e));
    return with_sign_of(x, wide_quotient(above, wide_sum(WIDE_ONE, e)));
}

INLINE float log_float(float x) {
    if (magnitude_of(x) == 0) return -INFINITY;
    if (as_uint(x) >= FP32_INFINITY) return as_uint(x) == FP32_INFINITY ? x : as_float(FP32_NAN);
    return float_from_wide(wide_log(x));
}

// For a finite x that is not negative, and a finite y.
INLINE float power_float(float x, float y) {
    if (magnitude_of(x) == 0) {
        const int whole = fmin(fabs(y), 0x1p24f);
        return as_float(whole % 2 == 1 && (float)whole == y ? as_uint(x) : 0);
    }
    return float_from_wide(wide_exp(wide_product(wide_log(x), wide_from_float(y))));
}

INLINE float sin_float(float x) {
    return isfinite(x) ? with_sign_of(x, wide_sine(abs_float(x), 0)) : as_float(FP32_NAN);
}

INLINE float cos_float(float x) {
    return isfinite(x) ? float_from_wide(wide_sine(abs_float(x), 1)) : as_float(FP32_NAN);
}

// 2 / sqrt(pi) * exp(-x^2) * (x + 2 x^3 / 3 + 4 x^5 / (3 * 5) + ...). From 4 on, that rounds to 1.
RARELY_CALLED float erf_float(float x) {
    if (isnan(x)) return x;
    const Wide z = wide_from_float(as_float(min(magnitude_of(x), as_uint(4.0f))));
    const Wide square = wide_product(z, z), step = wide_sum(square, square);
    Wide term = z, sum = z;
    NO_UNROLL for (int k = 3; k < 140 && term.exponent > sum.exponent - 56; k += 2) {
        term = wide_part(wide_product(term, step), k);
        sum = wide_sum(sum, term);
    }
    const Wide factor = wide_product(WIDE_TWO_BY_ROOT_PI, wide_exp(wide_negated(square)));
    return with_sign_of(x, wide_product(factor, sum));
}

#endif
