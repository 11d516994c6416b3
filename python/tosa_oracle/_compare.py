"""Where a network loses its accuracy."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias, cast

import numpy as np

from . import _native, _recorders
from ._arguments import FilePath
from ._arrays import ArrayLike, Arrays, BlockScaled, any_tensor, in_order
from ._errors import Error, InputError
from ._model import Model, Source, loaded
from ._records import ComparedLayer, ComparedOutput

NamedArrays: TypeAlias = Mapping[str, ArrayLike]
_InputSet: TypeAlias = tuple[
    list[_native.Tensor] | None, list[_native.Tensor] | None, list[tuple[str, _native.Tensor]]
]


class Comparison:
    """What `compare` has found. `str` gives what the command would print."""

    outputs: list[ComparedOutput]
    layers: list[ComparedLayer]
    """The worst first."""
    json: dict[str, Any]
    """What the command prints with `--json`."""

    def __init__(self, json_text: str, text: str) -> None:
        self.json, self._text = json.loads(json_text), text
        self.outputs, self.layers = self.json["outputs"], self.json["layers"]

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"<Comparison: {len(self.layers)} layers, {len(self.outputs)} outputs>"


def compare(
    a: Model | Source,
    b: Model | Source | NamedArrays | Callable[..., object] | object,
    inputs: Arrays | None = None,
    *,
    input_sets: Iterable[Arrays] | None = None,
    html: FilePath | None = None,
    ignore_locations: bool = False,
) -> Comparison:
    """Compare the graph `a` with another form of its network, layer by layer.

    `b` is a graph, a PyTorch module or exported program, a TFLite model, the named arrays that
    some framework computed for `inputs`, or a function that takes the inputs and returns those.

    `inputs` are `b`'s, and are quantised for `a`. `input_sets` gives any number of them, one at a
    time. With neither, they are those that a test folder has. `html` names a page to write.
    """
    if inputs is not None and input_sets is not None:
        raise InputError("give inputs or input_sets, not both")
    model, record = loaded(a), _recorders.recorder(b)
    other = None if record else loaded(cast(Source, b))
    if model._precise or (other and other._precise):
        raise InputError("graphs are compared in their own types: load them without precise")
    if isinstance(b, Mapping) and input_sets is not None:
        raise InputError("arrays are those of one input; for input_sets, b must be a function")

    def input_set(given: Arrays) -> _InputSet:
        return _with_arrays(model, record, given) if record else _for_graphs(model, other, given)

    example: _InputSet = (_stored(model), _stored(other), [])
    if input_sets is not None or inputs is not None:
        sets: Iterator[_InputSet] = map(
            input_set, [cast(Arrays, inputs)] if input_sets is None else input_sets
        )
    elif example[0] is None and example[1] is None:
        raise InputError("neither side is a test with inputs of its own: give inputs or input_sets")
    else:
        sets = map(input_set, [model.stored_inputs()]) if record else iter([example])
    first = next(sets, None)
    if first is None:
        raise InputError("input_sets is empty")

    natives = model._native, other._native if other else None
    comparer = _native.Comparer(*natives, example, first, bool(ignore_locations))
    for each in sets:
        comparer.add(each)
    title = f"{model._label} against {other._label if other else type(b).__name__}"
    return Comparison(*comparer.finish(None if html is None else (html, title)))


def _stored(model: Model | None) -> list[_native.Tensor] | None:
    with contextlib.suppress(Error, OSError):
        return model._native.stored_inputs() if model else None
    return None


def _for_graphs(a: Model, b: Model | None, given: Arrays) -> _InputSet:
    assert b is not None
    return _native.Comparer.input_set(
        a._native, b._native, lambda is_for_a: (a if is_for_a else b)._tensors(given)
    )


def _with_arrays(a: Model, record: _recorders.Recorder, given: Arrays) -> _InputSet:
    inputs = [_recorders.to_numpy(each) for each in _listed(given, a)]
    arrays = [(str(name), _recorders.to_numpy(each)) for name, each in record(inputs).items()]
    if not arrays:
        raise InputError("there are no arrays to compare with")
    tensors = [(name, any_tensor(array, f"array {name!r}")) for name, array in arrays]
    if all(array.dtype.kind in "iub" for array in inputs):
        # Codes say nothing of their real values, so the graph takes them as they are.
        with contextlib.suppress(InputError):
            return a._tensors(inputs), a._tensors(inputs), tensors
    return None, [any_tensor(array, "an input") for array in inputs], tensors


def _listed(given: Arrays, a: Model) -> Sequence[ArrayLike]:
    """The source model may have its inputs in another order, and under other names."""
    if isinstance(given, Mapping) and not given.keys() <= {info.name for info in a.inputs}:
        return list(given.values())
    if isinstance(given, BlockScaled | np.ndarray):
        return [given]
    return in_order(given, a.inputs, "input")
