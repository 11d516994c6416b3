// The transcendental functions. OpenCL lets its fp32 ones err by more than TOSA does, so they are
// taken in fp64 or, on a device without it, from `wide.cl`.

#if HAS_FP64
#define IN_FP64(function)                                         \
    INLINE float function##_float(float x) {                      \
        return float_from_double(function(double_from_float(x))); \
    }

IN_FP64(cos)
IN_FP64(erf)
IN_FP64(exp)
IN_FP64(log)
IN_FP64(sin)
IN_FP64(tanh)

INLINE float sigmoid_float(float x) {
    return float_from_double(1.0 / (1.0 + exp(-double_from_float(x))));
}

INLINE float power_float(float x, float y) {
    return float_from_double(pow(double_from_float(x), double_from_float(y)));
}
#endif

INLINE float pow_float(float x, float y, bool *ok) {
    const bool is_positive =
        greater_float(x, 0.0f) || (equal_float(x, 0.0f) && greater_float(y, 0.0f));
    *ok &= isfinite(x) && isfinite(y) && is_positive;
    return power_float(x, y);
}
