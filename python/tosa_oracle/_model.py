"""Loading a graph, and running it."""

from __future__ import annotations

import functools
import json
import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias, Unpack

import numpy as np

from . import _arguments, _native
from ._arguments import FilePath, Names, Options
from ._arrays import (
    Array,
    ArrayLike,
    Arrays,
    Outputs,
    TensorInfo,
    in_order,
    is_unsigned,
    to_array,
    to_infos,
    to_tensor,
)
from ._errors import InputError

Source: TypeAlias = FilePath | bytes | bytearray | memoryview


def load(
    source: Source,
    *,
    function: str | None = None,
    partition: int | None = None,
    precise: bool = False,
    intermediates: bool | Names = False,
    **options: Unpack[Options],
) -> Model:
    """Read, validate and prepare a graph.

    `source` is a graph's bytes (`.tosa`, JSON, MLIR or `.pte`), MLIR text, or the path of a graph,
    of a test folder or of a `desc.json`. `function` chooses one where MLIR has several, and
    `partition` where ExecuTorch has made several. With `precise`, every float is computed in fp64.
    `intermediates` names tensors that a run gives after the outputs, as `--tensor` does; `True`
    stands for all.
    """
    given: bytes | str
    if isinstance(source, bytes | bytearray | memoryview):
        given, label = bytes(source), "<bytes>"
    elif isinstance(source, str) and _is_mlir_text(source):
        given, label = source.encode(errors="replace"), "<text>"
    elif isinstance(source, str | os.PathLike):
        given = os.fsdecode(source)
        label = given.encode(errors="replace").decode()
    else:
        raise TypeError(f"a graph must be a path or bytes, not {type(source).__name__}")
    extra = (
        intermediates
        if isinstance(intermediates, bool)
        else _arguments.names("intermediates", intermediates)
    )
    part = function, _arguments.count("partition", partition, least=0)
    native = _native.Model(given, part, _arguments.Settings(options), bool(precise), extra)
    return Model(native, label, bool(precise), options)


def load_with_scales(graph: bytes, scales: list[Any], options: Options) -> Model:
    """For a converter whose text lacks the scales that its source model has."""
    return _unpickle((graph, None, scales), "<bytes>", False, [], options)


def _is_mlir_text(source: str) -> bool:
    """Whether a string is text rather than a path: all TOSA text has the type of a tensor."""
    return ("tensor<" in source or "\n" in source) and not os.path.exists(source)


def _unpickle(source: Any, label: str, precise: bool, extra: list[str], options: Options) -> Model:
    # The pickles of release 0.1.0 have no scales.
    source = (*source, [])[:3]
    native = _native.Model(source, (None, None), _arguments.Settings(options), precise, extra)
    return Model(native, label, precise, options)


def loaded(graph: Model | Source) -> Model:
    return graph if isinstance(graph, Model) else load(graph)


@dataclass(frozen=True)
class Node:
    """One use of an operator."""

    op: str
    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]
    attributes: dict[str, Any]
    location: str | None
    """Its place in the source model, if the file records it."""
    block: str


