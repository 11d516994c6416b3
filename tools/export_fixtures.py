"""Export the ExecuTorch programs in tests/data/executorch, into DIR.

It needs what export_models.py needs. From the repository's root:

    python -m tools.export_fixtures DIR
"""

import sys
from pathlib import Path

import torch
from executorch.backends.arm.tosa.compile_spec import TosaCompileSpec
from executorch.backends.arm.tosa.partitioner import TOSAPartitioner
from executorch.exir import to_edge_transform_and_lower
from torch import Tensor, nn


class Interrupted(nn.Module):
    """TOSA has no arc tangent, so that divides the network in two."""

    def forward(self, x: Tensor) -> Tensor:
        return torch.abs(torch.atan2(-x, torch.ones(4)))


def main() -> None:
    folder, spec = Path(sys.argv[1]), TosaCompileSpec("TOSA-1.0+FP")
    for name, partitioners in [("two_partitions", [TOSAPartitioner(spec)]), ("no_partition", [])]:
        program = torch.export.export(Interrupted(), (torch.zeros(4),))
        lowered = to_edge_transform_and_lower(program, partitioner=partitioners)
        (folder / f"{name}.pte").write_bytes(lowered.to_executorch().buffer)


if __name__ == "__main__":
    main()
