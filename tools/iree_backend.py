"""IREE's CPU back end, as a back end for `tosa-oracle test` and `tosa-oracle diagnose`.

    pip install iree-base-compiler iree-base-runtime tosa-tools
    tosa-oracle test SUITE --backend 'python tools/iree_backend.py {desc}'

It exits with 2 for a graph that MLIR finds illegal, and 70 if a tool crashes or the compiled graph
cannot be run. It exits with 77 if IREE cannot compile the graph, or it has int4 or int48 inputs or
outputs, for which IREE has no files.
"""

import importlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np

ILLEGAL, CRASHED, UNSUPPORTED = 2, 70, 77
# IREE takes these only as raw bytes. Each has the type of its `.npy` files.
RAW = {"bf16": "V2", "f8E4M3FN": "V1", "f8E5M2": "u1"}
# The dimensions, as in `2x3x`, and the element type.
MlirType = tuple[str, str]


def tool(package: str, *path: str) -> str:
    """A native program in a wheel. The commands on PATH are slower wrappers of these."""
    return str(Path(next(iter(importlib.import_module(package).__path__)), *path))


def call(refusal: int, *command: str) -> None:
    """Runs a tool. If it fails, exits with `refusal`, or with CRASHED if a signal ended it."""
    # Arm's tools start gdb on a fatal error if they can find it.
    code = subprocess.run(command, env=os.environ | {"PATH": ""}, check=False).returncode
    if code != 0:
        sys.exit(CRASHED if code < 0 else refusal)


def signature(mlir: Path) -> tuple[list[MlirType], list[MlirType]]:
    """The types of the inputs and of the outputs."""
    with mlir.open() as lines:
        line = next(line for line in lines if "func.func @main(" in line)
    inputs, _, outputs = re.sub(r'"[^"]*"', "", line).partition("->")
    tensor = re.compile(r"tensor<((?:[\d?]+x)*)(\w+)>")
    return tensor.findall(inputs), tensor.findall(outputs)


def input_flag(file: str, element: str) -> str:
    if element not in RAW:
        return f"--input=@{file}"
    array = np.load(file)
    array.tofile(f"{file}.bin")
    return f"--input={'x'.join([*map(str, array.shape), element])}=@{file}.bin"


def main() -> None:
    descriptor = Path(sys.argv[1]).resolve()
    os.chdir(descriptor.parent)
    test = json.loads(descriptor.read_text())
    translate = tool("tosa_tools", "bin", "tosa-translate")
    call(ILLEGAL, translate, "--deserialize", test["tosa_file"], "-o", "graph.mlir")
    inputs, outputs = signature(Path("graph.mlir"))
    if any(element in ("i4", "i48") for _, element in inputs + outputs):
        sys.exit(UNSUPPORTED)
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
    results = list(zip(test["ofm_file"], outputs, strict=True))
    call(
        CRASHED,
        tool("iree", "_runtime_libs", "iree-run-module"),
        "--device=local-sync",
        "--module=graph.vmfb",
        "--function=main",
        *(input_flag(file, e) for file, (_, e) in zip(test["ifm_file"], inputs, strict=True)),
        *(f"--output=@{file}{'.bin' * (element in RAW)}" for file, (_, element) in results),
    )
    for file, (dims, element) in results:
        if element in RAW:
            shape = [int(size) for size in dims.replace("?", "-1").split("x")[:-1]]
            np.save(file, np.fromfile(f"{file}.bin", RAW[element]).reshape(shape))


if __name__ == "__main__":
    main()
