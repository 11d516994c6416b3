"""Compares our verdicts with tosa_verify's, on right and damaged outputs. Exits 1 if they differ.

The edge of each bound is found by asking tosa_verify, so nothing here knows an accuracy rule.
"""

import argparse
import json
import math
import random
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from conformance import arm, suite
from conformance.damage import Output, Steps

DIFFERENT = "DIFFERENT"


def documented_failure(output: dict[str, Any]) -> str:
    """Which of the cases in docs/accuracy.md fails an output that tosa_verify accepts, if any."""
    if output["outside"] != 1:
        return ""
    actual, reference, low, high = (
        float(output["worst"][key]) for key in ("actual", "reference", "low", "high")
    )
    if output["rule"] == "absolute error" and low == high:
        return "forbidden by the operator's table, which tosa_verify does not know"
    is_at_an_end = not (math.isfinite(actual) and math.isfinite(low)) or actual * reference <= 0
    if output["op"] == "CAST" and output["rule"].startswith("rounded") and is_at_an_end:
        return "a CAST that overflows, underflows or changes its sign where it may not"
    return ""


@dataclass
class Trial:
    """A test with Arm's inputs, outputs and precise results on disk."""

    test: suite.Test
    outputs: Path
    precise: Path
    args: argparse.Namespace

    def exit_codes(self, program: Path) -> dict[str, int]:
        finished = arm.verify(self.test, self.outputs, self.precise, program)
        return {name: verdict.returncode for name, verdict in finished.items()}

    def arm_accepts(self) -> bool:
        return not any(self.exit_codes(arm.VERIFIER).values())

    def compare(self, is_in_nan_block: bool) -> tuple[str, str]:
        """How our two commands' verdicts on the files as they are relate to Arm's, and a remark."""
        theirs = self.exit_codes(arm.VERIFIER)
        if (ours := self.exit_codes(self.args.bin / "tosa-oracle-verify")) != theirs:
            if is_in_nan_block and not any(ours.values()):
                return "in a block whose precise scale is a NaN, where anything is right", ""
            return DIFFERENT, f"tosa-oracle-verify exits {ours}, tosa_verify {theirs}"
        flags = ["--json", "--threads=1", f"--outputs={self.outputs}"]
        flags += ["--derive-rules"] * self.args.derive_rules
        finished = arm.call(self.args.bin / "tosa-oracle", "verify", self.test.folder, *flags)
        is_rejected = any(theirs.values())
        if finished.returncode == int(is_rejected):
            return "both reject" if is_rejected else "both accept", ""
        report = json.loads(finished.stdout)
        if finished.returncode == 0 and any(output["reason"] for output in report["outputs"]):
            return "right for flushed inputs or ordered zeros, which tosa_verify does not try", ""
        failed = [output for output in report["outputs"] if output["verdict"] == "fail"]
        if not is_rejected and failed and (case := documented_failure(failed[0])):
            return case, ""
        return DIFFERENT, f"tosa_verify exits {theirs}, but verify says {json.dumps(report)}"

    def edge(self, output: Output, moved: Callable[[int], Steps], most: int) -> list[Steps]:
        """The last that tosa_verify accepts and the first that it rejects, from 0 to `most`."""

        def is_accepted(distance: int) -> bool:
            output.write(moved(distance))
            return self.arm_accepts()

        inside, outside = 0, 1
        while outside <= most and is_accepted(outside):
            inside, outside = outside, outside * 8
        outside = min(outside, most + 1)
        while outside - inside > 1:
            middle = (inside + outside) // 2
            inside, outside = (middle, outside) if is_accepted(middle) else (inside, middle)
        return [moved(distance) for distance in (inside, outside) if 0 < distance <= most]

    def element_edge(self, output: Output, offset: int, sign: int) -> list[Steps]:
        start = int(output.right[offset])
        most = output.most - start if sign > 0 else start - output.least
        return self.edge(output, lambda n: output.with_element(offset, start + sign * n), most)

    def damaged(self, output: Output, mode: str) -> Iterator[tuple[str, Steps]]:
        chance = random.Random(f"{self.args.seed} {self.test.folder.name} {output.path.name}")
        offsets = sorted(output.landmarks() | {chance.randrange(output.right.size)})
        for offset in offsets:
            edge = self.element_edge(output, offset, chance.choice((-1, 1)))
            yield from (("at the edge", steps) for steps in edge)
        offset = chance.choice(offsets)
        yield from (("gross", output.with_element(offset, e)) for e in output.gross_errors(offset))
        if mode == "DOT_PRODUCT":
            is_alternating = chance.random() < 0.5
            edge = self.edge(output, lambda n: output.shifted(n, is_alternating), output.most)
            yield from (("all elements at the edge", steps) for steps in edge)

    def is_in_nan_block(self, name: str, output: Output, steps: Steps) -> bool:
        """Whether all the damage is in blocks whose precise scale is a NaN."""
        if output.data_type != "FP8UE8M0":
            name = self.test.compliance[name].get("scale_tensor_name", "")
        if not name:
            return False
        scales = np.load(self.precise / self.test.output_files()[name]).ravel()
        blocks = np.flatnonzero(steps != output.right) * scales.size // steps.size
        return bool(np.isnan(scales[blocks]).all())

    def variants(self) -> Iterator[tuple[str, str, bool]]:
        """Writes each variant in turn. Gives its mode, its kind of damage and `is_in_nan_block`."""
        rules = self.test.compliance
        yield next(iter(rules.values()))["mode"], "right", False
        for name, file in self.test.output_files().items():
            output, mode = Output(self.outputs / file, rules[name]), rules[name]["mode"]
            for kind, steps in self.damaged(output, mode) if output.right.size else ():
                output.write(steps)
                yield mode, kind, self.is_in_nan_block(name, output, steps)
            output.path.write_bytes(output.original)


