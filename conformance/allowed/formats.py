"""TOSA's element types. Values of every type are held as fp64, which represents them exactly."""

from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]
Mask = NDArray[np.bool_]


def power_of_two_below(values: Values) -> Values:
    """The largest power of two that is no greater than each magnitude."""
    return np.ldexp(0.5, np.frexp(values)[1])


@dataclass(frozen=True)
class Float:
    name: str
    dtype: Any
    fraction_bits: int
    normal_min: float
    max: float
    may_flush: bool = True
    has_infinity: bool = True

    @property
    def subnormal_min(self) -> float:
        return self.normal_min * 2.0**-self.fraction_bits

    @property
    def top_ulp(self) -> float:
        return float(self.ulp(np.array(self.max)))

    def ulp(self, values: Values) -> Values:
        """The specification's unit in the last place, which is 0 at zero and at infinity."""
        unit = np.maximum(power_of_two_below(values), self.normal_min) * 2.0**-self.fraction_bits
        return np.where(np.isfinite(values) & (values != 0), unit, 0.0)

    def round_up(self, values: Values) -> Values:
        ulp = self.ulp(values)
        rounded = np.where(ulp > 0, np.ceil(values / ulp) * ulp, values)
        rounded = np.where(rounded > self.max, np.inf, rounded)
        return np.where(np.isfinite(values), np.maximum(rounded, -self.max), values)

    def holds(self, rounded: Values) -> Mask:
        return ~np.isinf(rounded) | self.has_infinity

    def is_flushable(self, values: Values) -> Mask:
        return (values != 0) & (np.abs(values) < self.normal_min) & self.may_flush

    def flush(self, values: Values) -> Values:
        return np.where(self.is_flushable(values), np.copysign(0.0, values), values)

    def specials(self) -> Values:
        largest_subnormal = self.normal_min - self.subnormal_min
        sizes = np.array([0, self.subnormal_min, largest_subnormal, self.normal_min, self.max])
        values = np.concatenate([sizes, -sizes, [np.inf, -np.inf, np.nan]])
        return values[self.holds(values)]


@dataclass(frozen=True)
class Integer:
    name: str
    dtype: Any
    min: int
    max: int

    def round_up(self, values: Values) -> Values:
        return np.ceil(values)

    def holds(self, rounded: Values) -> Mask:
        return (rounded >= self.min) & (rounded <= self.max)

    def is_flushable(self, values: Values) -> Mask:
        return np.zeros(values.shape, bool)

    def flush(self, values: Values) -> Values:
        return values

    def specials(self) -> Values:
        return np.unique(np.array([self.min, 0, self.max], np.float64))


Format = Float | Integer

FP32 = Float("FP32", np.float32, 23, 2.0**-126, 2.0**128 - 2.0**104)
BF16 = Float("BF16", ml_dtypes.bfloat16, 7, 2.0**-126, 2.0**128 - 2.0**120)
FP16 = Float("FP16", np.float16, 10, 2.0**-14, 65504.0)
FP8E5M2 = Float("FP8E5M2", ml_dtypes.float8_e5m2, 2, 2.0**-14, 57344.0, may_flush=False)
FP8E4M3 = Float(
    "FP8E4M3", ml_dtypes.float8_e4m3fn, 3, 2.0**-6, 448.0, may_flush=False, has_infinity=False
)
BOOL = Integer("BOOL", np.bool_, 0, 1)
INT8 = Integer("INT8", np.int8, -(2**7), 2**7 - 1)
INT16 = Integer("INT16", np.int16, -(2**15), 2**15 - 1)
INT32 = Integer("INT32", np.int32, -(2**31), 2**31 - 1)
# Only the part of int64 in which fp64 counts exactly.
INT64 = Integer("INT64", np.int64, -(2**52), 2**52)

WIDE_FLOATS = (FP16, BF16, FP32)
FP8S = (FP8E4M3, FP8E5M2)
INTEGERS = (INT8, INT16, INT32)


def round_down(format_: Format, values: Values) -> Values:
    return -format_.round_up(-values)


def next_above(format_: Format, values: Values) -> Values:
    return format_.round_up(np.nextafter(values, np.inf))


def next_below(format_: Format, values: Values) -> Values:
    return -next_above(format_, -values)
