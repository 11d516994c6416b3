"""What the adapters share: the worker's protocol, and finding and calling tools."""

import importlib.metadata
import json
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal

from ._test import Test

Status = Literal["illegal"] | Literal["unsupported"] | Literal["crashed"]


@dataclass(frozen=True)
class Adapter:
    label: str
    """The toolchain and its version."""
    run: Callable[[Test], None]
    """Writes the test's outputs, or raises `Stop`. It is called in the test's folder."""
    syntax: str = "llvm22"
    compile_only: bool = False


class MissingTool(Exception):
    def __init__(self, tool: str, install: str) -> None:
        super().__init__(f"{tool}. To install it:\n  {install}")


class Stop(Exception):
    """Ends a test with another status than "valid"."""

    def __init__(self, status: Status, message: str) -> None:
        self.status, self.message = status, message


def serve(adapter: Adapter) -> None:
    # Only answers may reach standard output, whatever a library prints there.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    for line in sys.stdin:
        request = json.loads(line)
        answer = {"id": request["id"], "status": "valid"}
        try:
            with chdir(Path(request["desc"]).parent):
                adapter.run(Test(request))
        except Stop as stop:
            answer |= {"status": stop.status, "message": stop.message}
        except NotImplementedError as reason:
            answer |= {"status": "unsupported", "message": str(reason)}
        print(json.dumps(answer), file=answers)


def version_of(package: str, extra: str) -> str:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        raise MissingTool(package, f"pip install 'tosa-oracle[{extra}]'") from None


def file_in(package: str, name: str, extra: str) -> Path:
    """A program in a wheel. The command of that name on PATH is a slower wrapper of it."""
    version_of(package, extra)
    files = importlib.metadata.files(package) or []
    found = [file for file in files if file.name == name and file.parts[0] != ".."]
    if not found:
        raise MissingTool(f"{name} of {package}", f"pip install --upgrade 'tosa-oracle[{extra}]'")
    return Path(str(found[0].locate()))


def call(
    *command: str | Path,
    on_error: Callable[[str], Status],
    env: Mapping[str, str] | None = None,
    stdin: IO[bytes] | None = None,
    stdout: IO[bytes] | None = None,
) -> None:
    """Runs a tool. If it ends with an error, `on_error` tells from its log what that means."""
    done = subprocess.run(
        command,
        stdin=stdin or subprocess.DEVNULL,
        stdout=stdout or subprocess.PIPE,
        stderr=subprocess.PIPE if stdout else subprocess.STDOUT,
        # Arm's tools start gdb on a fatal error, if they can find it.
        env={**os.environ, "PATH": "", **(env or {})},
        check=False,
    )
    log = (done.stderr if stdout else done.stdout).decode(errors="replace")
    if done.returncode < 0:
        name = signal.Signals(-done.returncode).name
        raise Stop("crashed", f"{log}\n{Path(command[0]).name} was ended by {name}")
    if done.returncode > 0:
        raise Stop(on_error(log), log or f"{Path(command[0]).name} failed, and printed nothing")


def crashed(_: str) -> Status:
    return "crashed"


def illegal(_: str) -> Status:
    return "illegal"
