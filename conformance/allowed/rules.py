"""The results that each operator's precision requirements allow.

A rule takes a matrix of operands with one row for each element. A row of one column is a known
operand. A longer row samples a range of finite operands of one sign, from end to end, and the
rule allows whatever some operand in that range allows.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .formats import BF16, BOOL, FP32, Float, Format, Integer, Mask, Values, power_of_two_below

INF = math.inf
NAN = math.nan


@dataclass(frozen=True)
class Allowed:
    """For each element, closed ranges of results and whether NaN is allowed.

    `low` and `high` have a row for each element and a column for each range. An empty range is NaN.
    In a range, -0 lies below +0.
    """

    low: Values
    high: Values
    nan: Mask

    def __or__(self, other: "Allowed") -> "Allowed":
        low = np.hstack([self.low, other.low])
        high = np.hstack([self.high, other.high])
        used = ~np.isnan(low).all(axis=0)
        return Allowed(low[:, used], high[:, used], self.nan | other.nan)

    def only(self, elements: Mask) -> "Allowed":
        """The same for these elements, and nothing for the others."""
        low, high = (np.where(elements[:, None], end, NAN) for end in (self.low, self.high))
        return Allowed(low, high, self.nan & elements)

    def widened(self, margin: Values) -> "Allowed":
        """Widens the ranges, but not the single values such as a flushed zero."""
        margin = np.where(self.low < self.high, margin, 0)
        return Allowed(self.low - margin, self.high + margin, self.nan)

    def contains(self, elements: np.ndarray, results: Values) -> Mask:
        inside = np.isnan(results) & self.nan[elements]
        results = with_ordered_zeros(results)
        lows, highs = with_ordered_zeros(self.low), with_ordered_zeros(self.high)
        for low, high in zip(lows.T, highs.T, strict=True):
            inside |= (low[elements] <= results) & (results <= high[elements])
        return inside


def with_ordered_zeros(values: Values) -> Values:
    return np.where((values == 0) & np.signbit(values), -math.ulp(0), values)


Rule = Callable[[Values], Allowed]


def between(low: Values, high: Values) -> Allowed:
    """One range for each row, from the least of `low` to the greatest of `high`.

    A range that ends at a zero has both zeros.
    """
    least = np.fmin.reduce(low, axis=1, keepdims=True)
    greatest = np.fmax.reduce(high, axis=1, keepdims=True)
    least, greatest = np.where(least == 0, -0.0, least), np.where(greatest == 0, 0.0, greatest)
    return Allowed(least, greatest, np.isnan(low).any(axis=1))


def exactly(results: Values) -> Allowed:
    return between(results, results)


def constant(value: float, elements: Mask) -> Allowed:
    return exactly(np.full((len(elements), 1), value)).only(elements)


def with_power_of_two(samples: Values) -> Values:
    """Adds the last power of two in each range. The ulp doubles there, which samples could miss."""
    least = np.abs(samples).min(axis=1, keepdims=True)
    greatest = np.abs(samples).max(axis=1, keepdims=True)
    power = np.clip(power_of_two_below(greatest), least, greatest)
    return np.hstack([samples, np.copysign(power, samples[:, :1])])


def within_bound(out: Float, reference: Values, bound: Values) -> Allowed:
    """What `tosa_reference_check_fp_bnd` accepts in fp16, bf16 and fp32."""
    unbounded = ~np.isnan(reference) & ~np.isfinite(bound)
    low = np.where(unbounded, -INF, reference - bound)
    high = np.where(unbounded, INF, reference + bound)
    low, high = (np.where(np.abs(end) > out.max, end * INF, end) for end in (low, high))
    flushed = np.abs(reference) - bound < out.normal_min
    return (
        between(low, high) | constant(0, flushed.any(axis=1)) | constant(NAN, unbounded.any(axis=1))
    )


def within_ulps(out: Float, reference: Values, ulps: float) -> Allowed:
    """What `tosa_reference_check_fp` accepts."""
    reference = with_power_of_two(reference)
    return within_bound(out, reference, out.ulp(reference) * ulps)


def error_bound(
    out: Float, magnitude: Values, factor: Values | float, floor: float = 0, divisor: int = 1
) -> Values:
    """`calcAbsErrorBound`, for a finite factor."""
    size = np.maximum(np.maximum(np.abs(magnitude), out.normal_min), floor / factor)
    return 2.0 ** -(out.fraction_bits // divisor) * size * factor


def precisely(function: Callable[[np.ndarray], np.ndarray]) -> Callable[[Values], Values]:
    """The function rounded to fp64 from a wider type. NumPy's own tanh(19) is one bit too large."""
    return lambda x: function(x.astype(np.longdouble)).astype(np.float64)


def exp(x: Values) -> Values:
    """For a tiny x, 1 + x can be a tie even in the wider type. The next term breaks it upwards."""
    return np.where(np.abs(x) < 2.0**-45, 1 + np.nextafter(x, INF), precisely(np.exp)(x))


@dataclass(frozen=True)
class Unary:
    function: Callable[[Values], Values]
    # The results for -infinity, +infinity, -0 and +0.
    table: tuple[float, float, float, float] | None
    ulps: float = 0


