"""One node with its data, and the same work for NumPy and ONNX Runtime."""

import functools
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]

# The types by their names in MLIR.
DTYPES = {
    "i1": "bool",
    "i8": "int8",
    "i16": "int16",
    "i32": "int32",
    "f16": "float16",
    "f32": "float32",
}
NAMES = {dtype: name for name, dtype in DTYPES.items()}


@functools.lru_cache(maxsize=32)
def data(ty: str, shape: Shape, low: float = -4, high: float = 4, seed: int = 0) -> Array:
    """Seeded values from `low` up to `high`. Booleans ignore the range."""
    dice = np.random.default_rng(seed)
    if ty == "i1":
        return np.asarray(dice.random(shape) < 0.5)
    reals = dice.uniform(low, high, shape)
    return np.asarray(np.floor(reals) if ty[0] == "i" else reals, DTYPES[ty])


def values(ty: str, shape: Shape, seed: int = 0) -> Array:
    """Seeded values of a usual size for the type."""
    most = {"i8": 127, "i16": 32767, "i32": 1000}.get(ty, 4)
    return data(ty, shape, -most, most, seed)


@dataclass(frozen=True)
class Const:
    """An operand that the graph holds. A bare array is an input, and a list is a shape."""

    array: Array


def scalar(ty: str, value: float = 0) -> Const:
    return Const(np.array([value], DTYPES[ty]))


Operand = Array | Const | list[int]


@dataclass(frozen=True)
class Onnx:
    """A node, with its operands in ONNX's own layout. `None` leaves an operand out."""

    op: str
    operands: Sequence[Array | Const | list[int] | None]
    attributes: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Case:
    op: str
    label: str
    operands: Sequence[Operand]
    output: tuple[str, Shape]
    attributes: str = ""
    numpy: Callable[[], Any] | None = None
    onnx: Onnx | None = None
    outputs: int = 1

    @property
    def name(self) -> str:
        first = self.operands[1 if self.op == "select" else 0]
        assert isinstance(first, np.ndarray)
        return f"{self.op.upper()} {NAMES[first.dtype.name]} {self.label}"

    def write(self, folder: Path) -> None:
        """Writes `graph.mlir`, the inputs, and a descriptor that names `graph.tosa`."""
        arguments, lines, types, inputs = [], [], [], []
        for i, operand in enumerate(self.operands):
            if isinstance(operand, list):
                types.append(f"!tosa.shape<{len(operand)}>")
                entries = f"dense<{operand}> : tensor<{len(operand)}xindex>"
                lines.append(f"%x{i} = tosa.const_shape {{values = {entries}}} : () -> {types[i]}")
            elif isinstance(operand, Const):
                types.append(_type_of(operand.array))
                dense = f'dense<"0x{operand.array.tobytes().hex()}"> : {types[i]}'
                lines.append(f'%x{i} = "tosa.const"() <{{values = {dense}}}> : () -> {types[i]}')
            else:
                types.append(_type_of(operand))
                arguments.append(f"%x{i}: {types[i]}")
                inputs.append(f"x{i}")
                np.save(folder / f"x{i}.npy", operand)
        outputs = [f"y{i}" for i in range(self.outputs)]
        results = ", ".join(f"%{name}" for name in outputs)
        result_types = ", ".join([_tensor(*self.output)] * self.outputs)
        operands = ", ".join(f"%x{i}" for i in range(len(types)))
        lines += [
            f"{results} = tosa.{self.op} {operands} {{{self.attributes}}}"
            f" : ({', '.join(types)}) -> ({result_types})",
            f"return {results} : {result_types}",
        ]
        head = f"func.func @main({', '.join(arguments)}) -> ({result_types}) {{"
        (folder / "graph.mlir").write_text("\n".join([head, *lines, "}\n"]))
        descriptor = {
            "tosa_file": "graph.tosa",
            "ifm_name": inputs,
            "ifm_file": [f"{name}.npy" for name in inputs],
            "ofm_name": outputs,
            "ofm_file": [f"{name}.npy" for name in outputs],
        }
        (folder / "desc.json").write_text(json.dumps(descriptor))


Cases = Iterator[Case]


def like_numpy(
    op: str,
    label: str,
    operands: Sequence[Operand],
    numpy: Callable[[], Any],
    onnx: Onnx | None = None,
    attributes: str = "",
    ty: str = "",
) -> Case:
    """A case whose output has the shape of NumPy's, and its type unless `ty` is given."""
    result = np.asarray(numpy())
    output = (ty or NAMES[result.dtype.name], result.shape)
    return Case(op, label, operands, output, attributes, numpy, onnx)


def sizes(shape: Sequence[int]) -> str:
    return "x".join(map(str, shape))


def _tensor(ty: str, shape: Shape) -> str:
    return f"tensor<{''.join(f'{size}x' for size in shape)}{ty}>"


def _type_of(array: Array) -> str:
    return _tensor(NAMES[array.dtype.name], array.shape)
