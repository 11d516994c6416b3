"""Custom operators that are written in Python."""

from __future__ import annotations

import operator
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from ._arrays import Array, Arrays, RawInfo, TensorInfo, to_array, to_infos, to_tensors
from ._errors import IllegalGraphError
from ._native import Tensor

_RawNode: TypeAlias = tuple[bytes, list[RawInfo], list[RawInfo]]


@dataclass(frozen=True)
class CustomNode:
    """A CUSTOM node. Its tensors are named by their positions."""

    attrs: bytes
    """Its `implementation_attrs`."""
    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]
    """In precise mode, `eval` sees fp64 for every float here, and gets its inputs so."""


class CustomOperator(ABC):
    """The meaning of CUSTOM nodes with some domain and name.

    Either method may raise `IllegalGraphError` or `UnpredictableError` with a rule, which users
    see as `custom.<operator>.<rule>`. Any thread may call them.
    """

    exact: bool = False
    """Whether `eval` gives the only right result. If not, another one is inconclusive."""

    def check(self, node: CustomNode) -> Sequence[Sequence[int]]:
        """Apply the rules that need no data, and give each output's shape.

        By default there are none, and the shapes are those that the graph declares.
        """
        shapes = [output.shape for output in node.outputs]
        if any(shape is None or None in shape for shape in shapes):
            raise IllegalGraphError("the shapes of its outputs are not declared", "shape_known")
        return shapes  # type: ignore[return-value]

    @abstractmethod
    def eval(self, node: CustomNode, inputs: list[Array]) -> Arrays:
        """The outputs, with the types of `node.outputs`."""


class Adapter:
    """An operator as the native half calls it."""

    def __init__(self, domain: str, name: str, custom: CustomOperator) -> None:
        self.domain, self.name, self.exact = domain, name, bool(custom.exact)
        self._custom = custom

    def check(self, raw: _RawNode) -> list[list[int]]:
        return [list(map(operator.index, shape)) for shape in self._custom.check(_node(raw))]

    def eval(self, raw: _RawNode, inputs: list[Tensor]) -> list[Tensor]:
        node = _node(raw)
        outputs = self._custom.eval(node, list(map(to_array, inputs)))
        return to_tensors(outputs, node.outputs, "output")


def _node(raw: _RawNode) -> CustomNode:
    attrs, inputs, outputs = raw
    return CustomNode(attrs, to_infos(inputs), to_infos(outputs))


def adapters(operators: Mapping[tuple[str, str], CustomOperator]) -> list[Adapter]:
    def adapt(key: object, custom: object) -> Adapter:
        match key, custom:
            case (str(domain), str(name)), CustomOperator() as known:
                return Adapter(domain, name, known)
        raise TypeError(
            "custom_operators must map (domain, name) to a CustomOperator, "
            f"not {key!r} to {custom!r}"
        )

    return [adapt(key, custom) for key, custom in dict(operators).items()]
