"""Stop the commands at random moments, and check what they leave behind.

    python -m conformance.interruptions --bin target/release [--kills 200] [--seed 0]

Each command is first run undisturbed, over the files of an earlier, different run. Then it is run
again and again from that same start, and gets SIGINT, SIGTERM or SIGKILL at some moment of that
time. The seed fixes the moments as shares of it; what the command is doing by then varies.
"""

import argparse
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from abc import ABC, abstractmethod
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGKILL)
MARKER = "tosa-oracle-incomplete.txt"
STAGING = ".tosa-oracle-staging-"

Files = dict[str, bytes]


class Violation(Exception):
    """A command left something that it must not."""


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Violation(otherwise)


def files_in(folder: Path) -> Files:
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def results_in(files: Files) -> Files:
    return {name: data for name, data in files.items() if not (STAGING in name or MARKER in name)}


class Scenario(ABC):
    """A command that reads the folder `in`, and writes the folder `out`."""

    command: list[str]

    def __init__(self, root: Path, programs: Path) -> None:
        self.root, self.programs, self.out = root, programs, root / "out"
        for folder in ("in", "tmp"):
            (root / folder).mkdir(parents=True)
        self.prepare()
        self.inputs, self.old = files_in(root / "in"), files_in(self.out)
        shutil.copytree(self.out, root / "old")
        start = time.monotonic()
        self.code = self.oracle(*self.command)
        self.seconds, self.new = time.monotonic() - start, files_in(self.out)

    @abstractmethod
    def prepare(self) -> None:
        """Write the inputs and an earlier run's outputs, and set `command`."""

    @abstractmethod
    def check(self, left: Files) -> None:
        """Check the files that the stopped command `left`, and that its work can be finished."""

    def start(self, *arguments: str) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [self.programs / "tosa-oracle", *arguments],
            cwd=self.root,
            env=os.environ | {"TMPDIR": str(self.root / "tmp")},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )

    def oracle(self, *arguments: str) -> int:
        return self.start(*arguments).wait(timeout=600)

    def backend(self, name: str, before: str) -> list[str]:
        """The flag for a back end that runs the shell code `before`, and then the test."""
        model = f"'{self.programs}/tosa-oracle-ref' --test_desc \"$1\""
        (self.root / "in" / name).write_text(f'graph="${{1%/*}}/test.tosa"\n{before}\n{model}\n')
        return ["--backend", f"sh in/{name} {{desc}}"]

    def has_processes(self) -> bool:
        """Whether a process that the command started is still there."""
        variable = f"TMPDIR={self.root / 'tmp'}".encode()
        for environment in Path("/proc").glob("[0-9]*/environ"):
            try:
                if variable in environment.read_bytes().split(b"\0"):
                    return True
            except OSError:
                continue
        return False

    def wait(self, process: subprocess.Popen[bytes], share: float) -> None:
        time.sleep(share * self.seconds)

    def disturb(self, number: signal.Signals, share: float) -> str:
        """Signal the command after this share of its time. Tell how far it had come."""
        shutil.rmtree(self.out)
        shutil.copytree(self.root / "old", self.out)
        process = self.start(*self.command)
        self.wait(process, share)
        process.send_signal(number)
        code = process.wait(timeout=600)
        deadline = time.monotonic() + 10
        while self.has_processes():
            require(time.monotonic() < deadline, "a back end is still running")
            time.sleep(0.02)

        left = files_in(self.out)
        require(code != 0 or self.code == 0, "it exited with 0, and undisturbed it does not")
        if number != signal.SIGKILL:
            require(not any(STAGING in name for name in left), "temporary files were left")
        self.check(left)
        require(files_in(self.root / "in") == self.inputs, "an input has changed")
        if any(MARKER in name for name in left):
            return "marked"
        if results_in(left) == self.old:
            return "before"
        return "after" if self.is_finished(left) else "midway"

    def is_finished(self, left: Files) -> bool:
        return results_in(left) == self.new

    def check_rerun_writes_the_same(self) -> None:
        require(self.oracle(*self.command) == self.code, "a rerun has another exit code")
        require(files_in(self.out) == self.new, "a rerun leaves other files")


