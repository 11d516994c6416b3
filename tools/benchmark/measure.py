"""Times programs and takes their peak memory."""

import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

Command = Sequence[str | Path]
# Arm's model starts gdb on a fatal error if it can find it.
ENVIRONMENT = os.environ | {"PATH": ""}
ROUNDS = 5


def call(command: Command) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(f"{command[0]} exits {done.returncode}: {done.stderr.strip()}")
    return done


def json_of(command: Command) -> Any:
    return json.loads(call(command).stdout)


def once(command: Command) -> float:
    """The milliseconds that one run takes."""
    start = time.perf_counter()
    call(command)
    return 1e3 * (time.perf_counter() - start)


def process_ms(command: Command, seconds: float) -> float:
    """A whole process, from its start to its exit: the median of as many runs as take `seconds`."""
    times = [once(command)]
    while sum(times) < 1e3 * seconds:
        times.append(once(command))
    return statistics.median(times)


def peak_mib(command: Command) -> float:
    # A child of Python would count Python's memory as its own.
    return int(call(["/usr/bin/time", "-f", "%M", *command]).stderr.split()[-1]) / 1024


def in_turns(*measures: Callable[[], float]) -> list[float]:
    """The median of each. They take turns, so that a change in the machine's speed affects all."""
    rounds = [[measure() for measure in measures] for _ in range(ROUNDS)]
    return [statistics.median(figures) for figures in zip(*rounds, strict=True)]


def onnx_runtime(model: Path, inputs: Path, threads: int, seconds: float) -> Callable[[], float]:
    """What measures ONNX Runtime's steady state in milliseconds, with all its optimisations."""
    import numpy as np
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    feed = dict(np.load(inputs))

    def steady_ms() -> float:
        session.run(None, feed)
        times: list[float] = []
        while len(times) < 5 or sum(times) < seconds:
            start = time.perf_counter()
            session.run(None, feed)
            times.append(time.perf_counter() - start)
        # Its threads spin for a while after a run, and would slow whatever is measured next.
        time.sleep(0.2)
        return 1e3 * statistics.median(times)

    return steady_ms
