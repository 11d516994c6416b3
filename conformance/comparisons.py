"""Lowers small networks with each framework's own converter, and compares them with their source.

Needs this package with the extras torch, tflite and onnx. `pairing` needs only the package: it
counts the layers that get the same partner with and without locations.
"""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import tosa_oracle


def network() -> tuple[Any, list[Any]]:
    import torch
    from torch import nn

    torch.manual_seed(0)
    module = nn.Sequential(
        *(nn.Conv2d(3, 8, 3, padding=1), nn.ReLU(inplace=True), nn.MaxPool2d(2)),
        *(nn.Conv2d(8, 8, 3), nn.Tanh(), nn.Flatten(), nn.Linear(8 * 6 * 4, 20)),
    )
    return module.eval(), [torch.randn(1, 3, 16, 12) for _ in range(4)]


def holds(name: str, found: tosa_oracle.Comparison, least: float) -> bool:
    """Whether there are layers, and each has at least this SQNR by itself."""
    print(f"{name}:\n{found}\n")
    figures = [layer["local_sqnr_db"] or 0 for layer in found.layers]
    return len(figures) >= 3 and min(figures) >= least


def check_torch(_: list[Path]) -> bool:
    import torch

    module, samples = network()
    program = torch.export.export(module, (samples[0],))
    quantised = tosa_oracle.from_torch(module, [samples[0]], quantize="int8", calibration=samples)
    exact = tosa_oracle.from_torch(program)
    results = [
        holds("int8", tosa_oracle.compare(quantised, module, input_sets=samples), 25),
        holds("fp32", tosa_oracle.compare(exact, program, samples[0]), 110),
    ]
    # A converter that swaps a kernel's height and width would give this.
    module[3].weight.data = module[3].weight.data.transpose(2, 3).contiguous()
    worst = tosa_oracle.compare(exact, module, samples[0]).layers[0]
    print(f"with a kernel transposed, the worst layer is {worst['location']}")
    return all(results) and (worst["location"] or "").startswith("3")


def check_onnx(_: list[Path]) -> bool:
    import torch

    module, samples = network()
    with tempfile.TemporaryDirectory() as folder:
        torch.onnx.export(module, (samples[0],), Path(folder, "model.onnx"), verbose=False)
        model = tosa_oracle.from_onnx(Path(folder, "model.onnx"))
    return holds("onnx", tosa_oracle.compare(model, module, samples[0]), 110)


def check_tflite(files: list[Path]) -> bool:
    results = []
    for file in files:
        model = tosa_oracle.from_tflite(file)
        dice = np.random.default_rng(0)
        shapes = [[size or 1 for size in info.shape or ()] for info in model.inputs]
        inputs = [dice.random(shape, np.float32) for shape in shapes]
        results.append(holds(file.name, tosa_oracle.compare(model, file, inputs), 25))
    return bool(results) and all(results)


def check_pairing(folders: list[Path]) -> bool:
    same = total = 0
    for folder in folders:
        exact = folder.with_name(folder.name.rsplit("_", 1)[0] + "_fp32")
        located, blind = (
            tosa_oracle.compare(folder, exact, ignore_locations=flag).json["layers"]
            for flag in (False, True)
        )
        partners = {layer["tensor"]: layer["partner"] for layer in blind}
        located = [layer for layer in located if layer["paired_by"] == "location"]
        agreeing = sum(partners.get(layer["tensor"]) == layer["partner"] for layer in located)
        print(f"{folder.name}: {agreeing} of {len(located)}", flush=True)
        same, total = same + agreeing, total + len(located)
    return total > 0 and same >= 0.95 * total


CHECKS = {
    "torch": check_torch,
    "onnx": check_onnx,
    "tflite": check_tflite,
    "pairing": check_pairing,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=CHECKS)
    parser.add_argument("files", nargs="*", type=Path, help=".tflite files, or quantised tests")
    args = parser.parse_args()
    return int(not CHECKS[args.check](args.files))


if __name__ == "__main__":
    sys.exit(main())
