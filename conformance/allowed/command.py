"""Has `tosa-oracle verify` judge several tensors of results in one call."""

import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .cases import Case
from .formats import FP8S, INT8, Format, Values


@dataclass(frozen=True)
class Verdict:
    name: str
    outside: int


class CommandError(Exception):
    """The command gave no verdicts."""


def save(path: Path, type_: Format, values: Values) -> None:
    data = values.astype(type_.dtype)
    np.save(path, data.view(np.uint8) if type_ in FP8S else data)


class Test:
    """A test folder whose graph has a copy of a case's nodes for each tensor of results."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.block: dict[str, list[Any]] = {
            key: [] for key in ("tensors", "operators", "inputs", "outputs")
        }

    def add_tensor(self, role: str, type_: Format, values: Values) -> str:
        name = f"t{len(self.block['tensors'])}"
        self.block["tensors"].append({"name": name, "type": type_.name, "shape": [len(values)]})
        self.block[role].append(name)
        save(self.folder / f"{name}.npy", type_, values)
        return name

    def add_operator(self, op: str, inputs: list[str], output: str, attribute: Any) -> None:
        table = {"attribute_type": f"{op.title()}Attribute", "attribute": attribute}
        self.block["operators"].append({"op": op, "inputs": inputs, "outputs": [output], **table})

    def add_zero(self, type_: Format) -> str:
        name = f"t{len(self.block['tensors'])}"
        data = [0] * np.dtype(type_.dtype).itemsize
        self.block["tensors"].append({"name": name, "type": type_.name, "shape": [1], "data": data})
        self.add_operator("CONST", [], name, {})
        return name

    def add_copy(self, case: Case, elements: np.ndarray, results: Values) -> list[str]:
        """Returns the names of the copy's outputs."""
        source = case.nodes[0].source
        operands = [self.add_tensor("inputs", source, x[elements]) for x in case.inputs]
        written = [t[elements] for t in case.intermediates] + [results]
        outputs = []
        for node, values in zip(case.nodes, written, strict=True):
            if node.op == "NEGATE":
                operands += [self.add_zero(node.out)] * 2  # the zero points
            if node.op == "MUL":
                operands.append(self.add_zero(INT8))  # the shift
            outputs.append(self.add_tensor("outputs", node.out, values))
            self.add_operator(node.op, operands, outputs[-1], node.attribute)
            operands = outputs[-1:]
        return outputs

    def write(self, draft: bool) -> None:
        version = {"_major": 1, "_minor": int(draft), "_patch": 0, "_draft": draft}
        regions = [{"name": "main", "blocks": [{"name": "main", **self.block}]}]
        descriptor: dict[str, Any] = {"tosa_file": "graph.json"}
        for prefix, names in (("ifm", self.block["inputs"]), ("ofm", self.block["outputs"])):
            descriptor[f"{prefix}_name"] = names
            descriptor[f"{prefix}_file"] = [f"{name}.npy" for name in names]
        graph = {"version": version, "regions": regions}
        (self.folder / "graph.json").write_text(json.dumps(graph))
        (self.folder / "desc.json").write_text(json.dumps(descriptor))


def verify(
    oracle: Path, draft: bool, case: Case, tensors: list[tuple[np.ndarray, Values]]
) -> list[Verdict]:
    """The verdict on each tensor, which is given as elements of the case and results for them."""
    with tempfile.TemporaryDirectory() as folder:
        test = Test(Path(folder))
        copies = [test.add_copy(case, elements, results) for elements, results in tensors]
        test.write(draft)
        command = [str(oracle), "verify", folder, "--outputs", folder, "--json"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1, 4):
        raise CommandError(f"exit code {done.returncode}: {done.stderr or done.stdout}")
    outputs = {output["name"]: output for output in json.loads(done.stdout)["outputs"]}

    def verdict(names: list[str]) -> Verdict:
        first, last = outputs[names[0]], outputs[names[-1]]
        if first is not last and first["verdict"] != "pass":
            return Verdict(f"{first['verdict']} of the first node", 0)
        return Verdict(last["verdict"], last["outside"] or 0)

    return [verdict(names) for names in copies]
