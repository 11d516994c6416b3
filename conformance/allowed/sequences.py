"""What an operator may give when its operand `t` is the written result of an inexact operator.

By "Operator sequence precision requirement", it may have been handed any value that rounds to `t`.
The text leaves some of those values in doubt, so there is a narrow reading and a wide one.
"""

import math
import sys

import numpy as np

from .formats import FP32, Float, Values, next_above, next_below
from .rules import INF, UNARY, Allowed, Rule, between

SAMPLES = 65
# These operators' bounds grow with the operand, until they allow anything.
GROWING_BOUNDS = ("EXP", "SIN", "COS", "SIGMOID", "TANH")
# The wide reading's error for them, on an operand that is beyond its type's range.
ERROR_BEYOND_RANGE = 0.25


def sizes_that_round_to(format_: Float, t: Values, wide: bool) -> tuple[Values, Values]:
    """The least and the greatest finite, nonzero magnitude that may have been written as `t`."""
    overflow = format_.max + format_.top_ulp
    size = np.where(np.isfinite(t), np.abs(t), overflow)
    least = (size + next_below(format_, size)) / 2
    greatest = (size + np.minimum(next_above(format_, size), overflow)) / 2
    if wide:
        smallest, largest = math.ulp(0), sys.float_info.max
        if format_.may_flush:
            greatest = np.where(t == 0, format_.normal_min, greatest)
    else:
        smallest = min(FP32.normal_min, format_.subnormal_min / 4)
        largest = max(FP32.max, overflow)
        odd = size / format_.ulp(size) % 2 == 1
        least = np.where(odd, np.nextafter(least, INF), least)
        greatest = np.where(odd, np.nextafter(greatest, 0), greatest)
    return np.where(t == 0, smallest, least), np.where(np.isfinite(t), greatest, largest)


def handed_on(op: str, rule: Rule, format_: Float, t: Values, wide: bool) -> Allowed:
    """What `t` allows, and every finite value that rounds to it."""
    least, greatest = sizes_that_round_to(format_, t, wide)
    sizes = np.linspace(least, greatest, SAMPLES, axis=1)
    x = np.copysign(sizes, t[:, None])
    allowed = rule(x)
    if op in GROWING_BOUNDS:
        reference = UNARY[op].function(x)
        error = ERROR_BEYOND_RANGE if wide else 0
        beyond_range = between(reference - error, reference + error)
        allowed = allowed.only(np.isfinite(t)) | beyond_range.only(np.isinf(t))
    if op in ("SIN", "COS") and wide:
        # A peak can lie between two samples. The second derivative is at most 1.
        step = (greatest - least) / (SAMPLES - 1)
        allowed = allowed.widened(np.minimum(step**2 / 8, 2)[:, None])
    allowed = allowed.only(~np.isnan(t)) | rule(t[:, None])
    if not format_.has_infinity:
        # NaN is how this type writes an overflow of either sign.
        for overflowed in (sizes, -sizes):
            allowed |= (rule(overflowed) | rule(overflowed[:, :1] * INF)).only(np.isnan(t))
    return allowed


def readings(
    op: str, rule: Rule, format_: Float, t: Values, precise: Values
) -> tuple[list[Allowed], list[Allowed]]:
    """The narrow and the wide reading, each without and with flushing of the operand.

    `precise` is the first operator's result before it was rounded.
    """
    narrow = handed_on(op, rule, format_, t, wide=False)
    wide = handed_on(op, rule, format_, t, wide=True)
    if not format_.may_flush:
        return [narrow], [wide]
    # The first operator may hand on a subnormal result, and flush it only when it is written.
    written_as_zero = (t == 0) & (np.signbit(t) == np.signbit(precise))
    narrow |= rule(precise[:, None]).only(written_as_zero & format_.is_flushable(precise))

    tiny = np.abs(t) <= format_.normal_min
    flushed = rule(format_.flush(t)[:, None])
    zero = rule(np.copysign(0.0, t)[:, None])
    narrow_flushed = narrow.only(~tiny) | flushed
    wide_flushed = wide.only(~format_.is_flushable(t)) | zero.only(tiny)
    return [narrow, narrow_flushed], [wide, wide_flushed]
