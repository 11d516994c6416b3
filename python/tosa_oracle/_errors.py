"""The exceptions. The native half raises them by these names."""


class Error(Exception):
    """The base of this package's exceptions."""


class FaultError(Error):
    """A graph breaks a rule of the specification.

    A back end or a custom operator raises one of the two subclasses to say so too.
    """

    rule: str
    """The rule's stable name, such as `gather.index_in_range`."""
    op: str | None = None
    """The operator, unless the graph's structure is at fault."""
    output: str | None = None
    """The name of the operator's first output."""
    location: str | None = None
    """The operator's place in the source model, if the file records it."""

    def __init__(self, message: str = "", rule: str = "unnamed") -> None:
        super().__init__(message)
        self.rule = rule


class IllegalGraphError(FaultError, ValueError):
    """An `ERROR_IF` holds: an implementation must refuse the graph."""


class UnpredictableError(FaultError):
    """A `REQUIRE` or `LEVEL_CHECK` fails: an implementation may give any result."""


class FormatError(Error, ValueError):
    """A file or bytes are damaged, or are not in a format that we read."""


class InputError(Error, ValueError):
    """An array, name or option does not fit."""


class LimitError(Error):
    """The job is larger than `max_memory` or `max_iterations` allows, or memory has run out."""


class UnsupportedError(Error, NotImplementedError):
    """The graph may be valid, but needs something that is not available."""


class ExecutorError(Error, RuntimeError):
    """An executor, its device, or a custom operator failed."""