def write_chain(path: Path, operators: list[str], outputs: slice) -> None:
    """A graph in which each operator reads the one before. Its tensors are `t0_`, `t1_`..."""
    names = [f"t{position}_" for position in range(len(operators) + 1)]
    block = {
        "name": "main",
        "inputs": names[:1],
        "outputs": names[outputs],
        "tensors": [{"name": name, "type": "INT32", "shape": [8]} for name in names],
        "operators": [
            {"op": op, "inputs": [source], "outputs": [result]}
            for op, source, result in zip(operators, names, names[1:], strict=False)
        ],
    }
    version = {"_major": 1, "_minor": 0, "_patch": 0}
    graph = {"version": version, "regions": [{"name": "main", "blocks": [block]}]}
    path.write_text(json.dumps(graph))


class Run(Scenario):
    """A thousand outputs, which are all new or all old unless a marker says otherwise."""

    def prepare(self) -> None:
        write_chain(self.root / "in/graph.json", ["BITWISE_NOT"] * 1000, slice(1, None))
        for value in (1, 2):
            np.save(self.root / f"in/{value}.npy", np.full(8, value, np.int32))
        self.command = ["run", "in/graph.json", "-o", "out", "-i", "in/2.npy"]
        require(self.oracle(*self.command[:-1], "in/1.npy") == 0, "the earlier run failed")

    def wait(self, process: subprocess.Popen[bytes], share: float) -> None:
        """The renames are over so soon that half of the moments are aimed at them."""
        if share < 0.5:
            return super().wait(process, 2 * share)
        name = sorted(self.old)[int((2 * share - 1) * len(self.old))]
        while process.poll() is None and (self.out / name).read_bytes() == self.old[name]:
            pass

    def check(self, left: Files) -> None:
        results = results_in(left)
        require(results.keys() == self.new.keys(), "an output is missing")
        is_whole = all(data in (self.old[name], self.new[name]) for name, data in results.items())
        require(is_whole, "an output is neither the old nor the new one")
        require(results in (self.old, self.new) or left.get(MARKER), "a mixture has no marker")
        self.check_rerun_writes_the_same()


class InputSets(Run):
    def prepare(self) -> None:
        write_chain(self.root / "in/graph.json", ["BITWISE_NOT"] * 5, slice(1, None))
        for value in (1, 2):
            (self.root / f"in/{value}").mkdir()
            for name in range(50):
                np.save(self.root / f"in/{value}/{name}.npy", np.full(8, value, np.int32))
        self.command = ["run", "in/graph.json", "-o", "out", "--input-sets", "in/2"]
        require(self.oracle(*self.command[:-1], "in/1") == 0, "the earlier run failed")


class Generate(Scenario):
    """Each test is whole, and a manifest is true of all of them."""

    def prepare(self) -> None:
        self.command = ["generate", "-o", "out", "--graphs", "40", "--force", "--seed", "2"]
        require(self.oracle(*self.command[:-1], "1") == 0, "the earlier run failed")

    def check(self, left: Files) -> None:
        def tests(files: Files) -> dict[Path, Files]:
            grouped: dict[Path, Files] = {}
            for name, data in results_in(files).items():
                grouped.setdefault(Path(name).parent, {})[name] = data
            return {folder: test for folder, test in grouped.items() if folder != Path()}

        old, new = tests(self.old), tests(self.new)
        is_whole = all(
            test in (old.get(folder), new.get(folder)) for folder, test in tests(left).items()
        )
        require(is_whole, "a test is neither the old nor the new one")
        for suite in (self.old, self.new):
            if left.get("manifest.json") == suite["manifest.json"]:
                require(tests(left) == tests(suite), "the manifest is of other tests")
        self.check_rerun_writes_the_same()


def statuses(report: bytes) -> dict[str, str]:
    return {test["name"]: test["status"] for test in json.loads(report)["tests"]}


