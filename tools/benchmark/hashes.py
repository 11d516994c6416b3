"""Checks that several ways of running tosa-oracle write the very same files.

    python -m tools.benchmark.hashes DIR... --every 20 \\
        --way 'target/release/tosa-oracle run --threads 2' \\
        --way 'env TOSA_ORACLE_ISA=portable target/release/tosa-oracle run --threads 7'

Each way is given a test's folder and `-o`. The bits of NaNs count, and so does the exit code.
"""

import argparse
import hashlib
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from conformance.suite import select

# Valid, unpredictable and illegal. Any other code means that the test was not run.
VERDICTS = (0, 1, 2)


def outcome(way: list[str], test: Path) -> tuple[int, dict[str, str]]:
    """The exit code, and a hash of each file written."""
    with tempfile.TemporaryDirectory() as outputs:
        done = subprocess.run([*way, test, "-o", outputs], capture_output=True, check=False)
        files = Path(outputs).iterdir()
        return done.returncode, {f.name: hashlib.sha256(f.read_bytes()).hexdigest() for f in files}


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folders", nargs="+", type=Path, metavar="DIR")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth test")
    parser.add_argument("--way", action="append", type=shlex.split, required=True)
    args = parser.parse_args()
    tests = [test for folder in args.folders for test in select(folder, args.every, 0, "")]
    if not tests or len(args.way) < 2:
        parser.error("there must be a test, and two ways to compare")
    same = files = 0
    for done, test in enumerate(tests, 1):
        first, *others = outcomes = [outcome(way, test) for way in args.way]
        if first[0] in VERDICTS and all(other == first for other in others):
            same, files = same + 1, files + len(first[1])
        else:
            print(f"{test}: {outcomes}", flush=True)
        if done % 100 == 0:
            print(f"{done} of {len(tests)}", file=sys.stderr)
    print(f"{same} of {len(tests)} tests ({files} files) are the same in {len(args.way)} ways")
    return int(same < len(tests))


if __name__ == "__main__":
    sys.exit(main())
