"""Small graphs, written in flatc's JSON so that no serializer of ours makes them."""

import json
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]
DIGITS = ROOT / "examples" / "digits"


def tensor(name, type_, shape, data=None, **more):
    stored = {} if data is None else {"data": list(data.tobytes())}
    return {"name": name, "type": type_, "shape": list(shape), **stored, **more}


def node(op, inputs, outputs, table=None, **attribute):
    table = table or op.title().replace("_", "") + "Attribute"
    return {
        "op": op,
        "attribute_type": table,
        "attribute": attribute,
        "inputs": inputs,
        "outputs": outputs,
    }


def block(name, tensors, nodes, inputs, outputs):
    return {
        "name": name,
        "tensors": tensors,
        "operators": nodes,
        "inputs": inputs,
        "outputs": outputs,
    }


def file(*blocks, minor=0):
    version = {"_major": 1, "_minor": minor, "_patch": 0, "_draft": minor > 0}
    regions = [{"name": "main", "blocks": blocks}]
    return json.dumps({"version": version, "regions": regions}).encode()


def single(op, input_names, type_, shape, minor=0, more=None, **attribute):
    """One node, whose inputs and output `y` all have one type and shape."""
    tensors = [tensor(name, type_, shape, **more or {}) for name in [*input_names, "y"]]
    nodes = [node(op, list(input_names), ["y"], **attribute)]
    return file(block("main", tensors, nodes, list(input_names), ["y"]), minor=minor)


def sub(type_="INT32", shape=(2, 3)):
    return single("SUB", "ab", type_, shape)


def identity(type_, shape, **more):
    return single("IDENTITY", "x", type_, shape, minor=1, more=more)


def custom(attrs=b""):
    return single(
        "CUSTOM",
        "x",
        "FP32",
        [4],
        domain_name="com.example",
        operator_name="sqrt",
        implementation_attrs=list(attrs),
    )


def chain(size=64):
    """e = exp(x), s = e + x, y = tanh(s)."""
    tensors = [tensor(name, "FP32", [size]) for name in "xesy"]
    nodes = [node("EXP", ["x"], ["e"]), node("ADD", ["e", "x"], ["s"]), node("TANH", ["s"], ["y"])]
    return file(block("main", tensors, nodes, ["x"], ["y"]))


def accumulator(size=1, start=100):
    """total += x, and y is the new total."""
    start = None if start is None else np.full(size, start, np.float32)
    tensors = [tensor(name, "FP32", [size]) for name in ("x", "old", "y")]
    tensors.append(tensor("total", "FP32", [size], start, variable=True, variable_name="total"))
    nodes = [
        node("VARIABLE_READ", ["total"], ["old"]),
        node("ADD", ["old", "x"], ["y"]),
        node("VARIABLE_WRITE", ["y"], ["total"]),
    ]
    return file(block("main", tensors, nodes, ["x"], ["y"]))


def loop():
    """Loops for as long as its one Boolean input, which nothing changes, is true."""

    def passing(name):
        tensors = [tensor(f"{name}_in", "BOOL", []), tensor(f"{name}_out", "BOOL", [])]
        nodes = [node("IDENTITY", [f"{name}_in"], [f"{name}_out"])]
        return block(name, tensors, nodes, [f"{name}_in"], [f"{name}_out"])

    tensors = [tensor("x", "BOOL", []), tensor("y", "BOOL", [])]
    nodes = [node("WHILE_LOOP", ["x"], ["y"], cond_graph="cond", body_graph="body")]
    return file(block("main", tensors, nodes, ["x"], ["y"]), passing("cond"), passing("body"))


def matmul(size):
    tensors = [tensor(name, "FP32", [1, size, size]) for name in "aby"]
    tensors.append(tensor("zero", "FP32", [1], np.zeros(1, np.float32)))
    nodes = [
        node("CONST", [], ["zero"]),
        node("MATMUL", ["a", "b", "zero", "zero"], ["y"], "MatMulAttribute"),
    ]
    return file(block("main", tensors, nodes, ["a", "b"], ["y"]))
