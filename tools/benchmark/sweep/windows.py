"""Convolutions, matrix products, pools, RESIZE and the FFTs."""

from functools import partial

import numpy as np

from tools.benchmark.sweep.case import (
    Array,
    Case,
    Cases,
    Const,
    Onnx,
    Operand,
    Shape,
    scalar,
    sizes,
    values,
)

SUM_TYPES = {"i8": "i32", "i16": "i48", "f16": "f16", "f32": "f32"}
# The input's shape, the output's channels, the kernel and the stride.
CONVOLUTIONS: dict[str, list[tuple[Shape, int, int, int]]] = {
    "conv2d": [
        ((1, 28, 28, 64), 64, 3, 1),
        ((1, 28, 28, 128), 128, 1, 1),
        ((1, 225, 225, 3), 32, 3, 2),
        ((1, 256, 256, 1), 1, 3, 1),
        ((1, 128, 128, 16), 1, 3, 1),
        ((1, 64, 64, 4), 8, 15, 1),
        ((1, 1, 1, 1024), 1024, 1, 1),
        ((1 << 14, 3, 3, 2), 2, 3, 1),
    ],
    "conv3d": [((1, 8, 16, 16, 16), 32, 3, 1)],
    "depthwise_conv2d": [
        ((1, 56, 56, 128), 128, 3, 1),
        ((1, 29, 29, 256), 256, 5, 2),
        ((1, 256, 256, 3), 3, 3, 1),
    ],
    "transpose_conv2d": [
        ((1, 28, 28, 64), 32, 2, 2),
        ((1, 28, 28, 32), 32, 4, 2),
        ((1, 8, 8, 16), 3, 32, 32),
        ((1, 8, 8, 16), 4, 3, 64),
    ],
}
# Batches, height, depth and width.
MATMULS = [
    (1, 256, 256, 256),
    (12, 128, 64, 128),
    (1, 1, 1024, 1024),
    (1, 1024, 1024, 1),
    (12, 1, 64, 512),
    (1, 1, 30000, 1),
    (1 << 15, 4, 4, 4),
]
# The input's shape, the kernel and the stride.
POOLS = [
    ((1, 113, 113, 64), 3, 2),
    ((1, 7, 7, 2048), 7, 1),
    ((1, 512, 512, 1), 2, 2),
    ((1, 256, 256, 3), 3, 1),
    ((1, 128, 128, 1), 31, 1),
    ((1, 512, 512, 3), 512, 1),
    ((1 << 17, 2, 2, 1), 2, 2),
]
# The input's shape, and the numerator and the denominator of the scale.
RESIZES = [
    ((1, 32, 32, 64), 2, 1),
    ((1, 256, 256, 1), 2, 1),
    ((1, 32, 32, 21), 8, 1),
    ((1, 512, 512, 3), 1, 2),
]


def _channels_first(x: Array) -> Array:
    return np.ascontiguousarray(np.moveaxis(x, -1, 1))


def _lists(**lists: list[int]) -> str:
    return ", ".join(f"{k} = array<i64: {', '.join(map(str, v))}>" for k, v in lists.items())


