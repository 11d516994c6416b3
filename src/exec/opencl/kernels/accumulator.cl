// Arithmetic in the type `acc`: floats are rounded after each step, and integers must not overflow.

#if ACC_IS_FLOAT
typedef float Sum;
INLINE Sum add_unrounded(Sum a, Sum b, bool *ok) { return a + b; }
INLINE Sum times(Sum a, Sum b) { return round_acc(product(a, b)); }
INLINE Sum larger(Sum a, Sum b, bool propagate) { return max_float(a, b, propagate); }
INLINE Sum smaller(Sum a, Sum b, bool propagate) { return min_float(a, b, propagate); }
#else
typedef long Sum;
INLINE Sum add_unrounded(Sum a, Sum b, bool *ok) { return add_int(a, b, ACC_BITS, ok); }
INLINE Sum times(Sum a, Sum b) { return a * b; }
INLINE Sum larger(Sum a, Sum b, bool propagate) { return max(a, b); }
INLINE Sum smaller(Sum a, Sum b, bool propagate) { return min(a, b); }
#endif

INLINE Sum plus(Sum a, Sum b, bool *ok) { return round_acc(add_unrounded(a, b, ok)); }
