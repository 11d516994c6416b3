"""Draws the times of the networks as bars on a logarithmic axis."""

import math
from collections.abc import Mapping
from html import escape

SERIES = [
    ("Arm's model, process", "#9a9a9a"),
    ("tosa-oracle, process", "#86b6e2"),
    ("tosa-oracle, steady", "#1f66ad"),
    ("ONNX Runtime, steady", "#e09a3e"),
]
WIDTH, LEFT, RIGHT, TOP, BAR, GAP = 760, 130, 60, 44, 13, 12


def _text(x: float, y: float, text: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(text)}</text>'


def _box(x: float, y: float, width: float, height: float, colour: str) -> str:
    size = f'width="{width:.0f}" height="{height:.0f}"'
    return f'<rect x="{x:.0f}" y="{y:.0f}" {size} fill="{colour}"/>'


def svg(networks: Mapping[str, list[float]]) -> str:
    """Each network has a time in milliseconds for each of SERIES."""
    times = [ms for row in networks.values() for ms in row]
    low, high = math.floor(math.log10(min(times))), math.ceil(math.log10(max(times)))
    group = len(SERIES) * BAR + GAP
    bottom = TOP + len(networks) * group

    def x_of(ms: float) -> float:
        return LEFT + (math.log10(ms) - low) / (high - low) * (WIDTH - LEFT - RIGHT)

    parts = [_box(0, 0, WIDTH, bottom + 28, "white")]
    for i, (label, colour) in enumerate(SERIES):
        parts += [_box(40 + 175 * i, 13, 12, 12, colour), _text(57 + 175 * i, 23, label)]
    for power in range(low, high + 1):
        x = x_of(10.0**power)
        parts += [
            _box(x, TOP - 6, 1, bottom - TOP, "#dddddd"),
            _text(x, bottom + 12, f"{10.0**power:,g} ms", "middle"),
        ]
    for n, (name, row) in enumerate(networks.items()):
        parts.append(_text(LEFT - 8, TOP + n * group + 2 * BAR + 3, name, "end"))
        for i, (ms, (_, colour)) in enumerate(zip(row, SERIES, strict=True)):
            y = TOP + n * group + i * BAR
            parts += [
                _box(LEFT, y, x_of(ms) - LEFT, BAR - 2, colour),
                _text(x_of(ms) + 4, y + BAR - 3, f"{ms:,.{1 if ms < 100 else 0}f}"),
            ]
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 28}" '
        f'width="{WIDTH}" font-family="sans-serif" font-size="12">'
    )
    return "\n".join([head, "<title>Time for one inference</title>", *parts, "</svg>\n"])
