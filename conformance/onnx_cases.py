"""Runs the onnx package's node cases on the built-in custom operators that mean the same.

    python -m conformance.onnx_cases [--oracle BINARY] [--executor NAME]...

The expected values are the package's own, computed with NumPy. A case is left out, by name and with
the reason, only where the two operators' meanings do not overlap.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx.backend.test.loader import load_model_tests

TYPES = {"bool": "BOOL", "int32": "INT32", "float16": "FP16", "float32": "FP32"}


class NoOverlap(Exception):
    """The case asks for something that our operator does not define."""


def translate(
    node: onnx.NodeProto, inputs: list[np.ndarray]
) -> tuple[str, dict[str, Any], list[np.ndarray]]:
    """Our operator's name, attributes and inputs for an ONNX node."""
    attributes = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
    if node.op_type == "Range":
        return "range", dict(zip(("start", "end", "step"), map(float, inputs), strict=True)), []
    if node.op_type == "Where":
        return "select_rows", {}, inputs
    if (inputs[1] < 0).any():
        raise NoOverlap("negative indices count from the end")
    if node.op_type == "Gather":
        return "gather_axis", {"axis": attributes.get("axis", 0)}, inputs
    reduction = attributes.get("reduction", b"none").decode()
    if reduction == "mul":
        raise NoOverlap("scatter_nd has no product")
    return "scatter_nd", {"function": "update" if reduction == "none" else reduction}, inputs


def arrays(case: Path, kind: str) -> list[np.ndarray]:
    """A case's inputs or outputs, with ONNX's int64 as the int32 that our operators take."""
    files = sorted(case.glob(f"test_data_set_0/{kind}_*.pb"))
    loaded = [onnx.numpy_helper.to_array(onnx.load_tensor(file)) for file in files]
    return [array.astype(np.int32) if array.dtype == np.int64 else array for array in loaded]


def graph(
    name: str, attributes: dict[str, Any], inputs: list[np.ndarray], output: np.ndarray
) -> dict[str, Any]:
    """A graph of one CUSTOM node, in flatc's JSON form."""
    tensors = {f"x{i}": array for i, array in enumerate(inputs)} | {"y": output}
    operands = {"inputs": list(tensors)[:-1], "outputs": ["y"]}
    custom = {
        "domain_name": "tosa-oracle",
        "operator_name": name,
        "implementation_attrs": list(json.dumps(attributes).encode()),
    }
    node = {"op": "CUSTOM", "attribute_type": "CustomAttribute", "attribute": custom, **operands}
    declared = [
        {"name": n, "shape": a.shape, "type": TYPES[a.dtype.name]} for n, a in tensors.items()
    ]
    block = {"name": "main", "operators": [node], "tensors": declared, **operands}
    version = {"_major": 1, "_minor": 0, "_patch": 0, "_draft": False}
    return {"version": version, "regions": [{"name": "main", "blocks": [block]}]}


def passes(
    command: list[str], node: onnx.NodeProto, inputs: list[np.ndarray], expected: np.ndarray
) -> bool:
    name, attributes, operands = translate(node, inputs)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "graph.json").write_text(json.dumps(graph(name, attributes, operands, expected)))
        arguments = [f"--output={folder}", str(folder / "graph.json")]
        for i, array in enumerate(operands):
            np.save(folder / f"x{i}.npy", array)
            arguments.append(f"--input={folder / f'x{i}.npy'}")
        done = subprocess.run([*command, *arguments], stdout=subprocess.PIPE, check=False)
        if done.returncode != 0 or json.loads(done.stdout)["fallback_nodes"] > 0:
            return False
        actual = np.load(folder / "y.npy")
    return actual.dtype == expected.dtype and np.array_equal(actual, expected)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--oracle", default="target/debug/tosa-oracle")
    parser.add_argument("--executor", action="append")
    args = parser.parse_args()
    results = []
    for case in sorted(load_model_tests(kind="node"), key=lambda case: case.name):
        folder = Path(str(case.model_dir))
        nodes = onnx.load(folder / "model.onnx").graph.node
        if len(nodes) != 1 or nodes[0].op_type not in ("ScatterND", "Gather", "Range", "Where"):
            continue
        inputs, (output,) = arrays(folder, "input"), arrays(folder, "output")
        try:
            for executor in args.executor or ["reference", "cpu", "opencl"]:
                command = [args.oracle, "run", "--json", f"--executor={executor}"]
                results.append(passes(command, nodes[0], inputs, output))
                print(f"{'ok' if results[-1] else 'FAILED'}: {case.name} on {executor}")
        except NoOverlap as reason:
            print(f"left out: {case.name}: {reason}")
    print(f"{sum(results)} passed, {len(results) - sum(results)} failed")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
