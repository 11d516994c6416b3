"""Large MLIR texts, for timing the reader."""

import random
from collections.abc import Iterable
from pathlib import Path

MEGABYTE = 1_000_000


def _write_chain(path: Path, ty: str, constants: Iterable[str]) -> None:
    """A function that adds each constant in turn to its argument."""
    with path.open("w") as file:
        file.write(f"func.func @main(%y0: {ty}) -> {ty} {{\n")
        count = 0
        for count, value in enumerate(constants, 1):
            file.write(
                f'  %c{count} = "tosa.const"() <{{values = dense<{value}> : {ty}}}> : () -> {ty}\n'
                f"  %y{count} = tosa.add %y{count - 1}, %c{count} : ({ty}, {ty}) -> {ty}\n"
            )
        file.write(f"  return %y{count} : {ty}\n}}\n")


def operations(path: Path, count: int) -> None:
    _write_chain(path, "tensor<2xi32>", (f"[{i}, 1]" for i in range(count // 2)))


def hexadecimal(path: Path, megabytes: int) -> None:
    """Each constant has a megabyte of digits."""
    dice = random.Random(0)
    values = (f'"0x{dice.randbytes(MEGABYTE // 2).hex()}"' for _ in range(megabytes))
    _write_chain(path, f"tensor<{MEGABYTE // 8}xf32>", values)


def decimal(path: Path, megabytes: int) -> None:
    """Each constant has about a megabyte of numbers, as MLIR prints them."""
    dice, count = random.Random(0), MEGABYTE // 14
    numbers = ", ".join(f"{dice.random():.6e}" for _ in range(count - 1))
    _write_chain(path, f"tensor<{count}xf32>", (f"[{i}.0, {numbers}]" for i in range(megabytes)))
