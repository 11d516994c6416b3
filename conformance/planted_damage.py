"""Plants damage in one layer of a quantised network, and checks that `compare` ranks it first.

MODELS has NAME_int8 and NAME_fp32 for each network, as tools/export_models.py writes them.
Locations are ignored. Damage that leaves the output as it was, or makes it unpredictable, is drawn
again.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tosa_oracle
from numpy.typing import NDArray

NETWORKS = ("resnet18", "mobilenetv2", "minilm", "unet")
Array = NDArray[np.float64]
Damage = Callable[[Array, np.random.Generator], Array]


def weights(values: Array, dice: np.random.Generator) -> Array:
    """Noise, a coarse grid, zeroed channels, or a part in the wrong order."""
    match dice.integers(4):
        case 0:
            return values + dice.normal(0, values.std() * dice.uniform(0.3, 1), values.shape)
        case 1:
            return np.round(values / 96) * 96
        case 2:
            return values * (dice.random(values.shape[-1]) > 0.3)
    flat = values.ravel().copy()
    dice.shuffle(flat[: int(flat.size * dice.uniform(0.2, 1))])
    return flat.reshape(values.shape)


def multiplier(values: Array, dice: np.random.Generator) -> Array:
    """Of all channels, or of a third of them."""
    is_hit = dice.random(values.shape) < dice.choice([0.33, 1] if values.size > 1 else [1])
    factors = [factor for factor in (0.25, 0.5, 0.7, 1.5) if factor * values.max() < 2**31]
    return np.where(is_hit, values * dice.choice(factors), values)


def zero_point(values: Array, dice: np.random.Generator) -> Array:
    step = dice.integers(10, 50) * dice.choice([-1, 1])
    return values + step if abs(values[0] + step) < 128 else values - step


def table(values: Array, dice: np.random.Generator) -> Array:
    """Shifted, in steps, or noisy."""
    match dice.integers(3):
        case 0:
            return values[
                np.clip(np.arange(values.size) + dice.integers(8, 32), 0, values.size - 1)
            ]
        case 1:
            return values[np.arange(values.size) // 32 * 32]
    return values + dice.normal(0, 20, values.shape)


# For each kind, the operators that it applies to, with the positions of the operand.
KINDS: dict[Damage, dict[str, tuple[int, ...]]] = {
    weights: {"CONV2D": (1,), "DEPTHWISE_CONV2D": (1,), "TRANSPOSE_CONV2D": (1,)},
    multiplier: {"RESCALE": (1,)},
    zero_point: {"RESCALE": (3, 4), "CONV2D": (3,), "DEPTHWISE_CONV2D": (3,)},
    table: {"TABLE": (1,)},
}


class Network:
    """The quantised graph as MLIR text, in which one use of a constant is easy to replace."""

    def __init__(self, models: Path, name: str, oracle: Path, scratch: Path) -> None:
        self.folder, self.float = models / f"{name}_int8", models / f"{name}_fp32"
        self.model, self.oracle, self.scratch = tosa_oracle.load(self.folder), oracle, scratch
        command: list[str | Path] = [oracle, "convert", self.folder, "-o", "-", "--generic"]
        self.lines = subprocess.run(command, capture_output=True, check=True).stdout.split(b"\n")
        self.exact = tosa_oracle.load(self.float).run(tosa_oracle.load(self.float).stored_inputs())[
            0
        ]
        meta = json.loads((self.folder / "meta.json").read_text())
        self.coding = meta["output_quantization"][0]
        self.sqnr = self.sqnr_of(self.model)
        # Lines that are no constants are in the order of the nodes.
        is_node = [
            b'= "tosa.' in line[:200] and b'"tosa.const' not in line[:200] for line in self.lines
        ]
        nodes = [node for node in self.model.nodes if not node.op.startswith("CONST")]
        self.nodes = list(zip(np.flatnonzero(is_node), nodes, strict=True))

    def sqnr_of(self, model: tosa_oracle.Model) -> float:
        codes = model.run(self.model.stored_inputs())[0].astype(float)
        error = (codes - self.coding["zero_point"]) * self.coding["scale"] - self.exact
        return float(10 * np.log10(np.sum(self.exact.astype(float) ** 2) / np.sum(error**2)))

    def sites(self, kind: Damage) -> list[tuple[int, tosa_oracle.Node, int]]:
        return [
            (line, node, operand)
            for line, node in self.nodes
            for operand in KINDS[kind].get(node.op, ())
            if kind is not zero_point or node.inputs[operand].type == "int8"
        ]

    def damaged(self, kind: Damage, dice: np.random.Generator) -> tuple[Path, tosa_oracle.Node]:
        """A test with the damage, and the node that has it."""
        sites = self.sites(kind)
        line, node, operand = sites[dice.integers(len(sites))]
        info = node.inputs[operand]
        reader = tosa_oracle.load(self.folder, intermediates=info.name, executor="cpu")
        values = reader.run(self.model.stored_inputs())[info.name]
        limits = np.iinfo(values.dtype)
        least = -limits.max if kind is weights else limits.min
        new = np.rint(kind(values.astype(float), dice)).clip(least, limits.max).astype(values.dtype)

        type_ = "x".join([*map(str, new.shape), f"i{limits.bits}"])
        dense = f'dense<"0x{new.tobytes().hex()}"> : tensor<{type_}>'
        constant = f'%damaged = "tosa.const"() <{{values = {dense}}}> : () -> tensor<{type_}>\n'
        start, rest = self.lines[line].split(b"(", 1)
        operands, rest = rest.split(b")", 1)
        names = operands.split(b", ")
        names[operand] = b"%damaged"
        changed = constant.encode() + start + b"(" + b", ".join(names) + b")" + rest
        text = b"\n".join([*self.lines[:line], changed, *self.lines[line + 1 :]])
        (self.scratch / "damaged.mlir").write_bytes(text)
        test = json.loads((self.folder / "desc.json").read_text())
        test["tosa_file"] = "damaged.mlir"
        test["ifm_file"] = [str(self.folder.resolve() / file) for file in test["ifm_file"]]
        (self.scratch / "desc.json").write_text(json.dumps(test))
        return self.scratch, node

    def trial(self, kind: Damage, dice: np.random.Generator) -> tuple[int | None, int, str]:
        """The damaged node's rank from 0, how many nodes the first entry has, and a description."""
        while True:
            test, node = self.damaged(kind, dice)
            model = tosa_oracle.load(test)
            try:
                if (sqnr := self.sqnr_of(model)) != self.sqnr:
                    break
            except tosa_oracle.UnpredictableError:
                continue
        # Names change on the way through text, but the nodes' order does not.
        position = [each for _, each in self.nodes].index(node)
        name = (
            [each for each in model.nodes if not each.op.startswith("CONST")][position]
            .outputs[0]
            .name
        )
        flags = ["--ignore-locations", "--json", "--threads=1"]
        command: list[str | Path] = [self.oracle, "compare", test, self.float, *flags]
        report = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)
        layers = report.get("layers", [])
        rank = next((rank for rank, layer in enumerate(layers) if name in layer["nodes"]), None)
        reasons = [reason["kind"] for layer in layers[:1] for reason in layer["reasons"]]
        summary = f"{node.op} {name}, {self.sqnr:.1f} to {sqnr:.1f} dB; the first has {reasons}"
        return rank, len(layers[0]["nodes"]) if layers else 0, summary


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, metavar="MODELS")
    parser.add_argument("--first", type=int, default=0, help="the first trial's number and seed")
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--oracle", type=Path, default=Path("target/release/tosa-oracle"))
    parser.add_argument("--keep", type=Path, help="a folder for the last trial's test")
    args = parser.parse_args()
    hits: Counter[bool] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        networks: dict[str, Network] = {}
        for number in range(args.first, args.first + args.trials):
            name = NETWORKS[number % len(NETWORKS)]
            if name not in networks:
                networks[name] = Network(args.models, name, args.oracle, args.keep or Path(scratch))
            kind = random.Random(number).choice(
                [each for each in KINDS if networks[name].sites(each)]
            )
            rank, nodes, summary = networks[name].trial(kind, np.random.default_rng(number))
            print(
                f"{number} {name} {kind.__name__}: rank {rank}, {nodes} nodes; {summary}",
                flush=True,
            )
            hits[rank == 0] += 1
    print(f"ranked first in {hits[True]} of {hits.total()} trials")
    return int(hits[True] < 0.95 * hits.total())


if __name__ == "__main__":
    sys.exit(main())
