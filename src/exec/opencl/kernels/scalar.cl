// The elementwise operators, for one element. Where a REQUIRE fails they clear `*ok`, and give
// some value without ever trapping. `bits` is the width of the operands' type.

// One of the runs of axes that a broadcast operand shares with the output.
typedef struct { Divisor inner, size; uint stride; } Term;

// That run's part of the operand's offset, for the output at `index`.
INLINE uint term(uint index, Term run) {
    uint outer = quotient(index, run.inner);
    return split(&outer, run.size) * run.stride;
}

INLINE long zero_extend(long x, int bits) { return x & (ULONG_MAX >> (64 - bits)); }
INLINE long least_int(int bits) { return LONG_MIN >> (64 - bits); }
INLINE long max_int(long a, long b, bool propagate) { return is_less(a, b) ? b : a; }
INLINE long min_int(long a, long b, bool propagate) { return is_less(a, b) ? a : b; }
INLINE bool equal_int(long a, long b) { return a == b; }
INLINE bool greater_int(long a, long b) { return is_less(b, a); }
INLINE bool greater_equal_int(long a, long b) { return !is_less(a, b); }

INLINE long clamp_int(long x, long least, long most) {
    return min_int(max_int(x, least, false), most, false);
}
INLINE long clip_int(long x, int bits) { return clamp_int(x, least_int(bits), ~least_int(bits)); }

INLINE long fitting(long x, int bits, bool *ok) {
    *ok &= (long)((ulong)x << (64 - bits)) >> (64 - bits) == x;
    return x;
}

INLINE long add_int(long a, long b, int bits, bool *ok) {
    const long sum = (ulong)a + (ulong)b;
    if (bits == 64) *ok &= !is_less((a ^ sum) & (b ^ sum), 0);
    return fitting(sum, bits, ok);
}

INLINE long sub_int(long a, long b, int bits, bool *ok) {
    const long difference = (ulong)a - (ulong)b;
    if (bits == 64) *ok &= !is_less((a ^ b) & (a ^ difference), 0);
    return fitting(difference, bits, ok);
}

INLINE long mul_int(long a, long b, int shift, int bits, bool *ok) {
    const long low_bits = (ulong)a * (ulong)b;
    if (bits != 32 || shift == 0) return low_bits;
    // Adding the half before the shift could overflow.
    return fitting(((low_bits >> (shift - 1)) + 1) >> 1, 32, ok);
}

INLINE long div_int(long a, long b, int bits, bool *ok) {
    const bool is_defined = b != 0 && (a != least_int(bits) || b != -1);
    const long divisor = is_defined ? b : 1;
    *ok &= is_defined;
    return bits == 64 ? a / divisor : (int)a / (int)divisor;
}

INLINE long abs_int(long x, int bits, bool *ok) {
    return is_less(x, 0) ? sub_int(0, x, bits, ok) : x;
}

INLINE long negate_int(long x, long input_zp, long output_zp, int bits, bool *ok) {
    const long negated = sub_int(input_zp, x, max(bits, 32), ok);
    return bits < 32 ? clip_int(negated + output_zp, bits) : negated;
}

INLINE int shift_count(long shift, int bits, bool *ok) {
    *ok &= (shift & (bits - 1)) == shift;
    return shift & (bits - 1);
}

INLINE long shift_right(long x, int shift, bool rounds) {
    return (x >> shift) + (rounds && shift > 0 ? x >> (shift - 1) & 1 : 0);
}

INLINE int lookup_int16(global const short *table, int x, bool *ok) {
    const int index = (x + 32768) >> 7, base = table[index];
    return base * 128 + fitting(table[index + 1] - base, 16, ok) * (x & 0x7f);
}

INLINE long apply_scale(long value, int multiplier, int shift, bool double_round) {
    long half_unit = 1L << (shift - 1);
    if (double_round && shift > 31) half_unit += is_less(value, 0) ? -(1 << 30) : 1 << 30;
    return (long)((ulong)value * multiplier + half_unit) >> shift;
}

// A value that fits its shift gives at most 2^30, so nothing after it can overflow.
INLINE int scale_32(int value, int multiplier, int shift, bool double_round, bool *ok) {
    *ok &= (uint)(value >> min(shift - 1, 31)) + 1 <= 1;
    if (double_round) return apply_scale(value, multiplier, shift, true);
    // The same rounding, with less 64-bit arithmetic.
    return (int)((uint)((long)value * multiplier >> (shift - 1)) + 1) >> 1;
}

INLINE int scale_16(long value, int multiplier, int shift, int output_zp, bool *ok) {
    const long scaled = fitting(apply_scale(value, multiplier, shift, false), 32, ok);
    return fitting(scaled + output_zp, 32, ok) - output_zp;
}

INLINE long scale_inexact(long value, int multiplier, int shift) {
    const float scaled = product(product(float_from_int(value), float_from_int(multiplier)),
                                 power_of_two(-shift));
    return rint(clamp(scaled, -0x1p40f, 0x1p40f));
}

INLINE long int_from_float(float x, int bits, bool *ok) {
    *ok &= !isnan(x);
    return clip_int((long)rint(fmin(fmax(x, -0x1p31f), 0x1p31f)), bits);
}

// The integer cut to 24 bits, the last of which stands for all that are lost. Rounding that to a
// narrower float is the same as rounding the integer itself.
INLINE float sticky_float(long x) {
    int lost;
    const float kept = sticky_bits(abs(x), 24, &lost), value = kept * power_of_two(lost);
    return is_less(x, 0) ? -value : value;
}

// Which of two zeros these give is part of their definition, so they choose between bits: a
// compiler may turn a choice between floats into its own maximum.
INLINE float max_float(float a, float b, bool propagate) {
    const bool takes_a =
        isnan(a) || isnan(b) ? (isnan(a) != 0) == propagate : greater_equal_float(a, b);
    return as_float(takes_a ? as_uint(a) : as_uint(b));
}

INLINE float min_float(float a, float b, bool propagate) {
    const bool takes_a = isnan(a) || isnan(b) ? (isnan(a) != 0) == propagate : greater_float(b, a);
    return as_float(takes_a ? as_uint(a) : as_uint(b));
}
