"""An output file whose elements can be moved a step at a time, whatever their type."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

Steps = npt.NDArray[np.int64]

PACKED_BITS = {"FP4E2M1": 4, "FP6E2M3": 6, "FP6E3M2": 6}
NARROW_RANGES = {"BOOL": (0, 1), "INT4": (-8, 7), "INT48": (-(2**47), 2**47 - 1)}
INFINITY = {"FP32": 0x7F80_0000, "FP16": 0x7C00, "BF16": 0x7F80, "FP8E5M2": 0x7C}


class Output:
    """Holds each element as its place in the order of its type's codes, with +0 at 0."""

    def __init__(self, path: Path, rule: dict[str, Any]) -> None:
        self.path, self.data_type = path, str(rule["data_type"])
        self.original = path.read_bytes()
        stored = np.load(path)
        self._header = self.original[: len(self.original) - stored.nbytes]
        data = np.frombuffer(stored.tobytes(), np.uint8)
        self._bits = PACKED_BITS.get(self.data_type, 8 * stored.itemsize)
        self._has_sign_bit = "FP" in self.data_type or self.data_type == "BF16"
        half = 2 ** (self._bits - 1)
        limits: tuple[int, int] = NARROW_RANGES.get(self.data_type, (-half, half - 1))
        self.least, self.most = limits
        if self.data_type == "FP8UE8M0":
            self._has_sign_bit, self.least, self.most = False, 0, 255
            self.right: Steps = data.astype(np.int64)
        elif self.data_type in PACKED_BITS:
            count = math.prod(rule["shape"])
            bits = np.unpackbits(data, count=count * self._bits, bitorder="little")
            codes = bits.reshape(count, self._bits).astype(np.int64) @ 2 ** np.arange(self._bits)
            self.right = self._reordered(codes - 2 * (codes & half))
        else:
            self.right = self._reordered(data.view(f"i{stored.itemsize}").astype(np.int64))

    def _reordered(self, values: Steps) -> Steps:
        """Turns sign and magnitude into two's complement, or back."""
        return np.where(self._has_sign_bit & (values < 0), values ^ self.most, values)

    def write(self, steps: Steps) -> None:
        codes = self._reordered(steps)
        if self.data_type in PACKED_BITS:
            bits = codes[:, None] >> np.arange(self._bits) & 1
            data = np.packbits(bits.astype(np.uint8), bitorder="little").tobytes()
        else:
            data = codes.astype(f"i{self._bits // 8}").tobytes()
        self.path.write_bytes((self._header + data).ljust(len(self.original), b"\0"))

    def with_element(self, offset: int, step: int) -> Steps:
        steps = self.right.copy()
        steps[offset] = step
        return steps

    def shifted(self, distance: int, is_alternating: bool) -> Steps:
        """Every element moved up by the same number of steps, or up and down in turn."""
        signs = np.where(is_alternating & (np.arange(self.right.size) % 2 == 1), -1, 1)
        return np.clip(self.right + distance * signs, self.least, self.most)

    def gross_errors(self, offset: int) -> set[int]:
        """Zero, the other sign, the last code (in most floats a NaN) and an infinity."""
        right = int(self.right[offset])
        errors = {0, max(-1 - right, self.least), self.most, INFINITY.get(self.data_type, 0)}
        return errors - {right}

    def landmarks(self) -> set[int]:
        """The offsets of the elements nearest to zero and farthest from it."""
        magnitudes = np.where(self.right < 0, ~self.right, self.right)
        return {int(magnitudes.argmin()), int(magnitudes.argmax())}
