"""Reads LLVM's own tests of the TOSA dialect: mlir/test/Dialect/Tosa of LLVM 22.

Every function of ops.mlir must be read. Every case that MLIR refuses must be refused here too, or
be listed below with the reason that the specification gives. A graph with unknown dimensions is
judged when they are known, so it must be refused for every choice of them that is tried.
"""

import argparse
import itertools
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

DYNAMIC = "EXT-DYNAMIC lets this operand be no constant; `inspect` shows that the graph needs it"
CAPTURED = "a value from outside a region is passed as one more input, which makes the graph legal"
ALLOWED = {
    "test_conv2d_quant_any": "a quantised type is read as its storage, which is legal here",
    "test_pad_const_non_const": DYNAMIC,
    "test_mul_missing_shift": "it is legal in LLVM 20, and is upgraded",
    "test_cond_if_cond_type": "it is how LLVM 21 spells a legal branch",
    "test_cond_if_then_not_isolated_from_above": CAPTURED,
    "test_cond_if_else_not_isolated_from_above": CAPTURED,
    "test_cond_if_simplified_form_not_isolated_from_above": CAPTURED,
    "test_while_loop_cond_not_isolated_from_above": CAPTURED,
    "test_while_loop_body_not_isolated_from_above": CAPTURED,
}
SIZES = (1, 2, 4, 32)


def functions(path: Path) -> Iterator[tuple[str, str]]:
    """Each function's name, with the text of its case."""
    for case in re.split(r"(?m)^// -----\s*$", path.read_text()):
        for name in re.findall(r"(?m)^\s*func\.func (?:private )?@([\w.]+)", case):
            yield name, case


def exit_code(oracle: str, command: list[str], name: str, case: str) -> int:
    arguments = [oracle, *command, "-", "--function", name]
    code = subprocess.run(arguments, input=case.encode(), capture_output=True).returncode
    if code not in range(4):
        raise RuntimeError(f"{name}: exit code {code}")
    return code


def with_known_inputs(name: str, case: str) -> Iterator[str]:
    """The case with a caller that gives the function's unknown sizes and ranks some values."""
    signature = re.search(rf"(?s)@{re.escape(name)}\s*\((.*?)\)\s*(?:->\s*(.*?))?\s*\{{\s*\n", case)
    assert signature, f"{name} has a signature"
    types = re.findall(r"%\w+\s*:\s*((?:tensor|!tosa\.shape)<[^%]*>)", signature[1])
    for size, rank in itertools.product(SIZES, range(5) if "*x" in signature[1] else [0]):
        known = [ty.replace("?", str(size)).replace("*x", f"{size}x" * rank) for ty in types]
        lines = [f"%b{i} = tensor.cast %a{i} : {known[i]} to {ty}" for i, ty in enumerate(types)]
        arguments = ", ".join(f"%a{i}: {ty}" for i, ty in enumerate(known))
        operands = ", ".join(f"%b{i}" for i in range(len(types)))
        call = f"call @{name}({operands}) : ({', '.join(types)}) -> {signature[2] or '()'}"
        yield "\n".join([case, f"func.func @caller({arguments}) {{", *lines, call, "return }"])


def is_refused(oracle: str, name: str, case: str) -> bool:
    if exit_code(oracle, ["inspect"], name, case):
        return True
    # Exit code 3 would say that the caller is wrong, and nothing about the function.
    run = ["run", "--random-inputs", "0", "--print"]
    return all(exit_code(oracle, run, "caller", t) in (1, 2) for t in with_known_inputs(name, case))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--oracle", default="target/debug/tosa-oracle")
    args = parser.parse_args()
    valid = list(functions(args.folder / "ops.mlir"))
    wrong = [name for name, case in valid if exit_code(args.oracle, ["convert", "-o-"], name, case)]
    print(f"ops.mlir: {len(valid) - len(wrong)} of {len(valid)} functions are read")
    for file in ("invalid.mlir", "verifier.mlir", "error_if_check.mlir"):
        cases = [pair for pair in functions(args.folder / file) if "expected-error" in pair[1]]
        taken = [name for name, case in cases if not is_refused(args.oracle, name, case)]
        print(f"{file}: {len(cases) - len(taken)} of {len(cases)} functions are refused")
        print(
            *(f"  {name}: {ALLOWED[name]}\n" for name in taken if name in ALLOWED), sep="", end=""
        )
        wrong += [name for name in taken if name not in ALLOWED]
    print("wrong:", *wrong or ["none"])
    return int(bool(wrong))


if __name__ == "__main__":
    sys.exit(main())
