"""The elementwise operators."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tools.benchmark.sweep.case import (
    DTYPES,
    Array,
    Case,
    Cases,
    Const,
    Onnx,
    Operand,
    data,
    like_numpy,
    scalar,
    sizes,
    values,
)

USUAL = (1, 64, 64, 128)
FLOATS, INTS = "f16 f32", "i8 i16 i32"
Function = Callable[..., Any]


def _logical_right_shift(x: Array, counts: Array) -> Array:
    unsigned = f"u{x.itemsize}"
    return np.asarray(x.view(unsigned) >> counts.view(unsigned)).view(x.dtype)


def _multiply(x: Array, y: Array) -> Array:
    return np.asarray(np.multiply(x, y, dtype=np.int32 if x.dtype.kind == "i" else x.dtype))


# Each operator's types, its function in NumPy, and its name in ONNX.
UNARY: dict[str, tuple[str, Function | None, str]] = {
    "abs": ("i32 f16 f32", np.abs, "Abs"),
    "bitwise_not": (INTS, np.invert, "BitwiseNot"),
    "ceil": (FLOATS, np.ceil, "Ceil"),
    "clz": ("i32", None, ""),
    "cos": (FLOATS, np.cos, "Cos"),
    "erf": (FLOATS, None, "Erf"),
    "exp": (FLOATS, np.exp, "Exp"),
    "floor": (FLOATS, np.floor, "Floor"),
    "log": (FLOATS, np.log, "Log"),
    "logical_not": ("i1", np.logical_not, "Not"),
    "negate": ("i8 i32 f16 f32", np.negative, "Neg"),
    "reciprocal": (FLOATS, np.reciprocal, "Reciprocal"),
    "rsqrt": (FLOATS, lambda x: 1 / np.sqrt(x), ""),
    "sigmoid": (FLOATS, lambda x: 1 / (1 + np.exp(-x)), "Sigmoid"),
    "sin": (FLOATS, np.sin, "Sin"),
    "tanh": (FLOATS, np.tanh, "Tanh"),
}
BINARY: dict[str, tuple[str, Function, str]] = {
    "add": ("i32 f16 f32", np.add, "Add"),
    "arithmetic_right_shift": (INTS, np.right_shift, ""),
    "bitwise_and": (INTS, np.bitwise_and, "BitwiseAnd"),
    "bitwise_or": (INTS, np.bitwise_or, "BitwiseOr"),
    "bitwise_xor": (INTS, np.bitwise_xor, "BitwiseXor"),
    "equal": ("i32 f16 f32", np.equal, "Equal"),
    "greater": ("i32 f16 f32", np.greater, "Greater"),
    "greater_equal": ("i32 f16 f32", np.greater_equal, "GreaterOrEqual"),
    "intdiv": ("i32", np.floor_divide, "Div"),
    "logical_and": ("i1", np.logical_and, "And"),
    "logical_left_shift": (INTS, np.left_shift, ""),
    "logical_or": ("i1", np.logical_or, "Or"),
    "logical_right_shift": (INTS, _logical_right_shift, ""),
    "logical_xor": ("i1", np.logical_xor, "Xor"),
    "maximum": ("i32 f16 f32", np.maximum, "Max"),
    "minimum": ("i32 f16 f32", np.minimum, "Min"),
    "mul": ("i8 i16 i32 f16 f32", _multiply, ""),
    "pow": (FLOATS, np.power, "Pow"),
    "sub": ("i32 f16 f32", np.subtract, "Sub"),
}
BROADCASTS = [
    (USUAL, (1, 1, 1, 128)),
    (USUAL, (1, 64, 64, 1)),
    (USUAL, (1, 1, 1, 1)),
    ((1, 512, 512, 3), (1, 1, 1, 3)),
    ((1, 512, 512, 3), (1, 512, 512, 1)),
    ((1, 1024, 512, 1), (1, 1024, 1, 1)),
    ((1024, 1), (1, 512)),
    ((1, 128, 64, 7), (1, 128, 1, 1)),
    ((1 << 18, 2, 2), (1, 2, 2)),
]
CASTS = {
    "i1": "i8 i32",
    "i8": "i1 i32 f32",
    "i16": "i8 f32",
    "i32": "i1 i8 f16 f32",
    "f16": "i8 f32",
    "f32": "i8 i32 f16",
}
ONNX_TYPES = {"f32": 1, "i8": 3, "i16": 5, "i32": 6, "i1": 9, "f16": 10}


def unary() -> Cases:
    for op, (types, function, name) in UNARY.items():
        for ty in types.split():
            x = data(ty, USUAL, 0.01, 8) if op in ("log", "rsqrt") else values(ty, USUAL)
            operands: list[Operand] = [x, scalar(ty), scalar(ty)] if op == "negate" else [x]
            numpy, onnx = partial(function, x) if function else None, Onnx(name, [x])
            yield Case(op, sizes(USUAL), operands, (ty, USUAL), "", numpy, onnx if name else None)
    for ty in ("i8", "i16", "f16", "f32"):
        x, (low, high) = values(ty, USUAL), ("0", "6") if ty[0] == "i" else ("0.0", "6.0")
        onnx = Onnx("Clip", [x, *(Const(np.array(bound, x.dtype)) for bound in (0, 6))])
        bounds = f"min_val = {low} : {ty}, max_val = {high} : {ty}"
        yield like_numpy("clamp", sizes(USUAL), [x], partial(np.clip, x, 0, 6), onnx, bounds)


def _binary(op: str, x: Array, y: Array, label: str) -> Case:
    _, function, name = BINARY[op]
    if op == "mul" and (x.itemsize == 4 or x.dtype.kind == "f"):
        name = "Mul"
    operands: list[Operand] = [x, y, scalar("i8")] if op == "mul" else [x, y]
    attributes = "round = false" if op == "arithmetic_right_shift" else ""
    onnx = Onnx(name, [x, y]) if name else None
    return like_numpy(op, label, operands, partial(function, x, y), onnx, attributes)


def binary() -> Cases:
    for op, (types, _, _) in BINARY.items():
        for ty in types.split():
            x = data(ty, USUAL, 0.01, 8) if op == "pow" else values(ty, USUAL)
            is_count = op == "intdiv" or op.endswith("shift")
            y = data(ty, USUAL, 1, 8, 1) if is_count else values(ty, USUAL, 1)
            yield _binary(op, x, y, sizes(USUAL))
    for first, second in BROADCASTS:
        label = f"{sizes(first)} and {sizes(second)}"
        yield _binary("add", values("f32", first), values("f32", second, 1), label)
    for ty in ("i8", "i32", "f16", "f32"):
        for shape in (USUAL, (1, 1, 64, 128)):
            arrays = [data("i1", shape), values(ty, USUAL), values(ty, USUAL, 1)]
            numpy, onnx = partial(np.where, *arrays), Onnx("Where", arrays)
            yield like_numpy("select", f"{sizes(USUAL)} by {sizes(shape)}", arrays, numpy, onnx)


def _cast(x: Array, to: str) -> Array:
    return (np.rint(x) if x.dtype.kind == "f" and to[0] == "i" else x).astype(DTYPES[to])


def _interpolate(table: Array, x: Array) -> Array:
    index = (x >> 7) + 256
    base = table.take(index)
    return np.asarray((base << 7) + (table.take(index + 1) - base) * (x & 127))


def _rescale(x: Array, multipliers: Array, to: str) -> Array:
    limits = np.iinfo(DTYPES[to])
    scaled = (x.astype(np.int64) * multipliers + (1 << 32)) >> 33
    return np.asarray(scaled.clip(limits.min, limits.max), DTYPES[to])


def conversions() -> Cases:
    for ty, targets in CASTS.items():
        for to in targets.split():
            x = values(ty, USUAL)
            onnx = Onnx("Cast", [x], {"to": ONNX_TYPES[to]})
            yield like_numpy("cast", f"to {to}, {sizes(USUAL)}", [x], partial(_cast, x, to), onnx)
    x, table = values("i8", USUAL), values("i8", (256,))
    numpy = partial(table.take, x.view(np.uint8))
    yield like_numpy("table", sizes(USUAL), [x, Const(table)], numpy)
    x, table = values("i16", USUAL), data("i16", (513,), -16000, 16000)
    numpy = partial(_interpolate, table.astype(np.int32), x)
    yield like_numpy("table", sizes(USUAL), [x, Const(table)], numpy)
    for ty, to, shape, channels in [
        ("i8", "i32", USUAL, 1),
        ("i16", "i16", USUAL, 1),
        ("i32", "i8", USUAL, 1),
        ("i32", "i8", USUAL, 128),
        ("i32", "i8", (1, 512, 512, 3), 3),
    ]:
        x, multipliers = values(ty, shape), data("i32", (channels,), 1 << 30, 1 << 31)
        shifts = Const(np.full(channels, 33, np.int8))
        attributes = (
            "scale32 = true, rounding_mode = SINGLE_ROUND, input_unsigned = false, "
            f"output_unsigned = false, per_channel = {str(channels > 1).lower()}"
        )
        operands: list[Operand] = [x, Const(multipliers), shifts, scalar(ty), scalar(to)]
        label = f"to {to}, {sizes(shape)}{', per channel' if channels > 1 else ''}"
        numpy = partial(_rescale, x, multipliers, to)
        yield like_numpy("rescale", label, operands, numpy, None, attributes)


def cases() -> Cases:
    yield from unary()
    yield from binary()
    yield from conversions()
