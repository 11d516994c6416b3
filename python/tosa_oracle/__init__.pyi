from ._arguments import Options
from ._arrays import BlockScaled, Outputs, TensorInfo
from ._backend import Program
from ._compare import Comparison, compare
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
from ._frameworks import from_onnx, from_tflite, from_torch
from ._fuzz import Campaign, fuzz
from ._model import Model, Node, load
from ._records import (
    Cause,
    ComparedLayer,
    ComparedOutput,
    FaultPlace,
    NotRun,
    OutputJudgement,
    Record,
)
from ._suites import Report, generate, merge, test
from ._verify import Judgement, assert_conforms, verify

__version__: str
__all__ = [
    "BlockScaled",
    "Campaign",
    "Cause",
    "ComparedLayer",
    "ComparedOutput",
    "Comparison",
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
    "Node",
    "NotRun",
    "Options",
    "OutputJudgement",
    "Outputs",
    "Program",
    "Record",
    "Report",
    "TensorInfo",
    "UnpredictableError",
    "UnsupportedError",
    "assert_conforms",
    "compare",
    "diagnose",
    "expose",
    "from_onnx",
    "from_tflite",
    "from_torch",
    "fuzz",
    "generate",
    "load",
    "merge",
    "test",
    "verify",
]
