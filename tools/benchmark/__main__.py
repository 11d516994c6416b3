"""Measures tosa-oracle, Arm's model and ONNX Runtime in one run, and prints Markdown tables.

    cargo build --release --bins --example benchmark-probe
    python -m tools.benchmark DIR [PART ...]

DIR holds models/ and onnx/, as tools/export_models.py writes them. With --export, those that are
missing are made first. The comparisons need tosa-tools and onnxruntime, and all need GNU time.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from conformance.suite import select
from tools.benchmark import chart, mlir_text
from tools.benchmark.measure import (
    Command,
    call,
    in_turns,
    json_of,
    once,
    onnx_runtime,
    peak_mib,
    process_ms,
)

ROOT = Path(__file__).parents[2]


def in_both_types(*names: str) -> list[str]:
    return [f"{name}_{dtype}" for name in names for dtype in ("int8", "fp32")]


NETWORKS = in_both_types("resnet18", "mobilenetv2", "minilm")
SIXTEEN = NETWORKS + in_both_types("prefill", "decode", "whisper", "lstm", "unet")
# The kernels were never tuned for these. Keep it so, or replace them.
UNSEEN = in_both_types("convnext", "wav2vec2", "recommender")
SLOW_TYPES = ["resnet18_fp16", "resnet18_bf16", "resnet18_a16w8"]
Table = Iterator[Sequence[str]]


@dataclass(frozen=True)
class Bench:
    args: argparse.Namespace
    scratch: Path
    steady: dict[str, list[float]] = field(default_factory=dict)

    def test(self, name: str) -> Path:
        return Path(self.args.dir, "models", name)

    def oracle(self, command: str, *rest: str | Path, threads: int = 0) -> list[str | Path]:
        threads = threads or self.args.threads
        return [self.args.bin / "tosa-oracle", command, f"--threads={threads}", *rest]

    def probe(self, *rest: str | Path) -> list[str | Path]:
        return [self.args.bin / "examples" / "benchmark-probe", *rest]

    def ours(self, *rest: str | Path) -> Command:
        return self.oracle("run", *rest, "-o", self.scratch)

    def steady_ms(self, name: str, threads: int = 0) -> float:
        command = self.oracle("bench", self.test(name), "--json", threads=threads)
        return float(json_of(command)["median_ms"])

    def beside_onnx_runtime(self, name: str) -> list[float]:
        """Our steady time and ONNX Runtime's, measured once for all the parts."""
        if name not in self.steady:
            onnx, args = self.args.dir / "onnx", self.args
            files = onnx / f"{name}.onnx", onnx / f"{name.rpartition('_')[0]}_inputs.npz"
            peer = onnx_runtime(*files, args.threads, args.seconds)
            self.steady[name] = in_turns(partial(self.steady_ms, name), peer)
        return self.steady[name]

    def arms(self, name: str, *flags: str) -> Command:
        from conformance.arm import MODEL

        files = [f"--test_desc={self.test(name) / 'desc.json'}", f"--output_dir={self.scratch}"]
        return [MODEL, *files, *flags]

    def times(self, *commands: Command) -> list[float]:
        return in_turns(*(partial(process_ms, command, self.args.seconds) for command in commands))

    def compare(self, arm: Command, ours: Command) -> list[float]:
        """The figures under PROCESS_HEADINGS."""
        arm_ms, our_ms = self.times(arm, ours)
        return [arm_ms, our_ms, arm_ms / our_ms, peak_mib(arm), peak_mib(ours)]


PROCESS_HEADINGS = ["Arm, ms", "Ours, ms", "Times as fast", "Arm, MiB", "Ours, MiB"]


def whole(figures: Sequence[float]) -> list[str]:
    return [f"{figure:,.0f}" for figure in figures]


def steady_table(bench: Bench, names: list[str]) -> Table:
    yield ["Network", "Ours, ms", "ONNX Runtime, ms", "Ratio"]
    ratios = []
    for name in names:
        ours, peer = bench.beside_onnx_runtime(name)
        ratios.append(ours / peer)
        yield [name, f"{ours:.2f}", f"{peer:.2f}", f"{ours / peer:.2f}"]
    yield ["Geometric mean", "", "", f"{statistics.geometric_mean(ratios):.2f}"]


