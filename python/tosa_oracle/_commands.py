"""The console scripts. They share the package's one copy of the native code."""

import os
import signal
import sys

from . import _native


def use_this_python() -> None:
    """Has adapters run where this package is installed, unless the user has chosen."""
    os.environ.setdefault("TOSA_ORACLE_PYTHON", sys.executable)


def _run(name: str) -> int:
    # Python's handler would only take note of Ctrl-C, for when the command has ended.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    use_this_python()
    return _native.command([name, *sys.argv[1:]])


def oracle() -> int:
    return _run("tosa-oracle")


def reference_model() -> int:
    return _run("tosa-oracle-ref")


def verifier() -> int:
    return _run("tosa-oracle-verify")
