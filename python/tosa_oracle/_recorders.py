"""Running a source model, and recording every tensor that it computes."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from ._errors import InputError
from ._frameworks import require, tflite_interpreter
from ._model import Model

Recorder: TypeAlias = Callable[[Sequence[np.ndarray]], Mapping[str, Any]]


def recorder(source: Any) -> Recorder | None:
    """What gives the named arrays of `source` for some inputs, unless it is a TOSA graph."""
    torch = sys.modules.get("torch")
    if torch and isinstance(source, torch.nn.Module | torch.export.ExportedProgram):
        return _TorchRecorder(source)
    if isinstance(source, Mapping):
        return lambda _: source
    if callable(source):
        return lambda inputs: _named(source(*inputs))
    if isinstance(source, bytes) and source[4:8] == b"TFL3":
        return _TfliteRecorder(source)
    if isinstance(source, str | os.PathLike) and os.fsdecode(source).lower().endswith(".tflite"):
        return _TfliteRecorder(Path(source).read_bytes())
    if not isinstance(source, Model | str | os.PathLike | bytes | bytearray | memoryview):
        raise TypeError(f"a {type(source).__name__} is no graph, source model or set of arrays")
    return None


def _named(arrays: object) -> Mapping[str, Any]:
    if not isinstance(arrays, Mapping):
        raise TypeError(f"the function must return arrays by name, not {type(arrays).__name__}")
    return arrays


def to_numpy(array: Any) -> np.ndarray:
    torch = sys.modules.get("torch")
    if torch and isinstance(array, torch.Tensor):
        array = array.detach().cpu()
        # NumPy lacks bf16 and fp8, and fp32 holds their values.
        array = array.float() if array.is_floating_point() and array.itemsize < 4 else array
    return np.asarray(array)


class _TorchRecorder:
    """Each operation's result is named as in `layer1.0.conv1/conv2d_1`."""

    def __init__(self, source: Any) -> None:
        self._source, self._module = source, None

    def __call__(self, inputs: Sequence[np.ndarray]) -> dict[str, Any]:
        torch, arrays = require("torch", "torch"), {}
        tensors = tuple(torch.tensor(each) for each in inputs)
        if self._module is None:
            is_module = isinstance(self._source, torch.nn.Module)
            program = torch.export.export(self._source, tensors) if is_module else self._source
            self._module = program.module()

        interpreter = torch.fx.Interpreter(self._module)
        run_node = interpreter.run_node

        def run_and_record(node: Any) -> Any:
            result = run_node(node)
            if node.op == "call_function" and isinstance(result, torch.Tensor):
                paths = [path for path, _ in node.meta.get("nn_module_stack", {}).values()]
                # A later operation may change it in place.
                arrays["/".join(filter(None, [*paths[-1:], node.name]))] = result.clone()
            return result

        interpreter.run_node = run_and_record
        with torch.no_grad():
            interpreter.run(*tensors)
        return arrays


class _TfliteRecorder:
    """Quantised tensors are recorded as their real values."""

    def __init__(self, model: bytes) -> None:
        self._interpreter = tflite_interpreter(model)

    def __call__(self, inputs: Sequence[np.ndarray]) -> dict[str, Any]:
        interpreter = self._interpreter
        declared = interpreter.get_input_details()
        if len(inputs) != len(declared):
            raise InputError(f"the model has {len(declared)} inputs, but {len(inputs)} were given")
        for array, details in zip(inputs, declared, strict=True):
            scale, zero_point = details["quantization"]
            if scale and array.dtype.kind == "f":
                limits = np.iinfo(details["dtype"])
                codes = np.rint(array.astype("f") * (1 / np.float32(scale))) + zero_point
                array = codes.clip(limits.min, limits.max).astype(details["dtype"])
            interpreter.set_tensor(details["index"], array)
        interpreter.invoke()
        tensors = {details["index"]: details for details in interpreter.get_tensor_details()}
        arrays: dict[str, Any] = {}
        for index in (index for op in interpreter._get_ops_details() for index in op["outputs"]):
            name, (scale, zero_point) = tensors[index]["name"], tensors[index]["quantization"]
            array = interpreter.get_tensor(index)
            name = f"{name}#{index}" if name in arrays or not name else name
            arrays[name] = (array.astype("d") - zero_point) * scale if scale else array
        return arrays