class Model:
    """A graph that is ready to run, as `load` gives it.

    Threads can share it; if it has variables, they take turns. A forked process gets its own copy.
    A pickle holds the graph, the options and the variables, so it needs no file to run.
    """

    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]
    """The graph's own, and then the intermediates."""
    variables: tuple[TensorInfo, ...]
    warnings: tuple[str, ...]
    """What is odd about the graph, though it can be run."""
    scales: dict[str, tuple[float, int]]
    """The scale and the zero point of each tensor for which the file gives them, by name."""

    def __init__(self, native: _native.Model, label: str, precise: bool, options: Options) -> None:
        self._options = options
        self._native, self._label, self._precise = native, label, precise
        self.inputs, self.outputs, self.variables = map(to_infos, native.interface())
        self.warnings = tuple(native.warnings())
        self.scales = {name: (scale, zero) for name, scale, zero, *_ in native.scales()}
        self._output_names = tuple(output.name for output in self.outputs)
        self._has_signless_inputs = any(info.type in ("int8", "int16") for info in self.inputs)

    def __reduce__(self) -> tuple[Any, ...]:
        extra = list(self._output_names[len(self._native.own_outputs) :])
        source = (*self._native.saved(), self._native.scales())
        arguments = (source, self._label, self._precise, extra, self._options)
        return _unpickle, arguments, self.get_state()

    def __setstate__(self, state: Mapping[str, ArrayLike]) -> None:
        self.set_state(state)

    def __repr__(self) -> str:
        return f"<Model {self._label}: {len(self.inputs)} in, {len(self.outputs)} out>"

    def run(self, inputs: Arrays = ()) -> Outputs:
        """The outputs for `inputs`: a sequence of arrays, a mapping by name, or a single array.

        Floats are quantised for an input that is among `scales`. Nothing else is cast or reshaped,
        and the inputs are never changed. If this raises, the variables are as they were. An
        unsigned array for an input that is read as signed gets a warning.
        """
        arrays = in_order(inputs, self.inputs, "input")
        tensors = self._tensors(arrays)
        if self._has_signless_inputs:
            for array, info in zip(arrays, self.inputs, strict=True):
                if is_unsigned(array) and (text := self._native.unsigned_input_warning(info.name)):
                    warnings.warn(text, stacklevel=2)
        return Outputs(map(to_array, self._native.run(tensors)), self._output_names)

    def _tensors(self, inputs: Arrays) -> list[_native.Tensor]:
        tensors = []
        for array, info in zip(in_order(inputs, self.inputs, "input"), self.inputs, strict=True):
            if info.name in self.scales and np.asarray(array).dtype.kind == "f":
                floats = TensorInfo(info.name, "fp32", info.shape)
                tensor = to_tensor(np.asarray(array).astype(np.float32), floats, "input")
                tensors.append(self._native.quantize(info.name, tensor))
            else:
                tensors.append(to_tensor(array, info, "input", self._precise))
        return tensors

    @functools.cached_property
    def nodes(self) -> tuple[Node, ...]:
        """Every node, block by block, in the order in which they run."""

        def infos(tensors: list[dict[str, Any]]) -> tuple[TensorInfo, ...]:
            return to_infos((each["name"], each["dtype"], each["shape"]) for each in tensors)

        return tuple(
            Node(**node | {"inputs": infos(node["inputs"]), "outputs": infos(node["outputs"])})
            for node in json.loads(self._native.nodes())
        )

    def stored_inputs(self) -> list[Array]:
        """The inputs of the test folder that the graph was loaded from."""
        return list(map(to_array, self._native.stored_inputs()))

    def random_inputs(self, seed: int = 0) -> list[Array]:
        """The inputs that the commands make with `--random-inputs`."""
        seed = _arguments.integer("seed", seed, least=0)
        return list(map(to_array, self._native.random_inputs(seed)))

    def get_state(self) -> dict[str, Array]:
        """The variables that have a value, by name."""
        return {name: to_array(tensor) for name, tensor in self._native.state()}

    def set_state(self, state: Mapping[str, ArrayLike]) -> None:
        """Give some of the variables new values. If one does not fit, none is changed."""
        if not isinstance(state, Mapping):
            raise TypeError(f"a state must be a mapping by name, not {type(state).__name__}")
        infos = {info.name: info for info in self.variables}
        if unknown := [name for name in state if name not in infos]:
            raise InputError(f"the graph has no variable {unknown[0]!r}; it has {list(infos)}")
        self._native.set_state(
            [
                (name, to_tensor(array, infos[name], "variable", self._precise))
                for name, array in state.items()
            ]
        )

    def reset_state(self) -> None:
        """Give every variable its initial value again."""
        self._native.reset_state()

    @property
    def fallback_nodes(self) -> list[str]:
        """The nodes that the `opencl` executor leaves to the CPU, each with the reason."""
        return self._native.fallback_nodes()
