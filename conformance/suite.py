"""Finds and samples the tests of a suite folder."""

import hashlib
import json
import os
import re
import shutil
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any


def scale_file(file: str) -> str:
    """The second file of a block-scaled tensor."""
    return str(Path(file).with_stem(f"{Path(file).stem}_scale"))


@dataclass(frozen=True)
class Test:
    """A test folder and its parsed desc.json."""

    folder: Path
    desc: dict[str, Any]

    @classmethod
    def load(cls, folder: Path) -> "Test":
        return cls(folder, json.loads((folder / "desc.json").read_bytes()))

    @property
    def operator(self) -> str:
        return str(self.desc["test_details"]["operator"])

    @property
    def compliance(self) -> dict[str, dict[str, Any]]:
        """The accuracy rule of each output; negative tests have none."""
        return dict(self.desc["meta"].get("compliance", {}).get("tensors", {}))

    @property
    def needs_bounds(self) -> bool:
        return bool(self.desc["test_requirements"].get("bounds_file_required"))

    @property
    def is_lazy(self) -> bool:
        return not all((self.folder / f).is_file() for f in self.desc["ifm_file"])

    def output_files(self) -> dict[str, str]:
        """The file of each output tensor, the scales of block-scaled ones included."""
        files = dict(zip(self.desc["ofm_name"], self.desc["ofm_file"], strict=True))
        for name, file in list(files.items()):
            if scale := self.compliance.get(name, {}).get("scale_tensor_name"):
                files.setdefault(scale, scale_file(file))
        return files

    def fingerprint(self) -> str:
        """A hash of the folder's files: the same test in two suites has one fingerprint."""
        whole = hashlib.sha256()
        for path in sorted(self.folder.iterdir()):
            whole.update(path.name.encode() + hashlib.sha256(path.read_bytes()).digest())
        return whole.hexdigest()

    def copy_to(self, folder: Path) -> "Test":
        folder.mkdir()
        for path in self.folder.iterdir():
            shutil.copyfile(path, folder / path.name)
        return Test(folder, self.desc)


def _operator_of(folder: str) -> bytes:
    """Parsing every descriptor of a large suite would take longer than running a sample."""
    with open(f"{folder}/desc.json", "rb") as file:
        found = re.search(rb'"operator":\s*"(\w+)"', file.read())
    return found[1] if found else b""


def select(root: Path, every: int, per_operator: int, pattern: str) -> list[Path]:
    """Every n-th test in path order, topped up to a minimum for each operator, then filtered."""
    found = (folder for folder, _, files in os.walk(root) if "desc.json" in files)
    folders = sorted(found, key=lambda folder: folder.split(os.sep))
    chosen = set(folders[::every])
    by_operator = defaultdict(list)
    for folder in folders if per_operator else []:
        by_operator[_operator_of(folder)].append(folder)
    for group in by_operator.values():
        spare = [folder for folder in group if folder not in chosen]
        missing = min(len(spare), per_operator - (len(group) - len(spare)))
        chosen.update(spare[i * len(spare) // missing] for i in range(missing))
    paths = (Path(folder) for folder in folders if folder in chosen)
    return [path for path in paths if re.search(pattern, str(path.relative_to(root)))]
