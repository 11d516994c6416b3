from collections.abc import Callable, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Self, TypeAlias, final

import numpy as np

from ._arguments import FilePath, Settings
from ._arrays import RawInfo
from ._backend import Tested
from ._choices import Chosen, Generator

_Case: TypeAlias = tuple[FilePath, str] | None
_Scale: TypeAlias = tuple[str, float, int, int, int]
_InputSet: TypeAlias = tuple[list[Tensor] | None, list[Tensor] | None, list[tuple[str, Tensor]]]

VERSION: str
__all__ = [
    "VERSION",
    "Comparer",
    "Model",
    "Tensor",
    "command",
    "describe_report",
    "diagnose",
    "expose",
    "fuzz",
    "generate",
    "merge_campaigns",
    "merge_reports",
    "read_report",
    "run_suites",
    "shape_remedy",
    "type_remedy",
    "verify",
    "write_report",
]

@final
class Tensor:
    def __new__(cls, dtype: str, shape: Sequence[int], data: np.ndarray) -> Self: ...
    def parts(self) -> tuple[str, list[int], bytearray]: ...
    def with_scales(self, scales: Tensor) -> Tensor: ...
    def values_and_scales(self) -> tuple[Tensor, Tensor] | None: ...

@final
class Model:
    def __new__(
        cls,
        source: bytes | str | tuple[bytes, _Case, list[_Scale]],
        part: tuple[str | None, int | None],
        settings: Settings,
        precise: bool,
        intermediates: bool | list[str],
    ) -> Self: ...
    @property
    def own_outputs(self) -> list[str]: ...
    def interface(self) -> list[list[RawInfo]]: ...
    def tensors(self, names: list[str]) -> list[RawInfo]: ...
    def nodes(self) -> str: ...
    def scales(self) -> list[_Scale]: ...
    def quantize(self, input: str, floats: Tensor) -> Tensor: ...
    def warnings(self) -> list[str]: ...
    def unsigned_input_warning(self, input: str) -> str | None: ...
    def saved(self) -> tuple[bytes, _Case]: ...
    def fallback_nodes(self) -> list[str]: ...
    def run(self, inputs: list[Tensor]) -> list[Tensor]: ...
    def stored_inputs(self) -> list[Tensor]: ...
    def random_inputs(self, seed: int) -> list[Tensor]: ...
    def state(self) -> list[tuple[str, Tensor]]: ...
    def set_state(self, state: list[tuple[str, Tensor]]) -> None: ...
    def reset_state(self) -> None: ...

@final
class Comparer:
    def __new__(
        cls,
        a: Model,
        b: Model | None,
        example: _InputSet,
        first: _InputSet,
        ignores_locations: bool,
    ) -> Self: ...
    @staticmethod
    def input_set(a: Model, b: Model, convert: Callable[[bool], list[Tensor]]) -> _InputSet: ...
    def add(self, set: _InputSet) -> None: ...
    def finish(self, page: tuple[FilePath, str] | None) -> tuple[str, str]: ...

def type_remedy(code: str, needed: str) -> str: ...
def shape_remedy(given: Sequence[int], needed: Sequence[int | None]) -> str: ...
def verify(
    model: Model,
    inputs: list[Tensor],
    outputs: list[tuple[str, Tensor | str]],
    judge: str | None,
    reports_unpredictable: bool,
) -> tuple[str, str]: ...
def generate(
    folder: FilePath,
    generator: Generator,
    graphs: int | None,
    like: FilePath | None,
    unpredictable: bool,
    strict: bool,
    with_expected: bool,
    mlir: str | None,
    overwrites: bool,
    threads: int,
) -> int: ...
def run_suites(
    suites: Sequence[FilePath],
    tested: Tested,
    settings: Settings,
    chosen: Chosen,
    names: list[str],
    excluded_names: list[str],
    excludes_negative: bool,
    baseline: FilePath | None,
    updates_baseline: bool,
    rerun: str | None,
    resume: str | None,
    report: FilePath | None,
    shard: tuple[int, int] | None,
    jobs: int | None,
    memory: int | None,
) -> str: ...
def fuzz(
    folder: FilePath,
    tested: Tested,
    settings: Settings,
    generator: Generator,
    time: timedelta | None,
    count: int | None,
    jobs: int | None,
) -> tuple[str, str]: ...
def merge_campaigns(folder: FilePath, sources: Sequence[FilePath]) -> tuple[str, str]: ...
def diagnose(
    model: Model,
    test: str,
    inputs: list[Tensor],
    tested: Tested,
    outputs: FilePath | None,
    folder: FilePath | None,
    max_runs: int,
    max_time: timedelta | None,
    reports_unpredictable: bool,
) -> tuple[str, str, tuple[bytes, list[Tensor]] | None]: ...
def expose(model: Model, inputs: list[Tensor], folder: FilePath) -> Path: ...
def read_report(path: FilePath) -> str: ...
def write_report(
    report: str, json: FilePath | None, junit: FilePath | None, html: FilePath | None
) -> None: ...
def merge_reports(reports: list[str]) -> str: ...
def describe_report(report: str) -> tuple[str, list[str]]: ...
def command(args: list[str]) -> int: ...
