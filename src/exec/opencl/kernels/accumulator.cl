// Arithmetic in the type `acc`: floats are rounded after each step, and integers must not overflow.

#if ACC_IS_FLOAT
typedef float Sum;
typedef float4 Sum4;
INLINE Sum add_unrounded(Sum a, Sum b, bool *ok) { return add_float(a, b); }
INLINE Sum times(Sum a, Sum b) { return round_acc(product(a, b)); }
INLINE Sum larger(Sum a, Sum b, bool propagate) { return max_float(a, b, propagate); }
INLINE Sum smaller(Sum a, Sum b, bool propagate) { return min_float(a, b, propagate); }
INLINE bool exceeds(Sum a, Sum b) { return greater_float(a, b); }
INLINE bool is_nan(Sum x) { return isnan(x); }
// The zero point of floats is zero.
INLINE Sum centred(Sum x, Sum zero_point) { return x; }
#else
#if ACC_BITS == 32
typedef int Sum;
typedef int4 Sum4;
INLINE Sum add_unrounded(Sum a, Sum b, bool *ok) {
    const int sum = (uint)a + (uint)b;
    *ok &= ((a ^ sum) & (b ^ sum)) >= 0;
    return sum;
}
INLINE bool exceeds(Sum a, Sum b) { return a > b; }
#else
typedef long Sum;
typedef long4 Sum4;
INLINE Sum add_unrounded(Sum a, Sum b, bool *ok) { return add_int(a, b, ACC_BITS, ok); }
INLINE bool exceeds(Sum a, Sum b) { return is_less(b, a); }
#endif
// No type row has factors whose product overflows.
INLINE Sum times(Sum a, Sum b) { return a * b; }
INLINE Sum larger(Sum a, Sum b, bool propagate) { return exceeds(a, b) ? a : b; }
INLINE Sum smaller(Sum a, Sum b, bool propagate) { return exceeds(a, b) ? b : a; }
INLINE bool is_nan(Sum x) { return false; }
INLINE Sum centred(Sum x, Sum zero_point) { return x - zero_point; }
#endif

INLINE Sum plus(Sum a, Sum b, bool *ok) { return round_acc(add_unrounded(a, b, ok)); }

#if HAS_BIAS
INLINE Sum with_bias(Sum acc, out_t bias, bool *ok) {
    return add_unrounded(round_out(acc), decode_out(bias), ok);
}
#endif
