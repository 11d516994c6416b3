"""Checks the values in tests/data/mlir/llvm19.mlir against LLVM 19's own lowering.

`cargo test` checks ours against the same values. This needs Debian's mlir-19-tools and libmlir-19,
of which the second cannot be installed beside LLVM 22's.
"""

import argparse
import itertools
import re
import subprocess
import sys
from pathlib import Path

CASES = Path(__file__).parents[2] / "tests/data/mlir/llvm19.mlir"

TO_LINALG = [
    "tosa-optional-decompositions",
    "tosa-make-broadcastable",
    "tosa-to-scf",
    "tosa-to-linalg-named",
    "tosa-to-linalg",
    "tosa-to-arith{include-apply-rescale}",
    "tosa-to-tensor",
]
TO_LLVM = [
    "convert-tensor-to-linalg",
    "canonicalize",
    "one-shot-bufferize{bufferize-function-boundaries}",
    "convert-linalg-to-loops",
    "convert-scf-to-cf",
    "expand-strided-metadata",
    "lower-affine",
    "arith-expand",
    "convert-vector-to-llvm",
    "convert-to-llvm",
    "reconcile-unrealized-casts",
]
PIPELINE = f"builtin.module(func.func({','.join(TO_LINALG)}),{','.join(TO_LLVM)})"


def with_main(case: str) -> str:
    """The case, and a `main` that prints each element of its result."""
    signature = re.search(r"func\.func @(\w+)\(\) -> (tensor<(\w+)>)", case)
    assert signature, "each case is a function without arguments"
    name, result, sizes = signature.groups()
    *dims, element = sizes.split("x")
    lines = [f"%y = call @{name}() : () -> {result}"]
    lines += [f"%c{i} = arith.constant {i} : index" for i in range(max(map(int, dims)))]
    for n, index in enumerate(itertools.product(*(range(int(dim)) for dim in dims))):
        lines.append(f"%e{n} = tensor.extract %y[{', '.join(f'%c{i}' for i in index)}] : {result}")
        if element == "f16":
            lines += [f"%w{n} = arith.extf %e{n} : f16 to f32", f"vector.print %w{n} : f32"]
        else:
            lines.append(f"vector.print %e{n} : {element}")
    return "\n".join([case, "func.func @main() {", *lines, "return", "}"])


def lowered(case: str, llvm: Path) -> list[float] | str:
    """The values that LLVM computes, or its complaint."""
    runtime = next((llvm / "lib").glob("libmlir_c_runner_utils.so*"))
    text = with_main(case)
    for command in (
        [llvm / "bin/mlir-opt", f"--pass-pipeline={PIPELINE}"],
        [llvm / "bin/mlir-cpu-runner", "--entry-point-result=void", f"--shared-libs={runtime}"],
    ):
        ran = subprocess.run(list(map(str, command)), input=text, capture_output=True, text=True)
        if ran.returncode:
            return ran.stderr.strip().partition("\n")[0]
        text = ran.stdout
    return [float(value) for value in text.split()]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llvm", type=Path, default=Path("/usr/lib/llvm-19"))
    llvm = parser.parse_args().llvm
    confirmed = wrong = 0
    for case in CASES.read_text().split("// -----")[1:]:
        stated = re.search(r"// (LOWERED|BY HAND):(.*)\n(?://.*\n)*func\.func @(\w+)", case)
        assert stated, "each case states its values"
        source, values, name = stated.groups()
        computed = lowered(case, llvm)
        agrees = computed == [float(value) for value in values.split()]
        confirmed += agrees
        wrong += not agrees and source == "LOWERED"
        if not agrees:
            print(f"{name} ({source}): LLVM 19 gives {computed}")
    print(f"{confirmed} cases are confirmed, and {wrong} are stated wrongly")
    return int(wrong > 0 or confirmed == 0)


if __name__ == "__main__":
    sys.exit(main())
