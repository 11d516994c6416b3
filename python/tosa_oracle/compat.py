"""`run` and `GraphStatus`, as Arm's `tosa_reference_model` module has them.

import tosa_oracle.compat as reference_model
"""

from __future__ import annotations

import contextlib
import enum
import logging
import math
import os
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from ._arrays import Array, TensorInfo, in_order
from ._errors import FaultError, InputError, UnpredictableError, UnsupportedError
from ._model import Model, load

__all__ = ["GraphStatus", "run"]

_LEVELS: dict[str, Literal["none", "8k"]] = {"NONE": "none", "EIGHTK": "8k"}
_log = logging.getLogger(__name__)


class GraphStatus(enum.IntEnum):
    """How a run ended."""

    TOSA_VALID = 0
    TOSA_UNPREDICTABLE = 1
    TOSA_ERROR = 2


class _Cache:
    """The graphs that were run last, ready to run again. Preparing one can cost 30 runs."""

    MOST_GRAPHS, MOST_BYTES = 16, 1 << 30

    def __init__(self) -> None:
        # By the settings and a sample of the graph's bytes, since hashing them all is slow.
        self._idle: dict[object, tuple[bytes, Model]] = {}
        self.runs = 0

    @contextlib.contextmanager
    def model(self, graph: bytes, precise: bool, level: Literal["none", "8k"]) -> Iterator[Model]:
        """No other thread has it meanwhile, and its variables are the initial ones."""
        executor = tuple(map(os.environ.get, ("TOSA_ORACLE_EXECUTOR", "TOSA_ORACLE_DEVICE")))
        key = len(graph), graph[:: len(graph) // 4096 + 1], precise, level, executor
        kept, model = self._idle.pop(key, (None, None))
        if model is None or kept != graph:
            model = load(graph, precise=precise, level=level)
        self.runs += 1
        yield model
        model.reset_state()
        self._idle[key] = graph, model
        total = 0
        for count, (old, (kept, _)) in enumerate(reversed(list(self._idle.items()))):
            total += len(kept)
            if count >= self.MOST_GRAPHS or (count > 0 and total > self.MOST_BYTES):
                self._idle.pop(old, None)


_cache = _Cache()


def run(
    tosa_binary: bytes,
    inputs: Sequence[np.ndarray],
    *,
    inst_id: int = 0,
    debug_filename: str | None = None,
    is_unbuffered: bool = False,
    debug_mode: str | None = None,
    verbosity: str = "NONE",
    dump_intermediates: int = 0,
    initialize_variable_tensor_from_numpy: int = 0,
    fp_format: str = "0.5",
    precise_mode: int = 0,
    bounds_mode: bool = False,
    tosa_level: str = "NONE",
    threading_policy: object = None,
) -> tuple[list[np.ndarray], GraphStatus]:
    """Run a serialized graph once, on inputs that are given by position.

    A damaged or illegal graph, or inputs that do not fit, raise `ValueError`. Any status but
    `TOSA_VALID` comes with no outputs, and the broken rule is logged. The arguments that tune the
    logging and threads of Arm's model have no effect.
    """
    if not isinstance(tosa_binary, bytes | bytearray | memoryview):
        raise TypeError(f"tosa_binary must be bytes, not {type(tosa_binary).__name__}")
    if tosa_level not in _LEVELS:
        raise InputError(f"tosa_level must be NONE or EIGHTK, not {tosa_level!r}")
    if bounds_mode:
        raise UnsupportedError("there is no bounds_mode; tosa_oracle.verify applies the bounds")
    with contextlib.ExitStack() as stack:
        cached = _cache.model(bytes(tosa_binary), bool(precise_mode), _LEVELS[tosa_level])
        try:
            model = stack.enter_context(cached)
        except UnpredictableError as fault:
            return _refusal(fault)
        return _run(model, inputs, bool(initialize_variable_tensor_from_numpy))


def _run(
    model: Model, inputs: Sequence[np.ndarray], zeroes_variables: bool
) -> tuple[list[np.ndarray], GraphStatus]:
    if zeroes_variables:
        _zero_unset_variables(model)
    arrays = zip(in_order(inputs, model.inputs, "input"), model.inputs, strict=True)
    try:
        outputs = model.run([_in_declared_shape(array, info) for array, info in arrays])
    except FaultError as fault:
        return _refusal(fault)
    return list(map(_as_arm_gives_it, outputs)), GraphStatus.TOSA_VALID


def _refusal(fault: FaultError) -> tuple[list[np.ndarray], GraphStatus]:
    _log.warning("%s", fault)
    if isinstance(fault, UnpredictableError):
        return [], GraphStatus.TOSA_UNPREDICTABLE
    return [], GraphStatus.TOSA_ERROR


def _zero_unset_variables(model: Model) -> None:
    """Arm's module has no way to give the values, and runs on whatever its memory holds."""
    known = model.get_state()
    unset = [info for info in model.variables if info.name not in known]
    model.set_state({info.name: np.zeros(_dims(info) or (), info.dtype) for info in unset})


def _dims(info: TensorInfo) -> list[int] | None:
    """The dimensions, if all are known."""
    if info.shape is None or None in info.shape:
        return None
    return [size for size in info.shape if size is not None]


def _in_declared_shape(array: Array, info: TensorInfo) -> Array:
    """Arm's module reads only the bytes. Follow it where no element can land in a wrong place."""
    dims = _dims(info)
    if dims is None or not isinstance(array, np.ndarray | np.generic):
        return array
    given, needed = ([size for size in shape if size != 1] for shape in (array.shape, dims))
    return array.reshape(dims) if given in (needed, [math.prod(dims)]) else array


def _as_arm_gives_it(array: Array) -> Array:
    """The formats that NumPy lacks are raw bytes, which `torch.frombuffer` can take."""
    is_foreign = isinstance(array, np.ndarray) and array.dtype.type.__module__ != "numpy"
    return array.view(f"V{array.itemsize}") if is_foreign else array
