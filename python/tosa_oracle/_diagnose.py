"""Finding the operator that a back end gets wrong."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

from . import _arguments, _native
from ._arguments import TIMEOUT, FilePath, Unpredictable
from ._arrays import Array, Arrays, to_array, to_tensors
from ._backend import Backend, Judge, Syntax, Tested
from ._errors import InputError
from ._model import Model, Source, loaded
from ._records import FaultPlace, Verdict
from ._result import Result


class Diagnosis(Result):
    """The verdict on a back end's run of a whole graph, and where it goes wrong."""

    verdict: Verdict | Literal["unpredictable"]
    fault: FaultPlace | None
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
    outputs: FilePath | None = None,
    output: FilePath | None = None,
    syntax: Syntax = "llvm22",
    judge: Judge = None,
    unpredictable: Unpredictable = "raise",
    max_runs: int = 200,
    max_time: float | None = None,
    timeout: float = TIMEOUT,
) -> Diagnosis:
    """Judge `backend` on a whole network and, if it is wrong, find where and make a reproducer.

    `backend` and `judge` are as for `test`; without a back end, the model's executor is judged.
    `outputs` takes the back end's place: it is the folder of the files that the test of `expose`
    gave elsewhere. `output` is a folder for `report.html`, `report.json` and the reproducer. No run
    starts after `max_runs` runs or `max_time` seconds. `unpredictable` is as for `verify`.
    """
    if backend is not None and outputs is not None:
        raise InputError("give a backend or outputs, not both")
    model = loaded(graph)
    found = _native.diagnose(
        model._native,
        test=model._label,
        inputs=to_tensors(inputs, model.inputs, "input"),
        tested=Tested(backend, syntax, judge, timeout),
        outputs=outputs,
        folder=output,
        max_runs=_arguments.integer("max_runs", max_runs),
        max_time=None if max_time is None else _arguments.seconds("max_time", max_time),
        reports_unpredictable=_arguments.reports(unpredictable),
    )
    return Diagnosis(*found)


def expose(graph: Model | Source, inputs: Arrays, output: FilePath) -> Path:
    """Write the graph as a test in which every tensor is an output, and give the test's folder.

    This is for a back end that cannot be run from here. Run the test there, and give the folder of
    its results to `diagnose` as `outputs`, with the same `inputs` and `output`.
    """
    model = loaded(graph)
    return _native.expose(model._native, to_tensors(inputs, model.inputs, "input"), output)
