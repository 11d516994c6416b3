"""Runs the text of the frameworks' own converters as it is, and compares with their results.

Needs torch, timm and torch-mlir for `torch`, and tosa-converter-for-tflite and ai-edge-litert for
`tflite`.
"""

import argparse
import importlib
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.generic]


def run(oracle: str, text: Path, x: Array) -> Array:
    np.save(text.with_name("x.npy"), x)
    command = [oracle, "run", text.name, "-i", "x.npy", "-o", "out", "--json"]
    report = subprocess.run(command, cwd=text.parent, stdout=subprocess.PIPE, check=True).stdout
    result: Array = np.load(text.parent / json.loads(report)["outputs"][0]["file"])
    return result


def check_torch(oracle: str, name: str, text: Path) -> bool:
    """An fp32 network of timm's. Sums in another order agree to about five digits."""
    torch, timm, fx = map(importlib.import_module, ("torch", "timm", "torch_mlir.fx"))
    model = timm.create_model(name, pretrained=True).eval()
    x = torch.randn(1, 3, 224, 224, generator=torch.Generator().manual_seed(0))
    text.write_text(str(fx.export_and_import(model, x, output_type="tosa")))
    expected = model(x).detach().numpy()
    error = np.abs(run(oracle, text, x.numpy()) - expected).max() / np.abs(expected).max()
    print(f"{name}: the largest error is {error:.1e} of the largest output")
    return bool(error < 1e-5)


def check_tflite(oracle: str, name: str, text: Path) -> bool:
    """A quantised model, which must give the bits of TFLite's reference kernels."""
    litert = importlib.import_module("ai_edge_litert.interpreter")
    converter = Path(sys.executable).with_name("tosa-converter-for-tflite")
    subprocess.run([converter, "--text", name, "-o", text], check=True)
    kernels = litert.OpResolverType.BUILTIN_REF
    model = litert.Interpreter(name, experimental_op_resolver_type=kernels)
    model.allocate_tensors()
    (given,), (taken,) = model.get_input_details(), model.get_output_details()
    limits, dice, differing, total = np.iinfo(given["dtype"]), np.random.default_rng(0), 0, 0
    for _ in range(10):
        x = dice.integers(limits.min, limits.max, given["shape"], given["dtype"], endpoint=True)
        model.set_tensor(given["index"], x)
        model.invoke()
        expected = model.get_tensor(taken["index"])
        differing += int((run(oracle, text, x).view(expected.dtype) != expected).sum())
        total += expected.size
    print(f"{name}: {differing} of {total} output elements differ")
    return differing == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("framework", choices=["torch", "tflite"])
    parser.add_argument("models", nargs="+", help="timm's names, or .tflite files")
    parser.add_argument("--oracle", type=Path, default=Path("target/debug/tosa-oracle"))
    args = parser.parse_args()
    check = check_torch if args.framework == "torch" else check_tflite
    with tempfile.TemporaryDirectory() as folder:
        oracle, text = str(args.oracle.resolve()), Path(folder) / "model.mlir"
        agreed = [check(oracle, name, text) for name in args.models]
    return int(not all(agreed))


if __name__ == "__main__":
    sys.exit(main())
