"""What the results of `verify`, `test`, `diagnose` and `fuzz` have in common."""

import json
from abc import ABC, abstractmethod
from typing import Any


class Result(ABC):
    """True only if the implementation passed. `str` gives what the command would print."""

    json: dict[str, Any]
    """What the command prints with `--json`."""

    def __init__(self, json_text: str) -> None:
        self.json = json.loads(json_text)

    @abstractmethod
    def __bool__(self) -> bool: ...

    def assert_passed(self) -> None:
        """Raise an `AssertionError` that tells what went wrong, unless this is a pass."""
        __tracebackhide__ = True
        if not self:
            raise AssertionError(str(self))
