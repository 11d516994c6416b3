"""Fills fuzz/corpus with seeds, from generated suites and the repository's samples."""

import argparse
import hashlib
import json
import random
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
SUITES = [
    "--tosa-version 1.1",
    "--tosa-version 1.1 --op CUSTOM",
    "--tosa-version 1.1 --unpredictable",
    "--graphs 400",
    "--tosa-version 1.1 --graphs 200",
]
# Small seeds run fast, and a change is likelier to meet their structure than their data.
MAX_BYTES = 12_000
TESTS_PER_SUITE = 2500


def add(target: str, seed: bytes) -> None:
    if len(seed) <= MAX_BYTES:
        folder = ROOT / "fuzz" / "corpus" / target
        folder.mkdir(parents=True, exist_ok=True)
        (folder / hashlib.sha1(seed).hexdigest()).write_bytes(seed)


def add_json(target: str, value: Any) -> None:
    add(target, json.dumps(value, separators=(",", ":")).encode())


def elements(npy: bytes) -> bytes:
    return npy[npy.index(b"\n", 10) + 1 :]


def add_test(oracle: str, folder: Path, is_sampled: bool, dice: random.Random) -> None:
    descriptor = json.loads((folder / "desc.json").read_text())
    graph = (folder / descriptor["tosa_file"]).read_bytes()
    files = [folder / file for file in descriptor["ifm_file"]]
    inputs = [file.read_bytes() for file in files if file.exists()]
    add("graph_binary", graph)
    add("differential", graph + b"".join(map(elements, inputs)) + dice.randbytes(1))
    if not is_sampled:
        return
    add_json("descriptor", descriptor)
    for npy in inputs:
        add("npy", npy)
    schema, tosa = ROOT / "schema" / "tosa.fbs", folder / descriptor["tosa_file"]
    style = ["--strict-json"] if dice.random() < 0.8 else []
    subprocess.run(["flatc", "--json", *style, "-o", folder, schema, "--", tosa], check=True)
    add("graph_json", b"".join(tosa.with_suffix(".json").read_bytes().split()))
    form = [
        f"--syntax={dice.choice(['llvm21', 'llvm22', 'latest'])}",
        *dice.choice([[], ["--generic"]]),
    ]
    text = subprocess.run([oracle, "convert", tosa, "-o", "-", *form], capture_output=True)
    add("graph_mlir", text.stdout)


def add_mlir_cases() -> None:
    """Old spellings and harnesses, which we never write: those of the tests."""
    for case in (ROOT / "tests/data/mlir/llvm19.mlir").read_text().split("// -----"):
        add("graph_mlir", case.encode())
    for source in (ROOT / "tests/it/mlir").glob("*.rs"):
        for text in re.findall(r'(?s)&str = (?:r#)?"(\n.*?)"#?;', source.read_text()):
            add("graph_mlir", text.encode())


def add_lazy_data() -> None:
    for sample in json.loads((ROOT / "src/generate/data/arm_samples.json").read_text()):
        entry = sample["entry"]
        blocks = {**entry, "shape": [2, 32], "block_scaled_type": "BS32_FP8UE8M0_FP8E4M3"}
        scales = {**blocks, "shape": [2, 1], "data_type": "FP8UE8M0"}
        for tensors in {"x": entry}, {"x": {**blocks, "data_type": "FP8E4M3"}, "x_scale": scales}:
            add_json("descriptor", {"tosa_file": "", "meta": {"data_gen": {"tensors": tensors}}})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("oracle", help="the tosa-oracle command; flatc must be on PATH")
    oracle, dice = parser.parse_args().oracle, random.Random(0)
    for flags in SUITES:
        with tempfile.TemporaryDirectory() as suite:
            subprocess.run([oracle, "generate", "-o", suite, *flags.split()], check=True)
            tests = sorted(Path(suite).rglob("desc.json"))
            for i, test in enumerate(dice.sample(tests, min(len(tests), TESTS_PER_SUITE))):
                add_test(oracle, test.parent, i % 6 == 0, dice)
    for graph in (ROOT / "tests" / "data").rglob("*.tosa"):
        add("graph_binary", graph.read_bytes())
    for kind in "bool", "int8", "uint8", "int64", "float16", "float32", "float8_e4m3fn":
        add_json("npy", {"type": kind, "data": [[0, 1], [1, 1]]})
    add_lazy_data()
    add_mlir_cases()


if __name__ == "__main__":
    main()
