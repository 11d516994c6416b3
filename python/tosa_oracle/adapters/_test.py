"""The test of one request, and its tensors as the plain bytes that most runtimes take."""

import json
import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

# For each type that fills whole bytes in memory, its name in MLIR and its type in a `.npy` file.
_TYPES = {
    "BOOL": ("i1", "?"),
    "INT4": ("i4", "i1"),
    "INT8": ("i8", "i1"),
    "INT16": ("i16", "<i2"),
    "INT32": ("i32", "<i4"),
    "INT48": ("i48", "<i8"),
    "INT64": ("i64", "<i8"),
    "FP8E4M3": ("f8E4M3FN", "V1"),
    "FP8E5M2": ("f8E5M2", "u1"),
    "FP16": ("f16", "<f2"),
    "BF16": ("bf16", "V2"),
    "FP32": ("f32", "<f4"),
}
# How many high bits of an element's bytes hold nothing.
_SPARE_BITS = {"i1": 7, "i4": 4, "i48": 16}
_TENSOR = re.compile(r'tensor<((?:[\d?]+x)*)([^>]+)>(?: \{tosa.tensor_name = "([^"]*)"\})?')


@dataclass(frozen=True)
class Tensor:
    """An input or an output."""

    file: Path
    element: str
    """MLIR's name for its type."""
    shape: tuple[int, ...]

    @classmethod
    def input(cls, file: Path, element: str) -> "Tensor":
        return cls(file, element, np.load(file, mmap_mode="r").shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        for element, code in _TYPES.values():
            if element == self.element:
                return np.dtype(code)
        raise NotImplementedError(f"the adapter cannot pass {self.element}")

    @property
    def size(self) -> int:
        """In bytes."""
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def spelling(self) -> str:
        """Such as `2x3xf32`."""
        return "x".join([*map(str, self.shape), self.element])

    def read(self) -> bytes:
        return bytes(np.load(self.file).tobytes())

    def write(self, data: bytes) -> None:
        array = np.frombuffer(data, "u1" if self.element == "i1" else self.dtype)
        if spare := _SPARE_BITS.get(self.element):
            array = (array << spare) >> spare
        np.save(self.file, array.view(self.dtype).reshape(self.shape))


class Test:
    def __init__(self, request: dict[str, Any]) -> None:
        self.descriptor = json.loads(Path(request["desc"]).read_text())
        self.compile_only: bool = request["compile_only"]
        self._mlir: str | None = request["mlir"]
        self.tosa = Path(self.descriptor["tosa_file"])

    @property
    def mlir(self) -> Path:
        if self._mlir is None:
            raise NotImplementedError("MLIR cannot express the graph")
        return Path(self._mlir)

    def _signature(self) -> tuple[str, str]:
        with self.mlir.open() as lines:
            line = next(line for line in lines if "func.func @main(" in line)
        arguments, _, results = line.partition(") -> ")
        return arguments, results

    @property
    def has_unknown_sizes(self) -> bool:
        return re.search(r"tensor<[\dx]*\?", self.mlir.read_text()) is not None

    @property
    def has_variables(self) -> bool:
        return re.search(r"^\s*tosa\.variable ", self.mlir.read_text(), re.MULTILINE) is not None

    def declared_types(self) -> tuple[list[str], list[str]]:
        """The types of `@main`'s arguments and results, which may have unknown sizes."""
        arguments, results = (
            [f"tensor<{sizes}{element}>" for sizes, element, _ in _TENSOR.findall(part)]
            for part in self._signature()
        )
        return arguments, results

    def inputs(self) -> list[Tensor]:
        """In the order of `@main`'s arguments."""
        files = dict(zip(self.descriptor["ifm_name"], self.descriptor["ifm_file"], strict=True))
        arguments = _TENSOR.findall(self._signature()[0])
        found = [(files.get(_unescaped(name)), element) for _, element, name in arguments]
        if not all(file and Path(file).exists() for file, _ in found):
            raise NotImplementedError("an input has no file")
        return [Tensor.input(Path(str(file)), element) for file, element in found]

    def outputs(self) -> list[Tensor]:
        details = self.descriptor.get("test_details", {})
        described = zip(
            details.get("output_types", []), details.get("output_shapes", []), strict=True
        )
        return [
            Tensor(Path(file), _TYPES.get(dtype, (dtype,))[0], tuple(shape or ()))
            for file, (dtype, shape) in zip(self.descriptor["ofm_file"], described, strict=False)
        ]

    @property
    def is_negative(self) -> bool:
        """Whether the graph breaks a rule. A tool that has accepted it need not run it."""
        return bool(self.descriptor.get("expected_failure"))


def _unescaped(name: str) -> str:
    """MLIR writes a byte that is not plain as a backslash and two hex digits."""

    def byte(match: re.Match[bytes]) -> bytes:
        return b"\\" if match[1] == b"\\" else bytes([int(match[1], 16)])

    return re.sub(rb"\\(\\|[0-9A-Fa-f]{2})", byte, name.encode()).decode(errors="replace")
