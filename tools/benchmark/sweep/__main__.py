"""Times each operator alone, in its common types and in awkward shapes, as a Markdown table.

    cargo build --release
    python -m tools.benchmark.sweep [PATTERN ...]

Our steady state stands beside the faster of NumPy's and ONNX Runtime's. The peers get their own
layouts, check no rules and add in any order. Arm's model has no steady state, so its whole process
stands beside ours. This needs numpy, onnx, onnxruntime and tosa-tools.
"""

import argparse
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tools.benchmark.measure import ENVIRONMENT, call, json_of, once

if TYPE_CHECKING:
    from tools.benchmark.sweep.case import Case

ROOT = Path(__file__).parents[3]
HEADINGS = ["Case", "Ours, ms", "Faster peer", "Its ms", "Ratio", "Our process, ms", "Arm's, ms"]
LEAST_RUNS = 5
# Arm's model is stopped after this long, which then counts as its time.
ARM_SECONDS = 10


@dataclass(frozen=True)
class Result:
    name: str
    ours: float
    has_kernel: bool
    peer: tuple[float, str] | None
    """The faster one's time and name."""
    processes: tuple[float, float] | None
    """Ours and Arm's, if Arm's model ran the case."""

    @property
    def ratio(self) -> float | None:
        return self.ours / self.peer[0] if self.peer else None

    def cells(self) -> list[str]:
        ours = f"{self.ours:.3f}" + ("" if self.has_kernel else " (`eval`)")
        peer = [self.peer[1], f"{self.peer[0]:.3f}", f"{self.ratio:.2f}"] if self.peer else [""] * 3
        processes = [f"{ms:.0f}" for ms in self.processes] if self.processes else [""] * 2
        return [self.name, ours, *peer, *processes]


def steady_ms(run: Callable[[], Any], args: argparse.Namespace) -> float:
    times: list[float] = []
    while len(times) < LEAST_RUNS or sum(times) < args.seconds:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1e3 * (min(times) if args.fastest else statistics.median(times))


def arm_ms(model: Path, folder: Path) -> float | None:
    """`None` if the model refuses the case."""
    command = [str(model), f"--test_desc={folder / 'desc.json'}", f"--output_dir={folder}"]
    start = time.perf_counter()
    try:
        subprocess.run(
            command, env=ENVIRONMENT, capture_output=True, check=True, timeout=ARM_SECONDS
        )
    except subprocess.CalledProcessError:
        return None
    except subprocess.TimeoutExpired:
        pass
    return 1e3 * (time.perf_counter() - start)


def measure(case: "Case", folder: Path, args: argparse.Namespace) -> Result:
    from tools.benchmark.sweep.peers import peers

    oracle, threads = args.bin / "tosa-oracle", f"--threads={args.threads}"
    case.write(folder)
    call([oracle, "convert", folder / "graph.mlir", "-o", folder / "graph.tosa"])
    bench = [oracle, "bench", folder, threads, "--json"]
    trial = json_of([*bench, "--runs=1", "--timings"])
    runs = max(LEAST_RUNS, int(1e3 * args.seconds / trial["min_ms"]))
    ours = json_of([*bench, f"--runs={runs}"])["min_ms" if args.fastest else "median_ms"]
    times = [(steady_ms(run, args), name) for name, run in peers(case, args.threads).items()]
    processes = None
    if not args.no_arm and (arm := arm_ms(args.arm, folder)):
        # A short process is at the mercy of the host, so both get the best of three.
        repeats = 3 if arm < 200 else 1
        arm = min([arm, *(arm_ms(args.arm, folder) or arm for _ in range(repeats - 1))])
        processes = (min(once([oracle, "run", folder, threads]) for _ in range(repeats)), arm)
    has_kernel = all(step["has_kernel"] for step in trial["timings"])
    return Result(case.name, ours, has_kernel, min(times, default=None), processes)


def summary(results: list[Result]) -> str:
    """The FFTs are left out of the ratios, since TOSA fixes the order of their sums."""
    ratios = [r.ratio for r in results if r.ratio and "FFT2D" not in r.name]
    processes = [r.processes for r in results if r.processes]
    lines = [f"{len(results)} cases, of which {sum(not r.has_kernel for r in results)} ran `eval`."]
    if ratios:
        lines.append(
            f"Of {len(ratios)} with a peer, the FFTs aside, {sum(r <= 2 for r in ratios)} take at "
            f"most twice its time, and {sum(r > 5 for r in ratios)} more than five times. "
            f"The geometric mean of the ratios is {statistics.geometric_mean(ratios):.2f}."
        )
    if processes:
        slower = sum(ours > arm for ours, arm in processes)
        lines.append(f"Of {len(processes)} that Arm's model ran, {slower} are faster there.")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "patterns", nargs="*", metavar="PATTERN", help="a regex, such as 'POOL.* i8'"
    )
    parser.add_argument("--bin", type=Path, default=ROOT / "target" / "release")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=0.1, help="the least time for a median")
    parser.add_argument("--fastest", action="store_true", help="take the best run, on a busy host")
    parser.add_argument("--arm", type=Path, metavar="MODEL", help="default: that of tosa-tools")
    parser.add_argument("--no-arm", action="store_true", help="leave Arm's model out")
    args = parser.parse_args()
    # NumPy reads this when it is imported.
    os.environ["OPENBLAS_NUM_THREADS"] = str(args.threads)
    import numpy as np

    from tools.benchmark.sweep import elementwise, layout, windows

    np.seterr(all="ignore")

    if not args.arm and not args.no_arm:
        from conformance.arm import MODEL

        args.arm = MODEL
    print("| " + " | ".join(HEADINGS) + " |\n" + "|---" * len(HEADINGS) + "|")
    results, wanted = [], re.compile("|".join(args.patterns))
    for case in (case for part in (elementwise, layout, windows) for case in part.cases()):
        if wanted.search(case.name):
            with tempfile.TemporaryDirectory() as folder:
                results.append(measure(case, Path(folder), args))
            print("| " + " | ".join(results[-1].cells()) + " |", flush=True)
    print(f"\n{summary(results)}")


if __name__ == "__main__":
    main()