UNARY = {
    "ABS": Unary(np.abs, (INF, INF, 0, 0)),
    "NEGATE": Unary(np.negative, (INF, -INF, 0, 0)),
    "CEIL": Unary(np.ceil, (-INF, INF, 0, 0), ulps=0.5),
    "FLOOR": Unary(np.floor, (-INF, INF, 0, 0), ulps=0.5),
    "RECIPROCAL": Unary(np.reciprocal, (0, 0, -INF, INF), ulps=1),
    "RSQRT": Unary(lambda x: 1 / np.sqrt(x), (NAN, 0, -INF, INF), ulps=2),
    "ERF": Unary(np.vectorize(math.erf, otypes=[float]), None, ulps=5),
    "EXP": Unary(exp, (0, INF, 1, 1)),
    "LOG": Unary(precisely(np.log), (NAN, INF, -INF, -INF)),
    "SIN": Unary(precisely(np.sin), (NAN, NAN, 0, 0)),
    "COS": Unary(precisely(np.cos), (NAN, NAN, 1, 1)),
    "SIGMOID": Unary(precisely(lambda x: 1 / (1 + np.exp(-x))), (0, 1, 0.5, 0.5)),
    "TANH": Unary(precisely(np.tanh), (-1, 1, 0, 0)),
}
BINARY = {"ADD": np.add, "SUB": np.subtract, "MUL": np.multiply}


def by_formula(op: str, out: Float, x: Values) -> Allowed:
    reference = UNARY[op].function(x)
    base = 3 if out is FP32 else 1
    match op:
        case "EXP":
            bound = error_bound(out, reference, base + 2 * np.abs(x))
        case "LOG":
            bound = error_bound(out, reference, 5, floor=0.5)
        case "SIN":
            bound = np.maximum(error_bound(out, x, 2, divisor=2), math.pi * out.normal_min)
        case "COS":
            bound = error_bound(out, 1 + np.abs(x), 1, divisor=2)
        case "SIGMOID":
            bound = error_bound(out, reference, 2 * (1 + np.abs(x)))
        case "TANH":
            bound = error_bound(out, reference, 4 * (base + 2 * np.abs(x)), floor=0.5)
        case "CEIL" | "FLOOR":
            # Fractions between two results are not allowed. A range that has a third result is
            # so large that the type has no fractions there.
            first, last = reference[:, :1], reference[:, -1:]
            ends = within_ulps(out, first, 0.5) | within_ulps(out, last, 0.5)
            return ends | within_ulps(out, reference, 0.5).only(np.abs(last - first)[:, 0] > 1)
        case _:
            return within_ulps(out, reference, UNARY[op].ulps)
    return within_bound(out, reference, bound)


def unary(op: str, out: Float, x: Values) -> Allowed:
    """The operator's table where it has an entry, and its formula elsewhere."""
    allowed = by_formula(op, out, x)
    table = UNARY[op].table
    if table is None:
        return allowed
    x = x[:, :1]
    zero = x == 0
    entries = [x == -INF, x == INF, zero & np.signbit(x), zero & ~np.signbit(x)]
    listed = (zero | np.isinf(x))[:, 0]
    return allowed.only(~listed) | exactly(np.select(entries, table)).only(listed)


def clamp(out: Float, low: float, high: float, nan_mode: str, x: Values) -> Allowed:
    if nan_mode == "IGNORE":
        x = np.where(np.isnan(x), low, x)
    return within_ulps(out, np.clip(x, low, high), 0)


def binary(op: str, out: Float, draft: bool, a: Values, b: Values) -> Allowed:
    return within_ulps(out, BINARY[op](a, b), 1 if draft and out is BF16 else 0.5)


def cast_between_floats(out: Float, x: Values) -> Allowed:
    # Rounding to the nearest overflows from half an ulp above the largest value, and rounding
    # towards zero from a whole ulp above it.
    can_overflow = np.abs(x).max(axis=1) >= out.max + out.top_ulp / 2
    can_be_finite = np.abs(x).min(axis=1) < out.max + out.top_ulp
    size = with_power_of_two(np.minimum(np.abs(x), out.max + out.top_ulp / 2))
    low = np.maximum(size - out.ulp(size), 0)
    high = np.minimum(size + out.ulp(size) / 2, out.max)
    can_flush = out.is_flushable(out.round_up(low)).any(axis=1)
    sizes = (
        between(low, high).only(can_be_finite)
        | constant(INF if out.has_infinity else NAN, can_overflow)
        | constant(0, can_flush)
        | constant(NAN, np.isnan(x[:, 0]))
    )
    # Even a zero keeps its sign.
    negative, low, high = np.signbit(x[:, :1]), np.abs(sizes.low), np.abs(sizes.high)
    return Allowed(np.where(negative, -high, low), np.where(negative, -low, high), sizes.nan)


def cast(source: Format, out: Format, input_unsigned: bool, x: Values) -> Allowed:
    if out is BOOL:
        return exactly((x != 0).astype(float))
    if isinstance(source, Float):
        if isinstance(out, Float):
            return cast_between_floats(out, x)
        return exactly(np.clip(np.rint(x), out.min, out.max))
    if input_unsigned:
        x = x % 2.0 ** (8 * np.dtype(source.dtype).itemsize)
    if isinstance(out, Integer):
        return exactly(x.astype(np.int64).astype(out.dtype).astype(float))
    # A Boolean becomes exactly 0 or 1: the allowance for integers does not name it.
    return within_ulps(out, x, 0 if source is BOOL else 0.5)
