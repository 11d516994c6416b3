"""Graphs from PyTorch, TFLite and ONNX models, each made by that framework's own converter."""

from __future__ import annotations

import importlib
import os
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, Unpack

import numpy as np

from ._arguments import FilePath, Options
from ._errors import InputError, UnsupportedError
from ._model import Model, load, load_with_scales

_PROFILES = {None: "+FP+bf16", "int8": "+INT", "a16w8": "+INT+int16"}
_ONNX_TO_TOSA = (
    "builtin.module(torch-onnx-to-torch-backend-pipeline,torch-backend-to-tosa-backend-pipeline)"
)


def require(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as missing:
        advice = f"{missing.name} is not installed: pip install 'tosa-oracle[{extra}]'"
        raise ModuleNotFoundError(advice, name=missing.name) from None


def from_torch(
    module: Any,
    inputs: Sequence[Any] | None = None,
    *,
    quantize: Literal["int8", "a16w8"] | None = None,
    calibration: Iterable[Sequence[Any]] | None = None,
    **options: Unpack[Options],
) -> Model:
    """Lower a PyTorch module, on example `inputs`, or an exported program with ExecuTorch.

    `quantize` applies its post-training quantisation, with a scale for each channel of the
    weights. That is calibrated on each of `calibration`, or else on `inputs`.
    """
    if quantize not in _PROFILES:
        raise InputError(f"quantize must be 'int8', 'a16w8' or None, not {quantize!r}")
    torch, exir = require("torch", "torch"), require("executorch.exir", "torch")
    specs = require("executorch.backends.arm.tosa.compile_spec", "torch")
    partitioners = require("executorch.backends.arm.tosa.partitioner", "torch")

    def tensors(given: Any) -> tuple[Any, ...]:
        return tuple(map(torch.as_tensor, given if isinstance(given, list | tuple) else [given]))

    if isinstance(module, torch.export.ExportedProgram):
        program, example = module, module.example_inputs[0] if inputs is None else tensors(inputs)
    elif inputs is None:
        raise InputError("a module needs example inputs")
    else:
        program, example = torch.export.export(module, tensors(inputs)), tensors(inputs)
    spec = specs.TosaCompileSpec("TOSA-1.0" + _PROFILES[quantize])
    with torch.no_grad(), tempfile.TemporaryDirectory() as folder:
        if quantize:
            samples = [example] if calibration is None else map(tensors, calibration)
            program = torch.export.export(_quantized(program, spec, quantize, samples), example)
        # ExecuTorch records locations only while it also dumps its partitions.
        spec.dump_intermediate_artifacts_to(folder).dump_debug_info(spec.DebugMode.TOSA)
        lowered = exir.to_edge_transform_and_lower(
            program,
            partitioner=[partitioners.TOSAPartitioner(spec)],
            compile_config=exir.EdgeCompileConfig(_check_ir_validity=False),
        )
        _check_whole(lowered.exported_program())
        return load(lowered.to_executorch().buffer, **options)


def _quantized(program: Any, spec: Any, scheme: str, samples: Iterable[Sequence[Any]]) -> Any:
    arm = require("executorch.backends.arm.quantizer.arm_quantizer", "torch")
    pt2e = require("torchao.quantization.pt2e.quantize_pt2e", "torch")
    config = {
        "int8": arm.get_symmetric_quantization_config,
        "a16w8": arm.get_symmetric_a16w8_quantization_config,
    }[scheme]
    quantizer = arm.TOSAQuantizer(spec).set_global(config(is_per_channel=True))
    prepared = pt2e.prepare_pt2e(program.module(check_guards=False), quantizer)
    if not sum(prepared(*sample) is not None for sample in samples):
        raise InputError("calibration is empty")
    return pt2e.convert_pt2e(prepared)


def _check_whole(program: Any) -> None:
    """A partition that is only a part of the network must not pass for all of it."""
    names = [node.name for node in program.graph.nodes if node.op == "call_function"]
    around = ("executorch_call_delegate", "getitem", "quantized_decomposed_")
    outside = [name for name in names if not name.startswith(around)]
    if outside or sum(name.startswith(around[0]) for name in names) != 1:
        raise UnsupportedError(
            f"ExecuTorch could not lower the network to one TOSA graph; it left out {outside}. "
            "Save its .pte, and load one partition of that"
        )


def tflite_interpreter(model: bytes) -> Any:
    """One with the reference kernels, which keeps every tensor."""
    litert = require("ai_edge_litert.interpreter", "tflite")
    interpreter = litert.Interpreter(
        model_content=model,
        experimental_op_resolver_type=litert.OpResolverType.BUILTIN_REF,
        experimental_preserve_all_tensors=True,
    )
    interpreter.allocate_tensors()
    return interpreter


def from_tflite(model: FilePath | bytes, **options: Unpack[Options]) -> Model:
    """Lower a TFLite model with Arm's converter. Its signed inputs take floats, by their scales."""
    converter = require("tosa_converter_for_tflite", "tflite")
    data = model if isinstance(model, bytes) else Path(model).read_bytes()
    interpreter = tflite_interpreter(data)
    with tempfile.TemporaryDirectory() as folder:
        source, text = Path(folder, "model.tflite"), Path(folder, "model.mlir")
        source.write_bytes(data)
        converter.tflite_flatbuffer_to_tosa_mlir(
            str(source),
            str(text),
            converter.TosaConverterOutputFormat.Text,
            converter.TosaConverterDebugInfo.Enable,
        )
        graph = text.read_bytes()
    plain = load(graph, **options)
    declared = interpreter.get_input_details() + interpreter.get_output_details()
    scales = [
        (info.name, *details["quantization"], int(limits.min), int(limits.max))
        for info, details in zip(plain.inputs + plain.outputs, declared, strict=True)
        if details["quantization"][0] and (limits := np.iinfo(details["dtype"])).min < 0
    ]
    return load_with_scales(graph, scales, options) if scales else plain


def from_onnx(model: Any, **options: Unpack[Options]) -> Model:
    """Lower an ONNX model, or the file of one, with torch-mlir."""
    onnx, ir = require("onnx", "onnx"), require("torch_mlir.ir", "onnx")
    importer = require("torch_mlir.extras.onnx_importer", "onnx")
    proto = onnx.load(model) if isinstance(model, str | os.PathLike) else model
    with ir.Context() as context:
        require("torch_mlir.dialects.torch", "onnx").register_dialect(context)
        info = importer.ModelInfo(onnx.shape_inference.infer_shapes(proto, data_prop=True))
        module = info.create_module(context=context).operation
        importer.NodeImporter.define_function(info.main_graph, module).import_all()
        try:
            require("torch_mlir.passmanager", "onnx").PassManager.parse(_ONNX_TO_TOSA).run(module)
        except ir.MLIRError as error:
            raise UnsupportedError(f"torch-mlir could not lower the model: {error}") from None
        return load(module.get_asm(enable_debug_info=True).encode(), **options)
