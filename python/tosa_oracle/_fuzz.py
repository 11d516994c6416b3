"""Fuzzing campaigns."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, Unpack

from . import _arguments, _native
from ._arguments import MAX_THREADS, TIMEOUT, FilePath, Names, Options, count
from ._backend import Backend, Judge, Syntax, Tested
from ._choices import Chosen, Generator
from ._errors import InputError
from ._records import Cause
from ._result import Result


class Campaign(Result):
    """What a campaign has found. It is true if some tests passed, and the rest were skipped."""

    tests: int
    failures: int
    causes: list[Cause]

    def __init__(self, json_text: str, text: str) -> None:
        super().__init__(json_text)
        self.tests, self.failures = self.json["tests"], self.json["failures"]
        self.causes, self._text = self.json["causes"], text

    @staticmethod
    def merge(output: FilePath, folders: Iterable[FilePath]) -> Campaign:
        """Add the campaigns in `folders` to the one in `output`, which need not exist yet."""
        return Campaign(*_native.merge_campaigns(output, list(folders)))

    def __bool__(self) -> bool:
        passed, skipped = self.json["passed"], self.json["skipped"]
        return bool(passed > 0 and passed + skipped == self.tests and not self.json["ended_early"])

    def __str__(self) -> str:
        why = self.json["ended_early"]
        return f"{self._text}\nthe campaign ended early: {why}" if why else self._text

    def __repr__(self) -> str:
        return (
            f"<Campaign: {self.tests} tests, {self.failures} failures, {len(self.causes)} causes>"
        )


def fuzz(
    output: FilePath,
    backend: Backend = None,
    *,
    seconds: float | None = None,
    tests: int | None = None,
    seed: int = 0,
    tosa_version: Literal["1.0", "1.1"] = "1.0",
    ops: Names = (),
    profiles: Names = (),
    extensions: Names = (),
    only_ops: Names = (),
    exclude_ops: Names = (),
    exclude_types: Names = (),
    patterns: Names = (),
    nodes: int | tuple[int, int] | None = None,
    syntax: Syntax = "llvm22",
    judge: Judge = None,
    jobs: int | None = None,
    timeout: float = TIMEOUT,
    **options: Unpack[Options],
) -> Campaign:
    """Begin a campaign in the folder `output`, or go on with the one that is there.

    It ends after `seconds`, or once it has run `tests` tests. `backend` is as for `test`, and the
    other arguments are the flags of `tosa-oracle fuzz`.
    """
    if seconds is None and tests is None:
        raise InputError("give seconds or tests, or the campaign would never end")
    chosen = Chosen(ops, profiles, extensions, only_ops, exclude_ops, exclude_types)
    found = _native.fuzz(
        output,
        tested=Tested(backend, syntax, judge, timeout),
        settings=_arguments.Settings(options),
        generator=Generator(seed, tosa_version, chosen, patterns, nodes),
        time=None if seconds is None else _arguments.seconds("seconds", seconds),
        count=count("tests", tests),
        jobs=count("jobs", jobs, most=MAX_THREADS),
    )
    return Campaign(*found)
