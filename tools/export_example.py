"""Train and export the network of examples/digits and examples/compare, into those folders of DIR.

It needs what export_models.py needs, and scikit-learn. From the repository's root:

    python -m tools.export_example DIR
"""

from __future__ import annotations

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from sklearn.datasets import load_digits
from torch import nn

from tools.export_models import export_tosa
from tools.networks import Network

HELD_OUT = 300


def main() -> None:
    torch.manual_seed(0)
    digits = load_digits()
    images = torch.tensor(digits.images, dtype=torch.float32).unsqueeze(1) / 16
    labels = torch.tensor(digits.target)
    module = nn.Sequential(
        *(nn.Conv2d(1, 8, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(8, 16, 3, padding=1), nn.ReLU(), nn.AvgPool2d(2)),
        *(nn.Flatten(), nn.Linear(64, 10)),
    )
    optimizer = torch.optim.Adam(module.parameters(), lr=0.02)
    for _ in range(150):
        optimizer.zero_grad()
        nn.functional.cross_entropy(module(images[HELD_OUT:]), labels[HELD_OUT:]).backward()
        optimizer.step()

    # The saved input is a 7 that the network was not trained on; the rest calibrate it.
    samples = [(image.unsqueeze(0),) for image in [images[7], *images[HELD_OUT : HELD_OUT + 50]]]
    network, folder = Network(module.eval(), samples, "trained on digits"), Path(sys.argv[1])
    export_tosa(network, "int8", folder / "digits")

    (folder / "compare" / "images").mkdir(parents=True)
    for number, image in enumerate(images[:10]):
        np.save(folder / "compare" / "images" / f"{number}.npy", image.unsqueeze(0).numpy())
    for precision in ("int8", "fp32"):
        with tempfile.TemporaryDirectory() as test:
            export_tosa(network, precision, Path(test), pte=True)
            shutil.copy(Path(test, "model.pte"), folder / "compare" / f"{precision}.pte")


if __name__ == "__main__":
    main()
