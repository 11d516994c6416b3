"""Arm's Vela compiler for the Ethos-U85. It has no simulator, so it only compiles."""

import os
import signal
import sys
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path

from ._test import Test
from ._worker import Adapter, Stop, version_of

# The exit code of a child in which Vela raised an exception.
_RAISED = 70
# What Vela says of a type, an operator or an extension that the NPU lacks.
_UNSUPPORTED = (
    "not supported",
    "nsupported",
    "must be a compile time constant",
    "could not run on NPU",
)


def find() -> Adapter:
    label = f"Vela {version_of('ethos-u-vela', 'vela')}"
    from ethosu.vela.vela import main

    return Adapter(label, partial(run, main), compile_only=True)


def run(vela: Callable[[list[str]], int], test: Test) -> None:
    if test.has_unknown_sizes:
        raise NotImplementedError("Vela needs every size declared")
    arguments = [str(test.tosa), "--accelerator-config=ethos-u85-256", "--output-format=raw"]
    # A fork starts with all imported, and takes Vela's global state and its crashes with it.
    child = os.fork()
    if child == 0:
        code = _RAISED
        try:
            log_file = os.open("vela.log", os.O_WRONLY | os.O_CREAT)
            os.dup2(log_file, 1)
            os.dup2(log_file, 2)
            code = vela(arguments)
        except SystemExit as stop:
            code = int(bool(stop.code))
        except RuntimeError as error:
            Path("refusal.txt").write_text(" ".join(str(error).split()))
        except BaseException:
            traceback.print_exc()
        finally:
            sys.stdout.flush()
            os._exit(code)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    log = Path("vela.log").read_text(errors="replace")
    if Path("refusal.txt").exists():
        refusal = Path("refusal.txt").read_text()
        is_unsupported = any(words in refusal for words in _UNSUPPORTED) and not test.is_negative
        raise Stop("unsupported" if is_unsupported else "illegal", refusal)
    if code < 0:
        raise Stop("crashed", f"{log}\nVela was ended by {signal.Signals(-code).name}")
    if code != 0:
        raise Stop("crashed" if code == _RAISED else "illegal", log)
