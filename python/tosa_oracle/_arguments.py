"""The options that several functions take, and the checks of their plain arguments."""

from __future__ import annotations

import numbers
import os
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Literal, TypeAlias, TypedDict

from . import _custom
from ._errors import InputError

FilePath: TypeAlias = str | os.PathLike[str]
Names: TypeAlias = str | Iterable[str]
Unpredictable: TypeAlias = Literal["raise"] | Literal["report"]

MAX_THREADS = 1024
TIMEOUT = 300


class Options(TypedDict, total=False):
    """How graphs are run: the further keywords of `load` and `test`."""

    executor: Literal["reference", "cpu", "opencl"] | None
    """By default `TOSA_ORACLE_EXECUTOR`, or else `cpu`."""
    threads: int | None
    """Those of the `cpu` executor; by default one for each core."""
    device: str | int | None
    """An OpenCL device's number or part of its name; by default `TOSA_ORACLE_DEVICE`."""
    check: bool
    """Whether `opencl` compares each of its results with the CPU's."""
    level: Literal["8k", "none"]
    strict: bool
    """Whether what `Model.warnings` would list is illegal, such as something newer than the
    graph's stamped version."""
    max_memory: int | None
    """The most bytes for a run's tensors and working space: 16 GiB, or three quarters of what
    the process may have."""
    max_iterations: int | None
    """The most loop iterations and branches in a run: 1,000,000."""
    custom_operators: Mapping[tuple[str, str], _custom.CustomOperator]
    """By domain and name."""


class Settings:
    """Checked options, as the native half reads them."""

    def __init__(self, options: Options) -> None:
        if unknown := sorted(options.keys() - Options.__optional_keys__):
            raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
        executor = options.get("executor") or os.environ.get("TOSA_ORACLE_EXECUTOR") or "cpu"
        device = options.get("device")
        self.executor = text("executor", executor)
        self.threads = count("threads", options.get("threads"), most=MAX_THREADS) or 0
        self.device = os.environ.get("TOSA_ORACLE_DEVICE") if device is None else str(device)
        self.check = bool(options.get("check"))
        self.level = text("level", options.get("level", "8k"))
        self.strict = bool(options.get("strict"))
        self.max_memory = count("max_memory", options.get("max_memory"), least=0)
        self.max_iterations = count("max_iterations", options.get("max_iterations"), least=0)
        self.operators = _custom.adapters(options.get("custom_operators", {}))


def reports(unpredictable: Unpredictable) -> bool:
    """Whether an unpredictable graph is a verdict, and not an exception."""
    if unpredictable not in ("raise", "report"):
        raise InputError(f"unpredictable must be 'raise' or 'report', not {unpredictable!r}")
    return unpredictable == "report"


def text(what: str, value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{what} must be a string, not {type(value).__name__}")
    return value


def integer(what: str, value: object, least: int = 1, most: int = 2**64 - 1) -> int:
    if not isinstance(value, numbers.Integral) or isinstance(value, bool):
        raise TypeError(f"{what} must be an integer, not {type(value).__name__}")
    if not least <= int(value) <= most:
        raise InputError(f"{what} must be from {least} to {most}, not {value}")
    return int(value)


def count(what: str, value: object, least: int = 1, most: int = 2**64 - 1) -> int | None:
    """An integer that may be left out."""
    return None if value is None else integer(what, value, least, most)


def seconds(what: str, value: object) -> timedelta:
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{what} must be a number of seconds, not {type(value).__name__}")
    if not float(value) > 0:
        raise InputError(f"{what} must be a positive number of seconds, not {value}")
    # Infinity is no timedelta.
    return timedelta(seconds=min(float(value), 1e12))


def names(what: str, value: Names) -> list[str]:
    """A list of names, from one or several."""
    listed = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not all(isinstance(name, str) for name in listed):
        raise TypeError(f"{what} must be a name or several, not {value!r}")
    return listed