def choose(args: argparse.Namespace) -> list[suite.Test]:
    """Some small tests for each combination of operator, mode and output type."""
    groups = defaultdict(list)
    for folder in suite.select(args.suite, 1, 0, args.filter):
        test = suite.Test.load(folder)
        rules = list(test.compliance.values())
        inputs = test.desc["meta"].get("data_gen", {}).get("tensors", {}).values()
        if rules and all(math.prod(t["shape"]) <= args.most for t in [*rules, *inputs]):
            groups[test.operator, rules[0]["mode"], rules[0]["data_type"]].append(test)
    chance = random.Random(args.seed)
    return [t for g in groups.values() for t in chance.sample(g, min(args.per_group, len(g)))]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m conformance.verdicts", description=__doc__)
    add = parser.add_argument
    add("suite", type=Path, help="a folder with tests below it; nothing is written there")
    add("--per-group", type=int, default=1, metavar="K", help="tests per operator, mode and type")
    add("--most", type=int, default=5000, metavar="N", help="elements in a tensor, at most")
    add("--filter", default="", metavar="REGEX", help="only tests whose path in the suite matches")
    add("--seed", type=int, default=0, help="chooses the tests and the damage")
    add("--derive-rules", action="store_true", help="see where our own rules are not Arm's")
    add("--bin", type=Path, default=Path("target/release"), help="the folder of our programs")
    return parser.parse_args()


def main() -> int:
    args = parse_arguments()
    tests = choose(args)
    if not tests:
        sys.exit(f"no tests selected in {args.suite}")
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for test in tests:
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            copy = test.copy_to(scratch / test.folder.name)
            trial = Trial(copy, scratch / "outputs", scratch / "precise", args)
            arm.write_inputs(copy)
            arm.run_model(arm.MODEL, copy, trial.outputs).check_returncode()
            arm.run_model(arm.MODEL, copy, trial.precise, precise=True).check_returncode()
            for mode, kind, is_in_nan_block in trial.variants():
                result, remark = trial.compare(is_in_nan_block)
                for title, key in ("result", result), ("mode", mode), ("damage", kind):
                    counts[title][key] += 1
                if remark:
                    print(f"{test.folder.name} ({kind}): {remark}", flush=True)
    print(f"{counts['result'].total()} outputs of {len(tests)} tests, tosa-tools {arm.VERSION}")
    for title, counter in counts.items():
        print(f"by {title}:", *(f"{n:8} {key}" for key, n in counter.most_common()), sep="\n")
    return int(DIFFERENT in counts["result"])


if __name__ == "__main__":
    sys.exit(main())