def steady(bench: Bench) -> Table:
    """The steady state beside ONNX Runtime."""
    yield from steady_table(bench, SIXTEEN)
    ours, peer = bench.beside_onnx_runtime("smollm2_int8")
    yield ["smollm2_int8", f"{ours:.2f}", f"{peer:.2f}", f"{ours / peer:.2f}"]
    wide, narrow = in_turns(*(partial(bench.steady_ms, f"whisper_{t}") for t in ("a16w8", "int8")))
    yield ["whisper_a16w8", f"{wide:.2f}", "", f"{wide / narrow:.2f} of whisper_int8"]


def unseen(bench: Bench) -> Table:
    """The same, on networks that the kernels were not tuned for."""
    return steady_table(bench, UNSEEN)


def networks(bench: Bench) -> Table:
    """Whole processes beside Arm's model."""
    yield ["Network", *PROCESS_HEADINGS]
    bars = {}
    for name in NETWORKS:
        processes = bench.compare(bench.arms(name), bench.ours(bench.test(name)))
        yield [name, *whole(processes)]
        if bench.args.chart:
            bars[name] = [*processes[:2], *bench.beside_onnx_runtime(name)]
    if bench.args.chart:
        bench.args.chart.write_text(chart.svg(bars))


def types(bench: Bench) -> Table:
    """Whole processes in the other types, and in precise mode."""
    yield ["Network", *PROCESS_HEADINGS]
    for name in SLOW_TYPES:
        yield [name, *whole(bench.compare(bench.arms(name), bench.ours(bench.test(name))))]
    arm = bench.arms("resnet18_fp32", "--precise_mode=1")
    ours = bench.ours(bench.test("resnet18_fp32"), "--precise")
    yield ["resnet18_fp32, precise", *whole(bench.compare(arm, ours))]


def operators(bench: Bench) -> Table:
    """The steady state by operator, with the nodes fused into each, beside the cores' ceiling."""
    yield ["Network", "Operator", "ms", "10⁹ multiply-adds a second", "Share of ceiling"]
    threads = str(bench.args.threads)
    ceilings = json_of(bench.probe("ceiling", threads))
    for dtype, ceiling in ceilings.items():
        yield [f"ceiling, {dtype}", "", "", f"{ceiling / 1e9:.0f}", ""]
    for name in NETWORKS:
        groups: dict[str, list[Any]] = defaultdict(list)
        for step in json_of(bench.probe("steps", bench.test(name), threads)):
            groups[step["product"] or "the rest"].append(step)
        # The host's speed drifts, so these runs only divide the steady time among the operators.
        steady = bench.beside_onnx_runtime(name)[0]
        scale = steady / sum(step["ms"] for steps in groups.values() for step in steps)
        for operator, steps in sorted(groups.items()):
            ms = scale * sum(step["ms"] for step in steps)
            rate = sum(step["multiply_adds"] for step in steps) / ms * 1e3
            ceiling = ceilings.get(name.rpartition("_")[2])
            share = f"{rate / ceiling:.0%}" if rate and ceiling else ""
            yield [name, operator, f"{ms:.1f}", f"{rate / 1e9:.0f}" if rate else "", share]


def reference(bench: Bench) -> Table:
    """The reference executor beside Arm's model, as whole processes."""
    yield ["Network", "Arm, ms", "`reference`, ms", "Ratio"]
    for name in NETWORKS[:4]:
        reference = bench.ours(bench.test(name), "--executor=reference")
        arm, ours = bench.times(bench.arms(name), reference)
        yield [name, *whole([arm, ours]), f"{ours / arm:.1f}"]


def growth(bench: Bench) -> Table:
    """Whole processes on generated graphs. The last needs 3 GB of disk and 6 GB of memory."""
    yield ["Graph", "Size", "File, MiB", "ms", "MiB"]
    sizes = {"batch": [1, 10, 100], "nodes": [1000, 10_000, 100_000], "constants": [3 * 10**9]}
    for kind, counts in sizes.items():
        graphs = [bench.scratch / f"{size}.tosa" for size in counts]
        for size, graph in zip(counts, graphs, strict=True):
            call(bench.probe("graph", kind, str(size), graph))
        runs = [bench.ours(graph, "--random-inputs=1") for graph in graphs]
        for size, graph, run, ms in zip(counts, graphs, runs, bench.times(*runs), strict=True):
            yield [kind, *whole([size, graph.stat().st_size / 2**20, ms, peak_mib(run)])]


def threads(bench: Bench) -> Table:
    """The steady state in milliseconds, at each power of two up to --threads."""
    counts = [2**n for n in range(bench.args.threads.bit_length())]
    yield ["Threads", *map(str, counts)]
    for name in (name for name in NETWORKS if bench.test(name).is_dir()):
        yield [name, *(f"{bench.steady_ms(name, count):.1f}" for count in counts)]


