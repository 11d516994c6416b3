"""The keywords that choose tests, as the native half reads them."""

from . import _arguments
from ._arguments import Names


class Chosen:
    def __init__(
        self,
        ops: Names,
        profiles: Names,
        extensions: Names,
        only_ops: Names,
        exclude_ops: Names,
        exclude_types: Names,
    ) -> None:
        self.ops = _arguments.names("ops", ops)
        self.profiles = _arguments.names("profiles", profiles)
        self.extensions = _arguments.names("extensions", extensions)
        self.only_ops = _arguments.names("only_ops", only_ops)
        self.exclude_ops = _arguments.names("exclude_ops", exclude_ops)
        self.exclude_types = _arguments.names("exclude_types", exclude_types)


class Generator:
    def __init__(
        self,
        seed: int,
        tosa_version: str,
        chosen: Chosen,
        patterns: Names,
        nodes: int | tuple[int, int] | None,
    ) -> None:
        self.seed = _arguments.integer("seed", seed, least=0)
        self.version = str(tosa_version)
        self.chosen = chosen
        self.patterns = _arguments.names("patterns", patterns)
        counts = nodes if isinstance(nodes, tuple) else (nodes,)
        self.nodes = None if nodes is None else "-".join(map(str, counts))
