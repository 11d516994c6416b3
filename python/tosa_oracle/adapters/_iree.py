"""IREE's compiler and runtime, on the host's CPU."""

from functools import partial
from pathlib import Path

from ._test import Test
from ._worker import Adapter, Status, call, crashed, file_in, version_of

_UNSUPPORTED = ("failed to legalize", "not supported", "unsupported", "requires extension")


def find() -> Adapter:
    compiler = file_in("iree-base-compiler", "iree-compile", "iree")
    runner = file_in("iree-base-runtime", "iree-run-module", "iree")
    label = f"IREE {version_of('iree-base-compiler', 'iree')}"
    return Adapter(label, partial(run, compiler, runner), syntax="latest")


def run(compiler: Path, runner: Path, test: Test) -> None:
    call(
        compiler,
        test.mlir,
        "--iree-input-type=tosa",
        "--iree-hal-target-device=local",
        "--iree-hal-local-target-device-backends=llvm-cpu",
        "--iree-llvmcpu-target-cpu=host",
        "--mlir-disable-threading",
        "--mlir-print-op-on-diagnostic=false",
        "-o=graph.vmfb",
        on_error=compile_error,
    )
    if test.compile_only or test.is_negative:
        return
    inputs, outputs = test.inputs(), test.outputs()
    if any(tensor.element in ("i4", "i48") for tensor in inputs + outputs):
        raise NotImplementedError("IREE has no files for int4 and int48")
    flags = []
    for position, tensor in enumerate(inputs):
        Path(f"{position}.in.bin").write_bytes(tensor.read())
        flags.append(f"--input={tensor.spelling}=@{position}.in.bin")
    flags += [f"--output=@{position}.out.bin" for position in range(len(outputs))]
    module = ["--device=local-sync", "--module=graph.vmfb", "--function=main"]
    call(runner, *module, *flags, on_error=crashed)
    for position, tensor in enumerate(outputs):
        tensor.write(Path(f"{position}.out.bin").read_bytes())


def compile_error(log: str) -> Status:
    error = next((line for line in log.splitlines() if "error:" in line), "")
    if any(words in error for words in _UNSUPPORTED):
        return "unsupported"
    # Any error that is not about a TOSA operator comes from what IREE has made of the graph.
    return "illegal" if "'tosa." in error else "crashed"
