"""Checks that Arm's model makes of the graph files that we write what it makes of its own.

Each test's graph is read and written again, as a .tosa file and as JSON, which flatc then compiles.
Arm's model must give the same exit code and the same files for all three.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from conformance import arm
from conformance.suite import Test, select

Outcome = tuple[int, dict[str, bytes]]


def outcome(test: Test, outputs: Path) -> Outcome:
    code = arm.run_model(arm.MODEL, test, outputs).returncode
    return code, {file.name: file.read_bytes() for file in outputs.iterdir()}


def difference(rewrite: Path, source: Test, scratch: Path) -> str | None:
    test = source.copy_to(scratch / "test")
    graph = test.folder / test.desc["tosa_file"]
    written = arm.call(rewrite, graph, scratch / "ours.tosa", scratch / "flatc.json")
    if written.returncode != 0:
        # A graph whose structure is broken cannot be read, and so cannot be written.
        return None if test.desc.get("expected_failure") else written.stderr
    compiled = arm.call(arm.FLATC, "--binary", "-o", scratch, arm.SCHEMA, scratch / "flatc.json")
    if compiled.returncode != 0:
        return f"flatc refuses our JSON: {compiled.stderr}"
    arm.write_inputs(test)
    expected = outcome(test, scratch / "original")
    for name in ("ours", "flatc"):
        (scratch / f"{name}.tosa").replace(graph)
        if (actual := outcome(test, scratch / name)) != expected:
            return f"{name}.tosa gives exit {actual[0]}, the original {expected[0]}, or other files"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--rewrite", type=Path, default=Path("target/debug/examples/rewrite"))
    parser.add_argument("--every", type=int, default=1, help="take every n-th test")
    parser.add_argument("--per-operator", type=int, default=0, help="and at least this many")
    parser.add_argument("--filter", default="", help="a regular expression for the folders")
    args = parser.parse_args()
    folders = select(args.suite, args.every, args.per_operator, args.filter)
    failures = 0
    for folder in folders:
        with tempfile.TemporaryDirectory() as scratch:
            if problem := difference(args.rewrite.resolve(), Test.load(folder), Path(scratch)):
                failures += 1
                print(f"{folder}: {problem}", flush=True)
    print(f"{len(folders) - failures} of {len(folders)} graphs agree")
    return int(failures > 0 or not folders)


if __name__ == "__main__":
    sys.exit(main())