class Test(Scenario):
    """A back end that fails some tests, over the green report of one that fails none."""

    def prepare(self) -> None:
        self.oracle("generate", "-o", "in/suite", "--op", "CLZ")
        reports = ["--report", "out/r.json", "--junit", "out/r.xml"]
        require(self.oracle("test", "in/suite", *reports) == 0, "the earlier run failed")
        crashes = self.backend(
            "crashes.sh", '[ $(($(cksum < "$graph" | cut -c2) % 4)) = 0 ] && exit 5'
        )
        self.without_reports = ["test", "in/suite", "-j", "2", *crashes]
        self.command = [*self.without_reports, *reports]

    def is_finished(self, left: Files) -> bool:
        return statuses(left["r.json"]) == statuses(self.new["r.json"])

    def check(self, left: Files) -> None:
        expected = statuses(self.new["r.json"])
        require(set(expected.values()) == {"passed", "failed"}, "the back end is to fail some")
        if left["r.json"] == self.old["r.json"]:
            require(left["r.xml"] == self.old["r.xml"] or left.get(MARKER), "reports are mixed")
            return
        so_far, not_run = statuses(left["r.json"]), json.loads(left["r.json"]).get("not_run", [])
        require(so_far.items() <= expected.items(), "a test has another result")
        named = sorted([*so_far, *(test["name"] for test in not_run)])
        require(named == sorted(expected), "the report does not account for every test")
        is_shown = f'errors="{len(not_run)}"'.encode() in left["r.xml"]
        require(is_shown or left.get(MARKER), "the JUnit file does not show what was not run")

        self.oracle(*self.without_reports, "--rerun", "out/r.json", "--report", "again.json")
        for arguments, report in [
            (["merge", "out/r.json", "again.json", "--report", "merged.json"], "merged.json"),
            ([*self.command, "--resume", "out/r.json"], "out/r.json"),
        ]:
            require(self.oracle(*arguments) == self.code, f"{report} has another exit code")
            results = statuses((self.root / report).read_bytes())
            require(results == expected, f"{report} has other results")
        require(files_in(self.out).keys() == self.new.keys(), "other files are left")


def finding(files: Files) -> tuple[Any, Any]:
    report = json.loads(files["report.json"])
    return report["verdict"], report["fault"] and report["fault"]["output"]


class Diagnose(Scenario):
    """A back end that crashes on one node, over the diagnosis of one that crashes on another."""

    def prepare(self) -> None:
        write_chain(self.root / "in/graph.json", ["BITWISE_NOT"] * 16, slice(-1, None))
        np.save(self.root / "in/x.npy", np.arange(8, dtype=np.int32))
        earlier, self.crashes = (
            self.backend(
                f"{n}.sh", f'grep -q t{n}_ "$graph" && grep -q t{n - 1}_ "$graph" && exit 5'
            )
            for n in (3, 11)
        )
        arguments = ["diagnose", "in/graph.json", "-i", "in/x.npy", "-o", "out"]
        require(self.oracle(*arguments, *earlier) == 1, "the earlier run found no fault")
        self.command = [*arguments, *self.crashes]

    def check(self, left: Files) -> None:
        require(finding(self.new) == ("fail", "t11_"), "undisturbed, it names another node")
        if results_in(left) != self.old and not any(MARKER in name for name in left):
            report, has_reproducer = json.loads(left["report.json"]), "reproducer/desc.json" in left
            require(report["verdict"] in ("fail", "inconclusive"), "it has another verdict")
            require(bool(report["reproducer"]) == has_reproducer, "a reproducer is stale or lost")
            if has_reproducer:
                code = self.oracle("test", "out/reproducer", *self.crashes)
                require(code == 1, "the reproducer does not fail")
        self.check_rerun_writes_the_same()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument(
        "--bin", type=Path, default=Path("target/debug"), help="the commands' folder"
    )
    parser.add_argument("--kills", type=int, default=200, help="15 is one of each kind")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    dice, violations = random.Random(args.seed), 0
    stages: Counter[tuple[str, str]] = Counter()
    kinds = (Run, InputSets, Generate, Test, Diagnose)
    with tempfile.TemporaryDirectory() as root:
        scenarios = [kind(Path(root, kind.__name__), args.bin.resolve()) for kind in kinds]
        for kill in range(args.kills):
            # Five scenarios and three signals: every pair comes up in turn.
            scenario, number = scenarios[kill % len(kinds)], SIGNALS[kill % len(SIGNALS)]
            name, share = type(scenario).__name__, dice.random()
            try:
                stages[name, scenario.disturb(number, share)] += 1
            except Violation as violation:
                violations += 1
                print(f"{name}, {number.name} at {share:.2f}: {violation}")

    columns = ("before", "midway", "marked", "after")
    print("Stopped before it wrote, midway, leaving a marker, or after its last file:")
    for kind in kinds:
        print(f"{kind.__name__:10}", *(f"{stages[kind.__name__, stage]:4}" for stage in columns))
    print(f"{args.kills} kills, {violations} violations")
    return 1 if violations else 0


if __name__ == "__main__":
    sys.exit(main())
