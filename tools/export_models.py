"""Lower real PyTorch models to TOSA flatbuffers with ExecuTorch's Arm backend.

Setup (Python 3.11, Linux x86-64; PyPI's torch pulls in the CUDA wheels, no GPU is used):

    python3 -m venv et && et/bin/pip install uv
    et/bin/uv pip install -p et/bin/python executorch==1.6.0 torch==2.15.0 \\
        torchvision==0.29.2 torchao==0.18.0 tosa-tools==2026.5.0 ml_dtypes==0.5.1 \\
        timm==1.0.32 transformers==5.27.1 onnx==1.21.0 onnxscript==0.7.2 \\
        onnxruntime==1.32.0 scikit-image==0.26.0

Usage:

    et/bin/python -m tools.export_models [--out DIR] [--onnx] [--pte] [--locations] [NAME ...]

Each case is written to DIR/models/NAME/:

    model.tosa, desc.json, input-N.npy   what `tosa_reference_model --test_desc` runs
    torch_output-N.npy                   PyTorch eager output of the float model
    torch_qdq_output-N.npy               quantized cases: eager output of the Q/DQ model
    meta.json                            provenance, and output scale and zero point

A graph with dynamic dimensions has one more test for each further input size, in size-N/.

ExecuTorch keeps the outermost quantize and dequantize outside the partition, so the
quantized graphs take and return integers: real = (output - zero_point) * scale.

With --pte there is also model.pte, the whole ExecuTorch program, which has those scales. With
--locations each node records its place in the PyTorch model, and ExecuTorch dumps partitions/.
"""

from __future__ import annotations

import argparse
import json
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal
from unittest import mock

import ml_dtypes
import numpy as np
import torch
from executorch.backends.arm._passes.arm_pass_manager import ArmPassManager
from executorch.backends.arm.quantizer import TOSAQuantizer
from executorch.backends.arm.quantizer.arm_quantizer import (
    get_symmetric_a16w8_quantization_config,
    get_symmetric_quantization_config,
)
from executorch.backends.arm.test.runner_utils import (
    TosaReferenceModelDispatch,
    torch_tensor_to_numpy,
)
from executorch.backends.arm.tosa.compile_spec import TosaCompileSpec
from executorch.backends.arm.tosa.partitioner import TOSAPartitioner
from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower
from torch import Tensor, nn
from torch.fx import GraphModule
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e
from tosa.TosaGraph import TosaGraph

from tools import networks
from tools.networks import Network

Precision = Literal["fp32", "fp16", "bf16", "int8", "a16w8"]

SPECS: dict[Precision, str] = {
    "fp32": "+FP",
    "fp16": "+FP",
    "bf16": "+FP+bf16",
    "int8": "+INT",
    "a16w8": "+INT+int16",
}
PRECISIONS: dict[Callable[[], Network], tuple[Precision, ...]] = {
    networks.resnet18: ("fp32", "int8", "a16w8", "fp16", "bf16"),
    networks.mobilenetv2: ("fp32", "int8"),
    networks.minilm: ("fp32", "int8"),
    networks.prefill: ("fp32", "int8"),
    networks.decode: ("fp32", "int8"),
    networks.smollm2: ("fp32", "int8"),
    networks.whisper: ("fp32", "int8", "a16w8"),
    networks.lstm: ("fp32", "int8"),
    networks.unet: ("fp32", "int8"),
    networks.convnext: ("fp32", "int8"),
    networks.wav2vec2: ("fp32", "int8"),
    networks.recommender: ("fp32", "int8"),
    networks.controlflow: ("fp32",),
    networks.dynamic: ("fp32",),
}
CASES = {
    f"{build.__name__}_{precision}": (build, precision)
    for build, precisions in PRECISIONS.items()
    for precision in precisions
}
RECOMPILE = GraphModule.recompile
RUN_PASSES = ArmPassManager.transform_to_backend_pipeline


def to_numpy(tensor: Tensor) -> np.ndarray:
    """Convert as ExecuTorch does, except that the command line refuses bf16 as uint16."""
    array = torch_tensor_to_numpy(tensor)
    return array.view(ml_dtypes.bfloat16) if tensor.dtype == torch.bfloat16 else array


