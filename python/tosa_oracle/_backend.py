"""The back end of `test`, `diagnose` and `fuzz`, which may be a Python callable."""

from __future__ import annotations

import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

from . import _arguments
from ._arrays import Array, Arrays, RawInfo, to_array, to_infos, to_tensors
from ._commands import use_this_python
from ._errors import IllegalGraphError, InputError, UnpredictableError
from ._native import Tensor


@dataclass(frozen=True)
class Program:
    """Another program to test, as the flag that `kind` names takes it.

    Program("worker", "python my_worker.py")
    Program("transform", "mlir-opt --canonicalize {mlir}")
    Program("adapter", "iree", compile_only=True)
    """

    kind: Literal["backend", "worker", "transform", "adapter"]
    command: str
    compile_only: bool = False


Function: TypeAlias = Callable[[bytes, list[Array]], Arrays]
Backend: TypeAlias = Function | Program | str | None
Syntax: TypeAlias = Literal["llvm21"] | Literal["llvm22"] | Literal["latest"]
Judge: TypeAlias = Literal["cpu", "reference"] | None

# As much as is kept of what a command prints.
_KEPT_TEXT = 4096


class Callback:
    """A callable as the native half calls it."""

    def __init__(self, function: Function) -> None:
        # Not `repr`, whose address would keep the reports of two processes from being merged.
        self.name: str = getattr(function, "__name__", type(function).__name__)
        self._function = function

    def call(
        self, graph: bytes, inputs: list[Tensor], declared: list[RawInfo]
    ) -> tuple[str, str, list[Tensor]]:
        """The answer or else how the callable failed, what it said, and its outputs."""
        try:
            outputs = self._function(graph, list(map(to_array, inputs)))
        except IllegalGraphError as refusal:
            return "illegal", _printable(str(refusal)), []
        except UnpredictableError as refusal:
            return "unpredictable", _printable(str(refusal)), []
        except NotImplementedError as refusal:
            return "unsupported", _printable(str(refusal)), []
        except Exception as error:
            summary = _printable(str(error).partition("\n")[0])
            return (
                f"raised {type(error).__name__}: {summary}",
                _printable(traceback.format_exc()),
                [],
            )
        try:
            # An illegal graph declares none, and the callable is wrong whatever it gave.
            return (
                "valid",
                "",
                to_tensors(outputs, to_infos(declared), "output") if declared else [],
            )
        except (InputError, TypeError) as misfit:
            return f"gave wrong outputs: {misfit}", "", []


def _printable(text: str) -> str:
    return text[-_KEPT_TEXT:].encode(errors="backslashreplace").decode()


class Tested:
    """A back end and how it is run and judged, as the native half reads them."""

    def __init__(self, backend: Backend, syntax: Syntax, judge: Judge, timeout: float) -> None:
        if not (backend is None or isinstance(backend, str | Program) or callable(backend)):
            kind = type(backend).__name__
            raise TypeError(f"backend must be a callable or a command, not {kind}")
        if isinstance(backend, str):
            backend = Program("backend", backend)
        if isinstance(backend, Program) and backend.kind == "adapter":
            use_this_python()
        self.backend = Callback(backend) if callable(backend) else backend
        self.syntax = str(syntax)
        self.judge = None if judge is None else _arguments.text("judge", judge)
        self.timeout = _arguments.seconds("timeout", timeout)
