"""Campaigns, other programs, baselines and the adapters."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tosa_oracle
from tosa_oracle import Program

WRONG_PASS = Program("transform", "sed s/tosa.maximum/tosa.minimum/ {mlir}")


def test_campaigns_find_a_cause_and_merge(tmp_path):
    options = {"only_ops": ["maximum", "abs"], "tests": 30}
    first = tosa_oracle.fuzz(tmp_path / "a", WRONG_PASS, **options)
    second = tosa_oracle.fuzz(tmp_path / "b", WRONG_PASS, seed=1, **options)
    merged = tosa_oracle.Campaign.merge(tmp_path / "all", [tmp_path / "a", tmp_path / "b"])
    assert not merged and (merged.tests, merged.failures) == (60, first.failures + second.failures)
    (cause,) = merged.causes
    assert (cause["kind"], cause["ops"]) == ("wrong", ["MAXIMUM"])
    assert tosa_oracle.test(cause["reproducer"]) and not tosa_oracle.test(
        cause["reproducer"], WRONG_PASS
    )
    with pytest.raises(tosa_oracle.InputError, match="never end"):
        tosa_oracle.fuzz(tmp_path / "c")


def test_known_failures_do_not_fail_a_report(tmp_path):
    tosa_oracle.generate(tmp_path / "suite", graphs=8, only_ops=["maximum", "clz"], nodes=1)
    known = tmp_path / "known.txt"
    assert not tosa_oracle.test(tmp_path / "suite", WRONG_PASS)
    assert tosa_oracle.test(tmp_path / "suite", WRONG_PASS, baseline=known, update_baseline=True)
    report = tosa_oracle.test(tmp_path / "suite", WRONG_PASS, baseline=known)
    assert report and report.json["known"] == report.totals["failed"] > 0


def test_the_mlir_adapter_runs_graphs_and_refuses_illegal_ones(tmp_path):
    if not list(Path("/usr/lib").glob("llvm-2*/bin/mlir-runner")):
        assert not os.environ.get("TOSA_ORACLE_TEST_NO_SKIPS")
        pytest.skip("THE MLIR ADAPTER IS NOT TESTED: mlir-22-tools is not installed")
    tosa_oracle.generate(tmp_path, ops=["greater", "sub"], extensions="none")
    names = ["int32-bool_plain", "sub_fp32_unknown", "sub_fp32_folded0", "sub_breaks_same_rank"]
    report = tosa_oracle.test(tmp_path, Program("adapter", "mlir"), names=names)
    assert report.totals["passed"] == len(report.tests) == 6, str(report)


@pytest.mark.parametrize("name", ["iree", "vulkan", "vela", "mlir"])
def test_a_missing_tool_gets_the_command_that_installs_it(name):
    script = f"""
import importlib.metadata, runpy, sys
def missing(name): raise importlib.metadata.PackageNotFoundError(name)
importlib.metadata.version = missing
sys.argv[1:] = ["{name}"]
runpy.run_module("tosa_oracle.adapters", run_name="__main__")
"""
    env = os.environ | {"TOSA_ORACLE_MLIR_OPT": "no-such-program"}
    done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True)
    command = "apt-get install" if name == "mlir" else f"pip install 'tosa-oracle[{name}]'"
    assert done.returncode == 1 and command in done.stderr, done.stderr


def test_a_bias_within_each_bound_is_found_and_its_reproducer_shows_it(tmp_path):
    def rounds_down(graph, inputs):
        model = tosa_oracle.load(graph)
        if [node.op for node in model.nodes] != ["REDUCE_SUM"] or inputs[0].dtype != np.float32:
            return model.run(inputs)
        axis = model.nodes[0].attributes["axis"]
        if inputs[0].shape[axis] < 32 or not np.isfinite(inputs[0]).all():
            return model.run(inputs)
        total = np.float32(0)
        for part in np.split(inputs[0], inputs[0].shape[axis], axis):
            exact = total + part.astype(float)
            total = exact.astype(np.float32)
            total = np.where(total > exact, np.nextafter(total, np.float32("-inf")), total)
        return [total]

    found = tosa_oracle.fuzz(tmp_path, rounds_down, tests=800, ops="REDUCE_SUM", profiles="PRO-FP")
    (cause,) = found.causes
    assert not tosa_oracle.test(cause["reproducer"], rounds_down)
    assert tosa_oracle.test(cause["reproducer"])