class RecordPartitions(TosaReferenceModelDispatch):
    """Record each partition's flatbuffer and inputs instead of evaluating it."""

    def __init__(self) -> None:
        super().__init__()
        self.calls: list[tuple[bytes, list[np.ndarray]]] = []

    def _tosa_dispatch(self, lowered: Any, inputs: Sequence[Tensor]) -> list[Tensor]:
        self.calls.append((lowered.processed_bytes, [to_numpy(t) for t in inputs]))
        outputs = [n.meta["val"] for n in lowered.original_module.graph.output_node().args[0]]
        shapes = [[size if isinstance(size, int) else 1 for size in v.shape] for v in outputs]
        return [torch.zeros(shape, dtype=v.dtype) for shape, v in zip(shapes, outputs, strict=True)]


def recompile_when_called(module: GraphModule) -> None:
    def forward(self: GraphModule, *args: Any, **kwargs: Any) -> Any:
        RECOMPILE(self)
        return self.forward(*args, **kwargs)

    type(module).forward = forward  # Each module has a class of its own.


def run_passes_quickly(*args: Any, **kwargs: Any) -> Any:
    """After each of Arm's passes, PyTorch would write and compile Python that is never called.

    With per-channel scales in that code, this takes four fifths of an int8 export's time.
    """
    with mock.patch.object(GraphModule, "recompile", recompile_when_called):
        return RUN_PASSES(*args, **kwargs)


def quantize(network: Network, spec: TosaCompileSpec, precision: Precision) -> nn.Module:
    """Apply post-training, per-channel quantization."""
    quantizer = TOSAQuantizer(spec)
    if precision == "a16w8":
        quantizer.set_global(get_symmetric_a16w8_quantization_config(is_per_channel=True))
    else:
        quantizer.set_global(get_symmetric_quantization_config(is_per_channel=True))
    graph = torch.export.export(network.module, network.samples[0]).module(check_guards=False)
    prepared = prepare_pt2e(graph, quantizer)
    for sample in network.samples:
        prepared(*sample)
    return convert_pt2e(prepared)


def write_test(directory: Path, graph: str, inputs: list[np.ndarray]) -> None:
    """Write the inputs and the test descriptor for the file `graph`, relative to `directory`."""
    directory.mkdir(exist_ok=True)
    flatbuffer = (directory / graph).read_bytes()
    block = TosaGraph.GetRootAs(flatbuffer).Regions(0).Blocks(0)
    desc = {
        "tosa_file": graph,
        "ifm_name": [block.Inputs(i).decode() for i in range(block.InputsLength())],
        "ifm_file": [f"input-{i}.npy" for i in range(block.InputsLength())],
        "ofm_name": [block.Outputs(i).decode() for i in range(block.OutputsLength())],
        "ofm_file": [f"output-{i}.npy" for i in range(block.OutputsLength())],
    }
    (directory / "desc.json").write_text(json.dumps(desc, indent=2) + "\n")
    for file, array in zip(desc["ifm_file"], inputs, strict=True):
        np.save(directory / file, np.ascontiguousarray(array))


