"""IREE's CPU back end, as a back end for `tosa-oracle test` and `tosa-oracle diagnose`.

    pip install iree-base-compiler iree-base-runtime tosa-tools
    tosa-oracle test SUITE --backend 'python tools/iree_backend.py {desc}'

It exits with 2 for a graph that MLIR finds illegal, 77 for one that IREE cannot compile, and 70 if
a tool crashes or the compiled graph cannot be run.
"""

import importlib
import json
import os
import subprocess
import sys
from pathlib import Path

ILLEGAL, CRASHED, UNSUPPORTED = 2, 70, 77


def tool(package: str, *path: str) -> str:
    """A native program in a wheel. The commands on PATH are slower wrappers of these."""
    return str(Path(next(iter(importlib.import_module(package).__path__)), *path))


def call(refusal: int, *command: str) -> None:
    """Runs a tool. If it fails, exits with `refusal`, or with CRASHED if a signal ended it."""
    # Arm's tools start gdb on a fatal error if they can find it.
    code = subprocess.run(command, env=os.environ | {"PATH": ""}, check=False).returncode
    if code != 0:
        sys.exit(CRASHED if code < 0 else refusal)


def main() -> None:
    descriptor = Path(sys.argv[1]).resolve()
    os.chdir(descriptor.parent)
    test = json.loads(descriptor.read_text())
    translate = tool("tosa_tools", "bin", "tosa-translate")
    call(ILLEGAL, translate, "--deserialize", test["tosa_file"], "-o", "graph.mlir")
    call(
        UNSUPPORTED,
        tool("iree", "compiler", "_mlir_libs", "iree-compile"),
        "graph.mlir",
        "--iree-input-type=tosa",
        "--iree-hal-target-device=local",
        "--iree-hal-local-target-device-backends=llvm-cpu",
        "--iree-llvmcpu-target-cpu=host",
        "-o",
        "graph.vmfb",
    )
    # Our descriptors list the inputs and outputs in the graph's order.
    call(
        CRASHED,
        tool("iree", "_runtime_libs", "iree-run-module"),
        "--device=local-sync",
        "--module=graph.vmfb",
        "--function=main",
        *(f"--input=@{file}" for file in test["ifm_file"]),
        *(f"--output=@{file}" for file in test["ofm_file"]),
    )


if __name__ == "__main__":
    main()
