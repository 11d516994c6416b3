"""Judging another implementation's outputs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal

from . import _arguments, _native
from ._arguments import Unpredictable
from ._arrays import ArrayLike, Arrays, TensorInfo, in_order, to_infos, to_tensor, to_tensors
from ._backend import Judge
from ._errors import InputError
from ._model import Model, Source, loaded
from ._records import OutputJudgement, Verdict
from ._result import Result

_NO_RULE = (
    "Give every intermediate too, or call diagnose(), to have each operator judged by itself."
)


class Judgement(Result):
    """The verdict on a graph's outputs."""

    verdict: Verdict | Literal["unpredictable"]
    """The worst of the outputs' verdicts."""
    outputs: list[OutputJudgement]

    def __init__(self, json_text: str, text: str) -> None:
        super().__init__(json_text)
        self.verdict = self.json["verdict"]
        self.outputs = self.json.get("outputs", [])
        self._text = text

    def __bool__(self) -> bool:
        return self.verdict == "pass"

    def __str__(self) -> str:
        return f"{self._text}\n{_NO_RULE}" if self.verdict == "inconclusive" else self._text

    def __repr__(self) -> str:
        return f"<Judgement: {self.verdict}>"


def verify(
    graph: Model | Source,
    inputs: Arrays,
    outputs: Arrays,
    *,
    judge: Judge = None,
    unpredictable: Unpredictable = "raise",
) -> Judgement:
    """Judge the `outputs` that an implementation gave for `inputs`, by the specification's rules.

    A mapping of outputs may hold intermediates too, which are then judged, and let the nodes that
    read them be. An output of the wrong type or shape fails. Variables have their initial values.
    `judge` computes the expected values in place of the model's executor. Either way the reference
    executor confirms a failure. With `unpredictable="report"`, a graph that allows any result gets
    that verdict, as from the command, and raises no `UnpredictableError`.
    """
    model = loaded(graph)
    tensors = to_tensors(inputs, model.inputs, "input")
    infos = _judged(model, outputs)
    pairs = zip(in_order(outputs, infos, "output"), infos, strict=True)
    given = [(info.name, _tensor_or_misfit(array, info)) for array, info in pairs]
    reports = _arguments.reports(unpredictable)
    return Judgement(*_native.verify(model._native, tensors, given, judge, reports))


def assert_conforms(
    graph: Model | Source, inputs: Arrays, outputs: Arrays, *, judge: Judge = None
) -> None:
    """Raise an `AssertionError` that names the wrong elements, unless `verify` gives a pass."""
    __tracebackhide__ = True
    verify(graph, inputs, outputs, judge=judge).assert_passed()


def _judged(model: Model, outputs: Arrays) -> tuple[TensorInfo, ...]:
    """The graph's own outputs, and the intermediates that `outputs` has."""
    own = model._native.own_outputs
    if isinstance(outputs, Mapping):
        extra = [name for name in _arguments.names("outputs' keys", outputs) if name not in own]
        return to_infos(model._native.tensors(own + extra))
    has_all = isinstance(outputs, list | tuple) and len(outputs) == len(model.outputs)
    return model.outputs if has_all else model.outputs[: len(own)]


def _tensor_or_misfit(array: ArrayLike, info: TensorInfo) -> _native.Tensor | str:
    try:
        return to_tensor(array, info, "output")
    except InputError as misfit:
        return str(misfit)
