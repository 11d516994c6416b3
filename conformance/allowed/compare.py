"""Sorts a case's results into tensors that must pass or fail, and finds where verdicts differ."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .cases import Case, results_to_try
from .command import Verdict, verify
from .formats import Mask

# The number of parts into which a tensor is split to find a result with a wrong verdict.
PARTS = 16


@dataclass(frozen=True)
class Claim:
    """That a tensor of results is "allowed", "forbidden" or "partly flushed"."""

    kind: str
    indices: np.ndarray

    def agrees_with(self, verdict: Verdict) -> bool:
        if self.kind == "allowed":
            return verdict.name == "pass"
        if self.kind == "forbidden":
            return verdict == Verdict("fail", len(self.indices))
        return verdict.name == "fail"


class Comparison:
    def __init__(self, oracle: Path, draft: bool, case: Case, rng: np.random.Generator) -> None:
        self.oracle = oracle
        self.draft = draft
        self.case = case
        self.rng = rng
        self.elements, self.results = results_to_try(
            case.nodes[-1].out, case.lawful + case.possible
        )
        self.lawful = [each.contains(self.elements, self.results) for each in case.lawful]
        self.possible = [each.contains(self.elements, self.results) for each in case.possible]
        self.allowed = np.any(self.lawful, axis=0)
        self.forbidden = ~np.any(self.possible, axis=0)
        assert not (self.allowed & self.forbidden).any(), "the wide reading lacks a lawful result"

    def counts(self) -> Counter[str]:
        allowed = int(self.allowed.sum())
        forbidden = int(self.forbidden.sum())
        return Counter(
            allowed=allowed, forbidden=forbidden, open=len(self.results) - allowed - forbidden
        )

    def sample(self, among: Mask, count: int) -> np.ndarray:
        indices = np.flatnonzero(among)
        return self.rng.choice(indices, min(count, len(indices)), replace=False)

    def claims(self, alone: int) -> list[Claim]:
        last = self.case.nodes[-1]
        operands = self.case.intermediates or self.case.inputs
        subnormal = np.any([last.source.is_flushable(x) for x in operands], axis=0)[self.elements]
        special = np.any([(x == 0) | ~np.isfinite(x) for x in operands], axis=0)[self.elements]
        kept, flushed = self.lawful[0], self.lawful[-1]

        claims = [Claim("allowed", np.flatnonzero(each)) for each in (kept, flushed & ~kept)]
        for operand_class in (subnormal, special & ~subnormal, ~special & ~subnormal):
            forbidden = self.forbidden & operand_class
            claims.append(Claim("forbidden", np.flatnonzero(forbidden)))
            # A verifier could excuse a result only when it can excuse the whole tensor.
            claims += [Claim("forbidden", one) for one in self.sample(forbidden, alone)[:, None]]
        only_kept = kept & ~np.any(self.possible[1:], axis=0)
        only_flushed = flushed & ~self.possible[0]
        if only_kept.any() and only_flushed.any():
            both = np.concatenate([self.sample(only_kept, 1), self.sample(only_flushed, 1)])
            claims.append(Claim("partly flushed", both))
        return [claim for claim in claims if len(claim.indices)]

    def disputed(self, claims: list[Claim]) -> list[tuple[Claim, Verdict]]:
        tensors = [(self.elements[each.indices], self.results[each.indices]) for each in claims]
        verdicts = verify(self.oracle, self.draft, self.case, tensors)
        judged = zip(claims, verdicts, strict=True)
        return [(claim, verdict) for claim, verdict in judged if not claim.agrees_with(verdict)]

    def narrow_down(self, claim: Claim, verdict: Verdict) -> tuple[Claim, Verdict]:
        """A part of the tensor that is still disputed: one result, if there is such a one."""
        while len(claim.indices) > 1 and claim.kind != "partly flushed":
            parts = np.array_split(claim.indices, min(PARTS, len(claim.indices)))
            disputed = self.disputed([Claim(claim.kind, part) for part in parts])
            if not disputed:
                break
            claim, verdict = disputed[self.rng.integers(len(disputed))]
        return claim, verdict

    def describe(self, claim: Claim, verdict: Verdict) -> str:
        shown = claim.indices[:2]
        elements = self.elements[shown]
        columns = [("input", x[elements]) for x in self.case.inputs]
        columns += [("intermediate", t[elements]) for t in self.case.intermediates]
        columns.append(("result", self.results[shown]))
        values = ", ".join(f"{name} {column.tolist()}" for name, column in columns)
        if len(claim.indices) > len(shown):
            values += " and more, but only together"
        theirs = f"{verdict.name} ({verdict.outside} of {len(claim.indices)} outside)"
        return f"{values}: {claim.kind} by the specification, but verify says {theirs}"

    def disagreements(self, alone: int, examples: int) -> list[str]:
        """Up to `examples` of each kind of claim, and at least one if any verdict differs."""
        seen: Counter[str] = Counter()
        lines = []
        for claim, verdict in self.disputed(self.claims(alone)):
            seen[claim.kind] += 1
            if seen[claim.kind] <= max(examples, 1):
                lines.append(self.describe(*self.narrow_down(claim, verdict)))
        return lines
