"""Compares the verdicts of `tosa-oracle verify` with a second checker's. Exits 1 if any differ."""

import argparse
import re
import sys
import zlib
from collections import Counter
from pathlib import Path

import numpy as np

from . import cases
from .command import CommandError
from .compare import Comparison


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m conformance.allowed", description=__doc__)
    parser.add_argument("--oracle", type=Path, default=Path("target/debug/tosa-oracle"))
    parser.add_argument("--full", action="store_true", help="every graph and every 16-bit input")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", metavar="REGEX", help="graphs whose name matches")
    parser.add_argument("--examples", type=int, default=1, help="false passes to show per graph")
    return parser.parse_args()


def share_in_quick_mode(nodes: tuple[cases.Node, ...], draft: bool) -> float:
    """The chance that a graph is compared. The draft repeats most of 1.0's graphs."""
    if len(nodes) == 2:
        return 0.15
    if not draft:
        return 1
    return 1 if nodes[0].op in ("ADD", "SUB", "MUL") else 0.25


def main() -> int:
    args = parse_arguments()
    total: Counter[str] = Counter()
    for draft in (False, True):
        for nodes in cases.graphs(draft):
            name = f"{'1.1' if draft else '1.0'} {', then '.join(map(str, nodes))}"
            # A graph has the same inputs whichever others are compared.
            rng = np.random.default_rng([args.seed, zlib.crc32(name.encode())])
            sampled = rng.random() < share_in_quick_mode(nodes, draft)
            if not re.search(args.only, name) or not (sampled or args.full or args.only):
                continue
            comparison = Comparison(args.oracle, draft, cases.build(nodes, args.full, rng), rng)
            try:
                lines = comparison.disagreements(32 if args.full else 3, args.examples)
            except (CommandError, OSError) as error:
                print(f"{name}: {args.oracle} gave no verdicts: {error}", file=sys.stderr)
                return 2
            for line in lines:
                print(f"{name}: {line}", flush=True)
            total.update(comparison.counts(), graphs=1, disputed=bool(lines))
    if not total:
        print(f"no graph's name matches {args.only!r}", file=sys.stderr)
        return 2
    print(
        f"Compared {total['allowed'] + total['forbidden']:,} verdicts in {total['graphs']} graphs: "
        f"{total['allowed']:,} allowed and {total['forbidden']:,} forbidden results. "
        f"The text leaves {total['open']:,} more open. "
        f"Verdicts differ in {total['disputed']} graphs."
    )
    return int(total["disputed"] > 0)


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        sys.exit(main())
