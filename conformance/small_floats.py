"""Compares every code and rounding boundary of the floats of 16 bits or fewer with ml_dtypes."""

import argparse
import subprocess
import sys
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

# ml_dtypes has no mxint8, and leaves fp16 to NumPy.
FORMATS: dict[str, Any] = {
    "fp16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "fp8e4m3": ml_dtypes.float8_e4m3fn,
    "fp8e5m2": ml_dtypes.float8_e5m2,
    "fp8ue8m0": ml_dtypes.float8_e8m0fnu,
    "fp6e2m3": ml_dtypes.float6_e2m3fn,
    "fp6e3m2": ml_dtypes.float6_e3m2fn,
    "fp4e2m1": ml_dtypes.float4_e2m1fn,
}


def convert(codec: Path, direction: str, name: str, data: NDArray[Any], to: Any) -> NDArray[Any]:
    done = subprocess.run(
        [codec, direction, name], input=data.tobytes(), stdout=subprocess.PIPE, check=True
    )
    return np.frombuffer(done.stdout, to)


def boundaries(values: NDArray[np.float64]) -> NDArray[np.float32]:
    """Each value, each midpoint, the point of overflow, and the fp32 neighbours of all these.

    They are fp32 because ml_dtypes rounds an fp64 twice.
    """
    finite = np.unique(np.abs(values[np.isfinite(values)]))
    top_step = 2 * finite[-1] if finite[-1] == 2 * finite[-2] else 2 * finite[-1] - finite[-2]
    steps = np.append(finite, top_step)
    points = np.concatenate([steps, (steps[:-1] + steps[1:]) / 2, [0, np.inf]]).astype(np.float32)
    around = [np.nextafter(points, np.float32(towards)) for towards in (0, np.inf)]
    magnitudes = np.concatenate([points, *around])
    return np.concatenate([magnitudes, -magnitudes, np.array([np.nan], np.float32)])


def rounded(inputs: NDArray[np.float32], dtype: Any) -> NDArray[np.float64]:
    """What ml_dtypes makes of the inputs, but for two cases where we differ on purpose."""
    expected = inputs.astype(dtype).astype(np.float64)
    if dtype is ml_dtypes.float8_e8m0fnu:
        # The specification rounds to the nearest. ml_dtypes rounds up from the smallest scale.
        expected[(inputs > 2.0**-127) & (inputs < 1.5 * 2.0**-127)] = 2.0**-127
    # Where a format has no NaN, the specification names no result. ml_dtypes gives -0. We give
    # the largest power of two, as Arm's model does.
    expected[np.isnan(inputs) & (expected == 0)] = 2.0 ** (ml_dtypes.finfo(dtype).maxexp - 1)
    return expected


def mismatches(what: str, given: NDArray[Any], ours: NDArray[Any], expected: NDArray[Any]) -> int:
    """Prints the values that differ. Zeros have signs, and any NaN equals any NaN."""
    ours, expected = ours.astype(np.float64), expected.astype(np.float64)
    same = (ours.view(np.uint64) == expected.view(np.uint64)) | np.isnan(ours) & np.isnan(expected)
    print(f"{what}: {same.sum()} of {same.size} agree")
    for i in np.flatnonzero(~same)[:10]:
        print(f"  {given[i]!r}: ours {ours[i]}, expected {expected[i]}")
    return int((~same).sum())


def check(codec: Path, name: str, dtype: Any) -> int:
    codes = np.arange(2 ** ml_dtypes.finfo(dtype).bits, dtype=f"u{np.dtype(dtype).itemsize}")
    values = codes.view(dtype).astype(np.float64)
    decoded = convert(codec, "decode", name, codes, np.float64)
    inputs = boundaries(values)
    encoded = convert(codec, "encode", name, inputs.astype(np.float64), dtype)
    return mismatches(f"{name} codes", codes, decoded, values) + mismatches(
        f"{name} roundings", inputs, encoded, rounded(inputs, dtype)
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m conformance.small_floats", description=__doc__)
    parser.add_argument("codec", type=Path, help="built by `cargo build --example codec`")
    codec = parser.parse_args().codec.resolve()
    with np.errstate(over="ignore", invalid="ignore"):
        return int(sum(check(codec, name, dtype) for name, dtype in FORMATS.items()) > 0)


if __name__ == "__main__":
    sys.exit(main())
