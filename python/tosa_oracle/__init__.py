"""An exact, fast reference for TOSA graphs, and a judge of other back ends.

    model = tosa_oracle.load("model.tosa")
    (scores,) = model.run([image])
    tosa_oracle.assert_conforms(model, [image], [scores_from_my_npu])

`test` runs the suites that `generate` writes, `fuzz` runs new tests for as long as it is given, and
`diagnose` finds the operator that a back end gets wrong. `compare` shows where a network loses its
accuracy. `tosa_oracle.compat` stands in for Arm's `tosa_reference_model`.
"""

import importlib

from ._native import VERSION as __version__  # noqa: F401

# Imported when first used. A suite starts a command for each test, and that must not wait for
# NumPy. `__init__.pyi` has the same names for type checkers.
_EXPORTS = {
    "_arguments": ["Options"],
    "_arrays": ["BlockScaled", "Outputs", "TensorInfo"],
    "_backend": ["Program"],
    "_compare": ["Comparison", "compare"],
    "_custom": ["CustomNode", "CustomOperator"],
    "_diagnose": ["Diagnosis", "diagnose", "expose"],
    "_errors": [
        "Error",
        "ExecutorError",
        "FaultError",
        "FormatError",
        "IllegalGraphError",
        "InputError",
        "LimitError",
        "UnpredictableError",
        "UnsupportedError",
    ],
    "_frameworks": ["from_onnx", "from_tflite", "from_torch"],
    "_fuzz": ["Campaign", "fuzz"],
    "_model": ["Model", "Node", "load"],
    "_records": [
        "Cause",
        "ComparedLayer",
        "ComparedOutput",
        "FaultPlace",
        "NotRun",
        "OutputJudgement",
        "Record",
    ],
    "_suites": ["Report", "generate", "merge", "test"],
    "_verify": ["Judgement", "assert_conforms", "verify"],
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names}

__all__ = sorted(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f".{_MODULES[name]}", __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
