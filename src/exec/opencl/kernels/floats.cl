// fp32 arithmetic with IEEE's results on any device. Kernels use these functions and no float
// operator, unless the operation is exact and cannot meet a denormal.
//
// Without HAS_DENORMALS the device still computes, and the rare results that flushing could change
// are made again with integers. Without HAS_ROUNDING all results are made with integers.

#define HAS_IEEE_FLOATS (HAS_ROUNDING && HAS_DENORMALS)

// Codes of magnitudes.
#define FP32_LEAST_NORMAL 0x00800000u
#define FP32_INFINITY 0x7f800000u
#define FP32_NAN 0x7fc00000u

INLINE uint sign_bit_of(float x) { return as_uint(x) & 0x80000000u; }
INLINE uint magnitude_of(float x) { return as_uint(x) & 0x7fffffffu; }

// Whether a number that is not zero has a magnitude below this code.
INLINE bool is_tinier(float x, uint code) { return magnitude_of(x) - 1 < code - 1; }

// The device's own product, rounded by itself. NVIDIA's assembler may fuse any other into a sum.
INLINE float device_product(float a, float b) {
#if IS_NVIDIA
    float result;
    __asm__("mul.rn.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
    return result;
#else
    return a * b;
#endif
}

#if !HAS_IEEE_FLOATS || !HAS_DIVISION || !HAS_FP64

// The magnitude significand * 2^exponent. Where bits have been cut off the significand, its last
// bit is set to stand for them.
typedef struct { uint significand; int exponent; } Unpacked;

// A finite magnitude. Unless it is zero, its significand has 24 bits.
INLINE Unpacked unpack_float(float x) {
    const int field = magnitude_of(x) >> 23;
    const uint significand = (as_uint(x) & 0x7fffffu) | (field == 0 ? 0 : 0x800000u);
    const int shift = (int)clz(significand) - 8;
    const Unpacked unpacked = {significand << shift, max(field, 1) - 150 - shift};
    return unpacked;
}

// The nearest float, with ties to even.
INLINE float pack_float(uint sign, uint significand, int exponent) {
    const int zeros = clz(significand), field = exponent - zeros + 158;
    const int lost = 8 + max(1 - field, 0);
    if (significand == 0 || lost > 32) return as_float(sign);
    if (field > 254) return as_float(sign | FP32_INFINITY);
    const uint bits = significand << zeros, kept = bits >> (lost - 1) >> 1;
    const bool rounds_up = (bits << (32 - lost) | (kept & 1)) > 0x80000000u;
    // The leading bit adds one to the field, and so does a carry.
    return as_float(sign | (((uint)(max(field, 1) - 1) << 23) + kept + rounds_up));
}

RARELY_CALLED float emulated_sum(float a, float b) {
    const bool is_in_order = magnitude_of(a) >= magnitude_of(b);
    const float large = as_float(is_in_order ? as_uint(a) : as_uint(b));
    const float small = as_float(is_in_order ? as_uint(b) : as_uint(a));
    const bool subtracts = sign_bit_of(a) != sign_bit_of(b);
    const bool cancels = subtracts && magnitude_of(a) == magnitude_of(b);
    if (magnitude_of(large) >= FP32_INFINITY) return as_float(cancels ? FP32_NAN : as_uint(large));
    const Unpacked x = unpack_float(large), y = unpack_float(small);
    const int distance = min(x.exponent - y.exponent, 31);
    const uint first = x.significand << 7, whole = y.significand << 7, cut = whole >> distance;
    const uint second = cut | (cut << distance != whole);
    return pack_float(cancels ? 0 : sign_bit_of(large), subtracts ? first - second : first + second,
                      x.exponent - 7);
}

RARELY_CALLED float emulated_product(float a, float b) {
    const uint sign = sign_bit_of(a) ^ sign_bit_of(b);
    const uint large = max(magnitude_of(a), magnitude_of(b));
    const uint small = min(magnitude_of(a), magnitude_of(b));
    if (large >= FP32_INFINITY) return as_float(small == 0 ? FP32_NAN : sign | large);
    const Unpacked x = unpack_float(a), y = unpack_float(b);
    const uint first = x.significand << 8, second = y.significand << 8;
    return pack_float(sign, mul_hi(first, second) | (first * second != 0),
                      x.exponent + y.exponent + 16);
}

RARELY_CALLED float emulated_quotient(float a, float b) {
    const uint sign = sign_bit_of(a) ^ sign_bit_of(b);
    const uint above = magnitude_of(a), below = magnitude_of(b);
    const bool is_infinite = above == FP32_INFINITY || below == 0;
    const bool is_zero = above == 0 || below == FP32_INFINITY;
    if (max(above, below) > FP32_INFINITY || (is_infinite && is_zero)) return as_float(FP32_NAN);
    if (is_infinite || is_zero) return as_float(sign | (is_zero ? 0 : FP32_INFINITY));
    const Unpacked x = unpack_float(a), y = unpack_float(b);
    // Long division, 7 bits at a time.
    uint digits = 0, rest = x.significand;
    for (int i = 0; i < 4; i++) {
        digits = (digits << 7) + (rest << 7) / y.significand;
        rest = (rest << 7) % y.significand;
    }
    return pack_float(sign, digits | (rest != 0), x.exponent - y.exponent - 28);
}

RARELY_CALLED float emulated_root(float a) {
    if (magnitude_of(a) == 0 || as_uint(a) == FP32_INFINITY) return a;
    if (as_uint(a) > FP32_INFINITY) return as_float(FP32_NAN);
    const Unpacked x = unpack_float(a);
    const int shift = 6 + (x.exponent & 1);
    // Each pair of bits gives one bit of the root.
    const ulong pairs = (ulong)x.significand << (shift + 24);
    uint root = 0, rest = 0;
    for (int place = 54; place >= 0; place -= 2) {
        const uint trial = 4 * root + 1;
        rest = 4 * rest + (uint)(pairs >> place & 3);
        root = 2 * root + (rest >= trial);
        rest -= rest >= trial ? trial : 0;
    }
    return pack_float(0, root | (rest != 0), (x.exponent - shift) / 2 - 12);
}

// Integers that compare as the floats do, unless those are NaNs.
INLINE int rank_of(float x) {
    return sign_bit_of(x) ? -(int)magnitude_of(x) : (int)magnitude_of(x);
}
INLINE bool are_numbers(float a, float b) {
    return max(magnitude_of(a), magnitude_of(b)) <= FP32_INFINITY;
}

#endif

#if HAS_IEEE_FLOATS

INLINE float add_float(float a, float b) { return a + b; }
INLINE float product(float a, float b) { return device_product(a, b); }
INLINE float negate_float(float x) { return -x; }
INLINE float abs_float(float x) { return fabs(x); }
INLINE float ceil_float(float x) { return ceil(x); }
INLINE float floor_float(float x) { return floor(x); }
INLINE bool equal_float(float a, float b) { return a == b; }
INLINE bool greater_float(float a, float b) { return a > b; }
INLINE bool greater_equal_float(float a, float b) { return a >= b; }

#else

// From 2^-103 up, every float is a multiple of the least normal one, and so is every sum.
INLINE float add_float(float a, float b) {
    const uint least_safe = (127 - 103) << 23;
    const bool is_safe = HAS_ROUNDING && !is_tinier(a, least_safe) && !is_tinier(b, least_safe);
    return is_safe ? a + b : emulated_sum(a, b);
}

INLINE float product(float a, float b) {
    const float result = device_product(a, b);
    const bool has_denormal = is_tinier(a, FP32_LEAST_NORMAL) || is_tinier(b, FP32_LEAST_NORMAL);
    const bool has_zero = magnitude_of(a) == 0 || magnitude_of(b) == 0;
    const bool is_safe = !has_denormal && (has_zero || magnitude_of(result) > FP32_LEAST_NORMAL);
    return HAS_ROUNDING && is_safe ? result : emulated_product(a, b);
}

INLINE float negate_float(float x) { return as_float(as_uint(x) ^ 0x80000000u); }
INLINE float abs_float(float x) { return as_float(magnitude_of(x)); }

// A denormal lies between the same two integers as the least normal number of its sign.
INLINE float ceil_float(float x) {
    const uint magnitude = is_tinier(x, FP32_LEAST_NORMAL) ? FP32_LEAST_NORMAL : magnitude_of(x);
    return as_float(sign_bit_of(x) | as_uint(ceil(as_float(sign_bit_of(x) | magnitude))));
}
INLINE float floor_float(float x) { return negate_float(ceil_float(negate_float(x))); }

INLINE bool equal_float(float a, float b) { return are_numbers(a, b) && rank_of(a) == rank_of(b); }
INLINE bool greater_float(float a, float b) { return are_numbers(a, b) && rank_of(a) > rank_of(b); }
INLINE bool greater_equal_float(float a, float b) {
    return are_numbers(a, b) && rank_of(a) >= rank_of(b);
}

#endif

#if HAS_IEEE_FLOATS && HAS_DIVISION
INLINE float div_float(float a, float b) { return a / b; }
INLINE float sqrt_float(float x) { return sqrt(x); }
#else
INLINE float div_float(float a, float b) { return emulated_quotient(a, b); }
INLINE float sqrt_float(float x) { return emulated_root(x); }
#endif

// A magnitude cut to `bits` bits, the last of which stands for all that are lost. `*lost` is their
// number.
INLINE uint sticky_bits(ulong magnitude, int bits, int *lost) {
    *lost = max(64 - bits - (int)clz(magnitude), 0);
    const ulong kept = magnitude >> *lost;
    return kept | (kept << *lost != magnitude);
}

// Drivers may convert 64 bits through fp64, and so round twice.
INLINE float float_from_int(long x) {
    int lost;
    const uint kept = sticky_bits(abs(x), 32, &lost), sign = is_less(x, 0) ? 0x80000000u : 0;
#if HAS_ROUNDING
    return x == (int)x ? (float)(int)x : as_float(sign | (as_uint((float)kept) + (lost << 23)));
#else
    return pack_float(sign, kept, lost);
#endif
}

#if HAS_FP64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

INLINE double double_from_float(float x) {
#if !HAS_IEEE_FLOATS
    if (is_tinier(x, FP32_LEAST_NORMAL)) {
        return (double)magnitude_of(x) * (sign_bit_of(x) ? -0x1p-149 : 0x1p-149);
    }
#endif
    return x;
}

INLINE float float_from_double(double x) {
#if HAS_IEEE_FLOATS
    return x;
#else
    if (isnan(x)) return as_float(FP32_NAN);
    // Zeros and infinities become what is far too small or too large for a float.
    const uint high = as_ulong(x) >> 32, low = as_ulong(x);
    const uint significand = 0x80000000u | (uint)(as_ulong(x) >> 21) | (low << 11 != 0);
    return pack_float(high & 0x80000000u, significand, (int)(high >> 20 & 0x7ff) - 1054);
#endif
}
#endif