def _convolution(op: str, ty: str, shape: Shape, outputs: int, kernel: int, stride: int) -> Case:
    x, axes, channels = values(ty, shape), len(shape) - 2, shape[-1]
    window, strides, padding = (kernel,) * axes, [stride] * axes, [0] * 2 * axes
    weights = values(ty, (outputs, *window, channels), 1)
    theirs, options = _channels_first(weights), {"strides": strides, "group": 1}
    name = "ConvInteger" if ty == "i8" else "Conv"
    spatial = [(size - kernel) // stride + 1 for size in shape[1:-1]]
    lists = _lists(pad=padding, stride=strides, dilation=[1] * axes)
    if op == "depthwise_conv2d":
        weights, options["group"] = values(ty, (*window, channels, 1), 1), channels
        theirs = np.ascontiguousarray(weights.transpose(2, 3, 0, 1))
    elif op == "transpose_conv2d":
        spatial = [(size - 1) * stride + kernel for size in shape[1:-1]]
        name, theirs = "ConvTranspose", np.ascontiguousarray(theirs.swapaxes(0, 1))
        lists = _lists(out_pad=padding, stride=strides)
    # ONNX Runtime is fastest with unsigned inputs.
    given = _channels_first(x.view(np.uint8) if ty == "i8" else x)
    bias = Const(values(SUM_TYPES[ty], (outputs,)))
    return Case(
        op,
        f"{sizes(shape)} to {outputs}, kernel {kernel}, stride {stride}",
        [x, Const(weights), bias, scalar(ty), scalar(ty)],
        (SUM_TYPES[ty], (shape[0], *spatial, outputs)),
        f"{lists}, acc_type = {'i32' if ty == 'i8' else 'f32'}",
        onnx=Onnx(name, [given, Const(theirs)], options),
    )


def _matmul(ty: str, batches: int, height: int, depth: int, width: int) -> Case:
    a, b = values(ty, (batches, height, depth)), values(ty, (batches, depth, width), 1)
    onnx = Onnx("MatMulInteger", [a.view(np.uint8), b]) if ty == "i8" else Onnx("MatMul", [a, b])
    # NumPy is fast only with floats, and fp64 holds these sums of integers exactly.
    wide = np.float64 if ty[0] == "i" else np.float32
    return Case(
        "matmul",
        f"{sizes(a.shape)} by {sizes(b.shape)}",
        [a, b, scalar(ty), scalar(ty)],
        ("f32" if ty == "f16" else SUM_TYPES[ty], (batches, height, width)),
        numpy=lambda: np.asarray(a, wide) @ np.asarray(b, wide),
        onnx=onnx,
    )


def _pool(op: str, ty: str, shape: Shape, kernel: int, stride: int) -> Case:
    x, spatial = values(ty, shape), [(size - kernel) // stride + 1 for size in shape[1:3]]
    operands: list[Operand] = [x]
    attributes = _lists(kernel=[kernel] * 2, stride=[stride] * 2, pad=[0] * 4)
    if op == "avg_pool2d":
        operands += [scalar(ty), scalar(ty)]
        attributes += f", acc_type = {ty[0]}32"
    name = "AveragePool" if op == "avg_pool2d" else "MaxPool"
    options = {"kernel_shape": [kernel] * 2, "strides": [stride] * 2}
    windows = np.lib.stride_tricks.sliding_window_view(x, (1, kernel, kernel, 1))
    function = np.mean if op == "avg_pool2d" else np.max
    return Case(
        op,
        f"{sizes(shape)}, kernel {kernel}, stride {stride}",
        operands,
        (ty, (shape[0], *spatial, shape[3])),
        attributes,
        partial(function, windows[:, ::stride, ::stride], (4, 5, 6, 7)),
        Onnx(name, [_channels_first(x)], options),
    )


def _resize(mode: str, ty: str, shape: Shape, n: int, d: int) -> Case:
    """With the pixels' centres at halves, as in PyTorch."""
    x, spatial = values(ty, shape), [size * n // d for size in shape[1:3]]
    scales = Const(np.array([1, 1, n / d, n / d], np.float32))
    options = {"mode": "linear" if mode == "BILINEAR" else "nearest"}
    return Case(
        "resize",
        f"{mode.split('_')[0].lower()}, {sizes(shape)} by {n / d:g}",
        [x, [2 * n, 2 * d] * 2, [d - n] * 2, [n - d] * 2],
        (SUM_TYPES[ty] if mode == "BILINEAR" else ty, (shape[0], *spatial, shape[3])),
        f"mode = {mode}",
        onnx=Onnx("Resize", [_channels_first(x), None, scales], options),
    )


def _transforms(shape: Shape) -> Cases:
    x, y, half = values("f32", shape), values("f32", shape, 1), (*shape[:2], shape[2] // 2 + 1)
    numpy = partial(np.fft.fft2, x + 1j * y)
    yield Case("fft2d", sizes(shape), [x, y], ("f32", shape), "inverse = false", numpy, outputs=2)
    yield Case("rfft2d", sizes(shape), [x], ("f32", half), "", partial(np.fft.rfft2, x), outputs=2)


def cases() -> Cases:
    for op, layers in CONVOLUTIONS.items():
        for ty in ("i8", "f32"):
            yield from (_convolution(op, ty, *layer) for layer in layers)
        yield _convolution(op, "f16", *layers[0])
    for ty in SUM_TYPES:
        yield from (_matmul(ty, *product) for product in MATMULS)
    for op in ("avg_pool2d", "max_pool2d"):
        for ty in ("i8", "f32"):
            yield from (_pool(op, ty, *pool) for pool in POOLS)
        yield _pool(op, "f16", *POOLS[0])
    for mode in ("BILINEAR", "NEAREST_NEIGHBOR"):
        for ty in ("i8", "f32"):
            yield from (_resize(mode, ty, *resize) for resize in RESIZES)
        yield from (_resize(mode, ty, *RESIZES[0]) for ty in ("i16", "f16"))
    for shape in [(1, 64, 64), (64, 1, 512), (4096, 4, 4)]:
        yield from _transforms(shape)