def suite(bench: Bench) -> Table:
    """Every 40th test of --suite, by Arm's runner on Arm's model and by `tosa-oracle test`."""
    from conformance.arm import MODEL

    tests, copy = select(bench.args.suite, 40, 0, ""), bench.scratch / "suite"
    for number, test in enumerate(tests):
        shutil.copytree(test, copy / str(number) / test.name)
    jobs = f"-j{bench.args.threads}"
    # Ours goes first, since Arm's runner leaves the tests' data in their folders.
    (ours,) = bench.times([bench.args.bin / "tosa-oracle", "test", copy, jobs])
    runner = Path(sys.executable).with_name("tosa_verif_run_tests")
    report = f"--xunit-file={bench.scratch / 'result.xml'}"
    arm = once([runner, "-r", "-t", copy, jobs, f"--ref-model-path={MODEL}", report])
    yield ["Tests", "Arm, s", "Ours, s", "Times as fast"]
    yield [str(len(tests)), f"{arm / 1e3:.1f}", f"{ours / 1e3:.1f}", f"{arm / ours:.0f}"]


def mlir(bench: Bench) -> Table:
    """Reading and checking MLIR text, beside mlir-opt, which prints next to nothing here."""
    yield ["Text", "mlir-opt, ms", "Ours, ms", "mlir-opt, MiB", "Ours, MiB"]
    text = bench.scratch / "text.mlir"
    theirs = [
        bench.args.mlir_opt,
        text,
        "--pass-pipeline=builtin.module(symbol-privatize,symbol-dce)",
    ]
    ours = [bench.args.bin / "tosa-oracle", "inspect", text]
    for what, write, size in [
        ("operations", mlir_text.operations, 100_000),
        ("MB of hexadecimal", mlir_text.hexadecimal, 200),
        ("MB of decimals", mlir_text.decimal, 200),
    ]:
        for scaled in (size // 10, size):
            write(text, scaled)
            figures = [*bench.times(theirs, ours), peak_mib(theirs), peak_mib(ours)]
            yield [f"{scaled:,} {what}", *(f"{figure:,.0f}" for figure in figures)]


PARTS = {
    part.__name__: part
    for part in (
        steady,
        unseen,
        networks,
        types,
        operators,
        reference,
        growth,
        threads,
        suite,
        mlir,
    )
}


def export(python: Path, folder: Path) -> None:
    script: list[str | Path] = [
        python.absolute(),
        "-m",
        "tools.export_models",
        "--out",
        folder.absolute(),
    ]
    with_peer = [*SIXTEEN, *UNSEEN, "smollm2_int8"]
    wanted = [*with_peer, *SLOW_TYPES, "whisper_a16w8"]
    if missing := [name for name in wanted if not (folder / "models" / name).is_dir()]:
        subprocess.run([*script, *missing], check=True, cwd=ROOT)
    if missing := [name for name in with_peer if not (folder / "onnx" / f"{name}.onnx").is_file()]:
        sources = sorted({f"{name.rpartition('_')[0]}_fp32" for name in missing})
        subprocess.run([*script, "--onnx", *sources], check=True, cwd=ROOT)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("dir", type=Path, metavar="DIR")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)} (all)")
    parser.add_argument("--bin", type=Path, default=ROOT / "target" / "release")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=1, help="the least time for a median")
    parser.add_argument("--chart", type=Path, metavar="FILE.svg", help="draw the networks' times")
    parser.add_argument("--export", type=Path, metavar="PYTHON", help="one that has ExecuTorch")
    parser.add_argument("--suite", type=Path, metavar="DIR", help="one of Arm's, for `suite`")
    parser.add_argument("--mlir-opt", type=Path, default=Path("/usr/lib/llvm-22/bin/mlir-opt"))
    args = parser.parse_args()
    parts = args.parts or [name for name in PARTS if name != "suite" or args.suite]
    if "suite" in parts and not args.suite:
        parser.error("the part `suite` needs --suite")
    if unknown := set(args.parts) - PARTS.keys():
        parser.error(f"unknown parts: {', '.join(sorted(unknown))}")
    if args.export:
        export(args.export, args.dir)
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(args, Path(scratch))
        for name in parts:
            print(f"\n{PARTS[name].__doc__}\n")
            for i, row in enumerate(PARTS[name](bench)):
                print("| " + " | ".join(row) + " |")
                if i == 0:
                    print("|---" * len(row) + "|")
                sys.stdout.flush()


if __name__ == "__main__":
    main()
