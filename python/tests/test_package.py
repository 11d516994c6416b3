"""What is installed: the commands, the stubs, and the manual's code."""

import re
import shutil
import subprocess
import sys
from importlib.metadata import version
from importlib.resources import files

import graphs
import numpy as np
import pytest
import tosa_oracle


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **options)


@pytest.mark.parametrize(
    ("command", "usage"), [("tosa-oracle", 3), ("tosa-oracle-ref", 3), ("tosa-oracle-verify", 1)]
)
def test_the_commands_have_the_packages_version_and_their_own_exit_codes(command, usage):
    assert run(command, "--version").stdout.split() == [command, tosa_oracle.__version__]
    assert tosa_oracle.__version__ == version("tosa-oracle")
    assert run(command, "--no-such-flag").returncode == usage


def test_a_command_runs_a_network_without_importing_numpy(tmp_path):
    done = run(
        sys.executable, "-Ximporttime", "-m", "tosa_oracle", "run", graphs.DIGITS, "-o", tmp_path
    )
    assert done.returncode == 0
    assert "tosa_oracle._native" in done.stderr and "numpy" not in done.stderr
    (written,) = tmp_path.iterdir()
    assert np.array_equal(np.load(written), np.load(graphs.DIGITS / "expected-0.npy"))


def test_the_stubs_match(tmp_path):
    assert (files("tosa_oracle") / "py.typed").is_file()
    (tmp_path / "mypy.ini").write_text("[mypy]\nignore_missing_imports = True\n")
    stubtest = [sys.executable, "-m", "mypy.stubtest", "--mypy-config-file=mypy.ini", "tosa_oracle"]
    done = run(*stubtest, "--ignore-disjoint-bases", cwd=tmp_path)
    assert done.returncode == 0, done.stdout


def test_the_manuals_code_runs(tmp_path):
    """The blocks are one program, whose tests pytest then runs."""
    page = "".join((graphs.ROOT / name).read_text() for name in ("README.md", "docs/python.md"))
    blocks = re.findall(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    (tmp_path / "test_manual.py").write_text("\n".join(blocks))
    shutil.copytree(graphs.DIGITS.parent, tmp_path / "examples")
    done = run(sys.executable, "-m", "pytest", "test_manual.py", cwd=tmp_path)
    assert done.returncode == 0, done.stdout
