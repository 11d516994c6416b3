"""Writing suites, running them, and their reports."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from typing import Literal, Unpack

from . import _arguments, _native
from ._arguments import MAX_THREADS, TIMEOUT, FilePath, Names, Options, count, integer
from ._backend import Backend, Judge, Syntax, Tested
from ._choices import Chosen, Generator
from ._errors import InputError
from ._records import NotRun, Record
from ._result import Result

_STATUSES = ("passed", "failed", "skipped", "unpredictable", "inconclusive")
_PROBLEMS_SHOWN = 10


class Report(Result):
    """The results of a suite. It is true if some passed, and the rest were skipped or known."""

    totals: dict[str, int]
    """The numbers `passed`, `failed`, `skipped`, `unpredictable` and `inconclusive`."""
    tests: list[Record]
    not_run: list[NotRun]

    def __init__(self, json_text: str) -> None:
        super().__init__(json_text)
        self.totals = {status: self.json[status] for status in _STATUSES}
        self.tests = self.json["tests"]
        self.not_run = self.json.get("not_run", [])

    @staticmethod
    def read(path: FilePath) -> Report:
        """Read what `write` or `tosa-oracle test --report` wrote."""
        return Report(_native.read_report(path))

    def write(
        self,
        report: FilePath | None = None,
        *,
        junit: FilePath | None = None,
        html: FilePath | None = None,
    ) -> None:
        """Write the JSON report, a JUnit file, or an HTML page: all that are named, or none."""
        _native.write_report(json.dumps(self.json), report, junit, html)

    def __bool__(self) -> bool:
        excused = self.totals["skipped"] + self.json.get("known", 0)
        passed = self.totals["passed"]
        return passed > 0 and passed + excused == len(self.tests) and not self.json["interrupted"]

    def __str__(self) -> str:
        summary, problems = _native.describe_report(json.dumps(self.json))
        if len(problems) > _PROBLEMS_SHOWN:
            problems[_PROBLEMS_SHOWN:] = [f"... and {len(problems) - _PROBLEMS_SHOWN} more"]
        return "\n".join([summary, *problems])

    def __repr__(self) -> str:
        totals = ", ".join(f"{number} {status}" for status, number in self.totals.items())
        not_run = f", {len(self.not_run)} not run" if self.not_run else ""
        return f"<Report: {totals}{not_run}>"


def generate(
    output: FilePath,
    *,
    seed: int = 0,
    tosa_version: Literal["1.0", "1.1"] = "1.0",
    ops: Names = (),
    profiles: Names = (),
    extensions: Names = (),
    only_ops: Names = (),
    exclude_ops: Names = (),
    exclude_types: Names = (),
    graphs: int | None = None,
    patterns: Names = (),
    nodes: int | tuple[int, int] | None = None,
    like: FilePath | None = None,
    unpredictable: bool = False,
    strict: bool = False,
    expected: bool = False,
    format: Literal["tosa", "mlir"] = "tosa",
    syntax: Syntax = "llvm22",
    force: bool = False,
    threads: int | None = None,
) -> int:
    """Write a suite into the folder `output`, and give the number of its tests.

    The arguments are the flags of `tosa-oracle generate`.
    """
    if format not in ("tosa", "mlir"):
        raise InputError(f"format must be 'tosa' or 'mlir', not {format!r}")
    chosen = Chosen(ops, profiles, extensions, only_ops, exclude_ops, exclude_types)
    return _native.generate(
        output,
        generator=Generator(seed, tosa_version, chosen, patterns, nodes),
        like=like,
        graphs=count("graphs", graphs, most=1_000_000),
        unpredictable=bool(unpredictable),
        strict=bool(strict),
        with_expected=bool(expected),
        mlir=str(syntax) if format == "mlir" else None,
        overwrites=bool(force),
        threads=count("threads", threads, most=MAX_THREADS) or 0,
    )


def test(
    suites: FilePath | Iterable[FilePath],
    backend: Backend = None,
    *,
    ops: Names = (),
    profiles: Names = (),
    extensions: Names = (),
    only_ops: Names = (),
    exclude_ops: Names = (),
    exclude_types: Names = (),
    names: Names = (),
    exclude: Names = (),
    exclude_negative: bool = False,
    baseline: FilePath | None = None,
    update_baseline: bool = False,
    shard: tuple[int, int] | None = None,
    rerun: Report | None = None,
    resume: Report | None = None,
    report: FilePath | None = None,
    syntax: Syntax = "llvm22",
    judge: Judge = None,
    jobs: int | None = None,
    memory: int | None = None,
    timeout: float = TIMEOUT,
    **options: Unpack[Options],
) -> Report:
    """Run the tests under `suites` on a back end, or else on the executor, and judge each result.

    `backend` is a command with `{desc}` or `{mlir}`, a `Program`, or a callable that takes a
    graph's bytes and its inputs and gives its outputs. That is called on this thread, for one test
    at a time. It refuses a graph by raising `IllegalGraphError` or `UnpredictableError`, and skips
    one by raising `NotImplementedError`. `report` is a file that gets the results as they come. The
    other arguments are the flags of `tosa-oracle test`.
    """
    return Report(
        _native.run_suites(
            [suites] if isinstance(suites, str | os.PathLike) else list(suites),
            tested=Tested(backend, syntax, judge, timeout),
            settings=_arguments.Settings(options),
            chosen=Chosen(ops, profiles, extensions, only_ops, exclude_ops, exclude_types),
            names=_arguments.names("names", names),
            excluded_names=_arguments.names("exclude", exclude),
            excludes_negative=bool(exclude_negative),
            baseline=baseline,
            updates_baseline=bool(update_baseline),
            rerun=None if rerun is None else _text(rerun),
            resume=None if resume is None else _text(resume),
            report=report,
            shard=None if shard is None else _shard(shard),
            jobs=count("jobs", jobs, most=MAX_THREADS),
            memory=count("memory", memory),
        )
    )


# Or pytest would collect it from a module that imports it by name.
test.__test__ = False  # type: ignore[attr-defined]


def merge(reports: Iterable[Report]) -> Report:
    """Join the reports of shards or reruns. Of a test that several have, the last result counts.

    Raises `InputError` if a shard is missing, a test has a result in none, or the reports are of
    two implementations.
    """
    return Report(_native.merge_reports([_text(each) for each in reports]))


def _text(report: object) -> str:
    if not isinstance(report, Report):
        raise TypeError(f"a Report is needed, not {type(report).__name__}")
    return json.dumps(report.json)


def _shard(shard: object) -> tuple[int, int]:
    match shard:
        case (index, number):
            number = integer("the number of shards", number, most=2**32 - 1)
            return integer("a shard's index", index, most=number), number
    raise TypeError(f"shard must be (K, N), with K from 1 to N, not {shard!r}")
