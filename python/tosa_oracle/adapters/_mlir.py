"""Upstream MLIR's own lowering, through Linalg to loops, run by `mlir-runner`."""

import os
import re
import shutil
import subprocess
from functools import partial
from pathlib import Path

from ._test import Tensor, Test
from ._worker import Adapter, MissingTool, Status, call, crashed, illegal

_INSTALL = "apt-get install mlir-22-tools, or micromamba install -c conda-forge mlir"
# An attribute in each spelling. A version number does not tell which one a build reads.
_SPELLINGS = {
    "latest": "nan_mode<IGNORE>",
    "llvm22": "{nan_mode = IGNORE}",
    "llvm21": '{nan_mode = "IGNORE"}',
}
_EXTENSIONS = (
    "int16,int4,bf16,fp8e4m3,fp8e5m2,fft,variable,controlflow,doubleround,inexactround,dynamic"
)
_TO_LOOPS = [
    "tosa-to-mlprogram",
    "func.func(tosa-to-scf,tosa-optional-decompositions,tosa-to-linalg-named,tosa-to-linalg)",
    "func.func(tosa-to-arith{include-apply-rescale},tosa-to-tensor)",
    "one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops"
    " function-boundary-type-conversion=identity-layout-map}",
    "convert-bufferization-to-memref,convert-linalg-to-loops,expand-strided-metadata,lower-affine",
    "arith-expand{include-bf16},convert-math-to-llvm,convert-math-to-libm",
    "convert-scf-to-cf,convert-to-llvm,reconcile-unrealized-casts",
]
# Passes the bytes of the memref `%NAME` to libc's `read` or `write`.
_TRANSFER = """
  %{name}_index = memref.extract_aligned_pointer_as_index %{name} : memref<{shape}> -> index
  %{name}_address = arith.index_cast %{name}_index : index to i64
  %{name}_pointer = llvm.inttoptr %{name}_address : i64 to !llvm.ptr
  %{name}_file = arith.constant {file} : i32
  %{name}_size = arith.constant {size} : i64
  llvm.call @{function}(%{name}_file, %{name}_pointer, %{name}_size) : (i32, !llvm.ptr, i64) -> i64
"""
_INPUT = f"""
  %{{name}} = memref.alloc() : memref<{{shape}}>
  {_TRANSFER}
  %{{name}}_tensor = bufferization.to_tensor %{{name}} restrict
    : memref<{{shape}}> to tensor<{{shape}}>
  %{{name}}_argument = tensor.cast %{{name}}_tensor : tensor<{{shape}}> to {{declared}}
"""
_OUTPUT = f"""
  %{{name}}_tensor = tensor.cast %results#{{position}} : {{declared}} to tensor<{{shape}}>
  %{{name}} = memref.alloc() : memref<{{shape}}>
  bufferization.materialize_in_destination %{{name}}_tensor in writable %{{name}}
    : (tensor<{{shape}}>, memref<{{shape}}>) -> ()
  {_TRANSFER}
"""


def find() -> Adapter:
    """The `mlir-opt` that TOSA_ORACLE_MLIR_OPT names, or that on PATH, or Debian's newest."""
    installed = sorted(Path("/usr/lib").glob("llvm-*/bin/mlir-opt"), reverse=True)
    named = os.environ.get("TOSA_ORACLE_MLIR_OPT")
    found = (
        shutil.which(named) if named else shutil.which("mlir-opt") or next(iter(installed), None)
    )
    if not found:
        raise MissingTool(named or "mlir-opt", _INSTALL)
    opt = Path(found).resolve()
    if not opt.with_name("mlir-runner").exists():
        raise MissingTool(f"mlir-runner beside {opt}", _INSTALL)
    syntax = next((name for name, text in _SPELLINGS.items() if _reads(opt, text)), None)
    if syntax is None:
        raise MissingTool(f"an MLIR that has TOSA 1.0, as 21 and later do, and not {opt}", _INSTALL)
    about = subprocess.run([opt, "--version"], capture_output=True, text=True, check=False).stdout
    version = re.search(r"version (\S+)", about)
    return Adapter(f"MLIR {version[1] if version else ''}", partial(run, opt, syntax), syntax)


