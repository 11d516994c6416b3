"""Runs the shell commands of the README and the guides, and exits with 1 if one fails.

Each page's `sh` blocks are one script, run in a new folder that has stand-ins for the reader's own
files and simulator. A comment `<!-- Not run: REASON -->` on the line before a block leaves it out.
Cargo builds in the dev profile, which is optimised too and which the tests have already built.
Run it in a virtual environment, since the guides install packages.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DIGITS = ROOT / "examples" / "digits"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^(<!-- Not run: .+? -->\n)?```sh\n(?s:(.*?))^```", re.MULTILINE)
# A page's first C block is the reader's example.c.
C_BLOCK = re.compile(r"^```c\n(.*?)^```", re.MULTILINE | re.DOTALL)
CHANGES = {
    r" --release\b": "",
    r"^cargo install (.*)--path \.": rf"cargo install --debug --force \1--path '{ROOT}'",
    r"^(pip \w+ (?:--\S+ )*)\.(?=\s)": rf"\1'{ROOT}'",
    r"^cmake -S capi ": rf"cmake -DTOSA_ORACLE_PROFILE=dev -S '{ROOT}/capi' ",
    # `.ci/run` has run them.
    r"^cargo test\b.*": "",
}


def script(page: Path) -> str:
    text = "".join(block for left_out, block in BLOCK.findall(page.read_text()) if not left_out)
    for pattern, replacement in CHANGES.items():
        text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
    return text


def furnish(folder: Path) -> None:
    """Makes what the guides take the reader to have."""
    for name in ("conformance", "examples", "tools"):
        shutil.copytree(ROOT / name, folder / name)
    (folder / "target").symlink_to(ROOT / "target")
    shutil.copytree(DIGITS, folder / "my-test")
    for source, name in [
        ("model.tosa", "model.tosa"),
        ("input-0.npy", "input.npy"),
        ("input-0.npy", "validation/first.npy"),
        ("expected-0.npy", "from-my-npu/output-0.npy"),
    ]:
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copy(DIGITS / source, folder / name)
    for name in ("int8.pte", "fp32.pte"):
        shutil.copy(ROOT / "examples" / "compare" / name, folder)
    shutil.copy(ROOT / "examples" / "compare" / "images" / "7.npy", folder / "image.npy")
    simulator = folder / "bin" / "my-sim"
    simulator.parent.mkdir()
    simulator.write_text('#!/bin/sh\nexec tosa-oracle-ref --test_desc "$@"\n')
    simulator.chmod(0o755)


def passes(page: Path) -> bool:
    # Inside the checkout, so that Cargo finds the manifest.
    with tempfile.TemporaryDirectory(dir=ROOT / "target") as scratch:
        folder, start = Path(scratch), time.monotonic()
        furnish(folder)
        if program := C_BLOCK.search(page.read_text()):
            (folder / "example.c").write_text(program[1])
        path = [folder / "bin", ROOT / "target" / "debug", os.environ["PATH"]]
        settings = {
            "PATH": os.pathsep.join(map(str, path)),
            "CARGO_INSTALL_ROOT": scratch,
            "MATURIN_PEP517_ARGS": "--profile dev",
        }
        done = subprocess.run(
            ["bash", "-euxc", script(page)],
            cwd=folder,
            env=os.environ | settings,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
    if done.returncode != 0:
        print(done.stdout[-10_000:])
    verdict = "FAILED" if done.returncode else "passed"
    print(f"{page.name}: {verdict} in {time.monotonic() - start:.0f} s", flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", type=Path, default=PAGES, metavar="PAGE")
    verdicts = [passes(page) for page in parser.parse_args().pages if script(page)]
    return int(not verdicts or not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
