"""Repairs the one layer that `compare` blames in whisper_a16w8, and prints the output's SQNR.

MODELS has whisper_a16w8 and whisper_fp32, as tools/export_models.py writes them. The layer is a
TABLE for 1/x. An integer division takes its place, and all other nodes stay as they are.
"""

import argparse
import json
import re
import subprocess
from pathlib import Path

import numpy as np
import tosa_oracle


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, metavar="MODELS")
    models = parser.parse_args().models
    quantised, exact = models / "whisper_a16w8", tosa_oracle.load(models / "whisper_fp32")
    comparison = tosa_oracle.compare(quantised, exact, ignore_locations=True)
    print(comparison)
    layers = comparison.json["layers"]
    worst, model = layers[0], tosa_oracle.load(quantised)
    table = next(node for node in model.nodes if node.outputs[0].name == worst["nodes"][0])
    source = next(layer for layer in layers if layer["tensor"] == table.inputs[0].name)

    # An int16 TABLE gives 128 times the codes of its output.
    dividend = round(128 / (source["scale"] * worst["scale"]))
    sizes = "x".join(map(str, table.inputs[0].shape or ()))
    wide, one = f"tensor<{sizes}xi32>", f"tensor<{re.sub('[0-9]+', '1', sizes)}xi32>"
    division = f"""%codes = tosa.cast %{source["tensor"]} : (tensor<{sizes}xi16>) -> {wide}
        %dividend = "tosa.const"() <{{values = dense<{dividend}> : {one}}}> : () -> {one}
        %{worst["nodes"][0]} = tosa.intdiv %dividend, %codes : ({one}, {wide}) -> {wide}"""
    convert = ["tosa-oracle", "convert", str(quantised), "-o", "-"]
    text = subprocess.run(convert, stdout=subprocess.PIPE, check=True, text=True).stdout
    repaired = re.sub(rf"%{worst['nodes'][0]} = tosa.table .*", division, text)

    (expected,) = exact.run(exact.stored_inputs())
    coding = json.loads((quantised / "meta.json").read_text())["output_quantization"][0]
    for name, graph in [("as exported", text), ("repaired", repaired)]:
        (codes,) = tosa_oracle.load(graph).run(model.stored_inputs())
        error = (codes.astype(float) - coding["zero_point"]) * coding["scale"] - expected
        sqnr = 10 * np.log10(np.sum(expected.astype(float) ** 2) / np.sum(error**2))
        print(f"{name}: {sqnr:.1f} dB")


if __name__ == "__main__":
    main()
