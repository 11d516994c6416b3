"""Importing this puts tosa-oracle in the place of Arm's reference model, all over ExecuTorch.

import tosa_oracle.executorch      # in a script
pytest -p tosa_oracle.executorch   # for ExecuTorch's own tests
"""

import importlib.util
import sys
from typing import Any

from . import compat

sys.modules["tosa_reference_model"] = compat

if importlib.util.find_spec("executorch"):
    # For a graph with unknown sizes, ExecuTorch first runs Arm's `infer_shapes`. We need none.
    _runner = importlib.import_module("executorch.backends.arm.test.runner_utils")
    _runner.TosaReferenceModelDispatch._run_infer_shapes = lambda _, graph, *__: graph


def pytest_terminal_summary(terminalreporter: Any) -> None:
    """ExecuTorch's tests can pass without running anything, so say whether they did."""
    terminalreporter.write_line(f"tosa-oracle ran {compat._cache.runs} graphs in this process")
