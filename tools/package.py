"""Builds the packages of a release from the last commit, and tries them as a new user would.

They are a wheel, the source distribution, the crate, and an archive of the commands and the C
library. Each is installed outside the checkout, and so is the checkout's git URL. Then a network is
run from the command line, Python, Rust and C, and must give Arm's scores. Nothing is published.

It needs git, Cargo, CMake, pkg-config, a C compiler and maturin, and runs on Linux and macOS.
"""

import argparse
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VERSION = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
NAME = f"tosa-oracle-{VERSION}"
COMMANDS = ["tosa-oracle", "tosa-oracle-ref", "tosa-oracle-verify"]
# maturin installs what is in this folder beside the commands.
WHEEL_DATA = ROOT / "tosa_oracle._native.data"


def run(*command: str | Path, cwd: Path = ROOT) -> str:
    """Gives what a command prints, and ends the script if it fails."""
    words = [str(word) for word in command]
    print("$", shlex.join(words), flush=True)
    done = subprocess.run(words, cwd=cwd, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{done.stdout}{done.stderr}error: {words[0]} exited with {done.returncode}")
    return done.stdout


def only(folder: Path, pattern: str) -> Path:
    (path,) = folder.glob(pattern)
    return path


def unpack(archive: Path, folder: Path) -> Path:
    """Gives the folder that the archive holds."""
    with tarfile.open(archive) as opened:
        opened.extractall(folder, filter="data")
        return folder / Path(opened.getnames()[0]).parts[0]


def install_c_library(source: Path, profile: str, prefix: Path) -> None:
    with tempfile.TemporaryDirectory() as build:
        settings = [f"-DTOSA_ORACLE_PROFILE={profile}", "-DCMAKE_INSTALL_LIBDIR=lib"]
        run("cmake", "-S", source / "capi", "-B", build, *settings)
        run("cmake", "--build", build)
        run("cmake", "--install", build, "--prefix", prefix)


def build(output: Path, profile: str, target: Path) -> None:
    tree = output / f"{NAME}-{platform.machine()}-{platform.system().lower()}"
    install_c_library(ROOT, profile, tree)
    run("cargo", "build", "--locked", "--profile", profile, "--bins")
    (tree / "bin").mkdir()
    for command in COMMANDS:
        shutil.copy(target / ("debug" if profile == "dev" else profile) / command, tree / "bin")
    run(tree / "bin" / "tosa-oracle", "manual", "-o", tree / "share")

    run("maturin", "sdist", "--out", output)
    try:
        shutil.copytree(tree / "share", WHEEL_DATA / "data" / "share")
        run("maturin", "build", "--profile", profile, "--compatibility", "pypi", "--out", output)
    finally:
        shutil.rmtree(WHEEL_DATA)

    # A trial builds it.
    run("cargo", "package", "--locked", "--no-verify")
    shutil.copy(target / "package" / f"{NAME}.crate", output)

    manual = tree / "share" / "doc" / "tosa-oracle"
    for folder in ("docs", "examples/digits", "capi/examples"):
        shutil.copytree(ROOT / folder, manual / folder)
    for file in ("README.md", "CHANGELOG.md", "LICENSE"):
        shutil.copy(ROOT / file, manual)
    shutil.make_archive(str(tree), "gztar", output, tree.name)
    shutil.rmtree(tree)


class User:
    """Someone in an empty folder, with the example network and the guides."""

    def __init__(self, home: Path, profile: str) -> None:
        self.home, self.profile = home, profile
        shutil.copytree(ROOT / "examples" / "digits", home / "examples" / "digits")

    def run(self, *command: str | Path) -> str:
        return run(*command, cwd=self.home)

    def copy_example(self, page: str, language: str, file: str) -> None:
        """Saves a page's first example in this language. Each checks the network's answer."""
        pattern = rf"^```{language}\n(.*?)^```"
        examples = re.findall(pattern, (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)
        (self.home / file).write_text(examples[0])

    def check_scores(self, *command: str | Path) -> None:
        """Runs a command, to which the output folder is added."""
        self.run(*command, "out")
        ours, arms = self.home / "out/output-0.npy", self.home / "examples/digits/expected-0.npy"
        if ours.read_bytes() != arms.read_bytes():
            sys.exit("error: the scores are not those of Arm's model")
        shutil.rmtree(ours.parent)

    def use_commands(self, prefix: Path) -> None:
        for command in COMMANDS:
            if self.run(prefix / "bin" / command, "--version").split() != [command, VERSION]:
                sys.exit(f"error: {command} is not of version {VERSION}")
        self.check_scores(prefix / "bin" / "tosa-oracle", "run", "examples/digits", "-o")

    def find_manual(self, prefix: Path) -> None:
        for file in ("man/man1/tosa-oracle-run.1", "bash-completion/completions/tosa-oracle.bash"):
            if not (prefix / "share" / file).is_file():
                sys.exit(f"error: share/{file} was not installed")

    def use_pip(self, requirement: str | Path) -> Path:
        environment = self.home / "venv"
        self.run(sys.executable, "-m", "venv", environment)
        self.run(environment / "bin" / "pip", "install", requirement)
        self.use_commands(environment)
        self.copy_example("docs/python.md", "python", "example.py")
        self.run(environment / "bin" / "python", "example.py")
        return environment

    def use_cargo(self, *source: str | Path) -> None:
        prefix, profile = self.home / "cargo", f"--profile={self.profile}"
        self.run("cargo", "install", "--locked", profile, "--root", prefix, *source, "tosa-oracle")
        self.use_commands(prefix)
        self.run("cargo", "init", "--name", "example", "--vcs", "none")
        self.run("cargo", "add", "tosa-oracle", *source)
        self.copy_example("README.md", "rust", "src/main.rs")
        self.run("cargo", "run")

    def use_c_library(self, prefix: Path, examples: Path) -> None:
        self.copy_example("docs/c.md", "c", "example.c")
        module = prefix / "lib" / "pkgconfig" / "tosa_oracle-static.pc"
        flags = shlex.split(self.run("pkg-config", "--cflags", "--libs", module))
        self.run("cc", "example.c", *flags, "-o", "example")
        self.run(self.home / "example")
        self.run("cmake", "-S", examples, "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}")
        self.run("cmake", "--build", "build", "--target", "run")
        self.check_scores(self.home / "build" / "run", "examples/digits")


def try_wheel(user: User, packages: Path) -> None:
    user.find_manual(user.use_pip(only(packages, "*.whl")))


def try_sdist(user: User, packages: Path) -> None:
    user.use_pip(packages / f"tosa_oracle-{VERSION}.tar.gz")


def try_crate(user: User, packages: Path) -> None:
    # Inside the user's own package, it would be a second workspace.
    user.use_cargo("--path", unpack(packages / f"{NAME}.crate", user.home.parent))


def try_archive(user: User, packages: Path) -> None:
    prefix = unpack(only(packages, f"{NAME}-*.tar.gz"), user.home)
    user.use_commands(prefix)
    user.find_manual(prefix)
    user.use_c_library(prefix, prefix / "share/doc/tosa-oracle/capi/examples")


def try_git_url(user: User, _: Path) -> None:
    url, commit = ROOT.as_uri(), run("git", "rev-parse", "HEAD").strip()
    user.use_pip(f"git+{url}@{commit}")
    user.use_cargo("--git", url, "--rev", commit)
    clone, prefix = user.home.parent / "clone", user.home / "installed"
    user.run("git", "clone", url, clone)
    install_c_library(clone, user.profile, prefix)
    user.use_c_library(prefix, clone / "capi" / "examples")


TRIALS: dict[str, Callable[[User, Path], None]] = {
    "wheel": try_wheel,
    "archive": try_archive,
    "sdist": try_sdist,
    "crate": try_crate,
    "git": try_git_url,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "dist", metavar="DIR")
    parser.add_argument("--profile", default="release", help="Cargo's profile; dev builds sooner")
    parser.add_argument("--trials", nargs="*", choices=TRIALS, default=TRIALS, help="default: all")
    args = parser.parse_args()
    if run("git", "status", "--porcelain"):
        sys.exit("error: the checkout has changes that are not committed")
    # All the builds share it, and so compile each dependency once.
    target = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve()
    os.environ["CARGO_TARGET_DIR"] = str(target)
    os.environ["MATURIN_PEP517_ARGS"] = f"--profile {args.profile}"

    with tempfile.TemporaryDirectory() as scratch:
        packages = Path(scratch) / "packages"
        build(packages, args.profile, target)
        for name in args.trials:
            TRIALS[name](User(Path(scratch) / name, args.profile), packages)
            print(f"{name}: passed", flush=True)
        shutil.copytree(packages, args.output, dirs_exist_ok=True)
        print(*(args.output / file.name for file in sorted(packages.iterdir())), sep="\n")


if __name__ == "__main__":
    main()
