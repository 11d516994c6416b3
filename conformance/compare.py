"""Compares tosa-oracle-ref with Arm's tools on a suite folder. Exits 1 on any difference."""

import argparse
import functools
import os
import shutil
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from conformance import arm, suite
from conformance.checks import CHECKS, Difference, Trial
from conformance.digests import Cache

DIFFERENT = "DIFFERENT"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m conformance.compare", description=__doc__)
    add = parser.add_argument
    add("check", choices=CHECKS, help=" ".join(f"{n}: {c.__doc__}" for n, c in CHECKS.items()))
    add("suite", type=Path, help="a folder with tests below it; nothing is written there")
    add("--every", type=int, default=1, metavar="N", help="take every N-th test")
    add("--per-operator", type=int, default=0, metavar="K", help="and K or more of each operator")
    add("--filter", default="", metavar="REGEX", help="of those, only the paths that match")
    add("-j", type=int, default=os.cpu_count(), help="tests at a time (default: all cores)")
    add("--lazy", action="store_true", help="make our inputs with our generator, not with Arm's")
    add("--keep", type=Path, metavar="DIR", help="keep the files of tests that differ here")
    add(
        "--drop-in",
        type=Path,
        default=Path("target/release/tosa-oracle-ref"),
        help="our program (default: %(default)s)",
    )
    add(
        "--cache",
        type=Path,
        default=Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "tosa-oracle"),
        help="where the digests of Arm's results are kept (default: %(default)s)",
    )
    args = parser.parse_args()
    if args.every < 1 or args.j < 1:
        parser.error("--every and -j must be at least 1")
    if not args.check.startswith("fill") and not args.drop_in.is_file():
        parser.error(f"{args.drop_in} is missing: run `cargo build --release`, or give --drop-in")
    return args


def compare(args: argparse.Namespace, folder: Path) -> str:
    """Checks one test, and returns the class of its result."""
    with tempfile.TemporaryDirectory() as scratch:
        test = suite.Test.load(folder)
        trial = Trial(test, Path(scratch), Cache(args.cache), args.drop_in.resolve(), args.lazy)
        try:
            return CHECKS[args.check](trial)
        except (Difference, FileNotFoundError) as difference:
            print(f"{folder.relative_to(args.suite)}: {difference}", flush=True)
            if args.keep:
                shutil.copytree(scratch, args.keep / folder.name, dirs_exist_ok=True)
            return DIFFERENT


def main() -> int:
    args = parse_arguments()
    folders = suite.select(args.suite, args.every, args.per_operator, args.filter)
    if not folders:
        sys.exit(f"no tests selected in {args.suite}")
    results: Counter[str] = Counter()
    with ProcessPoolExecutor(args.j) as pool:
        for done, result in enumerate(pool.map(functools.partial(compare, args), folders), 1):
            results[result] += 1
            if done % 1000 == 0:
                print(f"{done} of {len(folders)}", file=sys.stderr)
    generator = "our generator" if args.lazy or args.check == "data" else "Arm's generator"
    print(f"{args.check}: {len(folders)} tests, inputs from {generator}, tosa-tools {arm.VERSION}")
    for result, count in results.most_common():
        print(f"{count:8} {result}")
    return int(DIFFERENT in results)


if __name__ == "__main__":
    sys.exit(main())
