"""Finding the operator that a back end gets wrong."""

from __future__ import annotations

from typing import Any, Literal

from . import _arguments, _native
from ._arguments import TIMEOUT, FilePath
from ._arrays import Array, Arrays, to_array, to_tensors
from ._backend import Backend, Judge, Syntax, adapt
from ._model import Model, Source, loaded
from ._result import Result


class Diagnosis(Result):
    """The verdict on a back end's run of a whole graph, and where it goes wrong."""

    verdict: Literal["pass", "inconclusive", "fail"]
    fault: dict[str, Any] | None
    """The node that is most likely to blame: `op`, `output`, `location`, and the evidence."""
    reproducer: tuple[bytes, list[Array]] | None
    """The smallest graph that shows the fault, and its inputs: a back end's two arguments."""

    def __init__(
        self, json_text: str, text: str, reproducer: tuple[bytes, list[_native.Tensor]] | None
    ) -> None:
        super().__init__(json_text)
        self.verdict, self.fault, self._text = self.json["verdict"], self.json["fault"], text
        self.reproducer = reproducer and (reproducer[0], list(map(to_array, reproducer[1])))

    def __bool__(self) -> bool:
        return self.verdict == "pass"

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        place = f" in {self.fault['op']} {self.fault['output']!r}" if self.fault else ""
        return f"<Diagnosis: {self.verdict}{place}>"


def diagnose(
    graph: Model | Source,
    inputs: Arrays,
    backend: Backend = None,
    *,
    output: FilePath | None = None,
    syntax: Syntax = "llvm22",
    judge: Judge = None,
    max_runs: int = 200,
    max_time: float | None = None,
    timeout: float = TIMEOUT,
) -> Diagnosis:
    """Judge `backend` on a whole network and, if it is wrong, find where and make a reproducer.

    `backend` and `judge` are as for `test`; without a back end, the model's executor is judged.
    `output` is a folder for `report.html`, `report.json` and the reproducer. No run starts after
    `max_runs` runs or `max_time` seconds.
    """
    model = loaded(graph)
    found = _native.diagnose(
        model._native,
        test=model._label,
        inputs=to_tensors(inputs, model.inputs, "input"),
        backend=adapt(backend),
        syntax=str(syntax),
        judge=judge,
        folder=output,
        max_runs=_arguments.integer("max_runs", max_runs),
        max_time=None if max_time is None else _arguments.seconds("max_time", max_time),
        timeout=_arguments.seconds("timeout", timeout),
    )
    return Diagnosis(*found)
