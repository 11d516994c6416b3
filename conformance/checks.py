"""The comparisons of one test with Arm's tools."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from conformance import arm, digests
from conformance.digests import Cache, Record
from conformance.suite import Test

# The specification bounds the error of these, and Arm's bits come from the host's libm.
INEXACT_OPERATORS = {"COS", "ERF", "EXP", "LOG", "POW", "SIGMOID", "SIN", "TANH", "FFT2D", "RFFT2D"}
BOUNDS_TOLERANCE = 1e-9


class Difference(Exception):
    """We and Arm disagree; the message says how."""


@dataclass
class Trial:
    """One test in a scratch folder. Each program runs only when needed, and at most once."""

    test: Test
    scratch: Path
    cache: Cache
    drop_in: Path
    lazy: bool
    _finished: dict[Path, arm.Finished] = field(default_factory=dict)

    def with_arm_data(self) -> Test:
        folder = self.scratch / "test"
        if not folder.exists():
            arm.write_inputs(self.test.copy_to(folder))
        return Test(folder, self.test.desc)

    def _run(
        self, program: Path, test: Test, name: str, precise: bool
    ) -> tuple[Path, arm.Finished]:
        outputs = self.scratch / (name + "-precise" * precise)
        if outputs not in self._finished:
            self._finished[outputs] = arm.run_model(program, test, outputs, precise=precise)
        return outputs, self._finished[outputs]

    def run_arm(self, precise: bool) -> tuple[Path, arm.Finished]:
        return self._run(arm.MODEL, self.with_arm_data(), "arm", precise)

    def run_ours(self, precise: bool) -> Path:
        """Our outputs, once our exit code is seen to be Arm's."""
        test = self.test if self.lazy else self.with_arm_data()
        outputs, ours = self._run(self.drop_in, test, "ours", precise)
        expected = self.record(precise).exit_code
        if ours.returncode != expected:
            raise Difference(
                f"exit code {ours.returncode}, Arm's {expected}: {ours.stderr.strip()}"
            )
        return outputs

    def record(self, precise: bool) -> Record:
        record = self.cache.get(self.test, precise)
        if record is None:
            outputs, finished = self.run_arm(precise)
            inputs = digests.of_inputs(self.with_arm_data().folder)
            record = Record(inputs, finished.returncode, digests.of_outputs(self.test, outputs))
            self.cache.put(self.test, precise, record)
        return record

    def identical(self, precise: bool) -> bool:
        return digests.of_outputs(self.test, self.run_ours(precise)) == self.record(precise).outputs

    def arm_files(self, precise: bool) -> Path:
        """A folder with Arm's outputs. Ours serve, and save the wait, where they are the same."""
        return self.run_ours(precise) if self.identical(precise) else self.run_arm(precise)[0]


def reason_to_differ(test: Test) -> str | None:
    """Why passing tosa_verify is enough, if it is. docs/numerics.md has each case."""
    is_inexact_16_bit = any(
        rule["data_type"] in ("FP16", "BF16") and rule["mode"] != "EXACT"
        for rule in test.compliance.values()
    )
    if test.operator == "RESIZE" and is_inexact_16_bit:
        return "16-bit bilinear RESIZE"
    if test.operator in ("MATMUL", "MATMUL_T") and is_inexact_16_bit:
        return "16-bit MATMUL, where Arm leaves products unrounded"
    return "transcendental or FFT" if test.operator in INEXACT_OPERATORS else None


def describe(ours: dict[str, str], theirs: dict[str, str]) -> str:
    return "; ".join(
        f"{file}: ours {ours.get(file, 'absent')}, Arm's {theirs.get(file, 'absent')}"
        for file in sorted(ours.keys() | theirs.keys())
        if ours.get(file) != theirs.get(file)
    )


def check_outputs(trial: Trial) -> str:
    """The exit code and the outputs' bits equal Arm's."""
    ours, record = trial.run_ours(False), trial.record(False)
    if record.exit_code != 0:
        return f"both exit {record.exit_code}"
    if (outputs := digests.of_outputs(trial.test, ours)) == record.outputs:
        return "identical"
    if not (reason := reason_to_differ(trial.test)):
        trial.run_arm(False)  # for --keep
        raise Difference(describe(outputs, record.outputs))
    acceptance = trial.cache.acceptance(trial.test, outputs)
    if not acceptance.exists():
        if rejections := arm.rejections(trial.test, ours, trial.run_arm(True)[0]):
            raise Difference("; ".join(rejections))
        acceptance.touch()
    return f"accepted by tosa_verify: {reason}"


def check_precise(trial: Trial) -> str:
    """tosa_verify accepts Arm's outputs against our precise results, and our bounds are Arm's."""
    ours, record = trial.run_ours(True), trial.record(True)
    if record.exit_code != 0:
        return f"both exit {record.exit_code}"
    if rejections := arm.rejections(trial.test, trial.arm_files(False), ours):
        raise Difference("; ".join(rejections))
    if not trial.test.needs_bounds:
        return "accepted"
    theirs = trial.arm_files(True)
    for file in trial.test.desc["ofm_file"]:
        our_bounds, arm_bounds = (np.load(folder / f"bounds_{file}") for folder in (ours, theirs))
        if our_bounds.shape != arm_bounds.shape:
            raise Difference(f"bounds_{file} is {our_bounds.shape}, Arm's {arm_bounds.shape}")
        far = ~np.isclose(our_bounds, arm_bounds, rtol=BOUNDS_TOLERANCE, atol=0, equal_nan=True)
        if far.any():
            raise Difference(
                f"{far.sum()} of {far.size} in bounds_{file} differ, first at "
                f"{np.argwhere(far)[0].tolist()}: {our_bounds[far][0]}, Arm's {arm_bounds[far][0]}"
            )
    return "accepted, with equal bounds"


def check_data(trial: Trial) -> str:
    """Our lazy inputs have the bits of those that Arm's library makes, NaNs included."""
    if not trial.test.is_lazy:
        return "stored data"
    record, folder = trial.record(False), trial.scratch / "ours-inputs"
    if record.exit_code != 0:
        return "illegal graph, no data read"
    folder.mkdir()
    finished = arm.call(
        trial.drop_in,
        f"--test_desc={trial.test.folder / 'desc.json'}",
        f"--output_dir={folder}",
        "--ofm_name=" + ",".join(trial.test.desc["ifm_name"]),
        "--ofm_file=" + ",".join(trial.test.desc["ifm_file"]),
    )
    if (ours := digests.of_inputs(folder)) != record.inputs:
        trial.with_arm_data()  # for --keep
        raise Difference(f"{describe(ours, record.inputs)} {finished.stderr.strip()}")
    return "identical"


def fill_cache(trial: Trial) -> str:
    """Only records Arm's inputs and outputs, for later passes."""
    return f"Arm exits {trial.record(False).exit_code}"


def fill_precise_cache(trial: Trial) -> str:
    """Only records Arm's precise results."""
    return f"Arm exits {trial.record(True).exit_code}"


CHECKS = {
    "outputs": check_outputs,
    "precise": check_precise,
    "data": check_data,
    "fill": fill_cache,
    "fill-precise": fill_precise_cache,
}
