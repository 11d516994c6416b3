"""Measure what calling from Python costs: on one operator, and on networks against `bench`.

python -m tools.python_overhead [--threads N] [TEST ...]
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import tosa_oracle

from tools.benchmark.measure import in_turns

# As `bench` does in a round.
SECONDS = 1.0


def python_ms(test: Path, threads: int | None) -> float:
    """The median time of `Model.run`, from arrays to arrays."""
    model = tosa_oracle.load(test, threads=threads)
    inputs, times = model.stored_inputs(), list[float]()
    model.run(inputs)
    end = time.perf_counter() + SECONDS
    while (start := time.perf_counter()) < end or len(times) < 5:
        model.run(inputs)
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3


def bench_ms(test: Path, threads: int | None) -> float:
    command = [sys.executable, "-m", "tosa_oracle", "bench", "--json", str(test)]
    command += ["--threads", str(threads)] if threads else []
    return float(json.loads(subprocess.check_output(command))["median_ms"])


def one_operator_us() -> float:
    with tempfile.TemporaryDirectory() as folder:
        tosa_oracle.generate(folder, ops="ADD", profiles="PRO-FP", extensions="none")
        (test,) = Path(folder).rglob("add_fp32_plain0")
        return python_ms(test, None) * 1e3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tests", nargs="*", type=Path, metavar="TEST", help="a test folder")
    parser.add_argument("--threads", type=int, help="default: all cores")
    args = parser.parse_args()

    print(f"One ADD of two small tensors: {one_operator_us():.1f} µs a call\n")
    print("| Network | `bench`, ms | Python, ms | Ratio |\n|---|--:|--:|--:|")
    for test in args.tests:
        bench, python = in_turns(
            partial(bench_ms, test, args.threads), partial(python_ms, test, args.threads)
        )
        print(f"| {test.name} | {bench:.2f} | {python:.2f} | {python / bench:.2f} |", flush=True)


if __name__ == "__main__":
    main()
