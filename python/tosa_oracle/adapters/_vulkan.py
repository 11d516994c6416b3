"""Arm's Vulkan stack: its model converter, and its emulation layer on any Vulkan driver."""

import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ._test import Test
from ._worker import Adapter, MissingTool, Status, call, crashed, file_in, version_of

_CONVERTER = "ai-ml-sdk-model-converter"
_LAYER = "ai-ml-emulation-layer-for-vulkan"
_DRIVER = "TOSA_ORACLE_VULKAN"


def find() -> Adapter:
    layers = file_in(_LAYER, "libVkLayer_Graph.so", "vulkan").parent
    env = {
        "VK_LAYER_PATH": str(file_in(_LAYER, "VkLayer_Graph.json", "vulkan").parent),
        "VK_INSTANCE_LAYERS": "VK_LAYER_ML_Graph_Emulation:VK_LAYER_ML_Tensor_Emulation",
    }
    libraries = [str(layers), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
    # A driver of the system's own, such as a GPU's, is chosen by Vulkan's usual variables.
    if not {"VK_ICD_FILENAMES", "VK_DRIVER_FILES"} & os.environ.keys():
        prefix = Path(os.environ.get(_DRIVER, sys.prefix)).resolve()
        driver = next(prefix.glob("share/vulkan/icd.d/lvp_icd.*.json"), None)
        if driver is None:
            install = (
                "micromamba create -y -p ./lavapipe -c conda-forge mesa-lavapipe libvulkan-loader"
            )
            raise MissingTool("a Vulkan driver", f"{install} && export {_DRIVER}=$PWD/lavapipe")
        env["VK_DRIVER_FILES"] = str(driver)
        libraries.append(str(prefix / "lib"))
    stack = _Stack(
        converter=file_in(_CONVERTER, "model-converter", "vulkan"),
        dump=file_in("ai-ml-sdk-vgf-library", "vgf_dump", "vulkan"),
        runner=file_in("ai-ml-sdk-scenario-runner", "scenario-runner", "vulkan"),
        env=env | {"LD_LIBRARY_PATH": os.pathsep.join(libraries)},
    )
    versions = [version_of(package, "vulkan") for package in (_CONVERTER, _LAYER)]
    return Adapter(
        f"Arm's model converter {versions[0]} and emulation layer {versions[1]}", stack.run
    )


@dataclass(frozen=True)
class _Stack:
    converter: Path
    dump: Path
    runner: Path
    env: dict[str, str]

    def run(self, test: Test) -> None:
        if test.has_unknown_sizes:
            raise NotImplementedError("the scenario runner needs every size declared")
        if test.has_variables:
            raise NotImplementedError("the model converter has no variables")
        flags = ["-o", "graph.vgf", "--disable-replicated-composites"]
        call(self.converter, "-i", test.mlir, *flags, on_error=_conversion_error)
        if test.compile_only or test.is_negative:
            return

        with open("scenario.json", "wb") as template:
            call(
                self.dump,
                "-i",
                "graph.vgf",
                "--scenario-template",
                on_error=crashed,
                stdout=template,
            )
        scenario = json.loads(Path("scenario.json").read_text())
        tensors = {
            each["tensor"]["uid"]: each["tensor"]
            for each in scenario["resources"]
            if "tensor" in each
        }
        for position, tensor in enumerate(test.inputs()):
            if bound := tensors.get(f"input_{position}_ref"):
                # A tensor of rank 0 has one axis there.
                bound["src"] = f"{position}.in.npy"
                np.save(bound["src"], np.load(tensor.file).reshape(bound["dims"]))
        outputs = test.outputs()
        holders = _bind_once(scenario)
        results = [holders[f"output_{position}_ref"] for position in range(len(outputs))]
        for uid in results:
            tensors[uid]["dst"] = f"{uid}.npy"
        Path("scenario.json").write_text(json.dumps(scenario))
        call(
            self.runner,
            "--scenario",
            "scenario.json",
            "--output",
            ".",
            on_error=_running_error,
            env=self.env,
        )
        for uid, tensor in zip(results, outputs, strict=True):
            tensor.write(np.load(f"{uid}.npy").tobytes())


def _bind_once(scenario: dict[str, Any]) -> dict[str, str]:
    """Leaves one tensor at each binding. For each of the template's, gives the one that is left.

    Outputs that fold to the same value share a binding, and the template has a tensor for each.
    """
    dispatch = scenario["commands"][0]["dispatch_graph"]
    kept: dict[tuple[int, int], Any] = {}
    holders = {
        each["resource_ref"]: kept.setdefault((each["set"], each["id"]), each)["resource_ref"]
        for each in dispatch["bindings"]
    }
    dispatch["bindings"] = list(kept.values())
    scenario["resources"] = [
        each
        for each in scenario["resources"]
        if "tensor" not in each or each["tensor"]["uid"] in holders.values()
    ]
    return holders


def _conversion_error(log: str) -> Status:
    """Control flow and some types have no conversion."""
    return "unsupported" if "failed to legalize" in log or "nsupported" in log else "illegal"


def _running_error(log: str) -> Status:
    """The layer lacks EXT-DYNAMIC, so a zero point or the like must be a constant."""
    return "unsupported" if "Missing declared constant" in log else "crashed"
