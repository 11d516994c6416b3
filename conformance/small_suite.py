"""Makes a suite of small tests of both versions with Arm's test builder, in about a minute."""

import argparse
import subprocess
import sys
from pathlib import Path

from conformance import arm

SMALL = [
    "--lazy-data-generation",
    f"--generate-lib-path={arm.GENERATOR}",
    "--test-selection-criteria=default",
    "--maximum-tests=2",
    "--tensor-dim-range=4,9",
    "--max-conv-padding=1",
    "--max-conv-dilation=1",
    "--max-conv-stride=2",
    "--max-pooling-padding=1",
    "--max-pooling-stride=2",
]
# The builder lists every combination before it selects any, so each convolution gets one kernel.
RELEASE = ["--tosa-version=1.0.2", r"--filter=(?!cond_if_const|conv3d_(?!1x2x1)|.*conv2d_(?!3x3))"]
DRAFT = [
    "--tosa-version=1.1.0-draft",
    r"--filter=(?!cond_if_const|conv3d|transpose_conv|.*conv2d.*_(?!3x3)\dx)",
]
PARTS = {
    "release": [*RELEASE, "--test-type=positive"],
    # With extensions, the builder fails on its own negative tests of small block-scaled tensors.
    "negative": [*RELEASE, "--test-type=negative", "--extension=none"],
    "draft": [*DRAFT, "--test-type=positive"],
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m conformance.small_suite", description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write the suite")
    folder = parser.parse_args().folder
    builder = [sys.executable, "-m", "tosa_tools.generator.tosa_verif_build_tests", *SMALL]
    builders = [
        subprocess.Popen([*builder, "-o", folder / n, *flags]) for n, flags in PARTS.items()
    ]
    return int(any([process.wait() for process in builders]))


if __name__ == "__main__":
    sys.exit(main())
