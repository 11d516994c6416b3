// What every program starts with: index arithmetic, and the way to report a broken REQUIRE.
//
// The host puts its #defines before this file. No tensor on the device has 2^31 elements, so
// offsets are 32 bits wide.

#pragma OPENCL FP_CONTRACT OFF

#define INLINE static inline __attribute__((always_inline))

// A GPU keeps an array in registers only if its loops are unrolled. Elsewhere that would only make
// the compiler slow.
#if IS_GPU
#define UNROLL _Pragma("unroll")
#else
#define UNROLL
#endif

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

// Kernels only say that a REQUIRE failed. The host then has the reference name the element.
INLINE void report(bool ok, global uint *status) {
    if (!ok) atomic_or(status, 1u);
}
