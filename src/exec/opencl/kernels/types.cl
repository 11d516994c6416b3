// The element types. For each type T:
//   stored_T  is an element as a tensor holds it,
//   decode_T  gives its value as an integer or a float,
//   round_T   gives the nearest value of the type, and
//   encode_T  stores that value, with every NaN made canonical.
//
// All floats are computed as fp32. That has more than twice the precision of the narrower formats,
// so rounding a sum, product or quotient once more gives the correctly rounded result.

// 2^n, for n from -127 to 127.
INLINE float power_of_two(int n) { return as_float(n == -127 ? 1 << 22 : (n + 127) << 23); }

#define INTEGER(T, storage_t, value_t)                                \
    typedef storage_t stored_##T;                                     \
    INLINE value_t decode_##T(storage_t code) { return code; }        \
    INLINE long round_##T(long x) { return x; }                       \
    INLINE storage_t encode_##T(long x) { return (storage_t)x; }

INTEGER(int4, char, int)
INTEGER(int8, char, int)
INTEGER(int16, short, int)
INTEGER(int32, int, int)
INTEGER(int48, long, long)
INTEGER(int64, long, long)

typedef uchar stored_bool;
INLINE int decode_bool(uchar code) { return code; }
INLINE uchar encode_bool(long x) { return x != 0; }

typedef uint stored_fp32;
INLINE float decode_fp32(uint code) { return as_float(code); }
INLINE float round_fp32(float x) { return x; }
INLINE uint encode_fp32(float x) { return isnan(x) ? FP32_NAN : as_uint(x); }

typedef ushort stored_bf16;
INLINE float decode_bf16(ushort code) { return as_float((uint)code << 16); }
INLINE ushort encode_bf16(float x) {
    const uint bits = as_uint(x);
    return isnan(x) ? 0x7fc0u : (bits + 0x7fffu + (bits >> 16 & 1u)) >> 16;
}
INLINE float round_bf16(float x) { return decode_bf16(encode_bf16(x)); }

typedef uchar stored_fp8ue8m0;
INLINE float decode_fp8ue8m0(uchar code) { return code == 0xff ? NAN : power_of_two(code - 127); }

typedef uchar stored_mxint8;
INLINE float decode_mxint8(uchar code) { return as_char(code) * 0x1p-6f; }
INLINE uchar encode_mxint8(float x) {
    return isnan(x) ? 127 : (int)clamp(rint(x * 64.0f), -128.0f, 127.0f) & 0xff;
}

// A float whose values are all normal in fp32. Codes are given without their sign.
typedef struct {
    int exponent_bits, frac_bits;
    uint largest;   // The code of the largest finite value.
    uint overflow;  // The code for anything larger: an infinity, a NaN, or `largest` again.
    uint nan;       // The canonical NaN, or the code that stands in for it.
} Format;

INLINE int bias_of(Format format) { return (1 << (format.exponent_bits - 1)) - 1; }
INLINE uint sign_of(Format format) { return 1u << (format.exponent_bits + format.frac_bits); }

INLINE float decode_small(uint code, Format format) {
    const uint magnitude = code & (sign_of(format) - 1), one = 1u << format.frac_bits;
    const int exponent = magnitude >> format.frac_bits;
    const float significand = (magnitude & (one - 1)) | (exponent == 0 ? 0 : one);
    float value = significand * power_of_two(max(exponent, 1) - bias_of(format) - format.frac_bits);
    if (magnitude > format.largest) {
        value = magnitude == format.overflow && magnitude != format.nan ? INFINITY : NAN;
    }
    return as_float(as_uint(value) | (code & sign_of(format) ? 0x80000000u : 0));
}

INLINE uint encode_small(float x, Format format) {
    const int least = 1 - bias_of(format);
    const float magnitude = fmin(fabs(x), 0x1p20f);
    const int exponent = max((as_int(magnitude) >> 23) - 127, least);
    // A significand that rounds up to 2 carries into the exponent by itself.
    const uint significand = rint(magnitude * power_of_two(format.frac_bits - exponent));
    const uint code = ((exponent - least) << format.frac_bits) + significand;
    if (isnan(x) || (code > format.largest && format.overflow == format.nan)) return format.nan;
    return min(code, format.overflow) | (sign_bit_of(x) ? sign_of(format) : 0);
}

#define SMALL_FLOAT(T, storage_t, exponent_bits, frac_bits, largest, overflow, nan)   \
    typedef storage_t stored_##T;                                                     \
    INLINE Format format_##T(void) {                                                  \
        const Format format = {exponent_bits, frac_bits, largest, overflow, nan};     \
        return format;                                                                \
    }                                                                                 \
    INLINE float decode_##T(uint code) { return decode_small(code, format_##T()); }   \
    INLINE storage_t encode_##T(float x) { return encode_small(x, format_##T()); }

SMALL_FLOAT(fp8e4m3, uchar, 4, 3, 0x7e, 0x7f, 0x7f)
SMALL_FLOAT(fp8e5m2, uchar, 5, 2, 0x7b, 0x7c, 0x7e)
SMALL_FLOAT(fp6e2m3, uchar, 2, 3, 0x1f, 0x1f, 0x18)
SMALL_FLOAT(fp6e3m2, uchar, 3, 2, 0x1f, 0x1f, 0x1c)
SMALL_FLOAT(fp4e2m1, uchar, 2, 1, 0x7, 0x7, 0x6)

#if HAS_HALVES
typedef ushort stored_fp16;
INLINE float decode_fp16(ushort code) { return vload_half(0, (private const half *)&code); }
INLINE ushort encode_fp16(float x) {
    ushort code;
    vstore_half_rte(x, 0, (private half *)&code);
    return isnan(x) ? (ushort)0x7e00 : code;
}
#else
SMALL_FLOAT(fp16, ushort, 5, 10, 0x7bff, 0x7c00, 0x7e00)
#endif
INLINE float round_fp16(float x) { return decode_fp16(encode_fp16(x)); }

// A block-scaled element has its value in the low byte, and its block's scale in the high one.
#define BLOCK_SIZE 32
#define BLOCK_SCALED(T)                                                       \
    typedef ushort stored_bs32_##T;                                           \
    INLINE float decode_bs32_##T(ushort code) {                               \
        return product(decode_##T(code & 0xff), decode_fp8ue8m0(code >> 8));  \
    }

BLOCK_SCALED(fp8e4m3)
BLOCK_SCALED(fp8e5m2)
BLOCK_SCALED(fp6e2m3)
BLOCK_SCALED(fp6e3m2)
BLOCK_SCALED(fp4e2m1)
BLOCK_SCALED(mxint8)