@torch.no_grad()
def export_tosa(
    network: Network,
    precision: Precision,
    directory: Path,
    pte: bool = False,
    locations: bool = False,
) -> None:
    """Lower `network` to exactly one TOSA partition and save it as a test."""
    spec_name = f"TOSA-{network.version}{SPECS[precision]}{network.extensions}"
    spec = TosaCompileSpec(spec_name)
    if locations:
        spec.dump_intermediate_artifacts_to(str(directory / "partitions"))
        spec.dump_debug_info(TosaCompileSpec.DebugMode.TOSA)
    module, sample = network.module, network.samples[0]
    expected = {"torch_output-0.npy": module(*sample)}
    if precision in ("int8", "a16w8"):
        module = quantize(network, spec, precision)
        expected["torch_qdq_output-0.npy"] = module(*sample)
    elif precision != "fp32":
        dtype = torch.float16 if precision == "fp16" else torch.bfloat16
        module, sample = module.to(dtype), tuple(t.to(dtype) for t in sample)

    with mock.patch.object(ArmPassManager, "transform_to_backend_pipeline", run_passes_quickly):
        lowered = to_edge_transform_and_lower(
            torch.export.export(module, sample, dynamic_shapes=network.dynamic_shapes),
            partitioner=[TOSAPartitioner(spec)],
            compile_config=EdgeCompileConfig(_check_ir_validity=False),
        )
    program = lowered.exported_program()
    outside = [n for n in program.graph.nodes if n.op == "call_function"]
    further = network.samples[1:] if network.dynamic_shapes else []
    with RecordPartitions() as recorder:
        for inputs in [sample, *further]:
            program.module()(*inputs)
    if len(recorder.calls) != 1 + len(further):
        raise RuntimeError(f"{len(recorder.calls)} partitions: {[n.name for n in outside]}")

    directory.mkdir(parents=True, exist_ok=True)
    (flatbuffer, arrays), *further_calls = recorder.calls
    (directory / "model.tosa").write_bytes(flatbuffer)
    write_test(directory, "model.tosa", arrays)
    for number, (_, arrays) in enumerate(further_calls, 1):
        write_test(directory / f"size-{number}", "../model.tosa", arrays)
    for file, tensor in expected.items():
        first = tensor[0] if isinstance(tensor, tuple) else tensor
        np.save(directory / file, first.contiguous().numpy())
    meta = {
        "producer": {p: version(p) for p in ("executorch", "torch", "tosa-tools")},
        "spec": spec_name,
        "weights": network.weights,
        "top_level_nodes": [n.name for n in outside],
        "output_quantization": [
            {"scale": n.args[1], "zero_point": n.args[2]}
            for n in outside
            if "dequantize_per_tensor" in n.name
        ],
    }
    (directory / "meta.json").write_text(json.dumps(meta, indent=2) + "\n")
    if pte:
        (directory / "model.pte").write_bytes(lowered.to_executorch().buffer)


def export_onnx(network: Network, stem: Path) -> None:
    """Write STEM_fp32.onnx, a QDQ STEM_int8.onnx, and their input as STEM_inputs.npz."""
    from onnxruntime import quantization

    stem.parent.mkdir(parents=True, exist_ok=True)
    names = [f"input{i}" for i in range(len(network.samples[0]))]
    feeds = [{n: t.numpy() for n, t in zip(names, s, strict=True)} for s in network.samples]
    np.savez(f"{stem}_inputs.npz", **feeds[0])
    torch.onnx.export(
        network.module,
        network.samples[0],
        f"{stem}_fp32.onnx",
        input_names=names,
        external_data=False,
        verbose=False,
    )

    class Reader(quantization.CalibrationDataReader):
        def get_next(self) -> dict[str, np.ndarray] | None:
            return feeds.pop() if feeds else None

    quantization.quantize_static(
        f"{stem}_fp32.onnx",
        f"{stem}_int8.onnx",
        Reader(),
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
    )


def main() -> int:
    parser = argparse.ArgumentParser(description="Export real models as TOSA tests.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(CASES))
    parser.add_argument("--out", type=Path, default=Path.cwd())
    parser.add_argument("--onnx", action="store_true", help="write ONNX instead (*_fp32 names)")
    parser.add_argument("--pte", action="store_true", help="write model.pte too")
    parser.add_argument("--locations", action="store_true", help="keep debug information")
    args = parser.parse_args()
    if unknown := [name for name in args.names if name not in CASES]:
        parser.error(f"unknown cases: {', '.join(unknown)}")

    failed = False
    for name in args.names or CASES:
        build, precision = CASES[name]
        if args.onnx and (precision != "fp32" or build in (networks.controlflow, networks.dynamic)):
            continue
        start = time.monotonic()
        torch.manual_seed(0)
        try:
            if args.onnx:
                export_onnx(build(), args.out / "onnx" / build.__name__)
            else:
                folder = args.out / "models" / name
                export_tosa(build(), precision, folder, args.pte, args.locations)
        except Exception:  # One model that does not lower should not stop the others.
            traceback.print_exc()
            failed = True
            print(f"FAILED {name}", flush=True)
        else:
            print(f"OK {name} {time.monotonic() - start:.0f}s", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
