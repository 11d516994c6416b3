"""The console scripts. They share the package's one copy of the native code."""

import signal
import sys

from . import _native


def _arguments(name: str) -> list[str]:
    # Python's handler would only take note of Ctrl-C, for when the command has ended.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return [name, *sys.argv[1:]]


def oracle() -> int:
    return _native.oracle(_arguments("tosa-oracle"))


def reference_model() -> int:
    return _native.reference_model(_arguments("tosa-oracle-ref"))


def verifier() -> int:
    return _native.verifier(_arguments("tosa-oracle-verify"))
