from ._arguments import Options
from ._arrays import BlockScaled, Outputs, TensorInfo
from ._custom import CustomNode, CustomOperator
from ._diagnose import Diagnosis, diagnose, expose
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
from ._records import FaultPlace, NotRun, OutputJudgement, Record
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
    "FaultPlace",
    "FormatError",
    "IllegalGraphError",
    "InputError",
    "Judgement",
    "LimitError",
    "Model",
    "NotRun",
    "Options",
    "OutputJudgement",
    "Outputs",
    "Record",
    "Report",
    "TensorInfo",
    "UnpredictableError",
    "UnsupportedError",
    "assert_conforms",
    "diagnose",
    "expose",
    "generate",
    "load",
    "merge",
    "test",
    "verify",
]