def _reads(opt: Path, attribute: str) -> bool:
    text = f"""func.func @f(%x: tensor<f32>) {{
      %y = tosa.maximum %x, %x {attribute} : (tensor<f32>, tensor<f32>) -> tensor<f32>
      return
    }}"""
    return subprocess.run([opt], input=text, text=True, capture_output=True).returncode == 0


def run(opt: Path, syntax: str, test: Test) -> None:
    tool: list[str | Path] = [
        opt,
        "--mlir-disable-threading",
        "--mlir-print-op-on-diagnostic=false",
    ]
    target = f"profile{'' if syntax == 'llvm21' else 's'}=pro_int,pro_fp level=8k"
    target += f" extension{'' if syntax == 'llvm21' else 's'}={_EXTENSIONS}"
    checks = [f"--tosa-attach-target={target}", "--tosa-validate"]
    checks = [f"--tosa-validate={target}"] if syntax == "llvm21" else checks
    # The validator wants every size known, as TOSA 1.0 does. The lowering does not.
    if not test.has_unknown_sizes:
        call(*tool, test.mlir, *checks, f"-o={os.devnull}", on_error=illegal)
    if test.is_negative:
        return

    inputs, outputs = test.inputs(), test.outputs()
    harness = _harness(inputs, outputs, *test.declared_types())
    text = test.mlir.read_text().replace("func.func @main(", f"{harness}\nfunc.func @main(", 1)
    Path("program.mlir").write_text(text)
    pipeline = f"--pass-pipeline=builtin.module({','.join(_TO_LOOPS)})"
    call(*tool, "program.mlir", pipeline, "-o=llvm.mlir", on_error=_lowering_error)
    if test.compile_only:
        return

    Path("inputs.bin").write_bytes(b"".join(tensor.read() for tensor in inputs))
    libraries = sorted(opt.parents[1].glob("lib/libmlir_c_runner_utils.so*"))[:1]
    runner, entry = opt.with_name("mlir-runner"), ["-e=entry", "--entry-point-result=void"]
    with open("inputs.bin", "rb") as stdin, open("outputs.bin", "w+b") as stdout:
        shared = [f"--shared-libs={library}" for library in libraries]
        call(
            runner,
            "llvm.mlir",
            *entry,
            *shared,
            on_error=_running_error,
            stdin=stdin,
            stdout=stdout,
        )
        stdout.seek(0)
        for tensor in outputs:
            tensor.write(stdout.read(tensor.size))


def _harness(
    inputs: list[Tensor], outputs: list[Tensor], arguments: list[str], results: list[str]
) -> str:
    """`@entry`, which calls `@main` on the bytes of standard input and prints its results'."""

    def each(text: str, function: str, file: int, tensors: list[Tensor], types: list[str]) -> str:
        return "".join(
            text.format(
                name=f"{function}{position}",
                position=position,
                shape=tensor.spelling,
                size=tensor.size,
                declared=declared,
                function=function,
                file=file,
            )
            for position, (tensor, declared) in enumerate(zip(tensors, types, strict=True))
        )

    operands = ", ".join(f"%read{position}_argument" for position in range(len(inputs)))
    return f"""
      llvm.func @read(i32, !llvm.ptr, i64) -> i64
      llvm.func @write(i32, !llvm.ptr, i64) -> i64
      func.func @entry() {{
        {each(_INPUT, "read", 0, inputs, arguments)}
        %results:{len(results)} = func.call @main({operands})
          : ({", ".join(arguments)}) -> ({", ".join(results)})
        {each(_OUTPUT, "write", 1, outputs, results)}
        return
      }}"""


def _lowering_error(log: str) -> Status:
    """An operator that no pass lowers is not supported. Any other error is in a pass's work."""
    is_left = "failed to legalize" in log or "op was not bufferized" in log
    return "unsupported" if is_left else "crashed"


def _running_error(log: str) -> Status:
    """Some types, such as fp8, have no lowering to LLVM's own operations."""
    return "unsupported" if "could not parse the input IR" in log else crashed(log)
