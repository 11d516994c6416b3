from ._arguments import Options
from ._arrays import BlockScaled, Outputs, TensorInfo
from ._custom import CustomNode, CustomOperator
from ._diagnose import Diagnosis, diagnose
from ._errors import (
    Error,
    ExecutorError,
    FaultError,
    FormatError,
    IllegalGraphError,
    InputError,
    LimitError,
    UnpredictableError,
    UnsupportedError,
)
from ._model import Model, load
from ._suites import Report, generate, merge, test
from ._verify import Judgement, assert_conforms, verify

__version__: str
__all__ = [
    "BlockScaled",
    "CustomNode",
    "CustomOperator",
    "Diagnosis",
    "Error",
    "ExecutorError",
    "FaultError",
    "FormatError",
    "IllegalGraphError",
    "InputError",
    "Judgement",
    "LimitError",
    "Model",
    "Options",
    "Outputs",
    "Report",
    "TensorInfo",
    "UnpredictableError",
    "UnsupportedError",
    "assert_conforms",
    "diagnose",
    "generate",
    "load",
    "merge",
    "test",
    "verify",
]
