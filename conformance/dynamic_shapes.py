"""Compares us, on graphs with unknown dimensions, with Arm's infer_shapes followed by its model."""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

from conformance import arm
from conformance.suite import Test, select


def run_arms_tools(test: Test, scratch: Path) -> Path:
    """Gives the folder of Arm's outputs for the graph with the shapes of the test's inputs."""
    graph = shutil.copyfile(test.folder / test.desc["tosa_file"], scratch / "model.tosa")
    files = [str((test.folder / file).resolve()) for file in test.desc["ifm_file"]]
    shapes = dict(zip(test.desc["ifm_name"], (np.load(file).shape for file in files), strict=True))
    (scratch / "shapes.json").write_text(json.dumps({"tosa_file": str(graph), "shapes": shapes}))
    arm.call(arm.INFER_SHAPES, scratch / "shapes.json").check_returncode()
    resolved = test.desc | {"tosa_file": "resolved_model.tosa", "ifm_file": files}
    (scratch / "desc.json").write_text(json.dumps(resolved))
    arm.run_model(arm.MODEL, Test.load(scratch), scratch / "arm").check_returncode()
    return scratch / "arm"


def agrees(program: Path, test: Test, scratch: Path, keep: bool) -> bool:
    theirs = run_arms_tools(test, scratch)
    arm.call(program, "run", test.folder, "-o", scratch / "ours").check_returncode()
    verdicts = []
    for file in test.desc["ofm_file"]:
        expected, actual = np.load(theirs / file), np.load(scratch / "ours" / file)
        verdicts.append(expected.shape == actual.shape and expected.tobytes() == actual.tobytes())
        print(f"{test.folder}/{file} {expected.shape}: {'equal' if verdicts[-1] else 'DIFFERENT'}")
        if keep:
            shutil.copyfile(theirs / file, test.folder / f"arm-{file}")
    return all(verdicts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tests", type=Path, help="a folder with a test for each size")
    parser.add_argument("--program", type=Path, default=Path("target/debug/tosa-oracle"))
    parser.add_argument("--keep", action="store_true", help="save Arm's outputs as arm-FILE")
    args = parser.parse_args()
    verdicts = []
    for folder in select(args.tests, 1, 0, ""):
        with tempfile.TemporaryDirectory() as scratch:
            test = Test.load(folder)
            verdicts.append(agrees(args.program.resolve(), test, Path(scratch), args.keep))
    return int(not verdicts or not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
