"""NumPy and ONNX Runtime, as functions that do a case's work."""

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper
from onnxruntime.capi import onnxruntime_pybind11_state as errors

from tools.benchmark.sweep.case import Case, Const, Onnx


def _onnx_runtime(node: Onnx, threads: int) -> Callable[[], Any] | None:
    """`None` if ONNX Runtime lacks the operator for these types."""
    names, feed, constants = [], {}, []
    for i, operand in enumerate(node.operands):
        names.append("" if operand is None else f"x{i}")
        if isinstance(operand, np.ndarray):
            feed[names[i]] = operand
        elif operand is not None:
            array = operand.array if isinstance(operand, Const) else np.array(operand, np.int64)
            constants.append(numpy_helper.from_array(array, names[i]))
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in feed.items()
    ]
    nodes = [helper.make_node(node.op, names, ["y"], **node.attributes)]
    output = helper.make_empty_tensor_value_info("y")
    graph = helper.make_graph(nodes, "case", inputs, [output], constants)
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 20)])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    try:
        providers = ["CPUExecutionProvider"]
        session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers)
    except (errors.NotImplemented, errors.InvalidGraph):
        return None
    return lambda: session.run(None, feed)[0]


def peers(case: Case, threads: int) -> dict[str, Callable[[], Any]]:
    """Those that can do the case, by name."""
    onnx = _onnx_runtime(case.onnx, threads) if case.onnx else None
    found = {name: run for name, run in [("NumPy", case.numpy), ("ONNX Runtime", onnx)] if run}
    for name, run in found.items():
        if np.size(run()) != prod(case.output[1]):
            raise SystemExit(f"{case.name}: the output of {name} has another size than ours")
    return found
