"""Digests of tensor files, and a cache of Arm's, so that only the first pass waits for Arm."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from conformance import arm
from conformance.suite import Test

FORMAT_VERSION = 1

# The types that have more than one NaN. A .npy file alone does not tell the small ones apart.
NAN_TYPES: dict[str, Any] = {
    "FP32": np.float32,
    "FP16": np.float16,
    "BF16": ml_dtypes.bfloat16,
    "FP8E4M3": ml_dtypes.float8_e4m3fn,
    "FP8E5M2": ml_dtypes.float8_e5m2,
}


def digest(array: NDArray[Any]) -> str:
    return f"{array.dtype.str} {list(array.shape)} {hashlib.sha256(array.tobytes()).hexdigest()}"


def load_output(path: Path, data_type: str | None) -> NDArray[Any]:
    """Loads a tensor, with one bit pattern for all its NaNs."""
    array: NDArray[Any] = np.load(path)
    floats = np.float64 if array.dtype == np.float64 else NAN_TYPES.get(data_type or "")
    if floats is not None and array.itemsize == np.dtype(floats).itemsize:
        values = array.view(floats)
        with np.errstate(invalid="ignore"):
            values[np.isnan(values)] = np.nan
    return array


def of_inputs(folder: Path) -> dict[str, str]:
    """The digest of each .npy file in a folder, NaNs as they are."""
    return {path.name: digest(np.load(path)) for path in sorted(folder.glob("*.npy"))}


def of_outputs(test: Test, folder: Path) -> dict[str, str]:
    """The digest of each .npy file in a folder of outputs; any NaN equals any NaN."""
    types = {
        file: test.compliance.get(name, {}).get("data_type")
        for name, file in test.output_files().items()
    }
    return {
        path.name: digest(load_output(path, types.get(path.name)))
        for path in sorted(folder.glob("*.npy"))
    }


@dataclass(frozen=True)
class Record:
    """What Arm's tools made of one test, in plain or in precise mode."""

    inputs: dict[str, str]
    exit_code: int
    outputs: dict[str, str]


@dataclass(frozen=True)
class Cache:
    """One file per test, named by the test's contents and the version of Arm's tools."""

    folder: Path

    def _path(self, test: Test, precise: bool) -> Path:
        versions = f"v{FORMAT_VERSION}-tosa-tools-{arm.VERSION}"
        return self.folder / versions / f"{test.fingerprint()}{'-precise' * precise}.json"

    def acceptance(self, test: Test, outputs: dict[str, str]) -> Path:
        """A file that exists once tosa_verify has accepted outputs with these digests."""
        return self._path(test, False).with_suffix(
            f".accepted-{hashlib.sha256(json.dumps(outputs).encode()).hexdigest()}"
        )

    def get(self, test: Test, precise: bool) -> Record | None:
        path = self._path(test, precise)
        return Record(**json.loads(path.read_bytes())) if path.exists() else None

    def put(self, test: Test, precise: bool, record: Record) -> None:
        path = self._path(test, precise)
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}")
        partial.write_text(json.dumps(asdict(record)))
        partial.replace(path)
