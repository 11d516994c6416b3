"""The dictionaries inside results. Their keys are those of the commands' JSON."""

from typing import Literal, NotRequired, TypeAlias, TypedDict

Verdict: TypeAlias = Literal["pass"] | Literal["inconclusive"] | Literal["fail"]
FailureKind: TypeAlias = Literal["wrong", "crash", "timeout"] | Literal["refused", "illegal"]
Number: TypeAlias = int | float | Literal["inf", "-inf", "NaN"]


class Deviation(TypedDict):
    """One element of an output, beside what is allowed there."""

    index: list[int]
    actual: Number
    reference: Number
    low: Number
    high: Number
    error: Number
    share: Number
    """The error as a share of the largest that is allowed."""


class OutputJudgement(TypedDict):
    """The verdict on one tensor."""

    name: str
    op: str | None
    verdict: Verdict
    rule: str
    elements: int
    outside: int
    """How many elements the rule does not allow."""
    worst: Deviation | None
    reason: str | None


class Node(TypedDict):
    """A node, known by the name of its first output."""

    op: str
    output: str
    location: str | None


class FaultPlace(Node):
    """The node that is most likely to blame."""

    nodes: list[Node]
    """Those that together show the fault."""
    judgement: OutputJudgement | None


class _Test(TypedDict):
    name: str
    path: str
    digest: NotRequired[str]


class _Judgement(TypedDict):
    verdict: Verdict
    outputs: list[OutputJudgement]


class _TestCause(TypedDict):
    kind: FailureKind
    message: str
    per_operator: bool


class Record(_Test):
    """A test and its result."""

    operator: str
    dtype: str
    profiles: list[str]
    extensions: list[str]
    negative: bool
    seconds: float
    status: Literal["passed", "failed", "skipped", "unpredictable", "inconclusive"]
    reason: NotRequired[str]
    judgement: NotRequired[_Judgement]
    backend_output: NotRequired[str]
    fallback_nodes: NotRequired[list[str]]
    repeat: NotRequired[str]
    cause: NotRequired[_TestCause]
    changed: NotRequired[bool]
    baseline: NotRequired[Literal["known", "fixed"]]


class NotRun(_Test):
    """A test that was chosen, and has no result."""

    reason: str


class _Variant(TypedDict):
    title: str
    reproducer: str | None


class Cause(TypedDict):
    """A cause of failures that a campaign has found."""

    count: int
    kind: FailureKind
    ops: list[str]
    title: str
    message: str
    backend_output: str
    reproducer: str
    """The folder of the smallest test that shows it."""
    variants: list[_Variant]


class ComparedOutput(TypedDict):
    """An output of A against B's."""

    tensor: str
    partner: str
    sqnr_db: float | None
    cosine: float | None
    top1: float | None
    top5: float | None


class _Reason(TypedDict):
    kind: str
    message: str


class ComparedLayer(TypedDict):
    """A tensor of A against its partner in B. The manual has the further keys."""

    tensor: str
    partner: str
    nodes: list[str]
    location: str | None
    sqnr_db: float | None
    local_sqnr_db: float | None
    alone_sqnr_db: float | None
    gain_db: float | None
    reasons: list[_Reason]
    confidence: Literal["high", "medium", "low"]
