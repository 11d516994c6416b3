"""Makes the files in tests/data/graphs with Arm's serializer and flatc."""

import argparse
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from tosa_tools import tosa_serializer as ts

from conformance import arm

# tests/it/graph_files.rs expects these values.
INTEGERS: dict[str, tuple[Any, list[int]]] = {
    "BOOL": (np.bool_, [1, 0, 1]),
    "INT4": (np.int8, [-7, 7, -1]),
    "INT8": (np.int8, [-128, 127, -1]),
    "INT16": (np.int16, [-(2**15), 2**15 - 1, -1]),
    "INT32": (np.int32, [-(2**31), 2**31 - 1, -1]),
    "INT48": (np.int64, [-(2**47), 2**47 - 1, -1]),
    "INT64": (np.int64, [-(2**63), 2**63 - 1, -1]),
}
FLOATS: dict[str, Any] = {
    "FP32": np.float32,
    "FP16": np.float16,
    "BF16": ml_dtypes.bfloat16,
    "FP8E4M3": ml_dtypes.float8_e4m3fn,
    "FP8E5M2": ml_dtypes.float8_e5m2,
    "FP6E2M3": ml_dtypes.float6_e2m3fn,
    "FP6E3M2": ml_dtypes.float6_e3m2fn,
    "FP4E2M1": ml_dtypes.float4_e2m1fn,
}
VALUES = np.resize([0.5, -1.0, 1.5, 2.0, -3.0, 6.0, 0.0], 64)
SCALES = np.array([0.25, 8.0]).astype(ml_dtypes.float8_e8m0fnu)


def constants(**options: int) -> bytes:
    """A graph whose outputs are a constant of each kind."""
    graph = ts.TosaSerializer("", **options)

    def add(name: str, shape: list[int], dtype: Any, *data: Any) -> None:
        graph.addOutputTensor(graph.addConst(shape, dtype, *data, name=name.lower()))

    for name, (stored, values) in INTEGERS.items():
        add(name, [3], getattr(ts.DType, name), np.array(values, stored))
    for name, stored in FLOATS.items():
        add(name, [32], getattr(ts.DType, name), VALUES[:32].astype(stored))
    add("FP8UE8M0", [2], ts.DType.FP8UE8M0, SCALES)
    for name in ("FP4E2M1", "FP6E3M2", "FP8E4M3"):
        dtype = getattr(ts.ScaledDType, f"BS32_FP8UE8M0_{name}")
        add(f"bs32_{name}", [2, 32], dtype, VALUES.astype(FLOATS[name]), SCALES)
    graph.addConst([2], ts.DType.SHAPE, np.array([5, 2**40]), name="shape")
    graph.addConst([0], ts.DType.SHAPE, np.array([], np.int64), name="scalar_shape")
    return bytes(graph.serialize())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    graph = folder / "constants.tosa"
    graph.write_bytes(constants())
    # Past this cap, the serializer lays the file out as it does past 2 GiB.
    (folder / "constants_outside.tosa").write_bytes(constants(fb_size_cap=256))
    for name in ("unquoted", "strict"):
        flags = ["--json", "--strict-json"] if name == "strict" else ["--json"]
        arm.call(arm.FLATC, *flags, "-o", folder, arm.SCHEMA, "--", graph).check_returncode()
        graph.with_suffix(".json").rename(folder / f"constants_{name}.json")


if __name__ == "__main__":
    main()
