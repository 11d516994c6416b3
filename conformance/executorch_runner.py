"""Check that ExecuTorch's Arm runner gets the same bits from our `compat` as from Arm's module.

The runner is loaded twice from its installed source, the second time with its one import changed.
Needs this package in the environment that tools/export_models.py describes.
"""

from __future__ import annotations

import argparse
import inspect
import sys
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from types import ModuleType
from typing import Any
from unittest import mock

import torch
import tosa_oracle.compat  # noqa: F401 (a module first imported under `patch.dict` would be unloaded)
from executorch.backends.arm.test import runner_utils
from executorch.backends.arm.tosa.compile_spec import TosaCompileSpec
from executorch.backends.arm.tosa.partitioner import TOSAPartitioner
from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower
from torch import Tensor, nn

from tools.export_models import SPECS, Precision, quantize
from tools.networks import Network

ARM_IMPORT = "import tosa_reference_model as reference_model"
OUR_IMPORT = "import tosa_oracle.compat as reference_model"


class Accumulating(nn.Module):
    """A recurrent cell whose state is a buffer that each call changes."""

    def __init__(self) -> None:
        super().__init__()
        self.cell = nn.Linear(16, 16)
        self.register_buffer("state", torch.rand(4, 16))

    def forward(self, x: Tensor) -> Tensor:
        state = torch.relu(self.cell(x + self.state))
        self.state.copy_(state)
        return state * 2.0


def convolutional() -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(3, 16, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(16, 16, 3, groups=16),
        nn.ReLU6(),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(16, 10),
    )


def image() -> Tensor:
    return torch.randn(1, 3, 32, 24)


@dataclass(frozen=True)
class Case:
    build: Callable[[], nn.Module]
    sample: Callable[[], Tensor]
    precision: Precision


CASES = {
    "int8": Case(convolutional, image, "int8"),
    "fp32": Case(convolutional, image, "fp32"),
    "bf16": Case(nn.ReLU6, image, "bf16"),
    "channels_last": Case(
        lambda: nn.Conv2d(3, 8, 3), lambda: image().to(memory_format=torch.channels_last), "fp32"
    ),
    "stateful": Case(Accumulating, lambda: torch.randn(4, 16), "fp32"),
}


def migrated_runner() -> ModuleType:
    source = inspect.getsource(runner_utils)
    if source.count(ARM_IMPORT) != 1:
        raise RuntimeError(f"the runner does not have exactly one {ARM_IMPORT!r}")
    runner = ModuleType("migrated_runner")
    exec(compile(source.replace(ARM_IMPORT, OUR_IMPORT), runner.__name__, "exec"), vars(runner))
    return runner


def lower(case: Case) -> tuple[Any, list[tuple[Tensor, ...]]]:
    """The lowered program, and the inputs of several calls."""
    dtype = torch.bfloat16 if case.precision == "bf16" else torch.float32
    samples: list[tuple[Tensor, ...]] = [(case.sample().to(dtype),) for _ in range(4)]
    spec, module = TosaCompileSpec(f"TOSA-1.0{SPECS[case.precision]}"), case.build().eval()
    if case.precision == "int8":
        module = quantize(Network(module, samples, "seeded random"), spec, case.precision)
    lowered = to_edge_transform_and_lower(
        torch.export.export(module, samples[0]),
        partitioner=[TOSAPartitioner(spec)],
        compile_config=EdgeCompileConfig(_check_ir_validity=False),
    )
    return lowered.exported_program(), samples


def results(runner: ModuleType, program: Any, samples: list[tuple[Tensor, ...]]) -> list[bytes]:
    """The bits of each call's output, on a fresh copy of the program's state."""
    module = program.module()
    start = deepcopy(dict(module.named_buffers()))
    with runner.TosaReferenceModelDispatch():
        outputs = [module(*sample) for sample in samples]
    bits = [
        f"{y.dtype}{y.shape}".encode() + y.contiguous().view(torch.uint8).numpy().tobytes()
        for y in outputs
    ]
    for name, buffer in module.named_buffers():
        buffer.copy_(start[name])
    return bits


@torch.no_grad()
def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    torch.manual_seed(parser.parse_args().seed)
    runner, failed = migrated_runner(), False
    for name, case in CASES.items():
        program, samples = lower(case)
        # The first input comes again last, to tell whether anything was remembered.
        samples.append(samples[0])
        theirs = results(runner_utils, program, samples)
        # Arm's module cannot be imported now, so it cannot be what runs.
        with mock.patch.dict(sys.modules, tosa_reference_model=None):
            ours = results(runner, program, samples)
        print(
            f"{name:14} {'same bits' if ours == theirs else 'DIFFERENT'} in {len(ours)} calls,"
            f" with {len(set(ours))} distinct outputs"
        )
        failed |= ours != theirs
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
