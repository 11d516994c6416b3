// What every program starts with: index arithmetic, and the way to report a broken REQUIRE.
//
// The host defines a HAS_ macro for each `Feature` that the device can be trusted with. No tensor
// on the device has 2^31 elements, so offsets are 32 bits wide.

#pragma OPENCL FP_CONTRACT OFF

#define INLINE static inline __attribute__((always_inline))
#define RARELY_CALLED static __attribute__((noinline))

// A GPU keeps an array in registers only if its loops are unrolled. Elsewhere that would only make
// the compiler slow.
#if IS_GPU
#define UNROLL _Pragma("unroll")
#else
#define UNROLL
#endif
#define NO_UNROLL _Pragma("unroll 1")

// Neighbouring elements, which are moved at once as `whole`.
#define LANES_OF(element_t, whole_t) union { whole_t whole; element_t at[LANES]; }

// A size, with what it takes to divide numbers below 2^31 by it in one multiplication.
typedef struct { uint size, magic, shift; } Divisor;

INLINE uint quotient(uint n, Divisor divisor) {
    return (mul_hi(n, divisor.magic) + n) >> divisor.shift;
}

// Takes the innermost coordinate, of an axis of this size, off a row-major offset.
INLINE uint split(uint *offset, Divisor axis) {
    const uint outer = quotient(*offset, axis), coordinate = *offset - outer * axis.size;
    *offset = outer;
    return coordinate;
}

// The only way in which kernels order 64-bit integers. Mesa 22 gets `(long)x < 0` wrong for an int.
INLINE bool is_less(long a, long b) {
#if HAS_COMPARISON
    return a < b;
#else
    const int high_a = a >> 32, high_b = b >> 32;
    return high_a < high_b || (high_a == high_b && (uint)a < (uint)b);
#endif
}

// Kernels only say that a REQUIRE failed. The host then has the reference name the element.
INLINE void report(bool ok, global uint *status) {
    if (!ok) atomic_or(status, 1u);
}
