"""The reductions, and the operators that only move data."""

from functools import partial
from typing import Any

import numpy as np

from tools.benchmark.sweep.case import (
    Array,
    Case,
    Cases,
    Onnx,
    data,
    like_numpy,
    scalar,
    sizes,
    values,
)

# Shapes with the axis to reduce: rows, columns, one long row, tiny rows, and few channels.
LINES = [
    ((512, 1024), 1),
    ((512, 1024), 0),
    ((1, 1 << 19), 1),
    ((1 << 17, 4), 1),
    ((1 << 17, 3), 0),
]
REDUCTIONS: dict[str, tuple[str, Any, str]] = {
    "argmax": ("i8 f32", np.argmax, "ArgMax"),
    "reduce_all": ("i1", np.all, ""),
    "reduce_any": ("i1", np.any, ""),
    "reduce_max": ("i8 f16 f32", np.max, "ReduceMax"),
    "reduce_min": ("i32 f32", np.min, "ReduceMin"),
    "reduce_product": ("f32", np.prod, "ReduceProd"),
    "reduce_sum": ("i32 f16 f32", np.sum, "ReduceSum"),
}
IMAGE, COLOURS = (1, 64, 64, 128), (1, 512, 512, 3)
TRANSPOSES = [
    (IMAGE, (0, 3, 1, 2)),
    ((1, 128, 12, 64), (0, 2, 1, 3)),
    ((1024, 1024), (1, 0)),
    (COLOURS, (0, 3, 1, 2)),
    ((1, 3, 512, 512), (0, 2, 3, 1)),
    ((1 << 17, 2, 2), (0, 2, 1)),
]


def reductions() -> Cases:
    for op, (types, function, name) in REDUCTIONS.items():
        for ty in types.split():
            for shape, axis in LINES:
                x = data(ty, shape, 0.99, 1.01) if op == "reduce_product" else values(ty, shape)
                if ty == "i1":
                    # No line is decided before its end.
                    x = np.full(shape, op == "reduce_all")
                onnx: Onnx | None
                if op == "argmax":
                    numpy, onnx = partial(function, x, axis), Onnx(name, [x], {"axis": axis})
                else:
                    options = {"dtype": x.dtype} if op == "reduce_sum" else {}
                    numpy = partial(function, x, axis, keepdims=True, **options)
                    onnx = Onnx(name, [x, [axis]]) if name else None
                label, output = f"{sizes(shape)}, axis {axis}", "i32" if op == "argmax" else ty
                yield like_numpy(op, label, [x], numpy, onnx, f"axis = {axis} : i32", output)


def _copy_of(view: Array) -> partial[Array]:
    return partial(np.array, view, order="C")


def _along_axis(x: Array, axis: int) -> Cases:
    """The operators that cut, join or turn `x` along one axis."""
    label, attribute = f"{sizes(x.shape)}, axis {axis}", f"axis = {axis} : i32"
    ones = [int(i == axis) for i in range(x.ndim)]
    onnx = Onnx("Concat", [x, x], {"axis": axis})
    yield like_numpy(
        "concat", label, [x, x], partial(np.concatenate, [x, x], axis), onnx, attribute
    )
    onnx = Onnx("Slice", [x, [-1], [-(1 << 30)], [axis], [-1]])
    yield like_numpy("reverse", label, [x], _copy_of(np.flip(x, axis)), onnx, attribute)
    part = x[tuple(slice(start, None) for start in ones)]
    onnx = Onnx("Slice", [x, ones, list(x.shape)])
    yield like_numpy("slice", label, [x, ones, list(part.shape)], _copy_of(part), onnx)
    multiples = [1 + one for one in ones]
    onnx = Onnx("Tile", [x, multiples])
    yield like_numpy("tile", label, [x, multiples], partial(np.tile, x, multiples), onnx)
    pairs = [(one, one) for one in ones]
    padding, zero = (
        [side for pair in pairs for side in pair],
        scalar(f"{x.dtype.kind}{8 * x.itemsize}"),
    )
    onnx = Onnx("Pad", [x, ones + ones])
    yield like_numpy("pad", label, [x, padding, zero], partial(np.pad, x, pairs), onnx)


def _scatter(x: Array, indices: Array, rows: Array) -> Array:
    result = x.copy()
    result[0, indices[0]] = rows[0]
    return result


def _indexed(ty: str, rows: int, channels: int, count: int) -> Cases:
    x, label = values(ty, (1, rows, channels)), f"{count} of {rows}x{channels}"
    indices = np.random.default_rng(0).permutation(rows)[None, :count].astype(np.int32)
    onnx = Onnx("Gather", [x[0], indices])
    yield like_numpy("gather", label, [x, indices], partial(x[0].take, indices, 0), onnx)
    update = values(ty, (1, count, channels), 1)
    onnx = Onnx("ScatterND", [x[0], indices.T.astype(np.int64), update[0]])
    numpy = partial(_scatter, x, indices, update)
    yield Case("scatter", label, [x, indices, update], (ty, x.shape), "", numpy, onnx)


def cases() -> Cases:
    yield from reductions()
    for ty in ("i8", "f32"):
        for shape, perms in TRANSPOSES:
            x, label = values(ty, shape), f"{sizes(shape)} by {''.join(map(str, perms))}"
            onnx = Onnx("Transpose", [x], {"perm": perms})
            attribute = f"perms = array<i32: {', '.join(map(str, perms))}>"
            yield like_numpy("transpose", label, [x], _copy_of(x.transpose(perms)), onnx, attribute)
        for shape, axis in [(IMAGE, 2), (IMAGE, 3), (COLOURS, 3)]:
            yield from _along_axis(values(ty, shape), axis)
        yield from _indexed(ty, 4096, 256, 1024)
        yield from _indexed(ty, 1 << 18, 1, 1 << 17)
