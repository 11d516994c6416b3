"""Arm's data generator, model and verifier, from the installed tosa-tools wheel."""

import functools
import os
import subprocess
from importlib import metadata, resources
from pathlib import Path
from typing import Any

from tosa_tools.generator.datagenerator import GenerateLibrary

from conformance.suite import Test

VERSION = metadata.version("tosa-tools")
_WHEEL = Path(str(resources.files("tosa_tools").joinpath("bin"))).parent
MODEL = _WHEEL / "bin" / "tosa_reference_model"
VERIFIER = _WHEEL / "bin" / "tosa_verify"
FLATC = _WHEEL / "bin" / "flatc"
SCHEMA = _WHEEL / "bin" / "tosa.fbs"
INFER_SHAPES = _WHEEL / "bin" / "infer_shapes"
GENERATOR = _WHEEL / "tosa_reference_model" / "libtosa_reference_generate_lib.so"

Finished = subprocess.CompletedProcess[str]


def call(*command: str | Path) -> Finished:
    """Runs a program with an empty PATH, so that Arm's cannot start gdb on a fatal error."""
    env = os.environ | {"PATH": "", "OMP_NUM_THREADS": "1"}
    return subprocess.run(
        command, env=env, capture_output=True, text=True, errors="replace", check=False
    )


@functools.cache
def _generator() -> Any:
    os.environ["PATH"] = ""  # the library starts gdb too
    return GenerateLibrary(GENERATOR)


def write_inputs(test: Test) -> None:
    """Writes the lazy inputs into the test's folder."""
    if test.is_lazy:
        generator = _generator()
        # set_config would check the descriptor's schema, which takes longer than most tests.
        generator.test_desc = test.desc
        generator.json_config = test.desc["meta"]["data_gen"]
        generator.write_numpy_files(test.folder)


def run_model(program: Path, test: Test, outputs: Path, *, precise: bool = False) -> Finished:
    """Runs Arm's model, or a program with the same flags."""
    outputs.mkdir()
    return call(
        program,
        f"--test_desc={test.folder / 'desc.json'}",
        f"--output_dir={outputs}",
        "--tosa_level=EIGHTK",
        f"--precise_mode={int(precise)}",
    )


def verify(test: Test, outputs: Path, precise: Path, program: Path) -> dict[str, Finished]:
    """Runs tosa_verify, or a program with the same flags, on each output."""
    files = test.output_files()
    scales = {rule.get("scale_tensor_name") for rule in test.compliance.values()}
    verdicts = {}
    for name in files.keys() - scales:
        group = [files[name]]
        if scale := test.compliance[name].get("scale_tensor_name"):
            group.append(files[scale])
        flags = [
            f"--test_desc={test.folder / 'desc.json'}",
            f"--ofm_name={name}",
            "--imp_result_file=" + ",".join(str(outputs / file) for file in group),
            "--ref_result_file=" + ",".join(str(precise / file) for file in group),
        ]
        if test.needs_bounds:
            flags.append(f"--bnd_result_file={precise}/bounds_{files[name]}")
        verdicts[name] = call(program, *flags)
    return verdicts


def rejections(test: Test, outputs: Path, precise: Path) -> list[str]:
    """What tosa_verify says against each output, given a folder of precise results."""
    found = []
    for name, verdict in verify(test, outputs, precise, VERIFIER).items():
        if verdict.returncode != 0:
            said = (verdict.stdout + verdict.stderr).strip()
            found.append(f"tosa_verify exits {verdict.returncode} on {name}: {said}")
    return found
